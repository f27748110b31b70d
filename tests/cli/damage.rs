//! Bad input costs what is bad, says so, and stops a pipeline.

use crate::support::*;
use serde_json::json;

#[test]
fn a_bad_record_costs_that_record_alone() {
    let (first, rest) = (otlp(&[tool(2, 1, "a")]), otlp(&[tool(4, 1, "c"), root(1, "r")]));
    let whole = otlp(&[tool(3, 1, "b")]);
    let cut_at = |text: &str| whole[..whole.find(text).unwrap()].to_owned();
    for bad in [
        cut_at("spanId") + "\n",
        cut_at("\"spanId") + "\n",
        cut_at("0000"),
        "[INFO] flushed\n".into(),
        "{\"level\":\"info\"}\n".into(),
        whole.replace("\"b\"", "b"),
    ] {
        let reduced = feed("tg-reduce", format!("{first}{bad}{rest}")).exits(2).says("stdin:2: ");
        assert_eq!(reduced.calls("name"), json!(["a", "c"]), "{bad}");
        assert_eq!(
            reduced.of_kind("gap"),
            [json!({"kind": "gap", "reason": "unreadable_input", "file": "stdin", "line": 2})]
        );
    }
}

#[test]
fn a_torn_file_does_not_take_the_next_files_first_record() {
    let shell = Shell::new();
    shell.save("a", &otlp(&[tool(2, 1, "a")])[..90]).save("b", otlp(&[tool(3, 1, "b"), root(1, "r")]));
    assert_eq!(shell.run("tg-reduce a b").exits(2).says("a:1: the record is cut off").calls("name"), json!(["b"]));
}

#[test]
fn one_odd_attribute_never_costs_a_batch() {
    let odd = json!([{"key": "a"}, {"value": {}}, 7, {"key": "b", "value": {"intValue": "x"}}, {"key": "run.id", "value": {"arrayValue": 3}},
        {"key": "gen_ai.operation.name", "value": {"stringValue": "chat"}}, {"key": "gen_ai.output.messages", "value": {"stringValue": "[1,{\"parts\":[2]}"}},
        {"key": "c", "value": {"stringValue": "BROKEN"}}]);
    let text = otlp(&[span(3, 1, odd), tool(2, 1, "a"), root(1, "r")]);
    let (before, after) = text.split_once("BROKEN").unwrap();
    feed("tg-reduce | tg-gate", [before.as_bytes(), b"\xFF\\q\\ud800", after.as_bytes()].concat()).exits(0);
}

#[test]
fn a_cut_archive_keeps_what_was_read() {
    let text = crate::reduce::many_traces("pydantic-ai", 3);
    for archive in [gzip(text.as_bytes()), zstd::encode_all(text.as_bytes(), 1).unwrap()] {
        let reduced = feed("tg-reduce", &archive[..archive.len() - 9]).exits(2).says("cannot read on");
        assert!(reduced.of_kind("run").len() >= 10);
    }
    feed("tg-reduce", &fixture("wire/pb/001.pb")[..900]).exits(2).says("cut off");
}

#[test]
fn unusable_input_is_exit_3_and_still_stops_a_pipeline() {
    let shell = Shell::new();
    shell.save("good", dump("strands")).save("text", "hello\n").save("json", "{\"a\":1}\n").save("rows", typed("a"));
    for (file, message) in [
        ("none", "none:1: cannot open"),
        ("text", "text: holds no known"),
        ("json", "no known trace format"),
        ("rows", "rows already"),
    ] {
        assert_eq!(shell.run(&format!("tg-reduce {file} good")).exits(3).says(message).of_kind("run").len(), 5);
        shell.run(&format!("set +o pipefail; tg-reduce good {file} | tg-fp | tg-gate")).exits(2);
    }
}

#[test]
fn zero_rows_always_come_with_a_message() {
    for input in ["", "\n", "{}", "[]", "{\"resourceSpans\":[]}", "{\"resourceLogs\":[]}", "{\"data\":[]}"] {
        assert_eq!(feed("tg-reduce", input).exits(0).says("holds no spans").out, "");
    }
}

#[test]
fn protobuf_logs_are_counted_and_not_taken_for_spans() {
    let log_record = b"\x09\x01\x02\x03\x04\x05\x06\x07\x08\x1a\x04INFO";
    let wrap = |tag: u8, inner: &[u8]| [&[tag, inner.len() as u8], inner].concat();
    feed("tg-reduce", wrap(0x0A, &wrap(0x12, &wrap(0x12, log_record)))).exits(0).says("logs or metrics");
}

#[test]
fn input_past_a_limit_is_refused() {
    let endless = r#"(echo -n '{"resourceSpans":[{"a":"'; tr '\0' x < /dev/zero) | (ulimit -v 1500000; tg-reduce -j2 --max-record 8; echo $? >&2)"#;
    assert!(sh(endless).says("larger than the limit of 8 MiB").err.ends_with("3\n"));
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let deep_span = |depth| otlp(&[tool(1, 0, "a")]).replace("\"{}\"", &nested(depth));
    feed("tg-reduce --args '.attributes[\"gen_ai.tool.call.arguments\"] | walk(.)' | tg-fp | tg-gate", deep_span(1000))
        .exits(0);
    feed("tg-reduce", deep_span(100_000)).exits(3).says("limit of 1024 levels");
    feed("tg-fp", format!(r#"{{"name":"a","args":{}}}"#, nested(100_000))).exits(3).says("limit of 1024 levels");
    let as_text = otlp(&[tool(1, 0, "a")]).replace("{}\"", &format!("{}\"", nested(100_000)));
    assert_eq!(feed("tg-reduce", as_text).calls("args_state"), json!(["unparsed"]));
}

#[test]
fn cut_and_mutated_fixtures_never_panic_or_hang() {
    let (shell, mut rng) = (Shell::new(), fastrand::Rng::with_seed(5));
    let rows = shell.run("tg-reduce fixtures/split-host/emitted.jsonl").out;
    let console = shell.run("gzip -dc fixtures/wire/console.json.gz | head -n 300").out;
    let staged = shell.run("tg-reduce --stage fixtures/split-host/emitted.jsonl").out;
    let dumps = [
        "split-host/exported.jsonl",
        "wire/pb/004.pb",
        "quirks/09-zstd-length-prefixed.bin",
        "quirks/19-concatenated-pretty.json",
        "wire/snake.jsonl.gz",
    ];
    let mut inputs: Vec<(Vec<u8>, &str)> = dumps
        .map(fixture)
        .into_iter()
        .chain([console.into(), staged.into()])
        .map(|dump| (dump, "tg-reduce --results"))
        .collect();
    inputs.extend(
        ["tg-fp", "tg-fp --otlp", "tg-gate --pass", "tg-diff rows --full --format text"]
            .map(|command| (rows.clone().into(), command)),
    );
    shell.save("rows", &rows);
    for (input, command) in &inputs {
        for round in 0..25 {
            let mut bytes = input.clone();
            for _ in 0..rng.usize(1..4) {
                let (at, other) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
                match rng.u8(..5) {
                    0 => bytes.truncate(at + 1),
                    1 => bytes[at] = rng.u8(..),
                    2 => bytes[at] = *rng.choice(b"{}[]\",:\\\n0-").unwrap(),
                    3 => _ = bytes.drain(at.min(other)..at.max(other)),
                    _ => _ = bytes.splice(at..at, bytes[other..].iter().copied().take(200).collect::<Vec<_>>()),
                }
            }
            let ran = shell.feed(command, &bytes);
            assert!(
                (0..=3).contains(&ran.status) && !ran.err.contains("internal error"),
                "{command}, round {round}: {}",
                ran.err
            );
        }
    }
}

#[test]
fn a_list_or_attributes_of_the_wrong_shape_are_damage() {
    let whole = otlp(&[tool(2, 1, "a"), root(1, "r")]);
    for misshapen in [
        json!({"resourceSpans": {"scopeSpans": []}}).to_string(),
        json!({"resourceSpans": [{"scopeSpans": [{"spans": tool(3, 1, "b")}]}]}).to_string(),
        json!({"resourceSpans": [{"spans": [tool(3, 1, "b")]}]}).to_string(),
        otlp(&[span(3, 1, json!("tool=b"))]),
    ] {
        let rows = feed("tg-reduce", whole.clone() + &misshapen).exits(2);
        assert_eq!(column(&rows.of_kind("gap"), "reason"), json!(["unreadable_input"]), "{misshapen}");
    }
    let as_text = span(3, 1, tool(3, 1, "b")["attributes"].to_string().into());
    assert_eq!(feed("tg-reduce", otlp(&[as_text]) + &whole).exits(0).calls("name"), json!(["a", "b"]));
}

#[test]
fn a_temporary_file_that_fails_stops_the_pipeline() {
    let waiting: Vec<_> = (2..20_000).map(|number| tool(number, 1, "a")).collect();
    let rows = feed("TMPDIR=none tg-reduce --wait-memory 1", otlp(&waiting)).exits(3).says("TMPDIR");
    assert_eq!(column(&rows.rows(), "reason"), json!(["unreadable_input"]));
}
