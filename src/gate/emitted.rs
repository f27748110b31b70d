//! The check against the local tracer's log: was every call that was made also exported?

use super::{Audit, unlisted};
use crate::evidence::{InputIndex, Label, Leftovers, flaws_of_log, pair, unpaired};
use crate::finding::{Finding, Reason};
use crate::row::WholeBy;
use crate::run::{Call, ConversationKey, Root, Run, Runs};
use compact_str::CompactString;
use foldhash::HashMap;
use std::collections::BTreeSet;
use std::hash::Hash;

/// The local log, with each run under the id that it has in the export.
pub(super) struct Log<'l> {
    index: InputIndex<'l>,
    runs: HashMap<&'l str, &'l Run>,
}

/// What the log says of one run.
pub(super) struct LoggedRun<'l> {
    run: Option<&'l Run>,
    flaws: BTreeSet<Reason>,
}

impl<'l> Log<'l> {
    /// A conversation is named after its first trace, which one side may lack, and a transcript after its
    /// session. So runs whose ids do not pair go by conversation.
    pub fn new(log: &'l Runs, exported: &'l Runs) -> Self {
        let mut runs: HashMap<&str, &Run> = HashMap::default();
        let (same_id, others): (Vec<&Run>, Vec<&Run>) = log.real().partition(|run| exported.get(&run.id).is_some());
        for run in same_id {
            let id = exported.id_of(&run.id);
            runs.insert(if runs.contains_key(id) { &run.id } else { id }, run);
        }
        let mut by_conversation: HashMap<ConversationKey, Vec<&Run>> = HashMap::default();
        if !others.is_empty() {
            for run in exported.real().filter(|run| !runs.contains_key(run.id.as_str())) {
                if let Some(session) = session_of(run) {
                    by_conversation.entry(session).or_default().push(run);
                }
            }
        }
        for run in others {
            let is_named_by_user = |run: &Run| run.has_own_id && ConversationKey::of(&run.id) != session_of(run);
            let id = match session_of(run).and_then(|session| by_conversation.remove(&session)).as_deref() {
                Some([only]) if !(is_named_by_user(run) && is_named_by_user(only)) => &only.id,
                _ => &run.id,
            };
            runs.insert(id, run);
        }
        Self { index: InputIndex::new(log), runs }
    }

    pub fn run_ids(&self) -> impl Iterator<Item = &'l str> {
        self.runs.keys().copied()
    }

    pub fn of_run(&self, id: &str) -> LoggedRun<'l> {
        let run = self.runs.get(id).copied();
        LoggedRun { run, flaws: flaws_of_log(run.unwrap_or(&Run::default()), &self.index) }
    }
}

/// The conversation that a run is, or else its own id as the name of one.
fn session_of(run: &Run) -> Option<ConversationKey> {
    run.conversation().or(ConversationKey::of(&run.id))
}

impl<'l> LoggedRun<'l> {
    pub fn case(&self) -> Option<&'l CompactString> {
        self.run.map(|run| &run.case)
    }

    pub fn calls(&self) -> &[Call] {
        self.run.map_or(&[], |run| &run.calls)
    }

    /// Whether a call that the log lacks was never made.
    pub fn lists_every_call_of(&self, exported: &Run) -> bool {
        self.flaws.is_empty() && (self.run.is_some() || exported.calls.is_empty())
    }

    pub fn audit(&self, exported: &Run) -> Audit {
        let mut findings = Vec::new();
        if !self.flaws.is_empty() {
            findings.push(Finding::new(Reason::IncompleteLog).with(Reason::list(self.flaws.iter().copied())));
        }
        let Some(logged) = self.run else {
            findings.push(Finding::new(Reason::NotInLog));
            return Audit { findings, ..Audit::default() };
        };
        let partners = partners(logged, exported);
        let lost = unpaired(&logged.calls, &partners);
        findings.extend(lost.map(|call| Finding::about(Reason::NotExported, &call.name, &call.span_id.text())));
        Audit { findings, unlisted: unlisted(&exported.calls, &partners) }
    }
}

/// For each logged call, the place of its exported one.
fn partners(logged: &Run, exported: &Run) -> Vec<Option<usize>> {
    let is_told_by_events = |root: &Root| {
        let is_transcript =
            matches!(root.claims.as_ref().and_then(|claims| claims.whole), Some((WholeBy::Transcript, _)));
        is_transcript || root.conversation.zip(root.key.trace).is_some_and(|(session, trace)| session.names(trace))
    };
    // Transcripts and log events know nothing of spans, so the model's call ids are all that the two share.
    if logged.roots.iter().chain(&exported.roots).any(is_told_by_events) {
        return pair_by(logged, exported, |call| call.call_key);
    }
    // A span id stands for a call only with its name, and with its trace where both sides know theirs.
    let has_traces = logged.calls.iter().chain(&exported.calls).all(|call| call.root.trace.is_some());
    pair_by(logged, exported, |call| Some((call.span_key()?, call.name, call.root.trace.filter(|_| has_traces))))
}

fn pair_by<Id: Copy + Eq + Hash>(logged: &Run, exported: &Run, id: impl Fn(&Call) -> Option<Id>) -> Vec<Option<usize>> {
    let labels = |run: &Run| Vec::from_iter(run.calls.iter().map(|call| Label { id: id(call), name: Some(call.name) }));
    pair(&labels(logged), &labels(exported), Leftovers::WithoutId)
}
