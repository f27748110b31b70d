//! The learner makes no rule that is wider than the noise.

use super::{learned, one, runs};
use crate::support::*;
use serde_json::{Value, json};

/// Learns from five trials. Then a sixth must pass, and each of `faults` must fail in the first case.
fn holds(cases: usize, make: impl Fn(usize, usize) -> Value, faults: &[Value]) {
    let shell = Shell::new();
    shell.feed("tg-golden g", runs(cases, 0..5, &make)).exits(0);
    shell.feed("tg-diff g", runs(cases, 5..6, &make)).exits(0);
    for fault in faults {
        shell
            .feed(
                "tg-diff g",
                runs(cases, 5..6, |case, trial| if case == 0 { fault.clone() } else { make(case, trial) }),
            )
            .exits(1);
    }
}

#[test]
fn of_a_list_only_the_items_that_vary_are_ignored() {
    let git = |verb: &str, n: usize, last: &str| json!([{"args": {"argv": ["git", verb, format!("fix {n}"), format!("id{n}"), last]}}]);
    holds(1, |_, trial| git("commit", trial, "-q"), &[git("push", 9, "-q"), git("commit", 9, "--force")]);
    let fresh = runs(1, 0..5, |_, trial| json!([{"args": {"n": 1, "ids": [trial, trial + 10]}}]));
    assert_eq!(learned(&fresh), r#"[tool.t] ignore = [".ids[]"]"#);
    let shuffled = runs(1, 0..3, |_, trial| json!([{"args": {"fields": [trial, (trial + 1) % 3, (trial + 2) % 3]}}]));
    assert_eq!(learned(&shuffled), "");
}

#[test]
fn the_steady_parts_of_a_text_are_compared() {
    for origin in ["https://x.example", ""] {
        let url = |n: usize, verb: &str| json!([{"args": {"url": format!("{origin}/t/T{n}/{verb}?at={n}")}}]);
        holds(1, |_, trial| url(trial, "close"), &[url(9, "delete")]);
    }
    let mixed = |case: usize, n: usize, verb: &str| json!([{"args": {"url": if case == 0 { format!("https://x.example/{n}/{verb}") } else { "home".into() }}}]);
    holds(2, |case, trial| mixed(case, trial, "close"), &[mixed(0, 9, "delete")]);
    let offered = |n: usize, verb: &str| {
        let open = json!({"name": "open", "result": {"id": format!("T-{n}"), "actions": ["close", "delete"]}});
        json!([open, {"args": {"url": format!("https://x.example/T-{n}/{verb}")}}])
    };
    holds(1, |_, trial| offered(trial, "close"), &[offered(9, "delete")]);
    let post = |n: usize, amount: usize| json!([{"args": {"body": json!({"amount": amount, "ts": n}).to_string()}}]);
    holds(1, |_, trial| post(trial, 5), &[post(9, 999)]);
}

#[test]
fn a_credential_in_a_part_is_hashed() {
    let rows = runs(1, 0..3, |_, n| {
        let body = json!({"password": "hunter2", "ts": n}).to_string();
        json!([{"args": {"url": format!("https://u:hunter2@h/{n}?api_key=a/hunter2"), "body": body}}])
    });
    let shell = Shell::new();
    shell.feed("tg-golden g && ! grep -r hunter g", &rows).exits(0);
    shell.feed("tg-diff g", rows.replace("hunter2", "hunter3")).exits(1);
}

#[test]
fn a_few_values_that_recur_are_variants() {
    let pay = |amount: Value| json!([{"args": {"to": 1, "amount": amount}}]);
    holds(3, |case, trial| pay(json!([10, "10", "10.00"])[(case + trial) % 3].clone()), &[pay(json!(9999))]);
}

#[test]
fn failures_count_in_a_case_that_never_uses_the_tool() {
    let failed = json!({"name": "refund", "status": "error"});
    let make = |case: usize, trial: usize| match (case, trial % 2) {
        (0, _) => json!(["verify"]),
        (_, 0) => json!(["verify", failed, "refund"]),
        _ => json!(["verify", "refund"]),
    };
    holds(4, make, &[json!(["verify", failed])]);
}

#[test]
fn order_is_free_only_where_it_varied() {
    let make = |case: usize, trial: usize| {
        if case * trial % 2 == 1 { json!(["write", "read"]) } else { json!(["read", "write"]) }
    };
    holds(2, make, &[json!(["write", "read"])]);
    let step = |n: usize| json!({"name": "step", "args": {"n": n}});
    let make = |case: usize, trial: usize| match (case, trial % 2) {
        (0, _) => json!([step(1), step(2), step(3)]),
        (_, 0) => json!(["look", step(1)]),
        _ => json!([step(1), "look"]),
    };
    holds(4, make, &[json!([step(3), step(2), step(1)])]);
}

#[test]
fn null_may_be_absent_where_it_was() {
    let send = |case: usize, trial: usize| json!([{"args": if case + trial == 1 || trial == 5 { json!({"to": 1, "cc": null}) } else { json!({"to": 1}) }}]);
    holds(4, send, &[json!([{"args": {"to": 1, "cc": "eve"}}]), json!([{"args": {"to": 1, "bcc": null}}])]);
}

#[test]
fn keys_of_any_spelling_get_rules() {
    let call = |n: usize, a: usize| json!([{"args": {"größe": n, "User Id": n, "h": {"x.req.id": n, "a": a}}}]);
    holds(1, |_, trial| call(trial, 1), &[call(9, 2)]);
    let by_person = runs(1, 0..3, |_, n| json!([{"args": {"seen": {"all": 1, "Ann Lee": n}}}]));
    assert_eq!(learned(&by_person), "");
}

#[test]
fn names_without_any_argument_are_refused() {
    let rows =
        runs(3, 0..4, |_, n| json!([{"name": "search", "args": {"q": n}}, {"name": "answer", "args": {"text": n}}]));
    Shell::new().feed("tg-golden g", rows).exits(2).says("tg-drift");
}

#[test]
fn flags_that_the_rules_file_lacks_are_refused() {
    let night = |n: usize| one(json!([{"args": {"n": n, "to": 1}}, "log"]));
    let shell = Shell::new();
    shell.feed("tg-golden g && touch g/rules.toml && cp -r g before", night(1)).exits(0);
    shell.feed("tg-golden g --ignore t:.n", night(2)).exits(2).says("[tool.t]\ntg-golden: ignore = [\".n\"]");
    shell.feed("tg-golden g --ignore-tool log", night(2)).exits(2).says("optional = true");
    shell.run("diff -r before g").exits(0);
    shell.save("g/rules.toml", "[tool.t]\nignore = [\".n\"]").feed("tg-golden g --ignore t:.n", night(2)).exits(0);
}

#[test]
fn an_update_drops_the_hash_of_an_ignored_credential() {
    let night = |to: usize| one(json!([{"args": {"pin": 1234, "to": to}}]));
    let shell = Shell::new();
    shell.feed("tg-golden g && grep -rq sha256 g", night(1)).exits(0);
    shell.save("g/rules.toml", "[tool.t]\nignore = [\".pin\"]");
    assert_eq!(
        shell.feed("tg-golden g && ! grep -rE 'sha256|fingerprint' g", night(1)).exits(0).only()["outcome"],
        "updated"
    );
    assert_eq!(shell.feed("tg-golden g", night(1)).only()["outcome"], "unchanged");
    shell.feed("tg-diff g", night(2)).exits(1);
}

#[test]
fn a_flag_that_drops_a_list_item_stays_with_the_snapshots() {
    let git = |n: usize, last: &str| runs(1, n..n + 1, |_, _| json!([{"args": {"argv": ["git", n, last, "-q"]}}]));
    let shell = Shell::new();
    shell.feed("tg-golden g --ignore '.argv[1]'", git(0, "commit")).exits(0);
    shell.feed("tg-diff g", git(1, "commit")).exits(0);
    shell.feed("tg-diff g", git(1, "push")).exits(1);
    shell.feed("tg-golden g --add --ignore '.argv[1]'", git(2, "commit")).exits(0);
    shell.feed("tg-diff g", git(3, "commit")).exits(0);
}

#[test]
fn a_parameter_that_varies_frees_no_segment() {
    let get = |rest: &str| json!([{"args": {"url": format!("https://x.example/orders/17{rest}")}}]);
    assert_eq!(learned(&runs(1, 0..5, |_, n| get(&format!("?ts={n}")))), r#"[tool.t] ignore = [".url.ts"]"#);
    holds(1, |_, n| get(&format!("?ts={n}")), &[get("/delete"), get("?force=1")]);
    holds(1, |_, n| get(&format!("?tag=a&tag={n}")), &[get("?tag=b&tag=1")]);
}

#[test]
fn an_index_stays_compared_in_a_case_that_is_steady_there() {
    let git = |verb: &str, last: String| json!([{"args": {"argv": ["git", verb, last]}}]);
    let make = |case, n| if case == 0 { git("reset", "--soft".into()) } else { git("checkout", format!("b{n}")) };
    holds(3, make, &[git("reset", "--hard".into())]);
}

#[test]
fn what_one_case_teaches_does_not_free_the_cases_already_stored() {
    let pay = |amount: usize| json!([{"args": {"to": 1, "amount": amount}}]);
    let shell = Shell::new();
    shell.feed("tg-golden g", runs(2, 0..1, |_, _| pay(5))).exits(0);
    shell.feed("tg-golden g --case c0", runs(1, 0..3, |_, trial| pay(trial))).exits(0);
    let verdicts = column(&shell.feed("tg-diff g", runs(2, 0..1, |_, _| pay(50_000))).exits(1).rows(), "verdict");
    assert_eq!(verdicts, json!(["unchanged", "changed"]));
}

#[test]
fn a_credential_is_hashed_after_its_flag_or_its_quoted_name() {
    for secret in [
        json!(["mysql", "--password", "hunter2"]),
        json!("gh api --token hunter2 /user"),
        json!(json!([{"name": "Authorization", "value": "hunter2"}]).to_string()),
        json!("https://maps.example/find?q=a&key=hunter2"),
    ] {
        let rows = one(json!([{"args": {"a": secret, "b": "git log --oneline -n 3, token, pin"}}]));
        let shell = Shell::new();
        shell.feed("tg-golden g && ! grep -r hunter g && grep -r oneline g", &rows).exits(0);
        shell.feed("tg-diff g", &rows).exits(0);
        shell.feed("tg-diff g", rows.replace("hunter2", "hunter3")).exits(1);
    }
}
