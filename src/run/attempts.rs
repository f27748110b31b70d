//! A run id with several roots: a rerun, or one run of several traces.

use super::{Call, Place, Run, Start, id_key};
use foldhash::{HashMap, HashSet};

/// What to make of a run id with several roots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempts {
    /// They are reruns, and only the last one counts.
    Last,
    /// They are parts of one run.
    Merge,
}

/// What is known of one attempt.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    start_ns: u64,
    /// The place of its last call in call order, which decides if there are no times.
    last_call: usize,
    has_root: bool,
}

impl Run {
    /// The attempts that have calls, and reruns that lost them all. A call that is its own root is no attempt.
    fn attempts(&self) -> HashMap<Place, Attempt> {
        let own_root = |call: &Call| Place { run_span: id_key(call.span_id.as_bytes()) as u32, ..call.place };
        let own_roots: HashSet<Place> = self.calls.iter().map(own_root).filter(|place| place.run_span != 0).collect();
        // A row that does not name its root lies under its trace's.
        let mut by_trace: HashMap<u64, Place> = HashMap::default();
        for Start { place, .. } in &self.starts {
            by_trace.entry(place.trace).and_modify(|least| *least = *place.min(least)).or_insert(*place);
        }
        let mut attempts = HashMap::default();
        for (last_call, call) in self.calls.iter().enumerate() {
            let root =
                if call.place.run_span == 0 { by_trace.get(&{ call.place.trace }).copied() } else { Some(call.place) };
            let place = root.unwrap_or(call.place);
            if !own_roots.contains(&place) {
                attempts
                    .entry(place)
                    .or_insert(Attempt { start_ns: call.start_ns, last_call, has_root: root.is_some() })
                    .last_call = last_call;
            }
        }
        // A rerun that lost every call still has a root of the same name.
        let with_calls = self.starts.iter().filter(|start| start.name_key != 0 && attempts.contains_key(&start.place));
        let names: HashSet<_> = with_calls.map(|start| start.name_key).collect();
        for start in &self.starts {
            if names.contains(&start.name_key) && start.place.run_span != 0 {
                attempts.entry(start.place).or_insert(Attempt { start_ns: 0, last_call: usize::MAX, has_root: true });
            }
            if let Some(attempt) = attempts.get_mut(&start.place).filter(|_| start.start_ns != 0) {
                attempt.start_ns = start.start_ns;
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
        self.attempts().values().filter(|attempt| attempt.has_root).count()
    }

    /// Drops every attempt but the last, and returns the places of those dropped.
    pub fn keep_last_attempt(&mut self) -> HashSet<Place> {
        let attempts = self.attempts();
        let Some((_, last)) = attempts.iter().map(|(place, attempt)| (*attempt, *place)).max() else {
            return HashSet::default();
        };
        let earlier = || attempts.keys().copied().filter(|place| *place != last);
        // Rows that do not name their root go with their trace.
        let traces = earlier().filter(|place| place.trace != last.trace).map(|place| Place { run_span: 0, ..place });
        let dropped: HashSet<Place> = earlier().chain(traces).collect();
        self.calls.retain(|call| !dropped.contains(&call.place));
        self.requested.retain(|request| !dropped.contains(&request.place));
        self.models.retain(|model| !dropped.contains(&model.place));
        self.starts.retain(|start| !dropped.contains(&start.place));
        self.gaps.retain(|gap| gap.trace == 0 || !dropped.contains(&Place { trace: gap.trace, run_span: 0 }));
        dropped
    }
}
