//! A shift: one measure that moved, as it is reported. It holds an argument's value only if values were asked for.

use super::effect::{Effect, InCase};
use super::figures::{Figures, rounded};
use super::question::Aspect;
use super::sheet::Measure;
use super::statistic::Tested;
use super::trial::{BASELINE, CANDIDATE};
use super::words::{Glossary, Words};
use crate::text::shortened;
use serde::{Serialize, Serializer};

/// By default a shift matters from this size on, or if it makes something twice as likely or half.
pub const DEFAULT_MIN_SHIFT: f64 = 0.05;
const MOST_CASES_IN_ROW: usize = 10;
/// The calls of an example run that are shown.
const MOST_CONTRASTED_CALLS: usize = 200;
/// The characters of a value that are shown.
const LONGEST_VALUE: usize = 200;

/// What was measured.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    // Of two that tell of one cause, the earlier says it more plainly.
    Passed,
    RunFailed,
    Called,
    Count,
    ToolSet,
    Sequence,
    Failed,
    Paused,
    Agent,
    Before,
    Argument,
    /// How far runs agree on an argument's values.
    Values,
    /// How often it has one of its common values.
    Value,
    FirstWords,
    Magnitude,
}

/// A side, by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Baseline,
    Candidate,
}

/// One measure that moved.
#[derive(Debug, Clone, Serialize)]
pub struct Shift {
    /// The tool. Empty if the measure is of whole runs.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: String,
    pub measure: Kind,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub path: String,
    /// The tool that it comes before, or the agent that calls it.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub other: String,
    pub baseline: f64,
    pub candidate: f64,
    pub p: f64,
    /// The cases most affected.
    #[serde(serialize_with = "first_names")]
    pub cases: Vec<CaseFigures>,
    /// The number of cases that moved this way.
    pub affected_cases: usize,
    /// The value that is counted, or for a measure of agreement a typical one of the candidate.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// For a measure of agreement, a typical one of the baseline.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline_value: Option<String>,
    /// The side with fewer calls, if its runs are not known to be complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub may_be_loss: Option<Side>,
    /// Other measures that tell of the same cause.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Shift>,
    /// The first tools that a run of each side called, in the case most affected.
    #[serde(skip)]
    pub contrast: Option<[Vec<&'static str>; 2]>,
    #[serde(skip)]
    pub(super) surprise: f64,
    /// The figures over the cases in which the sides differ.
    #[serde(skip)]
    where_it_differs: [f64; 2],
}

/// A shift's figures in one case.
#[derive(Debug, Clone, Serialize)]
pub struct CaseFigures {
    pub case: String,
    pub baseline: f64,
    pub candidate: f64,
}

impl Shift {
    /// Spells out a tested measure. None if no case shows it.
    pub(super) fn new(
        tested: &Tested<Measure>,
        effect: &Effect,
        glossary: &Glossary,
        shows_values: bool,
    ) -> Option<Self> {
        let [baseline, candidate] = effect.overall.means()?.map(rounded);
        let worst = effect.most_affected().first()?;
        let [old, new] = worst.examples.map(|example| glossary.get(tested.measure.question, example?));
        let words = new.or(old)?;
        let mut shift = Self {
            name: words.tool.clone(),
            measure: kind(words.aspect, tested.measure),
            path: String::new(),
            other: String::new(),
            baseline,
            candidate,
            p: rounded(tested.p),
            cases: named_cases(effect),
            affected_cases: effect.affected(),
            value: None,
            baseline_value: None,
            may_be_loss: None,
            also: Vec::new(),
            contrast: worst.contrast[BASELINE].zip(worst.contrast[CANDIDATE]).map(|(old, new)| {
                [old, new].map(|trial| trial.steps.iter().take(MOST_CONTRASTED_CALLS).map(|step| step.tool).collect())
            }),
            surprise: tested.surprise,
            where_it_differs: effect.where_it_differs.means()?,
        };
        match shift.measure {
            Kind::Passed | Kind::RunFailed | Kind::Failed | Kind::Paused => {}
            Kind::ToolSet | Kind::Sequence => {
                // These answers are names of tools, which are no secret.
                shift.baseline_value = old.and_then(value).filter(|tools| !tools.is_empty());
                shift.value = new.and_then(value).filter(|tools| !tools.is_empty());
                shift.may_be_loss = side_that_may_have_lost(mean_calls(effect), effect);
            }
            Kind::Called | Kind::Count => {
                shift.name.clone_from(&words.answer);
                shift.may_be_loss = side_that_may_have_lost([baseline, candidate], effect);
            }
            Kind::Agent => shift.other.clone_from(&words.answer),
            Kind::Before => shift.other.clone_from(&words.detail),
            Kind::Argument => shift.path.clone_from(&words.answer),
            Kind::Values => {
                shift.path.clone_from(&words.detail);
                shift.baseline_value = old.filter(|_| shows_values).and_then(value);
                shift.value = new.filter(|_| shows_values).and_then(value);
            }
            Kind::Value | Kind::FirstWords | Kind::Magnitude => {
                shift.path.clone_from(&words.detail);
                shift.value = value(words).filter(|_| shows_values);
            }
        }
        Some(shift)
    }

    /// Whether it is large enough to report. A count above one is measured against the larger side.
    pub(super) fn matters(&self, min_shift: Option<f64>) -> bool {
        let is_count = self.measure == Kind::Count;
        let size = |[old, new]: [f64; 2]| (new - old).abs() / if is_count { old.max(new).max(1.0) } else { 1.0 };
        let overall = [self.baseline, self.candidate];
        if let Some(min_shift) = min_shift {
            return size(overall) >= min_shift;
        }
        // A few cases that changed wholly, or a rare call that is new, are small only on average.
        let doubles = |[old, new]: [f64; 2]| old.max(new) >= 2.0 * old.min(new);
        let where_it_differs = self.where_it_differs;
        size(overall).max(size(where_it_differs)) >= DEFAULT_MIN_SHIFT
            || doubles(where_it_differs)
            || !is_count && doubles(where_it_differs.map(|share| 1.0 - share))
    }

    /// Tells a shift in order from the other tool's side.
    pub(super) fn turn_round(&mut self) {
        std::mem::swap(&mut self.name, &mut self.other);
        let in_cases = self.cases.iter_mut().flat_map(|case| [&mut case.baseline, &mut case.candidate]);
        for share in in_cases.chain([&mut self.baseline, &mut self.candidate]) {
            *share = rounded(1.0 - *share);
        }
    }
}

fn kind(aspect: Aspect, measure: Measure) -> Kind {
    match aspect {
        Aspect::Passed => Kind::Passed,
        Aspect::RunFailed => Kind::RunFailed,
        Aspect::Called => Kind::Called,
        Aspect::Count => Kind::Count,
        Aspect::ToolSet => Kind::ToolSet,
        Aspect::Sequence => Kind::Sequence,
        Aspect::Magnitude => Kind::Magnitude,
        Aspect::Failed => Kind::Failed,
        Aspect::Paused => Kind::Paused,
        Aspect::Agent => Kind::Agent,
        Aspect::Before => Kind::Before,
        Aspect::Argument => Kind::Argument,
        Aspect::Value | Aspect::Fingerprint if measure.answer.is_none() => Kind::Values,
        Aspect::Value | Aspect::Fingerprint => Kind::Value,
        Aspect::FirstWords => Kind::FirstWords,
    }
}

fn named_cases(effect: &Effect) -> Vec<CaseFigures> {
    let mut named = Vec::new();
    for in_case in effect.most_affected().iter().filter(|in_case| !in_case.case.name.is_empty()) {
        let [baseline, candidate] = in_case.figures.means().unwrap_or_default().map(rounded);
        named.push(CaseFigures { case: in_case.case.name.into(), baseline, candidate });
    }
    named
}

fn first_names<S: Serializer>(cases: &[CaseFigures], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cases.iter().take(MOST_CASES_IN_ROW).map(|case| &case.case))
}

/// The calls of a run on each side, in the cases most affected.
fn mean_calls(effect: &Effect) -> [f64; 2] {
    let mut calls = Figures::default();
    for InCase { case, .. } in effect.most_affected() {
        let total = |side| case.side(side).iter().map(|trial| trial.steps.len() as f64).sum();
        calls.add(Figures::of_totals([BASELINE, CANDIDATE].map(total), case.sizes));
    }
    calls.means().unwrap_or_default()
}

/// A baseline that never has the call is taken at its word: the tool is new.
fn side_that_may_have_lost([baseline, candidate]: [f64; 2], effect: &Effect) -> Option<Side> {
    if candidate < baseline {
        effect.may_have_lost[CANDIDATE].then_some(Side::Candidate)
    } else {
        (effect.may_have_lost[BASELINE] && 0.0 < baseline && baseline < candidate).then_some(Side::Baseline)
    }
}

/// An answer as it may be shown. A fingerprint says nothing, and a credential is never shown.
fn value(words: &Words) -> Option<String> {
    if words.aspect == Aspect::Fingerprint || words.is_secret {
        return None;
    }
    Some(shortened(&words.answer, LONGEST_VALUE).into())
}
