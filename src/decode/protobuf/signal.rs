//! Telling spans, log records and metrics apart. Their envelopes are the same on the wire, and a
//! file does not say which it holds, but their fields differ in wire type.

use super::schema::{log_record, span};
use super::wire::Field::{Bytes, Fixed32, Fixed64, Varint};
use super::wire::fields;
use crate::span::{SPAN_ID_BYTES, TRACE_ID_BYTES};

/// A kind of telemetry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Traces,
    Logs,
    /// Metrics or profiles.
    Other,
}

impl Signal {
    /// The signal of one item in a scope's list, or `None` if the item is malformed.
    pub(super) fn of_item(item: &[u8]) -> Option<Self> {
        let mut certain = None;
        let mut has_trace_id = false;
        let mut has_span_id = false;
        fields(item, |number, field| {
            match (number, field) {
                (span::START | span::END, Fixed64(_)) | (span::KIND, Varint(_)) | (span::STATUS, Bytes(_)) => {
                    certain = Some(Self::Traces);
                }
                (log_record::TIME | log_record::OBSERVED_TIME, Fixed64(_))
                | (log_record::SEVERITY, Varint(_))
                | (log_record::ATTRIBUTES, Bytes(_))
                | (log_record::FLAGS, Fixed32(_)) => certain = Some(Self::Logs),
                (span::TRACE_ID, Bytes(id)) => has_trace_id = id.len() == TRACE_ID_BYTES,
                (span::SPAN_ID, Bytes(id)) => has_span_id = id.len() == SPAN_ID_BYTES,
                _ => {}
            }
            Some(())
        })?;
        let likely = if has_trace_id && has_span_id { Self::Traces } else { Self::Other };
        Some(certain.unwrap_or(likely))
    }
}
