//! The verdict, and what it rests on. `steady` needs enough runs, and no more left out than the user tolerates.

use super::shift::Shift;
use crate::error::Outcome;
use serde::Serialize;
use std::collections::BTreeMap;

/// The answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Steady,
    Shifted,
    Unverified,
}

impl Verdict {
    /// What it means for the exit status.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Steady => Outcome::Pass,
            Self::Shifted => Outcome::Changed,
            Self::Unverified => Outcome::Hold,
        }
    }
}

/// Why there is no answer either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// No case has a complete run on both sides.
    NothingPaired,
    TooFewRuns,
    /// A side has fewer runs than it must, or its recording failed.
    RunsMissing,
    /// No run on either side made a call, and no oracle spoke.
    NoCalls,
    /// More runs were left out than `--tolerate` covers.
    RunsLeftOut,
    /// The oracle lacks more runs than `--tolerate` covers.
    NoOracleEntry,
    /// Only one side recorded some tool's arguments, so a change in them could not be seen.
    UnknownArgs,
}

/// What became of the runs of one side.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Counts {
    /// Those that were compared.
    pub runs: usize,
    pub incomplete: usize,
    /// Complete runs of a case of which the other side has none.
    pub unpaired: usize,
    /// Compared runs that the oracle does not list.
    #[serde(skip_serializing_if = "is_zero")]
    pub no_oracle_entry: usize,
    pub calls: usize,
    /// Calls whose arguments were hidden or cut.
    #[serde(skip_serializing_if = "is_zero")]
    pub unknown_args: usize,
    /// The tools whose arguments only the other side recorded.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hidden_tools: Vec<&'static str>,
    /// The incomplete runs, by their first finding.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub findings: BTreeMap<String, usize>,
    /// The first few cases that the other side lacks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpaired_cases: Vec<String>,
    /// A sign that whole runs are missing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
}

impl Counts {
    /// The share of this side's runs that was not compared.
    pub fn share_left_out(&self) -> f64 {
        let left_out = self.incomplete + self.unpaired;
        left_out as f64 / (self.runs + left_out).max(1) as f64
    }
}

/// The last row.
#[derive(Debug, Clone, Serialize)]
pub struct Summary {
    pub verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Doubt>,
    pub alpha: f64,
    pub shifts: usize,
    /// Real shifts that are too small to matter.
    pub small_shifts: usize,
    /// The cases that both sides have.
    pub cases: usize,
    pub baseline: Counts,
    pub candidate: Counts,
    /// The measures that varied, and were tested.
    pub measures: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub untested_measures: usize,
    /// With too few runs: the trials of each case, on each side, that would do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trials_needed: Option<usize>,
    /// With no shift: how far a share could have moved unseen.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub could_miss: Option<f64>,
    /// With no shift: a difference that fell just short.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub closest: Option<Shift>,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
