//! Fingerprints, manifests and exports.

use crate::support::*;
use serde_json::{Value, json};

const READ_FILE: &str = r#"{"run_id":"r","name":"read_file","args":{"path":"src/app.py"}}"#;
const VECTOR: &str = "bb00f62f76805a125ae02d31558a6b41e9288917e8d51977db53eb94a99946de";

fn hash(flags: &str, args: &str) -> Value {
    feed(&format!("tg-fp {flags}"), format!(r#"{{"name":"t","args":{args}}}"#)).exits(0).only()["tool_fingerprint"]
        .clone()
}

/// Calls whose arguments try the corners of the canonical form.
fn hard_calls() -> String {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut all: Vec<String> = [
        r#"{"b":1,"a":{"～":0.5,"😀":"é\u007f\n/\b\f\u0000\"\\","\ue000":0,"10":1,"9":2,"":[]}}"#,
        r#"["\ud800","\udc00\ud800x","\ud83d\ude00","\u00E9","\/"]"#,
        r#"{"a":1,"\u0061":2,"b":null,"c":[true,false]}"#,
        "[1.0,-0.0,-0,0e0,1E2,9007199254740992.0,1e16,1.5e16,1e21,1e22,1e-4,1e-5,1.5e-5,1e-7,5e-324,1e-999,0.1,1.7976931348623157e308]",
        &format!("{:?}", "plain ".repeat(40) + "\n" + &"é".repeat(70)),
    ].map(String::from).into();
    all.push("[9007199254740993,-1000000000000000000000000000000,9007199254740994.0,1e15]".into());
    let mut float =
        || if rng.bool() { f64::from_bits(rng.u64(..)) } else { (rng.f64() - 0.5) * 10f64.powi(rng.i32(-9..15)) };
    let floats = std::iter::repeat_with(&mut float).filter(|float| float.is_finite());
    all.extend(floats.take(2000).map(|float| format!("{float:e}")));
    all.iter().map(|args| format!("{{\"name\":\"é\",\"args\":{args}}}\n")).collect()
}

fn ours(flags: &str, calls: &str) -> String {
    feed(&format!("tg-fp {flags}"), calls)
        .exits(0)
        .rows()
        .iter()
        .map(|row| format!("{}\n", row["tool_fingerprint"].as_str().unwrap()))
        .collect()
}

#[test]
fn the_python_form_is_exactly_json_dumps() {
    let python = r#"python3 -c 'import hashlib, json, sys
for line in sys.stdin.buffer: print(hashlib.sha256(json.dumps(json.loads(line), sort_keys=True, separators=(",", ":")).encode()).hexdigest())'"#;
    assert!(ours("--canon python", &hard_calls()) == feed(python, hard_calls()).exits(0).out);
}

#[test]
fn the_producers_functions_agree_with_tg_fp() {
    let python = r#"PYTHONPATH=scripts python3 -c 'import json, sys; from fingerprint import tool_fingerprint
for line in sys.stdin.buffer: print(tool_fingerprint(**json.loads(line)))'"#;
    assert!(ours("", &hard_calls()) == feed(python, hard_calls()).exits(0).out);
    let node = r#"node --input-type=module -e 'import { readFileSync } from "node:fs"; import { toolFingerprint } from "./scripts/fingerprint.mjs";
for (const line of readFileSync(0, "utf8").trim().split("\n")) { const { name, args } = JSON.parse(line); console.log(toolFingerprint(name, args)); }'"#;
    // JavaScript cannot tell a large float from an integer, so only what it writes itself can be compared.
    let rewritten = r#"node -e 'for (const line of require("fs").readFileSync(0, "utf8").trim().split("\n")) console.log(JSON.stringify(JSON.parse(line)))'"#;
    let calls = feed(rewritten, hard_calls()).exits(0).out;
    assert!(ours("", &calls) == feed(node, &calls).exits(0).out);
}

#[test]
fn whole_floats_are_integers_up_to_two_to_the_53() {
    assert_eq!(hash("", "[1.0,-0.0,1e2,9007199254740992.0]"), hash("", "[1,0,100,9007199254740992]"));
    assert_ne!(hash("", "9007199254740994.0"), hash("", "9007199254740994"));
    assert_ne!(hash("--canon python", "1.0"), hash("--canon python", "1"));
}

#[test]
fn bodies_are_dropped_and_all_else_passes_through() {
    let row = r#"{ "run_id": 7, "args": {"path": "src/app.py"}, "tool": "read_file", "tool_fingerprint": "stale", "mine": [null], "result": "secret" }"#;
    let hashed = feed("tg-fp", row).only();
    assert_eq!(
        hashed,
        json!({"run_id": 7, "tool": "read_file", "mine": [null], "tool_fingerprint": VECTOR, "result_fingerprint": "739a6a8be81fed60f074d7a165b3757dfcf08671a1f2c46089e40a70b8e92cb4"})
    );
    assert_eq!(feed("tg-fp", row.replace("\"args\"", "\"\\u0061rgs\"")).only(), hashed);
    assert_eq!(feed("tg-fp", format!("[{:#}]", parse(row)[0])).only(), hashed);
    assert_eq!(feed("tg-fp | tg-fp", row).only(), hashed);
    assert_eq!(feed("tg-fp --keep-bodies", row).only()["result"], "secret");
    assert_eq!(feed("tg-fp --max-result-bytes 7", row).only().get("result_fingerprint"), None);
}

#[test]
fn unknown_arguments_get_no_fingerprint() {
    for args in ["NaN", "[1e999]", "{\"a\":-Infinity}"] {
        let hashed = feed("tg-fp", format!(r#"{{"name":"t","args":{args}}}"#))
            .exits(0)
            .says("stdin:1: the arguments get no fingerprint");
        assert_eq!(hashed.only(), json!({"name": "t", "args_state": "unparsed"}));
    }
    assert_eq!(
        feed("tg-fp", r#"{"name":"t","args":"x","args_state":"redacted"}"#).only(),
        json!({"name": "t", "args_state": "redacted"})
    );
}

#[test]
fn ignore_and_normalize_quiet_volatile_arguments() {
    let args = r#"{"id":1,"a b":2,"items":[{"t":1,"k":1},{"t":2}],"s":"X"}"#;
    assert_eq!(
        hash(r#"--ignore .id --ignore '.["a b"]' --ignore 't:.items[].t' --ignore other:.s --ignore .no.such"#, args),
        hash("", r#"{"items":[{"k":1},{}],"s":"X"}"#)
    );
    assert_eq!(hash("--normalize '{s: (.s | ascii_downcase), $name}'", args), hash("", r#"{"s":"x","name":"t"}"#));
    assert_eq!(feed("tg-fp --ignore .b --ignore .a", READ_FILE).only()["rules"], json!({"ignore": [".a", ".b"]}));
    feed("tg-fp --ignore id", READ_FILE).exits(3).says("expected [TOOL:]PATH");
    feed("tg-fp --normalize empty", READ_FILE).exits(3).says("stdin:1: --normalize");
    feed("tg-fp | tg-fp --ignore .a", READ_FILE).exits(3).says("arguments are gone");
}

#[test]
fn a_torn_row_becomes_a_gap_and_a_misplaced_dump_is_refused() {
    assert_eq!(
        feed("tg-fp", format!("{READ_FILE}\n{}", &READ_FILE[..40])).exits(2).says("stdin:2").rows()[1]["reason"],
        "unreadable_input"
    );
    for input in [dump("strands").into(), fixture("wire/pb/001.pb"), fixture("wire/console.json.gz")] {
        feed("tg-gate --expect - /dev/null", &input).exits(3).says("this is a trace dump");
    }
    let mixed = feed("tg-fp", format!("{READ_FILE}\n{}", dump("strands")));
    assert!(!mixed.exits(3).says("stdin:2: this is a trace dump").out.contains("app.py"));
}

#[test]
fn a_manifest_numbers_typed_calls_the_same_on_every_attempt() {
    let span = |id: &str| json!({"span_id": id, "run_id": "r", "name": "read_file", "link": {"remote_request_id": "req"}, "tool_fingerprint": VECTOR});
    let manifest =
        feed("tg-fp --manifest --remote-request-id req", format!("{READ_FILE}\n{READ_FILE}")).exits(0).only();
    assert_eq!(
        manifest,
        json!({"run_id": "r", "remote_request_id": "req", "spans": [span("r-tool-000"), span("r-tool-001")]})
    );
    feed("tg-fp --manifest", r#"{"name":"a"}"#).exits(3).says("no run_id");
    sh("tg-fp --manifest").exits(2);
}

#[test]
fn each_span_of_a_manifest_names_its_own_request() {
    for dump in ["split-host/emitted.jsonl", "producers/pydantic-ai/dump.jsonl.zst"] {
        let manifest = sh(&format!("tg-reduce fixtures/{dump} | tg-fp --manifest")).exits(0).of_run("run-base");
        let links: std::collections::HashSet<_> = manifest["spans"]
            .as_array()
            .unwrap()
            .iter()
            .map(|span| span["link"]["remote_request_id"].as_str().unwrap())
            .collect();
        assert_eq!((links.len(), manifest.get("remote_request_id")), (4, None));
    }
}

#[test]
fn an_export_reads_back_as_the_same_rows_and_carries_no_body() {
    for dump in [
        "split-host/emitted.jsonl",
        "producers/pydantic-ai/dump.jsonl.zst",
        "producers/autogen/dump.jsonl.zst",
        "producers/split-host-hash-only/dump.jsonl.zst",
    ] {
        let shell = Shell::new();
        let reduce = format!("tg-reduce fixtures/{dump} --results --case '\"c\"'");
        let exported =
            shell.run(&format!("{reduce} --field 'mine=\"private\"' | tg-fp --otlp --canon python")).exits(0).out;
        assert!(!["app.py", "crashed", "private", "héllo"].iter().any(|secret| exported.contains(secret)));
        // What a prompt shows does not travel, and nor does its size.
        let without_prompt = |mut row: serde_json::Value| {
            let of_prompt = ["history", "closing", "opening", "awaits_tools", "input_tokens", "output_tokens"];
            row.as_object_mut().unwrap().retain(|key, _| !of_prompt.contains(&key.as_str()));
            row
        };
        let rows = |ran: Ran| sorted(ran.rows().into_iter().map(without_prompt));
        assert_eq!(
            rows(shell.feed("tg-reduce", exported)),
            rows(shell.run(&format!("{reduce} | tg-fp --canon python"))),
            "{dump}"
        );
    }
}

#[test]
fn typed_calls_export_under_their_manifests_ids() {
    let shell = Shell::new();
    shell
        .save("calls", typed("ba"))
        .save("model", otlp(&[span(1, 0, json!({"gen_ai.operation.name": "chat", "gen_ai.response.id": "req"}))]));
    shell.run("tg-fp --manifest --remote-request-id req calls > expected; tg-fp --otlp --remote-request-id req calls > sent").exits(0);
    assert_eq!(shell.run("tg-reduce sent | tg-gate --expect expected").exits(2).only()["missing"], json!(["req"]));
    shell.run("tg-reduce sent sent model | tg-gate --expect expected --pass | tg-diff calls").exits(0);
}

#[test]
fn a_resend_beside_the_original_is_no_conflict_and_a_loss_travels() {
    let dump = "fixtures/producers/mcp-pydantic-ai/dump.jsonl.zst";
    for order in [format!("{dump} sent"), format!("sent {dump}")] {
        sh(&format!("tg-reduce {dump} | tg-fp --otlp > sent; tg-reduce {order} | tg-diff <(tg-reduce {dump})"))
            .exits(0);
    }
    // The console exporter rounds times.
    sh("tg-reduce fixtures/wire/console.json.gz | tg-fp --otlp | tg-reduce - fixtures/wire/pb | tg-gate").exits(0);
    let sent = sh("tg-reduce fixtures/quirks/10-lost-on-exit.jsonl | tg-fp --otlp").exits(2);
    assert_eq!(findings(&feed("tg-reduce | tg-gate", sent.out).exits(2).only(), "reason"), json!(["missing_parent"]));
}

#[test]
fn a_body_under_a_mistaken_key_or_kind_is_not_passed_on() {
    for row in [json!({"name": "a", "arguments": "secret"}), json!({"kind": "call", "name": "a", "args": "secret"})] {
        let ran = feed("tg-fp", with(row, json!({"run_id": "r"})).to_string());
        assert!(ran.status >= 2 && !(ran.out + &ran.err).contains("secret"));
    }
}

#[test]
fn a_result_too_large_to_hash_is_unknown_and_not_absent() {
    let shell = Shell::new();
    let row = json!({"run_id": "r", "name": "a", "args": {}, "result": "x".repeat(5000)});
    assert_eq!(shell.feed("tg-fp | tee rows", row.to_string()).only()["result_state"], "unhashed");
    assert_eq!(shell.run("tg-diff rows rows --results").exits(2).only()["reason"], "unknown_results");
}

#[test]
fn a_large_row_that_looks_like_a_dump_stays_one_row() {
    let row = json!({"run_id": "r", "name": "a", "args": {}, "spans": vec!["x".repeat(1000); 40_000]});
    assert_eq!(feed("tg-fp | wc -l", row.to_string()).exits(0).out.trim(), "1");
}

#[test]
fn bodies_under_other_keys_do_not_pass() {
    let secret = json!({"key": "SECRET"});
    let call = |more| ndjson([&with(json!({"run_id": "r", "name": "t"}), more)]);
    for more in [
        json!({"tool_input": secret}),
        json!({"kind": "tool", "function": secret}),
        json!({"command": "SECRET"}),
        json!({"x": secret.to_string()}),
        json!({"kind": "model", "args": secret}),
        json!({"kind": "model", "requested": [{"name": "t", "arguments": "SECRET"}]}),
    ] {
        let ran = feed("tg-fp", call(more)).exits(3);
        assert!(!(ran.out + &ran.err).contains("SECRET"));
    }
    for more in [
        json!({"args": {}, "toolOutput": "SECRET", "team": "a"}),
        json!({"args": {}, "meta": {"kwargs": secret}, "api_key": "SECRET", "team": "a"}),
        json!({"kind": "model", "messages": ["SECRET"], "team": "a"}),
    ] {
        let ran = feed("tg-fp", call(more.clone())).exits(0).says("named like a body");
        assert!(!ran.out.contains("SECRET") && ran.only()["team"] == "a");
        assert!(feed("tg-fp --keep-bodies", call(more)).exits(0).out.contains("SECRET"));
    }
}

#[test]
fn fields_that_only_sound_like_bodies_pass() {
    let row = json!({"run_id": "r", "name": "t", "args": {}, "expected_output": "a", "ci_url": "b", "input_tokens": "3",
        "metadata": {"team": "c"}, "request_id": "d"});
    let passed = feed("tg-fp", ndjson([&row])).exits(0).only();
    assert_eq!(passed.as_object().unwrap().len(), row.as_object().unwrap().len());
}

#[test]
fn columns_pass_whatever_they_are_called() {
    let ran =
        feed("tg-reduce --field 'output={a: .name}' | tg-fp", otlp(&[tool(2, 1, "t"), model(3, 1), root(1, "r")]));
    assert_eq!(column(&ran.exits(0).rows(), "output"), json!([{"a": "span"}, {"a": "span"}, {"a": "span"}]));
}

#[test]
fn secrets_in_a_span_name_do_not_pass() {
    let row = json!({"kind": "run", "run_id": "r", "name": "GET https://ann:SECRET@host/run?api_key=SECRET"});
    assert_eq!(feed("tg-fp", ndjson([&row])).exits(0).only()["name"], "GET https://host/run");
}
