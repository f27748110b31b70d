//! The row format: the only link between the tools, with its one reader and its one writer.
//!
//! A row is one immutable fact, so rows may be concatenated or shuffled. What users stored must
//! always read, so a field may be added but never renamed or given a new meaning.

mod codec;
mod kinds;
mod words;

pub use codec::{Fields, Json, Misread};
pub use kinds::{CallRow, GapRow, Ids, ModelRow, ReceiptRow, Request, RunRow, SpanLink};
pub use words::{ArgsState, GapReason, RequestKind, Status, WholeBy, spelling};

use crate::error::{Damage, Harm};
use crate::input::Record;
use crate::json::{self, ObjectWriter, Value};
use bumpalo::Bump;
use codec::{Codec, Text};

/// What a row stands for, with the fields of that kind.
#[derive(Debug, Clone, Copy, Default)]
#[allow(clippy::large_enum_variant, reason = "a row lives on the stack, one at a time")]
pub enum Kind<'a> {
    Call(CallRow<'a>),
    Model(ModelRow<'a>),
    Run(RunRow<'a>),
    Gap(GapRow<'a>),
    Receipt(ReceiptRow<'a>),
    /// A kind that this release does not know.
    #[default]
    Unknown,
}

/// One row. It borrows from its input and from an arena.
#[derive(Clone, Copy, Default)]
pub struct Row<'a> {
    pub ids: Ids<'a>,
    pub kind: Kind<'a>,
    /// The user's columns of a row that is being made, as a compact JSON object.
    pub columns: &'a [u8],
    /// The record that the row was read from, which has its unknown fields too.
    pub original: Option<Record<'a>>,
    /// Whether it has no `kind`, as when a person or a script wrote it, and not `tg-reduce`.
    pub is_handwritten: bool,
    /// The first field whose value made no sense.
    pub misread: Option<Misread>,
}

impl<'a> Row<'a> {
    /// A row that is being made.
    #[inline]
    pub fn new(ids: Ids<'a>, kind: Kind<'a>) -> Self {
        Self { ids, kind, ..Self::default() }
    }

    /// The gap that stops a pipeline, with or without `pipefail`, when input was lost.
    pub fn unreadable(damage: Option<&'a Damage>) -> Self {
        let mut gap = GapRow::new(GapReason::UnreadableInput);
        if let Some(Damage { position, harm, .. }) = damage {
            match harm {
                // The line would depend on where a large reply was cut into parts.
                Harm::Partial => gap = GapRow::new(GapReason::PartialReply),
                _ => gap.line = Some(position.line),
            }
            gap.file = position.file.as_bytes();
        }
        Self::new(Ids::default(), Kind::Gap(gap))
    }

    /// Reads a record, as leniently as people type rows.
    #[inline]
    pub fn read(record: Record<'a>) -> Result<Self, &'static str> {
        let Value::Object(_) = record.value else {
            return Err("a row must be a JSON object");
        };
        let get = |key: &str| record.value.get(key);
        let is_receipt = || get("name").or(get("tool")).is_null() && !get("closed").is_null();
        // A writer puts the kind first, which saves a search.
        let kind = if let [(b"kind", kind), ..] = record.value.members() { *kind } else { get("kind") };
        Ok(match kind {
            Value::Null if is_receipt() => {
                let mut row = Self { original: Some(record), ..Self::default() };
                row.kind = Kind::Receipt(row.read_fields(record));
                row
            }
            Value::Null => Self { is_handwritten: true, ..Self::read_as(b"tool", record) },
            kind => Self::read_as(kind.label(record.arena), record),
        })
    }

    /// Reads a record as a row of `kind`, whatever it says itself.
    #[inline]
    pub fn read_as(kind: &[u8], record: Record<'a>) -> Self {
        let mut row = Self { original: Some(record), ..Self::default() };
        row.kind = match kind {
            b"tool" => {
                let mut call: CallRow = row.read_fields(record);
                if call.name.is_empty() {
                    call.name = record.value.get("tool").label(record.arena);
                }
                Kind::Call(call)
            }
            b"model" => Kind::Model(row.read_fields(record)),
            b"run" => Kind::Run(row.read_fields(record)),
            b"gap" => Kind::Gap(row.read_fields(record)),
            _ => {
                row.ids = row.read_fields(record);
                Kind::Unknown
            }
        };
        row
    }

    /// A model row with only its ids read.
    #[inline]
    pub fn unread_model(record: Record<'a>) -> Self {
        let mut row = Self { kind: Kind::Model(ModelRow::default()), original: Some(record), ..Self::default() };
        for &(key, value) in record.value.members() {
            let _text_always_reads = row.ids.read_member(key, value, record.arena);
        }
        row
    }

    /// Reads the ids into this row, and returns the other fields.
    #[inline]
    fn read_fields<F: Fields<'a>>(&mut self, record: Record<'a>) -> F {
        let mut fields = F::default();
        for &(key, value) in record.value.members() {
            let _text_always_reads = self.ids.read_member(key, value, record.arena);
            if let Err(misread) = fields.read_member(key, value, record.arena) {
                self.misread.get_or_insert(misread);
            }
        }
        fields
    }

    /// Reads a row that this process wrote.
    pub fn parse(text: &'a [u8], arena: &'a Bump) -> Self {
        let value = json::parse(text, arena).unwrap_or_default();
        Self::read(Record { value, text: text.trim_ascii_end(), offset: 0, arena }).unwrap_or_default()
    }

    /// Any member of the record that the row was read from.
    pub fn member(&self, key: &str) -> Value<'a> {
        self.original.map_or(Value::Null, |record| record.value.get(key))
    }

    /// The span of the run row that this row is, or lies under.
    #[inline]
    pub fn run_span_id(&self) -> &'a [u8] {
        match &self.kind {
            Kind::Call(call) => call.run_span_id,
            Kind::Model(model) => model.run_span_id,
            Kind::Run(_) => self.ids.span_id,
            Kind::Gap(_) | Kind::Receipt(_) | Kind::Unknown => &[],
        }
    }

    /// Appends a row that is being made to `out`, in a form that only [`Row::unpack`] reads.
    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        match &self.kind {
            Kind::Call(call) => self.pack_fields(out, b'c', call),
            Kind::Model(model) => self.pack_fields(out, b'm', model),
            Kind::Run(run) => self.pack_fields(out, b'r', run),
            Kind::Gap(gap) => self.pack_fields(out, b'g', gap),
            Kind::Receipt(_) | Kind::Unknown => {}
        }
    }

    #[inline]
    fn pack_fields(&self, out: &mut Vec<u8>, tag: u8, fields: &impl Fields<'a>) {
        out.push(tag);
        fields.pack(out);
        self.ids.pack(out);
        Text::pack(&self.columns, out);
    }

    /// Takes a packed row off the front of `packed`. A row is large, so it is built where it stays.
    pub fn unpack(packed: &mut &'a [u8], arena: &'a Bump) -> &'a mut Self {
        let row = arena.alloc_with(Self::default);
        let mut rest = *packed;
        match rest.split_off_first() {
            Some(b'c') => row.kind = Kind::Call(Fields::unpack(&mut rest, arena)),
            Some(b'm') => row.kind = Kind::Model(Fields::unpack(&mut rest, arena)),
            Some(b'r') => row.kind = Kind::Run(Fields::unpack(&mut rest, arena)),
            Some(b'g') => row.kind = Kind::Gap(Fields::unpack(&mut rest, arena)),
            _ => {}
        }
        row.ids = Ids::unpack(&mut rest, arena);
        row.columns = Text::unpack(&mut rest, arena);
        *packed = rest;
        row
    }

    /// Writes the row as one line.
    #[inline]
    pub fn write_line(&self, out: &mut Vec<u8>) {
        match self.original {
            Some(record) => record.write_line(out),
            None => self.open_copy(out, |_| true).close_line(),
        }
    }

    /// Starts the row on one line, with the members that `keeps` selects. A row that was read is
    /// copied as it came, unknown fields and all.
    #[inline]
    pub fn open_copy<'o>(&self, out: &'o mut Vec<u8>, keeps: impl Fn(&[u8]) -> bool) -> ObjectWriter<'o> {
        if let Some(record) = self.original {
            return record.open_copy(out, keeps);
        }
        let mut object = ObjectWriter::open(out);
        match &self.kind {
            Kind::Call(call) => self.write_members(&mut object, br#""kind":"tool""#, call, &keeps),
            Kind::Model(model) => self.write_members(&mut object, br#""kind":"model""#, model, &keeps),
            Kind::Run(run) => self.write_members(&mut object, br#""kind":"run""#, run, &keeps),
            Kind::Gap(gap) => self.write_members(&mut object, br#""kind":"gap""#, gap, &keeps),
            // Only the gate makes receipts, and they are no rows until they are read back.
            Kind::Receipt(_) | Kind::Unknown => {}
        }
        object.members_of(self.columns);
        object
    }

    #[inline(always)]
    fn write_members(
        &self,
        object: &mut ObjectWriter,
        kind: &[u8],
        fields: &impl Fields<'a>,
        keeps: &impl Fn(&[u8]) -> bool,
    ) {
        if !self.is_handwritten {
            object.raw_members(kind);
        }
        self.ids.write_members(object, keeps);
        fields.write_members(object, keeps);
    }
}

/// The keys that have a meaning on calls, requests or runs, and that a user's column cannot take.
pub fn is_reserved(key: &str) -> bool {
    let others = ["kind", "tool", "reason", "closed", "staged"];
    [Ids::KEYS, CallRow::KEYS, ModelRow::KEYS, RunRow::KEYS, &others].iter().any(|keys| keys.contains(&key))
}
