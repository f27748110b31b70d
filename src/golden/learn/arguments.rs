//! Volatile arguments: `from` where an earlier result explains them, and else `ignore`.
//!
//! `from` hides less, so it is tried first.

use super::evidence::Evidence;
use super::survey::{Argument, Surveyed, survey};
use super::{CallsByCase, Lesson, Rule, Trials};
use crate::json;
use crate::rules::{Applier, ArgPath, Entry, Lookup, Pattern, Returned, Rulebook};
use bumpalo::Bump;
use rayon::prelude::*;
use std::collections::{BTreeMap, BTreeSet};

/// An argument is volatile if two runs share none of its values in this share of pairs.
const VOLATILE_SHARE: f64 = 0.3;
/// Prose that is reworded in two cases will be reworded again, so less is enough for it.
const VOLATILE_PROSE_SHARE: f64 = 0.1;
/// An object with this many keys, none of which comes twice, is keyed by data.
const KEYS_OF_A_MAP: usize = 3;
/// Calls whose values are sought in earlier results: in all, and of one run.
const USES_SEARCHED: usize = 128;
const USES_OF_A_RUN: usize = 3;

impl Surveyed<'_> {
    /// The evidence for `ignore`, if it is enough.
    fn volatility(&self) -> Option<&Evidence> {
        let is_reworded = self.argument.is_prose && self.disjoint.varying().len() > 1;
        let least = if is_reworded { VOLATILE_PROSE_SHARE } else { VOLATILE_SHARE };
        if self.disjoint.share() >= least {
            Some(&self.disjoint)
        } else {
            Some(&self.replaced).filter(|replaced| self.argument.is_prose && replaced.share() >= VOLATILE_SHARE)
        }
    }

    /// `from` hides less than `ignore`, so it is tried for any argument whose values are often replaced.
    fn calls_for_a_rule(&self) -> bool {
        self.argument.runs > 1
            && !self.argument.is_switch
            && (self.volatility().is_some() || self.replaced.share() >= VOLATILE_SHARE)
    }
}

pub(super) fn volatile<'r>(cases: &[&Trials<'r>], compared: &CallsByCase<'r>) -> Vec<Lesson> {
    let all = survey(compared);
    let varying = all.par_iter().filter(|surveyed| surveyed.calls_for_a_rule());
    let mut lessons: Vec<Lesson> = varying.flat_map_iter(|surveyed| lessons_on(cases, compared, surveyed)).collect();
    lessons.extend(maps_with_fresh_keys(&all));
    lessons
}

fn lessons_on(cases: &[&Trials], compared: &CallsByCase, surveyed: &Surveyed) -> Vec<Lesson> {
    let argument = &surveyed.argument;
    let Ok(path) = ArgPath::parse(if argument.path.is_empty() { "." } else { &argument.path }) else {
        return Vec::new();
    };
    let tool = Pattern::of_tool_name(argument.tool);
    let sources = Sources::find(cases, argument.tool, &path);
    // Each tool alone, and then all of them, for a value that has another source in each case.
    let together = Some(sources.tools.as_slice()).filter(|tools| tools.len() > 1);
    for tools in sources.tools.chunks(1).chain(together) {
        let evidence = format!("differs in {}, and {} had returned it", surveyed.replaced, tools.join(" or "));
        let patterns = tools.iter().map(|tool| Pattern::of_tool_name(tool)).collect();
        let lesson = Lesson::new(tool.clone(), Rule::From(path.clone(), patterns), evidence);
        if is_explained(cases, compared, argument, &lesson) {
            return vec![lesson];
        }
    }
    let Some(evidence) = surveyed.volatility() else {
        return Vec::new();
    };
    let is_blunt = argument.is_hashed || sources.lacks_results && !argument.is_prose;
    let caveat = match (argument.is_hashed, is_blunt) {
        (true, _) => "; fingerprints do not show which argument",
        (false, true) => "; there were no results to look for it in",
        (false, false) => "",
    };
    let lesson = |case: Option<&str>, evidence: &Evidence| Lesson {
        case: case.map(Into::into),
        is_blunt,
        ..Lesson::new(tool.clone(), Rule::Ignore(path.clone()), format!("differs in {evidence}{caveat}"))
    };
    // With as many steady cases as varying ones, the argument is ignored only where it varies.
    let varying = evidence.varying();
    if evidence.steady() < varying.len() {
        return vec![lesson(None, evidence)];
    }
    varying.into_iter().map(|at| lesson(Some(cases[at].case), &evidence.of_case(at))).collect()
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
        let is_use = |call: &Entry| call.name == tool && !call.has_failed;
        let of_case = cases.iter().filter_map(|trials| trials.runs.iter().find(|run| run.calls.iter().any(is_use)));
        let uses = of_case.flat_map(|run| {
            (0..run.calls.len())
                .rev()
                .filter(|&at| is_use(&run.calls[at]))
                .take(USES_OF_A_RUN)
                .map(|at| (&run.calls, at))
        });
        let mut sources = Self::default();
        let mut has_earlier = false;
        let mut has_result = false;
        for (calls, at) in uses.take(USES_SEARCHED) {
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
fn is_explained(cases: &[&Trials], compared: &CallsByCase, argument: &Argument, lesson: &Lesson) -> bool {
    let mut book = Rulebook::default();
    book.add([lesson.table()]);
    let mut applier = Applier::new(&book);
    let mut under_rule = CallsByCase::new();
    for (trials, runs) in cases.iter().zip(compared) {
        let mut of_case = Vec::new();
        for (all, kept) in trials.runs.iter().zip(runs) {
            let is_kept = |call: &Entry| kept.binary_search_by_key(&call.position, |kept| kept.position).is_ok();
            if kept.iter().any(|call| call.name == argument.tool) {
                let mut applied = applier.apply(trials.case, all.calls.clone(), None, Lookup::Recorded);
                if applied.lacks_results {
                    return false;
                }
                applied.calls.retain(|call| call.name == argument.tool && is_kept(call));
                of_case.push(applied.calls);
            }
        }
        under_rule.push(of_case);
    }
    survey(&under_rule).iter().all(|it| it.argument.path != argument.path || it.replaced.share() < VOLATILE_PROSE_SHARE)
}

/// Keys such as `alice` look like field names, but an object in which none comes twice is keyed by data.
fn maps_with_fresh_keys(all: &[Surveyed]) -> Vec<Lesson> {
    let mut fresh: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    let mut lasting = BTreeSet::new();
    for Surveyed { argument, .. } in all {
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
