//! Rules files, expectations, and `tg-diff` under them.

use crate::support::*;
use serde_json::{Value, json};

/// Typed calls of run `r`. A string is a call of that name with no arguments.
pub fn calls(calls: Value) -> String {
    let row = |call: &Value| {
        let call = if call.is_string() { json!({"name": call}) } else { call.clone() };
        with(json!({"run_id": "r", "name": "t", "args": {}}), call)
    };
    ndjson(&calls.as_array().unwrap().iter().map(row).collect::<Vec<_>>())
}

fn under(rules: &str, base: &str, candidate: &str) -> Ran {
    Shell::new().save("r.toml", rules).save("base", base).feed("tg-diff base --rules r.toml", candidate)
}

fn alone(rules: &str, candidate: &str) -> Ran {
    Shell::new().save("r.toml", rules).feed("tg-diff r.toml", candidate)
}

/// Rows as tg-reduce writes them, of which some may have been lost.
fn reduced(typed: &str) -> String {
    let rows = parse(typed).into_iter().map(|row| with(row, json!({"kind": "tool"})));
    ndjson(&rows.chain([json!({"kind": "run", "run_id": "r"})]).collect::<Vec<_>>())
}

#[test]
fn optional_calls_are_left_out_and_counted() {
    let rules = "[tool.x]\noptional = true";
    under(rules, &typed("axb"), &typed("xxabx")).exits(0).says("2 calls compared, 3 left out");
    let first = &under(rules, &typed("axb"), &typed("xxac")).exits(1).only()["first"];
    assert_eq!((&first["index"], &first["base_index"]), (&json!(3), &json!(2)));
    under("[tool.\"*\"]\noptional = true", &typed("a"), &typed("b")).exits(2).says("no call to compare");
    let all_but_a = "[tool.a]\noptional = false\n[tool.\"*\"]\noptional = true";
    under(all_but_a, &typed("ab"), &typed("ac")).exits(0);
    under(all_but_a, &typed("ab"), &typed("b")).exits(1);
}

#[test]
fn any_order_never_passes_another_call() {
    let rules = "[tool.\"[abc]\"]\nany_order = true\n[tool.o]\noptional = true";
    for (candidate, status) in [("baxc", 0), ("boaxc", 0), ("acxb", 1), ("axbc", 1), ("abcx", 1)] {
        under(rules, &typed("abxc"), &typed(candidate)).exits(status);
    }
    let groups = "[tool.\"[ab]\"]\nany_order = \"reads\"\n[tool.\"[cd]\"]\nany_order = \"writes\"";
    under(groups, &typed("abcd"), &typed("badc")).exits(0);
    under(groups, &typed("abcd"), &typed("acbd")).exits(1);
}

#[test]
fn any_order_composes_with_overlap() {
    let rules = "[tool.\"[ab]\"]\nany_order = true";
    let timed = |names: &str, starts: [u64; 3]| {
        let call = |(name, start): (char, u64)| json!({"name": name, "start_ns": start, "end_ns": start + 5});
        calls(names.chars().zip(starts).map(call).collect())
    };
    let base = timed("axb", [10, 20, 21]);
    under(rules, &base, &timed("bxa", [10, 20, 21])).exits(0);
    under(rules, &base, &timed("bax", [10, 20, 30])).exits(0);
    under(rules, &base, &timed("xab", [10, 20, 30])).exits(1);
}

#[test]
fn ignore_drops_only_what_it_names() {
    let rules = "[tool.t]\nignore = [\".at\", \".items[].id\"]\n[tool.u]\nignore = \".\"";
    let run = |at: u8, amount: u8| {
        calls(json!([{"args": {"at": at, "items": [{"id": at, "amount": amount}]}}, {"name": "u", "args": {"q": at}}]))
    };
    under(rules, &run(1, 5), &run(2, 5)).exits(0);
    assert_eq!(under(rules, &run(1, 5), &run(2, 6)).exits(1).only()["first"]["paths"], json!([".items[0].amount"]));
    let shell = Shell::new();
    shell.save("r.toml", rules).save("base", run(1, 5)).save("new", run(2, 5));
    assert_eq!(shell.run("tg-fp new | tg-diff base --rules r.toml").exits(2).only()["reason"], "args_gone");
    let flags = "--ignore t:.at --ignore 't:.items[].id'";
    shell.run(&format!("tg-fp new {flags} | tg-diff base --rules r.toml {flags}")).exits(0);
}

#[test]
fn from_takes_only_what_was_returned_earlier() {
    let rules = "[tool.follow]\nfrom = { \".id\" = \"open\" }";
    let run = |returned: Value, used: &str, n: u8| {
        calls(json!([{"name": "open", "result": returned}, {"name": "follow", "args": {"id": used, "n": n}}]))
    };
    let base = run(json!({"id": "T-1"}), "T-1", 0);
    under(rules, &base, &run(json!({"id": "T-2"}), "T-2", 0)).exits(0);
    under(rules, &base, &run(json!("Opened T-2345."), "T-2345", 0)).exits(0);
    for wrong in ["T-1", "T-", "", "<from open>"] {
        assert_eq!(
            under(rules, &base, &run(json!({"id": "T-2"}), wrong, 0)).exits(1).only()["first"]["paths"][0],
            ".id"
        );
    }
    assert_eq!(under(rules, &base, &run(Value::Null, "T-1", 0)).exits(2).only()["reason"], "unknown_results");
    under(rules, &base, &run(Value::Null, "T-1", 1)).exits(1);
    under(rules, &run(Value::Null, "T-1", 0), &run(json!("T-2"), "T-2", 0)).exits(0);
    // A path may start with a returned value, and its rest is compared.
    let in_folder = run(json!("/tmp/a1"), "/tmp/a1/x.pdf", 0);
    under(rules, &in_folder, &run(json!("/tmp/b2"), "/tmp/b2/x.pdf", 0)).exits(0);
    under(rules, &in_folder, &run(json!("/tmp/b2"), "/tmp/b2/y.pdf", 0)).exits(1);
    under(rules, &run(Value::Null, "/tmp/b2/x.pdf", 0), &in_folder).exits(2);
    // The source may be optional, but its loss is no change.
    let optional = format!("{rules}\n[tool.open]\noptional = true");
    under(&optional, &base, &run(json!("T-2"), "T-2", 0)).exits(0);
    let without_source = calls(json!([{"name": "follow", "args": {"id": "T-2", "n": 0}}]));
    for rules in [rules, &optional] {
        under(rules, &base, &without_source).exits(1);
        under(rules, &base, &reduced(&without_source)).exits(2);
    }
}

#[test]
fn a_source_that_was_lost_with_its_sub_agent_is_no_change() {
    let turn = |agent: &str, call: Value| {
        let closing = json!({"kind": "model", "agent": agent, "closing": true, "history": [{"name": call["name"]}]});
        vec![with(json!({"kind": "tool", "agent": agent, "args": {}}), call), closing]
    };
    let run = |turns: &[Vec<Value>]| {
        let rows = turns.concat().into_iter().chain([json!({"kind": "run"})]);
        ndjson(&Vec::from_iter(rows.map(|row| with(row, json!({"run_id": "r"})))))
    };
    let follow = |id: &str| turn("main", json!({"name": "follow", "args": {"id": id}}));
    let whole = run(&[turn("helper", json!({"name": "open", "result": "T-1"})), follow("T-1")]);
    let lost = run(&[follow("T-2")]);
    let invented = run(&[turn("helper", json!({"name": "wait"})), follow("T-2")]);
    let rules = "[tool.follow]\nfrom = { \".id\" = \"open\" }\n[tool.\"{open,wait}\"]\noptional = true";
    assert_eq!(under(rules, &whole, &lost).exits(2).only()["side"], "candidate");
    assert_eq!(under(rules, &lost, &whole).exits(2).only()["side"], "baseline");
    under(rules, &whole, &invented).exits(1);
}

#[test]
fn ignore_failed_drops_attempts_but_not_the_need_to_succeed() {
    let (rules, failed) = ("[tool.\"*\"]\nignore_failed = true", json!({"name": "a", "status": "error"}));
    under(rules, &typed("ba"), &calls(json!(["b", failed, "a"]))).exits(0);
    under(rules, &typed("ba"), &calls(json!(["b", failed]))).exits(1);
}

#[test]
fn a_case_has_rules_of_its_own() {
    let rules = "[tool.a]\nat_most = 1\n[case.\"t[a-b]\".tool.a]\nat_most = 2\n[case.\"t[x*]\".tool.b]\nat_least = 1";
    let twice = |case: &str| calls(json!([{"name": "a", "case": case}, {"name": "a", "case": case}]));
    alone(rules, &twice("t[a-b]")).exits(0);
    assert_eq!(column(alone(rules, &twice("ta")).exits(1).only()["broken"].as_array().unwrap(), "line"), json!([2]));
    assert_eq!(
        column(alone(rules, &twice("t[xy]")).exits(1).only()["broken"].as_array().unwrap(), "line"),
        json!([2, 6])
    );
}

#[test]
fn expectations_name_the_rule() {
    let failed = |name: &str| json!({"name": name, "status": "error"});
    let at_once = |name: &str| json!({"name": name, "start_ns": 1, "end_ns": 9});
    for (rule, good, bad) in [
        ("after = [\"v\", \"w\"]", json!(["w", "v", "a"]), json!(["v", "a", "w", "a"])),
        ("after = \"v\"", json!(["x"]), json!([failed("v"), "a"])),
        ("after = \"v\"", json!(["v", failed("a")]), json!([at_once("v"), at_once("a")])),
        ("at_most = 1\noptional = true", json!(["a"]), json!(["a", failed("a")])),
        ("at_most = 1\nignore_failed = true", json!([failed("a"), "a"]), json!(["a", "a"])),
        ("at_most = 0\nignore_failed = true", json!(["b"]), json!([failed("a")])),
        ("at_least = 2", json!(["a", "a"]), json!(["a", "b"])),
        ("agent = \"billing\"", json!([{"name": "a", "agent": "billing"}]), json!([{"name": "a", "agent": "triage"}])),
    ] {
        let (rules, bad) = (format!("[tool.a]\n{rule}"), calls(bad));
        alone(&rules, &calls(good)).exits(0);
        for verdict in [alone(&rules, &bad).exits(1).only(), under(&rules, &bad, &bad).exits(1).only()] {
            assert_eq!(verdict["verdict"], "broke_rule");
            assert_eq!(verdict["broken"][0]["rule"], format!("tool.a.{}", rule.split(' ').next().unwrap()));
        }
    }
    let shell = Shell::new();
    shell.save("r.toml", "[tool.a]\nat_most = 0").feed("tg-diff r.toml --ignore-tool a", typed("ab")).exits(1);
}

#[test]
fn an_expectation_that_loss_could_explain_is_unverified() {
    let rows = reduced(&typed("a"));
    for rule in ["after = \"v\"", "at_least = 2"] {
        let shell = Shell::new();
        shell.save("r.toml", format!("[tool.a]\n{rule}"));
        assert_eq!(shell.feed("tg-diff r.toml", &rows).exits(2).only()["reason"], "lost_or_skipped");
        shell.feed("tg-diff r.toml --assume-complete", &rows).exits(1);
    }
    assert_eq!(alone("[tool.a]\nagent = \"x\"", &rows).exits(2).only()["reason"], "unknown_agent");
    let with_gap = format!("{rows}{}\n", json!({"kind": "gap", "run_id": "r", "reason": "missing_parent"}));
    alone("[tool.a]\nat_most = 0", &with_gap).exits(1);
    assert_eq!(alone("[tool.a]\nat_most = 5", &with_gap).exits(2).only()["verdict"], "incomplete");
}

#[test]
fn nothing_passes_on_nothing() {
    alone("[tool.a]\noptional = true", &typed("a")).exits(3).says("no expectation");
    alone("[tool.a]\nat_most = 0", "").exits(2);
    alone("[case.x.tool.a]\nat_most = 0", &typed("a")).exits(2).says("no expectation is for");
}

#[test]
fn mistakes_get_their_line_and_cause() {
    for (rules, said) in [
        ("[tool.a]\noptinal = true", "r.toml:2: unknown key \"optinal\"; did you mean optional?"),
        ("[tools.a]\noptional = true", "r.toml:1: unknown key \"tools\"; did you mean tool?"),
        ("\n[tool.a]\nany-order = true", "r.toml:3: unknown key \"any-order\"; did you mean any_order?"),
        ("optional = true", "[tool.NAME]"),
        ("[case.x]\nat_most = 1", "r.toml:2"),
        ("[tool.a]\noptional = \"true\"", "r.toml:2: optional must be true or false"),
        ("[tool.a]\nany_order = \"false\"", "r.toml:2: any_order must be true or false"),
        ("[tool.a]\nat_most = -1", "r.toml:2: at_most must be a whole number"),
        ("[tool.a]\nat_most = 1\nat_least = 2", "no run can pass"),
        ("[tool.a]\nignore = [\n\".a\",\n\"at\"]", "r.toml:4: a path starts with a dot"),
        ("[tool.a]\nfrom = \"b\"", "r.toml:2: expected a table"),
        ("[tool.get_*]\noptional = true", "needs quotes"),
        ("[tool.fs.read]\noptional = true", "[tool.\"fs.read\"]"),
        ("[tool.a]\nafter = [“b”]", "straight"),
        ("[tool.a]\nat_most = 1\n[tool.a]\nat_least = 1", "r.toml:3"),
    ] {
        alone(rules, &typed("a")).exits(3).says(said);
    }
    alone("\u{feff}[tool.a]\r\nat_most = 0 # none\r\n", &typed("a")).exits(1);
}

#[test]
fn a_rule_that_matches_nothing_is_told() {
    let rules = "[tool.serch]\noptional = true\n[tool.search]\nignore = [\".qq\"]\n[case.x.tool.a]\nat_most = 1\n\
                 [tool.drop_all]\nat_most = 0";
    let run = calls(json!([{"name": "search", "args": {"q": 1}}]));
    let ran = under(rules, &run, &run).exits(0).says("r.toml:1: [tool.serch] matches no call; did you mean search?");
    let ran = ran.says("names .qq, which matches no argument").says("r.toml:5: [case.x.tool.a] matches no case");
    assert!(!ran.err.contains("drop_all"));
}

#[test]
fn a_ban_on_a_list_of_tools_holds_or_says_why_not() {
    let ban = |heading: &str, tool: &str| alone(&format!("[tool.\"{heading}\"]\nat_most = 0"), &calls(json!([tool])));
    for list in ["{a, b}", "{ a,b }", "{{x, y}_z, b}"] {
        ban(list, "b").exits(1);
    }
    for list in ["a,bb", "a | bb", "'bb'", "{'a','bb'}", "['a', 'bb']", "a*, b*", "{x,y}_z,bb"] {
        ban(list, "bb").exits(2).says("is read as one name, and does not match bb");
        ban(list, "cc").exits(0);
    }
    for name in ["a[,]b", "a b", "{b,c}_z", "*'s b"] {
        ban(name, "b").exits(0);
    }
}
