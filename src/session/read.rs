//! The objects that an adapter's `events` gives, checked and packed. This is the parallel part.

use super::event::{Call, End, Event, Extent, Header, Labels, Outcome, Reply, Tokens};
use crate::adapter::{Adapter, Definition, Failure, Filtered, Reading};
use crate::filter::Fault;
use crate::json::{ObjectWriter, Value, write_value};
use crate::row::Status;
use crate::span::{Span, read_time};
use bumpalo::Bump;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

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

    fn text(&self, object: Value<'a>, key: &str) -> &'a [u8] {
        object.get(key).label(self.arena)
    }

    /// The event that an object stands for. One that lacks what it would tell stands for none.
    fn event(&self, object: Value<'a>) -> Filtered<'r, Option<Event<'a>>> {
        let text = |key| self.text(object, key);
        let flag = |key| object.get(key).is_truthy();
        let counter = || xxh3_64(text("of"));
        Ok(Some(match text("kind") {
            b"" if matches!(object, Value::Object([])) => return Ok(None),
            b"session" => Event::Session(self.header(object)?),
            b"start" => Event::Start,
            b"prompt" => Event::Prompt { time: time(object) },
            b"reply" => Event::Reply(Reply {
                id: text("id"),
                model: text("model"),
                start: start(object),
                end: time(object),
                tokens: tokens(object),
                has_failed: flag("failed"),
            }),
            b"call" => Event::Call(self.call(object)?),
            b"result" => Event::Result { id: text("id"), name: text("name"), outcome: self.outcome(object)? },
            b"end" => Event::End(End {
                time: time(object),
                has_failed: flag("failed"),
                is_last: flag("last"),
                tokens: tokens(object),
            }),
            b"number" if flag("shared") => Event::SharedCounter { counter: counter() },
            b"number" => {
                let Some(number) = object.get("number").to_i64() else { return Ok(None) };
                Event::Number { counter: counter(), number, from: object.get("from").to_i64().unwrap_or(0) }
            }
            b"tally" => Event::Tally { counter: counter() },
            b"total" => {
                let Some(count) = object.get("count").to_u64() else { return Ok(None) };
                Event::Total { counter: counter(), thread: text("thread"), count }
            }
            b"link" => Event::Link { id: xxh3_64(text("id")), after: flag("after").then(|| xxh3_64(text("after"))) },
            b"unread" => Event::Unread,
            b"span_event" => Event::Piece { span: counter(), json: self.json(object.get("event")) },
            b"span" => Event::View { span: counter(), json: self.json(object.get("view")) },
            _ => return Err(bad_event("gives an event of no known kind")),
        }))
    }

    fn header(&self, object: Value<'a>) -> Filtered<'r, Header<'a>> {
        let text = |key| self.text(object, key);
        let is_first_in_array = matches!(self.record, Record::Document { is_first_in_array: true, .. });
        let extent = match text("extent") {
            b"whole" => Extent::Whole,
            b"item" if is_first_in_array => Extent::FirstItem,
            b"item" | b"" => Extent::Part,
            _ => return Err(bad_event("gives an extent that is neither whole nor item")),
        };
        let passed = object.get("passed");
        let labels = Labels {
            name: text("name"),
            case: text("case"),
            passed: (!passed.is_null()).then(|| passed.is_truthy()),
            ..Labels::default()
        };
        Ok(Header {
            id: text("id"),
            source: text("source"),
            thread: text("thread"),
            agent: text("agent"),
            model: text("model"),
            extent,
            digest: digest(object.get("digest"), 0),
            marks_start: object.get("marks_start").is_truthy(),
            marks_end: object.get("marks_end").is_truthy(),
            is_sketch: object.get("sketch").is_truthy(),
            labels: self.users_labels()?.or(labels),
        })
    }

    /// What the user's flags and resource attributes say. To them a document is a span's attributes.
    fn users_labels(&self) -> Filtered<'r, Labels<'a>> {
        let has_flags = !self.adapter.fields.is_empty()
            || [Definition::RunId, Definition::Case].into_iter().any(|it| self.adapter.is_users_own(it));
        let span = match self.record {
            Record::Log(span) => *span,
            Record::Document { value, .. } if has_flags => Span { attributes: value.members(), ..Span::EMPTY },
            Record::Document { .. } | Record::Span(_) => return Ok(Labels::default()),
        };
        let reading = Reading::new(self.adapter, &span, self.arena);
        let label = |own: Definition, default: Definition| match self.record {
            Record::Document { .. } if !self.adapter.is_users_own(own) => Ok(&[][..]),
            _ => reading.label(own).and_then(|text| if text.is_empty() { reading.label(default) } else { Ok(text) }),
        };
        let values =
            self.adapter.fields.iter().map(|(key, filter)| (key, filter.value(&reading.run).unwrap_or_default()));
        let mut columns = Vec::new();
        let mut values = values.filter(|(_, value)| !value.is_null()).peekable();
        if values.peek().is_some() {
            let mut object = ObjectWriter::open(&mut columns);
            values.for_each(|(key, value)| _ = object.value(key, value));
            object.close();
        }
        Ok(Labels {
            run_id: label(Definition::RunId, Definition::DefaultRunId)?,
            case: label(Definition::Case, Definition::DefaultCase)?,
            columns: self.arena.alloc_slice_copy(&columns),
            ..Labels::default()
        })
    }

    fn call(&self, object: Value<'a>) -> Filtered<'r, Call<'a>> {
        let text = |key| self.text(object, key);
        let mut written = Vec::new();
        let known = self.bodies().write_given_args(&mut written, text("args_state"), || Ok(object.get("args")))?;
        let is_over = !object.get("status").is_null();
        Ok(Call {
            id: text("id"),
            name: text("name"),
            args: known.map(|()| &*self.arena.alloc_slice_copy(&written)),
            hint: if known.is_ok() { &[] } else { text("hint") },
            reply: text("reply"),
            starts_agent: text("starts_agent"),
            start: start(object),
            outcome: if is_over { Some(self.outcome(object)?) } else { None },
        })
    }

    fn outcome(&self, object: Value<'a>) -> Filtered<'r, Outcome<'a>> {
        let mut result = Vec::new();
        if self.with_results {
            self.bodies().write_given_result(&mut result, object.get("result"))?;
        }
        Ok(Outcome {
            // A word of another vocabulary, such as `cancelled`, is no success.
            status: Status::read(object.get("status")).unwrap_or(Status::Error),
            result: self.arena.alloc_slice_copy(&result),
            thread: self.text(object, "thread"),
            time: time(object),
        })
    }

    /// What decodes bodies and finds placeholders in them, as for a span of no convention.
    fn bodies(&self) -> Reading<'r, 'a> {
        Reading::new(self.adapter, &Span::EMPTY, self.arena)
    }

    fn json(&self, value: Value) -> &'a [u8] {
        let mut text = Vec::new();
        let _approximate = write_value(&mut text, value);
        self.arena.alloc_slice_copy(&text)
    }
}

fn time(object: Value) -> Option<u64> {
    let time = object.get("time");
    if time.is_null() { None } else { read_time(time).filter(|&time| time != 0) }
}

/// When something began that took `duration_ms` until its `time`.
fn start(object: Value) -> Option<u64> {
    let duration = object.get("duration_ms").to_u64().unwrap_or(0);
    time(object).map(|end| end.saturating_sub(duration.saturating_mul(1_000_000)))
}

/// Each figure is a number, or a list of numbers to be summed.
fn tokens(object: Value) -> Tokens {
    let count = |key| match object.get(key) {
        Value::Array(parts) => parts.iter().filter_map(|part| part.to_u64()).reduce(u64::saturating_add),
        figure => figure.to_u64(),
    };
    Tokens { input: count("input_tokens"), output: count("output_tokens") }
}

/// A hash of what a value says, however it is laid out.
fn digest(value: Value, seed: u64) -> u64 {
    match value {
        Value::Array(items) => items.iter().fold(seed, |seed, item| digest(*item, seed)),
        Value::Object(members) => members.iter().fold(seed, |seed, (_, inner)| digest(*inner, seed)),
        Value::Null | Value::False => seed,
        _ => xxh3_64_with_seed(value.spelling().unwrap_or_default(), seed),
    }
}
