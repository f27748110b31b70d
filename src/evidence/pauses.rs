//! A call that paused, and went on in a later trace or in a span that arrived late, is one call.

use crate::run::Call;

/// A resumed call is among the first of its trace, so a longer search would find only other calls.
const MOST_CALLS_BETWEEN: usize = 256;

/// The places of the paused calls that a later call resumes, in order.
pub fn resumed(calls: &[Call]) -> Vec<usize> {
    let mut paused = Vec::new();
    let mut resumers = foldhash::HashSet::default();
    for (index, pause) in calls.iter().enumerate().filter(|(_, call)| call.is_paused) {
        let mut later = (index + 1..calls.len()).take(MOST_CALLS_BETWEEN);
        if let Some(resumer) = later.find(|at| !resumers.contains(at) && resumes(&calls[*at], pause)) {
            resumers.insert(resumer);
            paused.push(index);
        }
    }
    paused
}

fn resumes(call: &Call, pause: &Call) -> bool {
    let args_differ = matches!((&call.fingerprint, &pause.fingerprint), (Some(a), Some(b)) if a != b);
    let is_same_call = match (call.call_key, pause.call_key) {
        (Some(a), Some(b)) => a == b,
        _ => call.root != pause.root && !args_differ,
    };
    call.name == pause.name && is_same_call
}
