//! Real dumps against what the tools recorded as they ran.

use crate::support::*;
use serde_json::{Value, json};

const WITHOUT_ARGS: [&str; 7] = ["nocontent", "hidden", "truncated", "redacted", "autogen", "mcp-sdk", "fastmcp"];
/// These record a lone or positional argument without its name, or only a hash.
const RESHAPED: [&str; 5] =
    ["langgraph-openinference", "langfuse", "traceloop", "smolagents-code-openinference", "split-host-hash-only"];

fn check(producer: &str) {
    let (shell, text) = (Shell::new(), dump(producer));
    let truth = parse(&shell.read(&format!("fixtures/producers/{producer}/truth.jsonl")));
    let reduced = shell.run(&format!("tg-reduce fixtures/producers/{producer}/dump.jsonl.zst")).exits(0);
    let calls: Vec<Value> = reduced.of_kind("tool").into_iter().filter(|call| call["name"] != "final_answer").collect();
    let has_args = !WITHOUT_ARGS.iter().any(|word| producer.contains(word)) && producer != "google-adk";
    let facts = |call: &Value, name: &str| {
        json!([
            call["trace_id"],
            call[name],
            call["status"] == "error",
            (has_args && !RESHAPED.contains(&producer)).then(|| &call["args"])
        ])
    };
    assert_eq!(
        sorted(calls.iter().map(|call| facts(call, "name"))),
        sorted(truth.iter().map(|call| facts(call, "tool")))
    );

    shell.feed("tg-gate", &reduced.out).exits(0);
    let golden = shell.feed("tg-fp | tee golden", &reduced.out).exits(0);
    assert!(!golden.out.contains("src/app.py"));
    let run = |name: &str| {
        let trace = &truth.iter().find(|call| call["run_id"] == name).unwrap()["trace_id"];
        calls.iter().find(|call| call["trace_id"] == *trace).unwrap()["run_id"].as_str().unwrap()
    };
    let verdicts =
        shell.feed(&format!("tg-diff golden --assume-complete --against {}", run("run-base")), &reduced.out).exits(1);
    let expected = if has_args { ["unchanged", "changed", "changed"] } else { ["unverified", "unverified", "changed"] };
    assert_eq!(
        ["run-swap", "run-drift", "run-error"].map(|name| verdicts.of_run(run(name))["verdict"].clone()),
        expected
    );

    let mut spans = [one_span_each(&text), one_span_each(&text)].concat();
    fastrand::Rng::with_seed(7).shuffle(&mut spans);
    assert_eq!(own_facts(&shell.feed("tg-reduce", ndjson(&spans)).exits(0)), own_facts(&reduced));
}

/// The rows, without what a span that comes after its root cannot get from the others, or give them.
fn own_facts(reduced: &Ran) -> Vec<String> {
    sorted(reduced.rows().into_iter().map(|row| match row["kind"].as_str() {
        Some("run") => with(row, json!({"conversation": null})),
        Some("model") if row["closing"] != true => with(row, json!({"history": null})),
        _ => row,
    }))
}

#[test]
fn every_producer_gives_the_true_calls_and_verdicts_in_any_order() {
    let folders: Vec<_> = std::fs::read_dir(format!("{ROOT}/fixtures/producers")).unwrap().collect();
    assert!(folders.len() > 30);
    for folder in folders {
        let producer = folder.unwrap().file_name().into_string().unwrap();
        println!("{producer}");
        check(&producer);
    }
}

#[test]
fn agent_framework_arguments_are_unknown_without_the_models_request() {
    let mut spans = one_span_each(&dump("ms-agent-framework"));
    spans.retain(|request| span_in(request)["name"] != "chat model-a");
    let reduced = feed("tg-reduce", ndjson(&spans)).says("model's request");
    assert!(
        reduced
            .of_kind("tool")
            .iter()
            .filter(|call| call["run_id"] == "run-base")
            .all(|call| call["args_state"] == "absent")
    );
}

#[test]
fn a_producer_without_arguments_gets_its_own_advice() {
    feed("tg-reduce", dump("google-adk")).says("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY");
    feed("tg-reduce", dump("langgraph-openinference-hidden")).says("OPENINFERENCE_HIDE_INPUTS");
}

#[test]
fn results_lose_the_ids_that_frameworks_wrap_them_in() {
    for producer in
        ["langgraph-openinference", "langgraph-openllmetry", "langfuse-langchain", "langsmith-langgraph", "strands"]
    {
        let verdicts =
            feed("tg-reduce --results | tg-fp > rows; tg-diff rows rows --results --against run-base", dump(producer));
        assert_eq!(verdicts.of_run("run-swap")["verdict"], "unchanged", "{producer}");
    }
}

#[test]
fn odd_runs_keep_their_numbers_twins_and_bare_text() {
    let odd = |producer: &str, then: &str| sh(&format!("tg-reduce fixtures/odd/{producer}/dump.jsonl.zst | {then}"));
    let numbers = |producer| odd(producer, "tg-fp | grep run-numbers").calls("tool_fingerprint")[0].clone();
    assert_eq!(numbers("pydantic-ai"), numbers("langgraph-openinference"));
    assert_eq!(numbers("pydantic-ai"), numbers("smolagents-openinference"));
    assert_eq!(odd("pydantic-ai", "grep run-twins").calls("name"), json!(["read_file", "read_file"]));
    assert_eq!(odd("langgraph-openinference", "grep run-jsonish").calls("args")[1], "123");
    assert_eq!(odd("vercel-ai-v7", "tg-gate").of_run("run-unknown")["status"], "ready");
}

#[test]
fn gemini_cli_gives_only_the_arguments_of_its_request() {
    let call = |number, input: &str| {
        span(
            number,
            1,
            json!({"gen_ai.operation.name": "tool_call", "gen_ai.tool.name": "ls", "gen_ai.tool.call_id": "c", "gen_ai.input.messages": input}),
        )
    };
    let spans = [
        call(2, r#"{"callId":"c","prompt_id":"p","args":{"dir":"."}}"#),
        call(3, r#"{"args":{"d...[TRUNCATED: original length 20000]"#),
        root(1, "r"),
    ];
    let reduced = feed("tg-reduce", otlp(&spans));
    assert_eq!(
        (reduced.calls("args"), reduced.calls("args_state")),
        (json!([{"dir": "."}, null]), json!([null, "unparsed"]))
    );
}

#[test]
fn claude_codes_failure_is_on_a_child_and_is_never_dropped() {
    let call =
        with(span(2, 1, json!({"tool_name": "Bash", "full_command": "date"})), json!({"name": "claude_code.tool"}));
    let failure = with(span(3, 2, json!({"success": false})), json!({"name": "claude_code.tool.execution"}));
    let reduced = feed("tg-reduce", otlp(&[failure.clone(), call.clone(), root(1, "r")]));
    assert_eq!((reduced.calls("status"), reduced.calls("args_state")), (json!(["error"]), json!(["absent"])));
    let late = feed("tg-reduce | tg-gate", otlp(&[call, root(1, "r"), failure])).exits(2);
    assert_eq!(findings(&late.only(), "reason"), json!(["late_failure"]));
}
