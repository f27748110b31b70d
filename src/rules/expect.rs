//! Expectations: what every run must or must not do, whatever the baseline did.
//!
//! A breach says what it rests on. Whether a call could have been lost is for the caller to know.

use super::{Entry, Table, toml_string};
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

/// An expectation that holds in some cases.
pub(super) struct InForce<'b> {
    table: &'b Table,
    expectation: &'b Expectation,
    line: usize,
}

/// The expectations of `tables` that no other overrules, in the order of their lines.
pub(super) fn in_force<'b>(tables: &[(usize, &'b Table)]) -> Vec<InForce<'b>> {
    let of_cases = Vec::from_iter(tables.iter().map(|(_, table)| *table).filter(|table| table.case.is_some()));
    let mut all = Vec::new();
    for &(_, table) in tables {
        for (expectation, line) in &table.expectations {
            if !of_cases.iter().any(|stronger| overrules(stronger, table, expectation)) {
                all.push(InForce { table, expectation, line: *line });
            }
        }
    }
    all.sort_by_key(|rule| rule.line);
    all
}

impl<'b> InForce<'b> {
    pub fn is_for_tool(&self, name: &str) -> bool {
        self.table.tool.matches(name)
    }

    /// Whether a run can break it without a call of its tool.
    pub fn demands_a_call(&self) -> bool {
        matches!(self.expectation, Expectation::AtLeast(_))
    }

    /// How a run breaks it. `own` has the indexes of its tool's calls, and `counts` tells whether one is counted.
    pub fn breaches(&self, calls: &[Entry], own: &[usize], counts: &dyn Fn(usize) -> bool) -> Vec<Breach<'b>> {
        let Self { table, expectation, line } = *self;
        let breach =
            |Found { position, found, certainty }| Breach { table, expectation, line, position, found, certainty };
        check(expectation, calls, own, counts).into_iter().map(breach).collect()
    }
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
