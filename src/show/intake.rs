//! Loaded runs are chosen, and become stories.

use super::arguments::Arguments;
use super::nesting::nest;
use super::story::{Event, EventKind, State, Story, Tokens};
use crate::evidence::Assessment;
use crate::row::RequestKind;
use crate::run::{Call, Interval, Model, Name, Origin, Run};
use crate::text::Pattern;

/// Which runs are shown. An empty list chooses all.
pub struct Selection<'s> {
    pub cases: &'s [Pattern],
    /// Ids, or the starts of ids.
    pub runs: &'s [String],
}

impl Selection<'_> {
    /// The chosen runs, by case and then by time. `all` is in the order of ids.
    pub fn choose(&self, mut all: Vec<Assessment>) -> Vec<Assessment> {
        let is_whole_id = |id: &String| all.binary_search_by(|assessed| assessed.run.id.as_str().cmp(id)).is_ok();
        let (ids, starts): (Vec<&String>, Vec<&String>) = self.runs.iter().partition(|id| is_whole_id(id));
        all.retain(|Assessment { run, .. }| {
            let has_id = ids.iter().any(|id| run.id == **id) || starts.iter().any(|start| run.id.starts_with(*start));
            let has_case = self.cases.iter().any(|case| case.matches(&run.case));
            (self.runs.is_empty() || has_id) && (self.cases.is_empty() || has_case)
        });
        all.sort_by_cached_key(|Assessment { run, .. }| (run.case.clone(), start_of(run)));
        all
    }
}

fn start_of(run: &Run) -> Option<u64> {
    let of_steps = run.calls.iter().map(|call| call.time).chain(run.models.iter().map(|model| model.time));
    of_steps.chain([run.time()]).flatten().map(|time| time.start).min()
}

impl<'r> Story<'r> {
    /// The story of a run.
    pub fn of(assessed: &'r Assessment) -> Self {
        let run = &assessed.run;
        let state = match assessed.findings[..] {
            [] if assessed.completeness.is_known() => State::Complete,
            [] => State::NoSignOfLoss,
            _ => State::Incomplete,
        };
        let (input, output) = run.tokens();
        Self {
            run_id: &run.id,
            case: &run.case,
            state,
            failed: run.has_failed() == Some(true),
            passed: run.passed(),
            seconds: run.time().filter(|time| time.end() > time.start).map(Interval::seconds),
            model_requests: run.models.len(),
            tokens: Tokens { input, output },
            steps: mark_turns(nest(in_time_order(assessed)), run),
        }
    }
}

/// Calls keep their own order, which a producer's counter may have set. The rest go between them by time, or else last.
fn in_time_order<'r>(assessed: &'r Assessment) -> Vec<Event<'r>> {
    let run = &assessed.run;
    let began = start_of(run).unwrap_or(0);
    // Without times on both, nothing says where among the calls a request belongs.
    let are_calls_timed = run.calls.is_empty() || run.calls.iter().any(|call| call.time.is_some());
    let placed = run.models.iter().filter(|model| are_calls_timed && model.time.is_some());
    let mut others: Vec<Event> = placed.map(|model| model_event(model, began)).collect();
    for finding in &assessed.findings {
        let time = Interval::of(finding.at_ns, None);
        others.push(Event::new(EventKind::Loss(finding.clone()), None, time, began));
    }
    let start = |event: &Event| event.time.map_or(u64::MAX, |time| time.start);
    others.sort_by_key(start);
    let mut others = others.into_iter().peekable();
    let mut events = Vec::new();
    for call in &run.calls {
        while let Some(earlier) = others.next_if(|other| call.time.is_some_and(|time| start(other) <= time.start)) {
            events.push(earlier);
        }
        events.push(call_event(call, began));
    }
    events.extend(others);
    events
}

fn model_event<'r>(model: &Model, began: u64) -> Event<'r> {
    let kind = EventKind::Model {
        name: model.name.map_or("model", Name::as_str),
        failed: model.has_failed,
        tokens: Tokens { input: model.input_tokens.map(u64::from), output: model.output_tokens.map(u64::from) },
        ends_turn: model.is_closing,
    };
    Event::new(kind, model.agent.map(Name::as_str), model.time, began)
}

fn call_event(call: &Call, began: u64) -> Event<'_> {
    let note = match call.origin {
        Origin::Request(RequestKind::Provider) => Some("run by the provider"),
        Origin::Request(RequestKind::Handoff) => Some("a hand-off"),
        Origin::Request(_) => Some("refused"),
        _ if call.is_paused => Some("paused"),
        _ if call.fingerprint.is_none() => Some("arguments unknown"),
        _ if call.args().is_none() => Some("arguments hashed"),
        _ => None,
    };
    let kind = EventKind::Tool {
        name: call.name.as_str(),
        failed: call.has_failed(),
        note,
        args: call.args().map(Arguments::new),
    };
    Event::new(kind, call.agent.map(Name::as_str), call.time, began)
}

/// A turn of the user starts with a new root, or when the first agent acts again after a reply that closed a turn.
/// Another agent that follows is only the next in a pipeline. A run of one turn gets no mark.
fn mark_turns<'r>(events: Vec<Event<'r>>, run: &Run) -> Vec<Event<'r>> {
    let turn = |number| Event::new(EventKind::Turn { number }, None, None, 0);
    let first_agent = events.iter().find_map(|event| event.agent);
    let mut later_roots = run.roots.iter().skip(1).filter_map(|root| root.time).peekable();
    let mut marked = vec![turn(1)];
    let mut turns = 1;
    let mut is_after_closing = false;
    for event in events {
        if event.depth == 0 && !matches!(event.kind, EventKind::Loss(_)) {
            let mut starts_turn = is_after_closing && event.agent == first_agent;
            while later_roots.next_if(|root| event.time.is_some_and(|time| root.start <= time.start)).is_some() {
                starts_turn = marked.len() > 1;
            }
            if starts_turn {
                turns += 1;
                marked.push(turn(turns));
            }
            is_after_closing = matches!(event.kind, EventKind::Model { ends_turn: true, .. });
        }
        marked.push(event);
    }
    if turns == 1 {
        marked.remove(0);
    }
    marked
}
