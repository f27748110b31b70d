//! Bodies under other keys than `args` and `result`, which must not pass `tg-fp` as unknown fields do.
//!
//! The columns of a row from `tg-reduce` are ones that the user asked for, so only other rows are searched.

use crate::json::Value;
use crate::row::{CallRow, Kind, Row, is_reserved};
use crate::sensitive::is_credential;

/// The names of bodies. Their plurals count too.
const BODY_WORDS: [&str; 34] = [
    "answer",
    "arg",
    "argument",
    "argv",
    "attribute",
    "body",
    "cmd",
    "command",
    "completion",
    "content",
    "data",
    "error",
    "exception",
    "header",
    "input",
    "json",
    "message",
    "observation",
    "output",
    "param",
    "parameter",
    "payload",
    "prompt",
    "query",
    "reply",
    "request",
    "response",
    "result",
    "return",
    "stderr",
    "stdout",
    "text",
    "url",
    "value",
];

/// What may stand before a body's name, as in `tool_input`. A key like `expected_output` is the user's own column.
const QUALIFIERS: [&str; 17] = [
    "agent",
    "assistant",
    "call",
    "chat",
    "final",
    "fn",
    "func",
    "function",
    "http",
    "kw",
    "llm",
    "model",
    "raw",
    "system",
    "tool",
    "use",
    "user",
];

/// These name a body at the start of a key too, as in `input_raw`, unless the key has one of [`LABEL_ENDINGS`].
const BODY_OPENINGS: [&str; 7] = ["args", "argument", "input", "output", "param", "response", "result"];
const LABEL_ENDINGS: [&str; 10] =
    ["fingerprint", "format", "hash", "id", "kind", "name", "state", "status", "token", "type"];

/// The keys of a row's stray bodies, to leave out. It is an error if the row would then say too little.
pub fn stray_bodies<'a>(row: &Row<'a>) -> Result<Vec<&'a [u8]>, &'static str> {
    let Some(record) = row.original.filter(|_| !is_from_reduce(row)) else {
        return Ok(Vec::new());
    };
    let lacks_args = matches!(&row.kind, Kind::Call(call) if !accounts_for_args(call));
    let mut keys = Vec::new();
    for &(key, value) in record.value.members() {
        let is_known = || str::from_utf8(key).is_ok_and(is_reserved);
        match (key, &row.kind) {
            (_, Kind::Receipt(_)) | (b"args" | b"result" | b"rules", Kind::Call(_)) => {}
            _ if !(holds_body(key, value, lacks_args) || lacks_args && is_structured(value) && !is_known()) => {}
            (b"args" | b"result", _) => return Err("a row with args or result must be of kind tool"),
            _ if is_known() => return Err("only a call's own args and result may hold a body"),
            _ if lacks_args => return Err("the arguments of a call go under args, and its result under result"),
            _ => keys.push(key),
        }
    }
    Ok(keys)
}

fn accounts_for_args(call: &CallRow) -> bool {
    !call.args.is_absent() || call.args_state.is_some() || !call.tool_fingerprint.is_empty()
}

/// Whether the row has all that `tg-reduce` always writes, and people seldom do.
fn is_from_reduce(row: &Row) -> bool {
    let has_ids = !row.ids.run_id.is_empty() && !row.ids.trace_id.is_empty() && !row.ids.span_id.is_empty();
    let has_fields = match &row.kind {
        Kind::Call(call) => accounts_for_args(call) && call.status.is_some(),
        Kind::Run(run) => run.status.is_some(),
        Kind::Model(_) => row.member("args").is_null() && row.member("result").is_null(),
        Kind::Gap(_) | Kind::Receipt(_) | Kind::Unknown => false,
    };
    !row.is_handwritten && has_ids && has_fields
}

/// An object or a list, be it in a string.
fn is_structured(value: Value) -> bool {
    match value {
        Value::Object(members) => !members.is_empty(),
        Value::Array(items) => items.iter().any(|item| matches!(item, Value::Object(_) | Value::Array(_))),
        Value::String(text) => text.raw().starts_with(b"{") || text.raw().starts_with(b"[{"),
        _ => false,
    }
}

/// Whether text lies under a key that is named like a body or a credential, at any depth.
fn holds_body(key: &[u8], value: Value, is_suspect: bool) -> bool {
    match value {
        Value::Null | Value::True | Value::False | Value::Number(_) => false,
        Value::String(_) if is_reserved_label(key) => false,
        _ if is_named_like_body(key, is_suspect) => true,
        Value::String(_) => false,
        Value::Object(members) => members.iter().any(|&(key, value)| holds_body(key, value, is_suspect)),
        Value::LongArray(_) => true,
        Value::Array(items) => items.iter().any(|&item| holds_body(b"", item, is_suspect)),
    }
}

/// The fields that nearly every row has, which need no closer look.
fn is_reserved_label(key: &[u8]) -> bool {
    matches!(key, b"kind" | b"run_id" | b"case" | b"name" | b"status" | b"span_id" | b"start_ns" | b"end_ns")
}

/// In a row that `is_suspect`, any key that ends like a body counts.
fn is_named_like_body(key: &[u8], is_suspect: bool) -> bool {
    let letters: String = key.iter().filter(|byte| byte.is_ascii_alphabetic()).map(|&byte| char::from(byte)).collect();
    let name = letters.to_ascii_lowercase();
    let spellings = [name.as_str(), name.strip_suffix('s').unwrap_or(&name)];
    let before = |word: &&str| spellings.iter().find_map(|spelling| spelling.strip_suffix(word));
    let ends_like_body = BODY_WORDS.iter().filter_map(before).any(|head| is_suspect || is_qualifiers(head));
    let is_label = LABEL_ENDINGS.iter().any(|word| before(word).is_some());
    let opens_like_body = BODY_OPENINGS.iter().any(|word| name.starts_with(word));
    ends_like_body || opens_like_body && !is_label || is_credential(key)
}

/// Whether `head` is made of qualifiers and names of bodies, such as `toolcall` or `error`.
fn is_qualifiers(mut head: &str) -> bool {
    while let Some(rest) =
        QUALIFIERS.iter().chain(&BODY_WORDS).filter_map(|word| head.strip_prefix(word)).min_by_key(|rest| rest.len())
    {
        head = rest;
    }
    head.is_empty()
}
