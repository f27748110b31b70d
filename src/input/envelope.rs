//! The keys of the envelopes around spans, in every spelling. Framing and decoding both go by them.

use memchr::memmem;

/// The key of a trace request's list of resources.
#[inline]
pub fn is_request(key: &[u8]) -> bool {
    matches!(key, b"resourceSpans" | b"resource_spans" | b"batches")
}

/// The same for logs, metrics and profiles.
pub fn is_other_signal(key: &[u8]) -> bool {
    matches!(key, b"resourceLogs" | b"resource_logs" | b"resourceMetrics" | b"resource_metrics" | b"resourceProfiles")
}

/// A key under which Tempo's and Jaeger's query APIs wrap a request.
pub fn is_wrapper(key: &[u8]) -> bool {
    matches!(key, b"trace" | b"result")
}

/// The key of a resource's list of scopes.
#[inline]
pub fn is_scope_list(key: &[u8]) -> bool {
    matches!(key, b"scopeSpans" | b"scope_spans" | b"instrumentationLibrarySpans" | b"instrumentation_library_spans")
}

/// The keys of a scope's own description.
pub const SCOPE_KEYS: [&str; 3] = ["scope", "instrumentationLibrary", "instrumentation_library"];

/// The key of a log request's list of resources.
pub fn is_log_request(key: &[u8]) -> bool {
    matches!(key, b"resourceLogs" | b"resource_logs")
}

/// The key of a resource's list of scopes, in a log request.
pub fn is_log_scope_list(key: &[u8]) -> bool {
    matches!(key, b"scopeLogs" | b"scope_logs" | b"instrumentationLibraryLogs" | b"instrumentation_library_logs")
}

/// The key of a scope's list of log records.
pub fn is_log_list(key: &[u8]) -> bool {
    matches!(key, b"logRecords" | b"log_records")
}

/// A list in a store's export that may be read in parts.
#[derive(PartialEq)]
pub(super) enum ExportList {
    /// Its items need no more than the members before it.
    Independent,
    /// Its items may need a member that comes after it.
    AwaitsHeader,
}

/// What the list under `key` of a whole document is, from the members before it and one of its items.
/// A cut repeats those members, so a record that only happens to have such a key must give `None`.
pub(super) fn list_in_export(key: &[u8], head: &[u8], item: &[u8]) -> Option<ExportList> {
    let has = |text: &[u8], keys: &[&str]| keys.iter().any(|key| memmem::find(text, key.as_bytes()).is_some());
    let names_trace = |text| has(text, &["traceId\"", "trace_id\"", "traceID\""]);
    let is_export = match key {
        // A row.
        _ if has(head, &["\"run_id\""]) && key != b"samples" => false,
        b"data" | b"runs" | b"traces" | b"observations" => names_trace(item),
        // The spans of one trace are counted, or share processes that come after them.
        b"spans" => names_trace(item) && !names_trace(head) && !has(item, &["\"processID\""]),
        b"events" => has(item, &["\"ingestionTime\""]),
        b"samples" => has(head, &["\"eval\""]),
        _ => false,
    };
    let awaits_header = key == b"observations" && !has(head, &["\"sessionId\"", "\"session_id\""]);
    is_export.then_some(if awaits_header { ExportList::AwaitsHeader } else { ExportList::Independent })
}
