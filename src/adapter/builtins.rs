//! The list of built-in adapters.

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("builtin/", $name, ".jq")))),*] };
}

type Embedded = &'static [(&'static str, &'static str)];

/// Vendors come first, because they also write the generic markers, with other meanings.
pub(super) const CONVENTIONS: Embedded = embedded![
    "langsmith",
    "langfuse",
    "mlflow",
    "openllmetry",
    "vercel",
    "google-adk",
    "strands",
    "claude-code",
    "gemini-cli",
    "codex",
    "haystack",
    "pydantic-ai",
    "openinference",
    "agent-framework",
    "monocle",
    "any-agent",
    "agentcore",
    "genai",
    "common"
];
/// What a span follows that only the user's predicate selected.
pub(super) const GENERIC: [&str; 2] = ["openinference", "genai"];
/// The first that reads a document takes it, so those that go by general keys come last.
pub(super) const CONTAINERS: Embedded = embedded![
    "langfuse-export",
    "langsmith-runs",
    "mlflow-traces",
    "phoenix",
    "cloudwatch",
    "jaeger",
    "zipkin",
    "flat"
];
/// Tells whether a store's reply around an OTLP request is partial.
pub(super) const OTLP_REPLY: &str = "tempo";
/// Those that define `events`. The first that gives any takes the record, so those of short records come first.
pub(super) const SESSIONS: Embedded =
    embedded!["gemini-cli-session", "codex-session", "claude-code-session", "genai-logs", "messages"];
const OTHERS: Embedded = embedded!["plain", "requests", "tempo", "helpers"];

/// The name and the text of each built-in adapter.
pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str)> {
    [CONVENTIONS, CONTAINERS, SESSIONS, OTHERS].concat().into_iter()
}

/// The text of a built-in adapter.
pub fn builtin(name: &str) -> Option<&'static str> {
    builtins().find(|(known, _)| *known == name).map(|(_, code)| code)
}
