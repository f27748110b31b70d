//! The keys of the envelopes around spans, in every spelling. Framing and decoding both go by them.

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
