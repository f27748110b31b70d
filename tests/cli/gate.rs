//! Completeness: each way in which a naive gate would pass.

use crate::support::*;
use serde_json::{Value, json};

const LOST_FLUSH: &str =
    "tg-reduce fixtures/lost-flush/emitted.jsonl > log; tg-reduce fixtures/lost-flush/exported.jsonl";

fn against(plan: &str, log: Option<&str>, exported: &str, flags: &str) -> Ran {
    let shell = Shell::new();
    shell.save("plan", typed(plan).replace("\"name\"", "\"tool\"")).save("log", typed(log.unwrap_or_default()));
    shell.feed(
        &format!("tg-gate --plan plan {} {flags}", if log.is_some() { "--emitted log" } else { "" }),
        typed(exported),
    )
}

#[test]
fn a_plan_goes_by_names_and_counts() {
    let ready = against("ab", None, "baa", "").exits(0).only();
    let summary = |receipt: &Value| {
        json!(
            ["status", "closed", "basis", "planned_count", "exported_count", "missing", "extra"]
                .map(|key| &receipt[key])
        )
    };
    assert_eq!(summary(&ready), json!(["ready", true, ["plan"], 2, 2, [], []]));
    assert_eq!(ready["sequence"].as_array().unwrap().len(), 3);
    let held = against("ab", None, "ac", "").exits(2).only();
    assert_eq!((summary(&held), held.get("sequence")), (json!(["hold", false, ["plan"], 2, 2, ["b"], ["c"]]), None));
    assert_eq!(findings(&held, "reason"), json!(["check_isolation", "missing_call", "not_planned"]));
    assert_eq!(against("aa", None, "a", "").exits(2).only()["missing"], json!(["a"]));
    assert_eq!(against("a", None, "aa", "--exact-counts").exits(2).only()["extra"], json!(["a"]));
    against("ab", None, "ac", "--ignore-tool '[bc]'").exits(0);
    assert_eq!(reasons(against("ab", None, "ab", "--catalog <(echo '[\"a\"]')")), json!(["unknown_tool"]));
}

#[test]
fn the_log_tells_the_runner_from_the_exporter() {
    let owners = |log| findings(&against("ab", log, "a", "").exits(2).only(), "owner");
    assert_eq!(
        [owners(None), owners(Some("a")), owners(Some("ab"))],
        [json!(["unknown"]), json!(["runner"]), json!(["exporter"])]
    );
    assert_eq!(against("ab", Some("ab"), "ab", "").exits(0).only()["proven"], true);
    assert_eq!(against("a", Some("a"), "aa", "").exits(0).only().get("proven"), None);
}

#[test]
fn runs_on_only_one_side_are_held() {
    assert_eq!(reasons(against("a", None, "a", "--run q")), json!(["absent_run", "unplanned_run"]));
    assert_eq!(reasons(against("a", None, "", "")), json!(["absent_run", "missing_call"]));
    assert_eq!(reasons(against("", None, "a", "")), json!(["unplanned_run", "not_planned"]));
    assert_eq!(reasons(against("a", Some(""), "a", "")), json!(["not_in_log"]));
    feed("tg-gate --plan <(echo '{\"tool\":\"a\"}')", typed("a") + &typed("a").replace("\"r\"", "17"))
        .exits(0)
        .of_run("17");
}

#[test]
fn nothing_passes_on_nothing() {
    sh("tg-gate").exits(2).says("0 runs");
    sh("tg-gate --plan /dev/null --emitted /dev/null --expect /dev/null").exits(2);
    sh("tg-reduce none | tg-gate --min-runs 0; exit ${PIPESTATUS[1]}").exits(2);
    feed("tg-reduce | tg-gate --min-runs 6", dump("strands")).exits(2).says("5 ready");
    assert_eq!(reasons(feed("tg-gate", typed("a"))), json!(["no_evidence"]));
    assert!(sh("tg-gate --format junit").exits(2).out.contains("errors=\"1\""));
}

#[test]
fn a_killed_upstream_and_a_torn_line_hold() {
    let rows = feed("tg-reduce", dump("pydantic-ai")).out;
    for lines in 1..10 {
        feed(&format!("head -n {lines} | tg-gate"), &rows).exits(2);
    }
    feed("tg-gate", &rows[..rows.len() - 9]).exits(2).says("5 held");
    feed("tg-gate", rows + "{\"name\":\"stray\"}").exits(2).says("5 held");
}

#[test]
fn a_lost_leaf_shows_as_an_unanswered_call_unless_the_run_is_proven() {
    for producer in ["pydantic-ai", "openai-agents-openinference", "google-adk-legacy", "strands", "mlflow", "haystack"]
    {
        let shell = Shell::new();
        shell.feed("tg-reduce | grep -v '\"kind\":\"tool\".*\"name\":\"search\"' > rows", dump(producer));
        let held: Vec<Value> = shell
            .run("tg-gate rows")
            .exits(2)
            .rows()
            .into_iter()
            .filter(|receipt| receipt["closed"] == false)
            .collect();
        assert_eq!(column(&held, "missing"), json!(vec![["search"]; 4]), "{producer}");
        assert!(
            shell.run("tg-gate rows --allow unanswered_call").exits(0).out.contains(r#""allowed":["unanswered_call"]"#)
        );
        shell.run("tg-gate rows --emitted rows && tg-gate rows --ignore-tool 'sea*'").exits(0);
    }
}

#[test]
fn a_tool_whose_name_reads_like_a_glob_is_ignored_by_that_name() {
    let rows = ndjson(&[
        json!({"kind": "model", "run_id": "r", "requested": [{"name": "get[id]", "call_id": "c"}]}),
        json!({"kind": "run", "run_id": "r"}),
    ]);
    feed("tg-gate", &rows).exits(2);
    feed("tg-gate --ignore-tool 'get[id]'", &rows).exits(0);
}

#[test]
fn output_and_hand_off_tools_need_no_span() {
    let rows = |name: &str| {
        ndjson(&[
            json!({"kind": "model", "run_id": "r", "requested": [{"name": name, "call_id": "c"}]}),
            json!({"kind": "run", "run_id": "r"}),
        ])
    };
    assert_eq!(
        ["final_result", "transfer_to_billing", "search"].map(|name| feed("tg-gate", rows(name)).status),
        [0, 0, 2]
    );
}

#[test]
fn an_earlier_attempt_does_not_fill_the_gap() {
    let shell = Shell::new();
    let first = [tool(2, 1, "a"), tool(3, 1, "b"), root(1, "r")];
    let rerun = |spans: &[Value]| otlp(&first) + &otlp(spans).replace(TRACE, &"ab".repeat(16));
    shell.save("plan", typed("ab"));
    for second in [&[tool(12, 11, "a"), root(11, "r")][..], &[root(11, "r")]] {
        let gate = |flags: &str| shell.feed(&format!("tg-reduce | tg-gate --plan plan {flags}"), rerun(second));
        assert_eq!(reasons(gate("")), json!(["duplicate_run"]));
        assert!(gate("--attempts last").exits(2).only()["missing"].as_array().unwrap().contains(&json!("b")));
        gate("--attempts merge").exits(0);
    }
    let whole = rerun(&[tool(12, 11, "a"), root(11, "r")]);
    assert_eq!(
        column(&shell.feed("tg-reduce | tg-gate --attempts last --pass", &whole).exits(0).rows(), "span_id"),
        json!([id(12), id(11)])
    );
    shell.feed("tg-reduce | head -n 4 | tg-gate --attempts last", &whole).exits(2);
}

#[test]
fn repeated_rows_are_dropped_and_differing_ones_conflict() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows", dump("pydantic-ai"));
    assert_eq!(shell.run("tg-fp rows | tg-gate rows -").exits(0).out, shell.run("tg-gate rows").out);
    let both = shell.run("sed s/app.py/other.py/ rows | tg-gate rows -").exits(2);
    assert_eq!(findings(&both.of_run("run-base"), "reason")[0], "conflict");
}

#[test]
fn a_lost_flush_is_the_exporters_and_its_orphans_get_their_run_back() {
    let receipts = sh(&format!("{LOST_FLUSH} | tg-gate --plan fixtures/lost-flush/plan.json --emitted log"))
        .exits(2)
        .says("5 runs: 4 ready, 1 held");
    let held = receipts.of_run("run-parallel");
    assert_eq!((&held["missing"], findings(&held, "owner")), (&json!(["run_tests"]), json!(["exporter", "exporter"])));
    assert_eq!(receipts.of_run("run-base")["notes"][0]["reason"], "dangling_link");
    let passed = sh(&format!(
        "{LOST_FLUSH} | tg-gate --run run-parallel --allow missing_parent --emitted <(grep -v run_tests log) --pass"
    ));
    assert_eq!(passed.exits(0).calls("run_id"), json!(vec!["run-parallel"; 3]));
}

#[test]
fn the_runs_of_one_trace_are_not_each_told_of_all_its_lost_parents() {
    let calls = Vec::from_iter((1..=9).map(|run| tool(10 + run, run, "t")));
    let roots = Vec::from_iter((1..=9).map(|run| root(run, &format!("r{run}"))));
    let shell = Shell::new();
    shell.save("log", otlp(&[calls.clone(), roots].concat()));
    let receipts = shell.feed("tg-gate --emitted log", otlp(&calls)).exits(2).says("9 runs: 9 held");
    for receipt in receipts.rows() {
        assert_eq!(findings(&receipt, "reason"), json!(vec!["missing_parent"; 3]));
    }
}

#[test]
fn a_lost_model_span_holds_its_run() {
    let receipts = sh("tg-reduce fixtures/lost-model.jsonl.zst | tg-gate").exits(2).says("4 ready, 1 held");
    assert_eq!(findings(&receipts.of_run("run-parallel"), "reason")[0], "dangling_link");
}

#[test]
fn a_log_that_is_itself_cut_proves_nothing() {
    let shell = Shell::new();
    shell.save("dump", dump("pydantic-ai")).run("tg-reduce dump > rows").exits(0);
    for log in ["head -c 5000 rows", "head -n 4 rows", "head -c -99 dump | tg-reduce"] {
        let receipt = shell.run(&format!("tg-gate rows --run run-base --emitted <({log})"));
        assert_eq!(reasons(receipt), json!(["incomplete_log"]), "{log}");
        let script = format!("{log} | tg-fp --manifest > expected; tg-gate rows --run run-base --expect expected");
        assert_eq!(reasons(shell.run(&script)), json!(["incomplete_log"]), "{log}");
    }
    shell.run("(cat dump; echo '{\"resou') | tg-reduce > torn; tg-gate torn --emitted rows").exits(0);
}

fn with_manifest() -> Shell {
    let shell = Shell::new();
    shell.feed("tg-fp --manifest --remote-request-id req > expected", typed("ab")).exits(0);
    shell.save("whole", r#"{"accepted_ids":["r-tool-000","r-tool-001","req"]}"#);
    shell
}

#[test]
fn an_ack_must_name_every_span_and_request() {
    let shell = with_manifest();
    let ready = shell.run("tg-gate --expect expected --ack whole < <(sleep 5 2>&-)").exits(0).only();
    assert_eq!(
        (&ready["basis"], &ready["sequence"]),
        (&json!(["ack"]), &column(&shell.feed("tg-fp", typed("ab")).rows(), "tool_fingerprint"))
    );
    let spans_alone =
        shell.feed("tg-gate --expect expected --ack -", r#"{"accepted_ids":["r-tool-000","r-tool-001"]}"#);
    assert_eq!(spans_alone.exits(2).only()["missing"], json!(["req"]));
    assert_eq!(
        reasons(shell.feed("tg-gate --expect <(tg-fp --manifest) --ack whole", typed("ab"))),
        json!(["no_model_link"])
    );
    assert_eq!(reasons(shell.run("tg-gate --expect expected --ack whole --run q")), json!(["no_manifest"]));
}

#[test]
fn a_body_that_names_no_ids_is_no_ack() {
    let (shell, responses) = (with_manifest(), String::from_utf8(fixture("quirks/18-partial-success.jsonl")).unwrap());
    let others = [
        "",
        "ok",
        "202",
        "[]",
        "{\"accepted_ids\":null}",
        "{\"accepted_ids\":\"req\"}",
        "{\"accepted_ids\":[\"r-tool-000\",\"r-tool-001\"]}\n{\"accepted_ids\":[\"req\"]}",
    ];
    for body in responses.lines().chain(others) {
        let held = shell.save("ack", body).run("tg-gate --expect expected --ack ack").exits(2).only();
        assert_eq!(
            (&held["findings"][0]["reason"], &held["missing"]),
            (&json!("no_ack"), &json!(["r-tool-000", "r-tool-001", "req"])),
            "{body}"
        );
    }
}

#[test]
fn the_collectors_dump_is_an_ack_but_a_link_is_not() {
    let gate = |dumps: &str| {
        sh(&format!(
            "cd fixtures/split-host; tg-reduce {dumps} | tg-gate --expect <(tg-reduce emitted.jsonl | grep run-base | tg-fp --manifest)"
        ))
    };
    assert_eq!(gate("exported.jsonl model-host.exported.jsonl").exits(0).only()["proven"], true);
    assert!(
        gate("exported.jsonl").exits(2).only()["missing"]
            .as_array()
            .unwrap()
            .iter()
            .all(|id| id.as_str().unwrap().starts_with("chatcmpl-"))
    );
}

#[test]
fn waiting_ends_when_every_id_is_in_or_at_the_deadline() {
    let shell = with_manifest();
    shell.run("(sleep 0.3; cp whole ack) & tg-gate --expect expected --ack ack --wait 100s").exits(0);
    shell.run("tg-gate --expect expected --ack none --wait 100ms").exits(2);
    shell.save("log", typed("ab"));
    let live = |rows: &str, flags: &str| {
        shell.run(&format!(
            "rm -f pipe; mkfifo pipe; exec 3<>pipe; ({rows}) >&3 & tg-gate -j1 --emitted log {flags} < pipe"
        ))
    };
    assert_eq!(live("head -n 1 log; sleep 0.3; tail -n 1 log", "--wait 100s --pass").exits(0).rows().len(), 3);
    assert_eq!(live("head -n 1 log", "--wait 0.5").exits(2).only()["missing"], json!(["b"]));
}

#[test]
fn pass_stamps_proof_and_leaves_a_gap_for_a_held_run() {
    let shell = Shell::new();
    let passed = shell.run(&format!("{LOST_FLUSH} | tg-gate --emitted log --pass --receipts receipts")).exits(2);
    assert_eq!(column(&passed.of_kind("gap"), "run_id"), json!(["run-parallel"]));
    assert_eq!(column(&passed.of_kind("run"), "proven"), json!(vec![true; 4]));
    assert_eq!((passed.of_kind("tool").len(), parse(&shell.read("receipts")).len()), (17, 5));
    let verdicts = shell.feed("tg-diff <(grep -v gap log)", &passed.out).exits(2).says("4 unchanged, 1 incomplete");
    assert_eq!(findings(&verdicts.of_run("run-parallel"), "reason"), json!(["held"]));
}

#[test]
fn an_ignored_call_that_was_lost_is_not_proven_absent() {
    let passed = against("a", Some("ab"), "a", "--ignore-tool b --pass").exits(0);
    assert!(!passed.out.contains("proven"));
}

#[test]
fn health_is_a_separate_pass() {
    let shell = Shell::new();
    shell.feed("tg-reduce | tg-gate --health health", dump("pydantic-ai")).exits(1).says("5 ready, 1 unhealthy");
    assert_eq!(column(&parse(&shell.read("health")), "healthy"), json!([true, true, false, true, true]));
    shell.save("plan", r#"{"tool":"a","args":{"n":1.0}}"#);
    for (call, status) in [(r#""args":{"n":1}"#, 0), (r#""args":{"n":2}"#, 1), (r#""args_state":"absent""#, 2)] {
        assert_eq!(
            shell
                .feed("tg-gate --plan plan --health health", format!(r#"{{"run_id":"r","name":"a",{call}}}"#))
                .exits(status)
                .only()["closed"],
            true
        );
    }
    with_manifest()
        .feed("tg-gate - --expect expected --ack whole --health health", typed("ab").replace("{}", "{\"n\":1}"))
        .exits(1);
}

#[test]
fn reports_put_held_runs_first_and_keep_a_hold_apart_from_a_failure() {
    let report = |form: &str| sh(&format!("{LOST_FLUSH} | {form} --emitted log --health health")).exits(1).out;
    let text = report("tg-gate --format text");
    assert!(
        text.starts_with("hold  run-parallel: not_exported (run_tests)\n")
            && text.contains("owner exporter; next: ")
            && text.ends_with("4 ready, 1 held, 1 unhealthy\n"),
        "{text}"
    );
    assert!(report("CLICOLOR_FORCE=1 tg-gate --format text").contains('\u{1b}') && !text.contains('\u{1b}'));
    assert!(report("tg-gate --format markdown").contains("**hold** `run-parallel`: `not_exported`"));
    let junit = report("tg-gate --format junit");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    assert_eq!(
        ["testcase", "error", "failure"].map(|tag| junit.descendants().filter(|node| node.has_tag_name(tag)).count()),
        [5, 1, 1]
    );
    assert!(feed("tg-reduce | tg-gate --format text", dump("autogen")).out.contains("no loss detected"));
    assert!(feed("tg-gate --format text", dump("strands")).out.contains("complete by history"));
}
