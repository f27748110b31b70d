//! Seeded properties of the whole pipeline. Each packs its cases into one input, as distinct runs.

use crate::support::*;
use fastrand::Rng;
use serde_json::{Value, json};

/// The spans of one run, a request each.
fn spans_of(producer: &str, run: &str) -> Vec<Value> {
    let truth = parse(&String::from_utf8(fixture(&format!("producers/{producer}/truth.jsonl"))).unwrap());
    let trace = &truth.iter().find(|call| call["run_id"] == run).unwrap()["trace_id"];
    one_span_each(&dump(producer)).into_iter().filter(|request| span_in(request)["traceId"] == *trace).collect()
}

fn shuffled(mut spans: Vec<Value>, rng: &mut Rng) -> String {
    rng.shuffle(&mut spans);
    ndjson(&spans)
}

#[test]
fn no_lost_call_or_expected_id_leaves_a_proven_run_ready() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(11));
    for producer in ["pydantic-ai", "mcp-pydantic-ai", "split-host"] {
        let all =
            if producer == "split-host" { one_span_each(&dump(producer)) } else { spans_of(producer, "run-error") };
        let log = shell.feed("tg-reduce | grep run-error | tee log", ndjson(&all));
        let manifest = shell.run("tg-fp --manifest log | tee expected").exits(0).only();
        let spans = manifest["spans"].as_array().unwrap();
        let ids: Vec<&str> = spans
            .iter()
            .flat_map(|span| [&span["span_id"], &span["link"]["remote_request_id"]])
            .map(|id| id.as_str().unwrap())
            .collect();
        assert_eq!(ids.len(), 10);
        let gate = |basis: &str, spans: Vec<Value>, rng: &mut Rng| {
            shell.feed(&format!("tg-reduce | tg-gate --run run-error {basis}"), shuffled(spans, rng))
        };
        for basis in ["--emitted log", "--expect expected"] {
            assert_eq!(gate(basis, all.clone(), &mut rng).exits(0).only()["proven"], true);
        }
        for lost in &ids {
            let is_lost = |span: &Value| span["spanId"] == *lost || span["attributes"].to_string().contains(lost);
            let rest: Vec<Value> = all.iter().filter(|request| !is_lost(span_in(request))).cloned().collect();
            gate("--expect expected", rest.clone(), &mut rng).exits(2);
            if log.calls("span_id").as_array().unwrap().contains(&json!(lost)) {
                gate("--emitted log", rest, &mut rng).exits(2);
            }
            let mut accepted: Vec<_> = ids.iter().filter(|id| *id != lost).collect();
            rng.shuffle(&mut accepted);
            assert_eq!(
                shell
                    .feed("tg-gate --expect expected --ack -", json!({"accepted_ids": accepted}).to_string())
                    .exits(2)
                    .only()["missing"],
                json!([lost])
            );
        }
    }
}

#[test]
fn a_lost_batch_is_never_a_change_and_lost_calls_never_pass() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(12));
    for (producer, run) in [
        ("pydantic-ai", "run-error"),
        ("vercel-ai-v7", "run-parallel"),
        ("mcp-pydantic-ai", "run-base"),
        ("autogen", "run-parallel"),
    ] {
        let all = spans_of(producer, run);
        let calls = shell.feed("tg-reduce | tee base", ndjson(&all)).of_kind("tool").len();
        for _ in 0..10 {
            let (mut rest, from) = (all.clone(), rng.usize(..all.len()));
            rest.drain(from..all.len().min(from + rng.usize(1..4)));
            let has_all_calls =
                shell.feed("tg-reduce | tee rows", shuffled(rest, &mut rng)).of_kind("tool").len() == calls;
            for mode in ["strict", "unordered", "subsequence", "superset"] {
                let status = shell.run(&format!("tg-diff base rows --match {mode}")).status;
                assert!(status == 2 || status == 0 && has_all_calls, "{producer} from {from}, {mode}: exit {status}");
            }
        }
    }
}

#[test]
fn spelling_labels_order_and_repeats_never_change_a_verdict() {
    let (shell, mut rng, text) = (Shell::new(), Rng::with_seed(13), dump("pydantic-ai"));
    shell.feed("tg-reduce | tg-fp > golden", &text);
    let verdicts = |rows: &str| shell.feed("tg-diff golden --against run-base", rows).exits(1).out;
    let expected = verdicts(&shell.feed("tg-reduce", &text).out);
    fn respell(value: &Value, rng: &mut Rng) -> String {
        match value {
            Value::Object(members) => {
                let mut members: Vec<String> =
                    members.iter().map(|(key, value)| format!("{key:?} : {}", respell(value, rng))).collect();
                rng.shuffle(&mut members);
                format!("{{{}}}", members.join(","))
            }
            Value::Number(number) => {
                format!("{number}{}", if number.is_f64() { "0" } else { rng.choice(["", ".0", "e0", "0e-1"]).unwrap() })
            }
            _ => value.to_string(),
        }
    }
    for round in 0..10 {
        let mut spans = one_span_each(&text.replace("model-a", &format!("model-{round}")));
        spans.extend(spans.clone().into_iter().filter(|_| rng.bool()));
        let mut rows = shell.feed("tg-reduce", shuffled(spans, &mut rng)).rows();
        rows.extend(rows.clone().into_iter().filter(|_| rng.bool()));
        rng.shuffle(&mut rows);
        assert_eq!(verdicts(&rows.iter().map(|row| respell(row, &mut rng) + "\n").collect::<String>()), expected);
    }
}

#[derive(Clone, Copy)]
struct Call {
    /// A set of three bits. None is unknown.
    args: Option<u8>,
    start: u8,
    end: u8,
}

/// The definition itself, by trying every assignment of `small` into `large`.
fn embeds(
    small: &[Call],
    large: &[Call],
    chosen: &mut Vec<usize>,
    is_ordered: bool,
    fits: &dyn Fn(Call, Call) -> bool,
) -> bool {
    let Some(&call) = small.get(chosen.len()) else { return true };
    let before = |a: Call, b: Call| a.end <= b.start && a.start < b.start;
    (0..large.len()).any(|at| {
        let crosses = |(&other, &partner): (&Call, &usize)| {
            before(other, call) && before(large[at], large[partner])
                || before(call, other) && before(large[partner], large[at])
        };
        if chosen.contains(&at) || !fits(call, large[at]) || is_ordered && small.iter().zip(chosen.iter()).any(crosses)
        {
            return false;
        }
        chosen.push(at);
        let is_found = embeds(small, large, chosen, is_ordered, fits);
        chosen.pop();
        is_found
    })
}

#[test]
fn every_mode_agrees_with_an_exhaustive_search() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(14));
    let mut cases = Vec::new();
    for _ in 0..1500 {
        let (longest, kinds) = (rng.u8(1..7), rng.choice([&[1, 2][..], &[1, 2, 3, 4, 7]]).unwrap());
        let mut args: Vec<_> =
            (0..rng.usize(1..6)).map(|_| (rng.u8(..12) > 0).then(|| *rng.choice(kinds).unwrap())).collect();
        let mut run = || {
            let calls: Vec<Call> = args
                .iter()
                .map(|&args| (args, rng.u8(1..12)))
                .collect::<Vec<_>>()
                .into_iter()
                .map(|(args, start)| Call { args, start, end: start + rng.u8(..longest) })
                .collect();
            match rng.u8(..5) {
                0 if args.len() > 1 => _ = args.pop(),
                1 => args.push(Some(1)),
                2 => args[0] = Some(3),
                _ => {}
            }
            calls
        };
        cases.push([run(), run()]);
    }
    for (side, file) in ["base", "candidate"].into_iter().enumerate() {
        let row = |number: usize, call: &Call| {
            let args = call.args.map(|bits| {
                (0..3)
                    .filter(|bit| bits >> bit & 1 == 1)
                    .map(|bit| (format!("k{bit}"), json!(1)))
                    .collect::<serde_json::Map<_, _>>()
            });
            json!({"run_id": format!("{number:04}"), "name": "t", "args": args, "start_ns": call.start, "end_ns": call.end})
        };
        shell.save(
            file,
            ndjson(
                &cases
                    .iter()
                    .enumerate()
                    .flat_map(|(number, case)| case[side].iter().map(move |call| row(number, call)))
                    .collect::<Vec<_>>(),
            ),
        );
    }
    for (mode, args) in ["strict", "unordered", "subsequence", "superset", "subset"]
        .into_iter()
        .flat_map(|mode| ["exact", "subset", "superset"].map(|args| (mode, args)))
    {
        let verdicts = shell.run(&format!("tg-diff base candidate --match {mode} --match-args {args}")).rows();
        assert_eq!(verdicts.len(), cases.len());
        for ([base, candidate], verdict) in cases.iter().zip(verdicts) {
            let holds = |unknowns_match: bool| {
                let fits = |a: Call, b: Call| {
                    a.args.zip(b.args).map_or(unknowns_match, |(a, b)| {
                        a == b || args == "subset" && b & !a == 0 || args == "superset" && a & !b == 0
                    })
                };
                let has_size = !matches!(mode, "strict" | "unordered") || base.len() == candidate.len();
                match mode {
                    "subset" => embeds(candidate, base, &mut Vec::new(), false, &|b, a| fits(a, b)),
                    _ => {
                        has_size
                            && embeds(base, candidate, &mut Vec::new(), matches!(mode, "strict" | "subsequence"), &fits)
                    }
                }
            };
            let expected = if holds(false) {
                "unchanged"
            } else if holds(true) {
                "unverified"
            } else {
                "changed"
            };
            assert_eq!(
                (&verdict["verdict"], verdict["first"]["change"].is_string()),
                (&json!(expected), expected == "changed"),
                "{mode}, {args}: {verdict}"
            );
        }
    }
}
