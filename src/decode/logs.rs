//! OTLP log records: the view that filters see, and its reader for JSON.
//!
//! A record looks like a span that took no time, so that one set of filters serves both.

use super::Receiver;
use super::json::{Level, RESOURCE, Reader, SCOPE, read_attributes};
use crate::input::envelope;
use crate::json::{Cursor, Parsed, Value};
use crate::span::{self, Span};
use crate::time::read_time;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

const LOG_RESOURCE: Level = Level { is_list: envelope::is_log_scope_list, ..RESOURCE };
const LOG_SCOPE: Level = Level { is_list: envelope::is_log_list, ..SCOPE };

/// The bands of severity, from the lowest. Each has four numbers.
const SEVERITIES: [&str; 6] = ["TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"];

/// One log record.
#[derive(Debug, Clone, Copy)]
pub struct LogRecord<'a> {
    /// Its name is the event's, and its ids are those of the span under which the record was logged.
    /// It starts and ends when the event happened or, failing that, when it was observed.
    pub span: Span<'a>,
    pub body: Value<'a>,
    /// OTLP's severity number, from 1 to 24. It is 0 where the producer gave none.
    pub severity: u8,
}

impl<'a> LogRecord<'a> {
    /// A record that has only what `header` has: a resource and a scope.
    pub(super) fn under(header: Span<'a>) -> Self {
        Self { span: header, body: Value::Null, severity: 0 }
    }

    /// Fills in the time and the name from their second sources, once every field is read.
    pub(super) fn finish(mut self, observed_ns: u64, arena: &'a Bump) -> Self {
        if self.span.start_ns == 0 {
            self.span.start_ns = observed_ns;
        }
        self.span.end_ns = self.span.start_ns;
        if self.span.name.is_empty() {
            self.span.name = Value::Object(self.span.attributes).get("event.name").label(arena);
        }
        self
    }

    /// The view of the span, with `body` and `severity`.
    pub fn view(&self, arena: &'a Bump) -> Value<'a> {
        let mut members = ArenaVec::from_iter_in(self.span.view(arena).members().iter().copied(), arena);
        members.push((b"body", self.body));
        members.push((b"severity", Value::integer(self.severity, arena)));
        Value::Object(members.into_bump_slice())
    }
}

impl<'c, R: Receiver> Reader<'_, 'c, R> {
    /// Reads one item of `resourceLogs`.
    #[inline(never)]
    pub(super) fn log_resource_group(&mut self, cursor: &mut Cursor<'c>) -> Parsed<()> {
        self.group(cursor, &LOG_RESOURCE, |reader, cursor, resource| {
            reader.group(cursor, &LOG_SCOPE, |reader, cursor, scope| {
                reader.span.reset();
                let place = cursor.offset();
                let header = Span { resource: resource.attributes, scope: scope.name, ..Span::EMPTY };
                let record = read_record(cursor, header, reader.span)?;
                reader.receiver.log(&record, reader.span, place);
                Ok(())
            })
        })
    }
}

fn read_record<'a, 'c: 'a>(cursor: &mut Cursor<'c>, header: Span<'a>, arena: &'a Bump) -> Parsed<LogRecord<'a>> {
    let mut record = LogRecord::under(header);
    let mut observed_ns = 0;
    cursor.object(|cursor, key| {
        if key.raw() == b"attributes" && cursor.peek() == b'[' {
            record.span.attributes = read_attributes(cursor, arena)?;
            return Ok(());
        }
        let value = cursor.value(arena)?;
        match key.raw() {
            b"timeUnixNano" | b"time_unix_nano" => record.span.set(b"start_ns", value, arena),
            b"observedTimeUnixNano" | b"observed_time_unix_nano" => observed_ns = read_time(value).unwrap_or(0),
            b"eventName" | b"event_name" => record.span.name = value.label(arena),
            b"body" => record.body = span::any_value(value, arena),
            b"severityNumber" | b"severity_number" => record.severity = severity(value).unwrap_or(0),
            shared_with_spans => record.span.set(shared_with_spans, value, arena),
        }
        Ok(())
    })?;
    Ok(record.finish(observed_ns, arena))
}

/// A severity from its number, or from protobuf's name for it, such as `SEVERITY_NUMBER_WARN2`.
fn severity(value: Value) -> Option<u8> {
    let Some(name) = value.spelling()?.strip_prefix(b"SEVERITY_NUMBER_") else {
        return value.to_number();
    };
    let band = SEVERITIES.iter().position(|band| name.starts_with(band.as_bytes()))?;
    let step = match name {
        [.., digit @ b'2'..=b'4'] => digit - b'0',
        _ => 1,
    };
    Some(4 * band as u8 + step)
}
