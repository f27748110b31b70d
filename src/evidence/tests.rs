//! Judging, on rows.

use super::*;
use crate::finding::Reason;
use crate::run::samples::{asks, call, closes, load, root, with};
use serde_json::{Value, json};

/// What is known of the first run: its findings as `reason name`, and its calls, with `?` for one that is known by
/// name alone and `!` for one that failed.
fn read(rows: &[Value]) -> (Vec<String>, Vec<String>) {
    let mut all = load(rows);
    let first = &assess_all(&mut all, &Waivers::default())[0];
    let findings = first.findings.iter().map(|it| format!("{} {}", it.reason.name(), it.name).trim().to_owned());
    let calls = first.run.calls.iter().map(|call| {
        let marks = [(call.is_name_only(), "?"), (call.has_failed(), "!")];
        marks.iter().filter(|(applies, _)| *applies).fold(call.name.to_string(), |name, (_, mark)| name + mark)
    });
    (findings.collect(), calls.collect())
}

fn findings(rows: &[Value]) -> Vec<String> {
    read(rows).0
}

/// The calls of `other` that `run` could have made and lost.
fn losable(run: &[Value], other: &[Value]) -> Vec<&'static str> {
    let (mut run, mut other) = (load(run), load(other));
    let run = &assess_all(&mut run, &Waivers::default())[0];
    let other = &assess_all(&mut other, &Waivers::default())[0];
    let calls = other.run.calls.iter().filter(|call| {
        run.completeness.beside(&other.completeness).may_have_lost_call(call.agent.as_deref(), call.is_name_only())
    });
    calls.map(|call| call.name.as_str()).collect()
}

fn by(agent: &str, row: Value) -> Value {
    with(row, json!({"agent": agent}))
}

fn of_kind(kind: &str, mut model: Value, list: &str) -> Value {
    model[list][0]["kind"] = kind.into();
    model
}

/// The rows as one trace of the conversation `c`.
fn turn(trace: &str, start: u64, rows: &[Value]) -> Vec<Value> {
    let ids = json!({"run_id": trace, "trace_id": trace, "conversation": "c", "run_span_id": "root"});
    let root = with(root(), json!({"span_id": "root", "start_ns": start * 10}));
    rows.iter().chain([&root]).map(|row| with(row.clone(), ids.clone())).collect()
}

const NONE: [&str; 0] = [];

#[test]
fn a_prompt_names_a_call_that_was_lost_with_its_request() {
    let rows = [asks(1, &["a:1"]), call(2, "a:1"), closes(5, &["a:1", "b:2"]), root()];
    assert_eq!(findings(&rows), ["unanswered_call b"]);
}

#[test]
fn a_lost_call_that_both_a_reply_and_a_prompt_name_is_one_finding() {
    assert_eq!(findings(&[asks(1, &["a:1"]), closes(3, &["a:1"]), root()]), ["unanswered_call a"]);
    assert_eq!(findings(&[asks(1, &["a:1"]), closes(3, &["a:other"]), root()]), ["unanswered_call a"]);
}

#[test]
fn ids_that_were_invented_twice_pair_by_name_and_are_counted() {
    let asked = [asks(1, &["a:a_0"]), call(2, "a:x"), asks(3, &["a:a_0"]), closes(5, &["a:a_0", "a:a_0"]), root()];
    assert_eq!(findings(&asked), ["unanswered_call a"]);
    assert_eq!(findings(&[&asked[..], &[call(4, "a:y")]].concat()), NONE);
}

#[test]
fn a_call_that_was_over_before_a_request_does_not_answer_it() {
    assert_eq!(findings(&[call(1, "pay:old"), asks(2, &["pay:new"]), root()]), ["unanswered_call pay"]);
    assert_eq!(findings(&[call(1, "pay:old"), asks(2, &["pay:new"]), call(3, "pay:x"), root()]), NONE);
}

#[test]
fn two_instrumentations_tell_of_one_request() {
    let wrapper = with(asks(1, &["a:other"]), json!({"span_id": "outer", "start_ns": 9, "end_ns": 16}));
    assert_eq!(findings(&[wrapper.clone(), asks(1, &["a:1"]), call(2, "a:1"), root()]), NONE);
    let of_two_agents = [by("x", wrapper), by("y", asks(1, &["a:1"])), call(2, "a:1"), root()];
    assert_eq!(findings(&of_two_agents), ["unanswered_call a"]);
}

#[test]
fn a_failed_request_is_no_evidence() {
    let failed = with(asks(1, &["a:1"]), json!({"status": "error"}));
    assert_eq!(findings(&[failed, asks(2, &["a:2"]), call(3, "a:2"), root()]), NONE);
}

#[test]
fn a_request_without_a_span_is_read_by_its_kind() {
    for (kind, calls) in [("output", &["a", "z"][..]), ("provider", &["a", "b?", "z"]), ("refused", &["a", "b?!", "z"])]
    {
        let rows = [call(1, "a"), of_kind(kind, asks(2, &["b:2"]), "requested"), call(3, "z"), root()];
        assert_eq!(read(&rows), (vec![], calls.iter().map(ToString::to_string).collect()), "{kind}");
    }
    let told_later = [asks(1, &["b:2"]), of_kind("refused", closes(2, &["b:2"]), "history"), root()];
    assert_eq!(read(&told_later).1, ["b?!"]);
    assert_eq!(read(&[asks(1, &["transfer_to_billing:1"]), root()]).1, ["transfer_to_billing?"]);
}

#[test]
fn in_a_proven_run_an_unanswered_request_was_refused() {
    let sealed = with(root(), json!({"whole_by": "seal", "calls": 1}));
    let rows = [asks(1, &["wire:1"]), asks(2, &["wire:2"]), call(3, "wire:2"), sealed];
    assert_eq!(read(&rows), (vec![], vec!["wire?!".into(), "wire".into()]));
}

#[test]
fn a_reply_that_ends_for_tool_use_needs_a_call_after_it() {
    let awaits = |time| with(asks(time, &[]), json!({"awaits_tools": true}));
    assert_eq!(findings(&[awaits(1), call(2, "a"), asks(3, &[]), root()]), NONE);
    assert_eq!(findings(&[awaits(1), call(2, "a"), awaits(3), root()]), ["unanswered_call"]);
    assert_eq!(findings(&[awaits(1), awaits(3), call(4, "a"), root()]), ["unanswered_call"]);
    assert_eq!(findings(&[by("triage", awaits(1)), by("billing", asks(2, &[])), root()]), NONE);
}

#[test]
fn a_closing_prompt_makes_a_run_complete_only_if_it_lists_every_call() {
    let other =
        [asks(1, &["a:1"]), call(2, "a:1"), asks(3, &["b:2"]), call(4, "b:2"), closes(5, &["a:1", "b:2"]), root()];
    let with_closing = |history| [asks(1, &["a:1"]), call(2, "a:1"), closes(5, history), root()];
    assert_eq!(losable(&with_closing(&["a:1"]), &other), NONE);
    assert_eq!(losable(&with_closing(&[]), &other), ["a", "b"]);
    assert_eq!(losable(&[asks(1, &["a:1"]), call(2, "a:1"), root()], &other), ["a", "b"]);
}

#[test]
fn a_closing_prompt_says_nothing_of_a_sub_agent_that_left_no_span() {
    let main =
        [by("main", asks(1, &["ask:1"])), by("main", call(2, "ask:1")), by("main", closes(9, &["ask:1"])), root()];
    let sub = [by("sub", asks(3, &["check:2"])), by("sub", call(4, "check:2")), by("sub", closes(5, &["check:2"]))];
    let both = [&main[..], &sub].concat();
    assert_eq!(losable(&main, &both), ["check"]);
    assert_eq!(losable(&[&main[..], &[by("sub", closes(5, &[]))]].concat(), &both), NONE);
    let unnamed = |rows: &[Value]| Vec::from_iter(rows.iter().map(|row| with(row.clone(), json!({"agent": null}))));
    assert_eq!(losable(&unnamed(&main), &unnamed(&both)), ["ask", "check"]);
}

#[test]
fn a_lost_request_may_have_had_a_call_that_leaves_no_span() {
    let searched = of_kind("provider", asks(1, &["web:0", "a:1"]), "requested");
    let rest = [call(2, "a:1"), closes(3, &["a:1"]), root()];
    assert_eq!(losable(&rest, &[&rest[..], &[searched]].concat()), ["web"]);
}

#[test]
fn a_conversation_is_one_run_and_lacks_completeness_without_a_turn() {
    let first = turn("t2", 1, &[asks(1, &["a:1"]), call(2, "a:1"), closes(3, &["a:1"])]);
    let second = turn("t1", 4, &[asks(4, &["b:2"]), call(5, "b:2"), closes(6, &["b:2"])]);
    let both = [&second[..], &first].concat();
    assert_eq!(read(&both), (vec![], vec!["a".into(), "b".into()]));
    assert_eq!(load(&both).get("t1").unwrap().id, "t2");
    assert_eq!(losable(&first, &both), ["a", "b"]);
    assert_eq!(losable(&[first.clone(), turn("t3", 4, &[closes(6, &[])])].concat(), &both), NONE);
    let of_case =
        |case: &str, rows: &[Value]| Vec::from_iter(rows.iter().map(|it| with(it.clone(), json!({"case": case}))));
    assert_eq!(load(&[of_case("x", &first), of_case("y", &second)].concat()).real().count(), 2);
}

#[test]
fn a_conversation_starts_again_with_the_first_trace_of_its_turn() {
    let trial = |name: &str, at: u64| {
        let closing = with(closes(at + 2, &["a:1"]), json!({"opening": 7}));
        let steps = [asks(at, &["a:1"]), call(at + 1, "a:1"), closing].into_iter().zip(at..);
        Vec::from_iter(steps.flat_map(|(step, at)| turn(&format!("{name}{at}"), at, &[step])))
    };
    let all = load(&[trial("first", 1), trial("second", 5)].concat());
    let sizes = all.real().map(|run| (run.id.as_str(), run.models.len(), run.calls.len()));
    assert_eq!(Vec::from_iter(sizes), [("first1", 2, 1), ("second5", 2, 1)]);
}

#[test]
fn a_conversation_without_its_first_turn_is_not_known_to_be_complete() {
    let is_known = |closing: Value| {
        let mut all = load(&turn("t", 1, &[closing]));
        assess_all(&mut all, &Waivers::default())[0].completeness.is_known()
    };
    assert!(is_known(with(closes(1, &[]), json!({"opening": 7}))));
    assert!(!is_known(closes(1, &[])));
}

#[test]
fn a_seal_vouches_for_no_later_turn() {
    let sealed = |mut rows: Vec<Value>| {
        let root = rows.pop().unwrap();
        rows.push(with(root, json!({"whole_by": "seal", "calls": 1})));
        rows
    };
    let (first, second) = (sealed(turn("t1", 1, &[call(2, "a")])), sealed(turn("t2", 4, &[call(5, "b")])));
    assert_eq!(losable(&first, &second), NONE);
    assert_eq!(losable(&first, &[first.clone(), second].concat()), ["a", "b"]);
}

#[test]
fn a_pause_is_resumed_or_rejected_in_a_later_trace() {
    let paused = turn("t1", 1, &[asks(1, &["pay:1"]), with(call(2, "pay:1"), json!({"paused": true}))]);
    let then = |rows: &[Value]| read(&[paused.clone(), turn("t2", 3, rows)].concat());
    assert_eq!(then(&[call(3, "pay:1")]), (vec![], vec!["pay".into()]));
    assert_eq!(then(&[of_kind("refused", closes(3, &["pay:1"]), "history")]), (vec![], vec!["pay!".into()]));
    assert_eq!(then(&[asks(3, &["pay:2"]), call(4, "pay:2")]).1, ["pay", "pay"]);
}

#[test]
fn history_from_an_earlier_run_of_the_conversation_is_no_evidence() {
    let named =
        |id: &str, rows: Vec<Value>| Vec::from_iter(rows.into_iter().map(|row| with(row, json!({"run_id": id}))));
    let resumed = named("a-later", turn("t2", 4, &[closes(5, &["a:1"])]));
    assert_eq!(findings(&resumed), ["unanswered_call a"]);
    assert_eq!(findings(&[resumed, named("b-earlier", turn("t1", 1, &[call(2, "a:1")]))].concat()), NONE);
}

#[test]
fn proof_in_rows_is_bound_to_their_calls() {
    let calls = [call(1, "a"), call(2, "b")];
    let stamp = Stamp::of(&load(&calls).runs[0]).to_string();
    assert_eq!(stamp, "2:bf72209aed5c8ee7", "stamps are stored, so this never changes");
    for claim in [json!({"proven": true, "proven_calls": stamp}), json!({"whole_by": "transcript", "calls": 2})] {
        let root = [with(root(), claim)];
        assert_eq!(losable(&[&calls[..], &root].concat(), &[call(3, "c")]), NONE);
        assert_eq!(findings(&[&calls[..1], &root].concat()), ["not_as_proven"]);
        assert_eq!(losable(&[&calls[..], &[call(3, "c")], &root].concat(), &[call(4, "d")]), ["d"]);
    }
    let unbound = [asks(1, &["a:1"]), with(root(), json!({"proven": true}))];
    assert_eq!((findings(&unbound), losable(&unbound, &calls)), (vec![], vec!["a", "b"]));
}

#[test]
fn only_a_check_of_the_rows_at_hand_excuses_unreadable_input() {
    let cured = |proof: Proof| {
        [Reason::UnansweredCall, Reason::UnreadableInput, Reason::MissingParent].map(|it| proof.cures(it))
    };
    assert_eq!(cured(Proof::None), [false, false, false]);
    assert_eq!(cured(Proof::Stamped), [true, false, false]);
    assert_eq!(cured(Proof::Partial), [true, true, false]);
    assert!(!Proof::Partial.is_whole() && Proof::Partial.and(Proof::Stamped).is_whole());
}

#[test]
fn a_waived_loss_is_not_compared_and_leaves_the_run_incomplete() {
    let mut all = load(&[asks(1, &["a:1"]), closes(3, &["a:1"]), root()]);
    let waivers = Waivers::new(vec![Reason::UnansweredCall], None, &[]).unwrap();
    let run = &assess_all(&mut all, &waivers)[0];
    assert!(run.findings.is_empty() && run.run.calls.is_empty() && !run.completeness.is_known());
}
