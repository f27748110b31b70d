//! What rows of one trace settle among themselves: pauses, retries, rejections, calls without arguments, and
//! which prompts are worth writing down as witnesses.
//!
//! Rows come in call order, usually a whole run at once. Rows that come late are settled with less
//! to go by, which leaves more for readers to pair and never claims more than is known.

use super::fact::{Fact, Part, traits};
use super::keys::{self, ByKey, Unmatched};
use super::prompts::Kept;
use super::trace::ScopeId;
use crate::adapter::kind_by_name;
use crate::row::{ArgsState, CallRow, Json, Kind, ModelRow, Request, RequestKind, Row, Status};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use std::collections::HashSet;

/// How many later prompts are searched for one that repeats a history.
const SEARCHED_PROMPTS: usize = 16;

/// How many earlier rows are searched for another span of one call.
const SEARCHED_STEPS: usize = 64;

/// A row that is due, with what it came from.
pub struct Step<'a> {
    pub row: &'a mut Row<'a>,
    pub fact: Fact<'a>,
    pub scope: ScopeId,
    pub prompt: Option<&'a Kept>,
    /// A span above says that a lone request is structured output.
    pub gives_output: bool,
    /// It gives no row: it is an agent's transcript, or another row tells of its call.
    pub is_dropped: bool,
}

/// What is remembered of a trace's turns.
#[derive(Default)]
pub struct Turns {
    /// The keys of call ids that a span says were rejected.
    rejected: HashSet<u64, ByKey>,
    /// The calls whose latest request shows that they have no arguments.
    without_args: HashSet<u64, ByKey>,
    /// The earliest start of a span that takes up a turn.
    resumed_ns: Option<u64>,
    /// The keys of the call ids in the messages which that span was given, if it shows them.
    given_calls: Box<[u64]>,
    /// The latest start of a span that takes up a turn without messages. It brings no answers, so it runs
    /// the paused calls again.
    rerun_ns: u64,
    /// The calls from before the trace, known once its first prompt was due.
    earlier_calls: Option<Box<[u64]>>,
}

fn key_of(name: &[u8], call_id: &[u8]) -> u64 {
    keys::key(name).rotate_left(1) ^ keys::key(call_id)
}

fn is_same_call(left: &Request, right: &Request) -> bool {
    left.name == right.name && left.call_id == right.call_id
}

impl Turns {
    /// The bytes that this takes beside itself.
    pub fn size(&self) -> usize {
        8 * (self.rejected.capacity()
            + self.without_args.capacity()
            + self.given_calls.len()
            + self.earlier_calls.as_ref().map_or(0, |calls| calls.len()))
    }

    /// Notes what a span says of calls other than its own.
    #[inline]
    pub fn note(&mut self, span: &Fact) {
        self.rejected.extend(span.ids(Part::Rejected).map(keys::key));
        if !span.has(traits::RESUMES) {
            return;
        }
        if span.part(Part::EarlierCalls).is_empty() {
            self.rerun_ns = self.rerun_ns.max(span.head.start_ns);
        }
        if self.resumed_ns.is_none_or(|earliest| span.head.start_ns < earliest) {
            self.resumed_ns = Some(span.head.start_ns);
            self.given_calls = span.ids(Part::EarlierCalls).map(keys::key).collect();
        }
    }

    /// Completes the rows, and returns how many calls got their arguments from their request.
    pub fn settle<'a>(&mut self, steps: &mut [Step<'a>], arena: &'a Bump) -> u64 {
        let mut found_args = 0;
        for step in steps.iter_mut() {
            match &mut step.row.kind {
                Kind::Call(call) => found_args += u64::from(self.settle_call(call)),
                Kind::Model(transcript) if step.is_dropped => {
                    transcript.history =
                        self.without_earlier_calls(self.with_rejections(transcript.history, arena), arena);
                }
                Kind::Model(model) => {
                    self.note_requests(model.requested, &step.fact);
                    self.settle_requests(model, step.gives_output, arena);
                    self.settle_history(model, step.prompt, arena);
                }
                _ => {}
            }
        }
        hand_over_transcripts(steps);
        drop_resumed_pauses(steps, self.rerun_ns, arena);
        drop_repeated_calls(steps);
        settle_inner_requests(steps);
        drop_repeated_histories(steps, arena);
        found_args
    }

    /// Tells whether the call got its arguments.
    fn settle_call(&self, call: &mut CallRow) -> bool {
        if call.paused && self.rejected.contains(&keys::key(call.call_id)) {
            call.status = Some(Status::Error);
            call.paused = false;
        }
        let has_none =
            call.args_state == Some(ArgsState::Absent) && self.without_args.contains(&key_of(call.name, call.call_id));
        if has_none {
            call.args = Json::Written(b"{}");
            call.args_state = None;
        }
        has_none
    }

    fn note_requests(&mut self, requested: &[Request], fact: &Fact) {
        if self.without_args.is_empty() && fact.part(Part::WithoutArgs).is_empty() {
            return;
        }
        let ids: HashSet<u64, ByKey> = fact.ids(Part::WithoutArgs).map(keys::key).collect();
        for request in requested {
            // Some providers number the calls of each reply from zero.
            let key = key_of(request.name, request.call_id);
            if ids.contains(&keys::key(request.call_id)) {
                self.without_args.insert(key);
            } else {
                self.without_args.remove(&key);
            }
        }
    }

    fn settle_requests<'a>(&self, model: &mut ModelRow<'a>, gives_output: bool, arena: &'a Bump) {
        if gives_output && let [only] = model.requested {
            model.requested = arena.alloc([Request { kind: Some(RequestKind::Output), ..*only }]);
        }
        model.requested = self.with_rejections(model.requested, arena);
        model.closing = model.closing && ends_turn(model.requested.iter());
        model.opening = model.opening.filter(|_| model.closing);
    }

    fn settle_history<'a>(&mut self, model: &mut ModelRow<'a>, prompt: Option<&'a Kept>, arena: &'a Bump) {
        let is_resumed = self.resumed_ns.is_some_and(|resumed| resumed <= model.start_ns.unwrap_or(0));
        let shows_earlier_calls = is_resumed && self.earlier_calls.is_none();
        if let Some(prompt) = prompt.filter(|prompt| shows_earlier_calls || !prompt.is_repeated()) {
            model.history = prompt.history(arena);
        }
        model.history = self.with_rejections(model.history, arena);
        // A prompt that is not the trace's first may list calls that the trace has lost.
        if self.earlier_calls.is_none() && (!is_resumed || !model.history.is_empty()) {
            self.earlier_calls = Some(if is_resumed { self.earlier_calls_in(model.history) } else { Box::default() });
        }
        let own = self.without_earlier_calls(model.history, arena);
        // Calls that were lost right after the turn was taken up would pass for earlier ones.
        model.closing &= own.len() == model.history.len();
        model.history = own;
    }

    /// The calls from before the trace, among those of its first prompt. Where the messages that the turn
    /// was taken up with are known, any others are the trace's own, whose requests were lost.
    fn earlier_calls_in(&self, history: &[Request]) -> Box<[u64]> {
        let mut given = Unmatched::new(&self.given_calls);
        let mut earlier = Vec::new();
        for call in history {
            let is_earlier =
                given.take(keys::key(call.call_id)) || self.given_calls.is_empty() || call.call_id.is_empty();
            // A reader needs to hear of a rejection, to fail the call that paused in another trace.
            if is_earlier && call.kind != Some(RequestKind::Refused) {
                earlier.push(key_of(call.name, call.call_id));
            }
        }
        earlier.into()
    }

    /// Ids may repeat, so each earlier call takes away only the first of its kind.
    fn without_earlier_calls<'a>(&self, calls: &'a [Request<'a>], arena: &'a Bump) -> &'a [Request<'a>] {
        let (Some(earlier @ [_, ..]), [_, ..]) = (self.earlier_calls.as_deref(), calls) else {
            return calls;
        };
        let mut earlier = Unmatched::new(earlier);
        let own = calls.iter().copied().filter(|call| !earlier.take(key_of(call.name, call.call_id)));
        ArenaVec::from_iter_in(own, arena).into_bump_slice()
    }

    fn with_rejections<'a>(&self, calls: &'a [Request<'a>], arena: &'a Bump) -> &'a [Request<'a>] {
        if self.rejected.is_empty() {
            return calls;
        }
        arena.alloc_slice_fill_iter(calls.iter().map(|call| {
            let is_rejected = self.rejected.contains(&keys::key(call.call_id));
            Request { kind: if is_rejected { Some(RequestKind::Refused) } else { call.kind }, ..*call }
        }))
    }
}

/// Whether a reply with these requests is the agent's last word.
pub fn ends_turn<'r>(mut requested: impl Iterator<Item = &'r Request<'r>>) -> bool {
    requested.all(|request| request.kind.or_else(|| kind_by_name(request.name)) == Some(RequestKind::Output))
}

/// Where an agent's last request is not closing, the spans after it may be lost. What the agent's own
/// span lists then stands in for the prompt that would have been their witness.
fn hand_over_transcripts(steps: &mut [Step]) {
    let mut last_request: Option<&mut ModelRow> = None;
    for Step { row, fact, is_dropped, .. } in steps {
        let Kind::Model(model) = &mut row.kind else { continue };
        if !*is_dropped {
            last_request = Some(model);
        } else if let Some(request) = &mut last_request {
            let is_the_agents = request.start_ns.is_some_and(|start_ns| start_ns >= fact.head.start_ns);
            let lists_more = model.history.len() > request.history.len() + request.requested.len();
            let refuses_a_request = |call: &Request| {
                call.kind == Some(RequestKind::Refused) && request.requested.iter().any(|own| is_same_call(own, call))
            };
            if is_the_agents && !request.closing && (lists_more || model.history.iter().any(refuses_a_request)) {
                request.history = model.history;
            }
        }
    }
}

/// A span that paused is no call of its own if a later one tells of the same call.
fn drop_resumed_pauses<'a>(steps: &mut [Step<'a>], rerun_ns: u64, arena: &'a Bump) {
    // The place, the name and the id of each pause that nothing has resumed yet.
    let mut open: ArenaVec<(usize, &[u8], &[u8])> = ArenaVec::new_in(arena);
    for at in 0..steps.len() {
        let Kind::Call(CallRow { name, call_id, paused, .. }) = steps[at].row.kind else { continue };
        let resumes = |&(_, paused_name, paused_id): &(usize, &[u8], &[u8])| {
            // Without ids, two pauses side by side are more likely two calls than one that paused twice.
            let has_ids = !paused_id.is_empty() && !call_id.is_empty();
            paused_name == name && if has_ids { paused_id == call_id } else { !paused }
        };
        if let Some(found) = open.iter().position(resumes) {
            steps[open.remove(found).0].is_dropped = true;
        }
        if paused {
            open.push((at, name, call_id));
        }
    }
    // A call that was run again and answered has lost its last span. With no row, readers see that.
    for (at, _, call_id) in open {
        let is_its_answer = |call: &Request| call.call_id == call_id && call.kind.is_none();
        let lists_answer =
            |step: &Step| matches!(&step.row.kind, Kind::Model(model) if model.history.iter().any(is_its_answer));
        let was_run_again = !call_id.is_empty() && steps[at].fact.head.start_ns < rerun_ns;
        steps[at].is_dropped |= was_run_again && steps[at..].iter().any(lists_answer);
    }
}

/// A model span whose reply is not known awaits nothing if the span around it shows that the reply ended the turn.
fn settle_inner_requests(steps: &mut [Step]) {
    for at in 0..steps.len() {
        let (before, [step, ..]) = steps.split_at_mut(at) else { continue };
        let Kind::Model(model @ ModelRow { awaits_tools: true, .. }) = &mut step.row.kind else { continue };
        let parent =
            before.iter().rev().take(SEARCHED_STEPS).find(|outer| outer.fact.span_key() == step.fact.parent_key());
        let is_closing = |outer: &Step| matches!(outer.row.kind, Kind::Model(ModelRow { closing: true, .. }));
        model.awaits_tools = !parent.is_some_and(is_closing);
    }
}

/// A call that was asked for once is one call: its last attempt, or the first reply that tells of it.
fn drop_repeated_calls(steps: &mut [Step]) {
    for at in 0..steps.len() {
        let Kind::Call(call @ CallRow { call_id: [_, ..], .. }) = &steps[at].row.kind else { continue };
        let before = &steps[at.saturating_sub(SEARCHED_STEPS)..at];
        if steps[at].fact.has(traits::CALLS_ARE_REQUESTS) {
            steps[at].is_dropped |= before.iter().any(|earlier| is_echo(&steps[at], earlier));
        } else if call.status == Some(Status::Error)
            && let Some(distance) = retry_of(&steps[at], before, &steps[at + 1..])
        {
            let earlier_attempts = Some(call.earlier_attempts.unwrap_or(0) + 1);
            steps[at].is_dropped = true;
            if let Kind::Call(retry) = &mut steps[at + 1 + distance].row.kind {
                retry.earlier_attempts = earlier_attempts;
            }
        }
    }
}

/// Whether both are calls, with one name, id and arguments.
fn are_alike(left: &Step, right: &Step) -> bool {
    let (Kind::Call(own), Kind::Call(its)) = (&left.row.kind, &right.row.kind) else { return false };
    (own.name, own.call_id) == (its.name, its.call_id)
        && left.fact.head.args_digest.is_like(right.fact.head.args_digest)
}

/// Whether two calls come from model spans that ran at once, as two instrumentations of one request do.
fn is_echo(call: &Step, earlier: &Step) -> bool {
    are_alike(call, earlier)
        && call.fact.parent_key() != earlier.fact.parent_key()
        && call.fact.head.start_ns < earlier.fact.head.end_ns
}

/// Where in `after` a failed call was run again, although the model asked for it only once. Ids may repeat, so
/// that takes the request or, if it was lost, a later prompt.
fn retry_of(failed: &Step, before: &[Step], after: &[Step]) -> Option<usize> {
    let times_in =
        |calls: &[Request]| calls.iter().filter(|call| call.call_id == failed.fact.part(Part::CallId)).count();
    let times_asked = |step: &Step| if let Kind::Model(model) = &step.row.kind { times_in(model.requested) } else { 0 };
    let times_listed = |step: &Step| if let Kind::Model(model) = &step.row.kind { times_in(model.history) } else { 0 };
    let mut counts = before.iter().rev().map(times_asked).chain(after.iter().take(SEARCHED_STEPS).map(times_listed));
    let is_retry = |later: &Step| {
        are_alike(failed, later)
            && later.fact.parent_key() == failed.fact.parent_key()
            && later.fact.head.start_ns >= failed.fact.head.end_ns
    };
    // A producer that numbers its calls has counted each attempt.
    if failed.fact.has(traits::HAS_SEQ) || counts.find(|times| *times > 0) != Some(1) {
        return None;
    }
    after.iter().take(SEARCHED_STEPS).take_while(|later| times_asked(later) == 0).position(is_retry)
}

/// A prompt is no witness of its own if a later one lists the same calls and more.
fn drop_repeated_histories<'a>(steps: &mut [Step<'a>], arena: &'a Bump) {
    let mut later: ArenaVec<&[Request]> = ArenaVec::new_in(arena);
    for step in steps.iter_mut().rev().filter(|step| !step.is_dropped) {
        let Kind::Model(model @ ModelRow { history: [_, ..], .. }) = &mut step.row.kind else { continue };
        let repeats = |other: &&[Request]| {
            other.len() >= model.history.len()
                && model.history.iter().zip(*other).all(|(own, its)| is_same_call(own, its))
        };
        if !model.closing && later.iter().rev().take(SEARCHED_PROMPTS).any(repeats) {
            model.history = &[];
        } else {
            later.push(model.history);
        }
    }
}
