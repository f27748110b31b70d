//! Sub-agents that work side by side interleave their calls differently in every run.
//!
//! Where one agent delegates in calls that may swap, the order between its sub-agents says nothing.
//! The order within each of them still does, and so does the order of all else.

use crate::rules::Entry;
use std::ops::Range;

/// The calls with each fan-out in one standard order: the delegating calls, and then those of each
/// sub-agent, by its name. None if there is no fan-out.
pub fn untangle<'r>(calls: &[Entry<'r>]) -> Option<Vec<Entry<'r>>> {
    let mut untangled: Option<Vec<Entry>> = None;
    let mut start = 0;
    while start < calls.len() {
        let stretch = stretch_from(calls, start);
        let delegations = calls[stretch.clone()].iter().filter(|call| call.agent == calls[start].agent).count();
        if is_fan_out(calls, stretch.clone()) {
            put_in_order(&mut untangled.get_or_insert_with(|| calls.to_vec())[stretch.clone()], start);
        }
        // A lone delegation may have a fan-out within it.
        start = if delegations == 1 { start + 1 } else { stretch.end };
    }
    untangled
}

/// A call, the calls of its agent that it may swap with, and all that runs during those.
fn stretch_from(calls: &[Entry], start: usize) -> Range<usize> {
    let first = &calls[start];
    let siblings = calls[start..=first.reach].iter().filter(|call| call.agent == first.agent);
    start..siblings.map(|call| call.reach).fold(first.reach, usize::max) + 1
}

/// Whether a stretch is calls of one agent that may all swap, with two or more sub-agents among them.
/// Each sub-agent needs a call of its own, or one call ran them in turn.
fn is_fan_out(calls: &[Entry], stretch: Range<usize>) -> bool {
    let delegator = calls[stretch.start].agent;
    let mut sub_agents = foldhash::HashSet::default();
    let mut delegations = 0;
    let mut least_reach = usize::MAX;
    for (place, call) in stretch.clone().zip(&calls[stretch]) {
        if call.agent == delegator {
            delegations += 1;
            least_reach = least_reach.min(call.reach);
        } else {
            sub_agents.insert(call.agent);
        }
        let is_too_late = call.agent == delegator && place > least_reach;
        if call.agent.is_empty() || is_too_late || sub_agents.len() > delegations {
            return false;
        }
    }
    sub_agents.len() > 1
}

/// Orders a fan-out that starts at `offset` in its list. Calls of one sub-agent may swap as they did.
fn put_in_order(calls: &mut [Entry], offset: usize) {
    let delegator = calls[0].agent;
    let last = offset + calls.len() - 1;
    let mut placed: Vec<(usize, Entry)> = (offset..).zip(calls.iter().cloned()).collect();
    placed.sort_by_key(|(_, call)| (call.agent != delegator, call.agent));
    let mut done = 0;
    for own in placed.chunk_by(|a, b| a.1.agent == b.1.agent) {
        for (slot, (_, call)) in calls[done..].iter_mut().zip(own) {
            let reached = own.partition_point(|(old_place, _)| *old_place <= call.reach);
            let reach = if call.agent == delegator { last } else { offset + done + reached - 1 };
            *slot = Entry { reach, ..call.clone() };
        }
        done += own.len();
    }
}
