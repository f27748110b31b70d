//! A run id sits on the root, so spans that lost their root lost their run. The local log knows it.

use crate::evidence::MOST_SHARED_GAPS;
use crate::finding::Reason;
use crate::run::{Call, Gap, Run, Runs, SpanKey, TraceKey};
use compact_str::CompactString;
use foldhash::HashMap;
use indexmap::IndexMap;
use thin_vec::ThinVec;

/// The runs that orphaned rows were given back to.
#[derive(Default)]
pub(super) struct Adoptions {
    /// By the id that a whole group had.
    groups: HashMap<CompactString, CompactString>,
    /// By the id that a call's group had, and its span.
    calls: HashMap<(CompactString, SpanKey), CompactString>,
}

impl Adoptions {
    /// The run that a row was given to, if it was an orphan.
    pub fn run_of(&self, run_id: &CompactString, span_id: &[u8]) -> Option<&CompactString> {
        if self.groups.is_empty() && self.calls.is_empty() {
            return None;
        }
        self.groups.get(run_id).or_else(|| self.calls.get(&(run_id.clone(), SpanKey::of(span_id)?)))
    }
}

/// The run of each logged call and trace.
#[derive(Default)]
struct Parents<'l> {
    by_span: HashMap<(Option<TraceKey>, SpanKey), &'l CompactString>,
    /// None for a trace with several runs.
    by_trace: HashMap<TraceKey, Option<&'l CompactString>>,
}

impl<'l> Parents<'l> {
    fn new(log: &'l Runs) -> Self {
        let mut parents = Self::default();
        for run in log.real() {
            let spans = run.calls.iter().filter_map(|call| Some((call.root.trace, call.span_key()?)));
            parents.by_span.extend(spans.map(|span| (span, &run.id)));
            let roots = run.calls.iter().map(|call| call.root).chain(run.roots.iter().map(|root| root.key));
            for trace in roots.filter_map(|root| root.trace) {
                let only = parents.by_trace.entry(trace).or_insert(Some(&run.id));
                *only = only.filter(|id| **id == run.id);
            }
        }
        parents
    }

    /// The run of a group that is named after its trace.
    fn of_group(&self, group: &Run) -> Option<&'l CompactString> {
        *self.by_trace.get(&TraceKey::of(&group.id)?)?
    }

    fn of_call(&self, call: &Call) -> Option<(SpanKey, &'l CompactString)> {
        let span = call.span_key()?;
        let run = self.by_span.get(&(call.root.trace, span)).or(self.by_span.get(&(None, span)))?;
        Some((span, run))
    }
}

/// Gives orphaned rows back to their runs.
pub(super) fn adopt(all: &mut Runs, log: &Runs) -> Adoptions {
    let is_orphaned = |group: &Run| match group.id.is_empty() {
        true => !group.calls.is_empty(),
        false => !group.has_own_id && group.roots.is_empty() && group.is_run() && log.get(&group.id).is_none(),
    };
    let mut adoptions = Adoptions::default();
    if !all.groups().any(is_orphaned) {
        return adoptions;
    }
    let parents = Parents::new(log);
    let mut adopted = Vec::new();
    for group in all.runs.iter_mut().chain([&mut all.stray]).filter(|group| is_orphaned(group)) {
        match parents.of_group(group) {
            Some(id) => {
                let mut run = Run::new(id);
                let old_id = group.id.clone();
                run.absorb(std::mem::take(group));
                group.id = old_id.clone();
                adoptions.groups.insert(old_id, id.clone());
                adopted.push(run);
            }
            None => adopted.extend(adopt_calls(group, &parents, &mut adoptions)),
        }
    }
    all.absorb(adopted);
    adoptions
}

/// Takes the calls that the log knows out of a group. Each run that gets some takes the gaps of the trace along.
fn adopt_calls(group: &mut Run, parents: &Parents, adoptions: &mut Adoptions) -> Vec<Run> {
    let is_of_a_trace = !group.id.is_empty();
    let gaps = if is_of_a_trace { gaps_to_share(&group.gaps) } else { ThinVec::new() };
    let mut adopted: IndexMap<&CompactString, Run> = IndexMap::new();
    for call in std::mem::take(&mut group.calls) {
        let Some((span, id)) = parents.of_call(&call) else {
            group.calls.push(call);
            continue;
        };
        adoptions.calls.insert((group.id.clone(), span), id.clone());
        let part = adopted.entry(id).or_insert_with(|| {
            let mut part = Run::new(id);
            part.hasher = group.hasher.clone();
            part.gaps = gaps.clone();
            part
        });
        part.calls.push(call);
    }
    if is_of_a_trace && !adopted.is_empty() && group.calls.is_empty() {
        group.gaps.clear();
    }
    adopted.into_values().collect()
}

/// A few gaps of one reason say as much as a thousand. Only links are resolved one by one. `gaps` are sorted.
fn gaps_to_share(gaps: &[Gap]) -> ThinVec<Gap> {
    let mut shared = ThinVec::new();
    for alike in gaps.chunk_by(|a, b| a.reason == b.reason) {
        let most = if alike[0].reason == Reason::DanglingLink { alike.len() } else { MOST_SHARED_GAPS };
        shared.extend(alike.iter().take(most).cloned());
    }
    shared
}
