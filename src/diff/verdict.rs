//! What `tg-diff` writes for a run.

use super::paths::Differing;
use crate::error::Outcome;
use crate::finding::Finding;
use crate::run::{Interval, RunName};
use compact_str::CompactString;
use serde::Serialize;
use std::time::Duration;
use thin_vec::ThinVec;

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
    BrokeRule,
}

impl Answer {
    /// What it means for the exit status.
    pub fn outcome(self) -> Outcome {
        match self {
            Self::Unchanged => Outcome::Pass,
            Self::Unverified | Self::Incomplete | Self::Unpaired => Outcome::Hold,
            Self::OracleFailed | Self::Changed | Self::BrokeRule => Outcome::Changed,
        }
    }
}

/// Why there is no answer either way.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    UnknownArgs,
    ArgsGone,
    UnknownResults,
    UnknownAgent,
    LostOrSkipped,
    NoOracleEntry,
    CandidateIncomplete,
    CandidateUnnamed,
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
            Self::ArgsGone => {
                "nothing visible differs, but a rule looks into arguments of which only fingerprints are left: give the dump, or rows from before tg-fp"
            }
            Self::UnknownAgent => "a rule names the agent of a call, and the producer did not record it",
            Self::UnknownResults => {
                "nothing visible differs, but some results are unknown: give the dump or pass --results to tg-reduce, and raise --max-result-bytes if they are large"
            }
            Self::LostOrSkipped => {
                "calls are missing, and a lost batch looks the same: prove the run with tg-gate --emitted LOG --pass (or --expect), or pass --assume-complete"
            }
            Self::NoOracleEntry => "the calls are the same, but the oracle has no entry for this run",
            Self::CandidateIncomplete => "the candidate's trace is incomplete, so nothing was compared",
            Self::CandidateUnnamed => {
                "no candidate has this case, and some incomplete runs have lost their names: record it again"
            }
            Self::BaselineIncomplete => "the baseline's trace is incomplete, so nothing was compared: record it again",
            Self::NoBaseline => {
                "no baseline has this case or run id: add the run to the baseline, or pair runs with tg-reduce --case"
            }
            Self::NoCandidate => {
                "no candidate has this baseline's case or run id: it did not run, or its whole trace was lost"
            }
        }
    }
}

/// The next edit, given a doubt and the side that may have lost calls.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(into = "&str")]
pub struct Next(Doubt, Which);

impl From<Next> for &'static str {
    fn from(next: Next) -> Self {
        match next {
            Next(Doubt::LostOrSkipped, Which::Baseline) => BASELINE_MAY_HAVE_LOST,
            Next(doubt, _) => doubt.next(),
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
    Agent,
    Result,
    /// One run failed, and the other did not.
    RunStatus,
}

/// One side of a comparison.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Which {
    Baseline,
    Candidate,
}

impl Which {
    pub(super) const BOTH: [Self; 2] = [Self::Candidate, Self::Baseline];
}

/// Why the values of differing arguments cannot be shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NoValues {
    BaselineHashed,
    CandidateHashed,
    NotRecorded,
}

/// An expectation that a run does not meet.
#[derive(Debug, Clone, Serialize)]
pub struct BrokenRule {
    /// Its key, as in `tool.issue_refund.after`.
    pub rule: String,
    /// The rule as it is written.
    pub expects: String,
    /// What the run did.
    pub found: String,
    /// The tool.
    pub name: CompactString,
    /// The first call that breaks it, if one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    pub file: String,
    pub line: usize,
}

/// One step of an alignment.
#[derive(Debug, Clone, Default, Serialize)]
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
    /// The agents, if they differ.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub agent: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub base_agent: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub span_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub base_span_id: CompactString,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_index: Option<usize>,
    #[serde(skip)]
    pub has_candidate: bool,
    #[serde(skip)]
    pub has_failed: bool,
    #[serde(skip)]
    pub base_has_failed: bool,

    #[serde(skip)]
    pub time: Option<Interval>,
    #[serde(skip)]
    pub base_time: Option<Interval>,
    /// With `--show-values` alone.
    #[serde(skip)]
    pub no_values: Option<NoValues>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// With `--show-values` alone.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Differing>,
}

/// What was compared, if it was less than the calls.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Compared {
    Sequence,
}

/// The verdict on one run. There may be millions, so what is often empty takes one word.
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
    /// The side that may have lost calls.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Which>,
    /// `sequence` if a receipt left nothing else to compare.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compared: Option<Compared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<Box<Line>>,
    /// What it breaks, or else what it may break.
    #[serde(skip_serializing_if = "ThinVec::is_empty")]
    pub broken: ThinVec<BrokenRule>,
    #[serde(skip_serializing_if = "ThinVec::is_empty")]
    pub findings: ThinVec<Finding>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<Next>,
    /// With `--full` alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alignment: Option<ThinVec<Line>>,
    /// The steps around the first difference, for reports.
    #[serde(skip)]
    pub excerpt: ThinVec<Line>,
    /// The number of steps that differ.
    #[serde(skip)]
    pub differences: u32,
    /// The numbers of the candidate's calls that were compared, and that rules left out.
    #[serde(skip)]
    pub calls_compared: u32,
    #[serde(skip)]
    pub left_out: u32,
    #[serde(skip)]
    pub duration: Option<Duration>,
    #[serde(skip)]
    pub(super) base_failed_oracle: bool,
}

/// Each is in a box of its own, which can take the memory of the runs that were judged before it.
#[allow(clippy::vec_box, reason = "one large block would need fresh memory")]
pub type Verdicts = Vec<Box<Verdict>>;

impl Verdict {
    pub(super) fn new(RunName { id, case }: RunName, base_id: &str, verdict: Answer) -> Self {
        Self {
            run_id: id.into(),
            base_run_id: base_id.into(),
            case: case.into(),
            verdict,
            reason: None,
            side: None,
            compared: None,
            first: None,
            broken: ThinVec::new(),
            findings: ThinVec::new(),
            next: None,
            alignment: None,
            excerpt: ThinVec::new(),
            differences: 0,
            calls_compared: 0,
            left_out: 0,
            duration: None,
            base_failed_oracle: false,
        }
    }

    pub(super) fn because(self, doubt: Doubt) -> Self {
        Self { reason: Some(doubt), next: Some(Next(doubt, Which::Candidate)), ..self }
    }

    /// The same run, unverified because one side may have lost calls.
    pub(super) fn may_have_lost(self, side: Which) -> Self {
        let doubt = Doubt::LostOrSkipped;
        Self {
            verdict: Answer::Unverified,
            side: Some(side),
            reason: Some(doubt),
            next: Some(Next(doubt, side)),
            ..self
        }
    }
}

const BASELINE_MAY_HAVE_LOST: &str = "there are more calls, and a batch that the baseline lost looks the same: \
    store the baseline with tg-golden, prove it with tg-gate, or pass --assume-complete";
