//! Calls that a model asked for and no row answers.

use super::{Label, Requested, Run, unmatched};

/// Names that frameworks use for output and hand-offs. A model asks for them, and no tool runs.
const PSEUDO_TOOLS: [&str; 7] = [
    "final_answer",
    "final_result",
    "set_model_response",
    "structured_output",
    "StructuredOutput",
    "json",
    "json_tool_call",
];
const PSEUDO_TOOL_PREFIXES: [&str; 5] =
    ["final_result_", "transfer_to_", "transfer_back_to_", "handoff_to_", "transfer_task_to_"];

/// The names of the unanswered calls. `has_rows` tells of a name that is a real tool after all.
pub fn unanswered(run: &Run, has_rows: impl Fn(&str) -> bool) -> Vec<&str> {
    let is_pseudo = |name: &str| {
        (PSEUDO_TOOLS.contains(&name) || PSEUDO_TOOL_PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
            && !has_rows(name)
    };
    let mut asked: Vec<&Requested> = run.requested.iter().filter(|request| !is_pseudo(&request.name)).collect();
    if asked.is_empty() {
        return Vec::new();
    }
    drop_echoes(&mut asked);
    let expected = asked.iter().map(|request| Label { id: request.call_key.into(), name: loose_name(&request.name) });
    let found = run.calls.iter().map(|call| Label { id: call.call_key.into(), name: loose_name(&call.name) });
    unmatched(expected, found).into_iter().map(|index| asked[index].name.as_str()).collect()
}

/// Double instrumentation reports one request from spans that overlap. A provider that numbers each
/// turn's calls from zero reuses an id in requests that do not.
fn drop_echoes(asked: &mut Vec<&Requested>) {
    let call = |request: &Requested| (request.call_key, request.place.trace, request.name.as_str());
    asked.sort_unstable_by_key(|request| (call(request), request.turn));
    let mut last = None;
    asked.retain(|request| {
        let (start, end) = request.turn;
        let echoed = last.filter(|&(earlier, until)| {
            earlier == call(request) && (until == 0 || start < until || start == until && start == end)
        });
        last = Some((call(request), echoed.map_or(end, |(_, until)| end.max(until))));
        request.call_key == 0 || echoed.is_none()
    });
}

/// Frameworks respell a tool's name for the model: `Read File` becomes `read_file`.
fn loose_name(name: &str) -> u64 {
    let letters = name.bytes().filter(|byte| !matches!(byte, b' ' | b'_' | b'-' | b'.'));
    letters.fold(0, |hash: u64, byte| hash.wrapping_mul(0x100_0000_01B3) ^ u64::from(byte.to_ascii_lowercase()))
}
