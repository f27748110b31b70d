//! A run id with several roots: a rerun, or one run of several traces.

use super::{Call, RootKey, Run};
use foldhash::{HashMap, HashSet};

/// What to make of a run id with several roots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempts {
    /// They are reruns, and only the last one counts.
    Last,
    /// They are parts of one run.
    Merge,
}

/// What is known of one attempt. A later attempt is greater.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Attempt {
    start_ns: Option<u64>,
    /// Without times, a rerun that lost every call must not hide behind one that has some.
    lacks_calls: bool,
    /// The place of its last call in call order.
    last_call: usize,
    has_root: bool,
}

impl Run {
    /// The attempts that have calls, and reruns that lost them all. A call that is its own root is no attempt.
    fn attempts(&self) -> HashMap<RootKey, Attempt> {
        let as_root = |call: &Call| Some(RootKey { span: Some(call.span_key()?), ..call.root });
        let calls_as_roots: HashSet<RootKey> = self.calls.iter().filter_map(as_root).collect();
        // A row that does not name its root lies under the first of its trace.
        let first_of_trace: HashMap<_, _> = self.roots.iter().rev().map(|root| (root.key.trace, root.key)).collect();
        let mut attempts: HashMap<RootKey, Attempt> = HashMap::default();
        for (index, call) in self.calls.iter().enumerate() {
            let root = if call.root.span.is_some() { Some(&call.root) } else { first_of_trace.get(&call.root.trace) };
            let key = *root.unwrap_or(&call.root);
            if !calls_as_roots.contains(&key) {
                let start_ns = call.time.map(|time| time.start);
                let first = Attempt { start_ns, lacks_calls: false, last_call: index, has_root: root.is_some() };
                attempts.entry(key).or_insert(first).last_call = index;
            }
        }
        // A rerun that lost every call still has a root of the same name.
        let with_calls = self.roots.iter().filter(|root| attempts.contains_key(&root.key));
        let names: HashSet<_> = with_calls.filter_map(|root| root.name).collect();
        for root in &self.roots {
            if root.key.span.is_some() && root.name.is_some_and(|name| names.contains(&name)) {
                let empty = Attempt { start_ns: None, lacks_calls: true, last_call: 0, has_root: true };
                attempts.entry(root.key).or_insert(empty);
            }
            if let (Some(attempt), Some(time)) = (attempts.get_mut(&root.key), root.time) {
                attempt.start_ns = Some(time.start);
            }
        }
        attempts
    }

    /// Whether its traces are the turns of a conversation, and so no reruns of each other.
    fn is_joined(&self) -> bool {
        !self.has_own_id && self.roots.windows(2).any(|pair| pair[0].key.trace != pair[1].key.trace)
    }

    /// The number of times that the run seems to have been made.
    pub fn attempt_count(&self) -> usize {
        let only = self.roots.first().map(|root| root.key);
        let is_under_it = |call: &Call| Some(call.root) == only || call.root.span.is_none();
        if self.roots.len() <= 1 && self.calls.iter().all(is_under_it) || self.is_joined() {
            return 1;
        }
        self.attempts().values().filter(|attempt| attempt.has_root).count()
    }

    /// Drops every attempt but the last, and returns the roots of the rows that were dropped.
    pub fn keep_last_attempt(&mut self) -> HashSet<RootKey> {
        let attempts = if self.is_joined() { HashMap::default() } else { self.attempts() };
        let Some((_, &last)) = attempts.iter().map(|(key, attempt)| (attempt, key)).max() else {
            return HashSet::default();
        };
        let mut dropped = HashSet::default();
        for earlier in attempts.into_keys().filter(|key| *key != last) {
            dropped.insert(earlier);
            // Rows that do not name their root go with their trace.
            if earlier.trace != last.trace {
                dropped.insert(earlier.trace_alone());
            }
        }
        self.calls.retain(|call| !dropped.contains(&call.root));
        self.models.retain(|model| !dropped.contains(&model.root));
        self.roots.retain(|root| !dropped.contains(&root.key));
        self.gaps.retain(|gap| gap.trace.is_none() || !dropped.contains(&RootKey { trace: gap.trace, span: None }));
        dropped
    }
}
