//! Proof and waivers: what an id stands for, and what a stamp carries down a pipeline.

use crate::support::*;
use serde_json::{Value, json};

const OTHER_TRACE: &str = "7a11c0de00000000000000000000b002";

fn call(trace: &str, span: &str, name: &str) -> Value {
    json!({"kind": "tool", "run_id": "r", "trace_id": trace, "span_id": span, "name": name, "args": {}})
}

fn run_row() -> Value {
    json!({"kind": "run", "run_id": "r"})
}

fn request(span: &str, (start, end): (u64, u64), name: &str) -> Value {
    json!({"kind": "model", "run_id": "r", "span_id": span, "start_ns": start.to_string(), "end_ns": end.to_string(),
           "requested": [{"name": name, "call_id": "call_0"}]})
}

#[test]
fn a_span_id_stands_for_a_call_only_in_its_trace_and_under_its_name() {
    let shell = Shell::new();
    shell.save("log", ndjson(&[call(TRACE, "s1", "a"), run_row()]));
    for other in [call(OTHER_TRACE, "s1", "a"), call(TRACE, "s1", "b")] {
        assert_eq!(reasons(shell.feed("tg-gate --emitted log", ndjson(&[other, run_row()]))), json!(["not_exported"]));
    }
    shell.run("tg-fp --manifest --remote-request-id req log > expected").exits(0);
    let model = json!({"kind": "model", "run_id": "r", "request_id": "req"});
    let gate =
        |trace| shell.feed("tg-gate --expect expected", ndjson(&[call(trace, "s1", "a"), model.clone(), run_row()]));
    gate(TRACE).exits(0);
    assert_eq!(reasons(gate(OTHER_TRACE)), json!(["not_acknowledged"]));
}

#[test]
fn an_acknowledged_call_must_also_be_in_the_rows() {
    let shell = Shell::new();
    shell.save("log", ndjson(&[call("t", "s1", "a"), call("t", "s2", "b"), run_row()]));
    shell
        .save("ack", r#"{"accepted_ids":["s1","s2","req"]}"#)
        .run("tg-fp --manifest --remote-request-id req log > expected");
    assert_eq!(reasons(shell.run("grep -v s2 log | tg-gate - --expect expected --ack ack")), json!(["not_in_rows"]));
    for needs_rows in ["--pass", "--emitted log", "--plan log"] {
        shell.run(&format!("tg-gate --expect expected --ack ack {needs_rows}")).exits(3);
    }
}

#[test]
fn a_call_id_that_every_turn_reuses_counts_once_for_each_turn() {
    let answer = with(call("t", "s", "search"), json!({"call_id": "call_0"}));
    let gate = |second| {
        feed(
            "tg-gate",
            ndjson(&[request("m1", (10, 20), "search"), request("m2", second, "search"), answer.clone(), run_row()]),
        )
    };
    assert_eq!(reasons(gate((30, 40))), json!(["unanswered_call"]));
    gate((11, 19)).exits(0);
}

#[test]
fn a_pseudo_tool_that_has_rows_elsewhere_is_a_real_tool() {
    let elsewhere = with(call("t", "s", "transfer_to_account"), json!({"run_id": "q"}));
    let rows = ndjson(&[request("m", (1, 2), "transfer_to_account"), run_row(), elsewhere]);
    assert_eq!(reasons(feed("tg-gate --run r", rows)), json!(["unanswered_call"]));
}

#[test]
fn a_plan_does_not_vouch_for_rows_that_stop_early() {
    let shell = Shell::new();
    shell.save("plan", typed("a")).save("dump", otlp(&[tool(2, 1, "a"), tool(3, 1, "b"), root(1, "r")]));
    assert_eq!(reasons(shell.run("tg-reduce dump | sed -n 1p | tg-gate --plan plan")), json!(["no_evidence"]));
}

#[test]
fn a_plan_row_that_names_its_run_under_another_key_is_refused() {
    for key in ["run", "runId", "case"] {
        let shell = Shell::new();
        shell.save("plan", json!({key: "q", "tool": "a"}).to_string());
        shell.feed("tg-gate --plan plan", typed("a")).exits(3).says("name them under run_id");
    }
}

#[test]
fn a_stamp_says_nothing_of_later_damage() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows; tg-gate rows --emitted rows --pass > passed", dump("strands")).exits(0);
    shell.run("sed '2s/.$//' passed | tg-diff rows").exits(2).says("5 incomplete");
}

#[test]
fn a_waiver_travels_with_the_rows_that_it_let_pass() {
    let shell = Shell::new();
    shell.save("rows", ndjson(&[request("m", (1, 2), "search"), call("t", "s", "a"), run_row()]));
    let passed = shell.run("tg-gate rows --allow unanswered_call --pass | tee passed").exits(0);
    assert_eq!(passed.of_kind("run")[0]["allowed"], json!(["unanswered_call"]));
    shell.run("tg-diff passed passed").exits(0);
    shell.run("tg-diff passed rows").exits(2);
}

#[test]
fn receipts_that_left_tools_out_say_so() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows; tg-gate rows --ignore-tool search > receipts", dump("strands")).exits(0);
    assert_eq!(parse(&shell.read("receipts"))[0]["ignored_tools"], json!(["search"]));
    shell.run("tg-diff receipts rows").exits(3).says("--ignore-tool");
    shell.run("tg-diff receipts rows --ignore-tool search").exits(0);
}

#[test]
fn the_link_of_an_ignored_tool_holds_nothing() {
    let gate = "tg-reduce fixtures/split-host/exported.jsonl | tg-gate --run run-base";
    sh(gate).exits(2);
    sh(&format!("{gate} --ignore-tool '*'")).exits(0);
}

#[test]
fn waiting_reads_a_run_to_its_end_and_outlasts_no_silent_ack() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows; grep -v '\"b\"' rows > log", otlp(&[tool(2, 1, "a"), tool(3, 1, "b"), root(1, "r")]));
    let slow = "(head -n 1 rows; sleep 0.3; tail -n +2 rows) | tg-gate --emitted log --wait 100s --pass";
    assert_eq!(shell.run(slow).exits(0).calls("name"), json!(["a", "b"]));
    shell.run("tg-fp --manifest --remote-request-id req rows > expected").exits(0);
    let silent = shell.run("mkfifo ack; tg-gate --expect expected --ack ack --wait 100ms");
    assert_eq!(reasons(silent)[0], "no_ack");
}
