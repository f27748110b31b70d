//! Spans are dropped from a real run of every producer, as a lost export batch would drop them.

use crate::support::*;
use serde_json::Value;
use std::collections::BTreeSet;

const COPIES: usize = 12;

/// The spans of run-error in the order in which they ended, one request each.
fn spans_of_a_run(producer: &str) -> Vec<Value> {
    let truth = parse(&String::from_utf8(fixture(&format!("producers/{producer}/truth.jsonl"))).unwrap());
    let trace = &truth.iter().find(|call| call["run_id"] == "run-error").unwrap()["trace_id"];
    let mut spans = one_span_each(&dump(producer));
    spans.retain(|request| span_in(request)["traceId"] == *trace);
    spans.sort_by_key(|request| span_in(request)["endTimeUnixNano"].as_str().unwrap().parse::<u64>().unwrap());
    spans
}

/// The spans without a window or two. The last to end stays, since a run without its root is plainly damaged.
fn damaged(spans: &[String], rng: &mut fastrand::Rng) -> String {
    let mut window = || {
        let start = rng.usize(..spans.len() - 1);
        start..(start + rng.usize(1..=8)).min(spans.len() - 1)
    };
    let (first, second) = (window(), window());
    let second = if rng.u8(..4) == 0 { second } else { 0..0 };
    let kept = spans.iter().enumerate().filter(|(at, _)| !first.contains(at) && !second.contains(at));
    kept.map(|(_, span)| span.as_str()).collect()
}

/// The ids that the scripted model gave its calls, wherever `text` has them.
fn call_ids(text: &str) -> BTreeSet<&str> {
    let ids = text.match_indices("call_").filter_map(|(at, _)| text.get(at + 5..at + 29));
    ids.filter(|id| id.bytes().all(|byte| byte.is_ascii_alphanumeric())).collect()
}

/// The ids in the model spans of a dump, given its rows.
fn ids_in_model_spans<'d>(dump: &'d str, rows: &[Value]) -> BTreeSet<&'d str> {
    let models = rows.iter().filter(|row| row["kind"] == "model");
    let marks: Vec<String> = models.map(|row| format!("\"spanId\":{}", row["span_id"])).collect();
    dump.lines().filter(|line| marks.iter().any(|mark| line.contains(mark))).flat_map(call_ids).collect()
}

/// Spans or rows as another run, so that one process can judge all copies and none vouches for another.
fn renamed(text: &str, ids: &BTreeSet<&str>, copy: usize) -> String {
    ids.iter().fold(text.into(), |text, id| text.replace(id, &format!("{}{copy:02}", &id[..id.len() - 2])))
}

/// Returns how many copies lost a call, and how many of those still name it.
fn check(producer: &str, rng: &mut fastrand::Rng) -> [usize; 2] {
    let shell = Shell::new();
    let spans: Vec<String> = spans_of_a_run(producer).iter().map(|request| ndjson([request])).collect();
    let all_spans = spans.concat();
    let whole = shell.feed("tg-reduce -q", &all_spans).exits(0);
    let calls = whole.of_kind("tool");
    let own_ids = ["run_id", "trace_id", "conversation"].into_iter().filter_map(|key| calls[0][key].as_str());
    let ids: BTreeSet<&str> = own_ids.chain(call_ids(&all_spans)).collect();
    let copies: Vec<String> = (0..COPIES).map(|copy| renamed(&damaged(&spans, rng), &ids, copy)).collect();
    shell.save("whole", (0..COPIES).map(|copy| renamed(&whole.out, &ids, copy)).collect::<String>());
    let rows = shell.feed("tg-reduce -q | tee copies", copies.concat()).rows();
    let judge = |tool: &str, inputs: &str| shell.run(&format!("{tool} --allow dangling_link {inputs}"));
    judge("tg-gate", "whole").exits(0);
    let receipts = judge("tg-gate", "copies");
    let verdicts = [judge("tg-diff", "whole copies"), judge("tg-diff", "copies whole")];
    let mut counts = [0, 0];
    for (number, copy) in copies.iter().enumerate() {
        let run_id = renamed(calls[0]["run_id"].as_str().unwrap(), &ids, number);
        let rows: Vec<Value> = rows.iter().filter(|row| row["run_id"] == run_id).cloned().collect();
        let left = rows.iter().filter(|row| row["kind"] == "tool").count();
        if left == calls.len() {
            continue;
        }
        counts[0] += 1;
        for verdicts in &verdicts {
            let verdict = verdicts.of_run(&run_id);
            assert!(
                verdict["verdict"] != "changed" && verdict["verdict"] != "unchanged",
                "{producer}: {verdict}\n{}",
                ndjson(&rows)
            );
        }
        if ids_in_model_spans(copy, &rows).len() > left && !producer.contains("truncated") {
            counts[1] += 1;
            assert_eq!(receipts.of_run(&run_id)["status"], "hold", "{producer}:\n{}", ndjson(&rows));
        }
    }
    counts
}

#[test]
fn a_lost_call_gets_no_verdict_and_one_that_a_model_span_names_is_held() {
    let folders = std::fs::read_dir(format!("{ROOT}/fixtures/producers")).unwrap();
    let producers: BTreeSet<String> =
        folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect();
    let mut rng = fastrand::Rng::with_seed(12);
    let counts: Vec<[usize; 2]> = producers.iter().map(|producer| check(producer, &mut rng)).collect();
    let [lost, named] = [0, 1].map(|at| counts.iter().map(|count| count[at]).sum::<usize>());
    assert!(lost > 5 * producers.len() && named > 2 * producers.len(), "{lost} lost a call, {named} name it");
}
