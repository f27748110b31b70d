//! Placement, filters and the other outputs of `tg-reduce`.

use crate::support::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

fn reduce(spans: &[Value]) -> Ran {
    feed("tg-reduce", otlp(spans)).exits(0)
}

fn gaps(reduced: &Ran) -> Value {
    reduced.of_kind("gap").iter().map(|gap| json!([gap["run_id"], gap["reason"]])).collect()
}

#[test]
fn a_run_is_written_in_call_order_with_its_own_row_last() {
    let reduced = reduce(&[tool(4, 1, "b"), model(2, 1), tool(3, 1, "a"), root(1, "r")]);
    assert_eq!(column(&reduced.rows(), "kind"), json!(["model", "tool", "tool", "run"]));
    let expected = json!({"kind": "tool", "run_id": "r", "trace_id": TRACE, "span_id": id(3), "name": "a", "args": {},
                          "start_ns": "30", "end_ns": "35", "status": "unset", "run_span_id": id(1)});
    assert_eq!(reduced.rows()[1], expected);
}

#[test]
fn a_counter_wins_over_the_clock() {
    let numbered = |number, name, seq: u8| with(tool(number, 1, name), json!({"attributes": {"tool.seq": seq}}));
    assert_eq!(reduce(&[numbered(2, "b", 1), numbered(3, "a", 0), root(1, "r")]).calls("name"), json!(["a", "b"]));
}

#[test]
fn ids_come_from_the_nearest_span_then_the_resource_then_the_trace() {
    let spans = [
        tool(5, 2, "a"),
        tool(6, 3, "b"),
        span(2, 1, json!({"run.id": "x"})),
        span(3, 1, json!({"run_id": 7, "case.id": "own"})),
        span(1, 0, json!({"test.case.name": "c"})),
    ];
    let reduced = reduce(&spans);
    assert_eq!((reduced.calls("run_id"), reduced.calls("case")), (json!(["x", "7"]), json!(["c", "own"])));
    let on_resource = |top| {
        otlp(&[tool(2, 1, "a"), top])
            .replace(r#""scopeSpans""#, r#""resource":{"attributes":{"run.id":"res"}},"scopeSpans""#)
    };
    assert_eq!(feed("tg-reduce", on_resource(root(1, "r"))).calls("run_id"), json!(["r"]));
    assert_eq!(feed("tg-reduce", on_resource(span(1, 0, json!({})))).calls("run_id"), json!(["res"]));
    assert_eq!(reduce(&[tool(2, 1, "a"), span(1, 0, json!({}))]).calls("run_id"), json!([TRACE]));
}

#[test]
fn a_health_check_is_no_run_and_an_idle_agent_is_one() {
    assert_eq!(reduce(&[span(1, 0, json!({}))]).says("no tool call").out, "");
    assert_eq!(column(&reduce(&[model(1, 0)]).rows(), "kind"), json!(["model"]));
    assert_eq!(reduce(&[span(1, 0, json!({"gen_ai.operation.name": "invoke_agent"}))]).only()["kind"], "run");
    assert_eq!(column(&reduce(&[span(1, 0, json!({})), tool(2, 1, "late")]).rows(), "kind"), json!(["tool", "run"]));
}

#[test]
fn a_call_seen_again_gives_one_row_and_a_true_repeat_two() {
    let with_id = |span, call_id: &str| with(span, json!({"attributes": {"gen_ai.tool.call.id": call_id}}));
    let count = |spans: &[Value]| reduce(&[spans, &[root(1, "r")]].concat()).of_kind("tool").len();
    assert_eq!(count(&[tool(4, 3, "a"), span(3, 2, json!({})), with_id(tool(2, 1, "a"), "c1")]), 1);
    assert_eq!(count(&[tool(4, 3, "a"), model(3, 2), tool(2, 1, "a")]), 2);
    assert_eq!(count(&[with_id(tool(3, 2, "a"), "c2"), with_id(tool(2, 1, "a"), "c1")]), 2);
    assert_eq!(count(&[tool(3, 2, "b"), tool(2, 1, "a")]), 2);
    assert_eq!(count(&[tool(3, 1, "a"), tool(2, 1, "a")]), 2);
}

#[test]
fn orphans_go_under_their_traces_only_run() {
    assert_eq!(gaps(&reduce(&[tool(3, 9, "a"), tool(4, 9, "b"), root(1, "r")])), json!([["r", "missing_parent"]]));
    assert_eq!(gaps(&reduce(&[tool(3, 9, "a")])), json!([[TRACE, "missing_parent"]]));
    let ring = reduce(&[tool(2, 3, "a"), tool(3, 2, "b"), tool(4, 4, "c")]);
    assert_eq!((ring.of_kind("tool").len(), ring.of_kind("gap").len()), (3, 2));
}

#[test]
fn an_orphan_holds_every_run_that_it_could_belong_to() {
    let spans = [
        tool(5, 9, "a"),
        span(2, 1, json!({"run.id": "x"})),
        span(3, 1, json!({"run.id": "y"})),
        span(1, 0, json!({})),
    ];
    assert_eq!(gaps(&reduce(&spans)), json!([[TRACE, "missing_parent"]]));
    feed("tg-reduce | tg-gate --run x", otlp(&spans)).exits(2);
}

#[test]
fn a_remote_parent_makes_a_root_of_anything_but_a_call() {
    let remote = |span| with(span, json!({"flags": 768}));
    assert_eq!(gaps(&reduce(&[tool(2, 1, "a"), remote(span(1, 9, json!({"run.id": "r"})))])), json!([]));
    assert_eq!(gaps(&reduce(&[remote(tool(2, 9, "a"))])), json!([[TRACE, "missing_parent"]]));
    assert_eq!(
        gaps(&feed(
            "tg-reduce --is-root '.attributes[\"run.id\"]'",
            otlp(&[tool(2, 1, "a"), span(1, 9, json!({"run.id": "r"}))])
        )),
        json!([])
    );
}

#[test]
fn a_link_dangles_only_if_its_target_never_arrives() {
    let call = with(tool(2, 1, "a"), json!({"links": [{"traceId": "ab".repeat(16), "spanId": id(7)}]}));
    let target = with(span(7, 0, json!({})), json!({"traceId": "ab".repeat(16)}));
    assert_eq!(gaps(&reduce(&[call.clone(), root(1, "r")])), json!([["r", "dangling_link"]]));
    assert_eq!(gaps(&reduce(&[target.clone(), call.clone(), root(1, "r")])), json!([]));
    assert_eq!(gaps(&reduce(&[call, root(1, "r"), target])), json!([]));
}

#[test]
fn a_tool_span_without_a_name_is_a_gap() {
    let nameless =
        with(span(2, 1, json!({"gen_ai.operation.name": "execute_tool"})), json!({"name": "execute_tool sum"}));
    let spans = [nameless, root(1, "r")];
    assert_eq!(gaps(&reduce(&spans)), json!([["r", "unnamed_call"]]));
    let chosen = feed(r#"tg-reduce --is-tool 'operation == "execute_tool"'"#, otlp(&spans));
    assert_eq!((chosen.calls("name"), gaps(&chosen)), (json!(["sum"]), json!([])));
}

#[test]
fn arguments_are_decoded_strictly() {
    let cases = [
        (json!("404 not found"), json!("404 not found"), Value::Null),
        (json!({"a": [1]}), json!({"a": [1]}), Value::Null),
        (json!("{\"a\":1} x"), Value::Null, json!("unparsed")),
        (json!("{\"a\":NaN}"), Value::Null, json!("unparsed")),
        (json!("{\"a\":\"\\x\"}"), Value::Null, json!("unparsed")),
        (json!("[REDACTED]"), Value::Null, json!("redacted")),
        (json!("{\"a\":\"\\u003cREDACTED>\"}"), Value::Null, json!("redacted")),
        (json!(""), Value::Null, json!("absent")),
    ];
    for (given, args, state) in cases {
        let call =
            &reduce(&[with(tool(1, 0, "a"), json!({"attributes": {"gen_ai.tool.call.arguments": given}}))]).rows()[0];
        assert_eq!((&call["args"], &call["args_state"]), (&args, &state), "{given}");
    }
}

#[test]
fn spans_without_ids_are_read_and_never_merged() {
    let call = json!({"name": "a", "attributes": {"run.id": "r"}});
    let reduced = feed("tg-reduce --adapter plain", otlp(&[call.clone(), call]));
    assert_eq!(feed("tg-gate", reduced.out).exits(0).only()["sequence"], json!([null, null]));
}

#[test]
fn flags_and_adapters_read_another_schema() {
    let (shell, acme) = (Shell::new(), dump("pydantic-ai").replace("gen_ai.", "acme."));
    shell.feed("tg-reduce", &acme).exits(0).says("acme.tool.name").says("--is-tool");
    shell.save("acme.jq", "\u{feff}def at($key): .attributes[\"acme.\" + $key];\r\ndef is_tool: at(\"tool.name\");\r\ndef name: at(\"tool.name\");\r\n");
    let call = &shell.feed(r#"tg-reduce --adapter acme.jq --args 'at("tool.call.arguments")' --field 'service=.resource["service.name"]'"#, &acme).rows()[0];
    assert_eq!(
        json!([call["run_id"], call["name"], call["args"], call["service"]]),
        json!(["run-base", "read_file", {"path": "src/app.py"}, "demo-agent"])
    );
}

#[test]
fn a_printed_adapter_gives_the_same_rows() {
    for (adapter, producer) in [
        ("genai", "pydantic-ai"),
        ("openinference", "smolagents-openinference"),
        ("vercel", "vercel-ai-v6"),
        ("mlflow", "mlflow"),
    ] {
        let printed =
            feed(&format!("tg-reduce --adapter <(tg-reduce --print-adapter {adapter})"), dump(producer)).exits(0);
        assert_eq!(printed.out, feed("tg-reduce", dump(producer)).out);
    }
}

#[test]
fn a_filter_that_does_not_compile_points_at_the_mistake() {
    sh("tg-reduce --name '.a | nope(1)'").exits(3).says("--name:1:6: nope/1 is not defined\n  .a | nope(1)\n       ^");
    sh("tg-reduce --name '.a[\"b\"'").exits(3).says("--name:1:7: expected closing bracket");
    feed("tg-reduce --adapter /dev/stdin none", "def is_tool: true;\ndef name: $x;")
        .exits(3)
        .says("/dev/stdin:2:11: $x is not defined");
    feed("tg-reduce --adapter /dev/stdin none", "def istool: true;").exits(3).says("defines nothing");
    sh("tg-reduce --field args=1").exits(3).says("field of rows");
}

#[test]
fn a_filter_that_fails_names_its_place_and_quotes_no_value() {
    let args = r#".attributes["gen_ai.tool.call.arguments"]"#;
    for filter in [
        format!("{args}.x"),
        format!("{args} | error"),
        format!("{args} | tonumber"),
        format!("{args} - 1"),
        "1, 2".into(),
        "def f: 1 + f; f".into(),
    ] {
        let failed = feed(&format!("cat > d.jsonl; tg-reduce --args '{filter}' d.jsonl"), dump("pydantic-ai"))
            .exits(3)
            .says("d.jsonl:1: the filter for args");
        assert!(!failed.err.contains("app.py"), "{}", failed.err);
        assert_eq!(failed.only()["reason"], "unreadable_input");
    }
}

#[test]
fn a_filter_cannot_end_the_process_or_read_its_surroundings() {
    for filter in ["halt", "halt_error", "env.HOME", "$ENV.HOME", "now", "debug", "stderr"] {
        sh(&format!("tg-reduce --name '{filter}'")).exits(3).says("is not available");
    }
}

#[test]
fn rows_come_out_while_the_input_is_open() {
    let shell = Shell::new();
    let mut command = shell.command("timeout");
    let mut child = command
        .args(["60", "bash", "-c", "tg-reduce | tg-fp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut lines) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let indented =
        parse(&otlp(&[tool(12, 11, "b"), root(11, "s")])).iter().map(|request| format!("{request:#}\n")).collect();
    for text in [otlp(&[tool(2, 1, "a"), root(1, "r")]), indented] {
        input.write_all(text.as_bytes()).unwrap();
        assert!(lines.next().unwrap().unwrap().contains("tool_fingerprint"));
        assert!(lines.next().unwrap().unwrap().contains(r#""kind":"run""#));
    }
    drop(input);
    assert!(child.wait().unwrap().success());
}

/// Copies of a dump with distinct traces, large enough for many chunks.
pub fn many_traces(producer: &str, copies: u32) -> String {
    let text = dump(producer).replace(r#""traceId":""#, "\0");
    let copy = |number: u32| {
        text.split('\0').enumerate().map(move |(at, part)| {
            if at == 0 { part.into() } else { format!(r#""traceId":"{number:08x}{}"#, &part[8..]) }
        })
    };
    (1..=copies).flat_map(copy).collect()
}

#[test]
fn output_depends_on_neither_threads_nor_memory() {
    let shell = Shell::new();
    let text = many_traces("pydantic-ai", 20);
    shell.save("dump", format!("{text}garbage\n{}", many_traces("mcp-sdk", 40)));
    let expected = shell.run("tg-reduce -j1 < dump | tg-fp -j1").exits(2).out;
    for script in [
        "tg-reduce -j5 < dump | tg-fp -j3",
        "cat dump | tg-reduce -j2 | tg-fp",
        "tg-reduce --wait-memory 0 < dump | tg-fp",
    ] {
        assert!(shell.run(script).out == expected, "{script}");
    }
}

#[test]
fn forgetting_causes_a_hold_and_never_a_pass() {
    let late_branch = [tool(4, 3, "b"), with(span(3, 1, json!({})), json!({"flags": 768}))];
    for late in [&[tool(3, 1, "b")][..], &late_branch] {
        let spans = otlp(&[&[tool(2, 1, "a"), root(1, "r")], late].concat());
        feed("tg-reduce | tg-gate --run r", &spans).exits(0);
        feed("tg-reduce --id-memory 0 | tg-gate --run r", &spans).exits(2);
    }
}

#[test]
fn a_chain_of_any_depth_is_placed() {
    let chain: Vec<Value> = (2..20_000).rev().map(|number| span(number, number - 1, json!({}))).collect();
    assert_eq!(
        reduce(&[&[tool(20_000, 19_999, "a")], &chain[..], &[root(1, "r")]].concat()).calls("run_id"),
        json!(["r"])
    );
}

#[test]
fn staged_and_regrouped_spans_give_the_same_verdicts() {
    for producer in ["mcp-pydantic-ai", "ms-agent-framework", "split-host"] {
        let shell = Shell::new();
        shell.save("dump", ndjson(&one_span_each(&dump(producer))));
        let whole = shell.run("tg-reduce dump | tg-fp > whole; tg-gate whole; tg-diff whole whole --against run-base");
        let script = r#"split -n r/3 dump part-; for part in part-*; do tg-reduce --stage $part; done | sort > staged
            for digits in '[0-5]' '[6-9a]' '[b-f]'; do grep "^{\"trace_id\":\"$digits" staged | tg-reduce; done | tg-fp > merged
            tg-gate merged; tg-diff whole merged --against run-base"#;
        assert_eq!(shell.run(script).exits(1).out, whole.out);
    }
    feed("tg-reduce --stage | tg-reduce | tg-gate", dump("strands") + "{\"resourceSp").exits(2).says("5 held");
}

#[test]
fn explain_and_view_show_the_way_in() {
    let explained = feed("tg-reduce --explain", dump("pydantic-ai")).exits(0).out;
    for line in ["format: OTLP/JSON", "genai: 21 tool, 5 agent", "unmatched: 5", "run ids: 5 from a span", "5  run.id"]
    {
        assert!(explained.contains(line), "{line}: {explained}");
    }
    assert!(!explained.contains("app.py"));
    let view = feed("tg-reduce --view", otlp(&[root(1, "r")])).only();
    let expected = json!({"trace_id": TRACE, "span_id": id(1), "parent_id": null, "name": "span", "kind": 0, "flags": 0, "dropped_attributes": 0, "start_ns": 10, "end_ns": 15,
        "status": {"code": 0, "message": ""}, "attributes": {"run.id": "r"}, "resource": {}, "scope": "", "events": [], "links": []});
    assert_eq!(view, expected);
}

#[test]
fn a_placeholder_is_no_span_id() {
    for placeholder in ["n/a", "none", "0", "0000000000000000"] {
        let row = json!({"run_id": "r", "span_id": placeholder, "name": "a", "args": {}});
        feed("tg-diff <(printf '{\"run_id\":\"r\",\"name\":\"a\",\"args\":{}}')", ndjson([&row, &row])).exits(1);
    }
}

#[test]
fn a_status_of_another_vocabulary_is_no_success() {
    let status = |status: Value| {
        feed("tg-reduce", otlp(&[with(tool(2, 1, "a"), json!({"status": status})), root(1, "r")])).calls("status")[0]
            .take()
    };
    let spellings =
        [json!("CANCELLED"), json!({"code": 7}), json!({"state": "bad"}), json!({"message": "m"}), json!("Ok")];
    assert_eq!(spellings.map(status), ["error", "error", "error", "unset", "ok"]);
}

#[test]
fn a_nested_run_that_lost_its_parent_holds_the_run_around_it() {
    let nested = span(5, 4, json!({"run.id": "inner"}));
    let receipts = feed("tg-reduce | tg-gate", otlp(&[tool(2, 1, "a"), tool(6, 5, "b"), nested, root(1, "outer")]));
    assert_eq!(findings(&receipts.exits(2).of_run("outer"), "reason"), json!(["missing_parent"]));
}

#[test]
fn resends_that_differ_conflict() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows", otlp(&[tool(2, 1, "a"), root(1, "r")]));
    let resent = |edit: &str| shell.run(&format!("(tg-fp --otlp rows; sed '{edit}' rows | tg-fp --otlp) | tg-reduce"));
    assert_eq!(column(&resent("").of_kind("gap"), "reason"), json!([]));
    assert_eq!(column(&resent("s/\"args\":{}/\"args\":[]/").of_kind("gap"), "reason"), json!(["conflict"]));
}

#[test]
fn a_filter_without_an_end_is_stopped() {
    for endless in ["repeat(1)", "def f: f; f", "def f: [f, f]; f"] {
        feed(&format!("tg-reduce --args '{endless}'"), otlp(&[tool(2, 1, "a"), root(1, "r")])).exits(3);
    }
}
