//! Lists of messages, and Inspect's logs.

use super::{gaps, whole_by};
use crate::support::*;
use serde_json::{Value, json};

/// One run in each dialect: `a` and `b` in one turn, and then `c`, which fails.
fn dialects() -> Vec<Vec<Value>> {
    type Turn = fn(&[(&str, bool)]) -> Vec<Value>;
    let chat: Turn = |calls| {
        let asked =
            calls.iter().map(|(name, _)| json!({"id": name, "function": {"name": name, "arguments": "{\"n\": 1}"}}));
        let mut messages = vec![json!({"role": "assistant", "content": null, "tool_calls": asked.collect::<Value>()})];
        let answer = |failed| json!({"isError": failed}).to_string();
        messages.extend(
            calls.iter().map(|(id, failed)| json!({"role": "tool", "tool_call_id": id, "content": answer(failed)})),
        );
        messages
    };
    let responses: Turn = |calls| {
        let asked = calls
            .iter()
            .map(|(name, _)| json!({"type": "function_call", "call_id": name, "name": name, "arguments": "{\"n\":1}"}));
        let answer = |(id, failed): &(&str, bool)| json!({"type": "function_call_output", "call_id": id, "output": "", "error": failed});
        asked.chain(calls.iter().map(answer)).collect()
    };
    let anthropic: Turn = |calls| {
        let asked =
            calls.iter().map(|(name, _)| json!({"type": "tool_use", "id": name, "name": name, "input": {"n": 1}}));
        let answers =
            calls.iter().map(|(id, failed)| json!({"type": "tool_result", "tool_use_id": id, "is_error": failed}));
        vec![
            json!({"role": "assistant", "content": asked.collect::<Value>()}),
            json!({"role": "user", "content": answers.collect::<Value>()}),
        ]
    };
    let gemini: Turn = |calls| {
        let asked = calls.iter().map(|(name, _)| json!({"functionCall": {"name": name, "args": {"n": 1}}}));
        let answer = |(name, failed): &(&str, bool)| json!({"functionResponse": {"name": name, "response": {"error": failed.then_some("no")}}});
        vec![
            json!({"role": "model", "parts": asked.collect::<Value>()}),
            json!({"role": "user", "parts": calls.iter().map(answer).collect::<Value>()}),
        ]
    };
    let opening = vec![json!({"role": "user", "content": "Go."})];
    let run = |turn: Turn| [opening.clone(), turn(&[("a", false), ("b", false)]), turn(&[("c", true)])].concat();
    [chat, responses, anthropic, gemini].map(run).into()
}

fn turns(turns: &[&str]) -> Value {
    let mut messages = vec![json!({"role": "user", "content": "Go."})];
    for turn in turns {
        // Some providers number each turn's calls from zero.
        let asked =
            turn.chars().zip(0..).map(|(name, id)| json!({"id": id, "function": {"name": name, "arguments": "{}"}}));
        messages.push(json!({"role": "assistant", "tool_calls": asked.collect::<Value>()}));
        messages.extend((0..turn.len()).map(|id| json!({"role": "tool", "tool_call_id": id, "content": ""})));
    }
    json!({"case": "c", "messages": messages})
}

#[test]
fn every_dialect_reads_bare_or_under_a_key() {
    for messages in dialects() {
        let pretty = serde_json::to_string_pretty(&messages).unwrap();
        for input in [
            json!(messages).to_string(),
            pretty,
            json!({"messages": messages}).to_string(),
            json!({"traj": messages}).to_string(),
        ] {
            let reduced = feed("tg-reduce", &input).exits(0);
            assert_eq!(reduced.calls("name"), json!(["a", "b", "c"]), "{input}");
            assert_eq!(reduced.calls("args"), json!(vec![json!({"n": 1}); 3]));
            assert_eq!(reduced.calls("status"), json!(["ok", "ok", "error"]), "{input}");
            assert_eq!(whole_by(&reduced), json!(["transcript"]));
            assert_eq!(feed("tg-gate", &input).exits(0).only()["status"], "ready");
        }
    }
}

#[test]
fn a_list_that_lacks_a_call_or_a_result_holds() {
    for messages in dialects() {
        for lost in 1..messages.len() {
            let reduced = feed("tg-reduce", json!([&messages[..lost], &messages[lost + 1..]].concat()).to_string());
            assert!(gaps(&reduced) != json!([]) && whole_by(&reduced) == json!([null]), "{}", messages[lost]);
        }
    }
}

#[test]
fn a_cut_list_and_a_message_a_line_are_not_complete() {
    let messages = &dialects()[0];
    let cut = json!(messages[..4]).to_string();
    assert_eq!(whole_by(&feed("tg-reduce", &cut[..cut.len() - 1]).exits(2)), json!([null]));
    let lines = feed("tg-reduce", ndjson(messages)).exits(0);
    assert_eq!((lines.calls("name"), whole_by(&lines)), (json!(["a", "b", "c"]), json!([null])));
}

#[test]
fn equal_documents_are_distinct_runs_with_ids_that_do_not_vary() {
    let shell = Shell::new();
    let (list, document) = (json!(dialects()[0]), turns(&["a"]));
    shell.save("one", ndjson([&list, &list, &document, &document])).save("two", json!([list, document]).to_string());
    let reduced = shell.run("tg-reduce one two one").exits(0);
    let mut ids = sorted(reduced.of_kind("run").into_iter().map(|run| run["run_id"].clone()));
    ids.dedup();
    assert_eq!(ids.len(), 10);
    assert_eq!(shell.run("cat one two one | tg-reduce --jobs 1").out, reduced.out);
}

#[test]
fn a_list_that_is_read_in_parts_is_one_run() {
    let mut messages = turns(&["a"; 100])["messages"].clone();
    messages.as_array_mut().unwrap().iter_mut().for_each(|message| message["content"] = json!("x".repeat(30_000)));
    let reduced = feed("tg-reduce", messages.to_string()).exits(0);
    assert_eq!((reduced.of_kind("tool").len(), whole_by(&reduced)), (100, json!(["transcript"])));
}

#[test]
fn the_case_and_the_oracle_are_taken() {
    let with_keys = |keys| with(json!({"messages": turns(&["a"])["messages"]}), keys);
    let keys = [
        json!({"case": "x", "passed": false, "reward": 1}),
        json!({"task_id": 0, "reward": 1.0}),
        json!({"reward": 0.5}),
        json!({}),
    ];
    let runs = feed("tg-reduce", ndjson(&keys.map(with_keys))).exits(0).of_kind("run");
    assert_eq!(
        (column(&runs, "case"), column(&runs, "passed")),
        (json!(["x", "0", null, null]), json!([false, true, false, null]))
    );
}

#[test]
fn calls_of_one_turn_may_swap_and_a_missing_call_is_a_change() {
    let shell = Shell::new();
    shell.save("base", turns(&["ab", "c"]).to_string());
    for (candidate, status) in [(&["ba", "c"][..], 0), (&["c", "ab"], 1), (&["ab"], 1)] {
        shell.feed("tg-diff base", turns(candidate).to_string()).exits(status);
    }
}

#[test]
fn a_call_in_an_unknown_spelling_holds() {
    let call = json!({"name": "a", "arguments": {}});
    for reply in [
        json!({"content": [{"type": "tool-call", "toolName": "a"}]}),
        json!({"content": [{"toolUse": call}]}),
        json!({"parts": [{"type": "tool-invocation"}]}),
        json!({"toolInvocations": [call]}),
        json!({"toolCalls": [call], "tool_calls": []}),
        json!({"function_calls": [call]}),
        json!({"additional_kwargs": {"tool_calls": [call]}}),
        json!({"role": "function_call"}),
        json!({"content": format!("<tool_call>{call}</tool_call>")}),
        json!({"content": json!([{"type": "tool_use"}]).to_string()}),
    ] {
        let reply = with(json!({"role": "assistant", "content": "Done."}), reply);
        let reduced = feed("tg-reduce", json!([reply]).to_string()).exits(0);
        assert_eq!((gaps(&reduced), whole_by(&reduced)), (json!(["unnamed_call"]), json!([null])), "{reply}");
    }
    let plain = json!({"role": "assistant", "content": "No tool_call.", "toolCalls": [], "meta": {"tool_calls": null}});
    assert_eq!(whole_by(&feed("tg-reduce", json!([plain]).to_string())), json!(["transcript"]));
}

#[test]
fn a_request_is_unfinished_and_the_reply_beside_it_is_read() {
    let request = json!({"case": "c", "messages": [{"role": "user", "content": "Go."}]});
    let chat = json!({"choices": [{"message": turns(&["a"])["messages"][1]}]});
    let gemini = json!({"candidates": [{"content": dialects()[3][1]}]});
    for (reply, calls) in
        [(json!({}), 0), (json!({"messages": []}), 0), (json!({"response": chat}), 1), (chat, 1), (gemini, 2)]
    {
        let reduced = feed("tg-reduce", with(request.clone(), reply).to_string()).exits(0);
        assert_eq!((reduced.of_kind("tool").len(), gaps(&reduced)), (calls, json!(["unfinished"])));
    }
}

#[test]
fn a_failure_inside_a_result_is_an_error() {
    for content in [json!(r#"{"is_error":true}"#), json!([{"type": "text", "text": r#"{"isError":true}"#}])] {
        let mut document = turns(&["a"]);
        document["messages"][2]["content"] = content;
        assert_eq!(feed("tg-reduce", document.to_string()).calls("status"), json!(["error"]));
    }
}

#[test]
fn inspects_events_and_status_show_what_its_messages_lack() {
    let ran = |arguments| json!({"event": "tool", "id": "1", "function": "add", "arguments": arguments});
    let sample = json!({"id": 1, "messages": [], "events": [ran(json!({})), ran(json!({"x": "attachment://ab"}))]});
    let log = json!({"status": "cancelled", "eval": {"task": "t"}, "samples": [sample]});
    let reduced = feed("tg-reduce", log.to_string()).exits(0);
    assert_eq!((reduced.calls("args_state"), gaps(&reduced)), (json!([null, "redacted"]), json!(["unfinished"])));
}

#[test]
fn the_providers_own_tools_need_no_answer() {
    let items = json!([{"role": "user", "content": "Go."}, {"type": "web_search_call", "id": "w", "status": "completed", "action": {"query": "q"}}]);
    let reduced = feed("tg-reduce", items.to_string()).exits(0);
    assert_eq!((reduced.calls("args"), whole_by(&reduced)), (json!([{"query": "q"}]), json!(["transcript"])));
}

#[test]
fn inspects_samples_are_runs() {
    let sample = |epoch, score, error: Value| {
        json!({"id": 7, "epoch": epoch, "scores": {"match": {"value": score}}, "messages": [
            {"role": "user", "content": "Go."},
            {"role": "assistant", "content": "", "tool_calls": [{"id": "1", "function": "add", "arguments": {"x": 1}, "type": "function"}]},
            {"role": "tool", "content": "", "tool_call_id": "1", "function": "add", "error": error}]})
    };
    let log = json!({"version": 2, "status": "success", "eval": {"task": "sums", "model": "m"},
                     "samples": [sample(1, "C", json!(null)), sample(2, "I", json!({"type": "timeout"}))]});
    let reduced = feed("tg-reduce", log.to_string()).exits(0);
    let runs = reduced.of_kind("run");
    assert_eq!((column(&runs, "case"), column(&runs, "passed")), (json!(["sums/7", "sums/7"]), json!([true, false])));
    assert_eq!((reduced.calls("args"), reduced.calls("status")), (json!([{"x": 1}, {"x": 1}]), json!(["ok", "error"])));
}
