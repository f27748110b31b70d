//! A call as rules see it, whether it comes from a run or from a snapshot.

use crate::fingerprint::digest;
use crate::json::{Canon, Value, write_canonical};
use crate::run::Fingerprint;
use bumpalo::Bump;
use std::borrow::Cow;
use std::num::NonZeroU32;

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
    /// Takes the value that a rule has made of canonical arguments. If nothing changed, the fingerprint
    /// stays, since a snapshot may have one from before its credentials were hashed.
    pub fn replace(&mut self, name: &str, value: Value, arena: &Bump) {
        let mut body = Vec::with_capacity(self.body().map_or(0, <[u8]>::len));
        // This form leaves numbers as they are, whichever form they were put in.
        let _exact = write_canonical(&mut body, value, Canon::Python, arena);
        if self.body() != Some(&body) {
            *self = Self::of_body(name, body, arena);
        }
    }

    /// Arguments in their canonical form.
    pub fn of_body(name: &str, body: Vec<u8>, arena: &Bump) -> Self {
        Self::Known { fingerprint: fingerprint_of(name, &body, arena), body: Some(body.into()) }
    }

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

fn fingerprint_of(name: &str, body: &[u8], arena: &Bump) -> Fingerprint {
    let mut call = Vec::with_capacity(body.len() + name.len() + 24);
    call.extend_from_slice(b"{\"args\":");
    call.extend_from_slice(body);
    call.extend_from_slice(b",\"name\":");
    let _exact = write_canonical(&mut call, Value::text(name.as_bytes()), Canon::Python, arena);
    call.push(b'}');
    Fingerprint::Sha256(digest(&call))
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
