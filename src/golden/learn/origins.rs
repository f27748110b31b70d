//! `from`: the arguments that stop varying once the values that some tool returned count as alike.
//!
//! Trying a rule takes a pass over all runs. Rules on the fields of one object cannot affect each other, so
//! those are tried together.

use super::arguments::VOLATILE_PROSE_SHARE;
use super::sources::{Results, Sources};
use super::survey::{Argument, Role, Surveyed, survey};
use super::{CallsByCase, Lesson, Rule, Trials};
use crate::parallel;
use crate::rules::{Applier, ArgPath, Entry, Lookup, Rulebook};
use crate::text::Pattern;
use foldhash::{HashMap, HashSet};

/// Where the values of an argument come from.
pub enum Origin {
    /// The `from` rule that explains them.
    Returned(Box<Lesson>),
    Unknown {
        path: ArgPath,
        /// Whether there were no results to look in.
        lacks_results: bool,
    },
    /// No rule can name it.
    Unnameable,
}

/// An argument whose origin is sought.
struct Sought<'s, 'r> {
    /// Among the arguments that were given.
    place: usize,
    surveyed: &'s Surveyed<'r>,
    path: ArgPath,
    sources: Sources<'r>,
}

impl Sought<'_, '_> {
    /// The rule to try in a round: each tool alone, and then all of them, for a value that has another source in each case.
    fn rule(&self, round: usize) -> Option<Lesson> {
        let all = self.sources.tools.as_slice();
        let tools = all.chunks(1).chain(Some(all).filter(|all| all.len() > 1)).nth(round)?;
        let evidence = format!("differs in {}, and {} had returned it", self.surveyed.replaced, tools.join(" or "));
        let rule = Rule::From(self.path.clone(), tools.iter().map(|tool| Pattern::of_tool_name(tool)).collect());
        Some(Lesson::new(Pattern::of_tool_name(self.surveyed.argument.tool), rule, evidence))
    }
}

/// The origin of each argument.
pub fn origins(cases: &[&Trials], compared: &CallsByCase, arguments: &[&Surveyed]) -> Vec<Origin> {
    let results = Results::new(cases);
    let mut families: HashMap<_, Vec<usize>> = HashMap::default();
    for (place, surveyed) in arguments.iter().enumerate() {
        families.entry(family_of(&surveyed.argument)).or_default().push(place);
    }
    let found = parallel::map(&Vec::from_iter(families.into_values()), |places| {
        let sought = places.iter().filter_map(|&place| {
            let Argument { tool, path, .. } = &arguments[place].argument;
            let path = ArgPath::parse(if path.is_empty() { "." } else { path }).ok()?;
            Some(Sought { place, surveyed: arguments[place], sources: results.sources_of(tool, &path), path })
        });
        seek(cases, compared, sought.collect())
    });
    let mut origins = Vec::from_iter(arguments.iter().map(|_| Origin::Unnameable));
    for (place, origin) in found.into_iter().flatten() {
        origins[place] = origin;
    }
    origins
}

/// What the fields of one object share. Any other argument may overlap its neighbours, and so stands alone.
fn family_of<'a>(argument: &'a Argument) -> (&'a str, &'a str, bool) {
    let is_field = argument.role == Role::Member && !argument.path.is_empty() && !argument.path.ends_with("[]");
    (argument.tool, if is_field { &argument.path[..argument.parent] } else { &argument.path }, is_field)
}

fn seek(cases: &[&Trials], compared: &CallsByCase, mut family: Vec<Sought>) -> Vec<(usize, Origin)> {
    let mut found = Vec::new();
    let mut round = 0;
    while !family.is_empty() {
        let mut tried = Vec::new();
        for sought in std::mem::take(&mut family) {
            match sought.rule(round) {
                Some(rule) => tried.push((sought, rule)),
                None => found.push((
                    sought.place,
                    Origin::Unknown { path: sought.path, lacks_results: sought.sources.lacks_results },
                )),
            }
        }
        let explained = are_explained(cases, compared, &tried);
        for ((sought, rule), is_explained) in tried.into_iter().zip(explained) {
            if is_explained {
                found.push((sought.place, Origin::Returned(Box::new(rule))))
            } else {
                family.push(sought)
            }
        }
        round += 1;
    }
    found
}

/// For some arguments of one tool, whether each stops being volatile under its rule.
fn are_explained(cases: &[&Trials], compared: &CallsByCase, tried: &[(Sought, Lesson)]) -> Vec<bool> {
    let Some((first, _)) = tried.first() else { return Vec::new() };
    let mut book = Rulebook::default();
    book.add(tried.iter().map(|(_, rule)| rule.table()));
    match calls_under(&book, first.surveyed.argument.tool, cases, compared) {
        Some(calls) => {
            let surveyed = survey(&calls);
            let varying = surveyed
                .iter()
                .filter(|it| it.argument.role != Role::Null && it.replaced.share() >= VOLATILE_PROSE_SHARE);
            let varying: HashSet<&String> = varying.map(|it| &it.argument.path).collect();
            tried.iter().map(|(sought, _)| !varying.contains(&sought.surveyed.argument.path)).collect()
        }
        None if tried.len() == 1 => vec![false],
        // Nothing tells which of them lacks results.
        None => tried.chunks(1).flat_map(|one| are_explained(cases, compared, one)).collect(),
    }
}

/// The compared calls of a tool under `from` rules, unless a result that they need is missing.
fn calls_under<'r>(
    book: &Rulebook,
    tool: &str,
    cases: &[&Trials<'r>],
    compared: &CallsByCase,
) -> Option<CallsByCase<'r>> {
    let mut applier = Applier::new(book);
    let mut under_rules = CallsByCase::new();
    for (trials, runs) in cases.iter().zip(compared) {
        let mut of_case = Vec::new();
        for (all, kept) in trials.runs.iter().zip(runs) {
            let is_kept = |call: &Entry| kept.binary_search_by_key(&call.position, |kept| kept.position).is_ok();
            if kept.iter().any(|call| call.name == tool) {
                let mut applied = applier.apply(trials.case, all.calls.clone(), None, Lookup::Recorded);
                if applied.lacks_results {
                    return None;
                }
                applied.calls.retain(|call| call.name == tool && is_kept(call));
                of_case.push(applied.calls);
            }
        }
        under_rules.push(of_case);
    }
    Some(under_rules)
}
