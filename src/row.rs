//! The row contract: the only link between the tools.
//!
//! A row is one immutable fact, so rows may be concatenated or shuffled. What users stored must
//! always read, so a field may be added here but never renamed or given a new meaning.

use crate::error::Damage;
use crate::json::{ObjectWriter, Value};
use bumpalo::Bump;
use serde::Serialize;
use strum::{EnumString, IntoStaticStr};

/// The keys that have a meaning in rows, and that a user's column cannot take.
pub const FIELDS: [&str; 31] = [
    "kind",
    "run_id",
    "case",
    "trace_id",
    "span_id",
    "run_span_id",
    "name",
    "tool",
    "args",
    "args_state",
    "result",
    "status",
    "start_ns",
    "end_ns",
    "call_id",
    "seq",
    "links",
    "tool_fingerprint",
    "result_fingerprint",
    "rules",
    "hashed_by",
    "model",
    "request_id",
    "remote_request_id",
    "requested",
    "proven",
    "allowed",
    "result_state",
    "reason",
    "closed",
    "staged",
];

/// What a row stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Model,
    Run,
    Gap,
    /// A verdict of `tg-gate`, which `tg-diff` takes in place of rows.
    Receipt,
    /// A kind that this release does not know.
    Unknown,
}

/// How a span ended. The numbers are OTLP's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Unset = 0,
    Ok = 1,
    Error = 2,
}

impl Status {
    /// Reads any spelling of a status, bare or in its object. `None` if it is none of them.
    #[inline]
    pub fn read(value: Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Unset),
            Value::Object(members) => {
                match value.get("code").or(value.get("status_code")).or(value.get("statusCode")) {
                    Value::Null
                        if members
                            .iter()
                            .any(|(key, value)| !value.is_null() && !matches!(*key, b"message" | b"description")) =>
                    {
                        None
                    }
                    code => Self::read(code),
                }
            }
            _ if let Some(word) = value.spelling().and_then(Self::from_word) => Some(word),
            _ => Self::from_code(value.to_i64()?),
        }
    }

    /// The status that OTLP numbers so.
    pub fn from_code(code: i64) -> Option<Self> {
        [Self::Unset, Self::Ok, Self::Error].get(usize::try_from(code).ok()?).copied()
    }

    #[inline]
    fn from_word(word: &[u8]) -> Option<Self> {
        let word =
            word.strip_prefix(b"STATUS_CODE_").or(word.strip_prefix(b"StatusCode.")).unwrap_or(word).trim_ascii();
        let words = [
            ("unset", Self::Unset),
            ("", Self::Unset),
            ("ok", Self::Ok),
            ("success", Self::Ok),
            ("error", Self::Error),
            ("failed", Self::Error),
            ("failure", Self::Error),
        ];
        words.into_iter().find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes())).map(|(_, status)| status)
    }

    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why a call has no `args`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum ArgsState {
    /// They were not captured.
    Absent,
    /// They hold a producer's placeholder.
    Redacted,
    /// They open like JSON, but are cut or malformed.
    Unparsed,
}

impl ArgsState {
    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The `reason` of a gap row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, IntoStaticStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum GapReason {
    MissingParent,
    DanglingLink,
    Conflict,
    UnreadableInput,
    /// A span that says its call failed came after the call's row was written.
    LateFailure,
    /// A span says that a tool ran, and not which.
    UnnamedCall,
    /// `tg-gate --pass` held the run.
    Held,
}

impl GapReason {
    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The spelling of a unit variant in JSON.
pub fn spelling(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}

/// Starts a row with the fields that every kind has.
#[inline]
pub fn open_row<'o>(out: &'o mut Vec<u8>, kind: &'static str, run_id: &[u8], case: &[u8]) -> ObjectWriter<'o> {
    let mut row = ObjectWriter::open(out);
    row.text("kind", kind).text("run_id", run_id).text("case", case);
    row
}

/// Writes the gap that stops a pipeline, with or without `pipefail`, when input was lost.
pub fn write_unreadable(out: &mut Vec<u8>, damage: Option<&Damage>) {
    let mut row = open_row(out, "gap", b"", b"");
    row.text("reason", GapReason::UnreadableInput.name());
    if let Some(Damage { position, .. }) = damage {
        row.text("file", &*position.file).literal("line", position.line);
    }
    row.close_line();
}

/// The fields of a row, read as leniently as people type them. Absent text is empty.
#[derive(Debug, Clone, Copy, Default)]
pub struct Row<'a> {
    /// The whole row, for fields that are rarely needed.
    pub fields: Value<'a>,
    kind: Value<'a>,
    pub run_id: &'a [u8],
    pub case: &'a [u8],
    pub trace_id: &'a [u8],
    pub span_id: &'a [u8],
    pub run_span_id: &'a [u8],
    pub name: &'a [u8],
    pub call_id: &'a [u8],
    pub request_id: &'a [u8],
    pub tool_fingerprint: &'a [u8],
    pub result_fingerprint: &'a [u8],
    pub args: Value<'a>,
    pub args_state: Value<'a>,
    pub result: Value<'a>,
    pub result_state: Value<'a>,
    pub model: Value<'a>,
    pub status: Value<'a>,
    pub start_ns: Value<'a>,
    pub end_ns: Value<'a>,
    pub seq: Value<'a>,
    pub links: Value<'a>,
    pub requested: Value<'a>,
    pub rules: Value<'a>,
}

impl<'a> Row<'a> {
    /// Picks the known fields out of an object.
    pub fn read(fields: Value<'a>, arena: &'a Bump) -> Result<Self, &'static str> {
        if !matches!(fields, Value::Object(_)) {
            return Err("a row must be a JSON object");
        }
        let mut row = Self { fields, ..Self::default() };
        for &(key, value) in fields.members() {
            match key {
                b"kind" => row.kind = value,
                b"run_id" => row.run_id = value.label(arena),
                b"case" => row.case = value.label(arena),
                b"trace_id" => row.trace_id = value.label(arena),
                b"span_id" => row.span_id = value.label(arena),
                b"run_span_id" => row.run_span_id = value.label(arena),
                b"name" if !value.is_null() => row.name = value.label(arena),
                b"tool" if row.name.is_empty() => row.name = value.label(arena),
                b"call_id" => row.call_id = value.label(arena),
                b"request_id" => row.request_id = value.label(arena),
                b"tool_fingerprint" => row.tool_fingerprint = value.label(arena),
                b"result_fingerprint" => row.result_fingerprint = value.label(arena),
                b"args" => row.args = value,
                b"args_state" => row.args_state = value,
                b"result" => row.result = value,
                b"result_state" => row.result_state = value,
                b"model" => row.model = value,
                b"status" => row.status = value,
                b"start_ns" => row.start_ns = value,
                b"end_ns" => row.end_ns = value,
                b"seq" => row.seq = value,
                b"links" => row.links = value,
                b"requested" => row.requested = value,
                b"rules" => row.rules = value,
                _ => {}
            }
        }
        Ok(row)
    }

    /// A `run` row of which only the trace is known.
    pub fn run_in(trace_id: &'a [u8]) -> Self {
        Self { kind: Value::text(b"run"), trace_id, ..Self::default() }
    }

    /// Whether a person or a script wrote the row, and not `tg-reduce`.
    pub fn is_typed(&self) -> bool {
        self.kind.is_null()
    }

    /// What the row stands for.
    pub fn kind(&self) -> Kind {
        match self.kind {
            Value::Null if self.name.is_empty() && !self.fields.get("closed").is_null() => Kind::Receipt,
            Value::Null => Kind::Tool,
            Value::String(kind) => match kind.raw() {
                b"tool" => Kind::Tool,
                b"model" => Kind::Model,
                b"run" => Kind::Run,
                b"gap" => Kind::Gap,
                _ => Kind::Unknown,
            },
            _ => Kind::Unknown,
        }
    }
}
