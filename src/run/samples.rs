//! Runs for unit tests, made from rows as the tools make them.

use super::{Keep, Loader, Runs};
use crate::fingerprint::Policy;
use crate::input::Inputs;
use serde_json::{Value, json};

/// Loads rows. Those without a `run_id` belong to the run `r`.
pub fn load(rows: &[Value]) -> Runs {
    let lines: String = rows.iter().map(|row| format!("{}\n", with(json!({"run_id": "r"}), row.clone()))).collect();
    let policy = Policy::default();
    let keep = Keep { args: true, ..Keep::default() };
    Loader::load(Inputs::from_stream("rows", std::io::Cursor::new(lines)), &policy, keep, &|message| {
        panic!("{message}")
    })
}

/// `row` with the members of `more`.
pub fn with(mut row: Value, more: Value) -> Value {
    row.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    row
}

fn at(kind: &str, time: u64) -> Value {
    json!({"kind": kind, "span_id": format!("{kind}-{time}"), "start_ns": time * 10, "end_ns": time * 10 + 5})
}

/// Calls written as `name` or `name:id`.
pub fn mentions(calls: &[&str]) -> Value {
    let mention = |call: &&str| match call.split_once(':') {
        Some((name, id)) => json!({"name": name, "call_id": id}),
        None => json!({"name": call}),
    };
    calls.iter().map(mention).collect()
}

pub fn call(time: u64, call: &str) -> Value {
    with(with(at("tool", time), json!({"args": {}})), mentions(&[call])[0].clone())
}

/// A model request whose reply asks for calls.
pub fn asks(time: u64, calls: &[&str]) -> Value {
    with(at("model", time), json!({"requested": mentions(calls)}))
}

/// A model request that ends a turn, and whose prompt lists calls.
pub fn closes(time: u64, history: &[&str]) -> Value {
    with(at("model", time), json!({"history": mentions(history), "closing": true}))
}

pub fn root() -> Value {
    json!({"kind": "run"})
}
