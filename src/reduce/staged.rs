//! Facts as NDJSON: the output of the stateless first stage, and an input like any other.
//!
//! Each line starts with its trace id and its end, so that a plain sort groups the spans of a trace
//! in the order that an exporter writes them.

use super::arguments::ArgsDigest;
use super::fact::{Draft, Fact, Part, traits};
use crate::adapter::Role;
use crate::error::{Damage, Harm, Position};
use crate::fingerprint::bare_span_name;
use crate::input::Record;
use crate::json::{ObjectWriter, Value, write_str, write_value};
use crate::row::Row;
use bumpalo::Bump;
use strum::VariantArray;

/// The value of `staged`. It changes if a record's meaning ever does.
const VERSION: u64 = 1;

fn open<'o>(out: &'o mut Vec<u8>, trace_id: &[u8], end_ns: u64) -> ObjectWriter<'o> {
    let mut record = ObjectWriter::open(out);
    write_str(record.key("trace_id"), trace_id);
    record.time("end_ns", end_ns).literal("staged", VERSION);
    record
}

/// Writes a fact.
pub fn write(out: &mut Vec<u8>, fact: &Fact) {
    let mut record = open(out, fact.part(Part::TraceId), fact.head.end_ns);
    let head = &fact.head;
    record.literal("is", format_args!("[{},{},{},{}]", head.role, head.status, { head.traits }, { head.seq }));
    record.time("start_ns", head.start_ns);
    if head.args_digest != ArgsDigest::default() {
        record.literal("args_digest", format_args!("\"{}\"", head.args_digest.to_bits()));
    }
    for &part in &Part::VARIANTS[1..] {
        match fact.part(part) {
            json @ [_, ..] if part.is_json() => record.key(part.into()).extend_from_slice(json),
            text => _ = record.text(part.into(), text),
        }
    }
    if fact.has_row() {
        fact.row(&Bump::new()).open_copy(record.key("row"), |_| true).close();
    }
    record.close_line();
}

/// Writes damage, so that the second stage holds as one process would.
pub fn write_damage(out: &mut Vec<u8>, Damage { position, cause, harm }: &Damage) {
    open(out, b"", 0)
        .text(if *harm == Harm::Partial { "partial" } else { "unreadable" }, cause)
        .text("file", &*position.file)
        .literal("line", position.line)
        .close_line();
}

/// What a staged record holds.
pub enum Staged<'a> {
    Fact(&'a mut Draft<'a>),
    Damage(Damage),
    /// A record of another version.
    Unknown,
}

/// Reads a record, if `document` is one.
pub fn read<'a>(document: Value<'a>, arena: &'a Bump) -> Option<Staged<'a>> {
    if document.get("staged").to_u64()? != VERSION {
        return Some(Staged::Unknown);
    }
    let text = |key: &str| String::from_utf8_lossy(document.get(key).label(arena)).into_owned();
    let [role, status, traits, seq] = *document.get("is").items() else {
        let position = Position { file: text("file").into(), line: document.get("line").to_u64()? };
        let (key, harm) =
            if document.get("partial").is_null() { ("unreadable", Harm::Torn) } else { ("partial", Harm::Partial) };
        return Some(Staged::Damage(Damage { position, cause: text(key), harm }));
    };
    let draft = arena.alloc(Draft::default());
    draft.head.role = role.to_number()?;
    draft.head.status = status.to_number()?;
    draft.head.traits = traits.to_number::<u16>()? & !traits::OF_TRANSPORT;
    draft.head.args_digest = ArgsDigest::from_bits(document.get("args_digest").to_u64().unwrap_or(0));
    draft.head.seq = seq.to_number()?;
    draft.head.start_ns = document.get("start_ns").to_u64().unwrap_or(0);
    draft.head.end_ns = document.get("end_ns").to_u64().unwrap_or(0);
    let mut json = Vec::new();
    for &part in Part::VARIANTS {
        draft[part] = match document.get(<&str>::from(part)) {
            value @ Value::Object(_) if part.is_json() => {
                json.clear();
                let _exact = write_value(&mut json, value);
                arena.alloc_slice_copy(&json)
            }
            _ if part.is_json() => &[],
            value => value.label(arena),
        };
    }
    draft[Part::Name] = bare_span_name(draft[Part::Name], arena);
    let row = |kind: &[u8]| Row::read_as(kind, Record { value: document.get("row"), text: &[], offset: 0, arena });
    draft.row = match draft.head.role {
        role if role == Role::Tool as u8 => Some(row(b"tool")),
        _ if document.get("row").is_null() => None,
        _ => Some(row(b"model")),
    };
    Some(Staged::Fact(draft))
}
