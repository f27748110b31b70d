//! A protobuf request spelt as OTLP/JSON, field for field, for a dump to store.
//!
//! No value is interpreted on the way, so the JSON gives the views that the protobuf would have
//! given. Whatever would make the two differ is refused.

use super::schema::{self, Declaration, Message, Type};
use super::signal::Signal;
use super::wire::{Field, fields};
use crate::json::{MAX_DEPTH, ObjectWriter, write_str};
use base64::Engine;

/// Spells a request of `signal` as one JSON object. The error is the cause of a refusal.
pub fn to_json(request: &[u8], signal: Signal) -> Result<Vec<u8>, &'static str> {
    let (envelope, item) = match signal {
        Signal::Traces => (&schema::trace_request::MESSAGE, &schema::span::MESSAGE),
        Signal::Logs => (&schema::log_request::MESSAGE, &schema::log_record::MESSAGE),
        Signal::Other => return Err("only spans and log records can be stored"),
    };
    let mut speller = Speller { signal, item, depth: 0, has_items: false, has_unknown_fields: false };
    let mut json = Vec::with_capacity(2 * request.len());
    speller.message(&mut json, request, envelope).ok_or("not a valid OTLP protobuf request for this endpoint")?;
    // A later OTLP may add fields. But where those are all there is, the data may be in them.
    if speller.has_unknown_fields && !speller.has_items {
        return Err("the request has only fields that OTLP does not define");
    }
    Ok(json)
}

struct Speller {
    signal: Signal,
    /// The message of a span or of a log record.
    item: &'static Message,
    depth: usize,
    has_items: bool,
    has_unknown_fields: bool,
}

impl Speller {
    fn message(&mut self, out: &mut Vec<u8>, bytes: &[u8], message: &Message) -> Option<()> {
        if std::ptr::eq(message, self.item) {
            self.has_items = true;
            require(Signal::of_item(bytes)? == self.signal)?;
        }
        self.depth += 1;
        require(self.depth <= MAX_DEPTH)?;
        let is_choice = std::ptr::eq(message, &schema::any_value::MESSAGE);
        let mut object = ObjectWriter::open(out);
        let mut written: u32 = 0;
        fields(bytes, |number, field| {
            let Some(declared) = message.field(number) else {
                self.has_unknown_fields = true;
                return Some(());
            };
            let bit = if is_choice { 1 } else { 1 << declared.number };
            let is_first = written & bit == 0;
            written |= bit;
            match declared.holds {
                Type::Many(_) | Type::Texts if is_first => {
                    self.list(object.key(declared.json_name), bytes, message, declared)
                }
                Type::Many(_) | Type::Texts => Some(()),
                _ if is_first => self.value(object.key(declared.json_name), field, declared.holds),
                // No encoder gives a single field twice, and JSON has no spelling for it.
                _ => None,
            }
        })?;
        object.close();
        self.depth -= 1;
        Some(())
    }

    /// Writes all of a repeated field, whose items may lie anywhere in their message.
    fn list(&mut self, out: &mut Vec<u8>, bytes: &[u8], message: &Message, wanted: &Declaration) -> Option<()> {
        let mut separator = b'[';
        fields(bytes, |number, field| {
            if message.field(number).is_some_and(|declared| declared.number == wanted.number) {
                out.push(separator);
                separator = b',';
                self.value(out, field, wanted.holds)?;
            }
            Some(())
        })?;
        out.push(b']');
        Some(())
    }

    fn value(&mut self, out: &mut Vec<u8>, field: Field, holds: Type) -> Option<()> {
        let mut digits = itoa::Buffer::new();
        match (holds, field) {
            (Type::One(inner) | Type::Many(inner), Field::Bytes(bytes)) => self.message(out, bytes, inner)?,
            (Type::Text | Type::Texts, Field::Bytes(text)) => write_verbatim(out, text),
            (Type::Id, Field::Bytes(id)) => write_str(out, const_hex::encode(id).as_bytes()),
            (Type::Binary, Field::Bytes(bytes)) => {
                write_str(out, base64::prelude::BASE64_STANDARD.encode(bytes).as_bytes());
            }
            (Type::Boolean, Field::Varint(truth)) => out.extend_from_slice(if truth == 0 { b"false" } else { b"true" }),
            (Type::Count, Field::Varint(count)) => out.extend_from_slice(digits.format(count).as_bytes()),
            (Type::Flags, Field::Fixed32(flags)) => out.extend_from_slice(digits.format(flags).as_bytes()),
            (Type::Integer, Field::Varint(bits)) => write_str(out, digits.format(bits.cast_signed()).as_bytes()),
            (Type::Time, Field::Fixed64(time)) => write_str(out, digits.format(time).as_bytes()),
            (Type::Double, Field::Fixed64(bits)) => write_double(out, f64::from_bits(bits)),
            _ => return None,
        }
        Some(())
    }
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

fn write_double(out: &mut Vec<u8>, number: f64) {
    match number {
        f64::INFINITY => write_str(out, b"Infinity"),
        f64::NEG_INFINITY => write_str(out, b"-Infinity"),
        _ if number.is_nan() => write_str(out, b"NaN"),
        _ => out.extend_from_slice(zmij::Buffer::new().format(number).as_bytes()),
    }
}

/// Writes a string whose broken bytes stay as they came. Mended, two different arguments could hash alike.
fn write_verbatim(out: &mut Vec<u8>, text: &[u8]) {
    if str::from_utf8(text).is_ok() {
        return write_str(out, text);
    }
    let mut quoted = Vec::new();
    out.push(b'"');
    for chunk in text.utf8_chunks() {
        quoted.clear();
        write_str(&mut quoted, chunk.valid().as_bytes());
        out.extend_from_slice(&quoted[1..quoted.len() - 1]);
        out.extend_from_slice(chunk.invalid());
    }
    out.push(b'"');
}
