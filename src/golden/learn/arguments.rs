//! Volatile arguments: `from` where an earlier result explains them, and else `ignore`.
//!
//! A path in a rule holds field names alone. Keys that are data become `[]`, or are not learned.

use super::evidence::{Evidence, gather};
use super::{Compared, Lesson, Rule, Trials, scoped};
use crate::json::{self, Value};
use crate::rules::{Applier, ArgPath, Entry, Pattern, Reading, Returned, Rulebook, push_index, push_member};
use crate::sensitive::{is_credential, is_field_name};
use bumpalo::Bump;
use foldhash::HashMap;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// An argument is volatile if two runs share none of its values in this share of pairs.
const VOLATILE_SHARE: f64 = 0.3;
/// Prose that is ever reworded will be reworded again, so less is enough for it.
const VOLATILE_PROSE_SHARE: f64 = 0.1;
/// With as many steady cases as varying ones, an argument is ignored only where it varies.
const STEADY_FOR_EACH_IGNORED: usize = 1;
/// An object with this many keys, none of which comes twice, is keyed by data.
const KEYS_OF_A_MAP: usize = 3;
/// Runs that are searched for tools that a value may come from.
const RUNS_SEARCHED: usize = 16;

/// An argument of a tool.
#[derive(Debug, Clone)]
struct Argument<'r> {
    tool: &'r str,
    /// Empty for all the arguments.
    path: String,
    /// The length of the path of the object or the list that holds it.
    parent: usize,
    runs: usize,
    is_prose: bool,
    /// Whether only a fingerprint of it was seen.
    is_hashed: bool,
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
            self.leaf(tool, parent, xxh3_64_with_seed(text, seed), values).is_prose |= text.contains(&b' ');
        }
    }

    fn leaf(&mut self, tool: &'r str, parent: usize, value: u64, values: &mut Values) -> &mut Argument<'r> {
        let tool_key = xxh3_64(tool.as_bytes());
        let key = xxh3_64_with_seed(self.path.as_bytes(), tool_key);
        values.leaves.push((tool_key, key, value));
        let first_seen =
            || Argument { tool, path: self.path.clone(), parent, runs: 0, is_prose: false, is_hashed: false };
        self.arguments.entry(key).or_insert_with(first_seen)
    }
}

fn hash_whole(value: Value) -> u64 {
    let mut text = Vec::new();
    let _exact = json::write_value(&mut text, value);
    xxh3_64(&text)
}

/// Says of each argument of the tools that both runs call whether they share none of its values.
fn compare(a: &Values, b: &Values, note: &mut dyn FnMut(u64, bool)) {
    let has_argument = |run: &Values, (tool, key, _): (u64, u64, u64)| {
        run.leaves.binary_search_by_key(&(tool, key), |leaf| (leaf.0, leaf.1)).is_ok()
    };
    for leaves in a.leaves.chunk_by(|x, y| x.1 == y.1).filter(|leaves| b.tools.binary_search(&leaves[0].0).is_ok()) {
        note(leaves[0].1, !leaves.iter().any(|leaf| b.leaves.binary_search(leaf).is_ok()));
    }
    for leaves in b.leaves.chunk_by(|x, y| x.1 == y.1).filter(|leaves| a.tools.binary_search(&leaves[0].0).is_ok()) {
        if !has_argument(a, leaves[0]) {
            note(leaves[0].1, true);
        }
    }
}

/// Every argument, with the evidence on it, by tool and path.
fn survey<'r>(compared: &Compared<'r>) -> Vec<(Argument<'r>, Evidence)> {
    let (mut survey, mut arena) = (Survey::default(), Bump::new());
    let values: Vec<Vec<Values>> =
        compared.iter().map(|runs| runs.iter().map(|calls| survey.read(calls, &mut arena)).collect()).collect();
    let evidence = gather(&values, compare).into_iter();
    let mut all =
        Vec::from_iter(evidence.filter_map(|(key, evidence)| Some((survey.arguments.remove(&key)?, evidence))));
    all.sort_by(|(a, _), (b, _)| (a.tool, &a.path).cmp(&(b.tool, &b.path)));
    all
}

pub(super) fn volatile<'r>(cases: &[&Trials<'r>], compared: &Compared<'r>) -> Vec<Lesson> {
    let all = survey(compared);
    let is_volatile = |(argument, evidence): &&(Argument, Evidence)| {
        argument.runs > 1 && evidence.share() >= if argument.is_prose { VOLATILE_PROSE_SHARE } else { VOLATILE_SHARE }
    };
    let mut lessons: Vec<Lesson> = all
        .par_iter()
        .filter(is_volatile)
        .flat_map_iter(|(argument, evidence)| lessons_on(cases, compared, argument, evidence))
        .collect();
    lessons.extend(maps_with_fresh_keys(&all));
    lessons
}

fn lessons_on(cases: &[&Trials], compared: &Compared, argument: &Argument, evidence: &Evidence) -> Vec<Lesson> {
    let Ok(path) = ArgPath::parse(if argument.path.is_empty() { "." } else { &argument.path }) else {
        return Vec::new();
    };
    let tool = Pattern::of_tool_name(argument.tool);
    let sources = Sources::find(cases, argument.tool, &path);
    for source in sources.tools {
        let evidence = format!("differs in {evidence}, and {source} had returned it");
        let lesson = Lesson::new(tool.clone(), Rule::From(path.clone(), source.into()), evidence);
        if is_explained(cases, compared, argument, &lesson) {
            return vec![lesson];
        }
    }
    let is_blunt = argument.is_hashed || sources.lacks_results && !argument.is_prose;
    let caveat = match (argument.is_hashed, is_blunt) {
        (true, _) => "; fingerprints do not show which argument",
        (false, true) => "; there were no results to look for it in",
        (false, false) => "",
    };
    scoped(cases, evidence, STEADY_FOR_EACH_IGNORED, |evidence| Lesson {
        is_blunt,
        ..Lesson::new(tool.clone(), Rule::Ignore(path.clone()), format!("differs in {evidence}{caveat}"))
    })
}

/// The tools whose results held an argument's value.
#[derive(Default)]
struct Sources<'r> {
    /// The one that returned it first comes first: later ones often only repeat it.
    tools: Vec<&'r str>,
    /// Whether calls came before it, and none had a result.
    lacks_results: bool,
}

impl<'r> Sources<'r> {
    fn find(cases: &[&Trials<'r>], tool: &str, path: &ArgPath) -> Self {
        let last_use = |calls: &[Entry]| calls.iter().rposition(|call| call.name == tool && !call.has_failed);
        let of_case = cases
            .iter()
            .filter_map(|trials| trials.runs.iter().find_map(|run| Some((&run.calls, last_use(&run.calls)?))));
        let mut sources = Self::default();
        let (mut has_earlier, mut has_result) = (false, false);
        for (calls, at) in of_case.take(RUNS_SEARCHED) {
            let arena = Bump::new();
            let args = json::parse_body(calls[at].args.body().unwrap_or_default(), &arena).unwrap_or_default();
            has_earlier |= at > 0;
            for (earlier, result) in calls[..at].iter().filter_map(|call| Some((call, call.result?))) {
                has_result = true;
                let mut returned = Returned::default();
                returned.add(result, &arena);
                path.map_leaves(args, &arena, |value| {
                    if returned.rest_of(value.label(&arena)).is_some() && !sources.tools.contains(&earlier.name) {
                        sources.tools.push(earlier.name);
                    }
                    value
                });
            }
        }
        Self { lacks_results: has_earlier && !has_result, ..sources }
    }
}

/// Whether an argument stops being volatile under a `from` rule.
fn is_explained(cases: &[&Trials], compared: &Compared, argument: &Argument, lesson: &Lesson) -> bool {
    let mut book = Rulebook::default();
    book.add([lesson.table()]);
    let mut applier = Applier::new(&book);
    let mut under_rule = Compared::new();
    for (trials, runs) in cases.iter().zip(compared) {
        let mut of_case = Vec::new();
        for (all, kept) in trials.runs.iter().zip(runs) {
            let is_kept = |call: &Entry| kept.binary_search_by_key(&call.position, |kept| kept.position).is_ok();
            if kept.iter().any(|call| call.name == argument.tool) {
                let mut applied = applier.apply(trials.case, all.calls.clone(), None, Reading::Recorded);
                if applied.lacks_results {
                    return false;
                }
                applied.calls.retain(|call| call.name == argument.tool && is_kept(call));
                of_case.push(applied.calls);
            }
        }
        under_rule.push(of_case);
    }
    survey(&under_rule)
        .iter()
        .all(|(other, evidence)| other.path != argument.path || evidence.share() < VOLATILE_PROSE_SHARE)
}

/// Keys such as `alice` look like field names, but an object in which none comes twice is keyed by data.
fn maps_with_fresh_keys(all: &[(Argument, Evidence)]) -> Vec<Lesson> {
    let mut fresh: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    let mut lasting = BTreeSet::new();
    for (argument, _) in all {
        if argument.runs > 1 {
            lasting.insert((argument.tool, argument.path.as_str()));
        } else if argument.parent > 0 {
            *fresh.entry((argument.tool, &argument.path[..argument.parent])).or_default() += 1;
        }
    }
    let has_lasting_member = |(tool, parent): (&str, &str)| {
        let mut beneath =
            lasting.range((tool, parent)..).take_while(|(other, path)| *other == tool && path.starts_with(parent));
        beneath.any(|(_, path)| path[parent.len()..].starts_with(['.', '[']))
    };
    let maps = fresh.into_iter().filter(|(map, keys)| *keys >= KEYS_OF_A_MAP && !has_lasting_member(*map));
    let lesson = |((tool, parent), keys): ((&str, &str), usize)| {
        let path = ArgPath::parse(&format!("{parent}[]")).ok()?;
        Some(Lesson::new(
            Pattern::of_tool_name(tool),
            Rule::Ignore(path),
            format!("had {keys} keys, and none in two runs"),
        ))
    };
    maps.filter_map(lesson).collect()
}
