//! What `tg-diff` writes for a run.

use super::paths::Differing;
use crate::error::Outcome;
use crate::finding::Finding;
use crate::run::Run;
use compact_str::CompactString;
use serde::Serialize;

/// The answer for one run. Of several baselines, the least answer stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Unchanged,
    Unverified,
    Incomplete,
    Unpaired,
    OracleFailed,
    Changed,
}

impl Answer {
    /// What it means for the exit status.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Unchanged => Outcome::Pass,
            Self::Unverified | Self::Incomplete | Self::Unpaired => Outcome::Hold,
            Self::OracleFailed | Self::Changed => Outcome::Changed,
        }
    }
}

/// Why there is no answer either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    UnknownArgs,
    UnknownResults,
    LostOrSkipped,
    NoOracleEntry,
    CandidateIncomplete,
    BaselineIncomplete,
    NoBaseline,
    NoCandidate,
}

impl Doubt {
    fn next(self) -> &'static str {
        match self {
            Self::UnknownArgs => {
                "nothing visible differs, but some arguments are unknown: record them, or compare names alone with --match-args ignore"
            }
            Self::UnknownResults => {
                "nothing visible differs, but some results are unknown: pass --results to tg-reduce on both sides, and raise --max-result-bytes if they are large"
            }
            Self::LostOrSkipped => {
                "calls are missing, and a lost batch looks the same: prove the run with tg-gate --emitted LOG --pass (or --expect), or pass --assume-complete"
            }
            Self::NoOracleEntry => "the calls are the same, but the oracle has no entry for this run",
            Self::CandidateIncomplete => "the candidate's trace is incomplete, so nothing was compared",
            Self::BaselineIncomplete => "the baseline's trace is incomplete, so nothing was compared: record it again",
            Self::NoBaseline => {
                "no baseline has this case or run id: add the run to the baseline, or pair runs with tg-reduce --case"
            }
            Self::NoCandidate => {
                "no candidate has this baseline's case or run id: run it, or take it out of the baseline"
            }
        }
    }
}

/// How a call differs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Args,
    Name,
    Added,
    Removed,
    Reordered,
    Status,
    Result,
}

/// One step of an alignment.
#[derive(Debug, Clone, Serialize)]
pub struct Line {
    /// The call's place in the candidate's call order, from 0, or in the baseline's if only that has it.
    pub index: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<Change>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: CompactString,
    /// The baseline's name, if it is another.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub base_name: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub span_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub base_span_id: CompactString,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_index: Option<usize>,
    #[serde(skip)]
    pub has_candidate: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// With `--show-values` alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Differing>,
}

/// The verdict on one run.
#[derive(Debug, Clone, Serialize)]
pub struct Verdict {
    pub run_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub base_run_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub case: CompactString,
    pub verdict: Answer,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Doubt>,
    /// `sequence` if a receipt left nothing else to compare.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<Box<Line>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<&'static str>,
    /// With `--full` alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<Vec<Line>>,
    /// The steps around the first difference, for reports.
    #[serde(skip)]
    pub excerpt: Vec<Line>,
    /// The number of steps that differ, to choose the nearest baseline.
    #[serde(skip)]
    pub(super) distance: usize,
}

impl Verdict {
    pub(super) fn new(run: &Run, base: Option<&Run>, verdict: Answer) -> Self {
        Self {
            run_id: run.id.clone(),
            base_run_id: base.map(|base| base.id.clone()).unwrap_or_default(),
            case: run.case.clone(),
            verdict,
            reason: None,
            compared: None,
            first: None,
            findings: Vec::new(),
            next: None,
            alignment: None,
            excerpt: Vec::new(),
            distance: 0,
        }
    }

    pub(super) fn because(self, doubt: Doubt) -> Self {
        Self { reason: Some(doubt), next: Some(doubt.next()), ..self }
    }
}
