//! Traces with one conversation, one case and no run id of their own are one run, named after the first.
//!
//! Tests often use one fixed conversation id, so a turn that opens as the first one did starts a new run.

use super::{ConversationKey, Model, Run, Runs};
use crate::parallel;

impl Runs {
    pub(super) fn join_conversations(&mut self) {
        let conversations = parallel::map(&self.runs, |run| if run.has_own_id { None } else { run.conversation() });
        let mut traces: Vec<(ConversationKey, usize)> = conversations
            .into_iter()
            .zip(0..)
            .filter_map(|(conversation, index)| Some((conversation?, index)))
            .collect();
        traces.sort_unstable();
        let mut grown = Vec::new();
        for conversation in traces.chunk_by(|a, b| a.0 == b.0).filter(|traces| traces.len() > 1) {
            for members in self.by_case(conversation.iter().map(|(_, index)| *index).collect()) {
                for trial in self.by_opening(members) {
                    grown.extend(self.join(trial));
                }
            }
        }
        if !grown.is_empty() {
            grown.sort_unstable();
            let runs = self.runs.iter_mut().enumerate().filter(|(index, _)| grown.binary_search(index).is_ok());
            parallel::for_each_mut(&mut Vec::from_iter(runs), |(_, run)| run.settle());
            self.runs.retain(|run| !run.id.is_empty());
        }
    }

    /// Parts a conversation's traces by case. A case sits on the root, so a trace that lost its root has
    /// none, and goes with the others if they agree.
    fn by_case(&self, mut members: Vec<usize>) -> Vec<Vec<usize>> {
        let case = |index: &usize| self.runs[*index].case.as_str();
        members.sort_by_key(case);
        let groups: Vec<&[usize]> = members.chunk_by(|a, b| case(a) == case(b)).collect();
        let cases = groups.iter().filter(|group| !case(&group[0]).is_empty()).count();
        if cases > 1 { groups.into_iter().map(<[usize]>::to_vec).collect() } else { vec![members] }
    }

    /// Parts a conversation's traces, in time order, wherever it starts again with the same words.
    fn by_opening(&self, mut members: Vec<usize>) -> Vec<Vec<usize>> {
        members.sort_by_key(|&index| (start_of(&self.runs[index]), index));
        let mut trials: Vec<Vec<usize>> = Vec::new();
        let mut trial = Vec::new();
        let mut first_opening = None;
        // A turn may take several traces, and only its last shows how the conversation opened.
        let mut turn_start = None;
        for index in members {
            let trace = &self.runs[index];
            let reply = trace.last_reply();
            let is_paused = trace.calls.iter().any(|call| call.is_paused);
            if reply.is_some() || is_paused {
                turn_start.get_or_insert(trial.len());
            }
            let opening = reply.and_then(|reply| reply.opening);
            if let Some(start @ 1..) = turn_start.filter(|_| opening.is_some() && opening == first_opening) {
                let turn = trial.split_off(start);
                trials.push(std::mem::replace(&mut trial, turn));
                turn_start = Some(0);
            }
            trial.push(index);
            first_opening = first_opening.or(opening);
            if !is_paused && reply.is_some_and(|reply| !asks_for_more(reply)) {
                turn_start = None;
            }
        }
        trials.push(trial);
        trials
    }

    /// Moves the rows of all members to the earliest that is a run, and returns its place. The others are left empty.
    fn join(&mut self, mut members: Vec<usize>) -> Option<usize> {
        members.sort_by_key(|&index| !self.runs[index].is_run());
        let (&first, others) = members.split_first().filter(|(first, _)| self.runs[**first].is_run())?;
        for &index in others {
            let mut other = std::mem::take(&mut self.runs[index]);
            // A trace of model requests alone gets no `run` row, so none is missing.
            if !other.is_run() {
                for model in &mut other.models {
                    model.root = model.root.trace_alone();
                }
            }
            self.joined.insert(other.id.clone(), self.runs[first].id.clone());
            self.runs[first].absorb(other);
        }
        Some(first)
    }
}

/// Whether a reply leaves its turn open, as one does whose call awaits approval.
fn asks_for_more(reply: &Model) -> bool {
    !reply.is_closing && !reply.requested.is_empty()
}

fn start_of(run: &Run) -> Option<u64> {
    let first_times = [
        run.roots.first().and_then(|root| root.time),
        run.models.first().and_then(|model| model.time),
        run.calls.first().and_then(|call| call.time),
    ];
    first_times.into_iter().flatten().map(|time| time.start).min()
}
