//! Cases whose baseline trials disagree with each other.
//!
//! Arguments do not count: a real model rewords them in every run, and every case would be listed.

use super::trial::{BASELINE, Case, Trial};
use crate::parallel;
use foldhash::HashMap;
use serde::Serialize;
use std::hash::Hash;

/// What the trials disagree in, the gravest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Disagreement {
    /// Whether the run failed, or passed its oracle.
    Outcome,
    /// Which tools are called, and how often.
    Calls,
    Order,
}

/// One such case.
#[derive(Debug, Clone, Serialize)]
pub struct Flaky {
    pub case: String,
    pub differs_in: Disagreement,
    pub trials: usize,
    /// The number of ways that the trials went.
    pub variants: usize,
    /// The trials that went the commonest way.
    pub agreeing: usize,
}

/// The flaky cases, the worst first.
pub fn flaky_cases(cases: &[Case]) -> Vec<Flaky> {
    let of_case = |case: &Case| {
        disagreement(case, Disagreement::Outcome, |trial| {
            trial.has_failed == Some(true) || trial.has_passed == Some(false)
        })
        .or_else(|| disagreement(case, Disagreement::Calls, sorted_tools))
        .or_else(|| disagreement(case, Disagreement::Order, Trial::tools_in_order))
    };
    let is_repeated = |case: &Case| !case.name.is_empty() && case.sizes[BASELINE] > 1;
    let found = parallel::map(cases, |case| if is_repeated(case) { of_case(case) } else { None });
    let mut flaky = Vec::from_iter(found.into_iter().flatten());
    flaky.sort_by(|a, b| (a.differs_in, a.agreeing * b.trials).cmp(&(b.differs_in, b.agreeing * a.trials)));
    flaky
}

fn disagreement<W: Eq + Hash>(case: &Case, differs_in: Disagreement, way: impl Fn(&Trial) -> W) -> Option<Flaky> {
    let mut ways: HashMap<W, usize> = HashMap::default();
    for trial in case.side(BASELINE) {
        *ways.entry(way(trial)).or_default() += 1;
    }
    let agreeing = *ways.values().max()?;
    let trials = case.sizes[BASELINE];
    (agreeing < trials).then(|| Flaky { case: case.name.into(), differs_in, trials, variants: ways.len(), agreeing })
}

fn sorted_tools(trial: &Trial) -> Vec<&'static str> {
    let mut tools = trial.tools();
    tools.sort_unstable();
    tools
}
