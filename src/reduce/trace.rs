//! What is remembered of one trace: a few bytes for each placed span, enough to treat a late
//! arrival like a punctual one.

use super::arguments::ArgsDigest;
use super::extract::known_time;
use super::fact::{self, Fact, Part, traits};
use super::prompts::TracePrompts;
use super::runs::{LastStep, Run, RunIndex, Sealed};
use super::seal::Seal;
use super::turns::Turns;
use super::waiting::Siblings;
use crate::adapter::Role;
use crate::row::{GapRow, Ids, Kind, Row, RunRow, Status, WholeBy};
use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;
use std::collections::BTreeMap;

/// Calls above a span that are searched for one of its name.
const DEEPEST_CALL_CHAIN: usize = 64;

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
    /// Whether an agent above failed, or a step of the harness.
    has_crashed: bool,
    /// Whether a model span above has counted the tokens.
    pub has_counted_tokens: bool,
    pub gives_output: bool,
    /// The model spans above whose requests stand for calls. Past the first, they tell of the same reply.
    pub asking_models: u8,
}

/// A call that has a row.
pub struct Call {
    name: u32,
    id: u32,
    identity: u32,
    args: ArgsDigest,
    outer: Option<u32>,
    pub has_failed: bool,
    pub is_written: bool,
}

/// A placed span.
#[derive(Clone, Copy)]
pub struct Seen {
    pub content: u32,
    pub scope: ScopeId,
}

/// The placed part of a trace.
#[derive(Default)]
pub struct Placed {
    pub seen: HashMap<u64, Seen>,
    scopes: Vec<Scope>,
    calls: Vec<Call>,
    runs: Vec<Run>,
    texts: Vec<u8>,
    trace_id: TextId,
    pub turns: Turns,
}

/// A placed call whose request has not arrived, packed.
pub type Deferred = (Box<[u8]>, ScopeId);

/// The two halves of arguments that a framework splits between a call and the request for it.
#[derive(Default)]
pub struct SplitArgs {
    /// By call id.
    pub omitted: HashMap<u64, Box<[u8]>>,
    /// By call id.
    pub deferred: IndexMap<u64, Vec<Deferred>, FixedState>,
}

/// One trace.
#[derive(Default)]
pub struct Trace {
    /// Its rank by first appearance, so that output does not depend on hashing.
    pub rank: u64,
    /// By the key of the missing parent.
    pub waiting: IndexMap<u64, Siblings, FixedState>,
    pub placed: Option<Box<Placed>>,
    pub split_args: Option<Box<SplitArgs>>,
    pub prompts: Option<Box<TracePrompts>>,
}

impl Placed {
    /// Notes the id of the trace, from any of its spans.
    pub fn name_trace(&mut self, span: &Fact) {
        if self.trace_id.is_empty() {
            self.trace_id = self.add_text(span.part(Part::TraceId));
        }
    }

    /// The bytes that this takes, roughly.
    pub fn size(&self) -> usize {
        size_of::<(Self, Trace, [u128; 12])>()
            + self.seen.capacity() * 20
            + self.scopes.capacity() * size_of::<Scope>()
            + self.calls.capacity() * size_of::<Call>()
            + self.runs.capacity() * (size_of::<Run>() + 48)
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

    fn add_run(&mut self, id: &[u8], span_id: &[u8]) -> u32 {
        let run = Run { id: self.add_text(id), span_id: self.add_text(span_id), ..Run::default() };
        self.runs.push(run);
        self.runs.len() as u32 - 1
    }

    fn run_of(&self, scope: ScopeId) -> &Run {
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

    pub fn call(&mut self, scope: ScopeId) -> Option<&mut Call> {
        self.scopes[scope as usize].call.map(|call| &mut self.calls[call as usize])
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

    /// Notes that `scope` belongs to a run, and not to a health check.
    #[inline]
    pub fn mark_as_run(&mut self, scope: ScopeId) {
        self.runs[self.scopes[scope as usize].run as usize].is_run = true;
    }

    /// The packed row of the run around `scope`, if it is due and not yet written. One that is short of
    /// its seal waits for late spans.
    pub fn take_run_row(&mut self, scope: ScopeId) -> Option<Box<[u8]>> {
        let run = &mut self.runs[self.scopes[scope as usize].run as usize];
        let is_due = run.is_run && run.unwritten_row.is_some() && !run.is_short();
        run.unwritten_row.take_if(|_| is_due)
    }

    /// Where the id of the run around `scope` came from.
    pub fn run_source(&self, scope: ScopeId) -> Source {
        self.scope(scope).run_source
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

    /// Takes back a call of the run around `scope` that turned out to need no row.
    pub fn uncount_call(&mut self, scope: ScopeId) {
        self.runs[self.scopes[scope as usize].run as usize].calls -= 1;
    }

    /// Whether some run is short of its seal.
    pub fn is_short_of_seal(&self) -> bool {
        self.runs.iter().any(Run::is_short)
    }

    /// Stops waiting for sealed spans. Returns a scope of each run that one of them may have belonged to.
    pub fn give_up_on_seals(&mut self) -> Vec<ScopeId> {
        let mut doubted = BTreeMap::new();
        for (scope, id) in self.scopes.iter().zip(0..) {
            let outer = |run: &RunIndex| self.runs[*run as usize].sealed.as_ref()?.outer;
            let mut sealed_runs = std::iter::successors(scope.sealed_by, outer).map(|run| &self.runs[run as usize]);
            if !self.runs[scope.run as usize].is_whole() && sealed_runs.any(Run::is_short) {
                doubted.entry(scope.run).or_insert(id);
            }
        }
        self.runs.iter_mut().filter(|run| run.is_short()).for_each(|run| run.sealed = None);
        doubted.into_values().collect()
    }

    /// A scope of each run whose seal counts the spans of `scope`.
    pub fn sealed_scopes(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        let sealed = |run: Option<RunIndex>| self.runs[run? as usize].sealed.as_deref();
        std::iter::successors(sealed(self.scope(scope).sealed_by), move |inner| sealed(inner.outer)).map(|it| it.scope)
    }

    /// The scope of a span once its conversation, agent, failure and seal count.
    #[inline]
    pub fn enter_span(&mut self, outer: ScopeId, fact: &Fact, starts_run: bool) -> ScopeId {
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
        let speaks_for_run = fact.is(Role::Agent) || above.is_under_harness && !fact.is(Role::Tool);
        scope.has_crashed |= has_failed && speaks_for_run;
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
        self.add_to_run(&scope, fact);
        if scope == above { outer } else { self.add_scope(scope) }
    }

    fn add_to_run(&mut self, scope: &Scope, fact: &Fact) {
        let start_ns = fact.head.start_ns;
        let has_row = fact.is(Role::Tool) || fact.is(Role::Model);
        let run = &mut self.runs[scope.run as usize];
        if !scope.conversation.is_empty() && run.conversation.is_none_or(|(_, earliest)| start_ns < earliest) {
            run.conversation = Some((scope.conversation, start_ns));
        }
        if !scope.is_in_call && (has_row || fact.is(Role::Agent)) {
            run.last_step = run.last_step.max(Some(LastStep { start_ns, has_crashed: scope.has_crashed }));
        }
        // A call that another process tells of again adds no row.
        let adds_row = fact.is(Role::Model) || fact.is(Role::Tool) && !self.is_seen_again(scope, fact);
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

    /// Whether the run around `scope` has crashed since its row was written without saying so.
    pub fn take_late_crash(&mut self, scope: ScopeId) -> bool {
        let run = &mut self.runs[self.scopes[scope as usize].run as usize];
        run.has_crashed() && std::mem::take(&mut run.is_written_as_sound)
    }

    /// Notes that the row of the run around `scope` was written, and with no failure.
    pub fn mark_as_sound(&mut self, scope: ScopeId) {
        self.runs[self.scopes[scope as usize].run as usize].is_written_as_sound = true;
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

    /// Whether a resend tells of the same call as the span that was placed.
    pub fn agrees_with_resend(&self, seen: Seen, fact: &Fact) -> bool {
        let call = self.scopes[seen.scope as usize].call.map(|call| &self.calls[call as usize]);
        !fact.is(Role::Tool) || call.is_some_and(|call| call.identity == fact.identity())
    }

    /// The scope of a span under `parent`, before its own role counts, and whether a run starts at it.
    #[inline]
    pub fn inherit(&mut self, parent: Option<ScopeId>, fact: &Fact) -> (ScopeId, bool) {
        let (run, case) = (own(fact, Part::RunId, Part::DefaultRunId), own(fact, Part::Case, Part::DefaultCase));
        match parent {
            Some(parent) if run.1 == Source::Trace && case.1 == Source::Trace => (parent, false),
            _ => self.inherit_with_ids(parent, fact, run, case),
        }
    }

    fn inherit_with_ids(
        &mut self,
        parent: Option<ScopeId>,
        fact: &Fact,
        run: (&[u8], Source),
        case: (&[u8], Source),
    ) -> (ScopeId, bool) {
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

    fn run_row(&self, scope: ScopeId, fact: &Fact) -> Box<[u8]> {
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

    /// Whether a tool span is a call above it seen again, as by an MCP client and its server.
    #[inline]
    fn is_seen_again(&self, scope: &Scope, fact: &Fact) -> bool {
        let call_at = |index: Option<u32>| index.map(|index| &self.calls[index as usize]);
        let above = std::iter::successors(call_at(scope.call), |call| call_at(call.outer));
        above.take(DEEPEST_CALL_CHAIN).any(|call| {
            let id = short_key(fact, Part::CallId);
            let has_ids = call.id != 0 && id != 0;
            let is_same = if has_ids { call.id == id } else { !call.args.differs_from(fact.head.args_digest) };
            call.name == short_key(fact, Part::Name) && is_same
        })
    }

    /// The scope beneath a tool span, or `None` if the span is a call above it seen again.
    pub fn enter_call(&mut self, scope: ScopeId, fact: &Fact) -> Option<ScopeId> {
        let outer = *self.scope(scope);
        if self.is_seen_again(&outer, fact) {
            return None;
        }
        self.calls.push(Call {
            name: short_key(fact, Part::Name),
            id: short_key(fact, Part::CallId),
            identity: fact.identity(),
            args: fact.head.args_digest,
            outer: outer.call,
            has_failed: fact.status() == Status::Error,
            is_written: false,
        });
        self.runs[outer.run as usize].calls += 1;
        let call = Some(self.calls.len() as u32 - 1);
        Some(self.add_scope(Scope { call, is_in_call: true, has_counted_tokens: false, gives_output: false, ..outer }))
    }

    /// The scope beneath a model span: what it asks for are new calls.
    pub fn enter_request(&mut self, scope: ScopeId, fact: &Fact) -> ScopeId {
        let outer = *self.scope(scope);
        let has_counted_tokens = outer.has_counted_tokens || fact.has(traits::HAS_TOKENS);
        let asking_models = outer.asking_models.saturating_add(fact.has(traits::CALLS_ARE_REQUESTS).into());
        let inner = Scope { call: None, has_counted_tokens, asking_models, ..outer };
        if inner == outer { scope } else { self.add_scope(inner) }
    }
}

fn short_key(fact: &Fact, part: Part) -> u32 {
    fact::key(fact.part(part)) as u32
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
