//! Judging, on runs made from rows.

use super::*;
use crate::run::samples::{asks, call, closes, load, root, with};
use fastrand::Rng;
use serde_json::{Value, json};

fn verdicts(base: &[Value], candidate: &[Value], settings: &Settings) -> Verdicts {
    diff(Baseline::Runs(&BaselineRuns::new(load(base), settings).unwrap()), &mut load(candidate), settings)
        .unwrap()
        .verdicts
}

/// The answer, the side that may have lost calls, and the first change.
fn judged(base: &[Value], candidate: &[Value]) -> Value {
    let verdict = verdicts(base, candidate, &Settings::default()).remove(0);
    json!([verdict.verdict, verdict.side, verdict.first.and_then(|first| first.change)])
}

/// A run that asks for each call in a turn of its own. With `is_closed`, its last prompt lists them.
fn run(names: &[&str], is_closed: bool) -> Vec<Value> {
    let steps = names.iter().zip(1..).flat_map(|(name, at)| [asks(2 * at, &[name]), call(2 * at + 1, name)]);
    steps.chain(is_closed.then(|| closes(99, names))).chain([root()]).collect()
}

#[test]
fn loss_is_symmetric() {
    let (whole, short) = (run(&["a", "b"], false), run(&["a"], false));
    assert_eq!(judged(&whole, &short), json!(["unverified", "candidate", "removed"]));
    assert_eq!(judged(&short, &whole), json!(["unverified", "baseline", "added"]));
    let (whole, short) = (run(&["a", "b"], true), run(&["a"], true));
    assert_eq!(judged(&whole, &short), json!(["changed", null, "removed"]));
    assert_eq!(judged(&short, &whole), json!(["changed", null, "added"]));
}

#[test]
fn no_prompt_vouches_for_the_tool_that_gives_the_answer() {
    let lost = run(&["a"], true);
    let whole = [lost.clone(), vec![call(100, "final_result")]].concat();
    assert_eq!(judged(&whole, &lost)[0], "unverified");
}

#[test]
fn a_hand_off_that_lost_its_span_is_no_change() {
    let request = || asks(1, &["transfer_to_billing_agent"]);
    let whole = [request(), call(2, "handoff to Billing Agent"), root()];
    assert_eq!(judged(&whole, &[request(), root()])[0], "unverified");
    for other in ["transfer_to_sales", "transfer_back_to_billing_agent"] {
        assert_eq!(judged(&whole, &[asks(1, &[other]), root()])[0], "changed");
    }
}

#[test]
fn a_hand_off_that_lost_its_request_is_not_credited_to_the_agent_that_took_over() {
    let by = |agent: &str, row| with(row, json!({"agent": agent}));
    let lost = [by("billing", closes(9, &["transfer_to_billing"])), root()];
    let whole = [&[by("triage", asks(1, &["transfer_to_billing"]))], &lost[..]].concat();
    assert_eq!(judged(&whole, &lost)[0], "unchanged");
}

#[test]
fn first_is_what_loss_cannot_explain() {
    let other_args = with(call(9, "c"), json!({"args": {"n": 1}}));
    let base = [call(1, "a"), call(2, "b"), call(9, "c"), root()];
    assert_eq!(judged(&base, &[call(2, "b"), other_args, root()]), json!(["changed", null, "args"]));
}

#[test]
fn only_calls_of_one_turn_may_swap() {
    let together =
        |first, second| [asks(1, &["a", "b"]), call(2, first), call(3, second), asks(4, &["c"]), call(5, "c"), root()];
    assert_eq!(judged(&together("a", "b"), &together("b", "a"))[0], "unchanged");
    assert_eq!(judged(&together("a", "b"), &run(&["b", "a", "c"], true))[0], "unchanged");
    assert_eq!(judged(&together("a", "b"), &run(&["a", "c", "b"], true)), json!(["changed", null, "reordered"]));
}

/// Calls of `main` at the times given, and then one call after another, each by the agent of its first letter.
fn delegating(delegations: &[(u64, u64)], inner: &[&str]) -> Vec<Value> {
    let delegation = |(&(start, end), at): (&(u64, u64), u64)| {
        with(call(at, &format!("ask_{at}")), json!({"agent": "main", "start_ns": start, "end_ns": end}))
    };
    let inner = inner.iter().zip(10..).map(|(name, at)| with(call(at, name), json!({"agent": name[..1]})));
    delegations.iter().zip(1..).map(delegation).chain(inner).chain([root()]).collect()
}

#[test]
fn parallel_sub_agents_may_interleave_but_each_keeps_its_order() {
    let side_by_side = |inner: &[&str]| delegating(&[(1, 900), (2, 900)], inner);
    let base = side_by_side(&["a1", "b1", "a2", "b2"]);
    assert_eq!(judged(&base, &side_by_side(&["b1", "b2", "a1", "a2"]))[0], "unchanged");
    assert_eq!(judged(&base, &side_by_side(&["b1", "a2", "a1", "b2"]))[0], "changed");
    assert_eq!(judged(&base, &side_by_side(&["b1", "b2", "a1"]))[0], "unverified");
    let in_one_call = |inner: &[&str]| delegating(&[(1, 900)], inner);
    assert_eq!(judged(&in_one_call(&["a1", "b1"]), &in_one_call(&["b1", "a1"]))[0], "changed");
    let one_after_another = |inner: &[&str]| delegating(&[(1, 106), (107, 900)], inner);
    assert_eq!(judged(&one_after_another(&["a1", "b1"]), &one_after_another(&["b1", "a1"]))[0], "changed");
}

#[test]
fn a_failed_run_differs_although_calls_may_be_lost() {
    let crashed = [call(1, "a"), with(root(), json!({"status": "error"}))];
    assert_eq!(judged(&[call(1, "a"), call(2, "b"), root()], &crashed), json!(["changed", null, "run_status"]));
    assert_eq!(judged(&crashed, &crashed)[0], "unchanged");
}

#[test]
fn a_call_with_no_span_is_compared_by_name() {
    let hosted = |name| [with(asks(1, &[]), json!({"requested": [{"name": name, "kind": "provider"}]})), root()];
    assert_eq!(judged(&hosted("search"), &hosted("search"))[0], "unchanged");
    assert_eq!(judged(&hosted("search"), &hosted("fetch")), json!(["changed", null, "name"]));
    assert_eq!(judged(&hosted("search"), &run(&["search"], true))[0], "unverified");
}

#[test]
fn a_pause_is_a_change_only_if_nothing_more_can_be_lost() {
    let paused = with(call(1, "a"), json!({"paused": true}));
    assert_eq!(judged(&[call(1, "a"), root()], &[paused.clone(), root()]), json!(["unverified", "candidate", null]));
    assert_eq!(judged(&[paused.clone(), root()], &[paused.clone(), root()])[0], "unchanged");
    let settings = Settings { assumes_complete: true, ..Settings::default() };
    assert_eq!(verdicts(&[call(1, "a"), root()], &[paused, root()], &settings)[0].verdict, Answer::Changed);
}

#[test]
fn agents_count_unless_all_were_renamed() {
    let by = |first, second| {
        [with(call(1, "a"), json!({"agent": first})), with(call(2, "b"), json!({"agent": second})), root()]
    };
    assert_eq!(judged(&by("x", "y"), &by("x", "x")), json!(["changed", null, "agent"]));
    assert_eq!(judged(&by("x", "y"), &by("p", "q"))[0], "unchanged");
    assert_eq!(judged(&by("x", "worker_1"), &by("x", "worker_2"))[0], "unchanged");
    assert_eq!(judged(&by("", ""), &by("x", "y"))[0], "unchanged");
}

#[test]
fn a_run_that_fails_its_own_oracle_does_not_pass() {
    let outcome = |passed: bool| [call(1, "a"), with(root(), json!({"passed": passed}))];
    assert_eq!(judged(&outcome(true), &outcome(false))[0], "oracle_failed");
    assert_eq!(judged(&outcome(false), &outcome(false))[0], "unchanged");
}

/// A tool from `a` to `d`, and its start and end.
type Timed = (char, u8, u8);

fn random_calls(rng: &mut Rng, names: &[char]) -> Vec<Timed> {
    let longest = rng.u8(1..5);
    names
        .iter()
        .map(|&name| (name, rng.u8(1..16), rng.u8(..longest)))
        .map(|(name, start, length)| (name, start, start + length))
        .collect()
}

fn rows(id: &str, case: &str, calls: &[Timed], is_typed: bool) -> Vec<Value> {
    let label = if is_typed {
        json!({"run_id": id, "case": case})
    } else {
        json!({"run_id": id, "case": case, "kind": "tool"})
    };
    let row = |(name, start, end): &Timed| {
        with(label.clone(), json!({"name": name, "args": {}, "start_ns": start, "end_ns": end}))
    };
    calls.iter().map(row).chain([json!({"kind": "run", "run_id": id, "case": case})]).collect()
}

/// The definition itself, by trying every pairing. `a` and `b` are one group, and `c` is another.
fn can_be_paired(base: &[Timed], candidate: &[Timed], chosen: &mut Vec<usize>) -> bool {
    let Some(&call) = base.get(chosen.len()) else { return true };
    let group = |name| ["ab", "c"].iter().position(|names| names.contains(name));
    let before = |a: Timed, b: Timed| a.2 <= b.1 && a.1 < b.1 && (group(a.0).is_none() || group(a.0) != group(b.0));
    (0..candidate.len()).any(|at| {
        let crosses = |(&other, &partner): (&Timed, &usize)| {
            before(other, call) && before(candidate[at], candidate[partner])
                || before(call, other) && before(candidate[partner], candidate[at])
        };
        if chosen.contains(&at) || candidate[at].0 != call.0 || base.iter().zip(chosen.iter()).any(crosses) {
            return false;
        }
        chosen.push(at);
        let is_found = can_be_paired(base, candidate, chosen);
        chosen.pop();
        is_found
    })
}

#[test]
fn any_order_and_overlap_agree_with_an_exhaustive_search() {
    let mut rng = Rng::with_seed(13);
    let mut settings = Settings::default();
    settings.rules.parse("rules", "[tool.\"[ab]\"]\nany_order = true\n[tool.c]\nany_order = \"c\"").unwrap();
    let (mut base, mut candidate, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for number in 0..2000 {
        let names = Vec::from_iter((0..rng.usize(2..7)).map(|_| rng.char('a'..='d')));
        let (id, old, new) = (format!("{number:04}"), random_calls(&mut rng, &names), random_calls(&mut rng, &names));
        expected.push(can_be_paired(&old, &new, &mut Vec::new()));
        base.extend(rows(&id, &id, &old, true));
        candidate.extend(rows(&id, &id, &new, true));
    }
    let found = verdicts(&base, &candidate, &settings);
    assert_eq!(Vec::from_iter(found.iter().map(|verdict| verdict.verdict == Answer::Unchanged)), expected);
    assert!((300..1700).contains(&expected.iter().filter(|is_same| **is_same).count()));
}

#[test]
fn many_variants_give_the_least_answer_of_each_alone() {
    let mut rng = Rng::with_seed(16);
    let mut random_run = |id: &str| {
        let names = Vec::from_iter((0..rng.usize(1..6)).map(|_| rng.char('a'..='e')));
        let calls = random_calls(&mut rng, &names);
        rows(id, "case", &calls, rng.u8(..4) > 0)
    };
    let mut seen = std::collections::BTreeSet::new();
    for mode in [Match::Strict, Match::Unordered, Match::Subsequence, Match::Strict] {
        let settings = Settings { mode, ..Settings::default() };
        let variants = Vec::from_iter((0..20).map(|number| random_run(&format!("v{number}"))));
        let candidates = Vec::from_iter((0..80).flat_map(|number| random_run(&format!("c{number}"))));
        let answers = |base: &[Value]| {
            Vec::from_iter(verdicts(base, &candidates, &settings).iter().map(|verdict| verdict.verdict))
        };
        let least = variants
            .iter()
            .map(|variant| answers(variant))
            .reduce(|a, b| a.into_iter().zip(b).map(|(a, b)| a.min(b)).collect());
        assert_eq!(Some(answers(&variants.concat())), least, "{mode:?}");
        seen.extend(least.into_iter().flatten());
    }
    assert_eq!(Vec::from_iter(seen), [Answer::Unchanged, Answer::Unverified, Answer::Changed]);
}

#[test]
fn a_lost_attempt_excuses_its_own_call_and_no_more() {
    let pay = |time, n: u8, more| with(with(call(time, "pay"), json!({"args": {"n": n}})), more);
    let retried = |time, n| pay(time, n, json!({"earlier_attempts": 1, "result": {"id": "T-100"}}));
    let failed = |time, n| pay(time, n, json!({"status": "error"}));
    let answer = |rules: &str, base: &[Value], candidate: &[Value]| {
        let mut settings = Settings::default();
        settings.rules.parse("rules", rules).unwrap();
        let whole = |calls: &[Value], names: &[&str]| [calls, &[closes(99, names), root()]].concat();
        let run =
            |calls: &[Value]| whole(calls, &Vec::from_iter(calls.iter().map(|call| call["name"].as_str().unwrap())));
        verdicts(&run(base), &run(candidate), &settings)[0].verdict
    };
    for rules in ["", "[tool.pay]\nignore_failed = true"] {
        assert_eq!(answer(rules, &[retried(1, 1)], &[failed(1, 1)]), Answer::Unverified);
        assert_eq!(answer(rules, &[retried(1, 1)], &[failed(1, 9)]), Answer::Changed);
        assert_eq!(answer(rules, &[retried(1, 1), retried(2, 1)], &[failed(1, 1)]), Answer::Changed);
    }
    let needs = |tool: &str| format!("[tool.ship]\nafter = [\"{tool}\"]");
    let (base, lost) = ([retried(1, 1), call(2, "ship")], [failed(1, 1), call(2, "ship")]);
    assert_eq!(answer(&needs("pay"), &base, &lost), Answer::Unverified);
    assert_eq!(answer(&needs("verify"), &base, &lost), Answer::BrokeRule);
}
