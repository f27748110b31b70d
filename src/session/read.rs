//! The objects that an adapter's `events` gives, checked and packed. This is the parallel part.

use super::event::{Call, CallOutcome, End, Event, Extent, Header, Labels, Reply, Tokens, first_text};
use super::members::Members;
use crate::adapter::{Adapter, Definition, Failure, Filtered, Reading};
use crate::filter::Fault;
use crate::json::{self, Value};
use crate::row::Status;
use crate::span::Span;
use crate::time::read_time;
use bumpalo::Bump;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const USUAL_ARGS_BYTES: usize = 256;

/// What events were made from.
#[derive(Clone, Copy)]
pub enum Record<'r, 'a> {
    /// A span, which gets its own row.
    Span(&'r Span<'a>),
    Log(&'r Span<'a>),
    Document {
        value: Value<'a>,
        is_first_in_array: bool,
    },
}

/// Packs the events of one record.
pub struct Recorder<'r, 'a> {
    pub adapter: &'r Adapter,
    pub with_results: bool,
    pub record: Record<'r, 'a>,
    pub arena: &'a Bump,
}

fn bad_event(fault: &'static str) -> Failure<'static> {
    Definition::Events.failed(Fault(fault))
}

impl<'r, 'a> Recorder<'r, 'a> {
    /// Appends `events` to `out`. `is_cut` says that their adapter stopped before the end of the record.
    pub fn pack(&self, events: &[Value<'a>], is_cut: bool, out: &mut Vec<u8>) -> Filtered<'r, ()> {
        let mut has_session = false;
        for &object in events {
            let Some(event) = self.event(object)? else { continue };
            has_session |= matches!(event, Event::Session(_));
            if !has_session && !matches!(event, Event::Piece { .. } | Event::View { .. }) {
                return Err(bad_event("gives an event before the one of kind session"));
            }
            event.pack(out);
        }
        if has_session && is_cut {
            Event::Unread.pack(out);
        }
        if has_session && let Record::Span(span) = self.record {
            Event::Span { trace_id: span.trace_id, span_id: span.span_id }.pack(out);
        }
        Ok(())
    }

    fn text(&self, value: Value<'a>) -> &'a [u8] {
        value.label(self.arena)
    }

    fn key(&self, value: Value<'a>) -> u64 {
        xxh3_64(self.text(value))
    }

    /// The event that an object stands for. One that lacks what it would tell stands for none.
    fn event(&self, object: Value<'a>) -> Filtered<'r, Option<Event<'a>>> {
        let given = &mut Members::default();
        given.read(object).map_err(|_| bad_event("gives an event with a key that no event has"))?;
        let time = if given.time.is_null() { None } else { read_time(given.time).filter(|&time| time != 0) };
        Ok(Some(match self.text(given.kind) {
            b"" if matches!(object, Value::Object([])) => return Ok(None),
            b"session" => Event::Session(self.header(given)?),
            b"start" => Event::Start,
            b"prompt" => Event::Prompt { time },
            b"reply" => Event::Reply(Reply {
                id: self.text(given.id),
                model: self.text(given.model),
                start: start(given, time),
                end: time,
                tokens: tokens(given),
                has_failed: given.failed.is_truthy(),
            }),
            b"call" => Event::Call(self.call(given, time)?),
            b"result" => Event::Result {
                id: self.text(given.id),
                name: self.text(given.name),
                outcome: self.outcome(given, time)?,
            },
            b"end" => Event::End(End {
                time,
                has_failed: given.failed.is_truthy(),
                is_last: given.last.is_truthy(),
                tokens: tokens(given),
            }),
            b"number" if given.shared.is_truthy() => Event::SharedCounter { counter: self.key(given.of) },
            b"number" => {
                let Some(number) = given.number.to_i64() else { return Ok(None) };
                Event::Number { counter: self.key(given.of), number, from: given.from.to_i64().unwrap_or(0) }
            }
            b"tally" => Event::Tally { counter: self.key(given.of) },
            b"total" => {
                let Some(count) = given.count.to_u64() else { return Ok(None) };
                Event::Total { counter: self.key(given.of), thread: self.text(given.thread), count }
            }
            b"link" => {
                Event::Link { id: self.key(given.id), after: given.after.is_truthy().then(|| self.key(given.after)) }
            }
            b"unread" if !given.within.is_null() && !self.has_unread_member(given) => return Ok(None),
            b"unread" => Event::Unread,
            b"span_event" => Event::Piece { span: self.key(given.of), json: self.json(given.event) },
            b"span" => Event::View { span: self.key(given.of), json: self.json(given.view) },
            _ => return Err(bad_event("gives an event of no known kind")),
        }))
    }

    /// Whether `within` has, outside the members in `except`, a key with one of `words` in it.
    fn has_unread_member(&self, given: &Members<'a>) -> bool {
        let is_read = |key: &[u8]| self.text(given.except).split(|&byte| byte == b' ').any(|read| read == key);
        let mut members = given.within.members().iter();
        members.any(|&(key, value)| is_filled(value) && !is_read(key) && is_named(key, value, self.text(given.words)))
    }

    fn header(&self, given: &Members<'a>) -> Filtered<'r, Header<'a>> {
        let is_first_in_array = matches!(self.record, Record::Document { is_first_in_array: true, .. });
        let extent = match self.text(given.extent) {
            b"" => Extent::Part,
            b"item" if is_first_in_array => Extent::FirstItem,
            b"item" => Extent::Item,
            b"whole" => Extent::Whole,
            _ => return Err(bad_event("gives an extent that is neither whole nor item")),
        };
        let labels = Labels {
            name: self.text(given.name),
            case: self.text(given.case),
            passed: (!given.passed.is_null()).then(|| given.passed.is_truthy()),
            ..Labels::default()
        };
        Ok(Header {
            id: self.text(given.id),
            source: self.text(given.source),
            thread: self.text(given.thread),
            agent: self.text(given.agent),
            model: self.text(given.model),
            extent,
            digest: digest(given.digest, 0),
            marks_start: given.marks_start.is_truthy(),
            marks_end: given.marks_end.is_truthy(),
            is_sketch: given.sketch.is_truthy(),
            labels: self.users_labels()?.or(labels),
        })
    }

    /// What the user's flags say, and a log record's attributes. To flags, a document is a span's attributes.
    fn users_labels(&self) -> Filtered<'r, Labels<'a>> {
        let is_given = |definition| self.adapter.is_users_own(definition);
        let has_flags = is_given(Definition::RunId) || is_given(Definition::Case) || !self.adapter.fields.is_empty();
        let span = match self.record {
            Record::Log(span) => *span,
            Record::Document { value, .. } if has_flags => Span { attributes: value.members(), ..Span::EMPTY },
            Record::Document { .. } | Record::Span(_) => return Ok(Labels::default()),
        };
        let reading = Reading::new(self.adapter, &span, self.arena);
        let label = |own, default| -> Filtered<'r, &'a [u8]> {
            // A document's own `run_id` may well be that of a whole experiment.
            let counts = is_given(own) || matches!(self.record, Record::Log(_));
            Ok(if counts { first_text(reading.label(own)?, reading.label(default)?) } else { &[] })
        };
        Ok(Labels {
            run_id: label(Definition::RunId, Definition::DefaultRunId)?,
            case: label(Definition::Case, Definition::DefaultCase)?,
            columns: self.columns(&reading),
            ..Labels::default()
        })
    }

    /// The user's columns that have a value for the record. A filter need not fit every record.
    fn columns(&self, reading: &Reading<'_, 'a>) -> &'a [u8] {
        let mut columns = Vec::new();
        for (key, filter) in &self.adapter.fields {
            let value = filter.value(&reading.run).unwrap_or_default();
            if !value.is_null() {
                columns.push((key.as_bytes(), value));
            }
        }
        if columns.is_empty() { &[] } else { self.json(Value::Object(&columns)) }
    }

    fn call(&self, given: &Members<'a>, time: Option<u64>) -> Filtered<'r, Call<'a>> {
        let mut written = Vec::with_capacity(USUAL_ARGS_BYTES);
        let known = self.bodies().write_given_args(&mut written, self.text(given.args_state), || Ok(given.args))?;
        Ok(Call {
            id: self.text(given.id),
            name: self.text(given.name),
            args: known.map(|()| &*self.arena.alloc_slice_copy(&written)),
            hint: if known.is_ok() { &[] } else { self.text(given.hint) },
            reply: self.text(given.reply),
            starts_agent: self.text(given.starts_agent),
            start: start(given, time),
            outcome: if given.status.is_null() { None } else { Some(self.outcome(given, time)?) },
        })
    }

    fn outcome(&self, given: &Members<'a>, time: Option<u64>) -> Filtered<'r, CallOutcome<'a>> {
        let mut result = Vec::new();
        if self.with_results {
            self.bodies().write_given_result(&mut result, given.result)?;
        }
        Ok(CallOutcome {
            // A word of another vocabulary, such as `cancelled`, is no success.
            status: Status::read(given.status).unwrap_or(Status::Error),
            result: self.arena.alloc_slice_copy(&result),
            thread: self.text(given.thread),
            time,
        })
    }

    /// What decodes bodies and finds placeholders in them, as for a span of no convention.
    fn bodies(&self) -> Reading<'r, 'a> {
        Reading::new(self.adapter, &Span::EMPTY, self.arena)
    }

    fn json(&self, value: Value) -> &'a [u8] {
        self.arena.alloc_slice_copy(&json::to_vec(value))
    }
}

/// Whether a value is a list or an object with something in it.
fn is_filled(value: Value) -> bool {
    matches!(value, Value::Array([_, ..]) | Value::Object([_, ..]) | Value::LongArray(_))
}

/// Whether a key, or that of a filled value beneath it, has one of `words` in it. Only letters count, in any case.
fn is_named(key: &[u8], value: Value, words: &[u8]) -> bool {
    let letters: Vec<u8> = key.iter().filter(|byte| byte.is_ascii_alphabetic()).map(u8::to_ascii_lowercase).collect();
    let items = value.items().iter().map(|&item| (&b""[..], item));
    let mut beneath = value.members().iter().copied().chain(items).filter(|&(_, inner)| is_filled(inner));
    words.split(|&byte| byte == b' ').any(|word| memchr::memmem::find(&letters, word).is_some())
        || beneath.any(|(key, inner)| is_named(key, inner, words))
}

/// When something began that took `duration_ms` until `end`.
fn start(given: &Members, end: Option<u64>) -> Option<u64> {
    let duration = given.duration_ms.to_u64().unwrap_or(0);
    end.map(|end| end.saturating_sub(duration.saturating_mul(1_000_000)))
}

/// Each figure is a number, or a list of numbers to be summed.
fn tokens(given: &Members) -> Tokens {
    let count = |figure| match figure {
        Value::Array(parts) => parts.iter().filter_map(|part| part.to_u64()).reduce(u64::saturating_add),
        _ => figure.to_u64(),
    };
    Tokens { input: count(given.input_tokens), output: count(given.output_tokens) }
}

/// A hash of what a value says, however it is laid out.
fn digest(value: Value, seed: u64) -> u64 {
    match value {
        Value::Array(items) => items.iter().fold(seed, |seed, item| digest(*item, seed)),
        Value::Object(members) => members.iter().fold(seed, |seed, (_, inner)| digest(*inner, seed)),
        Value::LongArray(text) => xxh3_64_with_seed(text, seed),
        Value::Null | Value::False => seed,
        _ => xxh3_64_with_seed(value.spelling().unwrap_or_default(), seed),
    }
}
