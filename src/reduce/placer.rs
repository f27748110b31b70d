//! Placement: the serial stage, which makes rows independent of input order.
//!
//! A span is placed once its ancestors up to a root are known. Waiting spans and placed ids
//! have memory caps, and what is forgotten may cause a hold, never a pass.

use super::emit::Emitter;
use super::fact::{Fact, Part, traits};
use super::keys::{self, ByKey};
use super::links::Links;
use super::prompts::Prompt;
use super::roots::HeldRoots;
use super::trace::{Source, Trace};
use super::tree::Tree;
use crate::adapter::Role;
use crate::json;
use crate::session::Sessions;
use crate::sink::Sink;
use crate::waiting::Store;
use bumpalo::Bump;
use std::collections::{BTreeSet, HashMap, VecDeque};
use std::io;

/// Caps on memory, in bytes.
#[derive(Debug, Clone, Copy)]
pub struct Budget {
    /// For spans that wait for a parent. More goes to disk.
    pub waiting: usize,
    /// For the ids of placed spans. The oldest traces are forgotten.
    pub ids: usize,
}

impl Budget {
    pub const DEFAULT: Self = Self { waiting: 32 << 20, ids: 64 << 20 };
}

/// The traces that were forgotten, as a Bloom filter: a false yes only causes a hold.
#[derive(Default)]
struct Forgotten(Vec<u8>);

impl Forgotten {
    const BYTES: usize = 8 << 20;

    fn bits(trace: u128) -> [(usize, u8); 4] {
        bytemuck::cast::<_, [u32; 4]>(trace).map(|word| ((word >> 3) as usize % Self::BYTES, 1 << (word & 7)))
    }

    fn insert(&mut self, trace: u128) {
        if self.0.is_empty() {
            self.0 = vec![0; Self::BYTES];
        }
        Self::bits(trace).into_iter().for_each(|(byte, bit)| self.0[byte] |= bit);
    }

    fn may_contain(&self, trace: u128) -> bool {
        Self::bits(trace).into_iter().all(|(byte, bit)| self.0.get(byte).is_some_and(|byte| byte & bit != 0))
    }
}

/// Takes facts in input order, and writes rows.
pub struct Placer<'o> {
    traces: HashMap<u128, Trace, ByKey>,
    next_rank: u64,
    /// Traces with placed spans, oldest first.
    remembered: VecDeque<u128>,
    remembered_bytes: usize,
    /// What unread prompts take.
    prompt_bytes: usize,
    forgotten: Forgotten,
    budget: Budget,
    store: Store,
    roots: HeldRoots,
    links: Links,
    pub emitter: Emitter<'o>,
    arena: Bump,
}

impl<'o> Placer<'o> {
    pub fn new(budget: Budget, sink: Sessions<'o>) -> Self {
        Self {
            traces: HashMap::default(),
            next_rank: 0,
            remembered: VecDeque::new(),
            remembered_bytes: 0,
            prompt_bytes: 0,
            forgotten: Forgotten::default(),
            budget,
            store: Store::new(budget.waiting),
            roots: HeldRoots::default(),
            links: Links::default(),
            emitter: Emitter::new(sink),
            arena: Bump::new(),
        }
    }

    /// Takes one span.
    #[inline]
    pub fn accept(&mut self, fact: &Fact, prompt: Option<Prompt>) -> io::Result<()> {
        if let Some(prompt) = prompt {
            self.accept_prompt(fact, prompt);
        }
        if !fact.part(Part::OmittedArgs).is_empty() {
            self.accept_omitted_args(fact)?;
        }
        if fact.parent_key() == 0 || names_own_run(fact) {
            let trace = trace_of(&mut self.traces, &mut self.next_rank, fact);
            // A span without an id has no children to wait for.
            if fact.span_key() != 0 && HeldRoots::wants(fact, trace.waiting.contains_key(&fact.span_key())) {
                let oldest = self.roots.hold(fact).unwrap_or_default();
                return Fact::all(&oldest).try_for_each(|root| self.place_or_store(&root));
            }
        }
        self.place_or_store(fact)
    }

    /// Places the roots that waited for the spans beneath them.
    pub fn release_roots(&mut self) -> io::Result<()> {
        while let Some(packed) = self.roots.release() {
            Fact::all(&packed).try_for_each(|root| self.place_or_store(&root))?;
        }
        Ok(())
    }

    #[inline]
    fn place_or_store(&mut self, fact: &Fact) -> io::Result<()> {
        let trace = trace_of(&mut self.traces, &mut self.next_rank, fact);
        let parent = trace.placed.as_ref().and_then(|placed| placed.seen.get(fact.parent_key())).map(|seen| seen.scope);
        if parent.is_none() && fact.parent_key() != 0 && !stands_alone(fact, trace, &self.store)? {
            self.store.push(trace.children_of(fact.parent_key()), fact.packed);
            if self.store.is_over_budget() {
                let spilled = self.store.spill(self.traces.values_mut().flat_map(|trace| trace.waiting.values_mut()));
                spilled.map_err(|error| io::Error::other(format!("a temporary file (set TMPDIR): {error}")))?;
            }
            return Ok(());
        }
        self.in_tree(fact.trace_key(), |tree| {
            tree.place(fact, parent, None)?;
            parent.map_or(Ok(()), |parent| tree.write_late(parent))
        })?;
        self.keep_to_budget()
    }

    fn accept_prompt(&mut self, request: &Fact, prompt: Prompt) {
        let prompts = trace_of(&mut self.traces, &mut self.next_rank, request).prompts.get_or_insert_default();
        self.prompt_bytes -= prompts.unread_bytes();
        prompts.add(request.span_key(), prompt);
        self.prompt_bytes += prompts.unread_bytes();
        if self.prompt_bytes > self.budget.waiting / 2 {
            let all = self.traces.values_mut().filter_map(|trace| trace.prompts.as_deref_mut());
            all.for_each(|prompts| prompts.read_all(&mut self.arena));
            self.prompt_bytes = 0;
        }
    }

    fn accept_omitted_args(&mut self, request: &Fact) -> io::Result<()> {
        let split = trace_of(&mut self.traces, &mut self.next_rank, request).split_args.get_or_insert_default();
        let mut released = Vec::new();
        self.arena.reset();
        for (call_id, args) in json::parse(request.part(Part::OmittedArgs), &self.arena).unwrap_or_default().members() {
            let mut text = Vec::new();
            let _exact = json::write_value(&mut text, *args);
            split.omitted.insert(keys::key(call_id), text.into());
            released.extend(split.deferred.swap_remove(&keys::key(call_id)).unwrap_or_default());
        }
        if released.is_empty() {
            Ok(())
        } else {
            self.in_tree(request.trace_key(), |tree| tree.write_deferred(released))
        }
    }

    fn in_tree(&mut self, key: u128, work: impl FnOnce(&mut Tree) -> io::Result<()>) -> io::Result<()> {
        let Some(Trace { waiting, placed, split_args, prompts, .. }) = self.traces.get_mut(&key) else {
            return Ok(());
        };
        let is_new = placed.is_none();
        match placed {
            Some(placed) => self.remembered_bytes -= placed.size(),
            None => self.remembered.push_back(key),
        }
        let (placed, most_seen) = (placed.get_or_insert_default(), (self.budget.ids / 32).max(1));
        self.prompt_bytes -= prompts.as_ref().map_or(0, |prompts| prompts.unread_bytes());
        let outcome = work(&mut Tree {
            placed,
            waiting,
            split_args,
            prompts: prompts.as_deref_mut(),
            store: &mut self.store,
            links: &mut self.links,
            emitter: &mut self.emitter,
            most_seen,
        });
        if is_new {
            placed.shrink();
        }
        self.remembered_bytes += placed.size();
        if waiting.is_empty() {
            waiting.shrink_to_fit();
            *prompts = None;
        }
        self.prompt_bytes += prompts.as_ref().map_or(0, |prompts| prompts.unread_bytes());
        let traces = &self.traces;
        let placed = |trace: u128| traces.get(&trace).and_then(|trace| trace.placed.as_deref());
        self.links.check(|(trace, span)| placed(trace).is_some_and(|placed| placed.seen.get(span).is_some()));
        outcome
    }

    fn keep_to_budget(&mut self) -> io::Result<()> {
        while self.remembered_bytes > self.budget.ids
            && let Some(&oldest) = self.remembered.front()
        {
            self.in_tree(oldest, give_up_waiting)?;
            self.remembered.pop_front();
            self.forgotten.insert(oldest);
            if let Some(trace) = self.traces.get_mut(&oldest) {
                self.remembered_bytes -= trace.placed.take().map_or(0, |placed| placed.size());
                if trace.waiting.is_empty() {
                    self.traces.remove(&oldest);
                }
            }
        }
        if self.links.bytes() > self.budget.waiting { self.give_up_on_links() } else { Ok(()) }
    }

    fn give_up_on_links(&mut self) -> io::Result<()> {
        self.links.give_up().try_for_each(|rows| {
            self.emitter.write_packed(&rows);
            self.emitter.sink.flush_if_full()
        })
    }

    /// Leaves what is remembered of traces to the end of the process. It has a cap, and is slow to free.
    pub fn forget_traces(&mut self) {
        std::mem::forget(std::mem::take(&mut self.traces));
    }

    /// Writes all that still waits, at the end of input.
    pub fn finish(&mut self) -> io::Result<()> {
        self.release_roots()?;
        let is_open = |trace: &Trace| {
            !trace.waiting.is_empty()
                || trace.split_args.as_ref().is_some_and(|split| !split.deferred.is_empty())
                || trace.placed.as_ref().is_some_and(|placed| placed.is_short_of_seal())
        };
        let mut open: Vec<_> =
            self.traces.iter().filter(|(_, trace)| is_open(trace)).map(|(key, trace)| (trace.rank, *key)).collect();
        open.sort_unstable();
        for (_, key) in open {
            let is_whole = !self.forgotten.may_contain(key);
            self.in_tree(key, |tree| place_orphans(tree, is_whole).and_then(|()| give_up_waiting(tree)))?;
            self.keep_to_budget()?;
        }
        self.give_up_on_links()?;
        self.emitter.sink.flush()
    }
}

#[inline]
fn trace_of<'t>(traces: &'t mut HashMap<u128, Trace, ByKey>, next_rank: &mut u64, fact: &Fact) -> &'t mut Trace {
    traces.entry(fact.trace_key()).or_insert_with(|| {
        *next_rank += 1;
        Trace { rank: *next_rank, ..Trace::default() }
    })
}

/// Whether a span is a root as it arrives, although it has a parent in another process.
///
/// The caller's spans may still come, and what they could give it is a run. So it must name its own, as
/// the spans beneath it must not: an id that is on every span was handed down by the caller.
#[inline]
fn stands_alone(span: &Fact, trace: &Trace, store: &Store) -> io::Result<bool> {
    if !names_own_run(span) {
        return Ok(false);
    }
    let Some(children) = trace.waiting.get(&span.span_key()) else {
        return Ok(false);
    };
    let mut is_handed_down = false;
    store.peek(children, |part| {
        is_handed_down |= Fact::all(part).any(|child| child.part(Part::RunId) == span.part(Part::RunId));
    })?;
    Ok(!is_handed_down)
}

#[inline]
fn names_own_run(span: &Fact) -> bool {
    may_be_root(span) && !span.part(Part::RunId).is_empty()
}

/// Whether it is no loss if the span's parent never comes.
fn may_be_root(span: &Fact) -> bool {
    span.has(traits::HAS_REMOTE_PARENT | traits::HAS_OUTSIDE_PARENT) && !span.is(Role::Tool)
}

/// Writes the rows that wait for a model's request, or for the spans of a seal.
fn give_up_waiting(tree: &mut Tree) -> io::Result<()> {
    let deferred = tree.split_args.as_mut().map(|split| std::mem::take(&mut split.deferred));
    tree.write_deferred(deferred.into_iter().flat_map(|deferred| deferred.into_values()).flatten())?;
    tree.give_up_on_seals();
    Ok(())
}

/// Places the spans whose parent never came. `is_whole` says that none of the trace was forgotten.
fn place_orphans(tree: &mut Tree, is_whole: bool) -> io::Result<()> {
    let Survey { tops, run_id } = survey(tree)?;
    let (mut orphanage, has_placed_runs) = (None, tree.placed.run_ids().next().is_some());
    let mut tops = tops.into_iter();
    // What is left after the tops are spans whose parents form a ring.
    while let Some(key) = tops.next().or_else(|| tree.waiting.keys().next().copied()) {
        let (mut orphans, mut last_run, mut last_outer_run) =
            (tree.waiting.swap_remove(&key).unwrap_or_default(), None, None);
        while let part = tree.store.take(&mut orphans)?
            && !part.is_empty()
        {
            for orphan in Fact::all(&part) {
                if is_whole && may_be_root(&orphan) {
                    tree.place(&orphan, None, None)?;
                } else {
                    let named = run_id.as_deref().map(|id| (id, Source::Span));
                    let (id, source) = named.unwrap_or((orphan.part(Part::TraceId), Source::Trace));
                    let scope = *orphanage.get_or_insert_with(|| tree.placed.scope_for_orphans(id, source));
                    let own_run = orphan.part(Part::RunId);
                    // The lost parent of a nested run may be a call of a run around it.
                    if has_placed_runs && !own_run.is_empty() && own_run != id {
                        tree.tell_of_lost_parent(scope, &orphan, &mut last_outer_run);
                    }
                    tree.place(&orphan, Some(scope), Some(&mut last_run))?;
                }
            }
        }
    }
    orphanage.map_or(Ok(()), |scope| tree.write(0, scope))
}

/// What the waiting spans of a trace show.
struct Survey {
    /// The keys of the parents that never came.
    tops: Vec<u64>,
    /// The id of the trace's run, if it has just one.
    run_id: Option<Box<[u8]>>,
}

fn survey(tree: &mut Tree) -> io::Result<Survey> {
    let note = |ids: &mut BTreeSet<Box<[u8]>>, id: &[u8]| {
        if ids.len() < 2 && !id.is_empty() && !ids.contains(id) {
            ids.insert(id.into());
        }
    };
    let (mut stated, mut defaults) = Default::default();
    tree.placed.run_ids().for_each(|id| note(&mut stated, id));
    let mut has_waiting_parent = vec![false; tree.waiting.len()];
    for siblings in tree.waiting.values() {
        tree.store.peek(siblings, |part| {
            for fact in Fact::all(part) {
                note(&mut stated, fact.part(Part::RunId));
                note(&mut defaults, fact.part(Part::DefaultRunId));
                if let Some(children) = tree.waiting.get_index_of(&fact.span_key()) {
                    has_waiting_parent[children] = true;
                }
            }
        })?;
    }
    let tops = tree.waiting.keys().zip(has_waiting_parent).filter(|(_, is_below)| !is_below).map(|(key, _)| *key);
    let mut run_ids = if stated.is_empty() { defaults } else { stated };
    Ok(Survey { tops: tops.collect(), run_id: run_ids.pop_first().filter(|_| run_ids.is_empty()) })
}
