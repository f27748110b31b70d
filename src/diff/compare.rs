//! One candidate against one baseline.

use super::align::Step;
use super::matching::{Pair, Unknowns};
use super::paths::differences;
use super::side::{Side, UNKNOWN};
use super::verdict::{Answer, Change, Doubt, Line, Verdict};
use super::{ArgsMatch, Match, Settings};
use crate::evidence::Assessment;
use compact_str::CompactString;

/// Steps shown on each side of the first difference.
const CONTEXT: usize = 2;

impl Match {
    fn holds(self, pair: &Pair) -> bool {
        let (base, candidate) = (pair.base.len(), pair.candidate.len());
        match self {
            Self::Strict => base == candidate && pair.base_contains_candidate(),
            Self::Subsequence => pair.candidate_contains_base(),
            Self::Unordered => base == candidate && pair.matching().size() == base,
            Self::Superset => base <= candidate && pair.matching().size() == base,
            Self::Subset => candidate <= base && pair.matching().size() == candidate,
        }
    }

    /// Whether lost calls would explain all that is wrong with a candidate.
    fn only_lacks(self, pair: &Pair, args: ArgsMatch) -> bool {
        match self {
            Self::Strict => pair.base_contains_candidate(),
            Self::Unordered => pair.matching().size() == pair.candidate.len(),
            Self::Subset => false,
            // Extras are allowed here, but the same tool in a missing call's very place is no extra.
            Self::Subsequence | Self::Superset => {
                let matching = pair.matching();
                let is_replaced = |step: &Step| {
                    let are_left_over = |(base, candidate): (usize, usize)| {
                        matching.of_base[base].or(matching.of_candidate[candidate]).is_none()
                    };
                    step.base.zip(step.candidate).is_some_and(are_left_over)
                };
                !pair.align_ordered(args, false).iter().any(is_replaced)
            }
        }
    }

    fn align(self, pair: &Pair, args: ArgsMatch) -> Vec<Step> {
        match self {
            Self::Strict | Self::Subsequence => pair.align_ordered(args, self == Self::Strict),
            _ => pair.align_unordered(self == Self::Unordered),
        }
    }

    fn forbids(self, step: &Step) -> bool {
        match (self, step.change) {
            (_, None)
            | (Self::Subsequence | Self::Superset, Some(Change::Added))
            | (Self::Subset, Some(Change::Removed)) => false,
            (_, Some(_)) => true,
        }
    }
}

/// Compares two runs that have passed the structure check.
pub fn compare(base: &Assessment, candidate: &Assessment, settings: &Settings) -> Verdict {
    let (base_run, run) = (base.run, candidate.run);
    let is_complete = base.run.calls.iter().all(|call| !candidate.completeness.may_have_lost(call, &base.completeness));
    let is_sequence = !base_run.receipts.is_empty() || !run.receipts.is_empty();
    let (base, candidate) = (Side::new(base_run, settings, is_sequence), Side::new(run, settings, is_sequence));
    let certain = Pair::new(&base, &candidate, settings.args, Unknowns::Differ);
    let hopeful = (base.has_unknown() || candidate.has_unknown())
        .then(|| Pair::new(&base, &candidate, settings.args, Unknowns::Match));
    let (mode, pair) = (settings.mode, hopeful.as_ref().unwrap_or(&certain));
    let verdict =
        |answer| Verdict { compared: is_sequence.then_some("sequence"), ..Verdict::new(run, Some(base_run), answer) };
    let (mut verdict, differs) = if mode.holds(&certain) {
        (verdict(Answer::Unchanged), false)
    } else if hopeful.is_some() && mode.holds(pair) {
        let has_unknown_args = base.keys.iter().chain(&candidate.keys).any(|key| key.args == UNKNOWN);
        (
            verdict(Answer::Unverified).because(if has_unknown_args {
                Doubt::UnknownArgs
            } else {
                Doubt::UnknownResults
            }),
            false,
        )
    } else if !is_complete && mode.only_lacks(pair, settings.args) {
        (verdict(Answer::Unverified).because(Doubt::LostOrSkipped), true)
    } else {
        (verdict(Answer::Changed), true)
    };
    if !differs && !settings.is_full {
        return verdict;
    }
    let mut steps = mode.align(pair, settings.args);
    if differs {
        let is_first =
            |step: &Step| if verdict.reason.is_some() { step.candidate.is_none() } else { mode.forbids(step) };
        let at = steps.iter().position(is_first).or_else(|| steps.iter().position(|step| mode.forbids(step)));
        // The alignment takes overlaps pair by pair, and can find an order that no whole run allows.
        let at = at.or_else(|| steps.iter().position(|step| step.base != step.candidate)).unwrap_or(0);
        steps.iter_mut().skip(at).take(1).for_each(|step| step.change = step.change.or(Some(Change::Reordered)));
        verdict.first = steps.get(at).map(|step| Box::new(line(pair, step, settings)));
        let around = steps.iter().take(at + CONTEXT + 1).skip(at.saturating_sub(CONTEXT));
        verdict.excerpt = around.filter(|_| settings.wants_excerpts).map(|step| line(pair, step, settings)).collect();
        verdict.distance = steps.iter().filter(|step| mode.forbids(step)).count();
    }
    verdict.alignment = settings.is_full.then(|| steps.iter().map(|step| line(pair, step, settings)).collect());
    verdict
}

fn line(pair: &Pair, step: &Step, settings: &Settings) -> Line {
    let (base, call) = (pair.base.call(step.base), pair.candidate.call(step.candidate));
    let bodies = base
        .and_then(|base| base.args())
        .zip(call.and_then(|call| call.args()))
        .filter(|_| step.change == Some(Change::Args));
    let mut values = bodies.map(|(base, candidate)| differences(base, candidate)).unwrap_or_default();
    // Members that the mode allows on one side are no difference.
    let is_top_level = |path: &str| {
        !path[1..].contains(['.', '[']) || path.starts_with(".[\"") && path.find("\"]") == Some(path.len() - 2)
    };
    values.retain(|at| match settings.args {
        ArgsMatch::Subset => at.candidate.is_some() || !is_top_level(&at.path),
        ArgsMatch::Superset => at.base.is_some() || !is_top_level(&at.path),
        _ => true,
    });
    let name = call.or(base).map(|call| CompactString::new(call.name.as_str())).unwrap_or_default();
    Line {
        index: step.candidate.or(step.base).unwrap_or(0),
        change: step.change,
        base_name: base
            .map(|base| CompactString::new(base.name.as_str()))
            .filter(|base_name| *base_name != name)
            .unwrap_or_default(),
        name,
        span_id: call.map(|call| call.span_id.clone()).unwrap_or_default(),
        base_span_id: base.map(|base| base.span_id.clone()).unwrap_or_default(),
        base_index: step.base,
        has_candidate: step.candidate.is_some(),
        paths: values.iter().map(|at| at.path.clone()).collect(),
        values: if settings.shows_values { values } else { Vec::new() },
    }
}
