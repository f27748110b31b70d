//! The check against the local tracer's log: was every call that was made also exported?

use super::Proof;
use super::receipt::Receipt;
use crate::row::spelling;
use crate::run::{Call, Finding, Label, Leniency, Reason, Run, Runs, Surroundings, id_key, span_in_trace, unmatched};
use compact_str::CompactString;
use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

/// What the log says of a run.
pub(super) struct Logged<'l> {
    pub calls: &'l [Call],
    /// Whether a call that it lacks was never made.
    pub is_whole: bool,
    pub proof: Proof,
}

/// A span id stands for a call only with its name, and with its trace where both sides know theirs.
fn labels(calls: &[Call], has_traces: bool) -> impl Iterator<Item = Label> {
    calls.iter().map(move |call| {
        let (name, trace) = (xxh3_64(call.name.as_bytes()), if has_traces { call.place.trace } else { 0 });
        Label { id: span_in_trace(trace ^ name, id_key(call.span_id.as_bytes())), name }
    })
}

pub(super) fn check<'l>(
    receipt: &mut Receipt,
    run: &Run,
    logged: Option<&'l Run>,
    log: &Surroundings,
    leniency: &Leniency,
) -> Logged<'l> {
    let flaws = log.flaws_of_log(logged.unwrap_or(&Run::default()));
    if !flaws.is_empty() {
        receipt
            .findings
            .push(Finding::new(Reason::IncompleteLog).with(flaws.iter().map(spelling).collect::<Vec<_>>().join(", ")));
    }
    let Some(Run { calls, .. }) = logged else {
        // With no rows on either side, the run is absent and that says it all.
        receipt.findings.extend((!run.id.is_empty()).then(|| Finding::new(Reason::NotInLog)));
        return Logged { calls: &[], is_whole: flaws.is_empty() && run.calls.is_empty(), proof: Proof::None };
    };
    let has_traces = calls.iter().chain(&run.calls).all(|call| call.place.trace != 0);
    let keys = |calls| labels(calls, has_traces);
    let lost = unmatched(keys(calls), keys(&run.calls));
    let counted = lost.iter().map(|&index| &calls[index]).filter(|call| !leniency.ignores(&call.name));
    let before = receipt.findings.len();
    receipt.findings.extend(counted.map(|call| Finding::about(Reason::NotExported, &call.name, &call.span_id)));
    // Another process may add calls, but then this log cannot vouch for the whole run.
    let unlogged = unmatched(keys(&run.calls), keys(calls)).into_iter().map(|index| &run.calls[index]);
    let unlogged = unlogged
        .filter(|call| !leniency.ignores(&call.name))
        .map(|call| Finding::about(Reason::NotInLog, &call.name, &call.span_id));
    receipt.notes.extend(unlogged);
    let has_passed = flaws.is_empty() && receipt.findings.len() == before && receipt.notes.is_empty();
    let proof = Proof::of(has_passed, !lost.is_empty());
    Logged { calls, is_whole: flaws.is_empty(), proof }
}

/// The runs that orphaned rows were given back to.
#[derive(Default)]
pub(super) struct Adoptions {
    /// By the id that a whole group had.
    groups: HashMap<CompactString, CompactString>,
    /// By the id that a call's group had, and the key of its span id.
    calls: HashMap<(CompactString, u64), CompactString>,
}

impl Adoptions {
    /// The run that a row belongs to.
    pub fn run_of<'a>(&'a self, run_id: &'a CompactString, span_id: &[u8]) -> &'a CompactString {
        self.groups.get(run_id).or_else(|| self.calls.get(&(run_id.clone(), id_key(span_id)))).unwrap_or(run_id)
    }
}

/// A run id sits on the root, so spans that lost their root lost their run. The log knows it.
pub(super) fn adopt_orphans(all: &mut Runs, log: &Runs) -> Adoptions {
    let is_orphaned = |group: &Run| {
        group.id.is_empty() || group.is_anonymous && group.starts.is_empty() && log.get(&group.id).is_none()
    };
    let mut adoptions = Adoptions::default();
    if !all
        .groups()
        .any(|group| is_orphaned(group) && (!group.calls.is_empty() || !group.id.is_empty() && !group.gaps.is_empty()))
    {
        return adoptions;
    }
    let (mut by_span, mut by_trace) = (HashMap::default(), HashMap::<u64, Option<&CompactString>>::default());
    for run in log.real() {
        by_span.extend(run.calls.iter().map(|call| ((call.place.trace, id_key(call.span_id.as_bytes())), &run.id)));
        for trace in
            run.calls.iter().map(|call| call.place.trace).chain(run.starts.iter().map(|start| start.place.trace))
        {
            by_trace.entry(trace).and_modify(|only| *only = only.filter(|id| **id == run.id)).or_insert(Some(&run.id));
        }
    }
    let mut adopted = Vec::new();
    for group in all.runs.iter_mut().chain([&mut all.stray]).filter(|group| is_orphaned(group)) {
        if let Some(&Some(id)) = by_trace.get(&id_key(group.id.as_bytes())).filter(|_| !group.id.is_empty()) {
            adoptions.groups.insert(group.id.clone(), id.clone());
            adopted.push(group.take_rows(id));
            continue;
        }
        let owner = |call: &Call| {
            let span = Some(id_key(call.span_id.as_bytes())).filter(|key| *key != 0)?;
            Some((span, *by_span.get(&(call.place.trace, span)).or(by_span.get(&(0, span)))?))
        };
        let mut owners = Vec::new();
        let calls: Vec<Call> =
            group.calls.extract_if(.., |call| owner(call).map(|found| owners.push(found)).is_some()).collect();
        let is_emptied = !calls.is_empty() && group.calls.is_empty();
        for (call, (span, id)) in calls.into_iter().zip(owners) {
            adoptions.calls.insert((group.id.clone(), span), id.clone());
            let gaps = if group.id.is_empty() { Default::default() } else { group.gaps.clone() };
            adopted.push(group.part_of(id, call, gaps));
        }
        if is_emptied && !group.id.is_empty() {
            group.gaps.clear();
        }
    }
    all.absorb(adopted);
    adoptions
}
