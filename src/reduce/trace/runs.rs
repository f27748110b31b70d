//! A run within a trace, and what its spans add to its row: conversation, failure and seal.

use super::seal::{Outcome, Seal};
use super::{Placed, Scope, ScopeId, TextId};
use crate::adapter::Role;
use crate::reduce::extract::known_time;
use crate::reduce::fact::{Fact, Part, traits};
use crate::row::{Ids, Kind, Row, RunRow, Status, WholeBy};
use std::collections::BTreeMap;

/// An index into a trace's runs.
pub type RunIndex = u32;

/// What is remembered of a run.
#[derive(Default)]
pub struct PlacedRun {
    pub id: TextId,
    /// The span at which it starts, unless that is lost.
    pub span_id: TextId,
    /// Whether anything shows it to be more than a health check.
    pub is_run: bool,
    /// Packed.
    pub unwritten_row: Option<Box<[u8]>>,
    /// The conversation of its earliest span that names one, and that span's start.
    pub conversation: Option<(TextId, u64)>,
    /// Its latest step outside of any call.
    pub last_step: Option<LastStep>,
    /// The call rows that lie under it.
    pub calls: u64,
    /// Its row is out, and tells of no failure.
    pub is_written_as_sound: bool,
    pub sealed: Option<Box<Sealed>>,
}

/// A run ended as its last step did: a failure before that was recovered from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LastStep {
    pub start_ns: u64,
    /// Whether the agent that took it failed.
    pub has_crashed: bool,
}

/// The seal on the span at which a run starts.
pub struct Sealed {
    pub seal: Seal,
    /// The scope of that span.
    pub scope: ScopeId,
    /// The nearest run above whose seal counts these spans too.
    pub outer: Option<RunIndex>,
    /// Some row of the run is of a span that the seal does not count, as from another process.
    pub has_uncounted_rows: bool,
}

impl PlacedRun {
    pub fn has_crashed(&self) -> bool {
        self.last_step.is_some_and(|step| step.has_crashed)
    }

    /// Whether its seal counts a span that has not arrived.
    pub fn is_short(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.seal.outcome() == Outcome::Short)
    }

    /// Whether its seal shows that nothing under it was lost.
    pub fn is_whole(&self) -> bool {
        self.sealed.as_ref().is_some_and(|sealed| sealed.seal.outcome() == Outcome::Met && !sealed.has_uncounted_rows)
    }
}

impl Placed {
    fn run_mut(&mut self, scope: ScopeId) -> &mut PlacedRun {
        &mut self.runs[self.scopes[scope as usize].run as usize]
    }

    pub(super) fn add_run(&mut self, id: &[u8], span_id: &[u8]) -> u32 {
        let run = PlacedRun { id: self.add_text(id), span_id: self.add_text(span_id), ..PlacedRun::default() };
        self.runs.push(run);
        self.runs.len() as u32 - 1
    }

    pub(super) fn run_row(&self, scope: ScopeId, fact: &Fact) -> Box<[u8]> {
        let ids = Ids { trace_id: fact.part(Part::TraceId), span_id: fact.part(Part::SpanId), ..Ids::default() };
        let run = RunRow {
            name: fact.part(Part::Name),
            status: Some(fact.status()),
            start_ns: known_time(fact.head.start_ns),
            end_ns: known_time(fact.head.end_ns),
            passed: fact.has(traits::PASSED_TEST | traits::FAILED_TEST).then(|| fact.has(traits::PASSED_TEST)),
            ..RunRow::default()
        };
        let mut row = Row { columns: fact.part(Part::Fields), ..Row::new(ids, Kind::Run(run)) };
        self.locate(&mut row, scope);
        let mut out = Vec::with_capacity(256);
        row.pack(&mut out);
        out.into()
    }

    /// Counts a span of `scope` towards its run and the seals above it.
    #[inline(always)]
    pub(super) fn add_to_run(&mut self, scope: ScopeId, fact: &Fact) {
        let scope = &self.scopes[scope as usize];
        let start_ns = fact.head.start_ns;
        let has_row = fact.is(Role::Tool) || fact.is(Role::Model);
        let run = &mut self.runs[scope.run as usize];
        if !scope.conversation.is_empty() && run.conversation.is_none_or(|(_, earliest)| start_ns < earliest) {
            run.conversation = Some((scope.conversation, start_ns));
        }
        // A turn in which the model called nothing is still a turn of its conversation.
        run.is_run |= fact.is(Role::Model) && !scope.conversation.is_empty();
        let has_crashed = scope.has_crashed || scope.is_in_failed_step;
        // A failed span around a call may only be its wrapper. If it is more, the request before the call shows it.
        let may_be_wrapped = fact.is(Role::Tool) && scope.is_in_failed_step && !scope.has_crashed;
        if !scope.is_in_call && !may_be_wrapped && (has_row || fact.is(Role::Agent)) {
            run.last_step = run.last_step.max(Some(LastStep { start_ns, has_crashed }));
        }
        if run.sealed.is_some() || scope.sealed_by.is_some() {
            self.add_to_seals(*scope, fact);
        }
    }

    fn add_to_seals(&mut self, scope: Scope, fact: &Fact) {
        // A call that another process tells of again adds no row.
        let adds_row = fact.is(Role::Model) || fact.is(Role::Tool) && !self.is_seen_again(&scope, fact);
        if let Some(sealed) = &mut self.runs[scope.run as usize].sealed {
            sealed.has_uncounted_rows |= adds_row && scope.sealed_by != Some(scope.run);
        }
        let is_span = !(fact.is(Role::Tool) && fact.has(traits::CALLS_ARE_REQUESTS));
        let mut sealed_by = scope.sealed_by.filter(|_| is_span);
        while let Some(sealed) = sealed_by.and_then(|run| self.runs[run as usize].sealed.as_mut()) {
            sealed.seal.add(fact.part(Part::SpanId));
            sealed_by = sealed.outer;
        }
    }

    /// Notes that `scope` belongs to a run, and not to a health check.
    #[inline]
    pub fn mark_as_run(&mut self, scope: ScopeId) {
        self.run_mut(scope).is_run = true;
    }

    /// Takes back a call of the run around `scope` that turned out to need no row.
    pub fn uncount_call(&mut self, scope: ScopeId) {
        self.run_mut(scope).calls -= 1;
    }

    /// The packed row of the run around `scope`, if it is due and not yet written. One that is short of
    /// its seal waits for late spans.
    pub fn take_run_row(&mut self, scope: ScopeId) -> Option<Box<[u8]>> {
        let run = self.run_mut(scope);
        let is_due = run.is_run && run.unwritten_row.is_some() && !run.is_short();
        run.unwritten_row.take_if(|_| is_due)
    }

    /// Gives the row of the run around `scope` what the spans beneath it have shown.
    pub fn complete_run_row<'a>(&'a self, row: &mut Row<'a>, scope: ScopeId) {
        let run = self.run_of(scope);
        row.ids.conversation = run.conversation.map_or(&[], |(text, _)| self.text(text));
        let Kind::Run(fields) = &mut row.kind else { return };
        if run.has_crashed() {
            fields.status = Some(Status::Error);
        }
        if run.is_whole() {
            fields.whole_by = Some(WholeBy::Seal);
            fields.calls = Some(run.calls);
        }
    }

    /// Notes that the row of the run around `scope` was written, and with no failure.
    pub fn mark_as_sound(&mut self, scope: ScopeId) {
        self.run_mut(scope).is_written_as_sound = true;
    }

    /// Whether the run around `scope` has crashed since its row was written without saying so.
    pub fn take_late_crash(&mut self, scope: ScopeId) -> bool {
        let run = self.run_mut(scope);
        run.has_crashed() && std::mem::take(&mut run.is_written_as_sound)
    }

    /// Whether some run is short of its seal.
    pub fn is_short_of_seal(&self) -> bool {
        self.runs.iter().any(PlacedRun::is_short)
    }

    /// A scope of each run whose seal counts the spans of `scope`.
    pub fn sealed_scopes(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        let sealed = |run: Option<RunIndex>| self.runs[run? as usize].sealed.as_deref();
        std::iter::successors(sealed(self.scope(scope).sealed_by), move |inner| sealed(inner.outer)).map(|it| it.scope)
    }

    /// Stops waiting for sealed spans. Returns a scope of each run that one of them may have belonged to.
    pub fn give_up_on_seals(&mut self) -> Vec<ScopeId> {
        let mut doubted = BTreeMap::new();
        for (scope, id) in self.scopes.iter().zip(0..) {
            let outer = |run: &RunIndex| self.runs[*run as usize].sealed.as_ref()?.outer;
            let mut sealed_runs = std::iter::successors(scope.sealed_by, outer).map(|run| &self.runs[run as usize]);
            if !self.runs[scope.run as usize].is_whole() && sealed_runs.any(PlacedRun::is_short) {
                doubted.entry(scope.run).or_insert(id);
            }
        }
        self.runs.iter_mut().filter(|run| run.is_short()).for_each(|run| run.sealed = None);
        doubted.into_values().collect()
    }
}
