//! Expectations: what every run must or must not do, whatever the baseline did.
//!
//! A breach says what it rests on. Whether a call could have been lost is for the caller to know.

use super::{Entry, Rulebook, Table, toml_string};
use crate::text::Pattern;
use std::fmt;
use std::mem::discriminant;

/// One expectation of a table's tools.
#[derive(Debug, Clone)]
pub enum Expectation {
    /// Each of these has succeeded, and ended, before any call.
    After(Vec<Pattern>),
    AtMost(usize),
    AtLeast(usize),
    /// Every call is made by one of these.
    Agent(Vec<Pattern>),
}

/// What a breach rests on.
#[derive(Debug, Clone, Copy)]
pub enum Certainty {
    /// A call that is there.
    Call,
    /// The number of calls that are there.
    Count,
    /// The absence of a call.
    Absence,
    /// Nothing: the call's agent was not recorded.
    AgentUnknown,
}

/// An expectation that a run does not meet.
#[derive(Debug, Clone)]
pub struct Breach<'b> {
    pub table: &'b Table,
    pub expectation: &'b Expectation,
    pub line: usize,
    /// The first call that breaks it, if one does.
    pub position: Option<usize>,
    /// What the run did, in a few words.
    pub found: String,
    pub certainty: Certainty,
}

impl Expectation {
    /// Its key in a rules file.
    pub fn key(&self) -> &'static str {
        match self {
            Self::After(_) => "after",
            Self::AtMost(_) => "at_most",
            Self::AtLeast(_) => "at_least",
            Self::Agent(_) => "agent",
        }
    }

    pub(super) fn contradicts(&self, other: &Self) -> bool {
        matches!((self, other), (Self::AtLeast(least), Self::AtMost(most)) if least > most)
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let quoted = |names: &[Pattern]| Vec::from_iter(names.iter().map(|name| toml_string(name.text()))).join(", ");
        match self {
            Self::AtMost(count) | Self::AtLeast(count) => write!(f, "{} = {count}", self.key()),
            Self::Agent(names) if names.len() == 1 => write!(f, "{} = {}", self.key(), quoted(names)),
            Self::After(names) | Self::Agent(names) => write!(f, "{} = [{}]", self.key(), quoted(names)),
        }
    }
}

/// The breaches of a run, in the order of their lines. `counts` tells whether the call at an index is counted.
pub(super) fn breaches<'b>(
    book: &'b Rulebook,
    case: &str,
    calls: &[Entry],
    counts: &dyn Fn(usize) -> bool,
) -> Vec<Breach<'b>> {
    let expecting = book.tables().iter().filter(|table| !table.expectations.is_empty() && table.is_for_case(case));
    let tables = Vec::from_iter(expecting);
    let mut breaches = Vec::new();
    for (rank, table) in tables.iter().enumerate() {
        let own = Vec::from_iter((0..calls.len()).filter(|&at| table.tool.matches(calls[at].name)));
        for (expectation, line) in &table.expectations {
            if tables[rank + 1..].iter().any(|stronger| overrules(stronger, table, expectation)) {
                continue;
            }
            let found = check(expectation, calls, &own, counts).into_iter();
            breaches.extend(found.map(|Found { position, found, certainty }| Breach {
                table,
                expectation,
                line: *line,
                position,
                found,
                certainty,
            }));
        }
    }
    breaches.sort_by_key(|breach| breach.line);
    breaches
}

/// A case may give the same tool another value for the same key. All other expectations add up.
fn overrules(stronger: &Table, table: &Table, expectation: &Expectation) -> bool {
    stronger.rank() > table.rank()
        && stronger.tool.text() == table.tool.text()
        && stronger.expectations.iter().any(|(other, _)| discriminant(other) == discriminant(expectation))
}

struct Found {
    position: Option<usize>,
    found: String,
    certainty: Certainty,
}

fn check(expectation: &Expectation, calls: &[Entry], own: &[usize], counts: &dyn Fn(usize) -> bool) -> Vec<Found> {
    let counted = || own.iter().copied().filter(|&at| counts(at));
    let called = |count: usize| match count {
        0 => "it was not called".to_owned(),
        1 => "it was called once".to_owned(),
        _ => format!("it was called {count} times"),
    };
    let at_call = |at: usize, found, certainty| Found { position: Some(calls[at].position), found, certainty };
    match expectation {
        // What is forbidden may not even be tried.
        Expectation::AtMost(0) => {
            Vec::from_iter(own.first().map(|&at| at_call(at, called(own.len()), Certainty::Call)))
        }
        Expectation::AtMost(most) => {
            Vec::from_iter(counted().nth(*most).map(|at| at_call(at, called(counted().count()), Certainty::Count)))
        }
        Expectation::AtLeast(least) => {
            let count = counted().count();
            Vec::from_iter((count < *least).then(|| Found {
                position: None,
                found: called(count),
                certainty: Certainty::Absence,
            }))
        }
        Expectation::After(needed) => {
            let too_early = |needed: &Pattern| {
                let succeeded =
                    calls.iter().filter(|call| !call.has_failed && !call.is_paused && needed.matches(call.name));
                let ended_at = succeeded.map(|call| call.reach).min().unwrap_or(usize::MAX);
                let first =
                    own.iter().copied().find(|&at| !needed.matches(calls[at].name)).filter(|&at| at <= ended_at)?;
                Some(at_call(
                    first,
                    format!("it was called before {} had succeeded", needed.text()),
                    Certainty::Absence,
                ))
            };
            needed.iter().filter_map(too_early).collect()
        }
        Expectation::Agent(allowed) => {
            let others = own.iter().copied().filter(|&at| !allowed.iter().any(|agent| agent.matches(calls[at].agent)));
            let surest = others.min_by_key(|&at| calls[at].agent.is_empty());
            Vec::from_iter(surest.map(|at| match calls[at].agent {
                "" => at_call(at, "its agent was not recorded".into(), Certainty::AgentUnknown),
                agent => at_call(at, format!("it was called by {agent}"), Certainty::Call),
            }))
        }
    }
}
