//! What must hold of the inputs before their runs are compared.

use super::{ArgsMatch, Settings, Stored};
use crate::error::{Error, Result};
use crate::run::Runs;
use compact_str::CompactString;
use std::collections::BTreeSet;

/// The distinct lists of tools that are left out of some runs: by their receipts, or by this comparison.
pub struct IgnoredTools(BTreeSet<Vec<CompactString>>);

impl IgnoredTools {
    pub fn of(all: &Runs, settings: &Settings) -> Self {
        let given = &settings.waivers.ignored_globs;
        let is_given_applied = !given.is_empty() || all.groups().any(|run| !run.calls.is_empty());
        let stored = all.groups().flat_map(|run| &run.receipts).map(|receipt| &receipt.ignored_tools);
        let mut lists = BTreeSet::new();
        lists.extend(stored.chain(is_given_applied.then_some(given)).cloned());
        Self(lists)
    }

    /// A receipt has no names, so no tool can be taken out of it or put back.
    pub fn check_beside(&self, other: &Self) -> Result<()> {
        match self.0.union(&other.0).count() {
            0 | 1 => Ok(()),
            _ => Err(Error::new(
                "a receipt was made with other --ignore-tool flags than the rest; give the same to each",
            )),
        }
    }
}

pub fn check_usable(all: &Runs, settings: &Settings) -> Result<(), String> {
    all.check_one_set_of_rules()?;
    let has_receipts = all.groups().any(|run| !run.receipts.is_empty());
    if has_receipts && (settings.args != ArgsMatch::Exact || settings.with_results) {
        return Err("a receipt has only fingerprints of calls, so --match-args and --results need rows".into());
    }
    if has_receipts && settings.rules.has_files() {
        return Err("a receipt has only fingerprints of calls, so a rules file needs rows".into());
    }
    if has_receipts && all.groups().any(|run| !run.receipts.is_empty() && !run.calls.is_empty()) {
        return Err("a run has both rows and a receipt; give one or the other".into());
    }
    if settings.args.needs_bodies() && all.groups().flat_map(|run| &run.calls).any(|call| call.is_bare_fingerprint()) {
        return Err(
            "--match-args subset and superset need the arguments, which are gone; use tg-fp --keep-bodies".into()
        );
    }
    Ok(())
}

/// A snapshot has no results, may have no arguments, and has names where a receipt has none.
pub fn check_snapshots(variants: &[&dyn Stored], candidates: &Runs, settings: &Settings) -> Result<(), &'static str> {
    if settings.with_results {
        Err("a golden folder holds no results, so --results needs a baseline of rows or a dump")
    } else if settings.args.needs_bodies() && variants.iter().any(|it| it.outline(false).has_bare_fingerprint()) {
        Err("--match-args subset and superset need the arguments, and the golden folder holds fingerprints")
    } else if candidates.groups().any(|run| !run.receipts.is_empty()) {
        Err("a receipt has only fingerprints of calls, so a golden folder needs rows or a dump")
    } else {
        Ok(())
    }
}
