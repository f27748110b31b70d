//! One session, put together from all its events: its calls, its replies, and whether any are missing.
//!
//! A sign of loss in any source counts. Only a source that has both its ends can show that nothing is lost.

use super::event::{Call, CallOutcome, Event, Labels, first_text};
use super::evidence::Loss;
use super::merge::{Merged, MergedCall};
use super::thread::Thread;
use crate::adapter::kind_by_name;
use crate::row::{ArgsState, CallRow, Json, Kind, RequestKind, Row};
use bumpalo::Bump;
use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexMap;

/// The row of a span of the session.
pub struct SpanRow<'a> {
    pub row: Row<'a>,
    pub is_written: bool,
}

/// A thread, with the index that each of its calls has among the session's.
pub struct PlacedThread<'a> {
    pub thread: Thread<'a>,
    pub places: Vec<usize>,
}

/// One session.
#[derive(Default)]
pub struct Session<'a> {
    pub labels: Labels<'a>,
    /// Those of the source that has the most calls come first.
    pub threads: Vec<PlacedThread<'a>>,
    /// Each call once. The first are those of `span_calls`, in their order.
    pub calls: Vec<MergedCall<'a>>,
    pub span_calls: Vec<SpanRow<'a>>,
    pub span_runs: Vec<SpanRow<'a>>,
    pub has_span_replies: bool,
    pub losses: Vec<Loss>,
}

/// A source and a thread.
type ThreadKey<'a> = (&'a [u8], &'a [u8]);
type Threads<'a> = IndexMap<ThreadKey<'a>, Thread<'a>, FixedState>;

/// So many things were tallied under a counter of a thread.
struct Total<'a> {
    thread: ThreadKey<'a>,
    counter: u64,
    count: u64,
}

impl<'a> Session<'a> {
    /// Puts a session together from its packed events.
    pub fn from_events(events: &'a [u8], arena: &'a Bump) -> Self {
        let mut session = Self::default();
        let mut threads = Threads::default();
        let mut totals = Vec::new();
        let mut current = 0;
        for (event, _) in Event::all(events) {
            match event {
                Event::Session(header) => {
                    let entry = threads.entry((header.source, header.thread));
                    current = entry.index();
                    entry.or_default().enter(&header);
                    session.labels = session.labels.or(header.labels);
                }
                Event::Total { counter, thread, count } => {
                    let own = &threads[current];
                    totals.push(Total { thread: (own.source, first_text(thread, own.id)), counter, count });
                }
                Event::SpanRow { mut packed, is_written } => {
                    session.note_row(*Row::unpack(&mut packed, arena), is_written)
                }
                Event::SpanReply => session.has_span_replies = true,
                _ => threads[current].note(&event),
            }
        }
        if !session.span_calls.is_empty() || threads.values().any(|thread| !thread.is_sketch) {
            threads.retain(|_, thread| !thread.is_sketch);
            totals.retain(|total| threads.keys().any(|(source, _)| *source == total.thread.0));
        }
        name_sub_agents(&mut threads);
        session.find_losses(&threads, &totals);
        session.merge(threads);
        session
    }

    fn note_row(&mut self, row: Row<'a>, is_written: bool) {
        let rows = if let Kind::Run(_) = row.kind { &mut self.span_runs } else { &mut self.span_calls };
        rows.push(SpanRow { row, is_written });
    }

    fn note_loss(&mut self, loss: Loss) {
        if !self.losses.contains(&loss) {
            self.losses.push(loss);
        }
    }

    fn find_losses(&mut self, threads: &Threads<'a>, totals: &[Total<'a>]) {
        let absent = Loss::missing("the records of a sub-agent are not among the inputs");
        for thread in threads.values() {
            thread.losses().for_each(|loss| self.note_loss(loss));
            let mut started = thread.calls.iter().filter_map(|call| call.outcome).map(|outcome| outcome.thread);
            if started.any(|id| !id.is_empty() && !threads.contains_key(&(thread.source, id))) {
                self.note_loss(absent);
            }
        }
        let mut sums: HashMap<(ThreadKey, u64), u64> = HashMap::default();
        for total in totals {
            let sum = sums.entry((total.thread, total.counter)).or_default();
            *sum = sum.saturating_add(total.count);
            match threads.get(&total.thread) {
                Some(thread) if thread.evidence.tally(total.counter) >= *sum => {}
                Some(_) => self.note_loss(Loss::missing("there are fewer records than a total states")),
                None => self.note_loss(absent),
            }
        }
    }

    fn merge(&mut self, threads: Threads<'a>) {
        let mut sizes: HashMap<&[u8], usize> = HashMap::default();
        for thread in threads.values() {
            *sizes.entry(thread.source).or_default() += thread.calls.len();
        }
        let mut threads: Vec<Thread> = threads.into_values().collect();
        // The order of the inputs must not matter, and the main thread comes first.
        threads.sort_by_key(|thread| {
            (thread.evidence.is_idle(), std::cmp::Reverse((sizes[thread.source], thread.source)), !thread.id.is_empty())
        });
        let mut merged = Merged::default();
        let of_spans: Vec<Call> = self.span_calls.iter().filter_map(|span| call_of(&span.row)).collect();
        merged.add(b"", b"", &of_spans);
        for thread in threads {
            let places = merged.add(thread.source, thread.agent, &thread.calls);
            self.threads.push(PlacedThread { thread, places });
        }
        self.calls = merged.calls;
        if self.calls.iter().any(|merged| merged.call.outcome.is_none() && kind_by_name(merged.call.name).is_none()) {
            self.note_loss(Loss::unfinished("a call has no result"));
        }
    }

    /// The threads of the source that has the most calls.
    pub fn best_threads(&self) -> impl Iterator<Item = &PlacedThread<'a>> {
        let best = self.threads.first().map(|placed| placed.thread.source);
        self.threads.iter().filter(move |placed| Some(placed.thread.source) == best)
    }

    /// Whether some source shows that these are all the calls there were.
    pub fn is_whole(&self) -> bool {
        let threads = || self.threads.iter().map(|placed| &placed.thread);
        let vouches = |main: &Thread| main.id.is_empty() && main.evidence.is_bounded() && self.has_all(main.source);
        self.losses.is_empty() && !threads().any(|thread| thread.evidence.is_damaged) && threads().any(vouches)
    }

    /// Whether a source has every call that is known, and a thread for each sub-agent that one started.
    fn has_all(&self, source: &[u8]) -> bool {
        let mut is_told = vec![false; self.calls.len()];
        let mut sub_agents = 0;
        for placed in self.threads.iter().filter(|placed| placed.thread.source == source) {
            for &place in &placed.places {
                is_told[place] = true;
            }
            sub_agents += usize::from(!placed.thread.id.is_empty());
        }
        let started = self.calls.iter().filter(|merged| !merged.call.starts_agent.is_empty());
        !is_told.contains(&false) && sub_agents >= started.count()
    }
}

/// Whether a call only hands in structured output, which no tool answers.
pub fn is_output(call: &Call) -> bool {
    call.outcome.is_none() && kind_by_name(call.name) == Some(RequestKind::Output)
}

/// Gives each sub-agent the name by which a call started it. Its id differs from run to run.
fn name_sub_agents(threads: &mut Threads) {
    if threads.len() < 2 {
        return;
    }
    let mut names = HashMap::default();
    for call in threads.values().flat_map(|thread| &thread.calls).filter(|call| !call.starts_agent.is_empty()) {
        names.insert(call.id, call.starts_agent);
        names.insert(call.outcome.unwrap_or_default().thread, call.starts_agent);
    }
    for thread in threads.values_mut().filter(|thread| !thread.id.is_empty()) {
        thread.agent = first_text(thread.agent, names.get(thread.id).copied().unwrap_or(b"sub-agent"));
    }
}

/// The call that a span's row tells of.
fn call_of<'a>(row: &Row<'a>) -> Option<Call<'a>> {
    let Kind::Call(CallRow { name, args, args_state, call_id, start_ns, end_ns, status, .. }) = row.kind else {
        return None;
    };
    Some(Call {
        id: call_id,
        name,
        args: if let Json::Written(text) = args { Ok(text) } else { Err(args_state.unwrap_or(ArgsState::Absent)) },
        hint: &[],
        reply: &[],
        starts_agent: &[],
        start: start_ns,
        outcome: Some(CallOutcome { status: status.unwrap_or_default(), time: end_ns, ..CallOutcome::default() }),
    })
}
