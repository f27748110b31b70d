//! What a thread's markers, numbers, totals and links show about loss.
//!
//! Records may come twice or out of order, and neither is a loss.

use super::event::{End, Event};
use crate::row::GapReason;
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};

/// A sign of loss, and what showed it.
#[derive(Clone, Copy, PartialEq)]
pub struct Loss {
    pub reason: GapReason,
    pub detail: &'static str,
}

impl Loss {
    /// A record is missing from the midst of a session.
    pub const fn missing(detail: &'static str) -> Self {
        Self { reason: GapReason::MissingEvent, detail }
    }

    /// A session stops short.
    pub const fn unfinished(detail: &'static str) -> Self {
        Self { reason: GapReason::Unfinished, detail }
    }
}

#[derive(Default)]
struct Sequence {
    from: i64,
    numbers: BTreeSet<i64>,
    is_shared: bool,
}

impl Sequence {
    fn has_hole(&self) -> bool {
        let due = self.from..=i64::MAX;
        !self.is_shared && self.numbers.range(due.clone()).zip(due).any(|(number, due)| *number != due)
    }
}

/// The evidence of one thread.
#[derive(Default)]
pub struct Evidence {
    pub marks_start: bool,
    pub marks_end: bool,
    /// Whether one JSON value holds all the records, so that a cut would have shown.
    pub is_enclosed: bool,
    pub is_damaged: bool,
    /// Whether anyone did anything.
    is_active: bool,
    has_start: bool,
    has_unread_part: bool,
    /// The end, if nothing happened after it.
    pub end: Option<End>,
    /// The time of the latest end, or of the latest activity after it.
    latest: Option<u64>,
    sequences: BTreeMap<u64, Sequence>,
    tallies: HashMap<u64, u64>,
    records: HashSet<u64>,
    followed: Vec<u64>,
}

impl Evidence {
    /// Takes an event that is evidence and no more.
    pub fn note(&mut self, event: &Event) {
        match *event {
            Event::Start => self.has_start = true,
            Event::Unread => self.has_unread_part = true,
            Event::Damage => self.is_damaged = true,
            Event::Number { counter, number, from } => {
                let sequence = self.sequences.entry(counter).or_default();
                sequence.from = from;
                sequence.numbers.insert(number);
            }
            Event::SharedCounter { counter } => self.sequences.entry(counter).or_default().is_shared = true,
            Event::Tally { counter } => *self.tallies.entry(counter).or_default() += 1,
            Event::Link { id, after } => {
                self.records.insert(id);
                self.followed.extend(after.filter(|after| !self.records.contains(after)));
            }
            _ => {}
        }
    }

    /// Notes an end, or with `None` an activity after which an end is due. With no time it is the latest.
    pub fn advance(&mut self, time: Option<u64>, end: Option<End>) {
        self.is_active = true;
        if time.is_none() || time >= self.latest {
            self.latest = time.or(self.latest);
            self.end = end;
        }
    }

    /// How many things were tallied under a counter.
    pub fn tally(&self, counter: u64) -> u64 {
        self.tallies.get(&counter).copied().unwrap_or(0)
    }

    /// Whether the records are only chatter, as from an agent that was started and never asked anything.
    pub fn is_idle(&self) -> bool {
        !self.is_active && !self.marks_start && !self.is_enclosed
    }

    /// Whether the thread has both its ends.
    pub fn is_bounded(&self) -> bool {
        self.is_enclosed || self.has_start && self.end.is_some_and(|end| end.is_last)
    }

    /// The signs of loss.
    pub fn losses(&self) -> impl Iterator<Item = Loss> {
        let has_broken_link = self.followed.iter().any(|after| !self.records.contains(after));
        let unread = Loss { reason: GapReason::UnnamedCall, detail: "a part of a record is of no known form" };
        let checks = [
            (self.has_unread_part, unread),
            (self.marks_start && !self.has_start, Loss::missing("the first record is missing")),
            (self.sequences.values().any(Sequence::has_hole), Loss::missing("the sequence numbers have a hole")),
            (has_broken_link, Loss::missing("a record follows one that is missing")),
            (
                self.marks_end && self.end.is_none() && !self.is_idle(),
                Loss::unfinished("the records stop before the agent did"),
            ),
        ];
        checks.into_iter().filter_map(|(is_seen, loss)| is_seen.then_some(loss))
    }
}
