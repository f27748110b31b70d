//! A run or a snapshot, as a list of calls and the few facts that a comparison needs beside them.

use crate::adapter::kind_by_name;
use crate::evidence::{Assessment, Beside, Completeness};
use crate::fingerprint::Hasher;
use crate::row::RequestKind;
use crate::rules::{Args, Entry};
use crate::run::{Call, Fingerprint, RunName, StoredReceipt};
use foldhash::HashMap;

/// One side of a comparison, before or after the rules.
#[derive(Clone)]
pub struct Outline<'r> {
    pub id: &'r str,
    pub case: &'r str,
    pub calls: Vec<Entry<'r>>,
    pub has_failed: bool,
    pub completeness: &'r Completeness,
    /// None for a snapshot.
    pub recording: Option<Recording<'r>>,
}

/// What a run has, and a snapshot lacks.
#[derive(Clone, Copy)]
pub struct Recording<'r> {
    /// Before any rule.
    pub calls: &'r [Call],
    /// If it stands in for the calls.
    pub receipt: Option<&'r StoredReceipt>,
    /// The rules of its fingerprints.
    pub hasher: Option<&'r Hasher>,
    /// What its source's own oracle says of it.
    pub passed: Option<bool>,
}

/// A baseline that was stored, and is outlined only when a candidate needs it.
pub trait Stored: Sync {
    fn name(&self) -> RunName<'_>;
    /// Without `hashes_credentials`, its calls have the fingerprints that `tg-fp` would give them.
    fn outline(&self, hashes_credentials: bool) -> Outline<'_>;
}

impl<'r> Outline<'r> {
    /// All the calls of a run.
    pub fn of(Assessment { run, completeness, .. }: &'r Assessment) -> Self {
        let recording = Recording {
            calls: &run.calls,
            receipt: run.receipts.first(),
            hasher: run.hasher.as_deref(),
            passed: run.passed(),
        };
        Self::of_recording(run.name(), run.has_failed() == Some(true), completeness, recording)
    }

    pub(super) fn of_recording(
        RunName { id, case }: RunName<'r>,
        has_failed: bool,
        completeness: &'r Completeness,
        recording: Recording<'r>,
    ) -> Self {
        let entry = |(position, (call, reach)): (usize, (&'r Call, usize))| Entry {
            name: call.name.as_str(),
            agent: call.agent.map_or("", |agent| agent.as_str()),
            args: match &call.fingerprint {
                _ if call.is_name_only() => Args::ByName,
                Some(fingerprint) => Args::Known { fingerprint: *fingerprint, body: call.args().map(Into::into) },
                None => Args::Unknown,
            },
            result: call.result_body(),
            has_failed: call.has_failed(),
            is_paused: call.is_paused,
            earlier_attempts: call.earlier_attempts,
            position,
            reach,
            group: None,
            is_verbatim: false,
        };
        let calls = recording.calls.iter().zip(reaches(recording.calls)).enumerate().map(entry).collect();
        Self { id, case, calls, has_failed, completeness, recording: Some(recording) }
    }

    pub(super) fn name(&self) -> RunName<'r> {
        RunName { id: self.id, case: self.case }
    }

    /// The same run with other calls.
    pub fn with_calls(&self, calls: Vec<Entry<'r>>) -> Self {
        Self { calls, ..*self }
    }

    /// Whether the run failed, or failed the test of its own source.
    pub fn went_wrong(&self) -> bool {
        self.has_failed || self.failed_own_oracle()
    }

    /// Whether its own source says that it did not pass.
    pub fn failed_own_oracle(&self) -> bool {
        self.recording.is_some_and(|recording| recording.passed == Some(false))
    }

    /// Whether a fingerprint is all that is left of some call's arguments.
    pub fn has_bare_fingerprint(&self) -> bool {
        self.calls.iter().any(|call| call.args.is_bare_fingerprint())
    }

    /// The record of one of its calls, unless it is a snapshot.
    pub fn recorded(&self, call: &Entry) -> Option<&'r Call> {
        self.recording?.calls.get(call.position)
    }

    /// The fingerprints of its calls, if it is a receipt.
    pub fn sequence(&self) -> Option<&'r [Option<Fingerprint>]> {
        self.recording?.receipt?.sequence.as_deref()
    }

    /// Whether it may have made and lost a call of the run that it is `beside`. A receipt's call is None.
    pub fn may_have_lost(&self, call: Option<&Entry>, beside: &Beside) -> bool {
        // A tool that gives the answer is called after the closing prompt, which so cannot list it.
        let is_unlisted = |call: &Entry| kind_by_name(call.name) == Some(RequestKind::Output);
        if !self.completeness.has_whole_traces() && call.is_some_and(is_unlisted) {
            return true;
        }
        let agent = call.map(|call| call.agent).filter(|agent| !agent.is_empty());
        beside.may_have_lost_call(agent, call.is_some_and(|call| call.args == Args::ByName))
    }
}

/// For each call, the last one that it may swap with.
fn reaches(calls: &[Call]) -> Vec<usize> {
    let is_by_time = calls.iter().all(|call| call.time.is_some()) && calls.is_sorted_by_key(|call| call.time);
    let is_by_counter = calls.iter().all(|call| call.time.is_none() && call.seq().is_some());
    let last_overlapped = |(at, call): (usize, &Call)| {
        let later = &calls[at + 1..];
        let overlaps = |other: &Call| call.ran_at_once_with(other);
        if later.first().is_none_or(|next| !overlaps(next)) {
            at
        } else if is_by_time || is_by_counter {
            at + later.partition_point(overlaps)
        } else {
            at + later.iter().take_while(|other| overlaps(other)).count()
        }
    };
    let mut reaches = Vec::from_iter(calls.iter().enumerate().map(last_overlapped));
    join_turns(calls, &mut reaches);
    reaches
}

/// The calls of one model turn may swap, if nothing stands between them but what ran during one of them.
fn join_turns(calls: &[Call], reaches: &mut [usize]) {
    let mut members = Vec::from_iter(calls.iter().zip(0usize..).filter_map(|(call, at)| Some((call.turn?, at))));
    let mut firsts = HashMap::default();
    for &(turn, at) in &members {
        firsts.entry(turn).or_insert(at);
    }
    members.sort_by_key(|(turn, _)| firsts[turn]);
    for mut rest in members.chunk_by(|a, b| a.0 == b.0) {
        while let Some(&(_, mut end)) = rest.first() {
            let mut joined = 0;
            while let Some(&(_, at)) = rest.get(joined).filter(|(_, at)| *at <= end + 1) {
                end = end.max(reaches[at]);
                joined += 1;
            }
            for &(_, at) in &rest[..joined] {
                reaches[at] = end;
            }
            rest = &rest[joined..];
        }
    }
}
