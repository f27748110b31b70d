//! Seeded properties of proof: the two kinds agree, waiting changes nothing, and waivers survive `--pass`.

use crate::support::*;
use fastrand::Rng;
use serde_json::{Value, json};

const RUNS: usize = 300;

/// A request and the call that answers it.
fn step(run: usize, number: usize, name: &str) -> [Value; 2] {
    let ids = json!({"run_id": format!("{run:03}"), "trace_id": format!("{:032x}", run + 1), "run_span_id": "root",
                     "start_ns": number * 10, "end_ns": number * 10 + 5});
    let call_id = format!("call-{number}");
    let request = json!({"kind": "model", "span_id": format!("m{number}"), "request_id": format!("q-{run}-{number}"),
                         "requested": [{"name": name, "call_id": call_id}]});
    let call = json!({"kind": "tool", "span_id": format!("s{number}"), "name": name, "call_id": call_id, "args": {}});
    [with(ids.clone(), request), with(ids, call)]
}

fn root_row(run: usize) -> Value {
    json!({"kind": "run", "run_id": format!("{run:03}"), "trace_id": format!("{:032x}", run + 1), "span_id": "root"})
}

/// Saves a `log`, and `rows` in which calls are lost, added by another process, or refused.
fn damaged_export(seed: u64) -> Shell {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(seed));
    let (mut log, mut rows) = (Vec::new(), Vec::new());
    for run in 0..RUNS {
        for number in 1..rng.usize(3..6) {
            let [request, call] = step(run, number, rng.choice(["a", "b", "c"]).unwrap());
            let fate = if number == 1 { 9 } else { rng.u8(..10) };
            let (is_logged, is_exported) = (!matches!(fate, 0 | 2), !matches!(fate, 1 | 2));
            log.extend([Some(request.clone()), is_logged.then(|| call.clone())].into_iter().flatten());
            rows.extend([Some(request), is_exported.then_some(call)].into_iter().flatten());
        }
        log.push(root_row(run));
        rows.push(root_row(run));
    }
    rng.shuffle(&mut rows);
    shell.save("log", ndjson(&log)).save("rows", ndjson(&rows)).run("tg-fp --manifest log > expected").exits(0);
    shell
}

#[test]
fn the_log_and_its_manifest_prove_the_same_runs() {
    let shell = damaged_export(21);
    for flags in ["", "--ignore-tool b"] {
        let verdicts = |proof: &str| {
            let receipts = shell.run(&format!("tg-gate rows {proof} {flags}")).exits(2).rows();
            Vec::from_iter(receipts.iter().map(|receipt| json!([receipt["status"], receipt["proven"]]).to_string()))
        };
        let by_log = verdicts("--emitted log");
        assert_eq!(by_log, verdicts("--expect expected"));
        assert_eq!(std::collections::BTreeSet::from_iter(by_log).len(), 3, "held, ready and proven all occur");
    }
}

#[test]
fn waiting_on_files_equals_not_waiting() {
    let shell = damaged_export(22);
    // The last row conflicts with an early one, after every expected id is in.
    let late = with(step(0, 1, "other")[1].clone(), json!({}));
    shell.save("late", ndjson(&[late])).run("(for i in $(seq 12); do cat log; done; cat late) > long").exits(0);
    for rows in ["rows", "long", "< long", "log late"] {
        for proof in ["--emitted log", "--expect expected"] {
            let [at_once, waited] = ["", "--wait 1ms"].map(|wait| shell.run(&format!("tg-gate {rows} {proof} {wait}")));
            assert_eq!(waited.exits(2).out, at_once.exits(2).out, "{rows} {proof}");
        }
    }
}

#[test]
fn every_waiver_survives_pass() {
    let (shell, mut rng) = (Shell::new(), Rng::with_seed(23));
    let help = shell.run("tg-gate --allow x").exits(3).err;
    let listed = help.split("possible values: ").nth(1).unwrap().split(']').next().unwrap();
    let reasons: Vec<&str> = listed.split(',').map(str::trim).collect();
    let mut rows = Vec::new();
    for run in 0..RUNS {
        let [request, call] = step(run, 1, "a");
        let mut root = root_row(run);
        for reason in (0..rng.usize(1..4)).map(|_| *rng.choice(&reasons).unwrap()) {
            match reason {
                "conflict" => rows.push(with(call.clone(), json!({"args": 1}))),
                "unanswered_call" => rows.push(step(run, 2, "b")[0].clone()),
                "no_run_id" => rows.push(json!({"name": "stray"})),
                "not_as_proven" => root = with(root, json!({"whole_by": "seal", "calls": 7})),
                "duplicate_run" => {
                    let rerun = json!({"span_id": "again", "run_span_id": "root-again"});
                    rows.extend([with(call.clone(), rerun), with(root.clone(), json!({"span_id": "root-again"}))]);
                }
                "command_failed" => rows.push(json!({"kind": "gap", "reason": reason})),
                _ => rows
                    .push(json!({"kind": "gap", "run_id": call["run_id"], "reason": reason, "missing_span_id": "x"})),
            }
        }
        rows.extend([request, call, root]);
    }
    rng.shuffle(&mut rows);
    shell.save("rows", ndjson(&rows)).run("tg-gate rows").exits(2).says(&format!("{RUNS} held"));
    let passed = format!("tg-gate rows --allow {} --pass", reasons.join(","));
    shell.run(&format!("{passed} | tg-gate")).exits(0).says(&format!("{RUNS} ready"));
    shell.run(&format!("{passed} | tg-gate --pass | tg-fp > passed && tg-diff passed passed")).exits(0);
}

#[test]
fn a_waiver_of_written_rows_survives_too() {
    let rows = ndjson(&[1, 2].map(|args| json!({"run_id": "r", "span_id": "s", "name": "a", "args": args})));
    feed("tg-gate --allow conflict --pass > passed; tg-diff passed passed", rows).exits(0);
}

#[test]
fn a_stamp_never_excuses_a_later_loss() {
    let shell = damaged_export(24);
    shell.run("tg-gate log --emitted log --pass > passed").exits(0);
    let verdicts = shell.run("grep -v '\"span_id\":\"[ms]1\"' passed | tg-diff passed").exits(2).rows();
    assert!(verdicts.len() == RUNS && verdicts.iter().all(|it| findings(it, "reason")[0] == "not_as_proven"));
}

#[test]
fn ignoring_a_tool_keeps_the_others_healthy() {
    let shell = Shell::new();
    shell.save("rows", typed("ab")).save("ack", r#"{"accepted_ids":["r-tool-000","r-tool-001","q"]}"#);
    shell.run("tg-fp --manifest --remote-request-id q rows > expected").exits(0);
    shell.run("tg-gate rows --expect expected --ack ack --health health --ignore-tool a").exits(0);
}

#[test]
fn a_failed_run_is_unhealthy() {
    let shell = Shell::new();
    shell.run("tg-gate fixtures/faults/crash.b.jsonl.zst --health health").exits(1);
    assert_eq!(findings(&parse(&shell.read("health"))[0], "reason"), json!(["run_failed"]));
}

#[test]
fn a_call_of_a_tool_that_does_not_exist_is_unhealthy() {
    let shell = Shell::new();
    shell.run("tg-gate fixtures/faults/invented.b.jsonl.zst --health health").exits(1);
    assert_eq!(findings(&parse(&shell.read("health"))[0], "name"), json!(["wire_transfer"]));
}

#[test]
fn a_run_that_left_no_span_has_the_case_that_its_log_gives() {
    let log = ndjson(&[json!({"run_id": "r", "case": "refund", "name": "a"})]);
    assert_eq!(feed("tg-gate /dev/null --emitted -", log).exits(2).only()["case"], "refund");
}

#[test]
fn a_failed_command_holds_no_run_but_does_not_pass() {
    let shell = Shell::new();
    shell.save("dump", dump("strands")).save("gap", r#"{"kind":"gap","reason":"command_failed"}"#);
    shell.run("tg-gate dump gap").exits(2).says("5 ready; the recorded command failed");
    shell.run("tg-gate dump gap --pass | tg-diff dump; exit ${PIPESTATUS[1]}").exits(2).says("5 unchanged");
    shell.run("tg-gate dump gap --allow command_failed").exits(0);
}

#[test]
fn a_log_finds_a_conversation_that_lost_its_first_trace() {
    let shell = Shell::new();
    shell.run("tg-reduce fixtures/faults/turns.a.jsonl.zst > log").exits(0);
    let rows = parse(&shell.read("log"));
    let later = ndjson(rows.iter().filter(|row| row["trace_id"] != rows[0]["trace_id"]));
    let receipt = shell.feed("tg-gate --emitted log", later).exits(2).only();
    assert_eq!(findings(&receipt, "reason"), json!(vec!["not_exported"; 4]));
    shell.run("tg-gate log --emitted log --pass | tg-diff log").exits(0).says("1 run: 1 unchanged");
    shell.run("tg-fp --otlp log | tg-gate --expect <(tg-fp --manifest log)").exits(0).says("1 run: 1 ready");
}

#[test]
fn a_dump_serves_as_a_plan() {
    let shell = Shell::new();
    shell.save("dump", dump("strands")).run("tg-gate dump --plan dump --exact-counts").exits(0);
    shell.run("tg-reduce dump | grep -v search | tg-gate --plan dump").exits(2).says("4 held");
}

#[test]
fn nights_that_share_a_fixed_conversation_id_stay_apart() {
    let shell = Shell::new();
    let with_one_id = "sed -E 's/\"conversation\":\"[^\"]*\"/\"conversation\":\"1\"/'";
    shell.run(&format!("tg-reduce fixtures/faults/turns.[ac].* | {with_one_id} > rows")).exits(0);
    let receipts = shell.run("tg-gate rows").exits(0).rows();
    assert_eq!(Vec::from_iter(receipts.iter().map(|it| it["sequence"].as_array().unwrap().len())), [9, 9]);
}

#[test]
fn proof_does_not_pass_a_tool_that_is_never_traced() {
    let [request, call] = step(0, 1, "refund");
    let sealed = |calls: usize| with(root_row(0), json!({"whole_by": "seal", "calls": calls}));
    let against_itself = |rows: &[Value]| feed("cat > rows; tg-diff rows rows", ndjson(rows));
    assert_eq!(against_itself(&[request.clone(), sealed(0)]).exits(2).only()["reason"], "unknown_args");
    let refused = step(0, 2, "refund")[0].clone();
    against_itself(&[request, call, refused, sealed(1)]).exits(0);
}

#[test]
fn in_a_proven_run_a_call_that_only_a_prompt_lists_is_from_before_it() {
    let [request, call] = step(0, 1, "a");
    let sealed = with(root_row(0), json!({"whole_by": "seal", "calls": 1}));
    let reminded = with(request.clone(), json!({"history": [{"name": "refund", "call_id": "old"}]}));
    let shell = Shell::new();
    shell.save("base", ndjson(&[request, call.clone(), sealed.clone()]));
    shell.feed("tg-diff base", ndjson(&[reminded, call, sealed])).exits(0);
}

#[test]
fn a_reply_that_was_thrown_away_is_no_loss_unless_a_prompt_lists_it() {
    let gate = |listed: &[usize], opening: Value| {
        let history = Value::from_iter(listed.iter().map(|at| json!({"name": "a", "call_id": format!("call-{at}")})));
        let closing = json!({"requested": [], "history": history, "closing": true, "opening": opening});
        let [request, call] = step(0, 2, "a");
        let rows = [step(0, 1, "a")[0].clone(), request, call, with(step(0, 3, "a")[0].clone(), closing), root_row(0)];
        feed("tg-gate", ndjson(&rows)).status
    };
    assert_eq!(gate(&[2], json!(7)), 0);
    assert_eq!(gate(&[1, 2], json!(7)), 2);
    assert_eq!(gate(&[2], Value::Null), 2, "the request may be of an earlier turn, whose end is lost");
}
