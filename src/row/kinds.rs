//! The fields of each kind of row. A field's name is its key, and absent text is empty.
//!
//! To add a field, add a line here: reading, writing and packing follow from it.

use super::codec::{
    Any, Boolean, Codec, Count, Fields, Flag, Integer, Json, List, Misread, Object, OneOf, Text, Time, fields, take,
};
use super::{ArgsState, GapReason, RequestKind, Status, WholeBy};
use crate::json::{ObjectWriter, Value};
use bumpalo::Bump;

fields! {
    /// What every kind of row says of where it lies.
    pub struct Ids<'a> {
        run_id: &'a [u8] as Text,
        case: &'a [u8] as Text,
        /// The conversation, session or thread that the trace is a turn of.
        conversation: &'a [u8] as Text,
        trace_id: &'a [u8] as Text,
        span_id: &'a [u8] as Text,
    }
}

fields! {
    /// A row of kind `tool`: one call.
    pub struct CallRow<'a> {
        name: &'a [u8] as Text,
        args: Json<'a> as Any,
        args_state: Option<ArgsState> as OneOf<ArgsState>,
        start_ns: Option<u64> as Time,
        end_ns: Option<u64> as Time,
        call_id: &'a [u8] as Text,
        /// The producer's own counter.
        seq: Option<i64> as Integer,
        links: &'a [SpanLink<'a>] as List<Object<SpanLink<'a>>>,
        /// The model request behind the call, in rows that people write.
        remote_request_id: &'a [u8] as Text,
        result: Json<'a> as Any,
        /// `unhashed`, for a result that got no fingerprint.
        result_state: &'a [u8] as Text,
        tool_fingerprint: &'a [u8] as Text,
        result_fingerprint: &'a [u8] as Text,
        /// `producer`, for fingerprints that came with the span.
        hashed_by: &'a [u8] as Text,
        rules: Json<'a> as Any,
        /// The name of the nearest agent above.
        agent: &'a [u8] as Text,
        /// The call paused, and nothing in its trace resumed it.
        paused: bool as Flag,
        /// The failed attempts before this one, which give no row.
        earlier_attempts: Option<u64> as Count,
        status: Option<Status> as OneOf<Status>,
        /// The span of the run row that the call lies under.
        run_span_id: &'a [u8] as Text,
    }
}

fields! {
    /// A link from a call to a span of another host.
    pub struct SpanLink<'a> {
        trace_id: &'a [u8] as Text,
        span_id: &'a [u8] as Text,
        request_id: &'a [u8] as Text,
    }
}

fields! {
    /// A row of kind `model`: one request to a model, without its prompt.
    pub struct ModelRow<'a> {
        model: &'a [u8] as Text,
        /// The provider's id of the response.
        request_id: &'a [u8] as Text,
        start_ns: Option<u64> as Time,
        end_ns: Option<u64> as Time,
        input_tokens: Option<u64> as Count,
        output_tokens: Option<u64> as Count,
        /// The calls that the reply asks for.
        requested: &'a [Request<'a>] as List<Object<Request<'a>>>,
        /// The calls of the current user turn that the prompt lists.
        history: &'a [Request<'a>] as List<Object<Request<'a>>>,
        /// The reply ended the agent's turn and the prompt was read whole, so `history` is all there was.
        closing: bool as Flag,
        /// On a conversation's first turn, a short digest of what the user said.
        opening: Option<u64> as Count,
        /// The reply ended for tool use, and what it requested is not known.
        awaits_tools: bool as Flag,
        agent: &'a [u8] as Text,
        status: Option<Status> as OneOf<Status>,
        run_span_id: &'a [u8] as Text,
    }
}

fields! {
    /// A call as a model's reply or prompt tells of it. The name or the id may be missing.
    pub struct Request<'a> {
        name: &'a [u8] as Text,
        call_id: &'a [u8] as Text,
        /// Absent for an ordinary call, which should have a span.
        kind: Option<RequestKind> as OneOf<RequestKind>,
    }
}

fields! {
    /// A row of kind `run`: a span at which a run starts.
    pub struct RunRow<'a> {
        name: &'a [u8] as Text,
        status: Option<Status> as OneOf<Status>,
        start_ns: Option<u64> as Time,
        end_ns: Option<u64> as Time,
        /// What the source's own oracle said.
        passed: Option<bool> as Boolean,
        /// The producer's evidence that nothing under this row was lost.
        whole_by: Option<WholeBy> as OneOf<WholeBy>,
        /// With `whole_by`: how many calls have this row's span as their `run_span_id`.
        calls: Option<u64> as Count,
        /// The findings that a gate waived.
        allowed: &'a [&'a [u8]] as List<Text>,
        /// A gate has proven the run.
        proven: bool as Flag,
        /// The calls that `proven` is bound to.
        proven_calls: &'a [u8] as Text,
    }
}

fields! {
    /// A row of kind `gap`: a sign of lost data.
    pub struct GapRow<'a> {
        /// A [`GapReason`], or any word that an adapter or a later release gave.
        reason: &'a [u8] as Text,
        name: &'a [u8] as Text,
        missing_trace_id: &'a [u8] as Text,
        missing_span_id: &'a [u8] as Text,
        conflicting_span_id: &'a [u8] as Text,
        call_span_id: &'a [u8] as Text,
        request_id: &'a [u8] as Text,
        file: &'a [u8] as Text,
        line: Option<u64> as Count,
        detail: &'a [u8] as Text,
    }
}

impl GapRow<'_> {
    /// A gap that says no more than its reason.
    pub fn new(reason: GapReason) -> Self {
        Self { reason: reason.name().as_bytes(), ..Self::default() }
    }
}

fields! {
    /// What `tg-diff` needs of a verdict of `tg-gate`, which it takes in place of rows.
    pub struct ReceiptRow<'a> {
        /// `ready`, unless the run was held.
        status: &'a [u8] as Text,
        /// The fingerprints in call order, with null for a call that has none.
        sequence: Json<'a> as Any,
        ignored_tools: &'a [&'a [u8]] as List<Text>,
        proven: bool as Flag,
        rules: Json<'a> as Any,
    }
}

impl<'a> ReceiptRow<'a> {
    /// The fingerprints of a run that was ready, in call order.
    pub fn ready_sequence(&self, arena: &'a Bump) -> Option<&'a [Value<'a>]> {
        match self.sequence.value(arena) {
            Value::Array(fingerprints) if self.status == b"ready" => Some(fingerprints),
            _ => None,
        }
    }

    /// Whether the receipt's rules matter.
    pub fn has_fingerprint(&self, arena: &'a Bump) -> bool {
        self.ready_sequence(arena).unwrap_or_default().iter().any(|item| !item.label(arena).is_empty())
    }
}
