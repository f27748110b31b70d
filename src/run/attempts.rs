//! A run id with several roots: a rerun, or one run of several traces.

use super::{Place, Run, id_key};
use foldhash::HashMap;

/// What to make of a run id with several roots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempts {
    /// They are reruns, and only the last one counts.
    Last,
    /// They are parts of one run.
    Merge,
}

impl Run {
    /// The attempt that a row lies under. A row that does not say is under its trace's.
    fn attempt_of(&self, place: Place) -> Place {
        let in_trace = || self.starts.iter().map(|start| start.place).filter(|start| start.trace == place.trace).min();
        if place.run_span == 0 { in_trace().unwrap_or(place) } else { place }
    }

    /// Each attempt with its start time. A call that is its own root is no attempt.
    fn attempts(&self) -> HashMap<Place, u64> {
        let mut attempts = HashMap::default();
        let own_roots: foldhash::HashSet<_> = self
            .calls
            .iter()
            .map(|call| Place { run_span: id_key(call.span_id.as_bytes()) as u32, ..call.place })
            .collect();
        for call in &self.calls {
            if let attempt = self.attempt_of(call.place)
                && !own_roots.contains(&attempt)
            {
                attempts.entry(attempt).or_insert(call.start_ns);
            }
        }
        // A rerun that lost every call still has a root like the first one's.
        let has_calls = self.starts.iter().filter(|start| start.name_key != 0 && attempts.contains_key(&start.place));
        let names: foldhash::HashSet<_> = has_calls.map(|start| start.name_key).collect();
        for start in self.starts.iter().filter(|start| start.start_ns != 0 || start.name_key != 0) {
            if names.contains(&start.name_key) && start.place.run_span != 0 || attempts.contains_key(&start.place) {
                attempts
                    .entry(start.place)
                    .and_modify(|time| *time = if start.start_ns == 0 { *time } else { start.start_ns })
                    .or_insert(start.start_ns);
            }
        }
        attempts
    }

    /// The number of roots that the calls lie under.
    pub fn root_count(&self) -> usize {
        let only = self.starts.first().map(|start| start.place);
        if self.starts.len() <= 1 && self.calls.iter().all(|call| Some(call.place) == only || call.place.run_span == 0)
        {
            return self.starts.len();
        }
        let is_root = |place: &&Place| place.run_span != 0 || self.starts.iter().any(|start| start.place == **place);
        self.attempts().keys().filter(is_root).count()
    }

    /// Drops every attempt but the last, and returns the places of those dropped.
    pub fn keep_last_attempt(&mut self) -> Vec<Place> {
        let attempts = self.attempts();
        let input_order = |place: &Place| self.calls.iter().rposition(|call| self.attempt_of(call.place) == *place);
        let Some(last) =
            attempts.iter().max_by_key(|(place, time)| (**time, input_order(place), **place)).map(|(place, _)| *place)
        else {
            return Vec::new();
        };
        let mut dropped: Vec<Place> = attempts.into_keys().filter(|place| *place != last).collect();
        // Rows that do not name their root go with their trace.
        let traces =
            dropped.iter().filter(|place| place.trace != last.trace).map(|place| Place { run_span: 0, ..*place });
        dropped.extend(traces.collect::<Vec<_>>());
        self.calls.retain(|call| !dropped.contains(&call.place));
        self.requested.retain(|request| !dropped.contains(&request.place));
        self.models.retain(|model| !dropped.contains(&model.place));
        self.starts.retain(|start| !dropped.contains(&start.place));
        self.gaps.retain(|gap| gap.trace == 0 || !dropped.contains(&Place { trace: gap.trace, run_span: 0 }));
        dropped
    }
}
