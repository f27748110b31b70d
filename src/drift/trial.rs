//! A run as the comparison sees it, and the runs of one case on both sides.

use crate::evidence::Completeness;
use compact_str::CompactString;
use std::collections::BTreeMap;

/// The place of the baseline in a pair of things, one for each side.
pub const BASELINE: usize = 0;
/// The place of the candidate.
pub const CANDIDATE: usize = 1;

/// The runs of one side.
#[derive(Default)]
pub struct Sample {
    /// By id.
    pub trials: Vec<Trial>,
    /// The number of runs that show a sign of loss, by their first finding.
    pub incomplete: BTreeMap<String, usize>,
    /// A sign that whole runs are missing.
    pub shortfall: Option<String>,
}

impl Sample {
    /// Whether a run of this side and one of the other have the same id.
    pub fn shares_an_id_with(&self, other: &Self) -> bool {
        self.trials.iter().any(|trial| other.trials.binary_search_by(|other| other.id.cmp(&trial.id)).is_ok())
    }
}

/// One run of a case, with no sign of loss.
#[derive(Default)]
pub struct Trial {
    pub id: CompactString,
    pub case: CompactString,
    /// In call order.
    pub steps: Vec<Step>,
    /// None if its rows do not say.
    pub has_failed: Option<bool>,
    /// What its oracle says.
    pub has_passed: Option<bool>,
    /// What it may have lost without a sign. Only simulated runs have none.
    pub completeness: Option<Completeness>,
    pub usage: Usage,
}

impl Trial {
    /// The tool of each call.
    pub fn tools(&self) -> Vec<&'static str> {
        self.steps.iter().map(|step| step.tool).collect()
    }

    /// The same, with calls that may swap put in the order of their names.
    pub fn tools_in_order(&self) -> Vec<&'static str> {
        let mut tools = self.tools();
        let mut start = 0;
        let mut end = 0;
        for (place, step) in self.steps.iter().enumerate() {
            end = end.max(place + step.concurrent as usize);
            if place == end {
                tools[start..=end].sort_unstable();
                start = end + 1;
            }
        }
        tools
    }

    /// Whether it may have made and lost any of these `steps` of `other`.
    pub fn may_have_lost_any(&self, steps: &[&Step], other: &Self) -> bool {
        let both = self.completeness.as_ref().zip(other.completeness.as_ref());
        let beside = both.map(|(own, other)| own.beside(other));
        beside.is_some_and(|beside| steps.iter().any(|step| beside.may_have_lost_call(step.agent, step.is_name_only)))
    }
}

/// One call.
#[derive(Default)]
pub struct Step {
    pub tool: &'static str,
    pub agent: Option<&'static str>,
    pub has_failed: bool,
    /// Whether it still waits for an approval.
    pub is_paused: bool,
    /// Whether it left no span.
    pub is_name_only: bool,
    /// How many of the calls right after it ran at the same time, or were asked for in the same turn.
    pub concurrent: u32,
    pub arguments: Arguments,
}

/// What is known of a call's arguments.
#[derive(Default)]
pub enum Arguments {
    /// They were hidden or cut.
    Unknown,
    /// The call has only a name, or the user asked for names alone.
    #[default]
    NotCompared,
    /// A digest of the fingerprint, and the canonical text unless it is gone.
    Known { digest: u64, body: Option<Box<[u8]>> },
}

/// What a run cost, as far as its rows say.
#[derive(Default, Clone, Copy)]
pub struct Usage {
    pub model_requests: Option<f64>,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub seconds: Option<f64>,
}

/// The trials of one case.
pub struct Case<'t> {
    pub name: &'t str,
    /// The baseline's first. A trial's place here is its number.
    pub trials: Vec<&'t Trial>,
    /// The number of trials on each side.
    pub sizes: [usize; 2],
}

impl<'t> Case<'t> {
    /// Every case of either side, by name. Trials without a case are those of one with no name.
    pub fn all(sides: [&'t [Trial]; 2]) -> Vec<Self> {
        let mut cases: BTreeMap<&str, Self> = BTreeMap::new();
        for (side, trials) in sides.into_iter().enumerate() {
            for trial in trials {
                let empty = Self { name: &trial.case, trials: Vec::new(), sizes: [0; 2] };
                let case = cases.entry(&trial.case).or_insert(empty);
                case.trials.push(trial);
                case.sizes[side] += 1;
            }
        }
        cases.into_values().collect()
    }

    /// Whether both sides have it.
    pub fn is_paired(&self) -> bool {
        !self.sizes.contains(&0)
    }

    /// The trials of one side.
    pub fn side(&self, side: usize) -> &[&'t Trial] {
        let (baseline, candidate) = self.trials.split_at(self.sizes[BASELINE]);
        [baseline, candidate][side]
    }

    /// The side of the trial with this number.
    pub fn side_of(&self, run: u32) -> usize {
        if (run as usize) < self.sizes[BASELINE] { BASELINE } else { CANDIDATE }
    }
}
