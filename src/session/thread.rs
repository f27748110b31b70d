//! One agent's part of a session, as one source tells it: calls paired with their results, and
//! grouped by the reply that asked for them.
//!
//! Providers reuse call ids, so an id alone never makes two calls one: their times must agree too.

use super::event::{Call, CallOutcome, End, Event, Extent, Header, Reply, Tokens, first_text};
use super::evidence::{Evidence, Loss};
use foldhash::{HashMap, HashSet};
use std::collections::VecDeque;

/// A reply, with the calls that it asked for.
#[derive(Default)]
pub struct Turn<'a> {
    pub reply: Reply<'a>,
    /// Whether a record told of the reply itself, and not only of its calls.
    is_told: bool,
    /// Indexes into the thread's calls.
    pub calls: Vec<usize>,
}

/// The time, the name and the arguments of a call that is over.
type Answer<'a> = (u64, &'a [u8], &'a [u8]);

/// One thread.
#[derive(Default)]
pub struct Thread<'a> {
    pub source: &'a [u8],
    pub id: &'a [u8],
    pub agent: &'a [u8],
    pub model: &'a [u8],
    pub is_sketch: bool,
    pub calls: Vec<Call<'a>>,
    pub turns: Vec<Turn<'a>>,
    pub evidence: Evidence,
    /// The first and the last time of any event.
    pub times: Option<(u64, u64)>,
    has_stray_result: bool,
    latest_call_by_id: HashMap<&'a [u8], usize>,
    /// The calls that have no result yet, oldest first.
    unanswered: VecDeque<usize>,
    /// The requests that a record with no id answered, by which to know that record if it comes again.
    answered_without_id: HashMap<Answer<'a>, usize>,
    turn_by_id: HashMap<&'a [u8], usize>,
    /// The times of the replies that have no id.
    reply_times: HashSet<u64>,
    /// The turn that a call joins if it names none. A result or a prompt closes it.
    open_turn: Option<usize>,
}

impl<'a> Thread<'a> {
    /// Takes the header of one of the thread's records.
    pub fn enter(&mut self, header: &Header<'a>) {
        self.source = header.source;
        self.id = header.thread;
        self.agent = first_text(self.agent, header.agent);
        self.model = first_text(header.model, self.model);
        self.is_sketch |= header.is_sketch;
        self.evidence.is_enclosed |= header.extent.is_enclosed();
        self.evidence.marks_start |= header.marks_start || header.id.is_empty() && header.extent == Extent::Part;
        self.evidence.marks_end |= header.marks_end;
    }

    /// Takes an event.
    pub fn note(&mut self, event: &Event<'a>) {
        match *event {
            Event::Prompt { time } => {
                self.open_turn = None;
                self.note_activity(time);
            }
            Event::Reply(reply) => self.note_reply(reply),
            Event::Call(call) => self.note_call(call),
            Event::Result { id, name, outcome } => self.note_result(id, name, outcome),
            Event::End(end) => self.note_end(end),
            _ => self.evidence.note(event),
        }
    }

    /// The signs of loss, but for calls with no result, which another source may have.
    pub fn losses(&self) -> impl Iterator<Item = Loss> {
        let stray = self.has_stray_result.then_some(Loss::missing("a result has no call"));
        self.evidence.losses().chain(stray)
    }

    fn note_time(&mut self, time: Option<u64>) {
        if let Some(time) = time {
            let (first, last) = self.times.unwrap_or((time, time));
            self.times = Some((first.min(time), last.max(time)));
        }
    }

    fn note_activity(&mut self, time: Option<u64>) {
        self.note_time(time);
        self.evidence.advance(time, None);
    }

    fn new_turn(&mut self) -> usize {
        self.turns.push(Turn::default());
        self.turns.len() - 1
    }

    fn turn_named(&mut self, id: &'a [u8]) -> usize {
        let index = self.turn_by_id.get(id).copied().unwrap_or_else(|| self.new_turn());
        self.turn_by_id.insert(id, index);
        self.turns[index].reply.id = id;
        index
    }

    fn note_reply(&mut self, reply: Reply<'a>) {
        if reply.id.is_empty() && reply.end.is_some_and(|time| !self.reply_times.insert(time)) {
            return;
        }
        self.note_time(reply.start);
        self.note_activity(reply.end);
        // Some producers write a reply after the calls in it.
        let untold =
            self.open_turn.filter(|&index| !self.turns[index].is_told && self.turns[index].reply.id.is_empty());
        let index = match untold {
            Some(index) => index,
            None if reply.id.is_empty() => self.new_turn(),
            None => self.turn_named(reply.id),
        };
        let turn = &mut self.turns[index];
        let earlier = turn.reply;
        turn.reply = Reply {
            model: first_text(reply.model, self.model),
            start: earlier.start.into_iter().chain(reply.start).min(),
            end: earlier.end.max(reply.end),
            tokens: Tokens {
                input: reply.tokens.input.or(earlier.tokens.input),
                output: reply.tokens.output.or(earlier.tokens.output),
            },
            ..reply
        };
        turn.is_told = true;
        self.open_turn = Some(index);
    }

    fn note_call(&mut self, call: Call<'a>) {
        self.note_time(call.start);
        self.note_activity(call.end().or(call.start));
        let index = self.same_call(&call).unwrap_or_else(|| self.add_call(call));
        self.calls[index].learn(&call);
        if call.id.is_empty()
            && !self.calls[index].id.is_empty()
            && let (Some(end), Ok(args)) = (call.end(), call.args)
        {
            self.answered_without_id.insert((end, call.name, args), index);
        }
        if call.outcome.is_some() {
            self.mark_answered(index);
        }
    }

    /// The call that `call` tells of again.
    fn same_call(&self, call: &Call<'a>) -> Option<usize> {
        if call.id.is_empty() {
            // A call that is over answers the request for it.
            call.outcome?;
            let mut named = self.unanswered.iter().copied().filter(|&index| self.calls[index].name == call.name);
            let exact = named.clone().find(|&index| self.calls[index].args == call.args);
            let repeated = || self.answered_without_id.get(&(call.end()?, call.name, call.args.ok()?)).copied();
            return exact.or_else(repeated).or(named.next());
        }
        let index = *self.latest_call_by_id.get(call.id)?;
        let known = &self.calls[index];
        let is_same = match known.outcome {
            None => call.outcome.is_some() || call.start.is_some() && !contradicts(known, call),
            Some(outcome) => call.start.is_some() && call.start <= outcome.time && !contradicts(known, call),
        };
        is_same.then_some(index)
    }

    fn add_call(&mut self, call: Call<'a>) -> usize {
        let index = self.calls.len();
        self.calls.push(call);
        self.latest_call_by_id.insert(call.id, index);
        self.unanswered.push_back(index);
        let turn = match self.open_turn {
            _ if !call.reply.is_empty() => self.turn_named(call.reply),
            Some(turn) => turn,
            // Nothing shows which reply asked for it.
            None if call.outcome.is_some() => return index,
            None => self.new_turn(),
        };
        self.open_turn = Some(turn);
        let turn = &mut self.turns[turn];
        turn.calls.push(index);
        if !turn.is_told {
            turn.reply.start = turn.reply.start.or(call.start);
            turn.reply.end = turn.reply.start;
        }
        index
    }

    fn mark_answered(&mut self, index: usize) {
        if let Some(at) = self.unanswered.iter().position(|&open| open == index) {
            self.unanswered.remove(at);
            self.open_turn = None;
        }
    }

    fn note_result(&mut self, id: &[u8], name: &[u8], outcome: CallOutcome<'a>) {
        self.note_activity(outcome.time);
        let answers = |call: &Call| {
            if id.is_empty() || call.id.is_empty() { name.is_empty() || name == call.name } else { id == call.id }
        };
        let waiting = self.unanswered.iter().copied().find(|&index| answers(&self.calls[index]));
        // Only a stream of timed records repeats itself. In a list, a second result means a lost call.
        let repeated = || self.latest_call_by_id.get(id).copied().filter(|_| outcome.time.is_some());
        match waiting.or_else(repeated) {
            Some(index) => {
                self.calls[index].finish(outcome);
                self.mark_answered(index);
            }
            None => self.has_stray_result = true,
        }
    }

    fn note_end(&mut self, end: End) {
        self.note_time(end.time);
        // A closing record need not repeat that the last turn failed.
        let has_failed = end.has_failed || self.evidence.end.is_some_and(|earlier| earlier.has_failed);
        self.evidence.advance(end.time, Some(End { has_failed, ..end }));
        if end.tokens.input.or(end.tokens.output).is_some() {
            let last = self.turns.len().checked_sub(1).unwrap_or_else(|| self.new_turn());
            let tokens = &mut self.turns[last].reply.tokens;
            tokens.input = end.tokens.input.or(tokens.input);
            tokens.output = end.tokens.output.or(tokens.output);
        }
    }
}

/// Whether two accounts cannot be of one call.
pub fn contradicts(one: &Call, other: &Call) -> bool {
    let has_other_name = !one.name.is_empty() && !other.name.is_empty() && one.name != other.name;
    has_other_name || matches!((one.args, other.args), (Ok(one), Ok(other)) if one != other)
}
