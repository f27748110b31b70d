//! Bodies to fingerprints. The model, ids and times are never hashed, and unknown arguments
//! never get a fingerprint.

mod hashed;
mod rules;
mod span_name;

pub use hashed::Hashed;
pub use rules::{Hasher, Rules, shifts_items, without};
pub use span_name::bare_span_name;

use crate::error::Result;
use crate::json::{Canon, Inexact, Value, write_canonical, write_value};
use crate::parallel::lock;
use crate::row::{CallRow, Json, Kind, Row};
use bumpalo::Bump;
use sha2::{Digest as _, Sha256};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

/// A SHA-256 digest.
pub type Digest = [u8; 32];

/// The default size limit of a result that gets a fingerprint.
pub const DEFAULT_MAX_RESULT_BYTES: usize = 4096;

/// The SHA-256 digest of `bytes`.
pub fn digest(bytes: &[u8]) -> Digest {
    Sha256::digest(bytes).into()
}

/// Which rules each row is hashed under: those given, or else the row's own.
pub struct Policy {
    given: Option<Arc<Hasher>>,
    default: Arc<Hasher>,
    /// By the text of a row's `rules`.
    carried: Mutex<HashMap<Vec<u8>, Arc<Hasher>>>,
    max_result_bytes: usize,
}

/// What a worker keeps from row to row.
#[derive(Default)]
pub struct Scratch {
    call: Vec<u8>,
    args_end: usize,
    result: Vec<u8>,
    rules_text: Vec<u8>,
    last_carried: Option<(Vec<u8>, Arc<Hasher>)>,
    /// The rules of the last call that had a fingerprint or got one.
    hasher: Option<Arc<Hasher>>,
}

/// A call's arguments, as far on their way to a fingerprint as they are.
#[derive(Clone, Copy)]
pub enum ArgsAtHand<'a> {
    Parsed(Value<'a>),
    /// In the policy's [`Policy::plain_form`].
    Canonical(&'a [u8]),
}

const CALL_OPENING: &[u8] = b"{\"args\":";

impl Scratch {
    /// The canonical arguments that were last hashed.
    pub fn args(&self) -> &[u8] {
        &self.call[CALL_OPENING.len()..self.args_end]
    }
}

impl Hasher {
    /// The fingerprint of a call.
    pub fn call_digest<'a>(
        &self,
        name: &'a [u8],
        args: Value<'a>,
        arena: &'a Bump,
        scratch: &mut Scratch,
    ) -> Result<Result<Digest, Inexact>, String> {
        let args = self.prepare(name, args, arena).map_err(|fault| format!("--normalize: {fault}"))?;
        Ok(self.digest_around(name, arena, scratch, |out| write_canonical(out, args, self.rules.canon, arena)))
    }

    #[inline]
    fn digest_around(
        &self,
        name: &[u8],
        arena: &Bump,
        scratch: &mut Scratch,
        write_args: impl FnOnce(&mut Vec<u8>) -> Result<(), Inexact>,
    ) -> Result<Digest, Inexact> {
        let out = &mut scratch.call;
        out.clear();
        out.extend_from_slice(CALL_OPENING);
        let exact = write_args(out);
        scratch.args_end = out.len();
        out.extend_from_slice(b",\"name\":");
        let exact = exact.and(write_canonical(out, Value::text(name), self.rules.canon, arena));
        out.push(b'}');
        exact.map(|()| digest(out))
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self::new(None, DEFAULT_MAX_RESULT_BYTES)
    }
}

impl Policy {
    /// With rules given, a fingerprint that was made under others and has no body is an error.
    pub fn new(given: Option<Arc<Hasher>>, max_result_bytes: usize) -> Self {
        Self { given, default: Hasher::in_form(Canon::default()), carried: Mutex::default(), max_result_bytes }
    }

    /// The same policy, with the rules of a baseline unless some were given.
    pub fn following(self, baseline: Option<&Arc<Hasher>>) -> Self {
        Self { given: self.given.or_else(|| baseline.cloned()), ..self }
    }

    /// The same policy, with these rules in place of any that were given.
    pub fn under(self, rules: Arc<Hasher>) -> Self {
        Self { given: Some(rules), ..self }
    }

    /// The rules of a run whose calls were hashed under `own`, if any were.
    pub fn or_default<'h>(&'h self, own: Option<&'h Arc<Hasher>>) -> &'h Hasher {
        own.or(self.given.as_ref()).unwrap_or(&self.default)
    }

    /// The canonical form of calls that carry no rules, unless something is dropped or rewritten first.
    #[inline]
    pub fn plain_form(&self) -> Option<Canon> {
        let rules = &self.usual_hasher().rules;
        (rules.ignore.is_empty() && rules.normalize.is_none()).then_some(rules.canon)
    }

    /// The rules of calls that carry none.
    #[inline]
    pub fn usual_hasher(&self) -> &Arc<Hasher> {
        self.given.as_ref().unwrap_or(&self.default)
    }

    /// Hashes a call under the usual rules before its row is made, if that is all that [`Policy::hash`] would do.
    /// Anything unusual is left for then, when it can be told.
    #[inline]
    pub fn hash_early<'a, 's>(
        &self,
        call: &CallRow<'a>,
        at_hand: Option<ArgsAtHand<'a>>,
        arena: &'a Bump,
        scratch: &'s mut Scratch,
    ) -> Option<Hashed<'s>> {
        let has_args = !call.args.is_absent() && call.args_state.is_none();
        if !has_args || call.name.is_empty() || !call.tool_fingerprint.is_empty() || !call.rules.is_absent() {
            return None;
        }
        let hasher = self.usual_hasher();
        let tool = match at_hand.unwrap_or_else(|| ArgsAtHand::Parsed(call.args.body(arena))) {
            ArgsAtHand::Parsed(args) => hasher.call_digest(call.name, args, arena, scratch).ok()?,
            ArgsAtHand::Canonical(args) => hasher.digest_around(call.name, arena, scratch, |out| {
                out.extend_from_slice(args);
                Ok(())
            }),
        };
        let result = self.result_digest(&call.result, hasher, arena, &mut scratch.result);
        let has_result = !call.result.is_absent();
        Some(Hashed { tool: Some(Ok(tool.ok()?)), args: scratch.args(), has_result, result, hasher: None })
    }

    /// Hashes the bodies that a row has. Only calls and receipts have anything to do with fingerprints.
    pub fn hash<'a, 's>(&self, row: &Row<'a>, arena: &'a Bump, scratch: &'s mut Scratch) -> Result<Hashed<'s>, String> {
        match &row.kind {
            Kind::Call(call) => self.hash_call(call, arena, scratch),
            Kind::Receipt(receipt) if receipt.has_fingerprint(arena) => {
                self.choose_rules(receipt.rules.value(arena), false, false, scratch)?;
                Ok(Hashed { hasher: scratch.hasher.as_ref(), ..Hashed::default() })
            }
            _ => Ok(Hashed::default()),
        }
    }

    /// Hashes the bodies that a call has.
    fn hash_call<'a, 's>(
        &self,
        call: &CallRow<'a>,
        arena: &'a Bump,
        scratch: &'s mut Scratch,
    ) -> Result<Hashed<'s>, String> {
        if call.name.is_empty() {
            return Err("a call needs a name (or tool) that is a string".into());
        }
        let has_args = !call.args.is_absent() && call.args_state.is_none();
        let has_result = !call.result.is_absent();
        let has_fingerprint = !call.tool_fingerprint.is_empty();
        if !has_args && !has_fingerprint && !has_result {
            return Ok(Hashed::default());
        }
        let can_rehash = has_args || !has_fingerprint;
        self.choose_rules(call.rules.value(arena), !call.hashed_by.is_empty(), can_rehash, scratch)?;
        let Some(hasher) = scratch.hasher.take() else {
            return Ok(Hashed::default());
        };
        let tool =
            has_args.then(|| hasher.call_digest(call.name, call.args.body(arena), arena, scratch)).transpose()?;
        let result = self.result_digest(&call.result, &hasher, arena, &mut scratch.result);
        scratch.hasher = Some(hasher);
        let args = if matches!(tool, Some(Ok(_))) { scratch.args() } else { &[] };
        let is_fingerprinted = tool.map_or(has_fingerprint, |digest| digest.is_ok());
        Ok(Hashed { tool, args, has_result, result, hasher: scratch.hasher.as_ref().filter(|_| is_fingerprinted) })
    }

    /// Sets the hasher of `scratch` to the rules for a row that carries `rules`.
    fn choose_rules(
        &self,
        rules: Value,
        by_producer: bool,
        can_rehash: bool,
        scratch: &mut Scratch,
    ) -> Result<(), String> {
        if !rules.is_null() {
            self.load_carried(rules, scratch)?;
        }
        let own =
            scratch.last_carried.as_ref().filter(|_| !rules.is_null()).map_or(&self.default, |(_, hasher)| hasher);
        // A producer does not say which canonical form it used; that is what `--canon` is for.
        let is_producers = || rules.is_null() && by_producer;
        let chosen = match &self.given {
            Some(given) if can_rehash || given.json == own.json => given,
            Some(given) if given.rules.ignore.is_empty() && given.rules.normalize.is_none() && is_producers() => given,
            Some(given) => {
                let (own, given) = (own.describe(), given.describe());
                return Err(format!(
                    "this was hashed under {own}, and its arguments are gone, so it cannot be hashed under {given}; start again from the dump"
                ));
            }
            None => own,
        };
        // Cloning for each row would make the workers fight over one counter.
        if !scratch.hasher.as_ref().is_some_and(|last| Arc::ptr_eq(last, chosen)) {
            scratch.hasher = Some(Arc::clone(chosen));
        }
        Ok(())
    }

    fn load_carried(&self, rules: Value, scratch: &mut Scratch) -> Result<(), String> {
        let text = &mut scratch.rules_text;
        text.clear();
        let _approximate = write_value(text, rules);
        if scratch.last_carried.as_ref().is_none_or(|(last, _)| last != text) {
            let mut carried = lock(&self.carried);
            if !carried.contains_key(text) {
                let rules =
                    serde_json::from_slice(text).map_err(|_| "its rules are not ones that this release knows")?;
                carried.insert(text.clone(), Hasher::new(rules).map_err(|error| format!("its rules: {error}"))?);
            }
            scratch.last_carried = Some((text.clone(), Arc::clone(&carried[text])));
        }
        Ok(())
    }

    #[inline]
    fn result_digest<'a>(
        &self,
        result: &Json<'a>,
        hasher: &Hasher,
        arena: &'a Bump,
        out: &mut Vec<u8>,
    ) -> Option<Digest> {
        const OPENING: &[u8] = b"{\"result\":";
        if result.is_absent() {
            return None;
        }
        out.clear();
        out.extend_from_slice(OPENING);
        write_canonical(out, result.body(arena), hasher.rules.canon, arena)
            .ok()
            .filter(|()| out.len() - OPENING.len() <= self.max_result_bytes)?;
        out.push(b'}');
        Some(digest(out))
    }
}
