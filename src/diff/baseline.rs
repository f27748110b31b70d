//! What candidates are compared with, by place.

use super::baseline_runs::{BaselineRun, BaselineRuns};
use super::{Outline, Settings, Stored};
use crate::finding::Finding;
use crate::run::RunName;
use thin_vec::ThinVec;

/// What candidates are compared with.
#[derive(Clone, Copy)]
pub enum Baseline<'b> {
    Runs(&'b BaselineRuns),
    /// The variants of a golden folder.
    Snapshots(&'b [&'b dyn Stored]),
    /// Nothing: only expectations are checked.
    Absent,
}

/// One run or variant of a baseline, ready to be outlined.
pub(super) enum Member<'b> {
    Run { all: &'b BaselineRuns, at: usize, run: BaselineRun<'b> },
    Variant(&'b dyn Stored),
}

impl<'b> Baseline<'b> {
    pub(super) fn len(self) -> usize {
        match self {
            Self::Runs(runs) => runs.len(),
            _ => self.variants().len(),
        }
    }

    fn variants(self) -> &'b [&'b dyn Stored] {
        if let Self::Snapshots(variants) = self { variants } else { &[] }
    }

    pub(super) fn name(self, at: usize) -> RunName<'b> {
        match self {
            Self::Runs(runs) => runs.name(at),
            _ => self.variants()[at].name(),
        }
    }

    pub(super) fn is_receipt(self, at: usize) -> bool {
        matches!(self, Self::Runs(runs) if runs.is_receipt(at))
    }

    pub(super) fn member(self, at: usize) -> Member<'b> {
        match self {
            Self::Runs(all) => Member::Run { all, at, run: all.unpack(at) },
            _ => Member::Variant(self.variants()[at]),
        }
    }
}

impl Member<'_> {
    /// Its outline, with the reasons why it cannot be compared.
    pub(super) fn checked(&self, settings: &Settings) -> (Outline<'_>, ThinVec<Finding>) {
        match self {
            Self::Run { all, at, run } => (all.outline(*at, run), all.findings(*at)),
            Self::Variant(variant) => (variant.outline(settings.hashes_credentials), Default::default()),
        }
    }
}
