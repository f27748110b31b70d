//! Reading rows into runs. Workers parse and hash; the serial stage only files their groups.

use super::{Call, Detail, Fingerprint, Gap, Model, Place, Receipted, Requested, Run, Runs, Start};
use crate::error::{Damage, Harm, Outcome};
use crate::fingerprint::{Hasher, Policy, Scratch};
use crate::input::{Chunk, Inputs, Losses, Notify, Record, Records, Splitting, read_in_parallel};
use crate::json::{ObjectWriter, Value, masks};
use crate::row::{GapReason, Kind, Row, Status, spelling};
use crate::span::read_time;
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use foldhash::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// What is kept beyond the small record of each call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Keep {
    /// The canonical arguments of calls that have them.
    pub args: bool,
    /// The rows without bodies, to export them.
    pub rows: bool,
    /// Each chunk's rows as they were, to pass them on.
    pub copies: bool,
    /// Whether receipts may stand in for rows.
    pub receipts: bool,
}

/// The key of an id, whichever case its hex digits have. No id, or one of only zeros, gives zero.
#[inline]
pub fn id_key(id: &[u8]) -> u64 {
    let has_upper = !masks::all(id, |lane| !masks::within(lane, b'A', b'F'));
    match id {
        [b'0', ..] if id.len() >= 16 && id.iter().all(|&digit| digit == b'0') => 0,
        [] => 0,
        _ if has_upper && id.iter().all(u8::is_ascii_hexdigit) => id_key(&id.to_ascii_lowercase()),
        _ => xxh3_64(id) | 1,
    }
}

/// Bytes of a row as text.
#[inline]
pub fn text(bytes: &[u8]) -> CompactString {
    str::from_utf8(bytes).map_or_else(|_| CompactString::from_utf8_lossy(bytes), CompactString::new)
}

impl Place {
    /// Where a row lies.
    pub fn of(row: &Row) -> Self {
        let run_span_id = if row.kind() == Kind::Run { row.span_id } else { row.run_span_id };
        Self { trace: id_key(row.trace_id), run_span: id_key(run_span_id) as u32 }
    }
}

/// The rows of one chunk.
#[derive(Default)]
pub struct Batch {
    groups: Vec<Run>,
    hashers: Vec<Arc<Hasher>>,
    damage: Vec<Damage>,
    known_file: Option<Arc<str>>,
    /// The rows as NDJSON, with [`Keep::copies`].
    pub copies: Vec<u8>,
}

/// Gathers batches into runs.
#[derive(Clone, Default)]
pub struct Loader {
    all: Runs,
    index: HashMap<CompactString, u32>,
    losses: Losses,
}

impl Loader {
    /// Reads all of `inputs`.
    pub fn load(inputs: Inputs, policy: &Policy, keep: Keep, notify: Notify) -> Runs {
        let mut loader = Self::default();
        Self::read(inputs, policy, keep, |batch| loader.add(batch, notify));
        loader.finish(notify)
    }

    /// Parses `inputs` in parallel, and hands on each chunk's rows in order.
    pub fn read(inputs: Inputs, policy: &Policy, keep: Keep, mut consume: impl FnMut(Batch) -> ControlFlow<()> + Send) {
        read_in_parallel(
            inputs,
            Splitting::Allowed,
            |state, chunk| read_chunk(&chunk, policy, keep, state),
            |batch| consume(batch.unwrap_or_else(|damage| Batch { damage: vec![damage], ..Batch::default() })),
        );
    }

    /// Files a batch. After unusable input there is no point in reading on.
    pub fn add(&mut self, batch: Batch, notify: Notify) -> ControlFlow<()> {
        for group in batch.groups {
            match self.index.get(&group.id) {
                Some(&known) => self.all.runs[known as usize].absorb(group),
                None if group.id.is_empty() => self.all.stray.absorb(group),
                None => {
                    self.index.insert(group.id.clone(), self.all.runs.len() as u32);
                    self.all.runs.push(group);
                }
            }
        }
        batch.hashers.iter().for_each(|hasher| note_hasher(&mut self.all.hashers, hasher));
        batch.known_file.iter().for_each(|file| self.losses.note_known(file));
        for damage in &batch.damage {
            self.losses.note(damage, notify);
            let (reason, detail) =
                (spelling(GapReason::UnreadableInput).into(), format_compact!("{}", damage.position));
            self.all.stray.gaps.push(Gap { reason, detail, ..Gap::default() });
        }
        if batch.damage.iter().any(|damage| damage.harm == Harm::Refused) {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        }
    }

    /// The runs. A torn row has become a gap, so only unusable input shows in their outcome.
    pub fn finish(self, notify: Notify) -> Runs {
        let Self { mut all, losses, index } = self;
        drop(index);
        all.outcome =
            Some(losses.close("rows", notify)).filter(|outcome| *outcome == Outcome::Unusable).unwrap_or_default();
        all.settle();
        all
    }
}

fn note_hasher(hashers: &mut Vec<Arc<Hasher>>, hasher: &Arc<Hasher>) {
    if !hashers.iter().any(|known| known.json == hasher.json) {
        hashers.push(Arc::clone(hasher));
    }
}

#[derive(Default)]
struct State {
    arena: Bump,
    scratch: Scratch,
    /// The group being filled. It keeps its capacity; what is handed on is sized exactly.
    group: Run,
}

fn read_chunk(chunk: &Chunk, policy: &Policy, keep: Keep, State { arena, scratch, group }: &mut State) -> Batch {
    let (mut batch, mut records) = (Batch::default(), Records::new(chunk));
    let mut is_open = false;
    while let Some(damage) = records.read_to_damage(arena, |record| {
        let row = Row::read(record.value, record.arena)?;
        if !is_open || row.run_id != group.id.as_bytes() {
            batch.groups.extend(std::mem::replace(&mut is_open, true).then(|| take_exact(group)));
            (group.id, group.is_anonymous) = (text(row.run_id), true);
        }
        if add_row(group, &row, &record, policy, keep, scratch)?
            && let Some(hasher) = scratch.hasher()
            && !group.hasher.as_ref().is_some_and(|last| Arc::ptr_eq(last, hasher))
        {
            note_hasher(&mut batch.hashers, hasher);
            group.hasher = Some(Arc::clone(hasher));
        }
        if keep.copies {
            record.write_line(&mut batch.copies);
        }
        Ok(())
    }) {
        batch.damage.push(damage);
    }
    batch.groups.extend(is_open.then(|| take_exact(group)));
    batch.known_file = records.has_any.then(|| chunk.start.file.clone());
    batch
}

fn take_exact(group: &mut Run) -> Run {
    fn exact<T>(rows: &mut Vec<T>) -> Vec<T> {
        let mut taken = Vec::with_capacity(rows.len());
        taken.append(rows);
        taken
    }
    let Run { id, case, calls, models, requested, starts, gaps, receipts, other_rows, hasher, is_anonymous, .. } =
        group;
    Run {
        id: std::mem::take(id),
        case: std::mem::take(case),
        calls: exact(calls),
        models: exact(models),
        requested: exact(requested),
        starts: exact(starts),
        gaps: exact(gaps),
        receipts: exact(receipts),
        other_rows: exact(other_rows),
        hasher: hasher.take(),
        is_anonymous: *is_anonymous,
        had_typed_calls: false,
    }
}

/// Adds a row to its group, and tells whether it has a fingerprint.
fn add_row<'a>(
    run: &mut Run,
    row: &Row<'a>,
    record: &Record<'a>,
    policy: &Policy,
    keep: Keep,
    scratch: &mut Scratch,
) -> Result<bool, String> {
    let (arena, place, kind) = (record.arena, Place::of(row), row.kind());
    let field = |key: &str| text(row.fields.get(key).label(arena));
    run.is_anonymous &= row.run_id == row.trace_id;
    if !row.case.is_empty() {
        run.note_case(text(row.case));
    }
    if keep.rows && matches!(kind, Kind::Model | Kind::Run) {
        run.other_rows.push(record.text.into());
    }
    match kind {
        Kind::Tool => {
            run.calls.push(read_call(row, arena, policy, keep, scratch)?);
            return Ok(run.calls.last().is_some_and(|call| call.fingerprint.is_some()));
        }
        Kind::Model => add_model(run, row, arena),
        Kind::Run => run.starts.push(Start {
            place,
            start_ns: read_time(row.start_ns).unwrap_or(0),
            name_key: id_key(row.name) as u32,
            status: Status::read(row.status).unwrap_or_default(),
            is_proven: matches!(row.fields.get("proven"), Value::True),
        }),
        Kind::Gap => run.gaps.push(Gap {
            reason: field("reason"),
            trace: place.trace,
            target_trace: id_key(field("missing_trace_id").as_bytes()),
            span_id: ["missing_span_id", "conflicting_span_id", "call_span_id"]
                .map(field)
                .into_iter()
                .max()
                .unwrap_or_default(),
            request_id: text(row.request_id),
            detail: if field("file").is_empty() {
                field("detail")
            } else {
                format_compact!("{}:{}", field("file"), field("line"))
            },
        }),
        Kind::Receipt if keep.receipts => {
            let is_ready = row.status.label(arena) == b"ready" && matches!(row.fields.get("sequence"), Value::Array(_));
            let sequence = row.fields.get("sequence").items().iter().map(|item| Fingerprint::read(item.label(arena)));
            let sequence: Option<Vec<_>> = is_ready.then(|| sequence.collect());
            let has_fingerprint = sequence.iter().flatten().any(Option::is_some);
            run.receipts.push(Receipted { sequence, is_proven: matches!(row.fields.get("proven"), Value::True) });
            return if has_fingerprint { policy.choose_rules(row, false, scratch).map(|()| true) } else { Ok(false) };
        }
        Kind::Receipt => return Err("this is a receipt, not a row".into()),
        Kind::Unknown => return Err("the kind of a row must be tool, model, run or gap".into()),
    }
    Ok(false)
}

fn read_call<'a>(
    row: &Row<'a>,
    arena: &'a Bump,
    policy: &Policy,
    keep: Keep,
    scratch: &mut Scratch,
) -> Result<Call, String> {
    fn optional<T>(value: Value, read: impl Fn(Value) -> Option<T>, cause: &str) -> Result<Option<T>, String> {
        let is_blank = value.is_null() || matches!(value, Value::String(text) if text.raw().is_empty());
        if is_blank { Ok(None) } else { read(value).map(Some).ok_or_else(|| cause.into()) }
    }
    let hashed = policy.hash(row, arena, scratch)?;
    let start_ns = optional(row.start_ns, read_time, "start_ns is not a time in nanoseconds")?;
    let end_ns = optional(row.end_ns, read_time, "end_ns is not a time in nanoseconds")?;
    let seq = optional(row.seq, |seq| seq.to_i64(), "seq is not an integer")?;
    let mut call = Call {
        name: text(row.name),
        span_id: text(row.span_id),
        fingerprint: hashed
            .tool
            .map_or_else(|| Fingerprint::read(row.tool_fingerprint), |digest| digest.ok().map(Fingerprint::Sha256)),
        place: Place::of(row),
        start_ns: start_ns.unwrap_or(0),
        end_ns: end_ns.or(start_ns).unwrap_or(0),
        seq: seq.unwrap_or(0),
        call_key: id_key(row.call_id) as u32,
        status: Status::read(row.status).ok_or("the status of a call must be ok, error or unset")?,
        has_time: start_ns.is_some(),
        has_seq: seq.is_some(),
        is_typed: row.is_typed(),
        detail: None,
    };
    let result = hashed.result.map(Fingerprint::Sha256).or_else(|| Fingerprint::read(row.result_fingerprint));
    let args = if keep.args && matches!(hashed.tool, Some(Ok(_))) { scratch.args() } else { &[] };
    if result.is_some() || !args.is_empty() || keep.rows {
        let row = if keep.rows { without_bodies(row, hashed.tool.is_some()) } else { Box::default() };
        call.detail = Some(Box::new(Detail { result, args: args.into(), row }));
    }
    Ok(call)
}

fn without_bodies(row: &Row, is_rehashed: bool) -> Box<[u8]> {
    let mut out = Vec::new();
    let mut kept = ObjectWriter::open(&mut out);
    for &(key, value) in row.fields.members() {
        if !(matches!(key, b"args" | b"result") || is_rehashed && key == b"hashed_by") {
            kept.member(key, value);
        }
    }
    kept.close();
    out.into()
}

fn add_model(run: &mut Run, row: &Row, arena: &Bump) {
    let (place, span_key, request_key) = (Place::of(row), id_key(row.span_id), id_key(row.request_id));
    let mut content = xxh3_64_with_seed(row.model.label(arena), request_key ^ read_time(row.start_ns).unwrap_or(0));
    for (call, position) in row.requested.items().iter().zip(1..) {
        let (name, call_key) = (call.get("name").or(*call).label(arena), id_key(call.get("call_id").label(arena)));
        content = xxh3_64_with_seed(name, content ^ call_key);
        let origin = if span_key == 0 { 0 } else { (span_key ^ place.trace).wrapping_add(position) };
        run.requested.push(Requested { name: text(name), call_key: call_key as u32, place, origin });
    }
    run.models.push(Model { span_key, request_key, place, content });
}
