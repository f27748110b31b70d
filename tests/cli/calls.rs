//! What counts as a call, and what rows say of a run, on real producers and on made-up spans.

use crate::support::*;
use serde_json::{Value, json};

fn reduce(spans: &[Value]) -> Ran {
    feed("tg-reduce", otlp(spans)).exits(0)
}

fn reduce_fixture(name: &str) -> Ran {
    sh(&format!("tg-reduce fixtures/{name}.json*")).exits(0)
}

fn one_request(spans: &[Value]) -> String {
    ndjson([&json!({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})])
}

fn gap_reasons(reduced: &Ran) -> Value {
    column(&reduced.of_kind("gap"), "reason")
}

/// A list of calls as `name` or `name:kind`.
fn brief(calls: &Value) -> String {
    let word = |call: &Value| {
        let name = call["name"].as_str().or(call["call_id"].as_str()).unwrap();
        call["kind"].as_str().map_or(name.to_owned(), |kind| format!("{name}:{kind}"))
    };
    calls.as_array().into_iter().flatten().map(word).collect::<Vec<_>>().join(" ")
}

/// The history of each model row that has one or is closing. A closing one ends with `.`.
fn histories(reduced: &Ran) -> Vec<String> {
    let told = |row: &Value| brief(&row["history"]) + if row["closing"] == true { "." } else { "" };
    reduced.of_kind("model").iter().map(told).filter(|told| !told.is_empty()).collect()
}

fn requests(reduced: &Ran) -> String {
    let each = reduced.of_kind("model").into_iter().map(|row| brief(&row["requested"]));
    each.filter(|asked| !asked.is_empty()).collect::<Vec<_>>().join(" ")
}

fn user() -> Value {
    json!({"role": "user", "parts": [{"type": "text", "content": "go"}]})
}

fn asks(name: &str) -> Value {
    json!({"role": "assistant", "parts": [{"type": "tool_call", "id": format!("id-{name}"), "name": name, "arguments": {"n": 1}}]})
}

fn done() -> Value {
    json!({"role": "assistant", "parts": [{"type": "text", "content": "done"}]})
}

/// Messages from letters: `U` is the user, and any other is a call with its answer.
fn messages(letters: &str) -> Vec<Value> {
    let answer = |name| json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": format!("id-{name}"), "response": "ok"}]});
    letters
        .chars()
        .flat_map(|name| if name == 'U' { vec![user()] } else { vec![asks(&name.to_string()), answer(name)] })
        .collect()
}

fn chat_with(number: u64, prompt: Value, reply: Value) -> Value {
    let content = json!({"gen_ai.input.messages": prompt.to_string(), "gen_ai.output.messages": reply.to_string()});
    with(model(number, 1), json!({"attributes": content}))
}

/// A request under span 1 whose reply asks for the tool `next`, or for none.
fn chat(number: u64, prompt: &str, next: &str) -> Value {
    chat_with(number, json!(messages(prompt)), json!([if next.is_empty() { done() } else { asks(next) }]))
}

fn attributes(span: Value, more: Value) -> Value {
    with(span, json!({"attributes": more}))
}

fn agent(number: u64, parent: u64, name: &str) -> Value {
    span(number, parent, json!({"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name}))
}

fn failed(span: Value) -> Value {
    with(span, json!({"status": {"code": 2}}))
}

#[test]
fn the_closing_prompt_of_each_producer_lists_its_calls() {
    let producers = "agno-openinference crewai-openinference google-adk-legacy haystack langfuse langfuse-langchain
        langgraph-openinference langgraph-openllmetry langsmith-langgraph llamaindex-openinference mcp-pydantic-ai
        ms-agent-framework openai-agents-openinference openai-agents-openllmetry-responses openai-agents-otel-v2
        pydantic-ai pydantic-ai-v2 strands strands-latest traceloop vercel-ai-v6 vercel-ai-v7";
    for producer in producers.split_whitespace() {
        let reduced = feed("tg-reduce", dump(producer));
        let told = histories(&reduced);
        assert!(told.iter().all(|history| history.ends_with('.')), "{producer}: {told:?}");
        assert!(told.contains(&"read_file search apply_patch run_tests run_tests.".into()), "{producer}: {told:?}");
        assert!(reduced.of_kind("model").iter().any(|row| row["output_tokens"] == 10), "{producer}");
    }
}

#[test]
fn a_prompt_that_is_hidden_cut_or_plain_text_closes_nothing() {
    let producers = "google-adk google-adk-legacy-nocontent langgraph-openinference-hidden langsmith-langgraph-hidden
        pydantic-ai-truncated strands-latest-redacted smolagents-openinference smolagents-code-openinference";
    for producer in producers.split_whitespace() {
        assert!(!feed("tg-reduce", dump(producer)).out.contains("closing"), "{producer}");
    }
}

#[test]
fn only_prompts_that_no_later_one_repeats_are_witnesses() {
    let told = |spans: &[Value]| {
        let spans = [spans, &[root(1, "r")]].concat();
        let direct = histories(&reduce(&spans));
        assert_eq!(histories(&feed("tg-reduce --stage | tg-reduce", otlp(&spans))), direct);
        direct
    };
    let steps = [chat(2, "U", "a"), chat(3, "Ua", "b"), chat(4, "Uab", "c"), chat(5, "Uabc", "")];
    assert_eq!(told(&steps), ["a b c."]);
    assert_eq!(told(&steps[..3]), ["a b"]);
    assert_eq!(told(&[steps[2].clone(), steps[1].clone()]), ["a b"]);
    assert_eq!(told(&[chat(2, "UabUc", "")]), ["c."]);
    assert_eq!(told(&[chat(2, "Ua", "b"), chat(3, "Uab", "c"), chat(4, "Ubc", "")]), ["a b", "b c."]);
    assert_eq!(told(&[chat(2, "bc", "")]), ["b c"]);
    assert_eq!(told(&[failed(chat(2, "Ua", ""))]), ["a"]);
    assert_eq!(told(&[failed(chat(2, "Ua", "")), chat(3, "Ua", "")]), ["a."]);
    assert_eq!(told(&[chat(2, "Ua", "final_result")]), ["a."]);
    let on_the_server = chat_with(2, json!(messages("a")[1..]), json!([done()]));
    assert_eq!(told(&[on_the_server]), ["id-a"]);
    assert_eq!(told(&[with(chat(2, "Ua", ""), json!({"droppedAttributesCount": 1}))]), ["a"]);
}

#[test]
fn a_reply_whose_calls_are_not_known_closes_nothing() {
    let uncaptured = json!([{"role": "assistant", "parts": [], "finish_reason": "tool_call"}]);
    let row = reduce(&[chat_with(2, json!([user()]), uncaptured), root(1, "r")]).of_kind("model").remove(0);
    assert_eq!((&row["awaits_tools"], &row["closing"]), (&json!(true), &json!(null)));
    let overruled = feed("tg-reduce --requested empty", otlp(&[chat(2, "Ua", "b"), root(1, "r")]));
    assert_eq!((requests(&overruled), histories(&overruled)), (String::new(), vec!["a".into()]));
}

#[test]
fn an_agents_transcript_stands_in_for_requests_that_are_lost() {
    let told = |last: Value| {
        let agent = attributes(agent(1, 0, "x"), json!({"gen_ai.output.messages": json!(messages("abc")).to_string()}));
        let spans = otlp(&[last, with(agent, json!({"endTimeUnixNano": "99"}))]);
        assert_eq!(feed("tg-reduce --stage | tg-reduce", &spans).out, feed("tg-reduce", &spans).out);
        histories(&feed("tg-reduce", spans))
    };
    assert_eq!(told(chat(2, "Ua", "b")), ["a b c"]);
    assert_eq!(told(chat(2, "Uab", "c")), ["a b"]);
    assert_eq!(told(chat(2, "Uabc", "")), ["a b c."]);
}

#[test]
fn an_idle_turn_of_a_conversation_is_a_run() {
    let runs = |ids| reduce(&[model(2, 1), span(1, 0, ids)]).of_kind("run").len();
    assert_eq!([json!({"session.id": "c"}), json!({})].map(runs), [1, 0]);
}

#[test]
fn prompts_that_are_read_early_to_save_memory_give_the_same_rows() {
    let long = json!({"role": "user", "parts": [{"type": "text", "content": "x".repeat(200_000)}]});
    let step = |number, calls, next| {
        chat_with(number, json!([vec![long.clone()], messages(calls)].concat()), json!([asks(next)]))
    };
    let dump = otlp(&[step(2, "", "a"), step(3, "a", "b"), step(4, "ab", "c"), step(5, "abc", "d"), root(1, "r")]);
    let tight = feed("tg-reduce --wait-memory 1", &dump);
    assert_eq!(histories(&tight), ["a b c"]);
    assert_eq!(tight.out, feed("tg-reduce", &dump).out);
}

#[test]
fn messages_of_each_dialect_give_the_same_history() {
    let dialects = [
        json!({"messages": [{"role": "user", "content": "go"},
            {"role": "assistant", "content": [{"type": "tool_use", "id": "1", "name": "a", "input": {"role": "user"}}]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": [{"role": "user"}]}]}]}),
        json!({"input": [{"role": "user", "content": "go"}, {"type": "function_call", "id": "fc", "call_id": "1", "name": "a"},
            {"type": "function_call_output", "call_id": "1", "output": "ok"}]}),
        json!([{"role": "user", "content": [{"text": "go"}]}, {"role": "assistant", "content": [{"toolUse": {"toolUseId": "1", "name": "a"}}]},
            {"role": "user", "content": [{"toolResult": {"toolUseId": "1"}}]}]),
        json!({"contents": [{"role": "user", "parts": [{"text": "go"}]}, {"role": "model", "parts": [{"functionCall": {"id": "1", "name": "a"}}]},
            {"role": "user", "parts": [{"functionResponse": {"id": "1", "name": "a"}}]}]}),
        json!([{"type": "human", "data": {"type": "human", "content": "go"}},
            {"type": "ai", "data": {"type": "ai", "content": [{"type": "tool_use", "id": "1", "name": "a"}], "tool_calls": [{"id": "1", "name": "a"}]}},
            {"type": "tool", "data": {"type": "tool", "id": "m", "tool_call_id": "1", "content": "ok"}}]),
    ];
    for prompt in dialects {
        let row = reduce(&[chat_with(2, prompt.clone(), json!([done()])), root(1, "r")]).of_kind("model").remove(0);
        assert_eq!(
            (&row["history"], &row["closing"]),
            (&json!([{"name": "a", "call_id": "1"}]), &json!(true)),
            "{prompt}"
        );
    }
}

#[test]
fn message_events_give_requests_and_history() {
    let event =
        |name: &str, body: Value| json!({"name": name, "attributes": {"gen_ai.event.content": body.to_string()}});
    let call = |id| json!([{"id": id, "type": "function", "function": {"name": id, "arguments": "{}"}}]);
    let prompt = [
        event("gen_ai.user.message", json!({"content": "go"})),
        event("gen_ai.assistant.message", json!({"tool_calls": call("a")})),
        event("gen_ai.tool.message", json!({"id": "a", "content": "ok"})),
    ];
    let replied = |message: Value| {
        let events = [&prompt[..], &[event("gen_ai.choice", json!({"index": 0, "message": message}))]].concat();
        reduce(&[with(model(2, 1), json!({"events": events})), root(1, "r")])
    };
    assert_eq!(histories(&replied(json!({"content": "done"}))), ["a."]);
    assert_eq!(histories(&replied(json!({}))), ["a"]);
    assert_eq!(requests(&replied(json!({"tool_calls": call("b")}))), "b");
}

#[test]
fn a_pause_is_no_call_and_a_rejection_is_its_failure() {
    let statuses = |name: &str| {
        let reduced = reduce_fixture(&format!("recorded/{name}"));
        let refunds = reduced.of_kind("tool").into_iter().filter(|call| call["name"] == "refund");
        Value::from_iter(
            refunds.map(|call| if call["paused"] == true { json!("paused") } else { json!(call["status"] == "error") }),
        )
    };
    for framework in ["pydantic-ai", "google-adk", "langgraph"] {
        assert_eq!(statuses(&format!("{framework}.approved")), json!([false]), "{framework}");
        assert_eq!(statuses(&format!("{framework}.approved-later")), json!(["paused", false]), "{framework}");
    }
    assert_eq!(statuses("pydantic-ai.denied"), json!([true]));
    assert_eq!(statuses("google-adk.denied"), json!([true]));
    for framework in ["pydantic-ai-declared", "langgraph-middleware"] {
        assert_eq!(
            histories(&reduce_fixture(&format!("recorded/{framework}.denied"))),
            ["lookup refund:refused lookup."]
        );
    }
}

#[test]
fn a_resumed_turn_leaves_out_the_calls_before_it() {
    for framework in ["pydantic-ai", "pydantic-ai-declared", "langgraph", "langgraph-middleware"] {
        assert_eq!(histories(&reduce_fixture(&format!("recorded/{framework}.approved-later"))), ["lookup", "lookup"]);
    }
    assert_eq!(histories(&reduce_fixture("recorded/pydantic-ai.denied-later")), ["lookup", "refund:refused lookup"]);
}

/// A recording without the spans of its first rows: so many of each kind.
fn without_first(name: &str, lost: &[(&str, usize)]) -> String {
    let reduced = reduce_fixture(&format!("recorded/{name}"));
    let first = |(kind, count): &(&str, usize)| reduced.of_kind(kind).into_iter().take(*count);
    let lost: Vec<Value> = lost.iter().flat_map(first).map(|row| row["span_id"].clone()).collect();
    let dump = zstd::decode_all(&fixture(&format!("recorded/{name}.jsonl.zst"))[..]).unwrap();
    let spans = one_span_each(str::from_utf8(&dump).unwrap());
    ndjson(spans.iter().filter(|request| !lost.contains(&span_in(request)["spanId"])))
}

#[test]
fn calls_that_an_agent_was_given_are_no_loss_and_hide_none() {
    for name in ["pydantic-ai.seeded", "pydantic-ai.seeded-and-asked", "langgraph.seeded", "langgraph-traceloop.seeded"]
    {
        feed("tg-gate", without_first(name, &[])).exits(0);
        feed("tg-reduce --stage | tg-reduce | tg-gate", without_first(name, &[])).exits(0);
        feed("tg-gate", without_first(name, &[("model", 1)])).exits(0);
        feed("tg-gate", without_first(name, &[("model", 1), ("tool", 1)])).exits(2);
    }
}

#[test]
fn a_pause_does_not_stand_in_for_the_lost_span_that_resumed_it() {
    feed("tg-gate", without_first("langgraph.paused-twice", &[("tool", 1)])).exits(2);
    assert_eq!(reduce_fixture("recorded/pydantic-ai.answered-outside").calls("name")[1], "ext");
}

#[test]
fn a_call_that_the_framework_did_not_run_is_refused() {
    for (name, refused) in
        [("langgraph.unknown-tool", "nope"), ("langgraph.over-limit", "lookup"), ("pydantic-ai.early-output", "lookup")]
    {
        let told = histories(&reduce_fixture(&format!("recorded/{name}"))).join(" ");
        assert!(told.contains(&format!("{refused}:refused")), "{name}: {told}");
        feed("tg-gate", without_first(name, &[("tool", 1)])).exits(2);
    }
}

#[test]
fn a_lost_request_neither_splits_its_call_nor_moves_it() {
    let against_whole = |name: &str, damaged: String| {
        feed(&format!("tg-diff fixtures/recorded/{name}.jsonl.zst"), damaged).only()["verdict"].clone()
    };
    assert_eq!(against_whole("langgraph.retried", without_first("langgraph.retried", &[("model", 1)])), "unchanged");
    let denied = "langgraph-middleware.denied-later";
    assert_ne!(against_whole(denied, without_first(denied, &[("model", 2)])), "changed");
}

#[test]
fn a_lost_hand_off_holds_the_run_where_it_is_due_a_span() {
    let gate = |name| feed("tg-gate", otlp(&[chat(2, "U", name), chat(3, "U", ""), root(1, "r")]));
    gate("transfer_to_agent").exits(2);
    gate("transfer_to_billing").exits(0);
}

#[test]
fn the_attempts_of_one_request_are_one_call() {
    assert_eq!(reduce_fixture("recorded/langgraph.retried").calls("status"), json!(["ok"]));
    let pay = |number| attributes(tool(number, 1, "p"), json!({"gen_ai.tool.call.id": "id-p"}));
    let statuses = |spans: &[Value]| reduce(&[spans, &[root(1, "r")]].concat()).calls("status");
    let asked = chat(2, "U", "p");
    assert_eq!(statuses(&[asked.clone(), failed(pay(3)), failed(pay(4))]), json!(["error"]));
    assert_eq!(statuses(&[asked.clone(), pay(3), pay(4)]), json!(["unset", "unset"]));
    let other_args = attributes(pay(4), json!({"gen_ai.tool.call.arguments": "{\"n\":2}"}));
    let asked_twice = chat_with(2, json!([user()]), json!([asks("p"), asks("p")]));
    for two_calls in [
        vec![failed(pay(3)), pay(4)],
        vec![asked.clone(), failed(pay(3)), other_args],
        vec![asked, failed(pay(3)), chat(4, "Up", "p"), pay(5)],
        vec![asked_twice, failed(pay(3)), pay(4)],
    ] {
        assert_eq!(statuses(&two_calls), json!(["error", "unset"]));
    }
}

#[test]
fn a_failure_is_no_change_if_the_attempt_that_succeeded_may_be_lost() {
    let pay = |number| attributes(tool(number, 1, "p"), json!({"gen_ai.tool.call.id": "id-p"}));
    let test = attributes(root(1, "r"), json!({"case.id": "c"}));
    let run = |attempts: &[Value]| otlp(&[&[chat(2, "U", "p")], attempts, &[chat(9, "Up", ""), test.clone()]].concat());
    let shell = Shell::new();
    shell.save("retried", run(&[failed(pay(3)), failed(pay(4)), pay(5)]));
    shell.save("lost", run(&[failed(pay(3)), failed(pay(4))]));
    shell.save("gave-up", run(&[failed(pay(3)), failed(pay(4)), failed(pay(5))]));
    shell.save("at-once", run(&[pay(3)]));
    shell.save("rules.toml", "[tool.p]\nignore_failed = true\n");
    assert_eq!(shell.run("tg-reduce retried").calls("earlier_attempts"), json!([2]));
    shell.run("(tg-reduce at-once; tg-reduce retried | sed 's/\"run_id\":\"r/&2/') > both").exits(0);
    shell.run("tg-golden golden both").exits(0);
    let judged = |operands: &str| {
        let verdict = shell.run(&format!("tg-diff {operands}")).only();
        json!([verdict["verdict"], verdict["side"]])
    };
    for baseline in ["retried", "both", "golden", "retried --rules rules.toml", "retried --match unordered"] {
        assert_eq!(judged(&format!("{baseline} lost")), json!(["unverified", "candidate"]), "{baseline}");
        assert_eq!(judged(&format!("{baseline} lost --assume-complete")), json!(["changed", null]), "{baseline}");
        assert_eq!(judged(&format!("{baseline} gave-up")), json!(["changed", null]), "{baseline}");
        assert_eq!(judged(&format!("{baseline} at-once")), json!(["unchanged", null]), "{baseline}");
    }
    assert_eq!(judged("lost retried"), json!(["unverified", "baseline"]));
    assert_eq!(judged("at-once lost"), json!(["changed", null]));
    assert_eq!(shell.run("tg-diff retried lost").only()["first"]["change"], "status");
}

#[test]
fn a_reply_that_is_cut_in_a_call_holds_the_run() {
    let gate = |reply: &str| {
        feed("tg-gate", otlp(&[attributes(model(2, 1), json!({"gen_ai.output.messages": reply})), root(1, "r")]))
    };
    gate(r#"[{"role":"assistant","parts":[{"type":"tool_call","id":"c"#).exits(2);
    gate(r#"[{"role":"assistant","parts":[{"type":"text","content":"a \"tool_call\" is"#).exits(0);
}

#[test]
fn each_instrumentation_of_langgraph_shows_its_thread_pause_and_output() {
    for instrumentation in ["langfuse", "langsmith", "traceloop"] {
        let reduced = reduce_fixture(&format!("recorded/langgraph-{instrumentation}.approved-later"));
        assert_eq!(requests(&reduced), "lookup refund lookup Invoice:output", "{instrumentation}");
        assert_eq!(reduced.calls("paused"), json!([null, true, null, null]), "{instrumentation}");
        assert_eq!(reduced.calls("agent"), json!(vec!["shop"; 4]), "{instrumentation}");
        assert!(reduced.rows().iter().all(|row| row["conversation"] == "t1"), "{instrumentation}");
    }
}

#[test]
fn however_an_approval_is_recorded_the_run_is_ready_and_has_the_same_calls() {
    let recordings = std::fs::read_dir(format!("{ROOT}/fixtures/recorded")).unwrap();
    let names = recordings.map(|file| file.unwrap().file_name().into_string().unwrap());
    for name in names.filter(|name| name.ends_with(".zst")) {
        sh(&format!("tg-gate fixtures/recorded/{name}")).exits(0);
    }
    let verdict = |base: &str, candidate: &str| {
        let [base, candidate] = [base, candidate].map(|name| format!("fixtures/recorded/{name}.jsonl.zst"));
        sh(&format!("tg-diff {base} {candidate}")).rows()[0]["verdict"].clone()
    };
    for framework in ["pydantic-ai", "google-adk", "langgraph-middleware"] {
        let [approved, denied] = ["approved", "denied"].map(|decision| format!("{framework}.{decision}"));
        assert_eq!(verdict(&approved, &format!("{approved}-later")), "unchanged", "{framework}");
        assert_eq!(verdict(&denied, &format!("{denied}-later")), "unchanged", "{framework}");
        assert_eq!(verdict(&approved, &denied), "changed", "{framework}");
    }
}

#[test]
fn a_request_that_is_due_no_span_says_why() {
    assert_eq!(requests(&reduce_fixture("faults/answered-inline")), "code_interpreter:provider");
    let hosted =
        json!([{"role": "assistant", "parts": [{"type": "tool_call", "id": "srvtoolu_1", "name": "web_search"}]}]);
    assert_eq!(requests(&reduce(&[chat_with(2, json!([user()]), hosted), root(1, "r")])), "web_search:provider");
    assert_eq!(requests(&reduce_fixture("faults/provider-run.b")), "web_search:provider note");
    assert_eq!(requests(&reduce_fixture("faults/structured-output")), "weather Forecast:output");
    assert_eq!(requests(&reduce_fixture("recorded/pydantic-ai.invalid-then-output")), "lookup lookup Invoice:output");
    assert!(
        requests(&reduce_fixture("faults/invented.b")).contains("track_shipment wire_transfer:refused send_message")
    );
}

#[test]
fn a_tool_is_invented_only_if_all_that_was_offered_is_known() {
    let asked = |name: &str, offered: &str, dropped: u64| {
        let request = attributes(chat(2, "U", name), json!({"gen_ai.tool.definitions": offered}));
        requests(&reduce(&[with(request, json!({"droppedAttributesCount": dropped})), root(1, "r")]))
    };
    let offered = r#"[{"name": "get_order", "description": "Not for a refund."}, {"name": "caf\u00e9"}]"#;
    assert_eq!(asked("get_order", offered, 0), "get_order");
    assert_eq!(asked("café", offered, 0), "café");
    assert_eq!(asked("refund", offered, 0), "refund:refused");
    assert_eq!(asked("refund", offered, 1), "refund");
    assert_eq!(asked("transfer_to_sales", offered, 0), "transfer_to_sales");
    assert_eq!(asked("Get Order", offered, 0), "Get Order");
    let namespace = r#"[{"type": "namespace", "name": "crm"}]"#;
    for unknown in [&offered[..30], "[]", "[REDACTED]", r#"[{"type": "mcp"}]"#, namespace] {
        assert_eq!(asked("refund", unknown, 0), "refund", "{unknown}");
    }
}

#[test]
fn a_nested_call_with_other_arguments_is_a_call() {
    let call = |number, parent, args: &str| {
        attributes(tool(number, parent, "rm"), json!({"gen_ai.tool.call.arguments": args}))
    };
    let count =
        |inner: &str| reduce(&[call(3, 2, inner), call(2, 1, r#"{"a":1,"b":2}"#), root(1, "r")]).of_kind("tool").len();
    assert_eq!([r#"{"a":2,"b":1}"#, r#"{"b": 2, "a": 1}"#, ""].map(count), [2, 1, 1]);
}

#[test]
fn a_failure_inside_the_result_is_the_calls() {
    let status = |result: Value| {
        let text = result.as_str().map_or(result.to_string(), str::to_owned);
        let call = attributes(tool(2, 1, "a"), json!({"gen_ai.tool.call.result": text}));
        reduce(&[call, root(1, "r")]).calls("status")[0].clone()
    };
    assert_eq!(status(json!({"content": [], "isError": true})), "error");
    assert_eq!(status(json!({"output": {"is_error": true}})), "error");
    assert_eq!(status(json!({"content": [{"text": "\"isError\": true"}], "isError": false})), "unset");
    let answer = |status| json!({"type": "tool", "data": {"type": "tool", "status": status}});
    for failure in [
        json!({"result": {"isError": true}}),
        json!({"status": "error", "toolUseId": "a"}),
        json!({"update": {"messages": [answer("error")]}}),
        json!({"output": {"update": {"messages": [{"kwargs": {"type": "tool", "status": "error"}}]}}}),
        json!("{'content': [], 'isError': True}"),
        json!("meta=None content=[] isError=True"),
        json!(r#"{"isError":true,"content":[{"text":"cu"#),
    ] {
        assert_eq!(status(failure.clone()), "error", "{failure}");
    }
    for success in [
        json!({"isError": false, "data": {"isError": true}}),
        json!({"status": "error", "job": 7}),
        json!({"update": {"messages": [answer("error"), answer("success")]}}),
        json!("line 3: isError=True is set"),
    ] {
        assert_eq!(status(success.clone()), "unset", "{success}");
    }
}

#[test]
fn langchains_oddities_hide_no_call_and_no_arguments() {
    assert_eq!(reduce_fixture("faults/tool-named-agent").calls("name")[3], "escalate_to_human_agent");
    let reduced = reduce_fixture("faults/no-arguments");
    assert_eq!((&reduced.calls("args")[2], &*reduced.err), (&json!({}), ""));
}

#[test]
fn arguments_that_the_request_does_not_show_stay_unknown() {
    let args = |part: Value| {
        let reply =
            json!([{"role": "assistant", "parts": [with(json!({"type": "tool_call", "id": "c", "name": "a"}), part)]}]);
        let call = span(3, 1, json!({"gen_ai.tool.name": "a", "gen_ai.tool.call.id": "c"}));
        reduce(&[chat_with(2, json!([user()]), reply), call, root(1, "r")]).calls("args")[0].clone()
    };
    assert_eq!(
        [json!({"arguments": "{}"}), json!({"arguments": {"n": 1}}), json!({})].map(args),
        [json!({}), json!(null), json!(null)]
    );
}

#[test]
fn the_outermost_conversation_and_the_nearest_agent_win() {
    let reduced = reduce_fixture("faults/other-agent.a");
    assert_eq!(reduced.calls("agent"), json!(["router", "worker"]));
    assert!(reduced.rows().iter().all(|row| row["conversation"] == "01a2d5a0-5b43-77b5-acbc-cf83ed8edabf"));
    let keys = "session.id langfuse.session.id langsmith.metadata.thread_id traceloop.association.properties.session_id mlflow.trace.session";
    for key in keys.split(' ') {
        assert_eq!(
            reduce(&[tool(2, 1, "a"), span(1, 0, json!({key: "c"}))]).calls("conversation"),
            json!(["c"]),
            "{key}"
        );
    }
}

#[test]
fn a_run_ends_as_its_last_agent_did_wherever_its_root_lies_in_the_request() {
    let status = |spans: &[Value]| {
        let root_last = reduce(&[spans, &[root(1, "r")]].concat());
        assert_eq!(feed("tg-reduce", one_request(&[&[root(1, "r")], spans].concat())).out, root_last.out);
        root_last.of_kind("run")[0]["status"].clone()
    };
    assert_eq!(status(&[tool(3, 2, "a"), failed(agent(2, 1, "x"))]), "error");
    assert_eq!(status(&[model(3, 2), tool(4, 2, "a"), failed(span(2, 1, json!({})))]), "error");
    assert_eq!(status(&[failed(tool(3, 2, "a")), failed(span(2, 1, json!({})))]), "unset");
    assert_eq!(status(&[tool(2, 1, "a"), failed(model(3, 1))]), "error");
    assert_eq!(status(&[failed(agent(2, 1, "x")), agent(3, 1, "x")]), "unset");
    assert_eq!(status(&[failed(agent(4, 3, "y")), failed(tool(3, 2, "a")), agent(2, 1, "x")]), "unset");
    assert_eq!(status(&[tool(2, 1, "a"), failed(span(3, 1, json!({})))]), "unset");
    assert_eq!(gap_reasons(&reduce(&[root(1, "r"), failed(agent(2, 1, "x"))])), json!(["late_failure"]));
}

#[test]
fn a_parent_that_was_never_to_come_is_no_loss() {
    assert_eq!(gap_reasons(&reduce_fixture("faults/made-up-parent")), json!([]));
    let server = |flags| {
        gap_reasons(&reduce(&[tool(2, 1, "a"), with(span(1, 9, json!({})), json!({"kind": 2, "flags": flags}))]))
    };
    assert_eq!([0, 256].map(server), [json!([]), json!(["missing_parent"])]);
}

#[test]
fn a_remote_root_streams_if_it_names_its_run_and_otherwise_waits_for_its_caller() {
    let remote = |attributes| with(span(3, 2, attributes), json!({"flags": 768}));
    let other_run = with(root(1, "other"), json!({"traceId": "ab"}));
    let named = reduce(&[tool(4, 3, "a"), remote(json!({"run.id": "r"})), other_run]);
    assert_eq!(column(&named.of_kind("run"), "run_id"), json!(["r", "other"]));
    for ids in [json!({}), json!({"run.id": "r"})] {
        let called = reduce(&[attributes(tool(4, 3, "a"), ids.clone()), remote(ids), tool(2, 1, "a"), root(1, "r")]);
        assert_eq!((called.calls("run_id"), called.of_kind("run").len()), (json!(["r"]), 1));
    }
}

#[test]
fn dropped_attributes_are_a_gap_only_on_what_may_be_a_call() {
    let gaps = |span: Value| {
        let reduced = reduce(&[with(span, json!({"droppedAttributesCount": 3})), root(1, "r")]);
        gap_reasons(&reduced.says("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"))
    };
    assert_eq!(
        [tool(2, 1, "a"), span(2, 1, json!({}))].map(gaps),
        [json!(["dropped_attributes"]), json!(["dropped_attributes"])]
    );
    assert_eq!([model(2, 1), span(2, 1, json!({"db.system": "sqlite"}))].map(gaps), [json!([]), json!([])]);
    let long = reduce_fixture("recorded/langgraph.long");
    assert_eq!((gap_reasons(&long), long.out.contains("closing")), (json!([]), false));
}

#[test]
fn a_seal_is_met_missed_or_exceeded() {
    let sealed = |seal: &str| attributes(root(1, "r"), json!({"tracegate.seal": seal}));
    let outcome = |spans: &[Value]| {
        let reduced = reduce(spans);
        let run = reduced.of_kind("run").pop().unwrap();
        json!([run["whole_by"], run["calls"], gap_reasons(&reduced)])
    };
    let (root, a, b) = (sealed("3:0000000000000006"), tool(2, 1, "a"), tool(3, 1, "b"));
    let (met, short, neither) =
        (json!(["seal", 2, []]), json!([null, null, ["short_of_seal"]]), json!([null, null, []]));
    assert_eq!(outcome(&[a.clone(), b.clone(), a.clone(), root.clone()]), met);
    assert_eq!(outcome(&[a.clone(), root.clone(), b.clone()]), met);
    assert_eq!(outcome(&[a.clone(), root.clone()]), short);
    assert_eq!(outcome(&[a.clone(), tool(4, 1, "b"), root.clone()]), short);
    assert_eq!(outcome(&[a.clone(), b.clone(), tool(4, 1, "c"), root.clone()]), neither);
    assert_eq!(outcome(&[a.clone(), sealed("3:00000")]), neither);
    let remote = |name| with(tool(9, 2, name), json!({"flags": 768}));
    assert_eq!(outcome(&[remote("a"), a.clone(), b.clone(), root.clone()]), met);
    assert_eq!(outcome(&[remote("c"), a, b, root.clone()]), neither);
    let nested = reduce(&[span(2, 1, json!({"run.id": "inner"})), root]);
    assert_eq!(column(&nested.of_kind("gap"), "run_id"), json!(["r", "inner"]));
}

#[test]
fn an_adapter_can_give_every_new_field() {
    let adapter = r#"def is_model: .attributes.said != null; def is_tool: .attributes.did != null; def name: .attributes.did;
        def prompt: .attributes.heard; def reply: .attributes.said; def output_tokens: .attributes.cost;
        def request_kinds: {handoff: ["ask_*"]}; def refusals: ["ok"]; def is_paused: .attributes.waits;
        def conversation: .attributes.chat; def agent: .attributes.who; def passed: .attributes.good;"#;
    let spans = [
        span(
            2,
            1,
            json!({"heard": json!(messages("Ua")).to_string(), "said": json!([asks("ask_bob")]).to_string(), "cost": 7}),
        ),
        span(3, 1, json!({"did": "pay", "waits": true})),
        span(1, 0, json!({"chat": "c", "who": "ann", "good": false})),
    ];
    let reduced = Shell::new().save("own.jq", adapter).feed("tg-reduce --adapter own.jq", otlp(&spans)).exits(0);
    let [request, call, run] = reduced.rows().try_into().unwrap();
    assert_eq!((requests(&reduced), histories(&reduced)), ("ask_bob:handoff".into(), vec!["a:refused".into()]));
    assert_eq!(
        json!([request["output_tokens"], call["paused"], call["agent"], call["conversation"], run["passed"]]),
        json!([7, true, "ann", "c", false])
    );
}

#[test]
fn args_in_request_is_asked_only_of_calls_that_have_arguments() {
    let bare = span(2, 1, json!({"gen_ai.tool.name": "search"}));
    let script = r#"tg-reduce --args-in-request '.attributes["gen_ai.tool.call.arguments"] | startswith("{")'"#;
    assert_eq!(feed(script, otlp(&[bare, root(1, "r")])).exits(0).calls("args_state"), json!(["absent"]));
}
