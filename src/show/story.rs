//! A run as it is shown: what happened, in reading order.

use super::arguments::Arguments;
use crate::finding::Finding;
use crate::run::{Interval, title};
use serde::Serialize;

/// One run.
#[derive(Serialize)]
pub struct Story<'r> {
    pub run_id: &'r str,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub case: &'r str,
    pub state: State,
    pub failed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub passed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    pub model_requests: usize,
    #[serde(flatten)]
    pub tokens: Tokens,
    pub steps: Vec<Event<'r>>,
}

/// What is known of whether a run lost anything.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Complete,
    /// Nothing shows a loss, and nothing rules one out.
    NoSignOfLoss,
    Incomplete,
}

/// Tokens, as far as they were recorded.
#[derive(Debug, Clone, Copy, Default, Serialize)]
pub struct Tokens {
    #[serde(rename = "input_tokens", skip_serializing_if = "Option::is_none")]
    pub input: Option<u64>,
    #[serde(rename = "output_tokens", skip_serializing_if = "Option::is_none")]
    pub output: Option<u64>,
}

/// One line of a story.
#[derive(Serialize)]
pub struct Event<'r> {
    #[serde(flatten)]
    pub kind: EventKind<'r>,
    /// The number of calls that it lies within.
    pub depth: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<&'r str>,
    /// Seconds since the run began.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    #[serde(skip)]
    pub(super) time: Option<Interval>,
}

/// What happened.
#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum EventKind<'r> {
    /// A turn of the user begins. They are counted from 1.
    Turn {
        number: usize,
    },
    Model {
        name: &'r str,
        failed: bool,
        #[serde(flatten)]
        tokens: Tokens,
        /// Whether its reply closed its agent's turn.
        #[serde(skip)]
        ends_turn: bool,
    },
    Tool {
        name: &'r str,
        failed: bool,
        /// What sets it apart from a call that simply ran.
        #[serde(skip_serializing_if = "Option::is_none")]
        note: Option<&'static str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        args: Option<Arguments<'r>>,
    },
    Loss(Finding),
}

impl<'r> Event<'r> {
    /// An event that is not yet placed. `began` is when its run did.
    pub(super) fn new(kind: EventKind<'r>, agent: Option<&'r str>, time: Option<Interval>, began: u64) -> Self {
        let at = time.map(|time| Interval::new(began, time.start).seconds());
        Self {
            kind,
            depth: 0,
            agent,
            at,
            seconds: time.filter(|time| time.end() > time.start).map(Interval::seconds),
            time,
        }
    }

    /// Whether it is a tool call.
    pub fn is_call(&self) -> bool {
        matches!(self.kind, EventKind::Tool { .. })
    }
}

impl Story<'_> {
    /// Its case, or else its id.
    pub fn title(&self) -> &str {
        title(self.case, self.run_id)
    }

    /// The number of its tool calls.
    pub fn calls(&self) -> usize {
        self.steps.iter().filter(|event| event.is_call()).count()
    }

    /// The id, or as much of a trace id as tells it apart.
    pub fn short_id(&self) -> &str {
        let is_trace_id = self.run_id.len() == 32 && self.run_id.bytes().all(|byte| byte.is_ascii_hexdigit());
        if is_trace_id { &self.run_id[..8] } else { self.run_id }
    }
}
