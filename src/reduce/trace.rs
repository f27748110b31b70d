//! What is remembered of one trace: a few bytes for each placed span, enough to treat a late
//! arrival like a punctual one.

mod calls;
mod runs;
mod seal;
mod seen;

pub use seen::{Seen, SeenSpans};

use super::fact::{Fact, Part, traits};
use super::keys::ByKey;
use super::prompts::TracePrompts;
use super::turns::Turns;
use crate::adapter::Role;
use crate::row::{GapRow, Ids, Kind, Row, Status};
use crate::waiting::Siblings;
use calls::PlacedCall;
use indexmap::IndexMap;
use runs::{PlacedRun, RunIndex, Sealed};
use seal::Seal;
use std::collections::HashMap;

/// An index into a trace's scopes.
pub type ScopeId = u32;

/// A range of a trace's texts.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TextId(u32, u32);

impl TextId {
    fn is_empty(self) -> bool {
        self.0 == self.1
    }
}

/// Where a run id or a case came from. A later source wins over an earlier one further down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    #[default]
    Trace,
    Resource,
    Span,
}

/// What the spans beneath a span inherit.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Scope {
    run: RunIndex,
    run_source: Source,
    case: TextId,
    case_source: Source,
    /// The nearest call above, unless a model span lies between.
    call: Option<u32>,
    /// That of the outermost span above that has one.
    conversation: TextId,
    agent: TextId,
    /// The nearest run whose seal counts the spans here.
    sealed_by: Option<RunIndex>,
    /// Whether any call lies above.
    is_in_call: bool,
    /// Whether the parent is the run's own span and no agent's, as a test's or a job's is.
    is_under_harness: bool,
    /// Whether an agent above failed.
    has_crashed: bool,
    /// Whether the span above that lies right under the harness failed.
    is_in_failed_step: bool,
    /// Whether a model span above has counted the tokens.
    pub has_counted_tokens: bool,
    pub gives_output: bool,
    /// The model spans above whose requests stand for calls. Past the first, they tell of the same reply.
    pub asking_models: u8,
}

/// The placed part of a trace.
#[derive(Default)]
pub struct Placed {
    pub seen: SeenSpans,
    scopes: Vec<Scope>,
    calls: Vec<PlacedCall>,
    runs: Vec<PlacedRun>,
    texts: Vec<u8>,
    trace_id: TextId,
    /// The scope beneath the last model span.
    last_request: ScopeId,
    pub turns: Turns,
}

/// A placed call whose request has not arrived, packed.
pub type Deferred = (Box<[u8]>, ScopeId);

/// The two halves of arguments that a framework splits between a call and the request for it.
#[derive(Default)]
pub struct SplitArgs {
    /// By call id.
    pub omitted: HashMap<u64, Box<[u8]>, ByKey>,
    /// By call id.
    pub deferred: IndexMap<u64, Vec<Deferred>, ByKey>,
}

/// One trace.
#[derive(Default)]
pub struct Trace {
    /// Its rank by first appearance, so that output does not depend on hashing.
    pub rank: u64,
    /// By the key of the missing parent.
    pub waiting: IndexMap<u64, Siblings, ByKey>,
    pub placed: Option<Box<Placed>>,
    pub split_args: Option<Box<SplitArgs>>,
    pub prompts: Option<Box<TracePrompts>>,
}

impl Trace {
    /// The spans that wait for a parent.
    #[inline]
    pub fn children_of(&mut self, parent: u64) -> &mut Siblings {
        // Most traces wait for one parent, and many may wait at once.
        if self.waiting.capacity() == 0 {
            self.waiting.reserve_exact(1);
        }
        let index = self.waiting.get_index_of(&parent);
        let index = index.unwrap_or_else(|| self.waiting.insert_full(parent, Siblings::default()).0);
        &mut self.waiting[index]
    }
}

impl Placed {
    /// Notes the id of the trace, from any of its spans.
    pub fn name_trace(&mut self, span: &Fact) {
        if self.trace_id.is_empty() {
            self.trace_id = self.add_text(span.part(Part::TraceId));
        }
    }

    /// Gives back spare room, which the next trace can use in place of fresh memory.
    pub fn shrink(&mut self) {
        self.scopes.shrink_to_fit();
        self.calls.shrink_to_fit();
        self.runs.shrink_to_fit();
    }

    /// The bytes that this takes, roughly.
    pub fn size(&self) -> usize {
        size_of::<(Self, Trace, [u128; 12])>()
            + self.seen.size()
            + self.scopes.capacity() * size_of::<Scope>()
            + self.calls.capacity() * size_of::<PlacedCall>()
            + self.runs.capacity() * (size_of::<PlacedRun>() + 48)
            + self.texts.capacity()
            + self.turns.size()
    }

    fn text(&self, TextId(start, end): TextId) -> &[u8] {
        &self.texts[start as usize..end as usize]
    }

    fn add_text(&mut self, text: &[u8]) -> TextId {
        let start = self.texts.len() as u32;
        self.texts.extend_from_slice(text);
        TextId(start, self.texts.len() as u32)
    }

    fn add_scope(&mut self, scope: Scope) -> ScopeId {
        self.scopes.push(scope);
        self.scopes.len() as ScopeId - 1
    }

    fn run_of(&self, scope: ScopeId) -> &PlacedRun {
        &self.runs[self.scopes[scope as usize].run as usize]
    }

    pub fn run_id(&self, scope: ScopeId) -> &[u8] {
        self.text(self.run_of(scope).id)
    }

    pub fn run_span_id(&self, scope: ScopeId) -> &[u8] {
        self.text(self.run_of(scope).span_id)
    }

    /// The ids of the runs so far.
    pub fn run_ids(&self) -> impl Iterator<Item = &[u8]> {
        self.runs.iter().filter(|run| run.is_run).map(|run| self.text(run.id))
    }

    pub fn scope(&self, scope: ScopeId) -> &Scope {
        &self.scopes[scope as usize]
    }

    /// Gives a row what it inherits from `scope`.
    #[inline]
    pub fn locate<'a>(&'a self, row: &mut Row<'a>, scope: ScopeId) {
        row.ids.run_id = self.run_id(scope);
        let Scope { case, conversation, agent, .. } = *self.scope(scope);
        row.ids.case = self.text(case);
        row.ids.conversation = self.text(conversation);
        match &mut row.kind {
            Kind::Call(call) => {
                call.run_span_id = self.run_span_id(scope);
                call.agent = self.text(agent);
            }
            Kind::Model(model) => {
                model.run_span_id = self.run_span_id(scope);
                model.agent = self.text(agent);
            }
            _ => {}
        }
    }

    /// A gap for the run around `scope`, which is a run from then on.
    pub fn gap_row<'a>(&'a mut self, scope: ScopeId, gap: GapRow<'a>) -> Row<'a> {
        self.mark_as_run(scope);
        let mut row = Row::new(Ids { trace_id: self.text(self.trace_id), ..Ids::default() }, Kind::Gap(gap));
        self.locate(&mut row, scope);
        row
    }

    /// Where the id of the run around `scope` came from.
    pub fn run_source(&self, scope: ScopeId) -> Source {
        self.scope(scope).run_source
    }

    /// The scope of a span once its conversation, agent, failure and seal count.
    #[inline]
    pub fn enter_span(&mut self, outer: ScopeId, fact: &Fact, starts_run: bool) -> ScopeId {
        if fact.is_plain() && !starts_run && !self.scope(outer).is_under_harness {
            self.add_to_run(outer, fact);
            return outer;
        }
        self.enter_telling_span(outer, fact, starts_run)
    }

    fn enter_telling_span(&mut self, outer: ScopeId, fact: &Fact, starts_run: bool) -> ScopeId {
        let above = *self.scope(outer);
        let mut scope = above;
        if let own @ [_, ..] = fact.part(Part::Conversation)
            && scope.conversation.is_empty()
        {
            scope.conversation = self.add_text(own);
        }
        if let own @ [_, ..] = fact.part(Part::Agent)
            && own != self.text(scope.agent)
        {
            scope.agent = self.add_text(own);
        }
        let has_failed = fact.status() == Status::Error && !fact.has(traits::IS_PAUSED);
        scope.has_crashed |= has_failed && fact.is(Role::Agent);
        scope.is_in_failed_step |= has_failed && above.is_under_harness;
        scope.is_under_harness = starts_run && !fact.is(Role::Agent);
        scope.gives_output |= fact.has(traits::GIVES_OUTPUT);
        if fact.has(traits::HAS_REMOTE_PARENT) {
            scope.sealed_by = None;
        }
        if starts_run && let Some(seal) = Seal::new(fact.part(Part::Seal)) {
            let own_scope = self.scopes.len() as ScopeId;
            let sealed = Sealed { seal, scope: own_scope, outer: scope.sealed_by, has_uncounted_rows: false };
            self.runs[scope.run as usize].sealed = Some(Box::new(sealed));
            scope.sealed_by = Some(scope.run);
        }
        let inner = if scope == above { outer } else { self.add_scope(scope) };
        self.add_to_run(inner, fact);
        inner
    }

    /// The scope for spans whose parent is lost, under the run `id`.
    pub fn scope_for_orphans(&mut self, id: &[u8], run_source: Source) -> ScopeId {
        let mut named = self.runs.iter().zip(0..).filter(|(run, _)| self.text(run.id) == id).map(|(_, index)| index);
        let run = match (named.next(), named.next()) {
            (Some(only), None) => only,
            _ => self.add_run(id, b""),
        };
        let case = self.scopes.iter().find(|scope| scope.run == run).map(|scope| scope.case).unwrap_or_default();
        self.add_scope(Scope { run, run_source, case, ..Scope::default() })
    }

    /// The scope of a span under `parent`, before its own role counts, and whether a run starts at it.
    #[inline(always)]
    pub fn inherit(&mut self, parent: Option<ScopeId>, fact: &Fact) -> (ScopeId, bool) {
        match parent {
            Some(parent) if fact.is_plain() => (parent, false),
            _ => self.inherit_with_ids(parent, fact),
        }
    }

    fn inherit_with_ids(&mut self, parent: Option<ScopeId>, fact: &Fact) -> (ScopeId, bool) {
        let (run, case) = (own(fact, Part::RunId, Part::DefaultRunId), own(fact, Part::Case, Part::DefaultCase));
        let above = parent.map(|parent| self.scopes[parent as usize]);
        let mut scope = above.unwrap_or_default();
        let mut is_new = above.is_none();
        if case.1 >= scope.case_source.max(Source::Resource)
            && (case.1 != scope.case_source || case.0 != self.text(scope.case))
        {
            (scope.case, scope.case_source, is_new) = (self.add_text(case.0), case.1, true);
        }
        let takes_over = run.1 >= scope.run_source.max(Source::Resource);
        let starts_run = parent.is_none_or(|parent| takes_over && run.0 != self.run_id(parent));
        if takes_over && run.1 != scope.run_source {
            (scope.run_source, is_new) = (run.1, true);
        }
        if starts_run {
            let id = if takes_over { run.0 } else { fact.part(Part::TraceId) };
            scope.run = self.add_run(id, fact.part(Part::SpanId));
            scope.call = None;
            scope.is_in_call = false;
            scope.has_crashed = false;
            scope.is_in_failed_step = false;
        }
        let id = parent.filter(|_| !is_new && !starts_run).unwrap_or_else(|| self.add_scope(scope));
        if starts_run {
            self.runs[scope.run as usize].unwritten_row = Some(self.run_row(id, fact));
        }
        if takes_over || case.1 != Source::Trace {
            self.mark_as_run(id);
        }
        (id, starts_run)
    }

    /// The scope beneath a model span: what it asks for are new calls.
    pub fn enter_request(&mut self, scope: ScopeId, fact: &Fact) -> ScopeId {
        let outer = *self.scope(scope);
        let has_counted_tokens = outer.has_counted_tokens || fact.has(traits::HAS_TOKENS);
        let asking_models = outer.asking_models.saturating_add(fact.has(traits::CALLS_ARE_REQUESTS).into());
        let inner = Scope { call: None, has_counted_tokens, asking_models, ..outer };
        if inner == outer {
            return scope;
        }
        // An agent's requests lie side by side, and can share a scope.
        if *self.scope(self.last_request) != inner {
            self.last_request = self.add_scope(inner);
        }
        self.last_request
    }
}

/// The run id or the case that a span states itself.
#[inline]
fn own<'a>(fact: &Fact<'a>, on_span: Part, on_resource: Part) -> (&'a [u8], Source) {
    match (fact.part(on_span), fact.part(on_resource)) {
        ([], []) => (&[], Source::Trace),
        ([], text) => (text, Source::Resource),
        (text, _) => (text, Source::Span),
    }
}
