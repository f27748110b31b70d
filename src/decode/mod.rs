//! Wire formats to spans and log records. Nothing here knows what they mean.

mod json;
mod logs;
mod protobuf;
#[cfg(test)]
mod tests;

pub use logs::LogRecord;
pub use protobuf::{Signal, to_json as protobuf_to_json};

use crate::error::{Damage, Harm, Position};
use crate::input::{Chunk, Documents, Encoding, Messages};
use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;

/// Takes what a chunk holds. A `place` is for [`position`], which is too slow to call for each span.
pub trait Receiver {
    /// Whether every document goes to [`Receiver::document`], arrays and OTLP included.
    fn wants_whole_documents(&self) -> bool;
    /// One span of an OTLP request.
    fn span<'a>(&mut self, span: &Span<'a>, arena: &'a Bump, place: usize);
    /// Several in a row, each with its place.
    fn spans<'a>(&mut self, spans: &[(Span<'a>, usize)], arena: &'a Bump) {
        spans.iter().for_each(|(span, place)| self.span(span, arena, *place));
    }
    /// One OTLP request, with or without spans.
    fn request(&mut self);
    /// One record of an OTLP log request.
    fn log<'a>(&mut self, _record: &LogRecord<'a>, _arena: &'a Bump, _place: usize) {}
    /// One OTLP log request.
    fn log_request(&mut self) {
        self.other_signal();
    }
    /// The other members of a JSON document that holds a request, such as a store's word on its reply.
    fn beside_request<'a>(&mut self, _members: Value<'a>, _arena: &'a Bump, _place: usize) {}
    /// A JSON document that is not OTLP.
    fn document<'a>(&mut self, document: Value<'a>, arena: &'a Bump, place: usize);
    /// Metrics or profiles, which a Collector may write to the same file.
    fn other_signal(&mut self);
    /// Input that is well-formed and still cannot be used.
    fn refuse(&mut self, cause: String, place: usize);
    /// A record that could not be read.
    fn damage(&mut self, damage: Damage);
}

/// Scratch memory, kept from chunk to chunk.
#[derive(Default)]
pub struct Arenas {
    /// For what the spans of a record share.
    record: Bump,
    /// For resources and scopes, which outlive a record.
    headers: Bump,
    span: Bump,
}

/// The position of a `place` in `chunk`.
pub fn position(chunk: &Chunk, place: usize) -> Position {
    match chunk.encoding {
        Encoding::Json => chunk.position(place),
        _ => Position { file: chunk.start.file.clone(), line: chunk.start.line + place as u64 },
    }
}

/// Hands everything in `chunk` to `receiver`, the whole spans before the fault in a bad record too.
pub fn decode(chunk: &Chunk, arenas: &mut Arenas, receiver: &mut impl Receiver) {
    let Arenas { record, headers, span } = arenas;
    if chunk.encoding == Encoding::Json {
        headers.reset();
        let headers = &mut json::Headers::new(headers);
        let mut documents = Documents::new(chunk, receiver.wants_whole_documents());
        while let Some(damage) = documents.read_to_damage(|cursor| {
            record.reset();
            json::Reader { headers, record, span, receiver }.document(cursor)
        }) {
            receiver.damage(damage);
        }
        return;
    }
    let (mut messages, mut place) = (Messages::new(chunk.bytes, chunk.encoding), 0);
    let torn = |place, cause: &str| Damage { position: position(chunk, place), cause: cause.into(), harm: Harm::Torn };
    for message in messages.by_ref() {
        record.reset();
        if protobuf::read_request(message, record, span, receiver, place).is_none() {
            receiver.damage(torn(place, "not a valid OTLP protobuf message"));
        }
        place += 1;
    }
    if !messages.rest().is_empty() {
        receiver.damage(torn(place, "the protobuf message is cut off or malformed"));
    }
}
