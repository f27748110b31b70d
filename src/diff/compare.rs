//! One candidate against one baseline: the answer, and then its explanation.

use super::align::Step;
use super::matching::{Pair, Unknowns};
use super::side::{Ending, Key, Part, Side};
use super::verdict::{Answer, Change, Doubt, Which};
use super::{Match, Settings};
use crate::rules::Args;
use crate::run::Tally;
use foldhash::HashSet;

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

    /// Whether calls that one side lost would explain all that is wrong.
    fn only_lacks(self, which: Which, pair: &Pair, settings: &Settings) -> bool {
        let (base, candidate) = (pair.base.len(), pair.candidate.len());
        match (self, which) {
            (Self::Strict, Which::Candidate) => candidate < base && pair.base_contains_candidate(),
            (Self::Strict, Which::Baseline) => base < candidate && pair.candidate_contains_base(),
            (Self::Unordered, Which::Candidate) => candidate < base && pair.matching().size() == candidate,
            (Self::Unordered, Which::Baseline) => base < candidate && pair.matching().size() == base,
            (Self::Subset, Which::Candidate) | (Self::Subsequence | Self::Superset, Which::Baseline) => false,
            // The other side may have more here, but the same tool in a missing call's very place is not more.
            (Self::Subsequence | Self::Superset, Which::Candidate) | (Self::Subset, Which::Baseline) => {
                let matching = pair.matching();
                let are_left_over = |(base, candidate): (usize, usize)| {
                    matching.of_base[base].or(matching.of_candidate[candidate]).is_none()
                };
                let is_replaced = |step: &Step| step.base.zip(step.candidate).is_some_and(are_left_over);
                !pair.align_ordered(settings.args, false).iter().any(is_replaced)
            }
        }
    }

    fn align(self, pair: &Pair, settings: &Settings) -> Vec<Step> {
        match self {
            Self::Strict | Self::Subsequence => pair.align_ordered(settings.args, self == Self::Strict),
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

/// What two runs come to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decision {
    Same,
    /// Nothing that is known differs.
    Unknown(Doubt),
    /// All that differs is calls which this side may have lost.
    MayHaveLost(Which),
    CallsDiffer,
    /// One run failed, and the calls show no difference that is certain.
    StatusDiffers,
}

impl Decision {
    pub fn answer(self) -> Answer {
        match self {
            Self::Same => Answer::Unchanged,
            Self::Unknown(_) | Self::MayHaveLost(_) => Answer::Unverified,
            Self::CallsDiffer | Self::StatusDiffers => Answer::Changed,
        }
    }
}

/// Whether one run failed and the other did not, or a receipt counts other failures among as many calls.
fn status_differs(base: &Side, candidate: &Side) -> bool {
    let has_other_failures =
        |(a, b): (Tally, Tally)| a.failed_calls != b.failed_calls && a.calls_without_span == b.calls_without_span;
    base.has_failed().zip(candidate.has_failed()).is_some_and(|(a, b)| a != b)
        || base.len() == candidate.len() && base.tally.zip(candidate.tally).is_some_and(has_other_failures)
}

/// The side with fewer calls that left no span, if a receipt counts them.
fn short_of_spanless_calls(base: &Side, candidate: &Side) -> Option<Which> {
    let (base, candidate) = (base.tally?.calls_without_span, candidate.tally?.calls_without_span);
    (base != candidate).then_some(if base < candidate { Which::Baseline } else { Which::Candidate })
}

/// Whether the candidate is certainly what the mode asks for.
pub fn is_unchanged(base: &Side, candidate: &Side, settings: &Settings) -> bool {
    let holds = |base: &Side, candidate: &Side| {
        settings.mode.holds(&Pair::new(base, candidate, settings.args, Unknowns::Differ))
    };
    let holds_untangled = || Some(holds(&base.untangled(settings)?, &candidate.untangled(settings)?));
    !status_differs(base, candidate) && (holds(base, candidate) || holds_untangled() == Some(true))
}

/// Compares two runs that have passed the structure check.
pub fn decide(base: &Side, candidate: &Side, settings: &Settings) -> Decision {
    if is_unchanged(base, candidate, settings) {
        return Decision::Same;
    }
    let decision = decide_unequal(base, candidate, settings);
    let is_sequence = base.outline.sequence().or(candidate.outline.sequence()).is_some();
    if decision != Decision::CallsDiffer || is_sequence {
        return decision;
    }
    // The interleaving of sub-agents must not make a change of what is only a loss.
    match (base.untangled(settings), candidate.untangled(settings)) {
        (None, None) => decision,
        (new_base, new_candidate) => {
            decide_unequal(new_base.as_ref().unwrap_or(base), new_candidate.as_ref().unwrap_or(candidate), settings)
        }
    }
}

/// Decides on two runs that are not certainly the same.
fn decide_unequal(base: &Side, candidate: &Side, settings: &Settings) -> Decision {
    let pair = Pair::new(base, candidate, settings.args, Unknowns::Match);
    let short_side = short_of_spanless_calls(base, candidate);
    let may_hold = base.has_unknown || candidate.has_unknown || short_side.is_some() || status_differs(base, candidate);
    let decision = if may_hold && settings.mode.holds(&pair) {
        short_side.map_or_else(|| unknown(&pair), Decision::MayHaveLost)
    } else if let Some(which) = Which::BOTH.into_iter().find(|&which| may_have_lost(which, &pair, settings)) {
        Decision::MayHaveLost(which)
    } else {
        return Decision::CallsDiffer;
    };
    if !status_differs(base, candidate) {
        return decision;
    }
    // The trace in which the run failed may be the one that was lost.
    let sound = if base.has_failed() == Some(true) { Which::Candidate } else { Which::Baseline };
    let (side, other) = pair.sides(sound);
    // A receipt does not count its traces.
    if side.outline.sequence().is_none() && side.outline.completeness.may_lack_a_trace_of(other.outline.completeness) {
        Decision::MayHaveLost(sound)
    } else {
        Decision::StatusDiffers
    }
}

/// What keeps two runs from being the same, if nothing that is known differs.
fn unknown(pair: &Pair) -> Decision {
    let sides = [pair.base, pair.candidate];
    let any = |test: fn(&Key) -> bool| sides.iter().flat_map(|side| &side.keys).any(test);
    let pauses = |side: &Side| side.keys.iter().filter(|key| key.ending == Ending::Paused).count();
    if sides.iter().flat_map(|side| &side.outline.calls).any(|call| call.args == Args::Gone) {
        Decision::Unknown(Doubt::ArgsGone)
    } else if pauses(pair.base) != pauses(pair.candidate) {
        Decision::MayHaveLost(if pauses(pair.base) > pauses(pair.candidate) {
            Which::Baseline
        } else {
            Which::Candidate
        })
    } else if any(|key| key.result == Part::Unknown) && !any(|key| key.args == Part::Unknown) {
        Decision::Unknown(Doubt::UnknownResults)
    } else {
        Decision::Unknown(Doubt::UnknownArgs)
    }
}

fn may_have_lost(which: Which, pair: &Pair, settings: &Settings) -> bool {
    let (side, other) = pair.sides(which);
    if side.outline.completeness.is_whole() || !settings.mode.only_lacks(which, pair, settings) {
        return false;
    }
    // Of two agents' calls of one tool, the matching may have left over the wrong one.
    let could_be_lost = (0..other.len()).filter(|&at| pair.may_have_lost(which, other.call(Some(at))));
    let losable: HashSet<u64> = could_be_lost.map(|at| other.keys[at].name).collect();
    let matching = pair.matching();
    let partners = if which == Which::Candidate { &matching.of_base } else { &matching.of_candidate };
    (0..other.len()).all(|at| partners[at].is_some() || losable.contains(&other.keys[at].name))
}

impl Pair<'_> {
    /// The side that lacks the call of a step, if it may have lost it.
    fn loser(&self, step: &Step, settings: &Settings) -> Option<Which> {
        let (which, call) = match (step.base, step.candidate) {
            (Some(_), None) => (Which::Candidate, step.base),
            (None, Some(_)) => (Which::Baseline, step.candidate),
            _ => return None,
        };
        let (_, other) = self.sides(which);
        let is_moved = step.change == Some(Change::Reordered) && settings.mode == Match::Strict;
        (!is_moved && self.may_have_lost(which, other.call(call))).then_some(which)
    }
}

/// The calls of two runs side by side.
pub struct Explanation {
    pub steps: Vec<Step>,
    /// The step of the first difference in the calls.
    pub first: Option<usize>,
    /// The number of steps that differ.
    pub differences: usize,
}

/// Explains a decision.
pub fn explain(base: &Side, candidate: &Side, decision: Decision, settings: &Settings) -> Explanation {
    let pair = Pair::new(base, candidate, settings.args, Unknowns::Match);
    let mut steps = settings.mode.align(&pair, settings);
    let forbidden =
        |test: &dyn Fn(&Step) -> bool| steps.iter().position(|step| settings.mode.forbids(step) && test(step));
    let best = match decision {
        Decision::MayHaveLost(_) if settings.mode.holds(&pair) => {
            return Explanation { steps, first: None, differences: 0 };
        }
        Decision::MayHaveLost(which) => forbidden(&|step| pair.loser(step, settings) == Some(which)),
        Decision::CallsDiffer => forbidden(&|step| pair.loser(step, settings).is_none()),
        Decision::Same | Decision::Unknown(_) | Decision::StatusDiffers => {
            return Explanation { steps, first: None, differences: usize::from(decision == Decision::StatusDiffers) };
        }
    };
    // The alignment takes overlaps pair by pair, and can find an order that no whole run allows.
    let out_of_step = || steps.iter().position(|step| step.base != step.candidate).unwrap_or(0);
    let first = best.or_else(|| forbidden(&|_| true)).unwrap_or_else(out_of_step);
    if let Some(step) = steps.get_mut(first) {
        step.change = step.change.or(Some(Change::Reordered));
    }
    let differences = steps.iter().filter(|step| settings.mode.forbids(step)).count();
    Explanation { steps, first: Some(first), differences }
}
