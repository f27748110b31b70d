//! Every wire form and container gives the same rows.

use crate::reduce::many_traces;
use crate::support::*;
use serde_json::{Value, json};

fn protobuf_bodies() -> Vec<Vec<u8>> {
    (1..=14).map(|number| fixture(&format!("wire/pb/{number:03}.pb"))).collect()
}

fn prefixed(messages: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    messages.into_iter().flat_map(|message| [&(message.len() as u32).to_be_bytes()[..], &message].concat()).collect()
}

fn zstd(bytes: &[u8]) -> Vec<u8> {
    zstd::encode_all(bytes, 1).unwrap()
}

#[test]
fn wire_forms_give_the_same_rows() {
    let text = dump("pydantic-ai");
    let (requests, lines) = (parse(&text), || text.lines().map(str::as_bytes));
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("base64 ids and enum names", fixture("wire/protojson.jsonl.gz")),
        ("snake case", fixture("wire/snake.jsonl.gz")),
        ("bare protobuf", protobuf_bodies().concat()),
        ("prefixed protobuf", prefixed(protobuf_bodies())),
        ("prefixed protobuf in zstd", zstd(&prefixed(protobuf_bodies()))),
        ("frames of protobuf", prefixed(protobuf_bodies().iter().map(|body| zstd(body)))),
        ("frames of JSON", prefixed(lines().map(zstd))),
        ("prefixed JSON", prefixed(lines().map(Vec::from))),
        ("prefixed JSON in zstd", zstd(&prefixed(lines().map(Vec::from)))),
        ("gzip members without line breaks", lines().flat_map(gzip).collect()),
        ("zstd frames in gzip", gzip(&lines().flat_map(zstd).collect::<Vec<_>>())),
        ("BOM, CRLF and blank lines", format!("\u{feff}\r\n{}", text.replace('\n', "\r\n\r\n")).into()),
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        (
            "indented, with sorted keys",
            requests.iter().flat_map(|request| format!("\n{request:#}").into_bytes()).collect(),
        ),
        ("an array, a request a line", format!("[\n{}\n]", text.trim().replace('\n', ",\n")).into()),
        (
            "a query API's wrapper",
            requests.iter().flat_map(|request| json!({"trace": request}).to_string().into_bytes()).collect(),
        ),
        (
            "old names, with the resource last",
            ndjson(&parse(
                &text
                    .replace("resourceSpans", "batches")
                    .replace("scopeSpans", "instrumentationLibrarySpans")
                    .replace("\"scope\"", "\"instrumentationLibrary\""),
            ))
            .into(),
        ),
    ];
    let command = r#"tg-reduce --field 'from=[.resource["service.name"], .scope, .kind]'"#;
    let expected = feed(command, &text).out;
    for (form, bytes) in forms {
        assert!(feed(command, bytes).exits(0).out == expected, "{form}");
    }
}

#[test]
fn prefixed_json_that_is_cut_holds() {
    let whole = prefixed(otlp(&[root(1, "r"), tool(2, 1, "a")]).lines().map(Vec::from));
    let first_end = 4 + u32::from_be_bytes(*whole.first_chunk().unwrap()) as usize;
    for end in [first_end + 2, first_end + 4, whole.len() - 1] {
        assert_eq!(feed("tg-reduce", &whole[..end]).exits(2).of_kind("run").len(), 1, "cut at {end}");
    }
}

#[test]
fn folders_are_read_in_name_order_without_hidden_files() {
    let shell = Shell::new();
    shell
        .run("mkdir -p a/b empty && cp fixtures/wire/pb/00* a && cp fixtures/wire/pb/01* a/b && echo x > a/.DS_Store")
        .exits(0);
    assert_eq!(shell.run("tg-reduce a").exits(0).out, feed("tg-reduce", dump("pydantic-ai")).out);
    shell.run("tg-reduce empty").exits(3).says("holds no file");
}

#[test]
fn a_line_cut_by_rotation_is_joined_wherever_it_is_cut() {
    let (shell, text) = (Shell::new(), otlp(&[tool(2, 1, "é"), tool(3, 1, "b"), root(1, "r")]));
    let expected = shell.feed("tg-reduce", &text).out;
    for at in (1..text.len()).step_by(13) {
        let (a, b) = text.as_bytes().split_at(at);
        assert_eq!(shell.save("a", gzip(a)).save("b", b).run("tg-reduce a b").exits(0).out, expected, "cut at {at}");
    }
}

#[test]
fn one_large_document_is_read_in_parts() {
    let lines = many_traces("pydantic-ai", 25);
    let spans: Vec<String> = one_span_each(&lines).iter().map(|request| span_in(request).to_string()).collect();
    let resource = r#""resource":{"attributes":{"service.name":"demo-agent"}}"#;
    let documents = [
        format!(
            r#"{{"resourceSpans":[{{{resource},"scopeSpans":[{{"scope":{{}},"spans":[{}]}}]}}]}}"#,
            spans.join(",\n")
        ),
        format!("[{}]", lines.trim().replace('\n', ",")),
        lines.replace('\n', ""),
    ];
    let command = r#"tg-reduce --max-record 4 --field 'service=.resource["service.name"]'"#;
    let expected = feed(command, &lines).out;
    for document in &documents {
        assert!(document.len() > 5 << 20 && feed(command, document).exits(0).out == expected);
    }
    let line = spans.len();
    feed("tg-reduce", documents[0].replace("]}]}]}", "]}]}]?")).exits(2).says(&format!("stdin:{line}: not valid JSON"));
}

/// The calls of a dump, without the digits of time that containers drop.
fn fingerprints(bytes: impl AsRef<[u8]>) -> Vec<String> {
    let reduced = feed("tg-reduce | tg-fp | tee rows; tg-gate rows > /dev/null", bytes).exits(0);
    let facts =
        |call: &Value| json!([call["run_id"], call["span_id"], call["tool_fingerprint"], call["status"] == "error"]);
    sorted(reduced.of_kind("tool").iter().map(facts))
}

#[test]
fn containers_give_the_same_calls() {
    assert_eq!(fingerprints(fixture("wire/console.json.gz")), fingerprints(dump("pydantic-ai")));
    // Strands keeps its arguments in events, which each container spells its own way.
    let views = feed("tg-reduce --view", dump("strands")).rows();
    let micros = |view: &Value, key: &str| view[key].as_u64().unwrap() / 1000;
    let tags = |view: &Value| {
        with(
            with(view["resource"].clone(), view["attributes"].clone()),
            json!({"otel.status_code": if view["status"]["code"] == 2 { "ERROR" } else { "OK" }}),
        )
    };
    let pairs = |map: &Value| {
        map.as_object().unwrap().iter().map(|(key, value)| json!({"key": key, "value": value})).collect::<Value>()
    };
    let events = |view: &Value| view["events"].as_array().unwrap().clone();
    let jaeger = views.iter().map(|view| {
        let parent = view["parent_id"].as_str().map(|id| json!({"refType": "CHILD_OF", "traceID": view["trace_id"], "spanID": id}));
        let logs: Value = events(view).iter().map(|event| json!({"fields": pairs(&with(event["attributes"].clone(), json!({"event": event["name"]})))})).collect();
        json!({"traceID": view["trace_id"], "spanID": view["span_id"], "operationName": view["name"], "references": Vec::from_iter(parent), "processID": "p1",
               "startTime": micros(view, "start_ns"), "duration": 1, "tags": pairs(&tags(view)), "logs": logs})
    });
    let zipkin = views.iter().map(|view| {
        let annotations: Value = events(view)
            .iter()
            .map(|event| json!({"value": format!("{}: {}", event["name"], event["attributes"])}))
            .collect();
        json!({"traceId": view["trace_id"], "id": view["span_id"], "parentId": view["parent_id"], "name": view["name"],
               "timestamp": micros(view, "start_ns"), "tags": tags(view), "annotations": annotations})
    });
    let jaeger = json!({"data": [{"spans": jaeger.collect::<Value>(), "processes": {"p1": {"serviceName": "demo"}}}]});
    let flat: Value = one_span_each(&dump("strands"))
        .iter()
        .map(|request| with(span_in(request).clone(), json!({"resource": request["resourceSpans"][0]["resource"]})))
        .collect();
    for container in [jaeger.to_string(), zipkin.collect::<Value>().to_string(), flat.to_string(), ndjson(&views)] {
        assert_eq!(fingerprints(container), fingerprints(dump("strands")));
    }
}

#[test]
fn structured_arguments_hash_like_their_json_text() {
    let values =
        json!([{"intValue": "9007199254740993"}, {"doubleValue": 1e17}, {"boolValue": true}, {}, {"arrayValue": {}}]);
    let structured = json!({"kvlistValue": {"values": [{"key": "a", "value": {"arrayValue": {"values": values}}}]}});
    let hash = |args: Value| {
        let attributes = json!([{"key": "gen_ai.tool.name", "value": {"stringValue": "t"}}, {"value": args, "key": "gen_ai.tool.call.arguments"}]);
        feed("tg-reduce | tg-fp", otlp(&[span(1, 0, attributes)])).calls("tool_fingerprint")[0]
            .as_str()
            .unwrap()
            .to_owned()
    };
    assert_eq!(hash(structured), hash(json!({"stringValue": r#"{"a":[9007199254740993,1e17,true,null,[]]}"#})));
}

fn quirk(names: &str) -> Ran {
    sh(&format!("cd fixtures/quirks && tg-reduce {names}"))
}

#[test]
fn quirks_give_their_true_calls() {
    let mut checked = 0;
    for file in std::fs::read_dir(format!("{ROOT}/fixtures/quirks")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        if let Some(dump) = name.strip_suffix(".truth.jsonl") {
            let (truth, reduced) =
                (parse(&String::from_utf8(fixture(&format!("quirks/{name}"))).unwrap()), quirk(dump));
            assert_eq!(
                (reduced.calls("name"), reduced.calls("trace_id")),
                (column(&truth, "tool"), column(&truth, "trace_id")),
                "{dump}"
            );
            checked += 1;
        }
    }
    assert_eq!(checked, 18);
}

#[test]
fn quirks_give_their_right_results() {
    assert_eq!(quirk("07-rotation-split.a.jsonl").exits(2).of_kind("gap")[0]["reason"], "unreadable_input");
    for joined in [quirk("07-rotation-split.[ab].jsonl"), quirk("<(cat 07-rotation-split.[ab].jsonl)")] {
        assert_eq!(column(&joined.exits(0).rows(), "kind"), json!(["tool", "tool", "run"]));
    }
    quirk("08-nul-prefix.jsonl | tg-gate").exits(0);
    assert_eq!(
        findings(&quirk("10-lost-on-exit.jsonl | tg-gate").exits(2).only(), "reason"),
        json!(["missing_parent"])
    );
    assert_eq!(findings(&quirk("11-same-id-conflict.jsonl | tg-gate").exits(2).only(), "reason"), json!(["conflict"]));
    assert_eq!(quirk("14-truncated-args.jsonl").calls("args_state"), json!(["unparsed"]));
    let args = json!({"q": "it's", "exact": true, "limit": null});
    assert_eq!(quirk("15-python-repr-args.jsonl").calls("args"), json!([args, args, args]));
    let redacted = quirk("16-redacted-args.jsonl");
    assert_eq!(
        (redacted.calls("args_state"), &redacted.calls("args")[1]),
        (json!(["absent", null, "redacted", "redacted"]), &json!({}))
    );
    quirk("17-parallel-order.a.jsonl | tg-diff <(tg-reduce 17-parallel-order.b.jsonl)").exits(0);
    quirk("19-concatenated-pretty.json").exits(2).says("19-concatenated-pretty.json:140");
    assert_eq!(quirk("claude-code-spans.jsonl").calls("args"), json!([{"command": "date"}]));
    quirk("mixed-signals.jsonl").exits(0).says("skipped 2 record(s) of logs or metrics");
    assert!(quirk("06-lone-surrogate.jsonl --results").exits(0).out.contains(r#""result":"done \ud83d""#));
}
