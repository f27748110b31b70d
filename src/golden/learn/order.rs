//! `any_order`: tools that were seen in both orders.
//!
//! The rule frees a tool against its whole group. So no group takes in two tools that were
//! always seen in one order, such as a check and the refund that follows it.

use super::evidence::pairs;
use super::{CallsByCase, Lesson, Rule, Trials, identity};
use crate::rules::{Entry, Pattern};
use crate::text::plural;
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// Tools in one order in this many runs of a case, and never in the other, have a firm order.
const RUNS_FOR_FIRM: usize = 2;

/// Two tools, the lesser name first.
type Two<'r> = (&'r str, &'r str);

fn two<'r>(a: &'r str, b: &'r str) -> Two<'r> {
    (a.min(b), a.max(b))
}

/// A tool's place in a group.
struct Membership<'r> {
    /// The least name in the group.
    group: &'r str,
    /// The tool that it swapped with most, and in how many pairs of runs.
    other: &'r str,
    count: usize,
}

pub(super) fn swaps<'r>(_: &[&Trials<'r>], compared: &CallsByCase<'r>) -> Vec<Lesson> {
    let mut swapped: BTreeMap<Two, usize> = BTreeMap::new();
    for runs in compared {
        let sorted = Vec::from_iter(runs.iter().map(|calls| by_identity(calls)));
        for (a, b) in pairs(runs.len()) {
            for tools in inversions((&runs[a], &sorted[a]), (&runs[b], &sorted[b])) {
                *swapped.entry(tools).or_default() += 1;
            }
        }
    }
    let firm = firm_pairs(compared, &swapped);
    let mut by_strength = Vec::from_iter(swapped);
    by_strength.sort_by_key(|(_, count)| Reverse(*count));
    let mut members: BTreeMap<&str, Membership> = BTreeMap::new();
    for ((a, b), count) in by_strength {
        let group_of = |tool: &'r str| members.get(tool).map_or(tool, |member| member.group);
        let joined = two(group_of(a), group_of(b));
        if !firm.iter().any(|&(x, y)| two(group_of(x), group_of(y)) == joined) {
            let (kept, absorbed) = joined;
            for member in members.values_mut().filter(|member| member.group == absorbed) {
                member.group = kept;
            }
            members.entry(a).or_insert(Membership { group: kept, other: b, count });
            members.entry(b).or_insert(Membership { group: kept, other: a, count });
        }
    }
    let needs_names = firm.iter().any(|(a, b)| members.contains_key(a) && members.contains_key(b));
    let lesson = |(tool, Membership { group, other, count }): (&str, Membership)| {
        let group = if needs_names { format!("with {group}") } else { String::new() };
        let evidence = format!("swapped with {other} in {} of runs", plural(count, "pair"));
        Lesson::new(Pattern::of_tool_name(tool), Rule::AnyOrder(group), evidence)
    };
    members.into_iter().map(lesson).collect()
}

/// The identity and the index of each call, sorted.
type Sorted = Vec<(u64, usize)>;

fn by_identity(calls: &[Entry]) -> Sorted {
    let mut sorted = Vec::from_iter(calls.iter().map(identity).zip(0..));
    sorted.sort_unstable();
    sorted
}

/// The tools whose calls are in opposite orders in two runs that have the same calls.
fn inversions<'r>((a, a_sorted): (&[Entry<'r>], &Sorted), (b, b_sorted): (&[Entry], &Sorted)) -> BTreeSet<Two<'r>> {
    let mut found = BTreeSet::new();
    if a_sorted == b_sorted || !a_sorted.iter().map(|call| call.0).eq(b_sorted.iter().map(|call| call.0)) {
        return found;
    }
    let mut partner = vec![0; a.len()];
    for ((_, in_a), (_, in_b)) in a_sorted.iter().zip(b_sorted) {
        partner[*in_a] = *in_b;
    }
    let mut by_end = Vec::from_iter(0..a.len());
    by_end.sort_by_key(|&at| a[at].reach);
    let mut ended = by_end.into_iter().peekable();
    // For each tool, the latest partner of its calls that have ended.
    let mut latest: HashMap<&str, usize> = HashMap::default();
    for (at, call) in a.iter().enumerate() {
        while let Some(earlier) = ended.next_if(|&earlier| a[earlier].reach < at) {
            let known = latest.entry(a[earlier].name).or_default();
            *known = partner[earlier].max(*known);
        }
        let is_allowed =
            |other: usize| other <= b[partner[at]].reach || call.group.is_some() && b[other].group == call.group;
        found.extend(latest.iter().filter(|(_, other)| !is_allowed(**other)).map(|(tool, _)| two(tool, call.name)));
    }
    found
}

/// Tools that never swapped, and of which one came first in every run of some case that has both.
fn firm_pairs<'r>(compared: &CallsByCase<'r>, swapped: &BTreeMap<Two<'r>, usize>) -> BTreeSet<Two<'r>> {
    let movable: HashSet<&str> = swapped.keys().flat_map(|&(a, b)| [a, b]).collect();
    let mut firm = BTreeSet::new();
    for runs in compared {
        let mut seen_before: HashMap<(&str, &str), usize> = HashMap::default();
        for calls in runs {
            let mut known = HashSet::default();
            let firsts = Vec::from_iter(
                (0..calls.len()).filter(|&at| movable.contains(calls[at].name) && known.insert(calls[at].name)),
            );
            for &first in &firsts {
                for &later in firsts.iter().filter(|&&later| later > calls[first].reach) {
                    *seen_before.entry((calls[first].name, calls[later].name)).or_default() += 1;
                }
            }
        }
        for (&(a, b), &count) in &seen_before {
            if count >= RUNS_FOR_FIRM && !seen_before.contains_key(&(b, a)) {
                firm.insert(two(a, b));
            }
        }
    }
    firm.retain(|tools| !swapped.contains_key(tools));
    firm
}
