//! How much of some runs the rules leave to compare.

use crate::diff::Outline;
use crate::rules::Entry;

/// A folder is of use if at least one case in this many has something of its own to compare.
const CASES_FOR_EACH_TELLING: usize = 5;

/// What is left of one case.
#[derive(Default)]
pub struct Coverage {
    pub calls: usize,
    pub compared: usize,
    /// Whether what is left says more than how often one tool was called.
    is_telling: bool,
}

impl Coverage {
    /// Counts a run, given all its calls and what is compared of it.
    pub fn add(&mut self, all: &[Entry], compared: &Outline) {
        let has_args = |call: &Entry| call.args.body() != Some(b"{}");
        let kept = &compared.calls;
        let is_whole = !all.is_empty() && kept.len() == all.len() && !all.iter().any(has_args);
        self.is_telling |= is_whole || kept.iter().any(|call| has_args(call) || call.name != kept[0].name);
        self.calls += all.len();
        self.compared += kept.len();
    }

    /// Whether the case has calls, and none is compared.
    pub fn is_emptied(&self) -> bool {
        self.calls > 0 && self.compared == 0
    }
}

/// Whether so little is left that nearly any run would pass.
pub fn is_too_little<'c>(cases: impl Iterator<Item = &'c Coverage> + Clone) -> bool {
    let telling = cases.clone().filter(|case| case.is_telling).count();
    telling * CASES_FOR_EACH_TELLING < cases.filter(|case| case.calls > 0).count()
}
