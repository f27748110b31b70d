//! What the user asks of a comparison.

use crate::error::Result;
use crate::evidence::Waivers;
use crate::fingerprint::Hasher;
use crate::input::Inputs;
use crate::json::Value;
use crate::rules::Rulebook;
use crate::run::text;
use crate::source::read_records;
use compact_str::CompactString;
use foldhash::HashMap;
use std::sync::Arc;

/// How the calls of two runs must correspond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Match {
    /// The same calls in the same order.
    #[default]
    Strict,
    /// The same calls.
    Unordered,
    /// The baseline's calls in order, with extras allowed.
    Subsequence,
    /// At least the baseline's calls.
    Superset,
    /// At most the baseline's calls.
    Subset,
}

/// How the arguments of two calls must correspond.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ArgsMatch {
    #[default]
    Exact,
    Ignore,
    /// The candidate's top-level members are among the baseline's.
    Subset,
    /// The baseline's top-level members are among the candidate's.
    Superset,
}

impl ArgsMatch {
    /// Whether fingerprints are not enough.
    pub fn needs_bodies(self) -> bool {
        matches!(self, Self::Subset | Self::Superset)
    }
}

/// How to compare.
#[derive(Default)]
pub struct Settings {
    pub mode: Match,
    pub args: ArgsMatch,
    /// The baseline run for every candidate.
    pub against: Option<String>,
    pub with_results: bool,
    pub assumes_complete: bool,
    pub is_full: bool,
    /// Whether runs that differ get their whole alignment.
    pub aligns_differences: bool,
    pub shows_values: bool,
    pub wants_excerpts: bool,
    /// Whether each run passed its own test.
    pub oracle: Option<HashMap<CompactString, bool>>,
    pub waivers: Waivers,
    pub rules: Rulebook,
    /// Whether credentials are compared by their hashes, as snapshots hold them.
    pub hashes_credentials: bool,
    /// What the snapshots of the baseline are hashed under.
    pub stored_under: Option<Arc<Hasher>>,
}

/// Reads rows of `run_id` and `passed`. A run that is listed twice must have passed both times.
pub fn read_oracle(inputs: Inputs) -> Result<HashMap<CompactString, bool>> {
    let mut oracle = HashMap::default();
    read_records(inputs, |record| {
        match (record.value.get("run_id").label(record.arena), record.value.get("passed")) {
            (id @ [_, ..], passed @ (Value::True | Value::False)) => {
                *oracle.entry(text(id)).or_insert(true) &= passed.is_truthy();
                Ok(())
            }
            // Of rows, only `run` rows have an outcome, and not all of those.
            (_, Value::Null) if !record.value.get("kind").is_null() => Ok(()),
            _ => Err("an oracle row needs run_id, and passed as true or false".into()),
        }
    })?;
    Ok(oracle)
}
