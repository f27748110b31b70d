//! Puts what a sub-agent did under the call that started it.
//!
//! Rows name no parents, so this goes by time and by agent. It only arranges lines, and loses none.

use super::story::{Event, EventKind};

/// The calls still running that are tried as a parent, which keeps a wide fan-out linear.
const MOST_OPEN_CALLS: usize = 64;

/// Takes events in time order, and returns them with each call followed by what lies within it.
pub fn nest(events: Vec<Event<'_>>) -> Vec<Event<'_>> {
    let mut children: Vec<Vec<usize>> = vec![Vec::new(); events.len()];
    let mut outermost = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    for (place, event) in events.iter().enumerate() {
        if let Some(time) = event.time {
            open.retain(|&call| events[call].time.is_some_and(|running| running.end() > time.start));
        }
        let fit = |call: usize| fit(&events[call], children[call].last().map(|&last| &events[last]), event);
        match open.iter().filter_map(|&call| Some((fit(call)?, call))).max() {
            Some((_, parent)) => children[parent].push(place),
            None => outermost.push(place),
        }
        if event.is_call() && event.time.is_some() {
            open.push(place);
            open.drain(..open.len().saturating_sub(MOST_OPEN_CALLS));
        }
    }

    let mut events: Vec<Option<Event>> = events.into_iter().map(Some).collect();
    let mut pending: Vec<(usize, usize)> = outermost.into_iter().rev().map(|place| (place, 0)).collect();
    let mut nested = Vec::with_capacity(events.len());
    while let Some((place, depth)) = pending.pop() {
        nested.extend(events[place].take().map(|event| Event { depth, ..event }));
        pending.extend(children[place].iter().rev().map(|&child| (child, depth + 1)));
    }
    nested
}

/// How well a running call does as a parent, the worst first. It matters where sub-agents run side by side.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Busy,
    /// Of several that wait for their first event, the one that started first gets it.
    Waiting(std::cmp::Reverse<u64>),
    /// Its agent has just finished something else.
    Continues,
}

/// None if `event` does not lie within `call`, whose latest event is `last`.
fn fit(call: &Event, last: Option<&Event>, event: &Event) -> Option<Fit> {
    let (outer, inner) = (call.time?, event.time?);
    // A short call beside a long one of the same agent is its sibling.
    let is_inner_work = match event.kind {
        EventKind::Turn { .. } => false,
        EventKind::Model { .. } => event.agent != call.agent || event.agent.is_none(),
        EventKind::Tool { .. } => event.agent != call.agent || last.is_some(),
        EventKind::Loss(_) => last.is_some(),
    };
    if !is_inner_work || !outer.contains(inner) {
        return None;
    }
    Some(match last {
        None => Fit::Waiting(std::cmp::Reverse(outer.start)),
        Some(last) if last.agent == event.agent && last.time?.end() <= inner.start => Fit::Continues,
        Some(_) => Fit::Busy,
    })
}
