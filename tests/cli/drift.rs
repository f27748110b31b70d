//! `tg-drift`: what it names, when it holds, and what it keeps to itself.

use crate::support::*;
use serde_json::{Value, json};

const SUITE: &str = "fixtures/suite";

fn call(name: &str, args: Value) -> Value {
    json!({"name": name, "args": args})
}

/// Rows of `trials` runs of each of `cases` cases. `rows` gives those of one run, from its case and its trial.
fn runs(side: &str, [cases, trials]: [usize; 2], rows: impl Fn(usize, usize) -> Vec<Value>) -> String {
    let mut all = Vec::new();
    for case in 0..cases {
        for trial in 0..trials {
            let label = json!({"run_id": format!("{side}-{case}-{trial}"), "case": format!("case-{case}")});
            all.extend(rows(case, trial).into_iter().map(|row| with(label.clone(), row)));
        }
    }
    ndjson(&all)
}

/// A folder with the files `old` and `new`.
fn sides(
    size: [usize; 2],
    old: impl Fn(usize, usize) -> Vec<Value>,
    new: impl Fn(usize, usize) -> Vec<Value>,
) -> Shell {
    let shell = Shell::new();
    shell.save("old", runs("old", size, old)).save("new", runs("new", size, new));
    shell
}

fn tools(names: &str) -> impl Fn(usize, usize) -> Vec<Value> {
    move |_, _| names.split(' ').map(|name| call(name, json!({}))).collect()
}

fn summary(ran: &Ran) -> Value {
    ran.rows().pop().unwrap()
}

/// Some fields of the one shift.
#[track_caller]
fn only_shift(ran: Ran, fields: &[&str]) -> Value {
    let shifts = ran.exits(1).of_kind("shift");
    assert_eq!(shifts.len(), 1, "{shifts:?}");
    fields.iter().map(|field| shifts[0][field].clone()).collect()
}

fn with_good_nights() -> Shell {
    let shell = Shell::new();
    shell.run(&format!("tg-reduce {SUITE}/good-?.jsonl.zst > good")).exits(0);
    shell
}

#[test]
fn each_fault_of_the_suite_is_pinned_on_its_tool() {
    let shell = with_good_nights();
    for (fault, tool, measure) in [
        ("skip_verify", "verify_identity", "called"),
        ("wrong_amount", "issue_refund", "values"),
        ("double_refund", "issue_refund", "count"),
        ("refund_first", "issue_refund", "before"),
        ("loop", "get_order", "count"),
        ("forbidden", "delete_account", "called"),
        ("wrong_id", "schedule_followup", "value"),
        ("skip_last", "send_message", "called"),
    ] {
        let shifts = shell.run(&format!("tg-drift good {SUITE}/bad-{fault}.jsonl.zst")).exits(1).of_kind("shift");
        assert!(shifts[0]["name"] == tool && shifts.len() <= 2, "{fault}: {shifts:?}");
        assert!(shifts.iter().any(|shift| shift["measure"] == measure), "{fault}: {shifts:?}");
    }
}

#[test]
fn a_dearer_model_that_does_the_same_is_steady() {
    let ran = with_good_nights().run(&format!("tg-drift good {SUITE}/good-swap.jsonl.zst")).exits(0);
    let cost = ran.of_kind("cost").into_iter().find(|cost| cost["measure"] == "output_tokens").unwrap();
    let ratio = cost["candidate"].as_f64().unwrap() / cost["baseline"].as_f64().unwrap();
    assert!((2.8..3.2).contains(&ratio), "{cost}");
    assert!((0.3..0.7).contains(&summary(&ran)["could_miss"].as_f64().unwrap()));
}

#[test]
fn lost_spans_are_no_shift_and_no_pass() {
    let shell = with_good_nights();
    for loss in ["hardexit", "overflow", "down", "sampled"] {
        shell.run(&format!("tg-drift good {SUITE}/loss-{loss}.jsonl.zst")).exits(2);
    }
}

#[test]
fn neither_threads_nor_row_order_nor_reducing_first_matter() {
    let shell = with_good_nights();
    let night = format!("{SUITE}/bad-refund_first.jsonl.zst");
    let direct = shell.run(&format!("tg-drift good {night} -j1")).exits(1);
    assert_eq!(shell.run(&format!("tg-reduce {night} | tac | tg-drift <(sort good) -j5")).out, direct.out);
}

#[test]
fn each_kind_of_change_is_one_line() {
    let fields = ["name", "measure", "path", "other", "baseline", "candidate"];
    let told = |old: Value, new: Value| {
        let shell = sides([6, 2], |_, _| old.as_array().unwrap().clone(), |_, _| new.as_array().unwrap().clone());
        only_shift(shell.run("tg-drift old new"), &fields)
    };
    let [a, b, c] = ["a", "b", "c"].map(|name| call(name, json!({})));
    assert_eq!(told(json!([a, b, c]), json!([a, c])), json!(["b", "called", null, null, 1.0, 0.0]));
    assert_eq!(told(json!([a, b]), json!([a, b, b, b])), json!(["b", "count", null, null, 1.0, 3.0]));
    assert_eq!(told(json!([a, b]), json!([b, a])), json!(["b", "before", null, "a", 0.0, 1.0]));
    assert_eq!(told(json!([a, b, c]), json!([b, c, a]))[0], "a");
    let failed = with(a.clone(), json!({"status": "error"}));
    assert_eq!(told(json!([a]), json!([failed])), json!(["a", "failed", null, null, 0.0, 1.0]));
    let forced = call("a", json!({"options": {"force": true}}));
    assert_eq!(told(json!([a]), json!([forced])), json!(["a", "argument", ".options.force", null, 0.0, 1.0]));
    let by = |agent: &str| json!([with(a.clone(), json!({"agent": agent})), with(b.clone(), json!({"agent": agent}))]);
    assert_eq!(told(by("triage"), by("billing"))[1], "agent");
    let ending = |status: &str| json!([a, {"kind": "run", "status": status}]);
    assert_eq!(told(ending("ok"), ending("error")), json!([null, "run_failed", null, null, 0.0, 1.0]));
}

#[test]
fn changes_of_order_that_cancel_over_cases_or_follow_the_first_calls_are_seen() {
    let by_case = |orders: [&'static str; 2]| move |case: usize, _| tools(orders[case % 2])(0, 0);
    let ran = sides([6, 2], by_case(["a b", "b a"]), by_case(["b a", "a b"])).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["measure"]), json!(["sequence"]));
    let ran = sides([6, 2], tools("test edit test"), tools("test test edit")).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["baseline_value", "value"]), json!(["edit → test", "test → test"]));
}

#[test]
fn a_change_of_unit_is_seen_in_amounts_that_never_repeat() {
    let paying =
        |least: usize| move |case: usize, trial: usize| vec![call("pay", json!({"sum": least + case * 7 + trial}))];
    let ran = sides([6, 2], paying(1000), paying(100_000)).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["measure", "path", "value"]), json!(["magnitude", ".sum", null]));
    sides([6, 2], paying(1000), paying(1100)).run("tg-drift old new").exits(0);
}

#[test]
fn a_lost_sub_agent_may_be_loss_though_the_closing_prompt_arrived() {
    let run = |agents: &'static [&'static str]| {
        move |case: usize, trial: usize| {
            let place = json!({"trace_id": format!("{:032x}", 1 + case * 10 + trial), "run_span_id": id(9)});
            let mut rows = vec![json!({"kind": "run", "span_id": id(9)})];
            for (agent, number) in agents.iter().zip(1..) {
                let (name, call_id) = (format!("tool_of_{agent}"), format!("call-{number}"));
                let history = json!([{"name": name, "call_id": call_id}]);
                rows.push(json!({"kind": "tool", "span_id": id(number), "agent": agent, "name": name, "call_id": call_id, "args": {}}));
                rows.push(json!({"kind": "model", "span_id": id(number + 10), "agent": agent, "closing": true, "history": history}));
            }
            rows.into_iter().map(|row| with(place.clone(), row)).collect()
        }
    };
    let ran = sides([6, 2], run(&["main", "sub"]), run(&["main"])).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["name", "may_be_loss"]), json!(["tool_of_sub", "candidate"]));
}

#[test]
fn calls_that_overlap_may_swap() {
    let timed = |names: [&'static str; 2]| {
        move |_, _| {
            let at = |name: &str, start: u64| with(call(name, json!({})), json!({"start_ns": start, "end_ns": 9}));
            vec![at(names[0], 1), at(names[1], 2)]
        }
    };
    sides([6, 2], timed(["a", "b"]), timed(["b", "a"])).run("tg-drift old new").exits(0);
}

#[test]
fn commands_that_never_repeat_are_compared_by_their_first_words() {
    let shell_agent = |program: &'static str, salt: usize| {
        move |case, trial| vec![call("bash", json!({"command": format!("{program} {case}{trial}{salt}")}))]
    };
    let ran = sides([10, 1], shell_agent("grep -r", 0), shell_agent("rg -n", 1)).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["measure", "path"]), json!(["first_words", ".command"]));
    sides([10, 1], shell_agent("rg -n", 0), shell_agent("rg -n", 1)).run("tg-drift old new").exits(0);
}

#[test]
fn values_and_keys_that_are_data_are_shown_only_on_request() {
    let paying = |amount: usize| {
        move |case: usize, _| {
            vec![call("pay", json!({"to": {"ann@example.com": format!("private {}", amount + case)}}))]
        }
    };
    let shell = sides([6, 2], paying(100), paying(200));
    for format in ["ndjson", "text", "markdown", "junit", "html"] {
        let out = shell.run(&format!("tg-drift old new --format {format}")).exits(1).out;
        assert!(!out.contains("private") && !out.contains("example.com"), "{format}: {out}");
    }
    let shown = only_shift(shell.run("tg-drift old new --show-values"), &["path", "baseline_value", "value"]);
    assert_eq!(shown, json!([".to.*", "\"private 100\"", "\"private 200\""]));
    let hashed = shell.run("tg-drift <(tg-fp old) new --show-values");
    assert_eq!(only_shift(hashed, &["name", "path", "value"]), json!(["pay", ".", null]));
    shell.run("tg-drift old new --ignore .to && tg-drift old new --match-args ignore").exits(0);

    let login = |key: &'static str| {
        let args = json!({"api_key": key, "body": json!({"password": key}).to_string(), "h": [{"name": "Authorization", "value": key}]});
        move |_, _| vec![call("login", args.clone())]
    };
    let out = sides([6, 2], login("sk-old 1"), login("sk-new 1")).run("tg-drift old new --show-values").exits(1).out;
    assert!([".api_key", ".body", ".h[].value"].iter().all(|path| out.contains(path)) && !out.contains("sk-"), "{out}");
}

#[test]
fn too_few_runs_are_unverified_and_the_trials_named_do() {
    for cases in [1, 3] {
        let ran = sides([cases, 1], tools("a b"), tools("a")).run("tg-drift old new").exits(2);
        assert_eq!(summary(&ran)["reason"], "too_few_runs");
        let trials = summary(&ran)["trials_needed"].as_u64().unwrap() as usize;
        sides([cases, trials], tools("a b"), tools("a")).run("tg-drift old new").exits(1);
        sides([cases, trials - 1], tools("a b"), tools("a")).run("tg-drift old new").exits(2);
    }
}

#[test]
fn nothing_passes_on_nothing() {
    let reason = |shell: &Shell, command: &str| summary(&shell.run(command).exits(2))["reason"].clone();
    let shell = sides([6, 2], tools("a"), tools("a"));
    assert_eq!(reason(&shell, "tg-drift old /dev/null"), "nothing_paired");
    assert_eq!(reason(&shell, "tg-drift /dev/null /dev/null --tolerate 1"), "nothing_paired");
    assert_eq!(reason(&shell, "sed s/case-/other-/ new | tg-drift old"), "nothing_paired");
    assert_eq!(reason(&shell, "tg-drift old new --min-runs 13"), "runs_missing");
    assert_eq!(reason(&shell, "tg-drift old new --ignore-tool '*'"), "no_calls");
    let hidden = |_, _| [tools("b c")(0, 0), vec![json!({"name": "a", "args_state": "redacted"})]].concat();
    assert_eq!(reason(&sides([6, 2], tools("b c a"), hidden), "tg-drift old new"), "unknown_args");
    for usage in ["--alpha 0", "--alpha 1", "--alpha nan", "--tolerate 5", "--min-shift=-1", "missing"] {
        shell.run(&format!("tg-drift old new {usage}")).exits(3);
    }
}

#[test]
fn a_golden_folder_is_no_sample_of_runs() {
    let shell = sides([6, 2], tools("a"), tools("a"));
    shell.run("tg-golden golden old").exits(0);
    shell.run("tg-drift golden new").exits(3).says("snapshots are for tg-diff");
}

#[test]
fn a_report_of_many_long_names_fits_in_a_comment() {
    let names: Vec<String> = (0..30).map(|tool| format!("{tool}{}", "|".repeat(300))).collect();
    let with_value = |value: &'static str| {
        let args = json!({"a": value.repeat(300), "b": value.repeat(300), "c": value.repeat(300)});
        let case = |case: usize| json!({"case": format!("{case}{}", "<".repeat(300))});
        let names = &names;
        move |number, _| names.iter().map(|name| with(call(name, args.clone()), case(number))).collect()
    };
    let ran = sides([4, 2], with_value("<"), with_value(">")).run("tg-drift old new --show-values --format markdown");
    let out = ran.exits(1).out;
    assert!(out.len() < 60_000 && out.contains("weaker shifts"), "{}", out.len());
}

#[test]
fn runs_left_out_hold_steady_unless_tolerated_and_never_hide_a_shift() {
    let gap = json!({"kind": "gap", "run_id": "new-0-0", "reason": "missing_parent"});
    let shell = sides([10, 2], tools("a"), tools("a"));
    shell.save("gap", ndjson([&gap])).save("changed", runs("new", [10, 2], tools("a b")));
    let held = summary(&shell.run("tg-drift old new gap").exits(2));
    assert_eq!(held["candidate"]["findings"], json!({"missing_parent": 1}));
    shell.run("tg-drift old new gap --tolerate 4%").exits(2);
    shell.run("tg-drift old new gap --tolerate 0.05").exits(0);
    shell.run("tg-drift old changed gap").exits(1);
    let unpaired = summary(&shell.run("grep -v case-9 new | tg-drift old").exits(2));
    assert_eq!(unpaired["baseline"]["unpaired_cases"], json!(["case-9"]));
}

#[test]
fn fewer_calls_may_be_loss_unless_the_runs_are_known_to_be_complete() {
    let traced = |names: &'static str| {
        move |case: usize, trial: usize| {
            let trace = format!("{:032x}", 1 + case * 10 + trial + names.len() * 1000);
            let mut rows = vec![json!({"kind": "run", "trace_id": trace, "span_id": id(9)})];
            for (name, number) in names.split(' ').zip(1..) {
                let span = json!({"kind": "tool", "trace_id": trace, "span_id": id(number), "run_span_id": id(9)});
                rows.push(with(call(name, json!({})), span));
            }
            rows
        }
    };
    let shell = sides([6, 2], traced("a b"), traced("a"));
    assert_eq!(only_shift(shell.run("tg-drift old new"), &["may_be_loss"]), json!(["candidate"]));
    assert!(shell.run("tg-drift old new --format text").out.contains("lost spans would look the same"));
    assert_eq!(only_shift(shell.run("tg-drift old new --assume-complete"), &["may_be_loss"]), json!([null]));
    let written = sides([6, 2], tools("a b"), tools("a")).run("tg-drift old new");
    assert_eq!(only_shift(written, &["may_be_loss"]), json!([null]));
}

#[test]
fn an_oracle_adds_the_pass_rate() {
    let shell = sides([6, 2], tools("a"), tools("a"));
    let passed = |passed: bool| move |_, _| vec![json!({"passed": passed})];
    shell.save("old-passed", runs("old", [6, 2], passed(true))).save("new-failed", runs("new", [6, 2], passed(false)));
    let ran = shell.run("tg-drift old new --oracle <(cat old-passed new-failed)");
    assert_eq!(only_shift(ran, &["measure", "baseline", "candidate"]), json!(["passed", 1.0, 0.0]));
    assert_eq!(summary(&shell.run("tg-drift old new --oracle old-passed").exits(2))["reason"], "no_oracle_entry");
    shell.run("tg-drift old old --oracle old-passed").exits(3).says("cannot tell them apart");
}

#[test]
fn a_small_shift_is_left_out_unless_it_is_a_new_thing() {
    let in_first = |runs: usize| move |_, trial| tools(if trial < runs { "a b" } else { "a" })(0, 0);
    let small = sides([1, 5000], in_first(2500), in_first(2700));
    assert_eq!(summary(&small.run("tg-drift old new --alpha 0.1").exits(0))["small_shifts"], 1);
    small.run("tg-drift old new --alpha 0.1 --min-shift 0").exits(1);
    let rare = sides([1, 1000], in_first(0), in_first(15));
    rare.run("tg-drift old new --alpha 0.1").exits(1);
    rare.run("tg-drift old new --alpha 0.1 --min-shift 5%").exits(0);
}

#[test]
fn a_shift_in_one_of_thousands_of_tools_is_seen() {
    // Each of the other tools has more calls than the one that is new.
    let agent = |first_cases: &'static str| {
        move |case: usize, trial: usize| match (case, trial) {
            (0, _) => tools(first_cases)(0, 0),
            (_, 0) => tools("a")(0, 0),
            _ => (0..2200).map(|tool| json!({"name": format!("tool-{tool}")})).collect(),
        }
    };
    let ran = sides([2, 5], agent("a"), agent("a new")).run("tg-drift old new --alpha 0.1");
    assert!(summary(&ran)["measures"].as_u64().unwrap() > 4400);
    assert_eq!(only_shift(ran, &["name", "measure"]), json!(["new", "called"]));
}

#[test]
fn flaky_cases_are_those_of_the_baseline() {
    let varying = |case: usize, trial: usize| match (case, trial) {
        (1, 0) => tools("b a")(0, 0),
        (2, 0) => tools("a b b")(0, 0),
        _ => tools("a b")(0, 0),
    };
    let shell = sides([4, 3], varying, tools("a b"));
    let flaky = shell.run("tg-drift old new").exits(0).of_kind("flaky");
    assert_eq!(
        (column(&flaky, "case"), column(&flaky, "differs_in")),
        (json!(["case-2", "case-1"]), json!(["calls", "order"]))
    );
    assert!(shell.run("tg-drift new old").of_kind("flaky").is_empty());
}

#[test]
fn users_text_stays_text_in_every_format() {
    let shell = sides([6, 2], tools("a"), tools("a <b>|@x\u{1b}[2J\n::error::"));
    let text = shell.run("CLICOLOR_FORCE=1 tg-drift old new --format text").exits(1).out;
    assert!(!text.contains("\u{1b}[2J") && !text.contains("\n::"), "{text}");
    assert!(!shell.run("tg-drift old new --format markdown").out.contains("<b>|@x"));
    let junit = shell.run("tg-drift old new --format junit").out;
    let document = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(document.descendants().filter(|node| node.has_tag_name("failure")).count(), 2);
}

#[test]
fn real_output_fits_the_schema() {
    let shell = with_good_nights();
    let mut schemas = boon::Schemas::new();
    let path = shell.path("docs/schema/drift.json");
    let schema = boon::Compiler::new().compile(path.to_str().unwrap(), &mut schemas).unwrap();
    let nights = "bad-refund_first bad-wrong_amount loss-overflow good-swap";
    let rows =
        shell.run(&format!("for n in {nights}; do tg-drift good {SUITE}/$n.jsonl.zst --show-values; done")).rows();
    assert!(rows.len() > 20 && schemas.validate(&json!({"kind": "shift"}), schema).is_err());
    for row in &rows {
        assert!(schemas.validate(row, schema).is_ok(), "{row}");
    }
}

#[test]
fn calls_that_now_wait_for_approval_are_a_shift() {
    let pay = |paused: bool| move |_, _| vec![with(call("pay", json!({})), json!({"paused": paused}))];
    let ran = sides([6, 2], pay(false), pay(true)).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["name", "measure", "candidate"]), json!(["pay", "paused", 1.0]));
}

#[test]
fn a_long_list_does_not_hide_the_arguments_after_it() {
    let send = |mode: &'static str, side: usize| {
        move |case: usize, trial: usize| {
            let ids = Vec::from_iter((0..100).map(|n| format!("{side}-{case}-{trial}-{n}")));
            vec![call("send", json!({"ids": ids, "mode": mode}))]
        }
    };
    let ran = sides([6, 2], send("dry", 0), send("live", 1)).run("tg-drift old new");
    assert_eq!(only_shift(ran, &["path"]), json!([".mode"]));
}

#[test]
fn arguments_hidden_in_one_case_are_no_pass() {
    let known = |_, _| vec![call("pay", json!({"n": 1}))];
    let partly = |case, trial| {
        if case == 0 { vec![json!({"name": "pay", "args_unknown": "missing"})] } else { known(case, trial) }
    };
    assert_eq!(summary(&sides([6, 4], known, partly).run("tg-drift old new").exits(2))["reason"], "unknown_args");
}

#[test]
fn the_keys_inside_a_credential_are_not_shown() {
    let log_in = |key: &'static str| move |_, _| vec![call("log_in", json!({"tokens": {key: true}}))];
    let ran =
        sides([6, 2], log_in("ghp_hunter"), log_in("ghp_huntress")).run("tg-drift old new --show-values").exits(1);
    assert!(ran.out.contains(".tokens") && !ran.out.contains("hunt"), "{}", ran.out);
}
