//! `any_order`: tools that were seen in both orders.
//!
//! The rule frees a tool against its whole group. So no group takes in two tools that were
//! always seen in one order, such as a check and the refund that follows it. It frees a tool's own
//! calls too, so it is kept from the cases where that would be a guess.

use super::evidence::{RUNS_FOR_STEADY, pairs};
use super::{CallsByCase, Lesson, Rule, Trials, for_case, identity};
use crate::rules::{Entry, Order};
use crate::text::{Pattern, plural};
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

pub(super) fn swaps<'r>(cases: &[&Trials<'r>], compared: &CallsByCase<'r>) -> Vec<Lesson> {
    let mut swapped: BTreeMap<Two, usize> = BTreeMap::new();
    let mut swapping_in: Vec<BTreeSet<&str>> = vec![BTreeSet::new(); cases.len()];
    for (runs, swapping) in compared.iter().zip(&mut swapping_in) {
        let sorted = Vec::from_iter(runs.iter().map(|calls| by_identity(calls)));
        for (a, b) in pairs(runs.len()) {
            for tools in inversions((&runs[a], &sorted[a]), (&runs[b], &sorted[b])) {
                *swapped.entry(tools).or_default() += 1;
                swapping.extend([tools.0, tools.1]);
            }
        }
    }
    let firm = firm_pairs(compared, &swapped);
    let members = form_groups(&swapped, &firm);
    let needs_names = firm.iter().any(|(a, b)| members.contains_key(a) && members.contains_key(b));
    let in_groups = cases_of_groups(compared, &swapping_in, &members);
    let sequences =
        cases_with_sequences(compared, |tool| members.contains_key(tool) && !swapped.contains_key(&(tool, tool)));
    let mut lessons = Vec::new();
    for (&tool, &Membership { group, other, count }) in &members {
        let GroupCases { varying, steady } = &in_groups[group];
        let sequences = sequences.get(tool).map_or(&[][..], Vec::as_slice);
        let is_a_sequence = |at: &usize| sequences.binary_search(at).is_ok();
        let free = Rule::AnyOrder(Order::Free(if needs_names { format!("with {group}") } else { String::new() }));
        let evidence = format!("swapped with {other} in {} of runs", plural(count, "pair"));
        // With as many steady cases as varying ones, calls may swap only where they did.
        if *steady >= varying.len() || cases.len() == 1 && is_a_sequence(&0) {
            let freed = varying.iter().copied().filter(|at| !is_a_sequence(at));
            lessons.extend(freed.map(|at| for_case(cases[at], tool, free.clone(), evidence.clone())));
        } else {
            lessons.push(Lesson::new(Pattern::of_tool_name(tool), free, evidence));
            let fixed = |at: usize| {
                for_case(cases[at], tool, Rule::AnyOrder(Order::Fixed), "its own calls never swapped".into())
            };
            lessons.extend(sequences.iter().copied().map(fixed));
        }
    }
    lessons
}

/// Joins the tools that swapped, those that did so most often first, unless a firm pair would end up in one group.
fn form_groups<'r>(swapped: &BTreeMap<Two<'r>, usize>, firm: &BTreeSet<Two<'r>>) -> BTreeMap<&'r str, Membership<'r>> {
    // For each group, the groups that it must not join.
    let mut apart: HashMap<&str, HashSet<&str>> = HashMap::default();
    for (a, b) in firm.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
        apart.entry(a).or_default().insert(b);
    }
    let mut by_strength = Vec::from_iter(swapped);
    by_strength.sort_by_key(|(_, count)| Reverse(**count));
    let mut members: BTreeMap<&str, Membership> = BTreeMap::new();
    for (&(a, b), &count) in by_strength {
        let group_of = |tool: &'r str| members.get(tool).map_or(tool, |member| member.group);
        let (kept, absorbed) = two(group_of(a), group_of(b));
        if apart.get(kept).is_some_and(|others| others.contains(absorbed)) {
            continue;
        }
        if kept != absorbed {
            for member in members.values_mut().filter(|member| member.group == absorbed) {
                member.group = kept;
            }
            for other in apart.remove(absorbed).unwrap_or_default() {
                apart.entry(kept).or_default().insert(other);
                apart.entry(other).or_default().insert(kept);
            }
        }
        members.entry(a).or_insert(Membership { group: kept, other: b, count });
        members.entry(b).or_insert(Membership { group: kept, other: a, count });
    }
    members
}

/// What the cases say of a group.
#[derive(Default)]
struct GroupCases {
    /// Those in which some of its tools swapped.
    varying: Vec<usize>,
    /// The number of others in which many runs have neighbours that the group would let swap.
    steady: usize,
}

fn cases_of_groups<'r>(
    compared: &CallsByCase<'r>,
    swapping_in: &[BTreeSet<&'r str>],
    members: &BTreeMap<&'r str, Membership<'r>>,
) -> HashMap<&'r str, GroupCases> {
    let group_of = |tool: &str| Some(members.get(tool)?.group);
    let freeing = |(at, two): (usize, &[Entry])| {
        let group = group_of(two[0].name).filter(|group| group_of(two[1].name) == Some(group))?;
        (two[0].reach == at && identity(&two[0]) != identity(&two[1])).then_some(group)
    };
    let mut groups: HashMap<&str, GroupCases> = HashMap::default();
    for (at, (runs, swapping)) in compared.iter().zip(swapping_in).enumerate() {
        let varying: HashSet<&str> = swapping.iter().filter_map(|tool| group_of(tool)).collect();
        varying.iter().for_each(|group| groups.entry(group).or_default().varying.push(at));
        let mut runs_in_order: HashMap<&str, usize> = HashMap::default();
        for calls in runs {
            let freed: HashSet<&str> = calls.windows(2).enumerate().filter_map(freeing).collect();
            freed.difference(&varying).for_each(|group| *runs_in_order.entry(group).or_default() += 1);
        }
        for (group, runs) in runs_in_order {
            groups.entry(group).or_default().steady += usize::from(runs >= RUNS_FOR_STEADY);
        }
    }
    groups
}

/// For each tool that `is_asked_about`, the cases in which some run has it in sequence.
fn cases_with_sequences<'r>(
    compared: &CallsByCase<'r>,
    is_asked_about: impl Fn(&'r str) -> bool,
) -> HashMap<&'r str, Vec<usize>> {
    let mut sequences: HashMap<&str, Vec<usize>> = HashMap::default();
    for (case, runs) in compared.iter().enumerate() {
        for tool in runs.iter().flat_map(|calls| tools_in_sequence(calls, &is_asked_about)) {
            let cases = sequences.entry(tool).or_default();
            cases.extend((cases.last() != Some(&case)).then_some(case));
        }
    }
    sequences
}

/// Of the tools asked about, those that a run calls in two ways, one strictly after the other.
fn tools_in_sequence<'r>(calls: &[Entry<'r>], is_asked_about: impl Fn(&'r str) -> bool) -> Vec<&'r str> {
    let mut firsts: HashMap<&str, &Entry> = HashMap::default();
    let mut unlike = HashSet::default();
    let mut later = HashSet::default();
    for (at, call) in calls.iter().enumerate().filter(|(_, call)| is_asked_about(call.name)) {
        let first = *firsts.entry(call.name).or_insert(call);
        unlike.extend((identity(call) != identity(first)).then_some(call.name));
        later.extend((at > first.reach).then_some(call.name));
    }
    unlike.intersection(&later).copied().collect()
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
