//! Claude Code, Gemini CLI and Codex, on real recordings and on made-up sub-agents.

use super::{gaps, whole_by};
use crate::support::*;
use serde_json::{Value, json};

/// The recordings that have every call with its arguments, and whether they can show that.
const FULL_SOURCES: [(&str, bool); 14] = [
    ("claude-code/logs.jsonl", false),
    ("claude-code/stdout.jsonl", true),
    ("claude-code/transcript.jsonl", true),
    ("claude-code-detailed/logs.jsonl", false),
    ("claude-code-detailed/traces.jsonl", false),
    ("claude-code-rejected/stdout.jsonl", true),
    ("claude-code-rejected/transcript.jsonl", true),
    ("codex/logs.jsonl", false),
    ("codex/transcript.jsonl", true),
    ("gemini-cli/logs.jsonl", false),
    ("gemini-cli/stdout.jsonl", true),
    ("gemini-cli/traces.jsonl", false),
    ("gemini-cli/transcript.jsonl", false),
    ("gemini-cli-outfile/outfile.json", false),
];

fn path(source: &str) -> String {
    format!("fixtures/agents/{source}.zst")
}

fn text(source: &str) -> String {
    String::from_utf8(zstd::decode_all(&fixture(&format!("agents/{source}.zst"))[..]).unwrap()).unwrap()
}

/// The name and the arguments of each call, and whether it failed, in no order.
fn outline(calls: &[Value]) -> Vec<String> {
    sorted(calls.iter().map(|call| json!([call["name"], call["args"], call["status"] == "error"])))
}

fn truth(source: &str) -> Vec<String> {
    let folder = source.split('/').next().unwrap();
    let mut calls = parse(&String::from_utf8(fixture(&format!("agents/{folder}/truth.jsonl"))).unwrap());
    if source == "gemini-cli/stdout.jsonl" {
        // This stream does not tell a command's exit code.
        calls.last_mut().unwrap()["status"] = json!("ok");
    }
    outline(&calls)
}

/// Each record of a recording, as a document of its own.
fn records(source: &str) -> Vec<Value> {
    let text = text(source);
    if source.contains("traces") {
        return one_span_each(&text);
    }
    let documents = serde_json::Deserializer::from_str(&text).into_iter::<Value>().map(Result::unwrap);
    if !source.contains("logs") {
        return documents.collect();
    }
    let items = |list: &Value| list.as_array().unwrap().clone();
    let mut requests = Vec::new();
    for group in documents.flat_map(|request| items(&request["resourceLogs"])) {
        for scope in items(&group["scopeLogs"]) {
            requests.extend(items(&scope["logRecords"]).into_iter().map(
                |record| json!({"resourceLogs": [{"scopeLogs": [{"scope": scope["scope"], "logRecords": [record]}]}]}),
            ));
        }
    }
    requests
}

#[test]
fn each_recording_is_one_ready_run_with_the_true_calls() {
    for (source, is_whole) in FULL_SOURCES {
        let reduced = sh(&format!("tg-reduce {}", path(source))).exits(0);
        assert_eq!(outline(&reduced.of_kind("tool")), truth(source), "{source}");
        assert_eq!(reduced.err, "", "{source}");
        assert_eq!(whole_by(&reduced) == json!(["transcript"]), is_whole, "{source}");
        assert_eq!(feed("tg-gate", &reduced.out).exits(0).only()["status"], "ready", "{source}");
    }
}

#[test]
fn all_sources_of_a_session_give_each_call_once_in_any_order() {
    for folder in ["claude-code", "claude-code-rejected", "codex", "gemini-cli"] {
        for files in ["traces,logs,transcript,stdout", "stdout,transcript,logs,traces", "logs,transcript"] {
            let files = format!("fixtures/agents/{folder}/{{{files}}}.jsonl.zst");
            let reduced = sh(&format!("tg-reduce {files}")).exits(0);
            assert_eq!(outline(&reduced.of_kind("tool")), truth(folder), "{files}");
            assert_eq!(reduced.err, "", "{files}");
            let receipt = feed("tg-gate", &reduced.out).exits(0).only();
            assert_eq!(sh(&format!("tg-gate {files}")).only(), receipt);
        }
    }
}

#[test]
fn logs_give_their_arguments_to_spans() {
    for (folder, hint) in [("claude-code", "OTEL_LOGS_EXPORTER=otlp"), ("codex", "otel.exporter")] {
        let alone = sh(&format!("tg-reduce fixtures/agents/{folder}/traces*")).exits(0).says(hint);
        let joined = sh(&format!("tg-reduce fixtures/agents/{folder}/{{traces,logs}}*")).exits(0);
        assert!(alone.of_kind("tool").iter().all(|call| call["args_state"] == "absent"));
        assert_eq!(joined.calls("span_id"), alone.calls("span_id"));
        assert_eq!(outline(&joined.of_kind("tool")), truth(folder));
        assert_eq!(joined.rows().last().unwrap()["kind"], "run");
    }
}

#[test]
fn sources_of_one_session_compare_as_the_same() {
    for (first, second) in [
        ("claude-code-detailed/transcript", "claude-code-detailed/traces"),
        ("claude-code/stdout", "claude-code/logs"),
        ("codex/transcript", "codex/logs"),
        ("gemini-cli/traces", "gemini-cli/traces-rerun"),
        ("gemini-cli/transcript", "gemini-cli/traces"),
    ] {
        sh(&format!("tg-diff fixtures/agents/{first}.jsonl.zst fixtures/agents/{second}.jsonl.zst")).exits(0);
    }
}

#[test]
fn a_transcript_proves_the_traces_of_its_session() {
    let gate =
        |folder| sh(&format!("cd fixtures/agents/{folder}; tg-gate traces.jsonl.zst --emitted transcript.jsonl.zst"));
    for folder in ["claude-code", "codex", "gemini-cli"] {
        assert_eq!(gate(folder).exits(0).only()["proven"], true, "{folder}");
    }
    // Calls that fail validation leave no span.
    assert_eq!(gate("claude-code-rejected").exits(2).only()["status"], "hold");
}

#[test]
fn a_call_lost_from_traces_holds() {
    for file in ["claude-lost-call", "gemini-lost-call"] {
        assert_eq!(sh(&format!("tg-gate fixtures/faults/{file}.jsonl.zst")).exits(2).only()["status"], "hold");
    }
}

/// Reduces many inputs in one process. Each has its session's id changed, and gives its own rows.
fn reduce_each(source: &str, variants: &[Vec<&Value>]) -> Vec<Vec<Value>> {
    let original = sh(&format!("tg-reduce {}", path(source))).of_kind("tool");
    let session = original[0]["conversation"].as_str().unwrap();
    let shell = Shell::new();
    for (number, records) in variants.iter().enumerate() {
        let case = format!("variant-{number:03}");
        let text = ndjson(records.iter().copied()).replace(session, &case);
        shell.save(&case, text.replace("\"traceId\":\"", &format!("\"traceId\":\"{number:03}")));
    }
    let rows = shell.run("tg-reduce variant-*").exits(0).rows();
    let of_variant =
        |number| rows.iter().filter(|row| row["conversation"] == format!("variant-{number:03}")).cloned().collect();
    (0..variants.len()).map(of_variant).collect()
}

#[test]
fn no_lost_record_and_no_cut_passes_as_complete() {
    for (source, _) in
        FULL_SOURCES.into_iter().filter(|(source, _)| !source.contains("traces") && !source.contains("outfile"))
    {
        let records = records(source);
        let without = |lost: usize| records.iter().take(lost).chain(records.iter().skip(lost + 1)).collect();
        let mut variants: Vec<Vec<&Value>> = (0..records.len()).map(without).collect();
        variants.extend((1..records.len()).map(|kept| records.iter().take(kept).collect()));
        for (number, rows) in reduce_each(source, &variants).into_iter().enumerate() {
            let calls: Vec<Value> = rows.iter().filter(|row| row["kind"] == "tool").cloned().collect();
            let is_cut = number >= records.len();
            let is_held = rows.iter().any(|row| row["kind"] == "gap");
            let is_whole = rows.iter().any(|row| row["whole_by"] == "transcript");
            assert!(!(is_whole && (is_cut || is_held)), "{source}, variant {number}");
            assert!(!is_whole || outline(&calls) == truth(source), "{source}, variant {number}");
            // Logs have no end, so a cut right after a reply looks like a finished session.
            let may_go_unseen = is_cut && source.contains("logs") || rows.is_empty();
            assert!(is_held || may_go_unseen || calls.len() == truth(source).len(), "{source}, variant {number}");
        }
    }
}

#[test]
fn no_lost_span_of_a_call_passes() {
    for source in ["claude-code-detailed/traces.jsonl", "gemini-cli/traces.jsonl", "codex/traces.jsonl"] {
        let spans = records(source);
        let calls = sh(&format!("tg-reduce {}", path(source))).calls("span_id");
        for lost in calls.as_array().unwrap() {
            let rest = ndjson(spans.iter().filter(|request| span_in(request)["spanId"] != *lost));
            feed("tg-gate", rest).exits(2);
        }
    }
}

#[test]
fn a_stream_without_its_first_record_holds() {
    for source in ["gemini-cli/stdout", "gemini-cli/transcript", "codex/stdout", "codex/transcript"] {
        let reduced = feed("sed 1d | tg-reduce", text(&format!("{source}.jsonl"))).exits(0);
        assert_eq!(gaps(&reduced)[0], "missing_event", "{source}");
    }
}

#[test]
fn a_torn_line_takes_completeness_away() {
    let torn = feed("sed '2s/.\\{9\\}$//' | tg-reduce", text("claude-code/transcript.jsonl")).exits(2);
    assert_eq!((gaps(&torn), whole_by(&torn)), (json!(["unreadable_input"]), json!([null])));
}

#[test]
fn records_that_come_twice_count_once() {
    for (source, _) in FULL_SOURCES {
        let twice = sh(&format!("tg-reduce {0} {0}", path(source))).exits(0);
        assert_eq!((outline(&twice.of_kind("tool")), gaps(&twice)), (truth(source), json!([])), "{source}");
    }
}

#[test]
fn shortened_arguments_are_unknown_although_they_are_json() {
    for cut in ["echo he…[900 chars]", r#"\",\"edits\":[\"<nested>\"],\"x\":\""#] {
        let logs = text("claude-code/logs.jsonl").replace("echo hello", cut);
        let reduced = feed("tg-reduce", logs).exits(0).says("the log shortens long arguments");
        assert_eq!(reduced.calls("args_state"), json!([null, "unparsed", null, null, null, null]));
    }
}

#[test]
fn codexs_standard_output_is_never_complete() {
    let reduced = sh("tg-reduce fixtures/agents/codex/stdout.jsonl.zst").exits(0);
    assert_eq!(reduced.calls("status"), json!(["ok", "ok", "error", "ok", "ok"]));
    assert_eq!((whole_by(&reduced), gaps(&reduced)), (json!([null]), json!([])));
}

#[test]
fn flags_name_a_sessions_run() {
    let flags = r#"--case '"smoke"' --run-id '"r"' --field cli=.attributes.version"#;
    let reduced = sh(&format!("tg-reduce {flags} {}", path("claude-code/transcript.jsonl"))).exits(0);
    assert!(reduced.rows().iter().all(|row| row["case"] == "smoke" && row["run_id"] == "r" && row["cli"] == "2.1.358"));
}

/// The lines of a session file of Claude Code's, each after the one before.
fn claude_file(agent: Option<&str>, lines: &[Value]) -> String {
    let chained = lines.iter().zip(0..).map(|(line, number)| {
        let uuid = |number| format!("{agent:?}-{number}");
        let chain = json!({"sessionId": "s", "uuid": uuid(number), "parentUuid": (number > 0).then(|| uuid(number - 1)),
                           "isSidechain": agent.is_some(), "agentId": agent});
        with(chain, line.clone())
    });
    ndjson(&chained.collect::<Vec<_>>())
}

fn said(role: &str, second: u32, block: Value) -> Value {
    json!({"type": role, "timestamp": format!("2026-01-01T00:00:{second:02}Z"),
           "message": {"id": format!("m{second}"), "role": role, "content": [block]}})
}

fn spoke(role: &str, second: u32) -> Value {
    said(role, second, json!({"type": "text", "text": "…"}))
}

fn claudes_agents() -> (Vec<Value>, Vec<Value>) {
    let spawn = json!({"type": "tool_use", "id": "t1", "name": "Agent", "input": {"subagent_type": "Explore"}});
    let answer = |second, id| said("user", second, json!({"type": "tool_result", "tool_use_id": id}));
    let report = json!({"agentId": "a1", "totalToolUseCount": 1});
    let main = vec![
        spoke("user", 1),
        said("assistant", 2, spawn),
        with(answer(8, "t1"), json!({"toolUseResult": report, "tool_use_result": report})),
        spoke("assistant", 9),
    ];
    let grep = said("assistant", 5, json!({"type": "tool_use", "id": "t2", "name": "Grep", "input": {}}));
    (main, vec![spoke("user", 3), spoke("assistant", 4), grep, answer(6, "t2"), spoke("assistant", 7)])
}

#[test]
fn claudes_sub_agent_is_part_of_the_run_and_is_missed() {
    let (main, sub) = claudes_agents();
    let shell = Shell::new();
    shell.save("main", claude_file(None, &main) + r#"{"type":"cost-state","sessionId":"s"}"#);
    shell.save("sub", claude_file(Some("a1"), &sub)).save("meta", r#"{"agentType":"Explore"}"#);
    let both = shell.run("tg-reduce meta sub main").exits(0);
    assert_eq!((both.calls("name"), both.calls("agent")), (json!(["Agent", "Grep"]), json!([null, "Explore"])));
    assert_eq!(whole_by(&both), json!(["transcript"]));
    for kept in 0..sub.len() {
        let cut = shell.run(&format!("tg-reduce main <(head -n {kept} sub)")).exits(0);
        assert!(gaps(&cut) != json!([]) && whole_by(&cut) == json!([null]), "{kept} lines");
    }
}

#[test]
fn claudes_sub_agent_is_named_on_standard_output() {
    let (main, sub) = claudes_agents();
    let mut lines = vec![json!({"type": "system", "subtype": "init"}), main[1].clone()];
    lines.extend(sub.into_iter().map(|line| with(line, json!({"parent_tool_use_id": "t1"}))));
    lines.extend([main[2].clone(), main[3].clone(), json!({"type": "result", "subtype": "error_max_turns"})]);
    let lines: Vec<Value> = lines.into_iter().map(|line| with(line, json!({"session_id": "s"}))).collect();
    let reduced = feed("tg-reduce", ndjson(&lines)).exits(0);
    assert_eq!((reduced.calls("agent"), whole_by(&reduced)), (json!([null, "Explore"]), json!(["transcript"])));
    assert_eq!(reduced.of_kind("run")[0]["status"], "error");
    assert_eq!(feed("tg-reduce", json!(lines).to_string()).out, reduced.out);
}

#[test]
fn geminis_and_codexs_sub_agents_join_their_parents() {
    let time = "2026-01-01T00:00:01Z";
    let gemini = |header: Value, call: Value| {
        let call = with(call, json!({"args": {}, "status": "success", "timestamp": time}));
        let reply = json!({"id": "m1", "timestamp": time, "type": "gemini", "content": ""});
        let last = with(reply.clone(), json!({"id": "m2", "content": "Done."}));
        ndjson(&[with(header, json!({"projectHash": "p"})), with(reply, json!({"toolCalls": [call]})), last])
    };
    let codex = |header: Value, name: &str| {
        let line = |kind, payload| json!({"timestamp": time, "type": kind, "payload": payload});
        ndjson(&[
            line("session_meta", header),
            line(
                "response_item",
                json!({"type": "function_call", "name": name, "call_id": "call_0", "arguments": "{}"}),
            ),
            line("response_item", json!({"type": "function_call_output", "call_id": "call_0", "output": ""})),
            line("event_msg", json!({"type": "task_complete"})),
        ])
    };
    let spawned = json!({"subagent": {"thread_spawn": {"parent_thread_id": "s", "agent_role": "helper"}}});
    for (main, sub) in [
        (
            gemini(json!({"sessionId": "s"}), json!({"id": "c1", "name": "helper", "agentId": "a"})),
            gemini(json!({"sessionId": "a", "kind": "subagent"}), json!({"id": "c2", "name": "grep"})),
        ),
        (codex(json!({"id": "s", "source": "exec"}), "helper"), codex(json!({"id": "a", "source": spawned}), "grep")),
    ] {
        let reduced = Shell::new().save("main", main).save("sub", sub).run("tg-reduce sub main").exits(0);
        assert_eq!(
            (reduced.calls("name"), reduced.calls("agent")),
            (json!(["helper", "grep"]), json!([null, "helper"]))
        );
        assert_eq!((column(&reduced.of_kind("run"), "run_id"), gaps(&reduced)), (json!(["s"]), json!([])));
    }
}

#[test]
fn an_agent_that_was_asked_nothing_is_no_run() {
    let start_up = ndjson(&records("gemini-cli/logs.jsonl")[..2]);
    assert_eq!(feed("tg-reduce", start_up).exits(0).out, "");
}

#[test]
fn a_session_is_not_complete_without_the_agents_that_it_started() {
    let spawning = text("codex/transcript.jsonl").replacen("\"name\":\"exec_command\"", "\"name\":\"spawn_agent\"", 1);
    assert_eq!(whole_by(&feed("tg-reduce", spawning).exits(0)), json!([null]));
}

#[test]
fn a_logged_call_with_no_id_pairs_with_its_span_by_time() {
    let shell = Shell::new();
    shell.save("traces", text("gemini-cli/traces.jsonl").replace("put.messages", "put.hidden"));
    shell.save("logs", text("gemini-cli/logs.jsonl").replace("put.messages", "put.hidden"));
    let reduced = shell.run("tg-reduce logs traces").exits(0);
    assert_eq!(outline(&reduced.of_kind("tool")), truth("gemini-cli"));
}

#[test]
fn a_call_that_only_the_logs_have_joins_the_run_of_the_spans() {
    let lost = "toolu_mock002_0";
    let spans = records("claude-code/traces.jsonl");
    let rest = ndjson(spans.iter().filter(|request| !request.to_string().contains(lost)));
    let flags = format!("--run-id '\"r\"' - {}", path("claude-code/logs.jsonl"));
    let reduced = feed(&format!("tg-reduce {flags}"), rest).exits(0);
    assert_eq!(outline(&reduced.of_kind("tool")), truth("claude-code"));
    assert_eq!(feed("tg-gate", reduced.out).exits(0).only()["run_id"], "r");
}

#[test]
fn a_lost_prompt_shows_in_claudes_sequence() {
    let traces = text("claude-code-detailed/traces.jsonl");
    let second = traces.replace(r#"sequence","value":{"intValue":1}"#, r#"sequence","value":{"intValue":2}"#);
    assert_eq!(reasons(feed("tg-gate", second)), json!(["missing_event"]));
}

#[test]
fn geminis_traces_that_stop_at_a_call_are_unfinished() {
    assert_eq!(reasons(feed("tg-gate", ndjson(&records("gemini-cli/traces.jsonl")[..6]))), json!(["unfinished"]));
}

#[test]
fn the_totals_of_several_prompts_add_up() {
    let first = text("claude-code/stdout.jsonl");
    let second = first.replace("mock00", "mock10").replace("2027-", "2028-");
    let lossy: String =
        second.lines().filter(|line| !line.contains("toolu_mock102")).map(|line| format!("{line}\n")).collect();
    assert_eq!(whole_by(&feed("tg-reduce", first.clone() + &second)), json!(["transcript"]));
    assert_eq!(gaps(&feed("tg-reduce", first + &lossy)), json!(["missing_event"]));
}

#[test]
fn a_loss_just_before_a_compaction_shows() {
    let boundary = json!({"type": "system", "parentUuid": null, "logicalParentUuid": "lost"});
    let file = claude_file(None, &[spoke("user", 1), boundary, spoke("assistant", 2)]);
    assert_eq!(gaps(&feed("tg-reduce", file)), json!(["missing_event"]));
}

#[test]
fn codexs_mcp_tools_keep_their_servers_name() {
    for (source, from, to) in [
        ("transcript", r#""name":"view_image""#, r#""name":"view_image","namespace":"mcp__a__""#),
        ("logs", r#""functions""#, r#""mcp__a__""#),
        ("traces", r#""functions""#, r#""mcp__a__""#),
    ] {
        let reduced = feed("tg-reduce", text(&format!("codex/{source}.jsonl")).replace(from, to));
        assert_eq!((&reduced.calls("name")[6], gaps(&reduced)), (&json!("mcp__a__view_image"), json!([])), "{source}");
    }
}

#[test]
fn a_call_whose_outcome_is_lost_holds_the_trace() {
    for source in ["claude-code/traces.jsonl", "claude-code-detailed/traces.jsonl"] {
        let spans = one_span_each(&text(source));
        let tells_outcome = |request: &&Value| {
            let span = span_in(request);
            span["name"] == "claude_code.tool.execution" || span["attributes"].to_string().contains(r#":"reject""#)
        };
        feed("tg-gate", ndjson(&spans).repeat(2)).exits(0);
        assert!(spans.iter().any(|request| tells_outcome(&request)));
        for lost in spans.iter().filter(tells_outcome) {
            let rest = ndjson(spans.iter().filter(|request| *request != lost));
            feed("tg-gate", rest).exits(2);
        }
    }
}
