//! Calls that come and go: `ignore_failed` and `optional`.
//!
//! These rules hide whole calls, so they are made as narrow as the evidence allows. What one case
//! alone shows holds for that case alone, and what one run alone shows is stored as a variant.

use super::evidence::{Evidence, RUNS_FOR_STEADY, gather_by_tool};
use super::{CallsByCase, Lesson, Rule, Trials, for_case, identity};
use crate::parallel;
use crate::rules::Entry;
use crate::text::Pattern;
use foldhash::HashMap;
use std::collections::{BTreeMap, BTreeSet};

/// A tool is optional if its calls differ in more pairs of runs than this.
const OPTIONAL_SHARE: f64 = 0.1;
/// With this many steady cases for each that varies, a rule holds only where it varies.
const STEADY_FOR_EACH_VARYING: usize = 3;

/// The evidence on a sum over each tool's calls. A call that gives nothing is passed over.
fn evidence_on<'r>(
    compared: &CallsByCase<'r>,
    figure: impl Fn(&Entry) -> Option<u64> + Sync,
) -> BTreeMap<&'r str, Evidence> {
    let sums = |calls: &Vec<Entry<'r>>| {
        let mut sums: HashMap<&str, u64> = HashMap::default();
        for (call, figure) in calls.iter().filter_map(|call| Some((call, figure(call)?))) {
            let sum = sums.entry(call.name).or_default();
            *sum = sum.wrapping_add(figure);
        }
        sums
    };
    gather_by_tool(&parallel::map(compared, |runs| runs.iter().map(sums).collect()))
}

/// Whether the cases that vary are so few that they say nothing of the others.
fn is_confined(evidence: &Evidence, compared: &CallsByCase) -> bool {
    let varying = evidence.varying();
    let has_steady_other =
        || compared.iter().enumerate().any(|(at, runs)| at != varying[0] && runs.len() >= RUNS_FOR_STEADY);
    evidence.steady() >= STEADY_FOR_EACH_VARYING * varying.len() || varying.len() == 1 && has_steady_other()
}

/// The cases with enough runs, all of which pass a test.
fn cases_where_always(compared: &CallsByCase, test: impl Fn(&[Entry]) -> bool) -> Vec<usize> {
    let always = |at: &usize| compared[*at].len() >= RUNS_FOR_STEADY && compared[*at].iter().all(|calls| test(calls));
    (0..compared.len()).filter(always).collect()
}

/// `ignore_failed` goes to single tools, and to the cases that use them: anywhere else, it would hide a
/// refused call that is new. `case_count` includes the cases with one run.
pub(super) fn failures<'r>(cases: &[&Trials<'r>], compared: &CallsByCase<'r>, case_count: usize) -> Vec<Lesson> {
    let mut lessons = Vec::new();
    let says = |evidence: &Evidence| format!("its failures differ in {evidence}");
    let all = evidence_on(compared, |call| call.has_failed.then_some(1));
    for (tool, evidence) in all.into_iter().filter(|(_, evidence)| evidence.share() > 0.0) {
        if is_confined(&evidence, compared) {
            let lesson = |at: usize| for_case(cases[at], tool, Rule::IgnoreFailed, says(&evidence.of_case(at)));
            lessons.extend(evidence.varying().into_iter().map(lesson));
            continue;
        }
        // Where the tool fails alike in every run and never succeeds, that is the point of the case.
        let succeeds = |at: usize| compared[at].iter().flatten().any(|call| call.name == tool && !call.has_failed);
        let using = Vec::from_iter((0..cases.len()).filter(|&at| evidence.of_case(at).share() > 0.0 || succeeds(at)));
        let comment = says(&evidence);
        if using.len() == case_count {
            lessons.push(Lesson::new(Pattern::of_tool_name(tool), Rule::IgnoreFailed, comment));
        } else {
            lessons.extend(using.into_iter().map(|at| for_case(cases[at], tool, Rule::IgnoreFailed, comment.clone())));
        }
    }
    lessons
}

pub(super) fn optional_tools<'r>(cases: &[&Trials<'r>], compared: &CallsByCase<'r>) -> Vec<Lesson> {
    let counts = evidence_on(compared, |_| Some(1));
    let says = |evidence: &Evidence| format!("its calls differ in {evidence}");
    let mut lessons = Vec::new();
    for (tool, evidence) in evidence_on(compared, |call| Some(identity(call))) {
        // A tool that the runs of a case call about equally often is needed, whatever its arguments do.
        if evidence.share() <= OPTIONAL_SHARE || counts[tool].share() <= OPTIONAL_SHARE {
            continue;
        }
        let mut varying = evidence.varying();
        let distinct =
            |calls: &Vec<Entry>| BTreeSet::from_iter(calls.iter().filter(|call| call.name == tool).map(identity));
        let is_only_repeated = |at: usize| compared[at].windows(2).all(|two| distinct(&two[0]) == distinct(&two[1]));
        if varying.iter().all(|&at| evidence.of_case(at).is_one_odd_run() && is_only_repeated(at)) {
            continue;
        }
        let is_everywhere = !is_confined(&evidence, compared);
        let always_calling = cases_where_always(compared, |calls| calls.iter().any(|call| call.name == tool));
        let is_never_skipped = varying.iter().all(|at| always_calling.binary_search(at).is_ok());
        if is_everywhere {
            lessons.push(Lesson::new(Pattern::of_tool_name(tool), Rule::Optional, says(&evidence)));
        } else {
            varying.retain(|&at| !evidence.of_case(at).is_one_odd_run());
            lessons.extend(
                varying.iter().map(|&at| for_case(cases[at], tool, Rule::Optional, says(&evidence.of_case(at)))),
            );
        }
        // If no run ever did without the tool, how often it is called is noise, but not whether.
        if is_never_skipped {
            let needing = if is_everywhere { always_calling } else { varying };
            lessons.extend(
                needing.into_iter().map(|at| for_case(cases[at], tool, Rule::AtLeastOnce, "every run calls it".into())),
            );
        }
    }
    lessons
}
