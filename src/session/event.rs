//! What a record says about its session, in no vendor's terms.
//!
//! Events are packed back to back, so that they can wait in memory or on disk. Absent text is empty.

use crate::row::{ArgsState, Status};
use serde::{Deserialize, Serialize};

/// One thing that a record says. It is about the session and thread of the last [`Header`] before it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Event<'a> {
    Session(#[serde(borrow)] Header<'a>),
    /// The producer's mark of a beginning.
    Start,
    /// The user spoke, so more is to come.
    Prompt {
        time: Option<u64>,
    },
    Reply(Reply<'a>),
    Call(Call<'a>),
    Result {
        id: &'a [u8],
        name: &'a [u8],
        outcome: CallOutcome<'a>,
    },
    End(End),
    /// The record's place in a sequence that has no holes and begins at `from`.
    Number {
        counter: u64,
        number: i64,
        from: i64,
    },
    /// Other sessions draw from this sequence too, so its holes say nothing.
    SharedCounter {
        counter: u64,
    },
    /// One more of the things that a [`Event::Total`] counts.
    Tally {
        counter: u64,
    },
    /// At least so many more were written, in this thread or in the one that is named.
    Total {
        counter: u64,
        thread: &'a [u8],
        count: u64,
    },
    /// The hashed ids of the record and of the one that it follows.
    Link {
        id: u64,
        after: Option<u64>,
    },
    /// A record here could not be read.
    Damage,
    /// The record has a part that may be a call, in a form that its adapter does not know.
    Unread,
    /// The record is this span, which gets its row elsewhere.
    Span {
        trace_id: &'a [u8],
        span_id: &'a [u8],
    },
    /// The packed row of one of the session's spans. One that is written already is only here to be recognised.
    SpanRow {
        packed: &'a [u8],
        is_written: bool,
    },
    /// One of the session's spans has a model row.
    SpanReply,
    /// An event of a span that is logged in pieces, by the hash of the span's key. It is of no session.
    Piece {
        span: u64,
        json: &'a [u8],
    },
    /// The view of such a span, which takes the pieces before it as its events.
    View {
        span: u64,
        json: &'a [u8],
    },
}

/// Whose record this is.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Header<'a> {
    pub id: &'a [u8],
    /// Which of a producer's accounts of the session this is, such as its logs or its transcript.
    pub source: &'a [u8],
    /// The id of a sub-agent. The main thread has none.
    pub thread: &'a [u8],
    pub agent: &'a [u8],
    /// The model of the replies that name none.
    pub model: &'a [u8],
    pub extent: Extent,
    /// A digest of the record, from which a session with no id gets one.
    pub digest: u64,
    /// Whether a thread with no [`Event::Start`] has lost its beginning.
    pub marks_start: bool,
    /// Whether a thread that does not close with an [`Event::End`] is unfinished.
    pub marks_end: bool,
    /// Whether the source leaves out calls or their names, and so yields to any other.
    pub is_sketch: bool,
    pub labels: Labels<'a>,
}

/// What the rows of a session say about their run.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Labels<'a> {
    pub name: &'a [u8],
    pub run_id: &'a [u8],
    pub case: &'a [u8],
    pub passed: Option<bool>,
    /// The user's columns, as a JSON object.
    pub columns: &'a [u8],
}

impl Labels<'_> {
    /// These labels, with those that they lack taken from `other`.
    pub fn or(self, other: Self) -> Self {
        Self {
            name: first_text(self.name, other.name),
            run_id: first_text(self.run_id, other.run_id),
            case: first_text(self.case, other.case),
            passed: self.passed.or(other.passed),
            columns: first_text(self.columns, other.columns),
        }
    }
}

/// How much of its session a record holds.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Extent {
    /// One record among many, of which the first has the session's id.
    #[default]
    Part,
    /// An item of a list that has no id.
    Item,
    /// The first such item of a JSON array.
    FirstItem,
    /// All of it.
    Whole,
}

impl Extent {
    /// Whether a JSON value starts here that holds all of the session, so that a cut would show.
    pub fn is_enclosed(self) -> bool {
        matches!(self, Self::FirstItem | Self::Whole)
    }
}

/// One reply of a model.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Reply<'a> {
    pub id: &'a [u8],
    pub model: &'a [u8],
    pub start: Option<u64>,
    pub end: Option<u64>,
    pub tokens: Tokens,
    pub has_failed: bool,
}

/// What a reply cost.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tokens {
    pub input: Option<u64>,
    pub output: Option<u64>,
}

/// A call that was asked for, and with an `outcome` one that is over.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Call<'a> {
    pub id: &'a [u8],
    pub name: &'a [u8],
    /// As JSON, or why they are unknown.
    pub args: Result<&'a [u8], ArgsState>,
    /// How to make the producer record arguments that are unknown.
    pub hint: &'a [u8],
    /// The id of the reply that asked for it.
    pub reply: &'a [u8],
    /// The name of the sub-agent that it starts.
    pub starts_agent: &'a [u8],
    pub start: Option<u64>,
    pub outcome: Option<CallOutcome<'a>>,
}

/// How a call ended.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CallOutcome<'a> {
    pub status: Status,
    /// As JSON, if results are wanted.
    pub result: &'a [u8],
    /// The sub-agent that did the work, whose records must then be there.
    pub thread: &'a [u8],
    pub time: Option<u64>,
}

/// The agent has stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct End {
    pub time: Option<u64>,
    pub has_failed: bool,
    /// Whether the producer wrote this as its last word, which shows that the source is not cut.
    pub is_last: bool,
    /// Totals, from a producer that has no figures for each reply.
    pub tokens: Tokens,
}

impl<'a> Call<'a> {
    /// When it ended.
    pub fn end(&self) -> Option<u64> {
        self.outcome.and_then(|outcome| outcome.time)
    }

    /// Adds what another account of the same call knows.
    pub fn learn(&mut self, other: &Self) {
        self.id = first_text(self.id, other.id);
        self.name = first_text(self.name, other.name);
        self.starts_agent = first_text(self.starts_agent, other.starts_agent);
        self.start = self.start.into_iter().chain(other.start).min();
        if self.args.is_err() && other.args != Err(ArgsState::Absent) {
            self.args = other.args;
        }
        self.hint = first_text(other.hint, self.hint);
        if let Some(outcome) = other.outcome {
            self.finish(outcome);
        }
    }

    /// Adds an account of the outcome. A failure that any account reports stands.
    pub fn finish(&mut self, other: CallOutcome<'a>) {
        let outcome = self.outcome.get_or_insert(other);
        if outcome.status == Status::Unset || other.status == Status::Error {
            outcome.status = other.status;
        }
        outcome.result = first_text(outcome.result, other.result);
        outcome.thread = first_text(outcome.thread, other.thread);
    }
}

/// `text`, or `otherwise` if it is absent.
pub fn first_text<'a>(text: &'a [u8], otherwise: &'a [u8]) -> &'a [u8] {
    if text.is_empty() { otherwise } else { text }
}

impl<'a> Event<'a> {
    /// Appends the event to `out`.
    pub fn pack(&self, out: &mut Vec<u8>) {
        // Nothing in an event can fail to be written, and a vector takes all.
        *out = postcard::to_extend(self, std::mem::take(out)).unwrap_or_default();
    }

    /// The event on its own, packed.
    pub fn packed(&self) -> Vec<u8> {
        let mut packed = Vec::new();
        self.pack(&mut packed);
        packed
    }

    /// Each event in `packed`, with its own bytes.
    pub fn all(mut packed: &'a [u8]) -> impl Iterator<Item = (Self, &'a [u8])> {
        std::iter::from_fn(move || {
            let (event, rest) = postcard::take_from_bytes(packed).ok()?;
            let own = &packed[..packed.len() - rest.len()];
            packed = rest;
            Some((event, own))
        })
    }
}
