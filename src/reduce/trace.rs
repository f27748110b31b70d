//! What is remembered of one trace: a few bytes for each placed span, enough to treat a late
//! arrival like a punctual one.

use super::extract::known_time;
use super::fact::{self, Fact, Part};
use super::waiting::Siblings;
use crate::adapter::Role;
use crate::row::{GapRow, Ids, Kind, Row, RunRow, Status};
use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

/// Calls above a span that are searched for one of its name.
const DEEPEST_CALL_CHAIN: usize = 64;

/// An index into a trace's scopes.
pub type ScopeId = u32;

/// A range of a trace's texts.
#[derive(Clone, Copy, Default)]
struct TextId(u32, u32);

/// Where a run id or a case came from. A later source wins over an earlier one further down.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    #[default]
    Trace,
    Resource,
    Span,
}

/// What the spans beneath a span inherit.
#[derive(Clone, Copy, Default)]
pub struct Scope {
    run: u32,
    run_source: Source,
    case: TextId,
    case_source: Source,
    /// The nearest call above, unless a model span lies between.
    call: Option<u32>,
}

/// A call that has a row.
pub struct Call {
    name: u32,
    id: u32,
    identity: u32,
    outer: Option<u32>,
    pub has_failed: bool,
    pub is_written: bool,
}

struct Run {
    id: TextId,
    /// The span at which it starts, unless that is lost.
    span_id: TextId,
    /// Whether anything shows it to be more than a health check.
    is_run: bool,
    /// Packed.
    unwritten_row: Option<Box<[u8]>>,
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
}

impl Placed {
    /// The bytes that this takes, roughly.
    pub fn size(&self) -> usize {
        size_of::<(Self, Trace, [u128; 12])>()
            + self.seen.capacity() * 20
            + self.scopes.capacity() * size_of::<Scope>()
            + self.calls.capacity() * size_of::<Call>()
            + self.runs.capacity() * (size_of::<Run>() + 48)
            + self.texts.capacity()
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
        let run = Run { id: self.add_text(id), span_id: self.add_text(span_id), is_run: false, unwritten_row: None };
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

    pub fn call(&mut self, scope: ScopeId) -> Option<&mut Call> {
        self.scopes[scope as usize].call.map(|call| &mut self.calls[call as usize])
    }

    /// Gives a row what it inherits from `scope`.
    #[inline]
    pub fn locate<'a>(&'a self, row: &mut Row<'a>, scope: ScopeId) {
        row.ids.run_id = self.run_id(scope);
        row.ids.case = self.text(self.scopes[scope as usize].case);
        match &mut row.kind {
            Kind::Call(call) => call.run_span_id = self.run_span_id(scope),
            Kind::Model(model) => model.run_span_id = self.run_span_id(scope),
            _ => {}
        }
    }

    /// A gap for the run around `scope`, which is a run from then on.
    pub fn gap_row<'a>(&'a mut self, scope: ScopeId, fact: &Fact<'a>, gap: GapRow<'a>) -> Row<'a> {
        self.mark_as_run(scope);
        let mut row = Row::new(Ids { trace_id: fact.part(Part::TraceId), ..Ids::default() }, Kind::Gap(gap));
        self.locate(&mut row, scope);
        row
    }

    /// Notes that `scope` belongs to a run, and not to a health check.
    #[inline]
    pub fn mark_as_run(&mut self, scope: ScopeId) {
        self.runs[self.scopes[scope as usize].run as usize].is_run = true;
    }

    /// The run's row and the source of its id, if the row is due and not yet written.
    pub fn take_run_row(&mut self, scope: ScopeId) -> Option<(Box<[u8]>, Source)> {
        let scope = self.scopes[scope as usize];
        let run = &mut self.runs[scope.run as usize];
        Some((run.unwritten_row.take_if(|_| run.is_run)?, scope.run_source))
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
            (scope.run, scope.call) = (self.add_run(id, fact.part(Part::SpanId)), None);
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
            ..RunRow::default()
        };
        let mut row = Row { columns: fact.part(Part::Fields), ..Row::new(ids, Kind::Run(run)) };
        self.locate(&mut row, scope);
        let mut out = Vec::with_capacity(256);
        row.pack(&mut out);
        out.into()
    }

    /// The scope beneath a tool span, or `None` if the span is a call above it seen again.
    pub fn enter_call(&mut self, scope: ScopeId, fact: &Fact) -> Option<ScopeId> {
        let (name, id) = (fact::key(fact.part(Part::Name)) as u32, fact::key(fact.part(Part::CallId)) as u32);
        let outer = self.scopes[scope as usize];
        let call_at = |index: Option<u32>| index.map(|index| &self.calls[index as usize]);
        let mut above = std::iter::successors(call_at(outer.call), |call| call_at(call.outer)).take(DEEPEST_CALL_CHAIN);
        if above.any(|call| call.name == name && (call.id == id || call.id == 0 || id == 0)) {
            return None;
        }
        let has_failed = fact.status() == Status::Error;
        self.calls.push(Call { name, id, identity: fact.identity(), outer: outer.call, has_failed, is_written: false });
        Some(self.add_scope(Scope { call: Some(self.calls.len() as u32 - 1), ..outer }))
    }

    /// The scope beneath a model span: what it asks for are new calls.
    pub fn enter_request(&mut self, scope: ScopeId) -> ScopeId {
        match self.scopes[scope as usize] {
            Scope { call: None, .. } => scope,
            outer => self.add_scope(Scope { call: None, ..outer }),
        }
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
