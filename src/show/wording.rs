//! The phrases that the text and the page share. They hold users' text as it is, so whoever shows one escapes it.

use super::story::{State, Story, Tokens};
use crate::finding::Finding;
use crate::text::plural;

/// What there is to say of a whole run, short of its faults.
pub fn facts(story: &Story) -> Vec<String> {
    let mut facts = Vec::from_iter((!story.case.is_empty()).then(|| format!("run {}", story.short_id())));
    facts.push(plural(story.calls(), "call"));
    facts.extend((story.model_requests > 0).then(|| plural(story.model_requests, "request")));
    facts.extend(tokens(story.tokens));
    facts.extend(story.seconds.map(duration));
    facts.extend((story.state == State::Complete).then(|| "complete".into()));
    facts.extend((story.passed == Some(true)).then(|| "passed".into()));
    facts
}

/// A sign of loss, and what it is about.
pub fn loss(finding: &Finding) -> String {
    match [&finding.name, &finding.detail, &finding.id].into_iter().find(|part| !part.is_empty()) {
        Some(subject) => format!("{}: {subject}", finding.reason.name()),
        None => finding.reason.name().into(),
    }
}

/// Tokens, unless none were recorded.
pub fn tokens(tokens: Tokens) -> Option<String> {
    match (tokens.input, tokens.output) {
        (Some(input), Some(output)) => Some(format!("{input} tokens in, {output} out")),
        (Some(input), None) => Some(format!("{input} tokens in")),
        (None, output) => output.map(|output| format!("{output} tokens out")),
    }
}

/// A time in at most seven columns.
pub fn duration(seconds: f64) -> String {
    let whole = seconds as u64;
    match seconds {
        0.0 => "0 ms".into(),
        ..0.0005 => "<1 ms".into(),
        ..0.9995 => format!("{:.0} ms", seconds * 1000.0),
        ..60.0 => format!("{seconds:.1} s"),
        ..3600.0 => format!("{}m {:02}s", whole / 60, whole % 60),
        ..86400.0 => format!("{}h {:02}m", whole / 3600, whole / 60 % 60),
        _ => format!("{} d", (whole / 86400).min(99999)),
    }
}
