//! The arguments that runs have, and how often two runs of a case differ in each.
//!
//! A path holds field names alone. Keys that are data become `[]`, or are passed over.

use super::CallsByCase;
use super::evidence::{Evidence, gather};
use crate::json::{self, Value};
use crate::rules::{Entry, push_index, push_member};
use crate::sensitive::{is_credential, is_field_name};
use bumpalo::Bump;
use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// An argument of a tool.
#[derive(Debug, Clone)]
pub struct Argument<'r> {
    pub tool: &'r str,
    /// Empty for all the arguments.
    pub path: String,
    /// The length of the path of the object or the list that holds it.
    pub parent: usize,
    pub runs: usize,
    pub is_prose: bool,
    /// Whether it is true or false. Variants cover that, and `force` must not be ignored.
    pub is_switch: bool,
    /// Whether only a fingerprint of it was seen.
    pub is_hashed: bool,
}

/// The arguments of one run, as hashes.
#[derive(Default)]
struct Values {
    tools: Vec<u64>,
    /// The tool, the argument and one of its values, sorted.
    leaves: Vec<(u64, u64, u64)>,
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
                Some(args) => self.walk(call.name, args, 0, 0, &mut values),
                None => {
                    self.leaf(call.name, 0, xxh3_64(fingerprint.to_string().as_bytes()), &mut values).is_hashed = true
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

    /// `seed` tells apart the members of a map, which share a path.
    fn walk(&mut self, tool: &'r str, value: Value, parent: usize, seed: u64, values: &mut Values) {
        let own = self.path.len();
        let is_map = !value.members().iter().any(|(key, _)| is_field_name(key));
        for &(key, child) in value.members() {
            if is_field_name(key) {
                push_member(&mut self.path, key);
                if is_credential(key) && !child.members().is_empty() {
                    self.leaf(tool, own, hash_whole(child), values);
                } else {
                    self.walk(tool, child, own, seed, values);
                }
            } else if is_map {
                push_index(&mut self.path, "");
                self.walk(tool, child, own, xxh3_64_with_seed(key, seed), values);
            }
            self.path.truncate(own);
        }
        for &item in value.items() {
            push_index(&mut self.path, "");
            self.walk(tool, item, own, seed, values);
            self.path.truncate(own);
        }
        if matches!(value, Value::LongArray(_)) {
            self.leaf(tool, parent, hash_whole(value), values);
        } else if !matches!(value, Value::Null | Value::Array(_) | Value::Object(_)) {
            let text = value.spelling().unwrap_or(if value.is_truthy() { b"true" } else { b"false" });
            let argument = self.leaf(tool, parent, xxh3_64_with_seed(text, seed), values);
            argument.is_prose |= text.contains(&b' ');
            argument.is_switch |= matches!(value, Value::True | Value::False);
        }
    }

    fn leaf(&mut self, tool: &'r str, parent: usize, value: u64, values: &mut Values) -> &mut Argument<'r> {
        let tool_key = xxh3_64(tool.as_bytes());
        let key = xxh3_64_with_seed(self.path.as_bytes(), tool_key);
        values.leaves.push((tool_key, key, value));
        let first_seen = || Argument {
            tool,
            path: self.path.clone(),
            parent,
            runs: 0,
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
}

/// Every argument, by tool and path.
pub fn survey<'r>(compared: &CallsByCase<'r>) -> Vec<Surveyed<'r>> {
    let mut survey = Survey::default();
    let mut arena = Bump::new();
    let values: Vec<Vec<Values>> =
        compared.iter().map(|runs| runs.iter().map(|calls| survey.read(calls, &mut arena)).collect()).collect();
    let mut evidence = gather(&values, compare);
    let surveyed = |(key, argument)| {
        let disjoint = evidence.remove(&(key, Measure::Disjoint))?;
        Some(Surveyed { argument, disjoint, replaced: evidence.remove(&(key, Measure::Replaced))? })
    };
    let mut all = Vec::from_iter(survey.arguments.into_iter().filter_map(surveyed));
    all.sort_by(|a, b| (a.argument.tool, &a.argument.path).cmp(&(b.argument.tool, &b.argument.path)));
    all
}
