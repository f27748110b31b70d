//! Spans that are logged in pieces, such as a model request with a log record for each message.
//!
//! Pieces are kept until the view of their span comes. Past a budget they are forgotten, which costs
//! only evidence: a prompt that lacks its beginning proves nothing.

use foldhash::HashMap;

/// The span events that wait, as JSON with commas between, by the hash of their span's key.
pub struct Pieces {
    waiting: HashMap<u64, Vec<u8>>,
    bytes: usize,
    budget: usize,
}

impl Pieces {
    pub fn new(budget: usize) -> Self {
        Self { waiting: HashMap::default(), bytes: 0, budget }
    }

    /// Keeps one event of a span.
    pub fn add(&mut self, span: u64, event: &[u8]) {
        if self.bytes > self.budget {
            *self = Self::new(self.budget);
        }
        let events = self.waiting.entry(span).or_default();
        self.bytes -= events.len();
        events.extend((!events.is_empty()).then_some(b','));
        events.extend_from_slice(event);
        self.bytes += events.len();
    }

    /// The JSON of a span's view, with the events that were kept for it.
    pub fn complete(&mut self, span: u64, view: &[u8]) -> Vec<u8> {
        let events = self.waiting.remove(&span).unwrap_or_default();
        self.bytes -= events.len();
        let mut whole = Vec::new();
        let mut object = crate::json::ObjectWriter::open(&mut whole);
        object.members_of(view).key("events").extend([b"[", &events[..], b"]"].concat());
        object.close();
        whole
    }
}
