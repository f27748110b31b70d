//! What the user has waived. `tg-gate` and `tg-diff` take the same waivers.

use super::{Attempts, Place, Reason, Runs};
use crate::error::{Error, Result};
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;
use std::collections::BTreeSet;

/// The waivers.
#[derive(Default)]
pub struct Leniency {
    pub allowed: Vec<Reason>,
    pub attempts: Option<Attempts>,
    /// The globs as they were given, sorted.
    pub ignored_globs: Vec<CompactString>,
    ignored_tools: GlobSet,
}

impl Leniency {
    /// Checks the globs.
    pub fn new(allowed: Vec<Reason>, attempts: Option<Attempts>, ignored_tools: &[String]) -> Result<Self> {
        let globs: Result<Vec<_>, _> = ignored_tools.iter().map(|glob| GlobBuilder::new(glob).build()).collect();
        let ignored_globs = BTreeSet::from_iter(ignored_tools.iter().map(CompactString::new)).into_iter().collect();
        Ok(Self {
            ignored_globs,
            allowed,
            attempts,
            ignored_tools: globs.and_then(GlobSet::new).map_err(|error| Error::at("--ignore-tool", error))?,
        })
    }

    /// Whether a tool is left out.
    pub fn ignores(&self, tool: &str) -> bool {
        self.ignores_any() && self.ignored_tools.is_match(tool)
    }

    /// Whether any tool is left out.
    pub fn ignores_any(&self) -> bool {
        !self.ignored_tools.is_empty()
    }

    /// Drops earlier attempts, if asked to, and returns the places dropped, by run id.
    pub fn drop_attempts(&self, all: &mut Runs) -> HashMap<CompactString, HashSet<Place>> {
        if self.attempts != Some(Attempts::Last) {
            return HashMap::default();
        }
        let dropped = all.runs.par_iter_mut().map(|run| (run.id.clone(), run.keep_last_attempt()));
        dropped.filter(|(_, places)| !places.is_empty()).collect()
    }

    /// Drops the calls of ignored tools.
    pub fn drop_ignored(&self, all: &mut Runs) {
        if self.ignores_any() {
            all.runs.par_iter_mut().chain([&mut all.stray]).for_each(|run| {
                run.is_anonymous &= run.calls.is_empty();
                run.had_typed_calls = run.is_typed();
                run.calls.retain(|call| !self.ignores(&call.name));
            });
        }
    }
}
