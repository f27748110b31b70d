//! The rows of a session's spans, on their way out.
//!
//! Each is noted in its session, so that no other source repeats it. A call without arguments is held
//! back for a source that has them. So then is its run's row, or a cut output would look whole.

use super::event::Event;
use crate::row::{Kind, Row};
use foldhash::HashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A trace that has spans of sessions.
#[derive(Default)]
struct Trace {
    sessions: Vec<usize>,
    has_waiting_call: bool,
}

/// The spans that belong to sessions, by the hashes of their ids.
#[derive(Default)]
pub struct SessionSpans {
    /// The session of each span whose row has not come yet.
    awaited: HashMap<u64, usize>,
    traces: HashMap<u64, Trace>,
}

impl SessionSpans {
    /// Whether no span so far was a session's.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.traces.is_empty()
    }

    /// Notes that a span belongs to a session.
    pub fn add(&mut self, trace_id: &[u8], span_id: &[u8], session: usize) {
        let trace_key = xxh3_64(trace_id);
        self.awaited.insert(xxh3_64_with_seed(span_id, trace_key), session);
        let sessions = &mut self.traces.entry(trace_key).or_default().sessions;
        if !sessions.contains(&session) {
            sessions.push(session);
        }
    }

    /// Tells whether a row has to wait. `keep` is given what a session should know of it.
    pub fn holds_back(&mut self, row: &Row, mut keep: impl FnMut(usize, Event)) -> bool {
        let trace_key = xxh3_64(row.ids.trace_id);
        let Some(trace) = self.traces.get_mut(&trace_key) else {
            return false;
        };
        let session = self.awaited.remove(&xxh3_64_with_seed(row.ids.span_id, trace_key));
        let mut packed = Vec::new();
        match (&row.kind, session) {
            (Kind::Model(_), Some(session)) => {
                keep(session, Event::SpanReply);
                false
            }
            (Kind::Call(call), Some(session)) => {
                let waits = call.args_state.is_some();
                trace.has_waiting_call |= waits;
                row.pack(&mut packed);
                keep(session, Event::SpanRow { packed: &packed, is_written: !waits });
                waits
            }
            (Kind::Run(_), _) => {
                row.pack(&mut packed);
                // Of the sessions in one trace, the one that is written last writes the row.
                let writer = trace.sessions.iter().max().filter(|_| trace.has_waiting_call);
                for session in &trace.sessions {
                    keep(*session, Event::SpanRow { packed: &packed, is_written: Some(session) != writer });
                }
                writer.is_some()
            }
            _ => false,
        }
    }
}
