//! Every tool that takes rows takes dumps too, and gives what the pipe gives.

use crate::support::*;
use serde_json::json;

/// Runs both scripts, which must agree in output and exit status.
fn assert_same(shell: &Shell, direct: &str, piped: &str) -> Ran {
    let (ran, expected) = (shell.run(direct), shell.run(piped));
    assert_eq!((ran.status, &ran.out), (expected.status, &expected.out), "{direct}: {}", ran.err);
    ran
}

fn call(number: u64, args: &str) -> serde_json::Value {
    with(tool(number, 1, "search"), json!({"attributes": {"gen_ai.tool.call.arguments": args}}))
}

#[test]
fn fingerprints_of_every_producer_equal_the_pipe() {
    let (shell, dumps) = (Shell::new(), "fixtures/producers/*/dump.jsonl.zst fixtures/odd/*/dump.jsonl.zst");
    let ran = assert_same(&shell, &format!("tg-fp {dumps}"), &format!("tg-reduce {dumps} | tg-fp"));
    assert!(ran.exits(0).of_kind("tool").len() > 500);
    let flags = "--keep-bodies";
    let piped = format!("tg-reduce --results {dumps} | tg-fp {flags}");
    assert_same(&shell, &format!("tg-fp --results {flags} {dumps}"), &piped).exits(0);
}

#[test]
fn verdicts_and_exports_equal_the_pipe() {
    let shell = Shell::new();
    for producer in ["pydantic-ai", "split-host", "split-host-hash-only", "ms-agent-framework"] {
        shell.save("dump", dump(producer)).run("tg-reduce dump > rows; tg-reduce --stage dump > staged").exits(0);
        for script in [
            "tg-gate @",
            "tg-gate --pass @",
            "tg-gate --emitted @ --wait 1s @",
            "tg-diff @ @ --against run-base --show-values",
            "tg-fp --manifest @",
            "tg-fp --otlp @",
        ] {
            assert!(!assert_same(&shell, &script.replace('@', "dump"), &script.replace('@', "rows")).out.is_empty());
        }
        assert_same(&shell, "tg-fp staged dump", "tg-fp rows").exits(0);
    }
}

#[test]
fn each_input_is_rows_or_a_dump_and_the_dumps_are_one_stream() {
    let shell = Shell::new();
    shell.save("calls", otlp(&[call(2, "{}")])).save("root", gzip(otlp(&[root(1, "run")]).as_bytes()));
    shell.save("rows", typed("ab")).run("mkdir all; cp calls root rows all").exits(0);
    for script in ["tg-gate calls rows root", "tg-gate all", "tg-gate <(cat root) - rows < calls"] {
        assert_same(&shell, script, "tg-reduce calls root | tg-gate - rows").says("1 ready");
    }
    for input in ["fixtures/wire/pb", "fixtures/wire/console.json.gz"] {
        assert_same(&shell, &format!("tg-fp {input}"), &format!("tg-reduce {input} | tg-fp")).exits(0);
    }
}

#[test]
fn arguments_that_the_canonical_form_cannot_hold_give_what_the_pipe_gives() {
    let odd = [
        r#"{"a":"[REDACTED]","a":1}"#,
        r#"{"a":NaN,"a":1}"#,
        r#"{"a":1e999}"#,
        r#"[1e999,"[REDACTED]"]"#,
        r#"{"a":1,"a":2}"#,
    ];
    let spans = Vec::from_iter(odd.iter().zip(2..).map(|(args, number)| call(number, args)).chain([root(1, "r")]));
    let ran = assert_same(Shell::new().save("dump", otlp(&spans)), "tg-fp dump", "tg-reduce dump | tg-fp");
    assert_eq!(ran.calls("args_state"), json!(["redacted", "unparsed", "unparsed", "redacted", null]));
}

#[test]
fn two_copies_of_a_span_conflict_if_their_arguments_differ_in_value() {
    for (first, second, gaps) in [
        (r#"{"a":[[1],2]}"#, r#"{"a":[[1,2]]}"#, 1),
        (r#"[[],[1]]"#, r#"[[[1]]]"#, 1),
        (r#"{"a":1,"b":2}"#, r#"{"a":2,"b":1}"#, 1),
        (r#"{"a":1,"b":"é"}"#, r#"{"b": "\u00e9", "a": 1}"#, 0),
    ] {
        let shell = Shell::new();
        shell.save("dump", otlp(&[call(2, first), call(2, second), root(1, "r")]));
        assert_eq!(assert_same(&shell, "tg-fp dump", "tg-reduce dump | tg-fp").of_kind("gap").len(), gaps, "{first}");
    }
}

#[test]
fn odd_spans_give_what_the_pipe_gives() {
    let shell = Shell::new();
    let conflicting = otlp(&[call(2, r#"{"at":1}"#), call(2, r#"{"at":2}"#), root(1, "r")]);
    let unhashable = otlp(&[call(2, r#"{"n":1e999}"#), call(3, r#"{"cut":"#), root(1, "r")]);
    let torn = otlp(&[call(2, "{}"), root(1, "r")]) + "{\"resourceSpans\":[\n";
    for dump in [conflicting, unhashable, torn] {
        assert_same(shell.save("dump", dump), "tg-fp --ignore .at dump", "tg-reduce dump | tg-fp --ignore .at");
        assert_same(&shell, "tg-diff dump dump", "tg-reduce dump > rows; tg-diff rows rows").exits(2);
    }
}

#[test]
fn a_failing_normalize_stops_the_pipeline() {
    let ran = feed("tg-fp --normalize '.a.b'", otlp(&[call(2, r#"{"a":1}"#), root(1, "r")]));
    let ran = ran.exits(3).says("span 0000000000000002 of run r: --normalize");
    assert_eq!(ran.only()["reason"], "unreadable_input");
}

#[test]
fn advice_on_absent_arguments_reaches_the_user() {
    for tool in ["tg-fp", "tg-gate"] {
        feed(tool, dump("langgraph-openinference-hidden")).exits(0).says("absent or redacted arguments");
    }
    feed("tg-gate", "{\"foo\":1}\n").exits(3).says("no known trace format");
}

#[test]
fn a_long_array_argument_is_hashed_like_any_other() {
    let items = |id: &str| vec![format!(r#"{{"n": 1.0{id}}}"#); 140_000].join(",");
    let row = |items: String| format!(r#"{{"run_id":"r","name":"search","args":{{"all":[{items}]}}}}"#);
    let shell = Shell::new();
    shell.save("plain", row(items(""))).save("ids", row(items(r#", "id": 7"#)));
    shell.save("dump", otlp(&[call(2, &format!(r#"{{"all":[{}]}}"#, items(""))), root(1, "r")]));
    let canonical = format!(r#"{{"args":{{"all":[{}]}},"name":"search"}}"#, vec![r#"{"n":1}"#; 140_000].join(","));
    let expected = shell.feed("sha256sum", canonical).out[..64].to_owned();
    for script in ["tg-fp plain", "tg-fp dump", "tg-fp --ignore '.all[].id' ids"] {
        assert_eq!(shell.run(script).exits(0).rows()[0]["tool_fingerprint"], expected, "{script}");
    }
}

#[test]
fn a_repeated_resource_is_not_taken_for_a_similar_one() {
    let request = |run_id: &str, trace: u64| {
        let span = with(call(2, "{}"), json!({"traceId": format!("{trace:032x}"), "parentSpanId": ""}));
        let resource = json!({"attributes": {"run.id": run_id}});
        json!({"resourceSpans": [{"resource": resource, "scopeSpans": [{"scope": {"name": "s"}, "spans": [span]}]}]})
    };
    let dump = ndjson(&[request("a", 1), request("a", 2), request("ab", 3), request("a", 4)]);
    assert_eq!(feed("tg-fp", dump).exits(0).calls("run_id"), json!(["a", "a", "ab", "a"]));
}

#[test]
fn a_large_row_is_not_cut_like_a_dump() {
    let batches = vec![format!(r#"{{"text":"{}"}}"#, "x".repeat(100)); 40_000].join(",");
    for ids in [r#""run_id":"r","name":"t""#, r#""tool":"t""#] {
        let ran = feed("tg-fp", format!(r#"{{{ids},"args":{{}},"result":{{"batches":[{batches}]}}}}"#));
        assert_eq!(ran.exits(0).only()["result_state"], "unhashed");
    }
}
