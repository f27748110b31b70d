//! Facts as NDJSON: the output of the stateless first stage, and an input like any other.
//!
//! Each line starts with its trace id and its end, so that a plain sort groups the spans of a trace
//! in the order that an exporter writes them.

use super::fact::{self, Fact, Head, PARTS};
use crate::error::{Damage, Harm, Position};
use crate::json::{ObjectWriter, Value, write_str, write_value};
use bumpalo::Bump;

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
    let mut record = open(out, fact.part_at(0), fact.head.end_ns);
    let head = &fact.head;
    record.literal("is", format_args!("[{},{},{},{}]", head.role, head.status, head.traits, head.seq));
    record.time("start_ns", head.start_ns);
    for (index, (key, is_json)) in PARTS.into_iter().enumerate().skip(1) {
        match fact.part_at(index) {
            json @ [_, ..] if is_json => record.key(key).extend_from_slice(json),
            text => _ = record.text(key, text),
        }
    }
    record.close_line();
}

/// Writes damage, so that the second stage holds as one process would.
pub fn write_damage(out: &mut Vec<u8>, Damage { position, cause, .. }: &Damage) {
    open(out, b"", 0)
        .text("unreadable", cause)
        .text("file", &*position.file)
        .literal("line", position.line)
        .close_line();
}

/// What a staged record holds.
pub enum Staged {
    /// A fact, now appended to the output.
    Fact,
    Damage(Damage),
    /// A record of another version.
    Unknown,
}

/// Reads a record, if `document` is one.
pub fn read(document: Value, arena: &Bump, out: &mut Vec<u8>) -> Option<Staged> {
    if document.get("staged").to_u64()? != VERSION {
        return Some(Staged::Unknown);
    }
    let text = |key: &str| String::from_utf8_lossy(document.get(key).label(arena)).into_owned();
    let [role, status, traits, seq] = *document.get("is").items() else {
        let position = Position { file: text("file").into(), line: document.get("line").to_u64()? };
        return Some(Staged::Damage(Damage { position, cause: text("unreadable"), harm: Harm::Torn }));
    };
    let mut head = Head::default();
    (head.role, head.status, head.traits, head.seq) =
        (role.to_number()?, status.to_number()?, traits.to_number()?, seq.to_number()?);
    [head.start_ns, head.end_ns] = ["start_ns", "end_ns"].map(|key| document.get(key).to_u64().unwrap_or(0));
    let mut json = Vec::new();
    let parts = PARTS.map(|(key, is_json)| match document.get(key) {
        value @ (Value::Array(_) | Value::Object(_)) if is_json => {
            json.clear();
            let _exact = write_value(&mut json, value);
            &*arena.alloc_slice_copy(&json)
        }
        _ if is_json => &[],
        value => value.label(arena),
    });
    fact::pack(out, head, &parts);
    Some(Staged::Fact)
}
