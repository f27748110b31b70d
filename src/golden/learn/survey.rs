//! The arguments that runs have, and how often two runs of a case differ in each.
//!
//! A path holds field names alone. Keys that are data become `[]`, or are passed over.

use super::CallsByCase;
use super::evidence::{Evidence, gather};
use crate::json::{self, Value};
use crate::rules::{Entry, parameter_name, parts_of, push_index, push_member};
use crate::sensitive::{is_credential, is_field_name, is_words};
use bumpalo::Bump;
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// In a longer list, an item's index has no meaning of its own.
const MOST_ITEMS_BY_INDEX: usize = 32;
/// Texts can hold each other without end, which no limit of the JSON reader sees.
const LONGEST_PATH_INTO_TEXT: usize = 128;

/// What a path of the survey stands for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    /// A member of an object, or all the arguments.
    #[default]
    Member,
    /// All the items of a list.
    Items,
    /// The item at one index, or the parameter of one name. It is among the `Items` too.
    Item,
    /// A member where it is null. Its other values are a `Member`.
    Null,
}

/// An argument of a tool.
#[derive(Debug, Clone)]
pub struct Argument<'r> {
    pub tool: &'r str,
    /// Empty for all the arguments.
    pub path: String,
    /// The length of the path of the object or the list that holds it.
    pub parent: usize,
    pub role: Role,
    pub runs: usize,
    /// Whether some value is a text with parts, which are surveyed too.
    pub has_parts: bool,
    pub is_prose: bool,
    /// Whether it is true or false. Variants cover that, and `force` must not be ignored.
    pub is_switch: bool,
    /// Whether only a fingerprint of it was seen.
    pub is_hashed: bool,
}

impl Argument<'_> {
    fn note_text(&mut self, text: &[u8], has_parts: bool) {
        self.has_parts |= has_parts;
        self.is_prose |= !has_parts && text.contains(&b' ');
    }
}

/// The arguments of one run, as hashes.
#[derive(Default)]
struct Values {
    tools: Vec<u64>,
    /// The tool, the argument and one of its values, sorted.
    leaves: Vec<(u64, u64, u64)>,
}

/// Where a value stands, apart from its path.
#[derive(Clone, Copy, Default)]
struct Place<'r> {
    tool: &'r str,
    parent: usize,
    role: Role,
    /// Tells apart the members of a map, which share a path.
    seed: u64,
}

/// Reads runs, and remembers the argument behind each hash.
#[derive(Default)]
struct Survey<'r> {
    arguments: HashMap<u64, Argument<'r>>,
    path: String,
}

impl<'r> Survey<'r> {
    fn read(&mut self, calls: &[Entry<'r>], arena: &mut Bump) -> Values {
        let mut values = Values::default();
        for call in calls {
            let Some(fingerprint) = call.args.fingerprint() else { continue };
            values.tools.push(xxh3_64(call.name.as_bytes()));
            arena.reset();
            match call.args.body().and_then(|body| json::parse_body(body, arena).ok()) {
                Some(args) => self.walk(Place { tool: call.name, ..Place::default() }, args, arena, &mut values),
                None => {
                    let place = Place { tool: call.name, ..Place::default() };
                    let argument = self.leaf(place, xxh3_64(fingerprint.to_string().as_bytes()), &mut values);
                    argument.is_hashed = true;
                }
            }
        }
        values.tools.sort_unstable();
        values.leaves.sort_unstable();
        values.leaves.dedup();
        for argument in values.leaves.chunk_by(|a, b| a.1 == b.1) {
            self.arguments.entry(argument[0].1).and_modify(|argument| argument.runs += 1);
        }
        values
    }

    fn walk<'a>(&mut self, place: Place<'r>, value: Value<'a>, arena: &'a Bump, values: &mut Values) {
        match value {
            Value::Object(_) => self.walk_members(place, value, arena, values),
            Value::Array(items) => self.walk_items(place, items, arena, values),
            Value::LongArray(_) => {
                self.leaf(place, hash_whole(value), values);
            }
            Value::Null if place.role == Role::Member => {
                self.leaf(Place { role: Role::Null, ..place }, 0, values);
            }
            Value::Null => {}
            _ => {
                let parts = parts_of(value, arena).filter(|_| self.path.len() < LONGEST_PATH_INTO_TEXT);
                let text = value.spelling().unwrap_or(if value.is_truthy() { b"true" } else { b"false" });
                let argument = self.leaf(place, xxh3_64_with_seed(text, place.seed), values);
                argument.note_text(text, parts.is_some());
                argument.is_switch |= matches!(value, Value::True | Value::False);
                if let Some(parts) = parts {
                    self.walk(place, parts, arena, values);
                }
            }
        }
    }

    fn walk_members<'a>(&mut self, place: Place<'r>, object: Value<'a>, arena: &'a Bump, values: &mut Values) {
        let own = self.path.len();
        let beneath = Place { parent: own, role: Role::Member, ..place };
        // The keys of the arguments themselves are the tool's. Further down, words may be a person's name.
        let has_fields = object.members().iter().any(|(key, _)| is_field_name(key) || own == 0 && is_words(key));
        let is_field = |key: &[u8]| {
            is_field_name(key) || has_fields && is_words(key) && (own == 0 || !key.iter().any(u8::is_ascii_uppercase))
        };
        for &(key, child) in object.members() {
            if is_field(key) {
                push_member(&mut self.path, key);
                if is_credential(key) && !child.members().is_empty() {
                    self.leaf(beneath, hash_whole(child), values);
                } else {
                    self.walk(beneath, child, arena, values);
                }
            } else if !has_fields {
                push_index(&mut self.path, "");
                self.walk(Place { seed: xxh3_64_with_seed(key, place.seed), ..beneath }, child, arena, values);
            }
            self.path.truncate(own);
        }
    }

    fn walk_items<'a>(&mut self, place: Place<'r>, items: &[Value<'a>], arena: &'a Bump, values: &mut Values) {
        let own = self.path.len();
        for (index, &item) in items.iter().enumerate() {
            push_index(&mut self.path, "");
            self.walk(Place { parent: own, role: Role::Items, ..place }, item, arena, values);
            self.path.truncate(own);
            if let Some(text) = item.spelling().filter(|_| items.len() <= MOST_ITEMS_BY_INDEX) {
                let has_parts = parts_of(item, arena).is_some();
                let comes_once =
                    |name: &&[u8]| items.iter().filter(|it| parameter_name(**it) == Some(name)).count() == 1;
                match parameter_name(item).filter(comes_once) {
                    Some(name) => push_member(&mut self.path, name),
                    None => push_index(&mut self.path, &index.to_string()),
                }
                let by_index = Place { parent: own, role: Role::Item, ..place };
                let argument = self.leaf(by_index, xxh3_64_with_seed(text, place.seed), values);
                argument.note_text(text, has_parts);
                self.path.truncate(own);
            }
        }
    }

    fn leaf(&mut self, place: Place<'r>, value: u64, values: &mut Values) -> &mut Argument<'r> {
        let Place { tool, parent, role, .. } = place;
        let tool_key = xxh3_64(tool.as_bytes());
        let key = xxh3_64_with_seed(self.path.as_bytes(), tool_key) ^ u64::from(role == Role::Null);
        values.leaves.push((tool_key, key, value));
        let first_seen = || Argument {
            tool,
            path: self.path.clone(),
            parent,
            role,
            runs: 0,
            has_parts: false,
            is_prose: false,
            is_switch: false,
            is_hashed: false,
        };
        self.arguments.entry(key).or_insert_with(first_seen)
    }
}

fn hash_whole(value: Value) -> u64 {
    xxh3_64(&json::to_vec(value))
}

/// How two runs may differ in an argument.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Measure {
    /// They share none of its values.
    Disjoint,
    /// That, or they call its tool equally often and some value is another.
    Replaced,
}

/// Says how each argument of the tools that both runs call differs.
fn compare(a: &Values, b: &Values, note: &mut dyn FnMut((u64, Measure), bool)) {
    let calls = |run: &Values, tool: u64| {
        run.tools.partition_point(|it| *it <= tool) - run.tools.partition_point(|it| *it < tool)
    };
    for leaves in a.leaves.chunk_by(|x, y| x.1 == y.1).filter(|leaves| calls(b, leaves[0].0) > 0) {
        let (tool, key, _) = leaves[0];
        let shared = leaves.iter().filter(|leaf| b.leaves.binary_search(leaf).is_ok()).count();
        note((key, Measure::Disjoint), shared == 0);
        note((key, Measure::Replaced), shared == 0 || shared < leaves.len() && calls(a, tool) == calls(b, tool));
    }
    for leaves in b.leaves.chunk_by(|x, y| x.1 == y.1).filter(|leaves| calls(a, leaves[0].0) > 0) {
        let (tool, key, _) = leaves[0];
        if a.leaves.binary_search_by_key(&(tool, key), |leaf| (leaf.0, leaf.1)).is_err() {
            note((key, Measure::Disjoint), true);
            note((key, Measure::Replaced), true);
        }
    }
}

/// An argument, and the evidence on it by each measure.
pub struct Surveyed<'r> {
    pub argument: Argument<'r>,
    pub disjoint: Evidence,
    pub replaced: Evidence,
    /// In the cases where it varies, the share of its values that no other run of the case has.
    pub fresh_share: f64,
}

/// For each argument, the share of fresh values. That estimates how often the next run has a new one.
fn fresh_shares(cases: &[Vec<Values>]) -> HashMap<u64, f64> {
    let mut tallies: HashMap<u64, (usize, usize)> = HashMap::default();
    for runs in cases {
        let mut runs_with: HashMap<(u64, u64), usize> = HashMap::default();
        for &(_, key, value) in runs.iter().flat_map(|run| &run.leaves) {
            *runs_with.entry((key, value)).or_default() += 1;
        }
        let varying: HashSet<u64> =
            runs_with.iter().filter(|(_, count)| **count < runs.len()).map(|((key, _), _)| *key).collect();
        for ((key, _), count) in runs_with.into_iter().filter(|((key, _), _)| varying.contains(key)) {
            let (fresh, all) = tallies.entry(key).or_default();
            *fresh += usize::from(count == 1);
            *all += count;
        }
    }
    tallies.into_iter().map(|(key, (fresh, all))| (key, fresh as f64 / all as f64)).collect()
}

/// Every argument, by tool and path.
pub fn survey<'r>(compared: &CallsByCase<'r>) -> Vec<Surveyed<'r>> {
    let mut survey = Survey::default();
    let mut arena = Bump::new();
    let values: Vec<Vec<Values>> =
        compared.iter().map(|runs| runs.iter().map(|calls| survey.read(calls, &mut arena)).collect()).collect();
    let mut evidence = gather(&values, compare);
    let fresh_shares = fresh_shares(&values);
    let surveyed = |(key, argument)| {
        let disjoint = evidence.remove(&(key, Measure::Disjoint))?;
        let fresh_share = fresh_shares.get(&key).copied().unwrap_or_default();
        Some(Surveyed { argument, disjoint, fresh_share, replaced: evidence.remove(&(key, Measure::Replaced))? })
    };
    let mut all = Vec::from_iter(survey.arguments.into_iter().filter_map(surveyed));
    all.sort_by(|a, b| (a.argument.tool, &a.argument.path).cmp(&(b.argument.tool, &b.argument.path)));
    all
}
