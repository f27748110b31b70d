//! Runs that are told record by record: coding agents, log events and lists of messages.

mod agents;
mod lists;
mod logs;

use crate::support::*;
use serde_json::{Value, json};

/// What each run row says of its completeness.
fn whole_by(reduced: &Ran) -> Value {
    column(&reduced.of_kind("run"), "whole_by")
}

fn gaps(reduced: &Ran) -> Value {
    column(&reduced.of_kind("gap"), "reason")
}

const JOURNAL: &str = "tg-reduce --adapter fixtures/own-schema/journal.jq";

#[test]
fn a_users_adapter_gets_pairing_and_evidence() {
    let whole = sh(&format!("{JOURNAL} fixtures/own-schema/journal.jsonl")).exits(0);
    assert_eq!((whole.calls("args"), whole.calls("status")), (json!([{"order": 4711}]), json!(["ok"])));
    assert_eq!(whole_by(&whole), json!(["transcript"]));
    for line in 1..=4 {
        let lossy = sh(&format!("sed {line}d fixtures/own-schema/journal.jsonl | {JOURNAL}")).exits(0);
        assert_ne!(gaps(&lossy), json!([]), "line {line}");
        assert_eq!(whole_by(&lossy), json!([null]));
    }
}

#[test]
fn a_users_mistake_in_events_is_an_error() {
    let reduce = |filter: &str| feed(&format!("tg-reduce --events '{filter}'"), r#"{"a":1}"#).exits(3);
    reduce(r#"{kind: "cal"}"#).says("no known kind");
    reduce(r#"{kind: "call", name: "x"}"#).says("before the one of kind session");
    reduce(r#"{kind: "session", idd: 1}"#).says("a key that no event has");
    reduce(".a.b").says("the filter for events");
}

#[test]
fn interleaved_sessions_give_the_same_rows_whatever_the_threads_and_the_memory() {
    let padding = "x".repeat(2000);
    let mut lines = Vec::new();
    for (line, did) in [(1, "begin"), (2, "ask"), (3, "answer"), (4, "finish")] {
        lines.extend((0..800).map(|job| {
            json!({"job": format!("job-{job}"), "line": line, "did": did, "ticket": "a", "tool": "t", "good": true,
                   "with": {"job": job, "padding": if did == "ask" { &padding } else { "" }}})
        }));
    }
    let shell = Shell::new();
    shell.save("journal", ndjson(&lines));
    let usual = shell.run(&format!("{JOURNAL} journal")).exits(0);
    assert_eq!(whole_by(&usual), json!(vec!["transcript"; 800]));
    assert!(usual.of_kind("tool").iter().all(|call| call["run_id"] == format!("job-{}", call["args"]["job"])));
    assert_eq!(shell.run(&format!("cat journal | {JOURNAL} --wait-memory 1 --jobs 1")).exits(0).out, usual.out);
}

#[test]
fn sessions_can_be_viewed_but_not_staged() {
    let viewed = sh("tg-reduce --view fixtures/messages/refunds.jsonl").exits(0);
    assert_eq!(viewed.of_kind("call").len(), 4);
    sh("tg-reduce --stage fixtures/messages/refunds.jsonl").exits(3).says("cannot be staged");
}
