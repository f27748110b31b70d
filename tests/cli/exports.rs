//! Exports of trace platforms, rarer conventions, partial replies and files of no known format.

use crate::support::*;
use serde_json::{Map, Value, json};

fn recorded(name: &str) -> String {
    String::from_utf8(zstd::decode_all(&fixture(&format!("exports/{name}.zst"))[..]).unwrap()).unwrap()
}

fn documents(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text).into_iter().map(Result::unwrap).collect()
}

fn views(producer: &str) -> Vec<Value> {
    feed("tg-reduce --view", dump(producer)).rows()
}

/// What is compared of each call of an input that the gate finds complete.
fn compared(input: impl AsRef<[u8]>) -> Vec<String> {
    let reduced = feed("tg-reduce | tg-fp | tee rows; tg-gate rows >&2", input).exits(0);
    let facts = |call: &Value| json!([call["span_id"], call["tool_fingerprint"], call["status"] == "error"]);
    let calls = sorted(reduced.of_kind("tool").iter().map(facts));
    assert!(!calls.is_empty());
    calls
}

fn gaps(input: impl AsRef<[u8]>) -> Value {
    column(&feed("tg-reduce", input).of_kind("gap"), "reason")
}

#[test]
fn real_exports_give_the_scripted_run() {
    let search = json!({"query": "naïve \"café\" it's", "limit": 5, "exact": true, "after": null});
    for name in ["mlflow-trace.json", "mlflow-table.jsonl", "langsmith-runs.jsonl", "monocle.json"] {
        let reduced = feed("tg-reduce | tee rows; tg-gate rows > /dev/null", recorded(name)).exits(0);
        assert_eq!(reduced.calls("name"), json!(["read_file", "search", "run_tests"]), "{name}");
        assert_eq!(reduced.calls("args"), json!([{"path": "src/app.py"}, search, {"target": "tests"}]), "{name}");
        assert_eq!(reduced.calls("status"), json!(["ok", "ok", "error"]), "{name}");
        let [run] = reduced.of_kind("run").try_into().unwrap();
        assert_eq!((&run["case"], &run["conversation"]), (&json!("fix-bug"), &json!("chat-1")), "{name}");
        assert_eq!(
            reduced.of_kind("model")[1]["requested"],
            json!([{"name": "search", "call_id": "call_1"}]),
            "{name}"
        );
    }
}

#[test]
fn a_call_that_an_export_lost_holds_the_run() {
    for name in ["langsmith-runs.jsonl", "monocle.json"] {
        let spans = documents(&recorded(name));
        feed("tg-gate", ndjson(spans.iter().filter(|span| span["name"] != "search"))).exits(2);
    }
    let mut trace = documents(&recorded("mlflow-trace.json")).remove(0);
    trace["data"]["spans"].as_array_mut().unwrap().truncate(3);
    assert_eq!(gaps(trace.to_string()), json!(["missing_event"]));
}

#[test]
fn langsmith_runs_read_in_every_shape() {
    let runs = documents(&recorded("langsmith-runs.jsonl"));
    let (root, children) = runs.split_last().unwrap();
    let nested = with(root.clone(), json!({"child_runs": children}));
    let with_reprs =
        ndjson(&runs).replace(r#""inputs":{"target":"tests"}"#, r#""inputs":{"input":"{'target': 'tests'}"}"#);
    assert_ne!(with_reprs, ndjson(&runs));
    for shape in [
        json!(runs).to_string(),
        json!({"runs": runs, "cursors": {"next": null, "prev": null}}).to_string(),
        format!("{nested:#}"),
        ndjson(&runs).replace("Z\"", "\""),
        with_reprs,
    ] {
        assert_eq!(compared(shape), compared(ndjson(&runs)));
    }
    let listing = with(root.clone(), json!({"child_run_ids": column(children, "id")}));
    assert_eq!(compared(ndjson(children.iter().chain([&listing]))), compared(ndjson(&runs)));
    assert_eq!(gaps(ndjson(children[1..].iter().chain([&listing]))), json!(["missing_parent"]));
    let pending = with(root.clone(), json!({"status": "pending", "end_time": null}));
    assert_eq!(gaps(ndjson(children.iter().chain([&pending]))), json!(["unfinished"]));
    let hidden: Vec<_> =
        runs.iter().map(|run| with(with(run.clone(), json!({"inputs": null})), json!({"inputs": {}}))).collect();
    assert_eq!(feed("tg-reduce", ndjson(&hidden)).calls("args_state"), json!(["absent", "absent", "absent"]));
}

#[test]
fn mlflow_traces_read_in_every_shape() {
    let trace = documents(&recorded("mlflow-trace.json")).remove(0);
    let spans = trace["data"]["spans"].as_array().unwrap();
    let second_version = spans.iter().map(|span| {
        json!({"name": span["name"], "context": {"trace_id": span["trace_id"], "span_id": span["span_id"]},
               "parent_id": span["parent_span_id"], "start_time": span["start_time_unix_nano"], "end_time": span["end_time_unix_nano"],
               "status_code": span["status"]["code"], "attributes": span["attributes"]})
    });
    for shape in [
        json!({"spans": spans}),
        json!([trace]),
        json!({"trace": {"trace_info": trace["info"], "spans": spans}}),
        json!({"traces": [{"trace_info": trace["info"], "spans": spans}], "next_page_token": ""}),
        json!({"info": {"request_id": "r"}, "data": {"spans": second_version.collect::<Value>()}}),
    ] {
        assert_eq!(compared(shape.to_string()), compared(trace.to_string()));
    }
}

/// A span as Langfuse stores it: the content leaves the attributes, and the rest becomes metadata.
fn observation(view: &Value) -> Value {
    let mut attributes = view["attributes"].as_object().unwrap().clone();
    let mut take =
        |keys: &[&str]| keys.iter().filter_map(|key| attributes.remove(*key)).collect::<Vec<_>>().into_iter().next();
    let in_event = view["events"].as_array().unwrap().iter().find(|event| event["name"] == "gen_ai.tool.message");
    let input = take(&[
        "langfuse.observation.input",
        "ai.prompt.messages",
        "ai.toolCall.args",
        "gcp.vertex.agent.tool_call_args",
        "traceloop.entity.input",
        "input.value",
        "gen_ai.input.messages",
        "gen_ai.tool.call.arguments",
    ]);
    let input = input.or(in_event.map(|event| json!([with(json!({"role": "tool"}), event["attributes"].clone())])));
    let output = take(&[
        "langfuse.observation.output",
        "ai.toolCall.result",
        "ai.response.toolCalls",
        "gcp.vertex.agent.tool_response",
        "traceloop.entity.output",
        "output.value",
        "gen_ai.output.messages",
        "gen_ai.tool.call.result",
    ]);
    let is_chat =
        view["attributes"]["gen_ai.operation.name"] == "chat" || view["attributes"]["openinference.span.kind"] == "LLM";
    let stated = take(&["langfuse.observation.type"]).unwrap_or(json!(if is_chat { "generation" } else { "span" }));
    attributes.retain(|key, _| !key.starts_with("llm.input_messages") && !key.starts_with("llm.output_messages"));
    let is_error = view["status"]["code"] == 2 || view["attributes"]["langfuse.observation.level"] == "ERROR";
    json!({"id": view["span_id"], "traceId": view["trace_id"], "parentObservationId": view["parent_id"], "name": view["name"],
           "type": stated.as_str().unwrap().to_uppercase(), "level": if is_error { "ERROR" } else { "DEFAULT" },
           "startTime": date(&view["start_ns"]), "endTime": date(&view["end_ns"]), "input": input, "output": output,
           "metadata": {"attributes": attributes, "resourceAttributes": view["resource"], "scope": {"name": view["scope"]}}})
}

fn date(nanoseconds: &Value) -> String {
    jiff::Timestamp::from_nanosecond(nanoseconds.as_u64().unwrap().into()).unwrap().to_string()
}

#[test]
fn langfuse_gives_the_calls_that_it_was_sent() {
    for producer in [
        "langfuse",
        "langfuse-langchain",
        "pydantic-ai",
        "langgraph-openinference",
        "langgraph-openllmetry",
        "vercel-ai-v6",
        "strands",
        "google-adk-legacy",
        "ms-agent-framework",
    ] {
        let observations: Vec<_> = views(producer).iter().map(observation).collect();
        assert_eq!(compared(ndjson(&observations)), compared(dump(producer)), "{producer}");
    }
}

#[test]
fn langfuse_observations_read_in_every_shape() {
    let all: Vec<_> = views("pydantic-ai").iter().map(observation).collect();
    let as_text: Vec<_> =
        all.iter().map(|it| with(it.clone(), json!({"metadata": it["metadata"].to_string()}))).collect();
    let without_content: Vec<_> =
        all.iter().map(|it| with(it.clone(), json!({"input": null, "output": null}))).collect();
    let blob = ndjson(&all)
        .replace("traceId", "trace_id")
        .replace("parentObservationId", "parent_observation_id")
        .replace("startTime", "start_time")
        .replace("endTime", "end_time");
    let download = json!({"trace": {"sessionId": "s", "metadata": r#"{"case.id":"c"}"#, "observations": without_content}, "observations": as_text});
    for shape in [
        download.to_string(),
        json!({"id": "t", "observations": all}).to_string(),
        json!({"data": all, "meta": {"page": 1, "totalPages": 1}}).to_string(),
        json!({"data": all, "meta": {}}).to_string(),
        blob,
    ] {
        assert_eq!(compared(shape), compared(dump("pydantic-ai")));
    }
    let call = feed("tg-reduce", download.to_string()).of_kind("tool").remove(0);
    assert_eq!((&call["case"], &call["conversation"]), (&json!("c"), &json!("s")));
}

#[test]
fn a_langfuse_trace_without_a_span_of_its_own_is_one_run() {
    let at_top = |id: &str, kind: &str| json!({"id": id, "traceId": "t-1", "type": kind, "name": "look", "startTime": "2025-01-01 10:00:00.000", "input": {"id": id}});
    let reduced =
        feed("tg-reduce", ndjson(&[at_top("a-1", "TOOL"), at_top("a-2", "GENERATION"), at_top("a-3", "TOOL")]));
    assert_eq!(
        sorted(reduced.rows().iter().map(|row| row["kind"].clone())),
        [r#""model""#, r#""run""#, r#""tool""#, r#""tool""#]
    );
}

fn phoenix_span(view: &Value) -> Value {
    let mut attributes = view["attributes"].as_object().unwrap().clone();
    let kind = attributes.remove("openinference.span.kind").unwrap_or(json!("UNKNOWN"));
    json!({"name": view["name"], "context": {"trace_id": view["trace_id"], "span_id": view["span_id"]}, "span_kind": kind,
           "parent_id": view["parent_id"], "start_time": date(&view["start_ns"]), "end_time": date(&view["end_ns"]),
           "status_code": if view["status"]["code"] == 2 { "ERROR" } else { "OK" }, "attributes": attributes})
}

/// A row of Phoenix's table: a column for each attribute, with messages in lists and times in milliseconds.
fn phoenix_row(view: &Value) -> Value {
    let span = phoenix_span(view);
    let mut row =
        Map::from_iter(["name", "span_kind", "parent_id", "status_code"].map(|key| (key.into(), span[key].clone())));
    for (key, value) in span["attributes"].as_object().unwrap() {
        match key.split_once("_messages.").and_then(|(list, rest)| Some((list, rest.split_once('.')?))) {
            Some((list, (index, field))) => {
                let messages =
                    row.entry(format!("attributes.{list}_messages")).or_insert(json!([])).as_array_mut().unwrap();
                let index: usize = index.parse().unwrap();
                messages.resize(messages.len().max(index + 1), json!({}));
                messages[index][field] = value.clone();
            }
            None => _ = row.insert(format!("attributes.{key}"), value.clone()),
        }
    }
    let milliseconds = |key: &str| view[key].as_u64().unwrap() / 1_000_000;
    with(
        row.into(),
        json!({"context.trace_id": view["trace_id"], "context.span_id": view["span_id"], "attributes.run_id": "EMPTY",
                            "start_time": milliseconds("start_ns"), "end_time": milliseconds("end_ns")}),
    )
}

#[test]
fn phoenix_gives_the_calls_and_requests_that_it_was_sent() {
    let (sent, views) = (dump("langgraph-openinference"), views("langgraph-openinference"));
    let spans: Vec<_> = views.iter().map(phoenix_span).collect();
    let table = ndjson(&views.iter().map(phoenix_row).collect::<Vec<_>>());
    let requests = |input: &str| {
        sorted(
            feed("tg-reduce", input)
                .of_kind("model")
                .iter()
                .map(|row| json!([row["run_id"], row["requested"], row["history"]])),
        )
    };
    for shape in [
        ndjson(&spans),
        json!({"data": spans, "next_cursor": null}).to_string(),
        table.replace("\"EMPTY\"", "null"),
        table.replace("\"EMPTY\"", "NaN").replace("\"parent_id\":null", "\"parent_id\":NaN"),
    ] {
        assert_eq!((compared(&shape), requests(&shape)), (compared(&sent), requests(&sent)));
    }
}

/// A span as CloudWatch keeps it, with a caller above the root that it never gets.
fn cloudwatch_span(view: &Value) -> Value {
    let is_root = view["parent_id"].is_null();
    let attributes =
        with(view["attributes"].clone(), if is_root { json!({"aws.span.kind": "SERVER"}) } else { json!({}) });
    json!({"traceId": view["trace_id"], "spanId": view["span_id"], "parentSpanId": if is_root { json!(id(9)) } else { view["parent_id"].clone() },
           "name": view["name"], "startTimeUnixNano": view["start_ns"], "endTimeUnixNano": view["end_ns"], "attributes": attributes,
           "resource": {"attributes": view["resource"]}, "scope": {"name": view["scope"]}, "status": view["status"], "events": view["events"]})
}

#[test]
fn agentcore_spans_read_from_cloudwatch() {
    let mut records: Vec<_> = views("strands").iter().map(cloudwatch_span).collect();
    let log = json!({"traceId": records[0]["traceId"], "spanId": records[0]["spanId"], "timeUnixNano": 1, "body": "hello", "attributes": {}});
    records.push(log);
    let each = |wrap: fn(&Value) -> Value| records.iter().map(wrap).collect::<Value>();
    let results = each(
        |record| json!([{"field": "@timestamp", "value": "2025-01-01"}, {"field": "@message", "value": record.to_string()}]),
    );
    let matching = |count: usize| json!({"results": results, "status": "Complete", "statistics": {"recordsMatched": count as f64}});
    for shape in [
        ndjson(&records),
        each(|record| json!({"@timestamp": "2025-01-01", "@message": record})).to_string(),
        json!({"events": each(|record| json!({"message": record.to_string(), "ingestionTime": 1}))}).to_string(),
        matching(records.len()).to_string(),
    ] {
        assert_eq!(compared(shape), compared(dump("strands")));
    }
    assert_eq!(gaps(matching(records.len() + 1).to_string()), json!(["partial_reply"]));
    let cut = json!({"events": [{"message": &records[0].to_string()[..40], "ingestionTime": 1}]});
    assert_eq!(gaps(cut.to_string()), json!(["unreadable_input"]));
}

#[test]
fn any_agent_has_names_of_its_own() {
    let output = json!([{"tool.name": "look", "tool.args": r#"{"id": 7}"#}]).to_string();
    let request = span(2, 1, json!({"gen_ai.operation.name": "call_llm", "gen_ai.output": output}));
    let call = span(
        3,
        1,
        json!({"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "look", "gen_ai.tool.args": r#"{"id": 7}"#}),
    );
    assert_eq!(feed("tg-reduce", otlp(&[request.clone(), call, root(1, "r")])).calls("args"), json!([{"id": 7}]));
    feed("tg-gate", otlp(&[request, root(1, "r")])).exits(2);
}

#[test]
fn a_reply_that_says_it_is_partial_holds_every_run() {
    let request = parse(&otlp(&[with(tool(2, 0, "look"), json!({"attributes": {"run.id": "r"}}))])).remove(0);
    let observations: Vec<_> = views("langfuse").iter().map(observation).collect();
    let spans: Vec<_> = views("langgraph-openinference").iter().map(phoenix_span).collect();
    let jaeger = json!({"traceID": TRACE, "processes": {"p": {}}, "spans": [
        {"traceID": TRACE, "spanID": id(1), "processID": "p", "startTime": 1, "duration": 1, "tags": [{"key": "run.id", "value": "r"}]}]});
    let truncated =
        with(jaeger.clone(), json!({"warnings": ["trace has more than 1 spans, showing first 1 spans only"]}));
    for (whole, sign) in [
        (json!({"trace": request, "status": "COMPLETE"}), json!({"status": "PARTIAL"})),
        (json!({"data": [jaeger], "errors": null}), json!({"errors": [{"msg": "trace not found"}]})),
        (json!({"data": [jaeger], "errors": []}), json!({"data": [truncated]})),
        (
            json!({"data": observations, "meta": {"page": 1, "totalPages": 1}}),
            json!({"meta": {"page": 2, "totalPages": 2}}),
        ),
        (json!({"data": observations, "meta": {"cursor": null}}), json!({"meta": {"cursor": "c"}})),
        (json!({"data": spans, "next_cursor": null}), json!({"next_cursor": "c"})),
        (json!({"data": views("strands"), "next_cursor": null}), json!({"next_cursor": "c"})),
        (
            json!({"runs": documents(&recorded("langsmith-runs.jsonl")), "cursors": {"next": null}}),
            json!({"cursors": {"next": "c"}}),
        ),
        (json!({"traces": documents(&recorded("mlflow-trace.json"))}), json!({"next_page_token": "c"})),
    ] {
        feed("tg-gate", whole.to_string()).exits(0);
        let partial = with(whole, sign).to_string();
        assert_eq!(gaps(&partial), json!(["partial_reply"]));
        assert_eq!(gaps(feed("tg-reduce --stage", &partial).exits(2).out), json!(["partial_reply"]));
        assert!(feed("tg-gate", &partial).exits(2).says("only part").out.contains("partial_reply"));
        feed("tg-reduce > rows; tg-gate --allow partial_reply rows", &partial).exits(0);
    }
}

#[test]
fn a_large_list_under_a_key_is_read_in_parts() {
    let copies = |records: Vec<Value>, key: &str| {
        let text = ndjson(&records);
        let marked = format!("\"{key}\":\"");
        let count = (6 << 20) / text.len() + 1;
        (0..count).map(|number| text.replace(&marked, &format!("{marked}{number}x"))).collect::<String>()
    };
    let observations = copies(views("langfuse").iter().map(observation).collect(), "traceId");
    for (head, lines) in [
        (r#""meta":{},"data""#, observations.clone()),
        (r#""sessionId":null,"observations""#, observations),
        (r#""data""#, copies(views("langgraph-openinference").iter().map(phoenix_span).collect(), "trace_id")),
        (r#""runs""#, copies(documents(&recorded("langsmith-runs.jsonl")), "trace_id")),
        (r#""traces""#, copies(documents(&recorded("mlflow-trace.json")), "trace_id")),
        (r#""spans""#, copies(views("strands"), "trace_id")),
    ] {
        let document = format!("{{{head}:[{}]}}", lines.trim().replace('\n', ","));
        assert!(feed("tg-reduce --max-record 4", document).exits(0).out == feed("tg-reduce", lines).out, "{head}");
    }
}

#[test]
fn a_file_of_no_known_format_gets_one_message() {
    let record = json!({"operationName": "SECRET", "duration": 1, "logs": [], "ada@corp.example": 1});
    for tool in ["tg-reduce", "tg-gate"] {
        let ran = feed(tool, ndjson(&vec![record.clone(); 30_000]))
            .exits(3)
            .says("with the keys duration, logs, operationName.");
        let about_the_file: Vec<_> =
            ran.err.lines().filter(|line| line.contains("stdin") || line.contains("records")).collect();
        assert!(about_the_file.len() == 1 && about_the_file[0].ends_with("--print-adapter jaeger"), "{}", ran.err);
        assert!(!ran.err.contains("SECRET") && ran.rows().len() <= 1);
    }
    assert_eq!(feed("tg-reduce", "one\ntwo\n{\"three\":3}\n").exits(3).err.lines().count(), 1);
    feed("tg-reduce", format!("{record}\n{}", otlp(&[root(1, "r")]))).exits(2).says("stdin:1: ");
}

#[test]
fn times_keep_their_order_in_any_unit() {
    for [early, late] in [
        ["1712345678.1", "1712345678.7"],
        ["1712345678.9", "1712345679"],
        ["1712345678123.0001", "1712345678123.0002"],
        ["1712345678.000000001", "1712345678.000000002"],
        ["0.5", "2"],
    ] {
        let flat = |id: &str, time: &str| {
            format!(
                r#"{{"trace_id":"t","span_id":"{id}","parent_id":"root","start_time":{time},"attributes":{{"gen_ai.tool.name":"{id}"}}}}"#
            )
        };
        let input =
            [flat("late", late), flat("prior", early), r#"{"trace_id":"t","span_id":"root","attributes":{}}"#.into()];
        assert_eq!(feed("tg-reduce", input.concat()).calls("name"), json!(["prior", "late"]), "{early}");
    }
}

#[test]
fn every_container_tells_of_dropped_attributes() {
    let tag = "otel.dropped_attributes_count";
    for document in [
        otlp(&[with(root(1, "r"), json!({"droppedAttributesCount": 3}))]),
        otlp(&[with(root(1, "r"), json!({"dropped_attributes_count": "3"}))]),
        with(root(1, "r"), json!({"droppedAttributesCount": 3})).to_string(),
        json!({"traceId": TRACE, "id": id(1), "tags": {tag: "3"}}).to_string(),
        json!({"traceID": TRACE, "spans": [{"process": {}, "startTime": 1, "tags": [{"key": tag, "value": 3}]}]})
            .to_string(),
    ] {
        assert_eq!(feed("tg-reduce --view", &document).only()["dropped_attributes"], 3, "{document}");
    }
}

#[test]
fn a_repr_is_read_as_arguments_and_stays_text_as_a_result() {
    let call = |args: &str| {
        let content =
            json!({"attributes": {"gen_ai.tool.call.arguments": args, "gen_ai.tool.call.result": "{'ok': True}"}});
        feed("tg-reduce --results", otlp(&[with(tool(1, 0, "t"), content)])).of_kind("tool").remove(0)
    };
    assert_eq!(call("{'a': (1, None)}")["args"], json!({"a": [1, null]}));
    assert_eq!(call(r#""{'a': 'quoted'}""#)["args"], json!({"a": "quoted"}));
    assert_eq!(call("{'a': (1, None)")["args_state"], "unparsed");
    assert_eq!(call("{'a': '[REDACTED]'}")["args_state"], "redacted");
    assert_eq!(call("{}")["result"], "{'ok': True}");
}

#[test]
fn arguments_that_agentcore_moved_to_log_records_are_joined() {
    let (mut spans, mut logs) = (Vec::new(), Vec::new());
    for span in views("strands").iter().map(cloudwatch_span) {
        let messages = span["events"].as_array().unwrap().iter().filter(|event| event["name"] == "gen_ai.tool.message");
        let messages: Value = messages.map(|event| json!({"role": "tool", "content": event["attributes"]})).collect();
        let body = json!({"input": {"messages": messages}});
        logs.push(json!({"traceId": span["traceId"], "spanId": span["spanId"], "timeUnixNano": 1, "body": body}));
        spans.push(with(span, json!({"events": [], "attributes": {"aws.local.service": "agent"}})));
    }
    let (spans, logs) = (ndjson(&spans), ndjson(&logs));
    for both in [format!("{spans}{logs}"), format!("{logs}{spans}")] {
        assert_eq!(compared(both), compared(dump("strands")));
    }
    assert_eq!(feed("tg-reduce", spans).calls("args_state"), json!(vec!["absent"; 21]));
}

/// A dump without the spans of its tools, as a loop that instruments only its client would leave.
fn without_tool_spans(producer: &str) -> String {
    let calls = feed("tg-reduce", dump(producer)).calls("span_id");
    let is_call = |request: &&Value| calls.as_array().unwrap().contains(&span_in(request)["spanId"]);
    ndjson(one_span_each(&dump(producer)).iter().filter(|request| !is_call(request)))
}

#[test]
fn requests_stand_for_the_calls_of_a_hand_written_loop() {
    let calls =
        |ran: Ran| sorted(ran.of_kind("tool").iter().map(|call| json!([call["run_id"], call["name"], call["args"]])));
    // LlamaIndex has three nested model spans for each request.
    for producer in [
        "pydantic-ai",
        "llamaindex-openinference",
        "vercel-ai-v6",
        "strands",
        "haystack",
        "ms-agent-framework",
        "google-adk-legacy",
    ] {
        let (loop_only, expected) = (without_tool_spans(producer), calls(feed("tg-reduce", dump(producer))));
        feed("tg-reduce | tg-gate", &loop_only).exits(2).says("--adapter requests");
        for input in [loop_only.clone(), loop_only.repeat(2), dump(producer)] {
            let reduced = feed("tg-reduce --adapter requests | tee rows; tg-gate rows >&2", input).exits(0);
            assert_eq!(calls(reduced), expected, "{producer}");
        }
    }
}

fn asking(number: u64, parent: u64, calls: Value) -> Value {
    let reply = json!([{"role": "assistant", "tool_calls": calls}]).to_string();
    with(model(number, parent), json!({"attributes": {"gen_ai.output.messages": reply}}))
}

#[test]
fn a_request_is_a_call_each_time_that_it_is_made() {
    let poll = json!({"id": "call_0", "function": {"name": "poll", "arguments": "{}"}});
    let cut = json!({"function": {"name": "send", "arguments": "{\"to\":"}});
    let failed = with(asking(4, 1, json!([poll])), json!({"status": {"code": 2}}));
    let answer = asking(5, 1, json!([{"function": {"name": "final_result", "arguments": "{}"}}]));
    let spans = [asking(2, 1, json!([poll, poll])), asking(3, 1, json!([poll, cut])), failed, answer, root(1, "r")];
    for command in ["tg-reduce --adapter requests", "tg-reduce --adapter requests --stage | tg-reduce"] {
        let reduced = feed(command, otlp(&spans));
        assert_eq!(reduced.calls("name"), json!(["poll", "poll", "poll", "send"]));
        assert_eq!(reduced.calls("args_state"), json!([null, null, null, "unparsed"]));
    }
}

#[test]
fn a_reply_that_two_instrumentations_tell_of_gives_its_calls_once() {
    let look = |path: &str| json!([{"id": "c", "function": {"name": "look", "arguments": {"path": path}}}]);
    let count = |second: Value| {
        let first = with(asking(2, 1, look("a")), json!({"endTimeUnixNano": "39"}));
        feed("tg-reduce --adapter requests", otlp(&[first, second, root(1, "r")])).of_kind("tool").len()
    };
    assert_eq!([asking(3, 1, look("a")), asking(3, 1, look("b")), asking(4, 1, look("a"))].map(count), [1, 2, 2]);
}

#[test]
fn where_requests_are_the_calls_a_reply_that_is_not_known_holds_the_run() {
    let gate = |request: Value| {
        let spans = [request, asking(3, 1, json!([])), root(1, "r")];
        feed("tg-reduce --adapter requests | tg-gate", otlp(&spans))
    };
    gate(model(2, 1)).exits(2);
    gate(with(model(2, 1), json!({"attributes": {"gen_ai.output.messages": "[{\"role\":"}}))).exits(2);
    gate(with(model(2, 1), json!({"status": {"code": 2}}))).exits(0);
}

#[test]
fn langfuse_shows_open_calls_untyped_calls_and_empty_traces() {
    let trace = |more: Value| {
        let call = json!({"id": id(1), "traceId": TRACE, "type": "TOOL", "name": "pay", "startTime": 1, "endTime": 2, "input": {}});
        ndjson([&json!({"id": TRACE, "observations": [with(call, more)]})])
    };
    assert_eq!(gaps(trace(json!({"endTime": null}))), json!(["unfinished"]));
    let untyped = trace(json!({"type": "SPAN", "output": {"type": "tool", "tool_call_id": "c", "content": "paid"}}));
    assert_eq!(feed("tg-reduce", untyped).calls("call_id"), json!(["c"]));
    let with_empty =
        |metadata| trace(json!({})) + &json!({"id": "t", "observations": [], "metadata": metadata}).to_string();
    feed("tg-gate", with_empty(json!(null))).exits(0);
    let gap = feed("tg-reduce", with_empty(json!({"case.id": "c"}))).of_kind("gap").remove(0);
    assert_eq!((&gap["reason"], &gap["run_id"]), (&json!("missing_event"), &json!("t")));
}

#[test]
fn langsmith_runs_find_their_trace_without_its_id() {
    let run = |id: &str, kind: &str, parent: Value| json!({"id": id, "run_type": kind, "name": "pay", "parent_run_id": parent, "inputs": {"a": 1}, "outputs": {}});
    let (top, node, call) =
        (run("r", "chain", json!(null)), run("n", "chain", json!("r")), run("t", "tool", json!("n")));
    let nested = with(top.clone(), json!({"child_runs": [with(node.clone(), json!({"child_runs": [call]}))]}));
    let ordered = with(call, json!({"dotted_order": "20250101T000000Zr.20250101T000001Zn.20250101T000002Zt"}));
    for export in [nested.to_string(), ndjson([&top, &node, &ordered])] {
        assert_eq!(feed("tg-gate", export).exits(0).only()["exported_count"], 1);
    }
    assert_eq!(gaps(with(top, json!({"direct_child_run_ids": ["n"]})).to_string()), json!(["missing_parent"]));
}

#[test]
fn calls_from_requests_leave_a_seal_whole() {
    let sealed = with(root(1, "r"), json!({"attributes": {"tracegate.seal": format!("2:{}", id(3))}}));
    let request = asking(2, 1, json!([{"id": "c", "function": {"name": "look", "arguments": "{}"}}]));
    let run = feed("tg-reduce --adapter requests", otlp(&[request, sealed])).of_kind("run").remove(0);
    assert_eq!((&run["whole_by"], &run["calls"]), (&json!("seal"), &json!(1)));
}

#[test]
fn a_trace_with_a_case_and_only_model_spans_is_a_run_with_no_calls() {
    let answer = otlp(&[with(asking(1, 0, json!([])), json!({"attributes": {"case.id": "greeting"}}))]);
    let reduced = feed("tg-reduce", &answer).exits(0);
    assert_eq!(column(&reduced.of_kind("run"), "case"), json!(["greeting"]));
    assert!(!reduced.err.contains("--adapter requests"));
    assert_eq!(feed("tg-gate", &answer).exits(0).only()["exported_count"], 0);
}

#[test]
fn structured_output_in_an_export_is_no_lost_call() {
    let reply = json!({"role": "assistant", "tool_calls": [{"id": "c", "name": "Invoice", "args": {}}]});
    let metadata = json!({"ls_structured_output_format": {"schema": {"title": "Invoice"}}});
    let run = json!({"id": "a", "run_type": "llm", "outputs": reply, "extra": {"metadata": metadata}, "reference_example_id": "e"});
    let observation = json!({"id": id(1), "traceId": TRACE, "type": "GENERATION", "startTime": 1, "output": reply,
                             "metadata": with(metadata, json!({"case.id": "e"}))});
    for export in [run, observation] {
        feed("tg-gate", export.to_string()).exits(0);
        feed("tg-gate", export.to_string().replace("ls_structured_output_format", "other")).exits(2);
    }
}
