//! Placing one span and all that waited beneath it.

use super::emit::Emitter;
use super::fact::{Fact, Part, traits};
use super::keys::{self, ByKey};
use super::links::Links;
use super::prompts::TracePrompts;
use super::trace::{Deferred, Placed, ScopeId, Seen, SeenSpans, SplitArgs};
use crate::adapter::Role;
use crate::row::{GapReason, GapRow};
use crate::sink::Sink;
use crate::waiting::{Siblings, Store};
use indexmap::IndexMap;
use std::io;

/// One trace, with all that placing writes to.
pub struct Tree<'t, 'o> {
    pub placed: &'t mut Placed,
    pub waiting: &'t mut IndexMap<u64, Siblings, ByKey>,
    pub split_args: &'t mut Option<Box<SplitArgs>>,
    pub prompts: Option<&'t mut TracePrompts>,
    pub store: &'t mut Store,
    pub links: &'t mut Links,
    pub emitter: &'t mut Emitter<'o>,
    /// The most spans that are remembered of one trace.
    pub most_seen: usize,
}

/// The id of the run that last got a gap for a lost parent.
pub type LastRunWithGap = Option<Box<[u8]>>;

/// A span whose children are being placed. An explicit stack, since traces can be any depth.
struct Frame {
    children: Siblings,
    part: Vec<u8>,
    offset: usize,
    scope: ScopeId,
    /// If a run starts at the span: where its rows start.
    run_mark: Option<usize>,
}

/// A placed span that has children waiting, or at which a run starts.
struct Parent {
    key: u64,
    scope: ScopeId,
    run_mark: Option<usize>,
}

impl Tree<'_, '_> {
    /// Places a span under `parent`, or as a root. A span whose real parent is lost comes with
    /// `last_run`, which its siblings share, so that a run gets one gap for each lost parent.
    pub fn place(
        &mut self,
        fact: &Fact,
        parent: Option<ScopeId>,
        last_run: Option<&mut LastRunWithGap>,
    ) -> io::Result<()> {
        self.placed.name_trace(fact);
        let mut stack = Vec::from_iter(self.place_one(fact, parent, last_run)?.map(|parent| self.open(parent)));
        while let Some(frame) = stack.last_mut() {
            if let Some(child) = Fact::first(&frame.part[frame.offset..]) {
                frame.offset += child.packed.len();
                let deeper = self.place_one(&child, Some(frame.scope), None)?;
                if let Some(parent) = deeper {
                    stack.push(self.open(parent));
                }
                continue;
            }
            (frame.part, frame.offset) = (self.store.take(&mut frame.children)?, 0);
            if frame.part.is_empty() {
                if let Some(mark) = frame.run_mark {
                    self.write(mark, frame.scope)?;
                }
                stack.pop();
            }
        }
        Ok(())
    }

    /// Writes the rows queued since `mark`, and then the row of the run around `scope`.
    pub fn write(&mut self, mark: usize, scope: ScopeId) -> io::Result<()> {
        self.emitter.write_since(mark, self.placed, self.split_args.as_deref())?;
        self.emitter.write_run(self.placed, scope);
        self.emitter.sink.flush_if_full()
    }

    /// Writes what a span that came after its parent has made due: its rows, and those of runs that waited for it.
    pub fn write_late(&mut self, parent: ScopeId) -> io::Result<()> {
        self.write(0, parent)?;
        for sealed in Vec::from_iter(self.placed.sealed_scopes(parent)) {
            self.emitter.write_run(self.placed, sealed);
        }
        Ok(())
    }

    /// Writes the rows of the runs that are short of their seal, each after a gap.
    pub fn give_up_on_seals(&mut self) {
        if !self.placed.is_short_of_seal() {
            return;
        }
        for scope in self.placed.give_up_on_seals() {
            self.emitter.write_gap(self.placed, scope, GapRow::new(GapReason::ShortOfSeal));
            self.emitter.write_run(self.placed, scope);
        }
    }

    /// Gives the run around `scope` a gap for an orphan's parent, unless it was the last to get one.
    pub fn tell_of_lost_parent(&mut self, scope: ScopeId, orphan: &Fact, last_run: &mut LastRunWithGap) {
        self.placed.name_trace(orphan);
        if last_run.as_deref() != Some(self.placed.run_id(scope)) {
            *last_run = Some(self.placed.run_id(scope).into());
            let gap = GapRow { missing_span_id: orphan.part(Part::ParentId), ..GapRow::new(GapReason::MissingParent) };
            self.emitter.write_gap(self.placed, scope, gap);
        }
    }

    fn open(&mut self, Parent { key, scope, run_mark }: Parent) -> Frame {
        let children = self.waiting.swap_remove(&key).unwrap_or_default();
        self.placed.seen.reserve(children.count);
        Frame { children, part: Vec::new(), offset: 0, scope, run_mark }
    }

    /// Returns the span if there is more to do for it.
    #[inline]
    fn place_one(
        &mut self,
        fact: &Fact,
        parent: Option<ScopeId>,
        last_run: Option<&mut LastRunWithGap>,
    ) -> io::Result<Option<Parent>> {
        if let Some(seen) = self.placed.seen.get(fact.span_key()) {
            self.place_again(seen, fact, parent);
            return Ok(None);
        }
        let (inherited, starts_run) = self.placed.inherit(parent, fact);
        let mut scope = self.placed.enter_span(inherited, fact, starts_run);
        self.placed.turns.note(fact);
        let run_mark = starts_run.then(|| self.emitter.mark());
        if let Some(last_run) = last_run {
            self.tell_of_lost_parent(scope, fact, last_run);
        }
        if let reason @ [_, ..] = fact.part(Part::Gap) {
            self.emitter.write_gap(self.placed, scope, GapRow { reason, ..GapRow::default() });
        }
        if fact.has(traits::FAILS_PARENT)
            && let Some(call) = self.placed.call(scope)
            && !std::mem::replace(&mut call.has_failed, true)
            && call.is_written
        {
            let gap = GapRow { call_span_id: fact.part(Part::ParentId), ..GapRow::new(GapReason::LateFailure) };
            self.emitter.write_gap(self.placed, scope, gap);
        }
        if fact.is(Role::Tool) {
            scope = self.place_call(fact, scope)?;
        } else if fact.is(Role::Model) {
            let prompt = self.prompts.as_mut().and_then(|prompts| prompts.take(fact.span_key()));
            self.emitter.queue(self.placed, self.split_args.as_deref(), fact, scope, prompt)?;
            scope = self.placed.enter_request(scope, fact);
        } else if fact.is(Role::Agent) {
            self.placed.mark_as_run(scope);
            if fact.has_row() {
                self.emitter.queue(self.placed, self.split_args.as_deref(), fact, scope, None)?;
            }
            if self.placed.take_late_crash(scope) {
                self.emitter.write_gap(self.placed, scope, GapRow::new(GapReason::LateFailure));
            }
        }
        if fact.span_key() != 0 {
            if self.placed.seen.count() >= self.most_seen {
                self.placed.seen = SeenSpans::default();
            }
            self.placed.seen.insert(fact.span_key(), Seen { content: fact.content(), scope });
            self.links.note_arrival(fact);
        }
        let key = fact.span_key();
        Ok((starts_run || self.waiting.contains_key(&key)).then_some(Parent { key, scope, run_mark }))
    }

    fn place_call(&mut self, fact: &Fact, outer: ScopeId) -> io::Result<ScopeId> {
        self.placed.mark_as_run(outer);
        if fact.has(traits::CALLS_ARE_REQUESTS) && self.placed.scope(outer).asking_models > 1 {
            return Ok(outer);
        }
        let Some(scope) = self.placed.enter_call(outer, fact) else {
            return Ok(outer);
        };
        self.links.note_links(self.placed, scope, fact);
        let call_key = if fact.part(Part::PartialArgs).is_empty() { 0 } else { keys::key(fact.part(Part::CallId)) };
        if call_key != 0
            && let split = self.split_args.get_or_insert_default()
            && !split.omitted.contains_key(&call_key)
        {
            // Waiting for the request keeps the row independent of input order.
            split.deferred.entry(call_key).or_default().push((fact.packed.into(), scope));
        } else {
            self.emitter.queue(self.placed, self.split_args.as_deref(), fact, scope, None)?;
        }
        Ok(scope)
    }

    /// Writes calls that waited for their request, whether it came or not.
    pub fn write_deferred(&mut self, calls: impl IntoIterator<Item = Deferred>) -> io::Result<()> {
        for (packed, scope) in calls {
            Fact::all(&packed)
                .try_for_each(|call| self.emitter.queue(self.placed, self.split_args.as_deref(), &call, scope, None))?;
            self.write(0, scope)?;
        }
        Ok(())
    }

    #[cold]
    fn place_again(&mut self, seen: Seen, fact: &Fact, parent: Option<ScopeId>) {
        let is_one_a_resend = (seen.content ^ fact.content()) & 1 == 1;
        let is_same =
            if is_one_a_resend { self.placed.agrees_with_resend(seen, fact) } else { seen.content == fact.content() };
        if is_same {
            return;
        }
        let gap = GapRow { conflicting_span_id: fact.part(Part::SpanId), ..GapRow::new(GapReason::Conflict) };
        self.emitter.write_gap(self.placed, seen.scope, gap);
        self.emitter.write_run(self.placed, seen.scope);
        let (other, _) = self.placed.inherit(parent, fact);
        if self.placed.run_id(other) != self.placed.run_id(seen.scope) {
            self.emitter.write_gap(self.placed, other, gap);
        }
    }
}
