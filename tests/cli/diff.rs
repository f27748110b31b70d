//! Verdicts, modes and reports.

use crate::support::*;
use serde_json::{Value, json};

pub fn diff(base: &str, candidate: &str, flags: &str) -> Ran {
    Shell::new().save("base", base).feed(&format!("tg-diff base {flags}"), candidate)
}

fn calls(rows: Value) -> String {
    ndjson(
        &rows
            .as_array()
            .unwrap()
            .iter()
            .map(|row| with(json!({"run_id": "r", "name": "t"}), row.clone()))
            .collect::<Vec<_>>(),
    )
}

/// Rows as tg-reduce writes them, which need proof before a missing call is a change.
fn reduced(names: &str) -> String {
    typed(names).replace("\"name\"", "\"kind\":\"tool\",\"name\"") + "{\"kind\":\"run\",\"run_id\":\"r\"}\n"
}

fn first(ran: Ran) -> Value {
    let first = &ran.only()["first"];
    json!([first["index"], first["change"], first["name"]])
}

#[test]
fn first_names_each_kind_of_change() {
    for (candidate, expected) in [
        ("abxcd", json!([2, "added", "x"])),
        ("abd", json!([2, "removed", "c"])),
        ("abxd", json!([2, "name", "x"])),
        ("xabcdy", json!([0, "added", "x"])),
        ("abcda", json!([4, "added", "a"])),
    ] {
        assert_eq!(first(diff(&typed("abcd"), &typed(candidate), "").exits(1)), expected);
    }
    let moved = first(diff(&typed("abcd"), &typed("acbd"), "").exits(1));
    assert_eq!((&moved[0], &moved[1]), (&json!(1), &json!("reordered")));
    let one = |more: Value| calls(json!([with(json!({"args": {}, "result": 1}), more)]));
    assert_eq!(
        first(diff(&one(json!({})), &one(json!({"status": "STATUS_CODE_ERROR"})), "")),
        json!([0, "status", "t"])
    );
    assert_eq!(first(diff(&one(json!({})), &one(json!({"result": 2})), "--results")), json!([0, "result", "t"]));
    diff(&one(json!({})), &one(json!({"status": "ok", "result": 2})), "").exits(0);
    assert_eq!(
        diff(&one(json!({})), &one(json!({"result": null})), "--results").exits(2).only()["reason"],
        "unknown_results"
    );
    diff(&one(json!({})), &one(json!({"status": "eror"})), "").exits(3).says("stdin:1: the status");
}

#[test]
fn modes_allow_what_they_say_and_count_repeats() {
    let candidates = ["aab", "aba", "axab", "baxa", "ab"];
    for (mode, statuses) in [
        ("strict", [0, 1, 1, 1, 1]),
        ("unordered", [0, 0, 1, 1, 1]),
        ("subsequence", [0, 1, 0, 1, 1]),
        ("superset", [0, 0, 0, 0, 1]),
        ("subset", [0, 0, 1, 1, 0]),
    ] {
        assert_eq!(
            candidates.map(|candidate| diff(&typed("aab"), &typed(candidate), &format!("--match {mode}")).status),
            statuses,
            "{mode}"
        );
    }
}

#[test]
fn pairing_is_a_true_matching() {
    let base = calls(json!([{"args": {"a": 1}}, {"args": {"b": 1}}]));
    let candidate = calls(json!([{"args": {"a": 1, "b": 1}}, {"args": {"a": 1, "c": 1}}]));
    diff(&base, &candidate, "--match unordered --match-args superset").exits(0);
    diff(&candidate, &base, "--match unordered --match-args subset").exits(0);
    assert_eq!(diff(&base, &candidate, "--match-args superset").exits(1).only()["first"]["paths"], json!([".b"]));
    diff(&base, &candidate, "--match unordered --match-args subset").exits(1);
    diff(&feed("tg-fp", &base).out, &candidate, "--match-args subset").exits(3).says("--keep-bodies");
}

#[test]
fn unknown_arguments_prove_nothing() {
    let (unknown, empty) = (calls(json!([{"args_state": "absent"}])), calls(json!([{"args": {}}])));
    for (base, candidate) in [(&unknown, &unknown), (&unknown, &empty), (&empty, &unknown)] {
        assert_eq!(diff(base, candidate, "").exits(2).only()["reason"], "unknown_args");
        diff(base, candidate, "--match-args ignore").exits(0);
    }
    let then = |args: u8| unknown.clone() + &calls(json!([{"args": args}]));
    assert_eq!(first(diff(&then(1), &then(2), "").exits(1)), json!([1, "args", "t"]));
}

#[test]
fn missing_calls_are_a_change_only_with_proof() {
    for mode in ["strict", "unordered", "subsequence", "superset"] {
        let flags = format!("--match {mode}");
        let verdict = diff(&reduced("abc"), &reduced("ac"), &flags).exits(2).only();
        assert_eq!(
            json!([verdict["reason"], verdict["first"]["index"], verdict["first"]["change"]]),
            json!(["lost_or_skipped", 1, "removed"])
        );
        assert!(verdict["next"].as_str().unwrap().contains("--emitted"));
        diff(&reduced("abc"), &reduced("ac"), &format!("{flags} --assume-complete")).exits(1);
        diff(&reduced("abc"), &feed("cat > c; tg-gate c --emitted c --pass", reduced("ac")).out, &flags).exits(1);
        diff(&reduced("abc"), &reduced("abc").replacen("{}", "1", 1), &flags).exits(1);
    }
    diff(&reduced("abc"), &reduced("ca"), "").exits(1);
    diff(&reduced("abc"), &reduced("acx"), "--match superset").exits(2);
}

#[test]
fn an_incomplete_side_is_not_compared() {
    let without_run_row = reduced("x").lines().next().unwrap().to_owned();
    let with_gap = reduced("x") + "{\"kind\":\"gap\",\"run_id\":\"r\",\"reason\":\"missing_parent\"}\n";
    for flawed in [without_run_row, with_gap.clone(), reduced("x") + "{\"kind\":\"to"] {
        assert_eq!(diff(&reduced("a"), &flawed, "").exits(2).only()["reason"], "candidate_incomplete");
        assert_eq!(diff(&flawed, &reduced("a"), "").exits(2).only()["reason"], "baseline_incomplete");
    }
    diff(&reduced("a"), &with_gap, "--allow missing_parent").exits(1);
    diff(&reduced("a"), "", "").exits(2).says("--min-runs");
    diff("", &reduced("a"), "").exits(2).says("baseline holds no run");
}

#[test]
fn runs_pair_by_case_then_by_id_and_variants_are_accepted() {
    let run = |id: &str, case: &str, names: &str| {
        typed(names).replace("\"run_id\":\"r\"", &format!("\"run_id\":\"{id}\",\"case\":\"{case}\""))
    };
    let base = [
        run("b1", "x", "ab"),
        run("b2", "x", "ba"),
        run("b3", "gone", "a"),
        run("b4", "gone", "b"),
        run("same", "", "a"),
    ]
    .concat();
    let verdicts = diff(
        &base,
        &[run("c1", "x", "ba"), run("c2", "x", "bac"), run("c3", "new", "a"), run("same", "", "a")].concat(),
        "",
    )
    .exits(1)
    .rows();
    assert_eq!(column(&verdicts, "verdict"), json!(["unchanged", "changed", "unpaired", "unchanged", "unpaired"]));
    assert_eq!(column(&verdicts, "base_run_id"), json!(["b2", "b2", null, "same", "b3"]));
    diff(&base, &run("c1", "", "a"), "").exits(2).says("tg-reduce --case");
    diff(&base, &run("c1", "", "a"), "--against b3").exits(0);
    diff(&base, &run("c1", "", "a"), "--against b9").exits(3);
    diff(&run("only", "", "a"), &(run("c1", "x", "a") + &run("c2", "", "a")), "").exits(0);
    let shell = Shell::new();
    shell.run("mkdir golden").exits(0);
    shell
        .save("golden/1", run("b1", "x", "ab"))
        .save("golden/2.gz", gzip(run("b2", "x", "ba").as_bytes()))
        .feed("tg-diff golden", run("c", "x", "ba"))
        .exits(0);
}

#[test]
fn a_candidate_is_hashed_as_its_baseline_was() {
    let shell = Shell::new();
    shell
        .feed(
            "tg-reduce > rows; tg-fp rows --ignore apply_patch:.options.fuzz --normalize 'del(.limit)' > golden",
            dump("pydantic-ai"),
        )
        .exits(0);
    assert_eq!(shell.run("tg-diff golden rows --against run-base").of_run("run-drift")["verdict"], "unchanged");
    for mismatched in [
        "tg-fp rows | tg-diff golden",
        "tg-diff golden rows --ignore .x",
        "tg-fp rows | tg-diff - golden",
        "tg-fp rows | tg-diff - rows --canon python",
    ] {
        shell.run(mismatched).exits(3).says("hashed under");
    }
    let producers = "tg-reduce fixtures/producers/split-host-hash-only/dump.jsonl.zst | tg-fp";
    shell
        .run(&format!(
            "tg-diff <({producers}) <(tg-reduce fixtures/producers/split-host/dump.jsonl.zst) --canon python"
        ))
        .exits(0);
}

#[test]
fn receipts_are_compared_by_sequence() {
    let shell = Shell::new();
    shell.feed("tg-reduce > rows; tg-gate rows > receipts", dump("pydantic-ai")).exits(0);
    for sides in ["receipts receipts", "receipts rows", "rows receipts"] {
        let verdicts = shell.run(&format!("tg-diff {sides} --against run-base")).exits(1);
        let drift = verdicts.of_run("run-drift");
        assert_eq!(
            json!([verdicts.of_run("run-swap")["verdict"], drift["compared"], drift["first"]["index"]]),
            json!(["unchanged", "sequence", 2])
        );
    }
    shell.run("tg-gate rows --plan /dev/null | tg-diff rows").exits(2).says("5 incomplete");
}

#[test]
fn a_stable_run_must_pass_its_oracle() {
    let judge = |oracle: &str, candidate| diff(&typed("a"), &typed(candidate), &format!("--oracle <(echo '{oracle}')"));
    judge(r#"{"run_id":"r","passed":true}"#, "a").exits(0);
    assert_eq!(judge(r#"{"run_id":"r","passed":false}"#, "a").exits(1).only()["verdict"], "oracle_failed");
    assert_eq!(judge(r#"{"run_id":"r","passed":true}"#, "b").exits(1).only()["verdict"], "changed");
    assert_eq!(judge("", "a").exits(2).only()["reason"], "no_oracle_entry");
    judge(r#"{"run_id":"r","passed":"false"}"#, "a").exits(3);
}

#[test]
fn paths_are_shown_and_values_only_on_request() {
    let base = calls(json!([{"args": {"a": {"b": [1, "secret"]}, "x y": 1, "same": 1.0, "noise": 1}}]));
    let candidate = calls(json!([{"args": {"a": {"b": [1, "hidden"]}, "same": 1, "noise": 2}}]));
    assert_eq!(
        diff(&base, &candidate, "--ignore .noise --show-values").only()["first"]["paths"],
        json!([".a.b[1]", ".[\"x y\"]"])
    );
    assert_eq!(diff(&base, &candidate, "--ignore .noise").only()["first"]["paths"], json!([".a.b[1]", "."]));
    diff(&base, &candidate, r#"--ignore .noise --ignore '.a.b[1]' --ignore '.["x y"]'"#).exits(0);
    for form in ["ndjson", "text", "markdown", "junit"] {
        assert!(!diff(&base, &candidate, &format!("--full --format {form}")).out.contains("secret"));
        assert!(diff(&base, &candidate, &format!("--show-values --format {form}")).out.contains("secret"));
    }
    let alignment = diff(&typed("abc"), &typed("axc"), "--full").only()["alignment"].clone();
    assert_eq!(column(alignment.as_array().unwrap(), "change"), json!([null, "name", null]));
}

#[test]
fn where_extras_are_allowed_another_tool_does_not_explain_a_missing_call() {
    for mode in ["subsequence", "superset"] {
        let verdict = diff(&reduced("abc"), &reduced("axc"), &format!("--match {mode}")).exits(2).only();
        assert_eq!(verdict["reason"], "lost_or_skipped");
    }
}

#[test]
fn typed_rows_are_not_taken_for_a_producers_under_another_canon() {
    let shell = Shell::new();
    shell.save("row", calls(json!([{"args": 1.0}]))).run("tg-fp row > default; tg-fp --canon python row > python");
    shell.run("tg-diff python default").exits(3);
}

#[test]
fn a_run_that_lost_its_root_is_told_once() {
    let base = calls(json!([{"run_id": "a", "case": "x", "args": {}}, {"run_id": "b", "case": "y", "args": {}}]));
    let remnant = |id: &str| json!({"kind": "gap", "run_id": id, "trace_id": id, "reason": "missing_parent"});
    let whole = json!({"run_id": "c", "case": "x", "name": "t", "args": {}});
    let one_lost = diff(&base, &ndjson(&[whole, remnant("d1")]), "").exits(2);
    assert_eq!((one_lost.rows().len(), &one_lost.of_run("d1")["case"]), (2, &json!("y")));
    let both_lost = diff(&base, &ndjson(&[remnant("d1"), remnant("d2"), remnant("d3")]), "").exits(2).rows();
    assert_eq!(column(&both_lost, "case"), json!([null, "x", "y"]));
    assert_eq!(column(&both_lost, "verdict"), json!(["incomplete", "incomplete", "incomplete"]));
}

#[test]
fn a_receipt_tells_of_failures_that_its_sequence_does_not_show() {
    let shell = Shell::new();
    shell.feed("tg-gate > receipts", reduced("a")).exits(0);
    shell.feed("tg-diff receipts", reduced("a")).exits(0);
    for (kind, change) in [("tool", "status"), ("run", "run_status")] {
        let failed =
            reduced("a").replace(&format!(r#""kind":"{kind}""#), &format!(r#""kind":"{kind}","status":"error""#));
        assert_eq!(shell.feed("tg-diff receipts", failed).exits(1).only()["first"]["change"], change);
    }
}

#[test]
fn a_credential_is_shown_as_its_hash() {
    let login = |password: &str| calls(json!([{"args": {"password": password}}]));
    let ran = diff(&login("hunter2"), &login("hunter3"), "--show-values").exits(1);
    assert!(ran.out.contains("sha256:") && !ran.out.contains("hunter"));
}
