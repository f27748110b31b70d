//! One row to its record.

use super::record::RareDetail;
use super::{
    Call, CallKey, Claims, ConversationKey, Detail, Fingerprint, Gap, Interval, Keep, Mention, Model, Name, Origin,
    RequestKey, Root, RootKey, Run, SpanId, SpanKey, StoredReceipt, TraceKey,
};
use crate::finding::{Reason, Waiver};
use crate::fingerprint::{Hashed, bare_span_name};
use crate::json::write_value;
use crate::row::{CallRow, GapRow, Kind, ModelRow, Request, Row, RunRow, Status};
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use thin_vec::ThinVec;

/// Bytes of a row as text.
#[inline]
pub fn text(bytes: &[u8]) -> CompactString {
    str::from_utf8(bytes).map_or_else(|_| CompactString::from_utf8_lossy(bytes), CompactString::new)
}

impl RootKey {
    /// The root that a row lies under, or is.
    #[inline]
    pub fn of(row: &Row) -> Self {
        Self { trace: TraceKey::of(row.ids.trace_id), span: SpanKey::of(row.run_span_id()) }
    }
}

/// What a worker keeps from row to row.
#[derive(Default)]
pub struct RowReader {
    names: HashMap<Box<[u8]>, Name>,
}

impl RowReader {
    #[inline]
    fn name(&mut self, name: &[u8]) -> Name {
        self.names.get(name).copied().unwrap_or_else(|| *self.names.entry(name.into()).or_insert(Name::of(name)))
    }

    #[inline]
    fn optional_name(&mut self, name: &[u8]) -> Option<Name> {
        (!name.is_empty()).then(|| self.name(name))
    }

    /// Adds a row to its group.
    pub fn add_row<'a>(
        &mut self,
        run: &mut Run,
        row: &Row<'a>,
        hashed: &Hashed,
        arena: &'a Bump,
        keep: Keep,
    ) -> Result<(), String> {
        run.has_own_id = run.has_own_id || row.ids.run_id != row.ids.trace_id;
        if !row.ids.case.is_empty() && row.ids.case != run.case.as_bytes() {
            run.note_case(&text(row.ids.case));
        }
        let conversation = ConversationKey::of(row.ids.conversation);
        run.note_conversation(conversation);
        if keep.rows && matches!(row.kind, Kind::Model(_) | Kind::Run(_)) {
            let mut copy = Vec::new();
            row.write_line(&mut copy);
            run.other_rows.push(copy.into());
        }
        match &row.kind {
            Kind::Call(call) => run.calls.push(self.call(row, call, hashed, arena, keep)?),
            Kind::Model(model) => run.models.push(self.model(row, model)),
            Kind::Run(root) => run.roots.push(Root {
                key: RootKey::of(row),
                name: self.optional_name(bare_span_name(root.name, arena)),
                time: Interval::of(root.start_ns, root.end_ns),
                conversation,
                status: root.status.unwrap_or_default(),
                passed: root.passed,
                claims: claims(root),
            }),
            Kind::Gap(fields) => run.gaps.push(gap(row, fields)),
            Kind::Receipt(fields) if keep.receipts => run.receipts.push(StoredReceipt::read(row, fields, arena)),
            Kind::Receipt(_) => return Err("this is a receipt, not a row".into()),
            Kind::Unknown => return Err("the kind of a row must be tool, model, run or gap".into()),
        }
        Ok(())
    }

    fn call<'a>(
        &mut self,
        row: &Row<'a>,
        fields: &CallRow<'a>,
        hashed: &Hashed,
        arena: &'a Bump,
        keep: Keep,
    ) -> Result<Call, String> {
        if let Some(misread) = row.misread {
            return Err(misread.to_string());
        }
        Ok(Call {
            name: self.name(fields.name),
            agent: self.optional_name(fields.agent),
            span_id: SpanId::of(row.ids.span_id),
            fingerprint: match hashed.tool {
                Some(digest) => digest.ok().map(Fingerprint::Sha256),
                None => Fingerprint::read(fields.tool_fingerprint),
            },
            root: RootKey::of(row),
            time: Interval::of(fields.start_ns, fields.end_ns),
            call_key: CallKey::of(fields.call_id),
            turn: None,
            status: fields.status.unwrap_or_default(),
            is_paused: fields.paused,
            earlier_attempts: fields.earlier_attempts.unwrap_or(0).try_into().unwrap_or(u8::MAX),
            origin: if row.is_handwritten { Origin::Written } else { Origin::Span },
            detail: detail(row, fields, hashed, arena, keep),
        })
    }

    fn model(&mut self, row: &Row, fields: &ModelRow) -> Model {
        let tokens = |count: Option<u64>| count.and_then(|count| u32::try_from(count).ok());
        Model {
            name: self.optional_name(fields.model),
            agent: self.optional_name(fields.agent),
            span: SpanKey::of(row.ids.span_id),
            request: RequestKey::of(fields.request_id),
            root: RootKey::of(row),
            time: Interval::of(fields.start_ns, fields.end_ns),
            input_tokens: tokens(fields.input_tokens),
            output_tokens: tokens(fields.output_tokens),
            has_failed: fields.status == Some(Status::Error),
            is_closing: fields.closing,
            opening: fields.opening.and_then(|digest| digest.try_into().ok()),
            awaits_tools: fields.awaits_tools,
            requested: self.mentions(fields.requested),
            history: self.mentions(fields.history),
        }
    }

    fn mentions(&mut self, calls: &[Request]) -> ThinVec<Mention> {
        let mut mentions = ThinVec::with_capacity(calls.len());
        for call in calls {
            let name = self.optional_name(call.name);
            mentions.push(Mention { name, call_key: CallKey::of(call.call_id), kind: call.kind });
        }
        mentions
    }
}

fn detail<'a>(
    row: &Row<'a>,
    fields: &CallRow<'a>,
    hashed: &Hashed,
    arena: &'a Bump,
    keep: Keep,
) -> Option<Box<Detail>> {
    let result = match hashed.has_result {
        true => hashed.result.map(Fingerprint::Sha256),
        false => Fingerprint::read(fields.result_fingerprint),
    };
    let result_body = || {
        let mut json = Vec::new();
        write_value(&mut json, fields.result.value(arena)).ok().map(|()| json.into())
    };
    let without_bodies = || {
        let mut bare = Vec::new();
        let is_stale = |key: &[u8]| hashed.tool.is_some() && key == b"hashed_by";
        row.open_copy(&mut bare, |key| !matches!(key, b"args" | b"result") && !is_stale(key)).close();
        bare.into()
    };
    let rare = RareDetail {
        seq: fields.seq,
        has_unhashed_result: hashed.has_result && result.is_none() || !fields.result_state.is_empty(),
        result,
        result_body: (keep.result_bodies && !fields.result.is_absent()).then(result_body).flatten(),
        row: keep.rows.then(without_bodies),
    };
    let detail = Detail {
        args: (keep.args && !hashed.args.is_empty()).then(|| hashed.args.into()),
        rare: (rare != RareDetail::default()).then(|| Box::new(rare)),
    };
    (detail != Detail::default()).then(|| Box::new(detail))
}

fn claims(root: &RunRow) -> Option<Box<Claims>> {
    let reasons = root.allowed.iter().filter_map(|reason| text(reason).parse::<Reason>().ok());
    let mut claims = Claims {
        stamp: (root.proven && !root.proven_calls.is_empty()).then(|| text(root.proven_calls)),
        whole: root.whole_by.zip(root.calls),
        allowed: reasons.filter(|reason| reason.waiver() == Waiver::Carried).collect(),
    };
    // A stamp that names no calls cannot show that none was lost since. It still says that the
    // requests without a span were looked into.
    if root.proven && claims.stamp.is_none() {
        claims.allowed.push(Reason::UnansweredCall);
    }
    (claims != Claims::default()).then(|| Box::new(claims))
}

fn gap(row: &Row, fields: &GapRow) -> Gap {
    let spelling = text(fields.reason);
    let reason = Reason::of_gap(&spelling);
    let span_ids = [fields.missing_span_id, fields.conflicting_span_id, fields.call_span_id];
    Gap {
        reason,
        trace: TraceKey::of(row.ids.trace_id),
        target_trace: TraceKey::of(fields.missing_trace_id),
        span_id: text(span_ids.into_iter().find(|id| !id.is_empty()).unwrap_or_default()),
        name: text(fields.name),
        detail: match reason {
            Reason::OtherGap => spelling,
            Reason::DanglingLink => text(fields.request_id),
            _ if fields.file.is_empty() => text(fields.detail),
            _ => format_compact!("{}:{}", text(fields.file), fields.line.unwrap_or(0)),
        },
    }
}
