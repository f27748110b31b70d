//! OTLP logs that are of no coding agent.

use crate::support::*;
use serde_json::{Value, json};

/// A value as OTLP wraps it.
fn any(value: &Value) -> Value {
    match value {
        Value::Object(members) => {
            json!({"kvlistValue": {"values": members.iter().map(|(key, value)| json!({"key": key, "value": any(value)})).collect::<Value>()}})
        }
        Value::Array(items) => json!({"arrayValue": {"values": items.iter().map(any).collect::<Value>()}}),
        _ => json!({"stringValue": value}),
    }
}

fn log(span: u64, name: &str, body: Value, attributes: Value) -> String {
    let record = json!({"traceId": TRACE, "spanId": id(span), "eventName": name, "timeUnixNano": (span * 10 + 1).to_string(),
                        "body": any(&body), "attributes": any(&attributes)["kvlistValue"]["values"]});
    format!("{}\n", json!({"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}))
}

/// The logs of a request for `refund` in span 2, and of the closing request in span 4, in both conventions.
fn conventions() -> [[String; 2]; 2] {
    let message = |span, name: &str, body| log(span, &format!("gen_ai.{name}"), body, json!({}));
    let calls = json!({"tool_calls": [{"id": "c", "type": "function", "function": {"name": "refund"}}]});
    let user = |span| message(span, "user.message", json!({"content": "secret"}));
    let by_message = [
        user(2) + &message(2, "choice", json!({"message": calls})),
        user(4)
            + &message(4, "assistant.message", calls)
            + &message(4, "tool.message", json!({"id": "c"}))
            + &message(4, "choice", json!({"message": {"content": "secret"}})),
    ];
    let details = |span, input: Value, output: &Value| {
        let attributes = json!({"gen_ai.input.messages": input, "gen_ai.output.messages": [output]});
        log(span, "gen_ai.client.inference.operation.details", json!(""), attributes)
    };
    let text = |role| json!({"role": role, "parts": [{"type": "text", "content": "secret"}]});
    let asks = json!({"role": "assistant", "parts": [{"type": "tool_call", "id": "c", "name": "refund"}]});
    let by_request =
        [details(2, json!([text("user")]), &asks), details(4, json!([text("user"), asks]), &text("assistant"))];
    [by_message, by_request]
}

#[test]
fn logged_messages_show_a_lost_call() {
    let call = with(tool(3, 1, "refund"), json!({"attributes": {"gen_ai.tool.call.id": "c"}}));
    let rest = otlp(&[model(2, 1), model(4, 1), root(1, "r")]);
    let whole = otlp(&[call]) + &rest;
    for [request, closing] in conventions() {
        for logs in [request.clone() + &closing, request, closing] {
            for input in [format!("{logs}{whole}"), format!("{whole}{logs}")] {
                let reduced = feed("tg-reduce", &input).exits(0);
                assert!(!reduced.out.contains("secret") && reduced.err.is_empty(), "{}", reduced.err);
                assert_eq!(feed("tg-gate", input).exits(0).only()["run_id"], "r");
            }
            for input in [format!("{logs}{rest}"), format!("{rest}{logs}")] {
                assert_eq!(reasons(feed("tg-gate", input)), json!(["unanswered_call"]), "{logs}");
            }
        }
    }
}

#[test]
fn logs_about_no_agent_are_skipped_and_counted() {
    let spans = otlp(&[tool(2, 1, "a"), root(1, "r")]);
    let logs = log(2, "cache.miss", json!("cold"), json!({"session.id": "s"}));
    let reduced = feed("tg-reduce", logs + &spans).exits(0).says("skipped 1 record(s) of logs or metrics");
    assert_eq!(reduced.out, feed("tg-reduce", spans).out);
}
