//! What a run costs on each side. It is reported and never judged.

use super::figures::{Figures, rounded};
use super::trial::{BASELINE, CANDIDATE, Case, Trial};
use serde::Serialize;

/// What is counted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Calls,
    ModelRequests,
    InputTokens,
    OutputTokens,
    Seconds,
}

/// The mean of one run on each side.
#[derive(Debug, Clone, Serialize)]
pub struct Cost {
    pub measure: Unit,
    pub baseline: f64,
    pub candidate: f64,
}

impl Unit {
    fn of(self, trial: &Trial) -> Option<f64> {
        match self {
            Self::Calls => Some(trial.steps.len() as f64),
            Self::ModelRequests => trial.usage.model_requests,
            Self::InputTokens => trial.usage.input_tokens,
            Self::OutputTokens => trial.usage.output_tokens,
            Self::Seconds => trial.usage.seconds,
        }
    }
}

/// The costs that both sides record.
pub fn costs(cases: &[Case]) -> Vec<Cost> {
    let cost = |measure: Unit| {
        let mut figures = Figures::default();
        for case in cases {
            let known = |side| case.side(side).iter().filter_map(|trial| measure.of(trial));
            let totals = [BASELINE, CANDIDATE].map(|side| known(side).sum());
            figures.add(Figures::of_totals(totals, [BASELINE, CANDIDATE].map(|side| known(side).count())));
        }
        let [baseline, candidate] = figures.means()?.map(rounded);
        Some(Cost { measure, baseline, candidate })
    };
    let units = [Unit::Calls, Unit::ModelRequests, Unit::InputTokens, Unit::OutputTokens, Unit::Seconds];
    units.into_iter().filter_map(cost).collect()
}
