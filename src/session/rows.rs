//! The rows of a session.
//!
//! A session is one run. If spans tell of it too, their run is that run, and what only the other
//! sources know is written under it. Call ids are made unique, so that a reply names exactly its own calls.

use super::account::{Session, SpanRow, is_output};
use super::event::{Call, first_text};
use super::thread::{Thread, Turn};
use crate::row::{CallRow, GapRow, Ids, Json, Kind, ModelRow, Request, Row, RunRow, Status, WholeBy};
use crate::sink::Sink;
use bumpalo::Bump;
use foldhash::HashSet;
use std::collections::BTreeMap;

/// The span id of a session's run row. Calls and replies count on from it.
const RUN_SPAN: u64 = 1;

/// Counts over the sessions that were written.
#[derive(Default)]
pub struct Summary {
    pub runs: u64,
    /// The calls that have no span.
    pub calls: u64,
    /// The calls of spans that got their arguments from another source.
    pub completed_spans: u64,
    /// The calls with no span and unknown arguments, by the hint that their adapter gave.
    pub unknown_args: BTreeMap<String, u64>,
}

impl Summary {
    /// What the user should know about calls that cannot be compared.
    pub fn advice(&self) -> impl Iterator<Item = String> {
        self.unknown_args.iter().map(|(hint, count)| {
            let hint = if hint.is_empty() { String::new() } else { format!(". To get them, {hint}") };
            format!("{count} call(s) have arguments that are absent, hidden or cut, which tg-diff cannot verify{hint}")
        })
    }

    /// A line for `--explain`, if there were sessions.
    pub fn explain(&self) -> Option<String> {
        let Self { runs, calls, .. } = self;
        (runs + calls > 0).then(|| format!("from logs and transcripts: {runs} run(s), {calls} call(s)"))
    }
}

/// A row that is to be made.
#[derive(Clone, Copy)]
enum Step<'s, 'a> {
    Call(usize),
    Reply { turn: &'s Turn<'a>, thread: &'s Thread<'a>, places: &'s [usize] },
}

struct Writer<'w, 'a> {
    session: &'w Session<'a>,
    /// The ids of the session's own run row.
    own: Ids<'a>,
    /// The ids of its spans' run rows, by their start.
    span_runs: Vec<(Option<u64>, Ids<'a>)>,
    call_ids: Vec<&'a [u8]>,
    sink: &'w mut dyn Sink,
    summary: &'w mut Summary,
    arena: &'a Bump,
}

/// Writes the rows of a session.
pub fn write<'a>(
    session: &Session<'a>,
    id: &'a [u8],
    conversation: &'a [u8],
    sink: &mut dyn Sink,
    summary: &mut Summary,
    arena: &'a Bump,
) {
    let run_id = first_text(session.labels.run_id, id);
    let own = Ids { run_id, case: session.labels.case, conversation, trace_id: id, span_id: span_id(RUN_SPAN, arena) };
    let start_of = |row: &Row| if let Kind::Run(run) = row.kind { run.start_ns } else { None };
    let mut span_runs: Vec<_> = session.span_runs.iter().map(|run| (start_of(&run.row), run.row.ids)).collect();
    span_runs.sort_by_key(|(start, _)| *start);
    let mut writer = Writer { session, own, span_runs, call_ids: unique_ids(session, arena), sink, summary, arena };
    writer.write_waiting_calls();
    let calls = writer.write_steps();
    writer.write_gaps();
    writer.write_runs(calls);
}

fn span_id(number: u64, arena: &Bump) -> &[u8] {
    crate::span::id_from_bytes(&number.to_be_bytes(), arena)
}

fn json(text: &[u8]) -> Json<'_> {
    if text.is_empty() { Json::Absent } else { Json::Written(text) }
}

/// An id for each call. One that is missing or was used before gets the call's number.
fn unique_ids<'a>(session: &Session<'a>, arena: &'a Bump) -> Vec<&'a [u8]> {
    let mut used = HashSet::default();
    let mut ids = Vec::with_capacity(session.calls.len());
    for (index, merged) in session.calls.iter().enumerate() {
        let id = merged.call.id;
        let is_unique = !id.is_empty() && used.insert(id);
        let numbered = || &*arena.alloc_slice_copy(&[id, format!("#{}", index + 1).as_bytes()].concat());
        ids.push(if is_unique || index < session.span_calls.len() { id } else { numbered() });
    }
    ids
}

impl<'w, 'a> Writer<'w, 'a> {
    fn emit(&mut self, ids: Ids<'a>, kind: Kind<'a>) {
        let columns = if let Kind::Gap(_) = kind { &[] } else { self.session.labels.columns };
        self.sink.row(&Row { columns, ..Row::new(ids, kind) }, &[], self.arena);
    }

    /// The ids of the run row that something at this time lies under.
    fn run_at(&self, time: Option<u64>) -> Ids<'a> {
        let started = self.span_runs.partition_point(|(start, _)| *start <= time);
        self.span_runs.get(started.saturating_sub(1)).map_or(self.own, |(_, ids)| *ids)
    }

    /// Writes the calls of spans that waited for their arguments, whether those came or not.
    fn write_waiting_calls(&mut self) {
        for (span, merged) in self.session.span_calls.iter().zip(&self.session.calls) {
            let SpanRow { mut row, is_written: false } = *span else { continue };
            if let Kind::Call(call) = &mut row.kind {
                let outcome = merged.call.outcome.unwrap_or_default();
                self.summary.completed_spans += u64::from(merged.call.args.is_ok());
                call.args = json(merged.call.args.unwrap_or_default());
                call.args_state = merged.call.args.err();
                call.status = Some(outcome.status);
                if call.result.is_absent() {
                    call.result = json(outcome.result);
                }
            }
            self.sink.row(&row, &[], self.arena);
        }
    }

    /// The replies and the calls that have no span, each call after the reply that asked for it.
    fn steps(&self) -> Vec<Step<'w, 'a>> {
        let session = self.session;
        let mut is_due: Vec<bool> = session.calls.iter().map(|merged| !is_output(&merged.call)).collect();
        is_due[..session.span_calls.len()].fill(false);
        let mut steps = Vec::new();
        for placed in session.best_threads().filter(|_| !session.has_span_replies) {
            let mut next = 0;
            for turn in &placed.thread.turns {
                steps.push(Step::Reply { turn, thread: &placed.thread, places: &placed.places });
                let end = turn.calls.last().map_or(next, |last| next.max(last + 1));
                for &place in &placed.places[next..end] {
                    steps.extend(std::mem::take(&mut is_due[place]).then_some(Step::Call(place)));
                }
                next = end;
            }
        }
        steps.extend((0..is_due.len()).filter(|&place| is_due[place]).map(Step::Call));
        steps
    }

    fn start_of(&self, step: &Step) -> Option<u64> {
        match step {
            Step::Call(place) => self.session.calls[*place].call.start,
            Step::Reply { turn, .. } => turn.reply.start,
        }
    }

    /// Writes the steps, and returns how many were calls.
    fn write_steps(&mut self) -> u64 {
        let mut steps = self.steps();
        let has_times = self.session.calls.iter().all(|merged| merged.call.start.is_some());
        if has_times {
            steps.sort_by_key(|step| self.start_of(step).unwrap_or(u64::MAX));
        }
        let mut calls: i64 = 0;
        for (step, number) in steps.into_iter().zip(RUN_SPAN + 1..) {
            let run = self.run_at(self.start_of(&step));
            let kind = match step {
                Step::Call(place) => {
                    calls += 1;
                    let seq = (!has_times).then_some(calls);
                    Kind::Call(CallRow { seq, run_span_id: run.span_id, ..self.call_row(place) })
                }
                Step::Reply { turn, thread, places } => {
                    Kind::Model(ModelRow { run_span_id: run.span_id, ..self.model_row(turn, thread, places) })
                }
            };
            self.emit(Ids { span_id: span_id(number, self.arena), ..run }, kind);
        }
        self.summary.calls += calls.unsigned_abs();
        calls.unsigned_abs()
    }

    fn call_row(&mut self, place: usize) -> CallRow<'a> {
        let merged = &self.session.calls[place];
        let Call { name, args, hint, start, outcome, .. } = merged.call;
        let outcome = outcome.unwrap_or_default();
        if args.is_err() {
            *self.summary.unknown_args.entry(String::from_utf8_lossy(hint).into()).or_default() += 1;
        }
        CallRow {
            name: first_text(name, b"(unnamed)"),
            args: json(args.unwrap_or_default()),
            args_state: args.err(),
            start_ns: start,
            end_ns: outcome.time.max(start),
            call_id: self.call_ids[place],
            result: json(outcome.result),
            agent: merged.agent,
            status: Some(outcome.status),
            ..CallRow::default()
        }
    }

    fn model_row(&self, turn: &Turn<'a>, thread: &Thread<'a>, places: &[usize]) -> ModelRow<'a> {
        let request = |&index: &usize| {
            let place = places[index];
            Request { name: self.session.calls[place].call.name, call_id: self.call_ids[place], kind: None }
        };
        ModelRow {
            model: first_text(turn.reply.model, thread.model),
            request_id: turn.reply.id,
            start_ns: turn.reply.start,
            end_ns: turn.reply.end,
            input_tokens: turn.reply.tokens.input,
            output_tokens: turn.reply.tokens.output,
            requested: self.arena.alloc_slice_fill_iter(turn.calls.iter().map(request)),
            agent: thread.agent,
            status: turn.reply.has_failed.then_some(Status::Error),
            ..ModelRow::default()
        }
    }

    fn write_gaps(&mut self) {
        if self.session.losses.is_empty() {
            return;
        }
        // Readers join the traces that have no run id of their own, so one gap serves them all.
        let mut seen = HashSet::default();
        let mut runs: Vec<Ids> = self.span_runs.iter().map(|(_, ids)| *ids).collect();
        runs.retain(|ids| seen.insert((ids.case, Some(ids.run_id).filter(|id| *id != ids.trace_id))));
        runs.extend(runs.is_empty().then_some(self.own));
        for run in runs {
            for loss in &self.session.losses {
                let gap = GapRow { detail: loss.detail.as_bytes(), ..GapRow::new(loss.reason) };
                self.emit(Ids { span_id: &[], ..run }, Kind::Gap(gap));
            }
        }
    }

    fn write_runs(&mut self, calls: u64) {
        let session = self.session;
        for waiting in session.span_runs.iter().filter(|run| !run.is_written) {
            self.sink.row(&waiting.row, &[], self.arena);
        }
        let threads = || session.threads.iter().map(|placed| &placed.thread);
        let has_own_story = threads().any(|thread| !thread.evidence.is_idle());
        if !session.span_runs.is_empty() || !has_own_story {
            return;
        }
        let ends = || threads().filter(|thread| thread.id.is_empty()).filter_map(|thread| thread.evidence.end);
        let is_whole = session.span_calls.is_empty() && session.is_whole();
        let run = RunRow {
            name: session.labels.name,
            status: Some(if ends().any(|end| end.has_failed) { Status::Error } else { Status::Unset }),
            start_ns: threads().filter_map(|thread| thread.times).map(|(first, _)| first).min(),
            end_ns: threads().filter_map(|thread| thread.times).map(|(_, last)| last).max(),
            passed: session.labels.passed,
            whole_by: is_whole.then_some(WholeBy::Transcript),
            calls: is_whole.then_some(calls),
            ..RunRow::default()
        };
        self.summary.runs += 1;
        self.emit(self.own, Kind::Run(run));
    }
}
