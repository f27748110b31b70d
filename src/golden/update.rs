//! The new content of one snapshot. What still matches stays as it is, byte for byte,
//! unless it holds a credential that would not be stored today.

use super::arrange::arrange_like;
use super::snapshot::{self, Snapshot, Variant};
use crate::diff::{Accepted, Outline, Stored};
use crate::fingerprint::{Hasher, Rules, shifts_items};
use crate::json;
use crate::rules::{Applier, Entry, Lookup, hash_credentials};
use bumpalo::Bump;
use serde::Serialize;
use std::cmp::Reverse;
use std::path::PathBuf;

/// What an update does to a case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Added,
    Updated,
    Unchanged,
}

/// What `tg-golden` writes for a case.
#[derive(Debug, Serialize)]
pub struct CaseUpdate {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub case: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub run_id: String,
    pub outcome: Fate,
    #[serde(serialize_with = "as_text")]
    pub file: PathBuf,
    pub runs: usize,
    pub variants: usize,
}

fn as_text<S: serde::Serializer>(path: &std::path::Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&path.display())
}

/// How to update a snapshot.
pub struct Updater<'b> {
    /// Hashes credentials if the snapshots are compared so.
    pub applier: Applier<'b>,
    /// The same with no rules, for runs that are under them already.
    pub hider: Applier<'b>,
    pub hashes_credentials: bool,
    pub hasher: &'b Hasher,
    /// Whether old variants stay although no run matches them.
    pub keeps_old: bool,
}

impl Updater<'_> {
    /// The variants of a case, or None if every run matches an old one. The rules were applied to `runs`.
    pub fn variants(&mut self, old: Option<&Snapshot>, runs: &[Outline]) -> Option<Vec<String>> {
        let old = old.map_or(&[][..], |snapshot| &snapshot.variants);
        let mut accepted = Accepted::default();
        let mut first_old = Vec::new();
        let mut is_exposed = Vec::new();
        for variant in old {
            let mut outline = variant.outline(self.hashes_credentials);
            outline.calls = self.applier.apply(outline.case, outline.calls, Some(self.hasher), Lookup::Stored).calls;
            if first_old.is_empty() {
                first_old.clone_from(&outline.calls);
            }
            is_exposed.push(exposes_credential(variant, &outline.calls));
            accepted.push(outline);
        }
        let mut stays = vec![self.keeps_old; old.len()];
        let mut new = Vec::new();
        let mut rewritten: Vec<Option<String>> = vec![None; old.len()];
        // Of runs that match each other, the one in which most may swap is stored, since it accepts the most.
        // Next to that, the one that shows the most attempts.
        let mut runs = Vec::from_iter(runs);
        runs.sort_by_cached_key(|run| {
            let freedom: usize = run.calls.iter().zip(0..).map(|(call, at)| call.reach - at).sum();
            let attempts: usize = run.calls.iter().map(|call| usize::from(call.earlier_attempts)).sum();
            Reverse((freedom, attempts))
        });
        for run in runs {
            let compared = run.with_calls(self.hider.apply(run.case, run.calls.clone(), None, Lookup::Stored).calls);
            match accepted.find_or_push(compared) {
                Some(at) if at < old.len() => {
                    stays[at] = true;
                    if is_exposed[at] && !run.has_bare_fingerprint() {
                        rewritten[at].get_or_insert_with(|| self.text_of(run, &first_old));
                    }
                }
                Some(_) => {}
                None => new.push(self.text_of(run, &first_old)),
            }
        }
        if new.is_empty() {
            let is_same =
                |(text, variant): (&Option<String>, &Variant)| text.as_ref().is_none_or(|text| *text == variant.text);
            if rewritten.iter().zip(old).all(is_same) {
                return None;
            }
            stays.fill(true);
        }
        // Run ids are random, and the file should not be.
        new.sort();
        let texts = rewritten.into_iter().zip(old).map(|(text, variant)| text.unwrap_or_else(|| variant.text.clone()));
        let staying = texts.zip(stays).filter(|(_, stays)| *stays).map(|(text, _)| text);
        Some(staying.chain(new).collect())
    }

    fn text_of(&self, run: &Outline, old_order: &[Entry]) -> String {
        let mut arranged = run.clone();
        arrange_like(&mut arranged.calls, old_order);
        snapshot::write(&arranged, &self.hashing_of(run))
    }

    /// `ignore` belongs in the rules file, where it can be seen and undone, unless hashes depend on it.
    fn hashing_of(&self, run: &Outline) -> Rules {
        let mut rules = self.hasher.rules.clone();
        if !run.has_bare_fingerprint() && rules.normalize.is_none() {
            let flags = self.hasher.rules.ignore.iter().zip(self.hasher.ignored());
            rules.ignore = flags.filter(|(_, (_, steps))| shifts_items(steps)).map(|(flag, _)| flag.clone()).collect();
        }
        rules
    }
}

/// Whether a variant has a credential in clear, or a hash in a call that the rules now cut down.
/// `compared` is what the rules leave of it.
fn exposes_credential(variant: &Variant, compared: &[Entry]) -> bool {
    let arena = Bump::new();
    variant.calls.iter().enumerate().any(|(position, stored)| {
        let Some(body) = stored.args.body() else { return false };
        let kept = compared.binary_search_by_key(&position, |call| call.position);
        let is_cut = !kept.is_ok_and(|at| compared[at].args.body() == Some(body));
        let is_in_clear = json::parse_body(body, &arena).is_ok_and(|args| hash_credentials(args, &arena).is_some());
        is_in_clear || stored.holds_hashes && is_cut
    })
}
