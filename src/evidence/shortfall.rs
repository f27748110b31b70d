//! Why an input does not pass, even if every run in it does: whole runs may be missing.

use super::Waivers;
use crate::finding::Reason;
use crate::run::{Run, Runs};
use std::fmt;

/// A sign that runs are missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shortfall {
    FewerThan(usize),
    /// Something was lost, and there is no run to hold for it.
    LossWithoutRuns,
    CommandFailed,
}

impl Shortfall {
    /// The shortfall of an input of which `judged` runs were judged, if it has one.
    pub fn of(all: &Runs, judged: usize, min_runs: usize, waivers: &Waivers) -> Option<Self> {
        let has_failed = all.stray.gaps.iter().any(|gap| gap.reason == Reason::CommandFailed);
        if judged < min_runs {
            Some(Self::FewerThan(min_runs))
        } else if judged == 0 && !(all.stray.gaps.is_empty() && all.stray.calls.is_empty()) {
            Some(Self::LossWithoutRuns)
        } else {
            (has_failed && !waivers.allows(Reason::CommandFailed, &Run::default())).then_some(Self::CommandFailed)
        }
    }
}

impl fmt::Display for Shortfall {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::FewerThan(runs) => write!(f, "fewer runs than --min-runs {runs}: nothing passes on nothing"),
            Self::LossWithoutRuns => f.write_str("some input was lost, or has no run id"),
            Self::CommandFailed => f.write_str(Reason::CommandFailed.next()),
        }
    }
}
