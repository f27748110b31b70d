//! The span view: what filters see, whatever the wire format was.
//!
//! Every spelling of an id, a time, a kind or a status is settled here, once.

use crate::json::{Member, Value, masks, parse};
use crate::row::Status;
use crate::time::{from_halves, in_any_unit, read_time};
use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// Bytes in a trace id.
pub const TRACE_ID_BYTES: usize = 16;
/// Bytes in a span id.
pub const SPAN_ID_BYTES: usize = 8;
/// In a span's flags: its parent lives in another process.
pub const REMOTE_PARENT: u64 = 0x200;

/// One span. An id that is absent or invalid is empty, and an unknown time is zero.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    pub trace_id: &'a [u8],
    pub span_id: &'a [u8],
    pub parent_id: &'a [u8],
    pub name: &'a [u8],
    pub kind: u8,
    pub flags: u64,
    pub start_ns: u64,
    pub end_ns: u64,
    pub status: Status,
    pub status_message: Value<'a>,
    pub attributes: &'a [Member<'a>],
    pub has_unreadable_attributes: bool,
    /// How many attributes the producer left out, as a rule because of a limit.
    pub dropped_attributes: u64,
    pub resource: &'a [Member<'a>],
    pub scope: &'a [u8],
    pub events: &'a [Value<'a>],
    pub links: &'a [Value<'a>],
}

/// Reads one key of the view from a span.
pub type Getter = for<'a> fn(&Span<'a>, &'a Bump) -> Value<'a>;

/// The keys of the view, in order.
pub const VIEW: [(&str, Getter); 15] = [
    ("trace_id", |span, _| Value::text_or_null(span.trace_id)),
    ("span_id", |span, _| Value::text_or_null(span.span_id)),
    ("parent_id", |span, _| Value::text_or_null(span.parent_id)),
    ("name", |span, _| Value::text(span.name)),
    ("kind", |span, arena| Value::integer(span.kind, arena)),
    ("flags", |span, arena| Value::integer(span.flags, arena)),
    ("start_ns", |span, arena| Value::integer(span.start_ns, arena)),
    ("end_ns", |span, arena| Value::integer(span.end_ns, arena)),
    ("status", |span, arena| {
        let code = Value::integer(span.status as u8, arena);
        Value::object([("code", code), ("message", span.status_message.or(Value::text(b"")))], arena)
    }),
    ("attributes", |span, _| Value::Object(span.attributes)),
    ("dropped_attributes", |span, arena| Value::integer(span.dropped_attributes, arena)),
    ("resource", |span, _| Value::Object(span.resource)),
    ("scope", |span, _| Value::text(span.scope)),
    ("events", |span, _| Value::Array(span.events)),
    ("links", |span, _| Value::Array(span.links)),
];

impl<'a> Span<'a> {
    /// A span of which nothing is known.
    pub const EMPTY: Self = Self {
        trace_id: &[],
        span_id: &[],
        parent_id: &[],
        name: &[],
        kind: 0,
        flags: 0,
        start_ns: 0,
        end_ns: 0,
        status: Status::Unset,
        status_message: Value::Null,
        attributes: &[],
        has_unreadable_attributes: false,
        dropped_attributes: 0,
        resource: &[],
        scope: &[],
        events: &[],
        links: &[],
    };

    /// The whole view as one value.
    pub fn view(&self, arena: &'a Bump) -> Value<'a> {
        Value::object(VIEW.map(|(key, get)| (key, get(self, arena))), arena)
    }

    /// The span that a container adapter describes.
    pub fn from_view(view: Value<'a>, arena: &'a Bump) -> Self {
        let mut span = Self::EMPTY;
        for &(key, value) in view.members() {
            span.set(key, value, arena);
        }
        span
    }

    /// Sets a field by its name in the view or in OTLP. Other keys are ignored.
    #[inline(always)]
    pub fn set(&mut self, key: &[u8], value: Value<'a>, arena: &'a Bump) {
        match key {
            b"traceId" | b"trace_id" => self.trace_id = id(value, TRACE_ID_BYTES, arena),
            b"spanId" | b"span_id" => self.span_id = id(value, SPAN_ID_BYTES, arena),
            b"parentSpanId" | b"parent_span_id" | b"parent_id" => self.parent_id = id(value, SPAN_ID_BYTES, arena),
            b"name" => self.name = value.label(arena),
            b"kind" => self.kind = kind(value.label(arena)),
            b"flags" => self.flags = value.to_u64().unwrap_or(0),
            b"startTimeUnixNano" | b"start_time_unix_nano" | b"start_ns" => {
                self.start_ns = read_time(value).unwrap_or(0)
            }
            b"endTimeUnixNano" | b"end_time_unix_nano" | b"end_ns" => self.end_ns = read_time(value).unwrap_or(0),
            b"start_time" => self.start_ns = in_any_unit(value).unwrap_or(self.start_ns),
            b"end_time" => self.end_ns = in_any_unit(value).unwrap_or(self.end_ns),
            b"status" => {
                // A word of another vocabulary, such as `CANCELLED`, is no success.
                self.status = Status::read(value).unwrap_or(Status::Error);
                self.status_message = value.get("message").or(value.get("description"));
            }
            b"attributes" => {
                // Trace stores keep them in a column of JSON text.
                let value = if let Value::String(text) = value {
                    parse(text.bytes(arena), arena).unwrap_or(value)
                } else {
                    value
                };
                self.has_unreadable_attributes = !matches!(value, Value::Null | Value::Array(_) | Value::Object(_));
                self.attributes = attributes(value, arena);
            }
            b"droppedAttributesCount" | b"dropped_attributes_count" | b"dropped_attributes" => {
                self.dropped_attributes = value.to_u64().unwrap_or(0)
            }
            b"resource" => self.resource = attributes(value, arena),
            b"scope" => self.scope = value.get("name").or(value).label(arena),
            b"events" => {
                self.events = arena.alloc_slice_fill_iter(value.items().iter().map(|item| {
                    event(item.get("name").label(arena), attributes(item.get("attributes"), arena), arena)
                }));
            }
            b"links" => {
                let targets = value.items().iter().map(|item| Span::from_view(*item, arena).as_link(arena));
                self.links = arena.alloc_slice_fill_iter(targets);
            }
            _ => {}
        }
    }

    /// The view of a link that has this span's ids and attributes.
    pub fn as_link(&self, arena: &'a Bump) -> Value<'a> {
        let (trace_id, span_id) = (Value::text_or_null(self.trace_id), Value::text_or_null(self.span_id));
        Value::object(
            [("trace_id", trace_id), ("span_id", span_id), ("attributes", Value::Object(self.attributes))],
            arena,
        )
    }
}

/// The view of an event.
pub fn event<'a>(name: &'a [u8], attributes: &'a [Member<'a>], arena: &'a Bump) -> Value<'a> {
    Value::object([("name", Value::text(name)), ("attributes", Value::Object(attributes))], arena)
}

/// Whether `id` is lower-case hex for `bytes` bytes.
#[inline(always)]
pub fn is_hex_id(id: &[u8], bytes: usize) -> bool {
    id.len() == 2 * bytes && masks::all(id, |lane| masks::within(lane, b'0', b'9') | masks::within(lane, b'a', b'f'))
}

/// An id from its bytes. All zeros is OTLP's way to say "none".
#[inline]
pub fn id_from_bytes<'a>(bytes: &[u8], arena: &'a Bump) -> &'a [u8] {
    if bytes.iter().all(|&byte| byte == 0) {
        return &[];
    }
    let hex = arena.alloc_slice_fill_copy(2 * bytes.len(), 0);
    let _fits = const_hex::encode_to_slice(bytes, hex);
    hex
}

/// An id as lower-case hex, from hex, base64, an integer or a Node buffer. Other text stays as it is.
#[inline(always)]
fn id<'a>(value: Value<'a>, bytes: usize, arena: &'a Bump) -> &'a [u8] {
    match value {
        Value::String(text) if is_hex_id(text.raw(), bytes) && text.raw().iter().any(|&digit| digit != b'0') => {
            text.raw()
        }
        _ => unusual_id(value, bytes, arena),
    }
}

#[cold]
fn unusual_id<'a>(value: Value<'a>, bytes: usize, arena: &'a Bump) -> &'a [u8] {
    let text = value.label(arena);
    let digits = text.strip_prefix(b"0x").unwrap_or(text);
    match value {
        Value::Number(_) if let Some(number) = value.to_number::<u128>() => {
            id_from_bytes(&number.to_be_bytes()[TRACE_ID_BYTES - bytes..], arena)
        }
        Value::Object(_) => {
            let octets: Vec<u8> = value.get("data").items().iter().filter_map(|octet| octet.to_number()).collect();
            id_from_bytes(&octets, arena)
        }
        _ if digits.iter().all(|&digit| digit == b'0') => &[],
        _ if digits.iter().all(u8::is_ascii_hexdigit) => {
            arena.alloc_slice_fill_iter(digits.iter().map(u8::to_ascii_lowercase))
        }
        _ if let Some(decoded) = from_base64(text).filter(|decoded| decoded.len() == bytes) => {
            id_from_bytes(&decoded, arena)
        }
        _ => text,
    }
}

fn from_base64(text: &[u8]) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    [base64::alphabet::STANDARD, base64::alphabet::URL_SAFE]
        .iter()
        .find_map(|alphabet| GeneralPurpose::new(alphabet, config).decode(text).ok())
}

#[inline]
fn kind(spelling: &[u8]) -> u8 {
    if let [digit @ b'0'..=b'5'] = spelling {
        return digit - b'0';
    }
    let word = spelling.rsplit(|byte| matches!(byte, b'_' | b'.')).next().unwrap_or_default();
    let names = ["internal", "server", "client", "producer", "consumer"];
    names.iter().position(|name| word.eq_ignore_ascii_case(name.as_bytes())).map_or(0, |index| index as u8 + 1)
}

/// Attributes from a plain map, or from a list of `{key, value}` as OTLP and Jaeger write it.
pub fn attributes<'a>(value: Value<'a>, arena: &'a Bump) -> &'a [Member<'a>] {
    let Value::Array(pairs) = value else {
        return value.members();
    };
    ArenaVec::from_iter_in(pairs.iter().map(|pair| attribute(*pair, arena)), arena).into_bump_slice()
}

/// One attribute from its `{key, value}` pair, or from JavaScript's `[key, value]`.
pub fn attribute<'a>(pair: Value<'a>, arena: &'a Bump) -> Member<'a> {
    match pair {
        Value::Array([key, value]) => (key.label(arena), *value),
        _ => (pair.get("key").label(arena), any_value(pair.get("value"), arena)),
    }
}

/// The plain value inside OTLP's `AnyValue`. A value of another shape is plain already.
pub fn any_value<'a>(wrapper: Value<'a>, arena: &'a Bump) -> Value<'a> {
    let Value::Object(members) = wrapper else {
        return wrapper;
    };
    match members.iter().find(|(_, inner)| !inner.is_null()) {
        Some(&(kind, inner)) => typed_value(kind, inner, arena).unwrap_or(wrapper),
        None => Value::Null,
    }
}

/// The plain value for one member of an `AnyValue`, if `kind` names one.
#[inline(always)]
pub fn typed_value<'a>(kind: &[u8], inner: Value<'a>, arena: &'a Bump) -> Option<Value<'a>> {
    Some(match kind {
        b"stringValue" | b"string_value" | b"boolValue" | b"bool_value" | b"bytesValue" | b"bytes_value" => inner,
        b"intValue" | b"int_value" => match inner.label(arena) {
            digits @ [b'1'..=b'9', ..] if digits.iter().all(u8::is_ascii_digit) => Value::Number(digits),
            _ if let Some(integer) = inner.to_number().or_else(|| from_halves(inner)) => Value::integer(integer, arena),
            _ => inner.to_number().map_or(inner, |float| Value::float(float, arena)),
        },
        b"doubleValue" | b"double_value" => inner.to_number().map_or(inner, |float| Value::float(float, arena)),
        b"arrayValue" | b"array_value" => {
            let items = inner.get("values").items().iter();
            Value::Array(arena.alloc_slice_fill_iter(items.map(|item| any_value(*item, arena))))
        }
        b"kvlistValue" | b"kvlist_value" => Value::Object(attributes(inner.get("values"), arena)),
        b"stringValueStrindex" | b"string_value_strindex" => Value::Null,
        _ => return None,
    })
}
