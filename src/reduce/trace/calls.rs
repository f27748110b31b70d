//! The calls of a trace. A call is one decision of the model, so spans that tell of it again give no row.

use super::{Placed, Scope, ScopeId, Seen};
use crate::adapter::Role;
use crate::reduce::arguments::ArgsDigest;
use crate::reduce::fact::{Fact, Part};
use crate::reduce::keys;
use crate::row::Status;

/// Calls above a span that are searched for one of its name.
const DEEPEST_CALL_CHAIN: usize = 64;

/// A call that has a row.
pub struct PlacedCall {
    name: u32,
    id: u32,
    identity: u32,
    args: ArgsDigest,
    outer: Option<u32>,
    pub has_failed: bool,
    pub is_written: bool,
}

impl Placed {
    pub fn call(&mut self, scope: ScopeId) -> Option<&mut PlacedCall> {
        self.scopes[scope as usize].call.map(|call| &mut self.calls[call as usize])
    }

    /// Whether a tool span is a call above it seen again, as by an MCP client and its server.
    #[inline]
    pub(super) fn is_seen_again(&self, scope: &Scope, fact: &Fact) -> bool {
        let call_at = |index: Option<u32>| index.map(|index| &self.calls[index as usize]);
        let above = std::iter::successors(call_at(scope.call), |call| call_at(call.outer));
        above.take(DEEPEST_CALL_CHAIN).any(|call| {
            let id = short_key(fact, Part::CallId);
            let has_ids = call.id != 0 && id != 0;
            let is_same = if has_ids { call.id == id } else { !call.args.differs_from(fact.head.args_digest) };
            call.name == short_key(fact, Part::Name) && is_same
        })
    }

    /// The scope beneath a tool span, or `None` if the span is a call above it seen again.
    pub fn enter_call(&mut self, scope: ScopeId, fact: &Fact) -> Option<ScopeId> {
        let outer = *self.scope(scope);
        if self.is_seen_again(&outer, fact) {
            return None;
        }
        self.calls.push(PlacedCall {
            name: short_key(fact, Part::Name),
            id: short_key(fact, Part::CallId),
            identity: fact.identity(),
            args: fact.head.args_digest,
            outer: outer.call,
            has_failed: fact.status() == Status::Error,
            is_written: false,
        });
        self.runs[outer.run as usize].calls += 1;
        let call = Some(self.calls.len() as u32 - 1);
        Some(self.add_scope(Scope { call, is_in_call: true, has_counted_tokens: false, gives_output: false, ..outer }))
    }

    /// Whether a resend tells of the same call as the span that was placed.
    pub fn agrees_with_resend(&self, seen: Seen, fact: &Fact) -> bool {
        let call = self.scopes[seen.scope as usize].call.map(|call| &self.calls[call as usize]);
        !fact.is(Role::Tool) || call.is_some_and(|call| call.identity == fact.identity())
    }
}

fn short_key(fact: &Fact, part: Part) -> u32 {
    keys::key(fact.part(part)) as u32
}
