//! OTLP's messages: the number, the JSON name and the type of each field, stated once.
//!
//! The source is `opentelemetry/proto/{common,resource,trace,logs}/v1`.

/// A type of message.
pub struct Message(pub &'static [Declaration]);

impl Message {
    /// The field that has this number on the wire.
    #[inline]
    pub fn field(&self, number: u32) -> Option<&'static Declaration> {
        let number = if number == OLD_SCOPES && self.is_resource_group() { resource_spans::SCOPES } else { number };
        self.0.iter().find(|declared| declared.number == number)
    }

    fn is_resource_group(&self) -> bool {
        std::ptr::eq(self, &resource_spans::MESSAGE) || std::ptr::eq(self, &resource_logs::MESSAGE)
    }
}

/// A field of a message.
pub struct Declaration {
    pub number: u32,
    pub json_name: &'static str,
    pub holds: Type,
}

/// What a field holds.
#[derive(Clone, Copy)]
pub enum Type {
    Text,
    /// Bytes that JSON spells in hex.
    Id,
    /// Bytes that JSON spells in base64.
    Binary,
    Boolean,
    /// A count or an enumeration.
    Count,
    Integer,
    Double,
    Time,
    Flags,
    /// Any number of strings.
    Texts,
    One(&'static Message),
    Many(&'static Message),
}

/// Makes a module for each message, with a constant for each field's number and the table `MESSAGE`.
macro_rules! messages {
    ($($module:ident { $($field:ident = $number:literal, $json_name:literal, $holds:expr;)* })*) => {$(
        pub mod $module {
            use super::{Type::*, *};
            $(pub const $field: u32 = $number;)*
            pub static MESSAGE: Message =
                Message(&[$(Declaration { number: $field, json_name: $json_name, holds: $holds }),*]);
        }
    )*};
}

messages! {
    any_value {
        STRING = 1, "stringValue", Text;
        BOOL = 2, "boolValue", Boolean;
        INT = 3, "intValue", Integer;
        DOUBLE = 4, "doubleValue", Double;
        ARRAY = 5, "arrayValue", One(&array::MESSAGE);
        KEY_VALUE_LIST = 6, "kvlistValue", One(&key_value_list::MESSAGE);
        BYTES = 7, "bytesValue", Binary;
    }
    array {
        VALUES = 1, "values", Many(&any_value::MESSAGE);
    }
    key_value_list {
        VALUES = 1, "values", Many(&key_value::MESSAGE);
    }
    key_value {
        KEY = 1, "key", Text;
        VALUE = 2, "value", One(&any_value::MESSAGE);
    }
    resource {
        ATTRIBUTES = 1, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 2, "droppedAttributesCount", Count;
        ENTITIES = 3, "entityRefs", Many(&entity::MESSAGE);
    }
    entity {
        SCHEMA_URL = 1, "schemaUrl", Text;
        TYPE = 2, "type", Text;
        ID_KEYS = 3, "idKeys", Texts;
        DESCRIPTION_KEYS = 4, "descriptionKeys", Texts;
    }
    scope {
        NAME = 1, "name", Text;
        VERSION = 2, "version", Text;
        ATTRIBUTES = 3, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 4, "droppedAttributesCount", Count;
    }

    trace_request {
        RESOURCES = 1, "resourceSpans", Many(&resource_spans::MESSAGE);
    }
    resource_spans {
        RESOURCE = 1, "resource", One(&resource::MESSAGE);
        SCOPES = 2, "scopeSpans", Many(&scope_spans::MESSAGE);
        SCHEMA_URL = 3, "schemaUrl", Text;
    }
    scope_spans {
        SCOPE = 1, "scope", One(&scope::MESSAGE);
        SPANS = 2, "spans", Many(&span::MESSAGE);
        SCHEMA_URL = 3, "schemaUrl", Text;
    }
    span {
        TRACE_ID = 1, "traceId", Id;
        SPAN_ID = 2, "spanId", Id;
        TRACE_STATE = 3, "traceState", Text;
        PARENT_ID = 4, "parentSpanId", Id;
        NAME = 5, "name", Text;
        KIND = 6, "kind", Count;
        START = 7, "startTimeUnixNano", Time;
        END = 8, "endTimeUnixNano", Time;
        ATTRIBUTES = 9, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 10, "droppedAttributesCount", Count;
        EVENTS = 11, "events", Many(&event::MESSAGE);
        DROPPED_EVENTS = 12, "droppedEventsCount", Count;
        LINKS = 13, "links", Many(&link::MESSAGE);
        DROPPED_LINKS = 14, "droppedLinksCount", Count;
        STATUS = 15, "status", One(&status::MESSAGE);
        FLAGS = 16, "flags", Flags;
    }
    event {
        TIME = 1, "timeUnixNano", Time;
        NAME = 2, "name", Text;
        ATTRIBUTES = 3, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 4, "droppedAttributesCount", Count;
    }
    link {
        TRACE_ID = 1, "traceId", Id;
        SPAN_ID = 2, "spanId", Id;
        TRACE_STATE = 3, "traceState", Text;
        ATTRIBUTES = 4, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 5, "droppedAttributesCount", Count;
        FLAGS = 6, "flags", Flags;
    }
    status {
        DESCRIPTION = 2, "message", Text;
        CODE = 3, "code", Count;
    }

    log_request {
        RESOURCES = 1, "resourceLogs", Many(&resource_logs::MESSAGE);
    }
    resource_logs {
        RESOURCE = 1, "resource", One(&resource::MESSAGE);
        SCOPES = 2, "scopeLogs", Many(&scope_logs::MESSAGE);
        SCHEMA_URL = 3, "schemaUrl", Text;
    }
    scope_logs {
        SCOPE = 1, "scope", One(&scope::MESSAGE);
        RECORDS = 2, "logRecords", Many(&log_record::MESSAGE);
        SCHEMA_URL = 3, "schemaUrl", Text;
    }
    log_record {
        TIME = 1, "timeUnixNano", Time;
        SEVERITY = 2, "severityNumber", Count;
        SEVERITY_TEXT = 3, "severityText", Text;
        BODY = 5, "body", One(&any_value::MESSAGE);
        ATTRIBUTES = 6, "attributes", Many(&key_value::MESSAGE);
        DROPPED_ATTRIBUTES = 7, "droppedAttributesCount", Count;
        FLAGS = 8, "flags", Flags;
        TRACE_ID = 9, "traceId", Id;
        SPAN_ID = 10, "spanId", Id;
        OBSERVED_TIME = 11, "observedTimeUnixNano", Time;
        EVENT_NAME = 12, "eventName", Text;
    }
}

/// The number that a resource's list of scopes had before OTLP 1.0.
pub const OLD_SCOPES: u32 = 1000;
