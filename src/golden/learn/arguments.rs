//! Volatile arguments: `from` where an earlier result explains them, and else `ignore`.
//!
//! `from` hides less, so it is tried first. Of a list, or a text with parts, only what varies is ignored.

use super::evidence::Evidence;
use super::origins::{Origin, origins};
use super::survey::{Argument, Role, Surveyed, survey};
use super::{CallsByCase, Lesson, Rule, Trials};
use crate::rules::{ArgPath, push_index};
use crate::text::Pattern;
use std::collections::{BTreeMap, BTreeSet};

/// An argument is volatile if two runs share none of its values in this share of pairs.
const VOLATILE_SHARE: f64 = 0.3;
/// Prose that is reworded in two cases will be reworded again, so less is enough for it.
pub(super) const VOLATILE_PROSE_SHARE: f64 = 0.1;
/// With fewer new values than this, an argument takes a few that recur, and variants cover those.
const FRESH_SHARE: f64 = 0.5;
/// An object with this many keys, none of which comes twice, is keyed by data.
const KEYS_OF_A_MAP: usize = 3;

impl Surveyed<'_> {
    /// The evidence for `ignore`, if it is enough.
    fn volatility(&self) -> Option<&Evidence> {
        // Wordings recur too, and a fingerprint may be of one.
        let may_be_reworded = self.argument.is_prose || self.argument.is_hashed;
        if !may_be_reworded && (self.argument.has_parts || self.fresh_share < FRESH_SHARE) {
            return None;
        }
        let is_reworded = self.argument.is_prose && self.disjoint.varying().len() > 1;
        let least = if is_reworded { VOLATILE_PROSE_SHARE } else { VOLATILE_SHARE };
        if self.disjoint.share() >= least {
            Some(&self.disjoint)
        } else {
            // In a list, the values that stay are other items, such as the verb of a command.
            let is_a_wording = self.argument.is_prose && self.argument.role == Role::Member;
            Some(&self.replaced).filter(|replaced| is_a_wording && replaced.share() >= VOLATILE_SHARE)
        }
    }

    /// `from` hides less than `ignore`, so it is tried for any argument whose values are often replaced.
    fn calls_for_a_rule(&self) -> bool {
        // A list that always keeps some item, such as the verb of a URL, gets rules for single items.
        let keeps_an_item = self.argument.role == Role::Items && self.disjoint.share() == 0.0;
        self.argument.runs > 1
            && !keeps_an_item
            && !self.argument.is_switch
            && (self.volatility().is_some() || self.replaced.share() >= VOLATILE_SHARE)
    }
}

pub(super) fn volatile<'r>(cases: &[&Trials<'r>], compared: &CallsByCase<'r>) -> Vec<Lesson> {
    let (nulls, all): (Vec<_>, Vec<_>) = survey(compared).into_iter().partition(|it| it.argument.role == Role::Null);
    let varying = Vec::from_iter(all.iter().filter(|it| it.calls_for_a_rule() && !is_only_moved(&it.argument, &all)));
    let lesson = |(surveyed, origin): (&&Surveyed<'r>, Origin)| match origin {
        Origin::Returned(lesson) => vec![*lesson],
        Origin::Unknown { path, lacks_results } => lessons_to_ignore(cases, surveyed, path, lacks_results),
        Origin::Unnameable => Vec::new(),
    };
    let lessons_by_argument = varying.iter().zip(origins(cases, compared, &varying)).map(lesson);
    let learned = Vec::from_iter(varying.iter().map(|it| &it.argument).zip(lessons_by_argument));
    let mut ruled = foldhash::HashSet::default();
    for (argument, lessons) in &learned {
        ruled.extend(lessons.iter().map(|lesson| (argument.tool, argument.path.as_str(), lesson.case.as_deref())));
    }
    let mut lessons = Vec::new();
    for (argument, of_argument) in &learned {
        let wider = wider_paths(argument);
        let is_ruled = |case| wider.iter().any(|path| ruled.contains(&(argument.tool, path.as_str(), case)));
        lessons.extend(of_argument.iter().filter(|it| !is_ruled(None) && !is_ruled(it.case.as_deref())).cloned());
    }
    lessons.extend(maps_with_fresh_keys(&all));
    let is_ignored = |it: &&Surveyed| {
        let is_its_rule = |lesson: &Lesson| matches!(&lesson.rule, Rule::Ignore(path) if path.text == it.argument.path);
        let tool = Pattern::of_tool_name(it.argument.tool);
        lessons.iter().any(|lesson| lesson.case.is_none() && lesson.tool.text() == tool.text() && is_its_rule(lesson))
    };
    let nulls = nulls.iter().filter(|it| it.disjoint.share() > 0.0 && !is_ignored(it));
    let on_nulls = Vec::from_iter(nulls.filter_map(lesson_on_null));
    lessons.extend(on_nulls);
    lessons
}

/// For one item of a list, the path of all its items.
fn path_of_all_items(argument: &Argument) -> Option<String> {
    let mut path = argument.path[..argument.parent].to_owned();
    push_index(&mut path, "");
    (argument.role == Role::Item).then_some(path)
}

/// The paths whose rules cover an argument too.
fn wider_paths(argument: &Argument) -> Vec<String> {
    let above = argument.path.match_indices(['.', '[']).map(|(at, _)| argument.path[..at].to_owned());
    above.chain(path_of_all_items(argument)).collect()
}

/// Whether an item differs only because its list is in another order. `all` is sorted.
fn is_only_moved(argument: &Argument, all: &[Surveyed]) -> bool {
    let Some(list) = path_of_all_items(argument) else { return false };
    let found = all.binary_search_by_key(&(argument.tool, &list), |it| (it.argument.tool, &it.argument.path));
    found.is_ok_and(|at| all[at].replaced.share() == 0.0)
}

fn lesson_on_null(surveyed: &Surveyed) -> Option<Lesson> {
    let path = ArgPath::parse(&surveyed.argument.path).ok()?;
    let evidence = format!("is null in one run alone in {}", surveyed.disjoint);
    Some(Lesson::new(Pattern::of_tool_name(surveyed.argument.tool), Rule::IgnoreNull(path), evidence))
}

fn lessons_to_ignore(cases: &[&Trials], surveyed: &Surveyed, path: ArgPath, lacks_results: bool) -> Vec<Lesson> {
    let argument = &surveyed.argument;
    let tool = Pattern::of_tool_name(argument.tool);
    let Some(evidence) = surveyed.volatility() else {
        return Vec::new();
    };
    let is_blunt = argument.is_hashed || lacks_results && !argument.is_prose;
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
    // One is enough for an index, which may be an id in one case and a verb in the next.
    let varying = evidence.varying();
    let enough_steady = if argument.role == Role::Item { 1 } else { varying.len() };
    if evidence.steady() < enough_steady {
        return vec![lesson(None, evidence)];
    }
    varying.into_iter().map(|at| lesson(Some(cases[at].case), &evidence.of_case(at))).collect()
}

/// Keys such as `alice` look like field names, but an object in which none comes twice is keyed by data.
fn maps_with_fresh_keys(all: &[Surveyed]) -> Vec<Lesson> {
    let mut fresh: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    let mut lasting = BTreeSet::new();
    for Surveyed { argument, .. } in all {
        if argument.runs > 1 {
            lasting.insert((argument.tool, argument.path.as_str()));
        } else if argument.parent > 0 && argument.role != Role::Item {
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
