//! A call as rules see it, whether it comes from a run or from a snapshot.

use crate::fingerprint::{Hasher, Scratch};
use crate::json::{Canon, Value};
use crate::run::Fingerprint;
use bumpalo::Bump;
use std::borrow::Cow;
use std::num::NonZeroU32;
use std::sync::Arc;

/// Calls of one `any_order` group may swap.
pub type Group = NonZeroU32;

/// What is known of a call's arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Args<'r> {
    /// The body is their canonical form, if it was kept.
    Known { fingerprint: Fingerprint, body: Option<Cow<'r, [u8]>> },
    /// They were not recorded.
    Unknown,
    /// A rule must look into them, and only their fingerprint is left.
    Gone,
    /// The call is known from the model's request alone, and is compared by name.
    ByName,
}

impl Args<'_> {
    /// The canonical arguments, if they were kept.
    pub fn body(&self) -> Option<&[u8]> {
        if let Self::Known { body, .. } = self { body.as_deref() } else { None }
    }

    /// Whether a fingerprint is all that is left of them.
    pub fn is_bare_fingerprint(&self) -> bool {
        matches!(self, Self::Known { body: None, .. })
    }

    /// Their fingerprint, if they have one.
    pub fn fingerprint(&self) -> Option<&Fingerprint> {
        if let Self::Known { fingerprint, .. } = self { Some(fingerprint) } else { None }
    }
}

/// Gives changed arguments their canonical form and their fingerprint.
pub struct Rehasher {
    hasher: Arc<Hasher>,
    scratch: Scratch,
}

impl Rehasher {
    /// One that applies the rules of `hasher` first.
    pub fn new(hasher: Arc<Hasher>) -> Self {
        Self { hasher, scratch: Scratch::default() }
    }

    /// One that only spells numbers in the way of `canon`.
    pub fn in_form(canon: Canon) -> Self {
        Self::new(Hasher::in_form(canon))
    }

    /// How it spells numbers.
    pub fn canon(&self) -> Canon {
        self.hasher.rules.canon
    }

    /// Makes `value` the arguments, and tells whether that changed them. If not, their fingerprint
    /// stays, since a snapshot may have one from before its credentials were hashed.
    pub fn set<'a>(
        &mut self,
        args: &mut Args,
        name: &'a str,
        value: Value<'a>,
        arena: &'a Bump,
    ) -> Result<bool, String> {
        let digest = self.hasher.call_digest(name.as_bytes(), value, arena, &mut self.scratch)?;
        let fingerprint = Fingerprint::Sha256(digest.map_err(|cause| format!("args: {cause}"))?);
        let has_changed = args.body() != Some(self.scratch.args());
        if has_changed {
            *args = Args::Known { fingerprint, body: Some(self.scratch.args().to_vec().into()) };
        }
        Ok(has_changed)
    }
}

/// One call, in a list that is in call order.
#[derive(Debug, Clone)]
pub struct Entry<'r> {
    pub name: &'r str,
    /// Empty if it is not known.
    pub agent: &'r str,
    pub args: Args<'r>,
    /// What it returned, as JSON, if that was kept.
    pub result: Option<&'r [u8]>,
    pub has_failed: bool,
    /// Whether it still waits for approval.
    pub is_paused: bool,
    /// How often its framework ran it again. That is not compared, but shows what another run may have lost.
    pub earlier_attempts: u8,
    /// Its place among all the calls of its run, from 0.
    pub position: usize,
    /// The last call of the list that it may swap with. All after that come strictly later.
    pub reach: usize,
    pub group: Option<Group>,
    /// Whether `from` was checked on it, and the values that are left are meant as they stand.
    pub is_verbatim: bool,
}

/// Keeps some calls of a list. Those that are left may swap with the same calls as before.
pub fn retain_entries(calls: &mut Vec<Entry>, mut keeps: impl FnMut(&Entry) -> bool) {
    let mut kept_through = Vec::with_capacity(calls.len());
    let mut kept = 0;
    calls.retain(|call| {
        let is_kept = keeps(call);
        kept += usize::from(is_kept);
        kept_through.push(kept);
        is_kept
    });
    for call in calls {
        call.reach = kept_through[call.reach] - 1;
    }
}
