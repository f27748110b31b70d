//! `tg-golden`, the learner, and `tg-diff` on golden folders.

mod learner;

use crate::rules::calls;
use crate::support::*;
use serde_json::{Value, json};

const NIGHTS: &str = "fixtures/suite/good-[0-4].jsonl.zst";

/// Typed runs: `trials` of each of `cases`, with the calls that `make` gives for a case and a trial.
fn runs(cases: usize, trials: std::ops::Range<usize>, make: impl Fn(usize, usize) -> Value) -> String {
    let mut rows = Vec::new();
    for (case, trial) in (0..cases).flat_map(|case| trials.clone().map(move |trial| (case, trial))) {
        let label = json!({"run_id": format!("{case}-{trial}"), "case": format!("c{case}")});
        rows.extend(parse(&calls(make(case, trial))).into_iter().map(|row| with(row, label.clone())));
    }
    ndjson(&rows)
}

fn one(calls: Value) -> String {
    runs(1, 0..1, |_, _| calls.clone())
}

/// The rules that are learned from some runs, without comments.
fn learned(rows: &str) -> String {
    let shell = Shell::new();
    shell.feed("tg-golden g", rows).exits(0);
    shell.feed("tg-diff g", rows).exits(0);
    let text = shell.read("g/rules.toml");
    let lines = text.lines().map(|line| line.split('#').next().unwrap().trim()).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}

fn count(ran: &Ran, verdict: &str) -> usize {
    ran.rows().iter().filter(|row| row["verdict"] == verdict).count()
}

#[test]
fn the_suite_is_green_on_good_nights_red_on_faults_and_held_on_loss() {
    let shell = Shell::new();
    shell.run(&format!("tg-golden g {NIGHTS}")).exits(0);
    assert_eq!(count(&shell.run("tg-diff g fixtures/suite/good-*").exits(0), "unchanged"), 165);
    let faults = [
        ("skip_verify", 6),
        ("wrong_amount", 5),
        ("double_refund", 5),
        ("refund_first", 5),
        ("loop", 13),
        ("forbidden", 12),
        ("wrong_id", 3),
        ("skip_last", 11),
    ];
    for (fault, cases) in faults {
        let ran = shell.run(&format!("tg-diff g fixtures/suite/bad-{fault}.jsonl.zst")).exits(1);
        assert_eq!(15 - count(&ran, "unchanged"), cases, "{fault}");
    }
    for loss in ["hardexit", "overflow", "down", "sampled"] {
        shell.run(&format!("tg-diff g fixtures/suite/loss-{loss}.jsonl.zst")).exits(2);
    }
    shell
        .run("cp -r g before; tg-golden g fixtures/suite/{intended,loss-overflow}.jsonl.zst")
        .exits(2)
        .says("incomplete");
    shell.run("tg-golden g fixtures/suite/good-7.jsonl.zst && diff -r before g").exits(0);
    // Without results, the wrong ticket must not pass.
    let ran = shell.run("tg-reduce fixtures/suite/bad-wrong_id.jsonl.zst | tg-diff g").exits(2);
    assert!(
        ran.rows().iter().all(|row| row["verdict"] != "unchanged" || !row["case"].as_str().unwrap().contains("broken"))
    );
    shell.run("tg-reduce fixtures/suite/good-5.jsonl.zst | tg-fp | tg-diff g").exits(2);
    shell.run("tg-reduce fixtures/suite/good-5.jsonl.zst | tg-golden g").exits(2).says("--results");
}

#[test]
fn the_folder_does_not_depend_on_threads_or_on_the_way_in() {
    let script = format!("tg-golden a {NIGHTS} -j1 && tg-reduce --results {NIGHTS} | tg-golden b -j4 && diff -r a b");
    sh(&script).exits(0);
}

#[test]
fn fingerprints_are_stored_as_fingerprints() {
    let shell = Shell::new();
    shell.run(&format!("tg-reduce {NIGHTS} | tg-fp | tg-golden g")).exits(0).says("wider than");
    shell.run("grep -r 'ORD-' g").exits(1);
    shell
        .run("tg-diff g fixtures/suite/good-5.jsonl.zst && tg-reduce fixtures/suite/good-6* | tg-fp | tg-diff g")
        .exits(0);
    shell.run("tg-diff g fixtures/suite/bad-loop.jsonl.zst").exits(1);
}

#[test]
fn one_night_is_stored_exactly_and_rules_are_learned_later() {
    let shell = Shell::new();
    shell
        .run("tg-golden g fixtures/suite/good-0* && tg-diff g fixtures/suite/good-0* && test ! -e g/rules.toml")
        .exits(0);
    for baseline in ["g", "fixtures/suite/good-0*"] {
        let said = shell.run(&format!("tg-diff {baseline} fixtures/suite/good-5* --format text")).exits(1).out;
        assert!(said.contains("tg-golden") && said.contains("tg-drift"), "{said}");
    }
    shell.run(&format!("tg-golden g {NIGHTS} && tg-diff g fixtures/suite/good-5*")).exits(0);
    shell.run("tg-diff g fixtures/suite/bad-wrong_id*").exits(1);
}

#[test]
fn an_update_replaces_adds_or_leaves_alone() {
    let shell = Shell::new();
    let night = |n: usize| runs(2, 0..1, |_, _| json!([{"args": {"n": n}}]));
    let outcomes =
        |flags: &str, n| column(&shell.feed(&format!("tg-golden g {flags}"), night(n)).exits(0).rows(), "outcome");
    let verdicts = |n| column(&shell.feed("tg-diff g", night(n)).rows(), "verdict");
    assert_eq!(outcomes("", 1), json!(["added", "added"]));
    shell.run("echo notes > g/README.md; mv g/c1.snap.jsonl g/moved.snap.jsonl").exits(0);
    assert_eq!(outcomes("--case '*1'", 2), json!(["updated"]));
    assert_eq!(verdicts(1), json!(["unchanged", "changed"]));
    assert_eq!(outcomes("--add", 2), json!(["updated", "unchanged"]));
    assert_eq!((verdicts(1)[0].clone(), verdicts(2)[0].clone()), (json!("unchanged"), json!("unchanged")));
    assert_eq!(
        shell.run("ls -A g").out,
        "README.md\nc0.snap.jsonl\nmoved.snap.jsonl\n".lines().map(|l| format!("{l}\n")).collect::<String>()
    );
    shell.feed("tg-golden g --case nope", night(3)).exits(2).says("--case");
    shell.feed("tg-golden g", "").exits(2);
    assert_eq!(shell.feed("tg-diff g", one(json!([{"args": {"n": 1}}]))).exits(2).rows()[1]["reason"], "no_candidate");
}

#[test]
fn an_accepted_change_keeps_the_order_of_calls_that_may_swap() {
    let shell = Shell::new();
    shell.run("mkdir g; printf '[tool.\"[ab]\"]\\nany_order = true' > g/rules.toml");
    shell.feed("tg-golden g && cp -r g before", one(json!(["a", "b", {"args": {"n": 1}}]))).exits(0);
    shell.feed("tg-golden g", one(json!(["b", "a", {"args": {"n": 2}}]))).exits(0);
    assert_eq!(shell.run("diff -r before g | grep -c '^[<>]'").out, "2\n");
}

#[test]
fn an_update_is_whole_or_not_at_all() {
    let shell = Shell::new();
    let night = |n: usize| runs(2, 0..1, |_, _| json!([{"args": {"n": n}}]));
    shell.feed("mkdir -p taken/c1.snap.jsonl; tg-golden taken", night(1)).exits(3);
    assert_eq!(shell.run("ls -A taken").out, "c1.snap.jsonl\n");
    // As a process leaves it that was killed after its commit, and one that was killed before.
    shell.feed("tg-golden g", night(1)).exits(0);
    shell.feed("tg-golden new && mv new/c0* g && mv new g/.tg-golden-committed", night(2)).exits(0);
    shell.feed("tg-golden g/.tg-golden-staged", night(3)).exits(0);
    shell.feed("tg-diff g", night(2)).exits(0);
    shell.feed("tg-golden g --case c0", night(4)).exits(0);
    assert_eq!(shell.run("ls -A g").out, "c0.snap.jsonl\nc1.snap.jsonl\n");
    assert!(shell.read("g/c1.snap.jsonl").contains("\"n\":2"));
}

#[test]
fn any_case_gets_a_file_of_its_own() {
    let cases = ["a", "A", "../a", "a/b", "a\\b", "rules.toml", ".", "nul", "日本語", "x\ny"];
    let rows =
        calls(cases.iter().zip(0..).map(|(case, n)| json!({"run_id": n, "case": case, "args": {"n": n}})).collect());
    let shell = Shell::new();
    shell.feed("tg-golden g", &rows).exits(0);
    assert_eq!(shell.run("ls g | tr A-Z a-z | sort -u | wc -l").out.trim(), "10");
    assert_eq!(count(&shell.feed("tg-diff g", &rows).exits(0), "unchanged"), 10);
}

#[test]
fn credentials_are_hashed_and_still_compared() {
    let run = |secret: &str| {
        let headers = json!([{"name": "Authorization", "value": secret}, ["Cookie", secret], format!("Authorization: {secret}"),
            format!("https://u:{secret}@h/"), format!("/x?a=1&api_key={secret}"), format!("\n{}", json!({"pwd": secret}))]);
        one(
            json!([{"args": {"a": [{"apiKey": secret}], "headers": headers, "body": json!({"password": secret}).to_string()}}]),
        )
    };
    let shell = Shell::new();
    shell.feed("tg-golden g", run("hunter2")).exits(0);
    shell.run("grep -r hunter g").exits(1);
    for way in ["tg-diff g --show-values", "tg-fp | tg-diff g"] {
        shell.feed(way, run("hunter2")).exits(0);
        assert!(!shell.feed(way, run("hunter3")).exits(1).out.contains("hunter"));
    }
    assert_eq!(shell.feed("tg-golden g", run("hunter2")).only()["outcome"], "unchanged");
    shell
        .save("g/rules.toml", "[tool.t]\nignore = [\".at\"]")
        .feed("tg-fp --ignore t:.at | tg-diff g", run("hunter2"))
        .exits(0);
    shell.save("g/rules.toml", "[tool.t]\nignore = [\".headers\"]").feed("tg-diff g", run("hunter2")).exits(0);
}

#[test]
fn a_credential_in_a_long_array_is_hashed_too() {
    let run = |secret: &str| {
        let items: Vec<Value> = (0..100_000).map(|_| json!(0)).chain([json!({"password": secret})]).collect();
        one(json!([{"args": {"items": items}}]))
    };
    let shell = Shell::new();
    shell.feed("tg-golden g && ! grep -rq hunter g", run("hunter2")).exits(0);
    shell.feed("tg-diff g", run("hunter2")).exits(0);
    assert!(!shell.feed("tg-diff g --show-values", run("hunter3")).exits(1).out.contains("hunter"));
}

#[test]
fn a_snapshot_keeps_overlaps_agents_and_failures() {
    let at = |name: &str, start: u64| json!({"name": name, "start_ns": start, "end_ns": start + 5, "agent": "x"});
    let shell = Shell::new();
    shell.feed("tg-golden g", one(json!([at("a", 10), at("b", 11), at("c", 20)]))).exits(0);
    shell.feed("tg-diff g", one(json!([at("b", 10), at("a", 20), at("c", 30)]))).exits(0);
    shell.feed("tg-diff g", one(json!([at("a", 10), at("c", 20), at("b", 30)]))).exits(1);
    for other in [json!({"agent": "y"}), json!({"status": "error"})] {
        shell.feed("tg-diff g", one(json!([at("a", 10), at("b", 11), with(at("c", 20), other)]))).exits(1);
    }
    let crashed = one(json!([at("a", 10), at("b", 11), at("c", 20), {"kind": "run", "status": "error"}]));
    assert_eq!(shell.feed("tg-diff g", &crashed).exits(1).only()["first"]["change"], "run_status");
    shell.feed("tg-golden g", &crashed).exits(0).says("failed");
    shell.feed("tg-diff g", &crashed).exits(0);
}

#[test]
fn of_runs_that_match_the_freest_is_stored() {
    let at = |name: &str, start: usize| json!({"name": name, "start_ns": start, "end_ns": start + 5});
    let shell = Shell::new();
    shell.feed("tg-golden g", runs(1, 0..2, |_, trial| json!([at("a", 10), at("b", 20 - 9 * trial)]))).exits(0);
    shell.feed("tg-diff g", one(json!([at("b", 10), at("a", 20)]))).exits(0);
}

#[test]
fn a_value_that_was_not_returned_stays_as_it_is() {
    let run = |used: &str| one(json!([{"name": "open", "result": "T-1"}, {"args": {"id": used}}]));
    let shell = Shell::new();
    shell.run("mkdir g; printf '[tool.t]\\nfrom = {\".id\" = \"open\"}' > g/rules.toml");
    shell.feed("tg-golden g", run("new")).exits(0);
    shell.feed("tg-diff g", run("new")).exits(0);
    shell.feed("tg-diff g", run("T-1")).exits(1);
    // A rule that gains a tool needs no new snapshot, and other files of rules are not passed over in silence.
    shell.feed("tg-golden g && touch g/policy.toml", run("T-1")).exits(0);
    shell.save("g/rules.toml", "[tool.t]\nfrom = {\".id\" = [\"find\", \"open\"]}");
    shell.feed("tg-diff g", run("T-1")).exits(0).says("policy.toml is not read");
    shell.feed("tg-diff g >> g/c0.snap.jsonl", run("T-1")).exits(3);
}

#[test]
fn flags_are_rules_and_add_to_stored_ones() {
    let run =
        |at: u8, id: u8, q: &str| one(json!([{"args": {"at": at, "id": id, "q": q}}, {"name": format!("log{at}")}]));
    let shell = Shell::new();
    let flags = "--ignore t:.at --ignore-tool 'log*' --normalize 'if .q then .q |= ascii_downcase + \"!\" end'";
    shell.feed(&format!("tg-golden g {flags}"), run(1, 1, "a")).exits(0);
    assert!(shell.read("g/rules.toml").contains("[tool.\"log*\"]\noptional = true"));
    shell.feed("tg-diff g", run(2, 1, "A")).exits(0);
    shell.feed("tg-diff g", run(2, 2, "A")).exits(1);
    shell.feed("tg-diff g --ignore .id", run(2, 2, "A")).exits(0);
    shell.feed("tg-diff g --normalize .", run(2, 1, "A")).exits(3);
    shell.feed("tg-golden plain", run(1, 1, "a")).exits(0);
    shell.feed("tg-diff plain --normalize 'del(.q)'", run(1, 1, "b")).exits(0);
    // A candidate cannot loosen the rules by the way it was hashed.
    shell.feed("tg-fp --ignore .q | tg-diff plain", run(1, 1, "b")).exits(3);
    shell.feed("tg-fp --keep-bodies --ignore .q | tg-diff plain", run(1, 1, "b")).exits(3);
    shell.save("plain/rules.toml", "[tool.t]\nignore = [\".q\"]");
    shell.feed("tg-fp --ignore t:.q | tg-diff plain", run(1, 1, "b")).exits(0);
}

#[test]
fn a_damaged_snapshot_is_an_error() {
    let shell = Shell::new();
    shell.feed("tg-golden g", one(json!(["a"]))).exits(0);
    let good = shell.read("g/c0.snap.jsonl");
    for (text, said) in [
        (String::new(), "empty"),
        (format!("{good}<<<<<<< HEAD\n"), "c0.snap.jsonl:3: this is a merge conflict"),
        (format!("{good}{{\"name\":\"b\""), "c0.snap.jsonl:3"),
        (good.replace("args", "arg"), "unknown field"),
        (good.replace("\"version\":1", "\"version\":2"), "version"),
    ] {
        shell.save("g/c0.snap.jsonl", text).feed("tg-diff g", one(json!(["a"]))).exits(3).says(said);
    }
    shell.save("g/c0.snap.jsonl", format!("\u{feff}{}\r\n", good.replace('\n', "\r\n")));
    shell.feed("tg-diff g", one(json!(["a"]))).exits(0);
    shell.feed("rm g/*; touch g/rules.toml; tg-diff g", one(json!(["a"]))).exits(2);
}

#[test]
fn a_folder_of_rows_takes_a_rules_file_too() {
    let shell = Shell::new();
    shell.feed("mkdir g; cat > g/rows.ndjson", typed("ab")).exits(0);
    shell.feed("tg-diff g", typed("axb")).exits(1);
    shell.save("g/rules.toml", "[tool.x]\noptional = true").feed("tg-diff g", typed("axb")).exits(0);
}

#[test]
fn an_agent_with_no_fixed_part_is_refused() {
    let bash = |case, trial, n| json!({"name": "bash", "args": {"command": format!("{case} {trial} {n}")}});
    let varying = runs(6, 0..3, |case, trial| (0..1 + (case + trial) % 3).map(|n| bash(case, trial, n)).collect());
    let only_counted = runs(6, 0..3, |case, trial| json!([bash(case, trial, 0)]));
    let submitted = runs(6, 0..3, |case, trial| {
        (0..2 + trial)
            .map(|n| bash(case, trial, n))
            .chain([json!({"name": "submit", "args": {"done": true}})])
            .collect()
    });
    for rows in [varying, only_counted, submitted] {
        let shell = Shell::new();
        shell.feed("tg-golden g", rows).exits(2).says("tg-drift");
        assert!(!shell.path("g").exists());
    }
}

#[test]
fn the_learner_keeps_what_it_can() {
    // A needed call stays needed, though one case has two amounts.
    let amounts = runs(5, 0..4, |case, trial| json!([{"args": {"amount": if case == 0 { trial % 2 } else { 9 }}}]));
    assert_eq!(learned(&amounts), "");
    // What varies in one case of many is left out there alone.
    let flaky = runs(4, 0..4, |case, trial| {
        let refund = json!({"name": "refund", "args": {"n": 1}});
        if case == 0 && trial % 2 == 0 { json!(["a"]) } else { json!(["a", refund]) }
    });
    assert_eq!(learned(&flaky), "[case.c0.tool.refund] optional = true");
    // A lookup that floats must not free the check and the refund of each other.
    let orders = [["look", "check", "pay"], ["check", "pay", "look"]];
    let floating = runs(2, 0..6, |_, trial| json!(orders[trial % 2]));
    assert_eq!(learned(&floating), "[tool.check] any_order = true [tool.look] any_order = true");
    let orders = [["look", "check", "pay"], ["check", "look", "pay"], ["check", "pay", "look"]];
    let shell = Shell::new();
    shell.feed("tg-golden g", runs(1, 0..3, |_, trial| json!(orders[trial]))).exits(0);
    shell.feed("tg-diff g", one(json!(["look", "pay", "check"]))).exits(1);
    let switch =
        runs(3, 0..4, |_, trial| json!([{"args": if trial % 2 == 0 { json!({"force": false}) } else { json!({}) }}]));
    assert_eq!(learned(&switch), "");
    let repeated = runs(1, 1..4, |_, trial| json!([{"args": {"to": trial, "n": 1}}]));
    let once = runs(2, 0..1, |_, _| json!([{"args": {"to": 0, "n": 1}}]));
    assert_eq!(learned(&(repeated + &once)), r#"[case.c0.tool.t] ignore = [".to"]"#);
    let two_pairs =
        runs(1, 0..12, |_, trial| json!([["a", "b", "c", "d"], ["b", "a", "c", "d"], ["a", "b", "d", "c"]][trial % 3]));
    let shell = Shell::new();
    shell.feed("tg-golden g", two_pairs).exits(0);
    shell.feed("tg-diff g", one(json!(["b", "a", "d", "c"]))).exits(0);
    shell.feed("tg-diff g", one(json!(["a", "c", "b", "d"]))).exits(1);
    let retried = runs(2, 0..3, |_, trial| {
        json!([json!({"status": "error", "args": {"n": trial}}), json!("t"), json!("u")][trial % 2..])
    });
    assert_eq!(learned(&retried), "[tool.t] ignore_failed = true");
}

#[test]
fn a_value_may_have_several_sources_and_a_fixed_twin() {
    let close = |id: &str| json!({"name": "close", "args": {"id": id}});
    let two_sources = runs(2, 0..3, |case, trial| {
        let id = format!("T-{trial}");
        json!([{"name": (["create", "find"][case]), "result": id}, close(&id)])
    });
    assert_eq!(learned(&two_sources), r#"[tool.close] from = { ".id" = ["create", "find"] }"#);
    let three_fields = runs(1, 0..3, |_, trial| {
        let [user, order, nonce] = ["U", "O", "N"].map(|kind| format!("{kind}-{trial}00"));
        let args = json!({"user": user, "order": order, "nonce": nonce});
        json!([{"name": "login", "result": user}, {"name": "create", "result": order}, {"name": "pay", "args": args}])
    });
    let expected = r#"[tool.pay] ignore = [".nonce"] from.".order" = "create" from.".user" = "login""#;
    assert_eq!(learned(&three_fields), expected);
    let say = |text: &str| json!({"name": "say", "args": {"text": text}});
    let twins = runs(1, 0..3, |_, trial| {
        let id = format!("T-{trial}");
        json!([say("one moment"), close("old"), {"name": "create", "result": id}, close(&id), say(&format!("done {trial}"))])
    });
    assert_eq!(learned(&twins), r#"[tool.close] from = { ".id" = "create" } [tool.say] ignore = [".text"]"#);
}

#[test]
fn one_odd_run_hides_no_call() {
    let pay = json!({"name": "pay", "args": {"n": 1}});
    let paying = |times: usize| Value::from(vec![pay.clone(); times]);
    assert_eq!(learned(&runs(3, 0..5, |case, trial| paying(1 + usize::from(case + trial == 0)))), "");
    assert_eq!(learned(&runs(3, 0..5, |case, trial| paying(1 + usize::from(case == trial)))), "");
    let stray = runs(3, 0..5, |case, trial| if case + trial == 0 { json!([pay, "delete"]) } else { paying(1) });
    assert_eq!(learned(&stray), "");
    let polled = runs(1, 0..5, |_, trial| std::iter::repeat_n(json!("poll"), 1 + trial).chain([pay.clone()]).collect());
    assert_eq!(learned(&polled), "[tool.poll] optional = true [case.c0.tool.poll] at_least = 1");
}

#[test]
fn failures_are_ignored_only_where_they_are_noise() {
    let (pay, failed) = (json!({"name": "pay", "args": {"n": 1}}), json!({"name": "pay", "status": "error"}));
    let retried_in = |cases: usize| {
        runs(4, 0..4, |case, trial| match case {
            3 => json!([failed]),
            _ if case < cases && trial == 0 => json!([failed, pay]),
            _ => json!([pay]),
        })
    };
    assert_eq!(learned(&retried_in(1)), "[case.c0.tool.pay] ignore_failed = true");
    assert_eq!(
        learned(&retried_in(2)),
        ["c0", "c1", "c2"].map(|case| format!("[case.{case}.tool.pay] ignore_failed = true")).join(" ")
    );
}

#[test]
fn a_crash_among_good_runs_is_neither_learned_nor_stored() {
    let refund = json!({"name": "refund", "args": {"n": 1}});
    let crash = json!({"kind": "run", "status": "error"});
    let rows = runs(2, 0..3, |_, trial| json!(["a", if trial == 0 { &crash } else { &refund }]));
    let shell = Shell::new();
    shell.feed("tg-golden g && ! grep optional g/rules.toml", &rows).exits(0).says("is not stored");
    assert_eq!(count(&shell.feed("tg-diff g", &rows).exits(1), "changed"), 2);
}

#[test]
fn keys_that_are_data_never_enter_a_rule() {
    let by_address = |trial: usize| json!({"ann@x.example": {"at": trial, "role": "admin"}});
    let by_name = |case: usize, trial: usize| json!({["ann", "bob", "cy", "dee", "eve", "fay"][case * 3 + trial]: 1});
    let rows =
        runs(2, 0..3, |case, trial| json!([{"args": {"users": by_address(trial), "seen": by_name(case, trial)}}]));
    assert_eq!(learned(&rows), "[tool.t] ignore = [ \".users[].at\", \".seen[]\", ]");
}

#[test]
fn odd_tool_names_give_rules_for_those_tools_alone() {
    let rows = runs(2, 0..3, |_, trial| json!([{"name": "a*.[\"b\"]\\", "args": {"x-id": trial, "n": 1}}, "ab"]));
    assert_eq!(learned(&rows), r#"[tool."a[*].[[]\"b\"[]]\\\\"] ignore = [".[\"x-id\"]"]"#);
}

#[test]
fn suggestions_can_be_appended_and_write_nothing() {
    let night = |trials| runs(2, trials, |_, trial| json!([{"args": {"at": trial, "id": trial, "n": 1}}]));
    let shell = Shell::new();
    shell.run("mkdir g; printf '[tool.t]\\nignore = [\".at\"]\\n' > g/rules.toml");
    shell.feed("tg-golden g && cp -r g before", night(0..3)).exits(0);
    shell.feed("tg-diff g", night(3..4)).exits(1);
    shell.feed("tg-golden g --suggest > more && diff -r before g && cat more >> g/rules.toml", night(0..3)).exits(0);
    shell.feed("tg-diff g", night(3..4)).exits(0);
    assert_eq!(shell.feed("tg-golden g --suggest", night(0..3)).exits(0).out, "");
    // Once both names of the table are taken, the file must still read.
    let noisier = runs(2, 0..3, |_, trial| json!([{"args": {"n": trial}}]));
    shell.feed("tg-golden g --suggest >> g/rules.toml && grep '^# Move' g/rules.toml", noisier).exits(0);
    shell.feed("tg-diff g", night(3..4)).exits(0);
}

#[test]
fn the_stored_sample_opens_and_fits_its_schema() {
    let shell = Shell::new();
    let ran = shell.run("tg-diff fixtures/stored/golden-v1/folder fixtures/stored/golden-v1/runs.ndjson").exits(0);
    assert_eq!(count(&ran, "unchanged"), ran.rows().len());
    shell
        .run("sed s/1200/1300/ fixtures/stored/golden-v1/runs.ndjson | tg-diff fixtures/stored/golden-v1/folder")
        .exits(1);
    let mut schemas = boon::Schemas::new();
    let schema =
        boon::Compiler::new().compile(shell.path("docs/schema/snapshot.json").to_str().unwrap(), &mut schemas).unwrap();
    let lines = shell
        .run(&format!("tg-golden g {NIGHTS} > /dev/null; cat g/*.jsonl fixtures/stored/golden-v1/folder/*.jsonl"))
        .rows();
    assert!(lines.len() > 80 && schemas.validate(&json!({"name": "a"}), schema).is_err());
    for line in &lines {
        assert!(schemas.validate(line, schema).is_ok(), "{line}");
    }
}
