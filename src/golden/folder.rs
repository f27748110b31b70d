//! A golden folder in memory: its rules and its snapshots.
//!
//! Snapshots and runs are compared only after both are under the same rules of hashing.

use super::files::Listing;
use super::snapshot::{Reader, Snapshot, StoredCall, Variant};
use crate::diff::Stored;
use crate::error::{Error, Result};
use crate::fingerprint::{Hasher, Policy, Rules, shifts_items};
use crate::json;
use crate::parallel;
use crate::rules::{Rehasher, Rulebook};
use crate::run::Runs;
use bumpalo::Bump;
use foldhash::HashMap;
use std::sync::Arc;

/// The snapshots of a folder.
#[derive(Default)]
pub struct Folder {
    pub(super) snapshots: Vec<Snapshot>,
}

impl Folder {
    /// Reads the snapshots of a listing. Their text is needed only to update them.
    pub fn read(listing: &Listing, keeps_text: bool) -> Result<Self> {
        let read = parallel::map_with(&listing.snapshots, || Reader::new(keeps_text), |reader, path| reader.read(path));
        let snapshots = read.into_iter().collect::<Result<Vec<_>>>()?;
        let mut by_subject = HashMap::default();
        for snapshot in &snapshots {
            if let Some(other) = by_subject.insert(snapshot.subject(), &snapshot.path) {
                return Err(Error::at(
                    snapshot.path.display(),
                    format!("{} holds the same case; delete one", other.display()),
                ));
            }
        }
        Ok(Self { snapshots })
    }

    fn variants(&self) -> impl Iterator<Item = &Variant> {
        self.snapshots.iter().flat_map(|snapshot| &snapshot.variants)
    }

    fn calls(&self) -> impl Iterator<Item = &StoredCall> {
        self.variants().flat_map(|variant| &variant.calls)
    }

    /// Whether any call is stored.
    pub fn has_calls(&self) -> bool {
        self.calls().next().is_some()
    }

    /// Brings the snapshots under their own rules of hashing and those of `policy` together.
    /// Returns those rules, and the policy to read runs with.
    pub fn hash_under(&mut self, policy: Policy) -> Result<(Arc<Hasher>, Policy)> {
        let joined = Hasher::new(self.join_hashing(policy.or_default(None).rules.clone())?)?;
        self.hash_up_to(&joined.rules)?;
        // Without any, rows keep the rules that they carry.
        let policy = if joined.json.is_empty() { policy } else { policy.under(Arc::clone(&joined)) };
        Ok((joined, policy))
    }

    /// `joined` with the rules of hashing that any variant was stored under.
    fn join_hashing(&self, mut joined: Rules) -> Result<Rules> {
        for snapshot in &self.snapshots {
            for Variant { rules, .. } in &snapshot.variants {
                let has_other_filter =
                    rules.normalize.is_some() && joined.normalize.is_some() && rules.normalize != joined.normalize;
                if has_other_filter || rules.canon != joined.canon && joined.canon != Default::default() {
                    let cause = "this was stored under another --normalize or --canon; store it afresh to change that";
                    return Err(Error::at(snapshot.path.display(), cause));
                }
                joined.canon = rules.canon;
                joined.normalize = joined.normalize.or_else(|| rules.normalize.clone());
                for path in &rules.ignore {
                    if !joined.ignore.contains(path) {
                        joined.ignore.push(path.clone());
                    }
                }
            }
        }
        Ok(joined)
    }

    /// Applies to each variant the part of `all` that it was not stored under.
    fn hash_up_to(&mut self, all: &Rules) -> Result<()> {
        let mut hashers = HashMap::default();
        for Snapshot { path, variants } in &mut self.snapshots {
            for variant in variants.iter_mut().filter(|variant| variant.rules != *all) {
                let lacking = lacking(&variant.rules, all);
                let key = (lacking.ignore.clone(), lacking.normalize.clone());
                if !hashers.contains_key(&key) {
                    hashers.insert(key.clone(), Hasher::new(lacking)?);
                }
                for call in &mut variant.calls {
                    hash_further(call, &hashers[&key]).map_err(|cause| Error::at(path.display(), cause))?;
                }
                variant.rules = all.clone();
            }
        }
        Ok(())
    }

    /// Whether to compare with `runs` by the hashes of credentials. That takes the arguments of every call.
    pub fn compares_hashed_credentials(&self, runs: &Runs) -> bool {
        let mut calls = runs.real().flat_map(|run| &run.calls);
        self.calls().any(|call| call.holds_hashes)
            && !self.calls().any(|call| call.args.is_bare_fingerprint())
            && !calls.any(|call| call.is_bare_fingerprint())
    }

    /// Every variant, to be compared.
    pub fn stored(&self) -> Vec<&dyn Stored> {
        self.variants().map(|variant| variant as &dyn Stored).collect()
    }
}

/// The part of `all` that `own` has not applied.
fn lacking(own: &Rules, all: &Rules) -> Rules {
    Rules {
        canon: all.canon,
        ignore: all.ignore.iter().filter(|path| !own.ignore.contains(path)).cloned().collect(),
        normalize: all.normalize.clone().filter(|_| own.normalize.is_none()),
    }
}

fn hash_further(call: &mut StoredCall, hasher: &Arc<Hasher>) -> Result<(), String> {
    let is_touched = hasher.rules.normalize.is_some() || hasher.dropped_from(&call.name).next().is_some();
    if !is_touched || call.args.fingerprint().is_none() {
        return Ok(());
    }
    let arena = Bump::new();
    let gone =
        || format!("this holds only fingerprints, so it cannot be hashed under {}; store it afresh", hasher.describe());
    let args = call
        .args
        .body()
        .and_then(|body| json::parse_body(arena.alloc_slice_copy(body), &arena).ok())
        .ok_or_else(gone)?;
    if Rehasher::new(Arc::clone(hasher)).set(&mut call.args, &call.name, args, &arena)? {
        call.in_clear = None;
    }
    Ok(())
}

/// Runs may have been hashed under the folder's rules, and must not bring looser ones of their own.
pub fn check_hashing(runs: &Runs, folder: &Hasher, book: &Rulebook) -> Result<()> {
    for own in &runs.hashers {
        let is_alike = (own.rules.canon, &own.rules.normalize) == (folder.rules.canon, &folder.rules.normalize);
        let is_a_rule = |(tool, steps)| {
            folder.ignored().any(|other| other == (tool, steps)) || !shifts_items(steps) && book.ignores(tool, steps)
        };
        if !is_alike || !own.ignored().all(is_a_rule) {
            return Err(Error::new(format!(
                "the runs were hashed under {}, which the golden folder's rules do not have; give the dump, or the same flags",
                own.describe()
            )));
        }
    }
    Ok(())
}
