//! `tg-show`: the layout, what it hides, and its exit status.

use crate::support::*;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

const NIGHT: &str = "fixtures/suite/good-0.jsonl.zst";

/// The name and the depth of each call of a run.
fn calls(run: &Value) -> Vec<(&str, u64)> {
    let calls = run["steps"].as_array().unwrap().iter().filter(|step| step["kind"] == "tool");
    calls.map(|call| (call["name"].as_str().unwrap(), call["depth"].as_u64().unwrap())).collect()
}

fn timed(name: &str, agent: &str, start: u64, end: u64) -> Value {
    json!({"run_id": "r", "name": name, "agent": agent, "args": {}, "start_ns": start, "end_ns": end})
}

#[test]
fn a_sub_agent_stands_under_the_call_that_started_it() {
    let run = sh(&format!("tg-show {NIGHT} --case '*refund_fraud*' --format ndjson")).exits(0).only();
    let nested: Vec<&str> = calls(&run).into_iter().filter(|(_, depth)| *depth == 1).map(|(name, _)| name).collect();
    assert_eq!(sorted(nested.into_iter().map(Value::from)), [r#""check_chargebacks""#, r#""check_device""#]);
    assert!(run["output_tokens"].as_u64().unwrap() > 0 && run["seconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn sub_agents_side_by_side_are_kept_apart_and_a_short_sibling_is_not_nested() {
    let rows = [
        timed("ask_a", "main", 10, 100),
        timed("ask_b", "main", 11, 99),
        timed("clock", "main", 12, 13),
        timed("a1", "a", 20, 30),
        timed("b1", "b", 21, 25),
        timed("b2", "b", 31, 50),
        timed("a2", "a", 40, 45),
    ];
    let run = feed("tg-show --format ndjson", ndjson(&rows)).exits(0).only();
    assert_eq!(calls(&run), [("ask_a", 0), ("a1", 1), ("a2", 1), ("ask_b", 0), ("b1", 1), ("b2", 1), ("clock", 0)]);
}

#[test]
fn the_turns_of_a_conversation_are_numbered() {
    let out = sh(&format!("tg-show {NIGHT} --case 'test_support[multi_track_refund]'")).exits(0).out;
    let place = |text: &str| out.find(text).unwrap_or_else(|| panic!("no {text}: {out}"));
    assert!(["turn 1", "track_shipment", "turn 2", "issue_refund", "turn 3"].map(place).is_sorted(), "{out}");
    assert!(!sh(&format!("tg-show {NIGHT} --case '*fraud*'")).out.contains("turn"));
}

#[test]
fn requests_without_times_are_counted_and_not_placed() {
    let rows = [json!({"kind": "model", "run_id": "r"}), json!({"run_id": "r", "name": "t", "args": {}})];
    let run = feed("tg-show --format ndjson", ndjson(&rows)).only();
    assert_eq!((&run["model_requests"], run["steps"].as_array().unwrap().len()), (&json!(1), 1));
}

#[test]
fn no_line_is_wider_than_the_terminal() {
    let wide = json!({"run_id": "r", "case": "名".repeat(90), "name": "t".repeat(99), "args": {"a": "語".repeat(99)}});
    let shell = Shell::new();
    shell.save("wide", ndjson([&wide, &with(wide.clone(), json!({"name": "t", "status": "error"}))]));
    for width in [40, 80] {
        let out = shell.run(&format!("COLUMNS={width} tg-show wide {NIGHT} fixtures/suite/loss-overflow*")).out;
        assert_eq!(out.lines().map(UnicodeWidthStr::width).max(), Some(width), "{out}");
    }
    assert!(shell.run("tg-show wide --full").out.contains(&"語".repeat(99)));
}

#[test]
fn long_values_give_way_to_short_ones() {
    let row = json!({"run_id": "r", "name": "write", "args": {"content": "x".repeat(500), "path": "café.txt"}});
    let out = feed("tg-show --width 60", ndjson([&row])).exits(0).out;
    assert!(out.contains("xx… path=\"café.txt\""), "{out}");
}

#[test]
fn credentials_are_masked_in_every_format() {
    let args = json!({"api_key": "hunter1", "list": [{"db": {"dbPassword": ["hunter2"]}}], "max_tokens": 4321,
                      "body": "{\"password\":\"hunter4\"}", "long": vec![json!({"secret": "hunter5"}); 5000],
                      "headers": [{"name": "Authorization", "value": "hunter3"}]});
    let rows = ndjson([&json!({"run_id": "r", "name": "t", "args": args})]);
    for flags in ["--width 300", "--full", "--format ndjson", "--format html"] {
        let out = feed(&format!("tg-show {flags}"), &rows).exits(0).out;
        assert!(!out.contains("hunter") && out.contains("4321"), "{flags}: {out}");
    }
}

#[test]
fn users_text_is_no_command_to_a_terminal_or_to_ci() {
    let text = "::error::x\n::stop-commands::y\r\u{1b}[2J\u{202e}##[error]";
    let rows = ndjson([&json!({"run_id": text, "case": text, "name": text, "agent": text, "args": {text: text}})]);
    for flags in ["--width 400", "--full"] {
        let out = feed(&format!("CLICOLOR_FORCE=1 tg-show {flags}"), &rows).exits(0).out;
        assert!(!["\u{1b}[2J", "\r", "\u{202e}", "##["].iter().any(|unsafe_text| out.contains(unsafe_text)), "{out}");
        let out = feed(&format!("tg-show {flags}"), &rows).out;
        assert!(!out.lines().any(|line| line.trim_start().starts_with("::")), "{out}");
    }
}

#[test]
fn a_lost_call_is_shown_where_it_lies_and_holds() {
    let rows = sh(&format!("tg-reduce {NIGHT}")).rows();
    let kept = ndjson(rows.iter().filter(|row| row["name"] != "verify_identity"));
    let out = feed("tg-show --case '*refund_small*'", &kept).exits(2).out;
    let place = |text: &str| out.find(text).unwrap_or_else(|| panic!("no {text}: {out}"));
    assert!(["incomplete", "get_order", "! unanswered_call: verify_identity", "issue_refund"].map(place).is_sorted());
    feed("tg-show --case '*greeting*'", &kept).exits(0);
}

#[test]
fn no_matching_run_is_no_pass() {
    sh(&format!("tg-show {NIGHT} --case refund")).exits(2).says("no run matches");
    sh(&format!("tg-show {NIGHT} --run nonesuch")).exits(2);
    sh("tg-show /dev/null").exits(2);
    sh("tg-show missing").exits(3);
}

#[test]
fn a_run_is_chosen_by_its_id_or_by_the_start_of_it() {
    let rows = ndjson(&["r1", "r10", "s"].map(|id| json!({"run_id": id, "name": "t", "args": {}})));
    let chosen = |id: &str| column(&feed(&format!("tg-show --format ndjson --run {id}"), &rows).rows(), "run_id");
    assert_eq!((chosen("r1"), chosen("r")), (json!(["r1"]), json!(["r1", "r10"])));
}

#[test]
fn neither_threads_nor_row_order_nor_reducing_first_matter() {
    assert_eq!(
        sh(&format!("tg-show {NIGHT} -j1")).exits(0).out,
        sh(&format!("tg-reduce {NIGHT} | tac | tg-show -j4")).out
    );
}
