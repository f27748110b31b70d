//! One run as the comparison sees it: a key for each call, and which calls may swap places.

use super::fan_out::untangle;
use super::{ArgsMatch, Outline, Settings};
use crate::adapter::requested_name;
use crate::json::{self, write_value};
use crate::rules::{Args, Entry, Group, retain_entries};
use crate::run::{Call, Fingerprint, Tally};
use bumpalo::Bump;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

/// What is known of a call's arguments, or of its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Part {
    /// A hash of the fingerprint.
    Known([u64; 2]),
    Unknown,
    /// The call left no span. That equals another such call, and is unknown beside any other.
    ByName,
    NotCompared,
}

impl Part {
    fn of(fingerprint: Option<&Fingerprint>) -> Self {
        match fingerprint {
            None => Self::Unknown,
            Some(Fingerprint::Sha256(digest)) => Self::Known(bytemuck::cast(xxh3_128(digest))),
            Some(Fingerprint::Other(text)) => Self::Known(bytemuck::cast(xxh3_128(text.as_str().as_bytes()))),
        }
    }

    /// Whether it could be the same as a part that is not equal to it.
    pub fn is_open(self) -> bool {
        matches!(self, Self::Unknown | Self::ByName)
    }
}

/// How a call ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ending {
    Done,
    Failed,
    Paused,
}

/// What is compared of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub name: u64,
    pub args: Part,
    pub result: Part,
    pub agent: Option<u32>,
    pub ending: Ending,
}

impl Key {
    /// A hash of the part that every pair of calls is compared by.
    pub fn content(&self) -> u64 {
        let args = if let Part::Known([half, _]) = self.args { half } else { 0 };
        xxh3_64_with_seed(&args.to_le_bytes(), self.name ^ self.ending as u64)
    }

    /// Whether what is missing of it could make it the same as a call with another key.
    pub fn is_open(&self) -> bool {
        self.args.is_open() || self.result.is_open() || self.ending == Ending::Paused
    }
}

/// The top-level members of a call's arguments, for `--match-args subset` and `superset`.
#[derive(Default)]
pub struct Members {
    /// One bit for each member, which settles most comparisons.
    bits: u64,
    sorted: Vec<u64>,
}

impl Members {
    fn of(args: &[u8], arena: &Bump) -> Self {
        let value = json::parse_body(args, arena).unwrap_or_default();
        let mut text = Vec::new();
        let member = |&(key, value): &json::Member| {
            text.clear();
            let _exact = write_value(&mut text, value);
            xxh3_64_with_seed(&text, xxh3_64(key))
        };
        // Every object has one member in common, so that `{}` is within no other kind of value.
        let mut sorted: Vec<u64> = if args.starts_with(b"{") {
            value.members().iter().map(member).chain([0]).collect()
        } else {
            vec![xxh3_64(args)]
        };
        sorted.sort_unstable();
        Self { bits: sorted.iter().fold(0, |bits, hash| bits | 1 << (hash & 63) | 1 << (hash >> 6 & 63)), sorted }
    }

    #[inline]
    pub fn is_within(&self, other: &Self) -> bool {
        self.bits & !other.bits == 0 && self.sorted.iter().all(|member| other.sorted.binary_search(member).is_ok())
    }
}

/// The calls of one run that are compared, in call order.
pub struct Side<'r> {
    /// A receipt's has no calls.
    pub outline: Outline<'r>,
    pub keys: Vec<Key>,
    pub members: Vec<Members>,
    /// For each call, the last one that it overlaps. All after that come strictly later.
    pub reach: Vec<usize>,
    pub has_overlap: bool,
    pub has_groups: bool,
    pub has_unknown: bool,
    /// Whether some call fits others than those with its own arguments.
    pub is_vague: bool,
    /// Where one side is a receipt: what its sequence does not show.
    pub tally: Option<Tally>,
    /// Sorted.
    agents: Vec<u32>,
}

fn agent_key(name: &str) -> Option<u32> {
    (!name.is_empty()).then(|| xxh3_64(name.as_bytes()) as u32)
}

fn key_of(call: &Entry, recorded: Option<&Call>, settings: &Settings) -> Key {
    let result = recorded.and_then(Call::result);
    let is_unhashed = recorded.is_some_and(|call| call.has_unhashed_result());
    // Most producers record no result for a failed call.
    let is_result_due =
        result.is_some() || is_unhashed || !(call.has_failed || call.is_paused || call.args == Args::ByName);
    Key {
        // A call whose span was lost goes by the name in its request.
        name: xxh3_64(requested_name(call.name).as_bytes()),
        args: match call.args {
            _ if settings.args == ArgsMatch::Ignore => Part::NotCompared,
            Args::ByName => Part::ByName,
            _ => Part::of(call.args.fingerprint()),
        },
        result: if settings.with_results && is_result_due { Part::of(result) } else { Part::NotCompared },
        agent: agent_key(call.agent),
        ending: match (call.has_failed, call.is_paused) {
            (true, _) => Ending::Failed,
            (false, true) => Ending::Paused,
            (false, false) => Ending::Done,
        },
    }
}

impl<'r> Side<'r> {
    /// With `is_sequence`, only the fingerprints of calls with spans count, because one side is a receipt.
    pub fn new(mut outline: Outline<'r>, settings: &Settings, is_sequence: bool) -> Self {
        let tally = outline.recording.filter(|_| is_sequence).and_then(|recording| match recording.receipt {
            Some(receipt) => receipt.tally,
            None => Some(Tally::of(outline.has_failed, outline.calls.iter().filter_map(|call| outline.recorded(call)))),
        });
        if is_sequence {
            retain_entries(&mut outline.calls, |call| call.args != Args::ByName);
        }
        let bare = |fingerprint| Key {
            name: 0,
            args: Part::of(fingerprint),
            result: Part::NotCompared,
            agent: None,
            ending: Ending::Done,
        };
        let calls = &outline.calls;
        let keys: Vec<Key> = match outline.sequence() {
            Some(sequence) => sequence.iter().map(|fingerprint| bare(fingerprint.as_ref())).collect(),
            None if is_sequence => calls.iter().map(|call| bare(call.args.fingerprint())).collect(),
            None => calls.iter().map(|call| key_of(call, outline.recorded(call), settings)).collect(),
        };
        let arena = Bump::new();
        let with_members = calls.iter().filter(|_| settings.args.needs_bodies());
        let reach = Vec::from_iter((0..keys.len()).map(|at| calls.get(at).map_or(at, |call| call.reach)));
        let has_unknown = keys.iter().any(Key::is_open);
        let took_turns = outline.completeness.turns.agent_names().filter_map(|name| agent_key(&name));
        let mut agents = Vec::from_iter(keys.iter().filter_map(|key| key.agent).chain(took_turns));
        agents.sort_unstable();
        agents.dedup();
        Self {
            members: with_members.map(|call| Members::of(call.args.body().unwrap_or_default(), &arena)).collect(),
            has_overlap: reach.iter().enumerate().any(|(at, &last)| last > at),
            has_groups: calls.iter().any(|call| call.group.is_some()),
            is_vague: has_unknown || settings.args.needs_bodies(),
            agents,
            tally,
            has_unknown,
            keys,
            reach,
            outline,
        }
    }

    /// The same side with its parallel sub-agents in a standard order, if it has any.
    pub fn untangled(&self, settings: &Settings) -> Option<Self> {
        const DELEGATOR_AND_TWO_MORE: usize = 3;
        let calls = (self.agents.len() >= DELEGATOR_AND_TWO_MORE).then(|| untangle(&self.outline.calls))??;
        Some(Self::new(self.outline.with_calls(calls), settings, false))
    }

    /// Whether agents can be compared. If no name is the same, they were renamed, or another framework names them.
    pub fn shares_an_agent_with(&self, other: &Self) -> bool {
        self.agents.iter().any(|agent| other.knows_agent(*agent))
    }

    pub fn knows_agent(&self, agent: u32) -> bool {
        self.agents.binary_search(&agent).is_ok()
    }

    /// Whether the run failed. A receipt with no tally does not say.
    pub fn has_failed(&self) -> Option<bool> {
        if self.outline.sequence().is_some() {
            self.tally.map(|tally| tally.run_failed)
        } else {
            Some(self.outline.has_failed)
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn call(&self, index: Option<usize>) -> Option<&Entry<'r>> {
        self.outline.calls.get(index?)
    }

    /// The `any_order` group of a call.
    #[inline]
    pub fn group(&self, index: usize) -> Option<Group> {
        self.outline.calls.get(index)?.group
    }

    /// Whether any two calls may swap.
    pub fn has_freedom(&self) -> bool {
        self.has_overlap || self.has_groups
    }

    /// Whether two calls overlapped, were asked for together, or are of one `any_order` group.
    #[inline]
    pub fn may_swap(&self, a: usize, b: usize) -> bool {
        a.max(b) <= self.reach[a.min(b)] || self.group(a).is_some() && self.group(a) == self.group(b)
    }

    /// For each call, the first of a stretch of calls around it that may all swap with each other.
    pub fn stretches(&self) -> Vec<usize> {
        let mut firsts = Vec::with_capacity(self.len());
        let mut first = 0;
        let mut least_reach = 0;
        let mut group = None;
        for at in 0..self.len() {
            group = group.filter(|group| Some(*group) == self.group(at));
            if at == 0 || at > least_reach && group.is_none() {
                (first, least_reach, group) = (at, usize::MAX, self.group(at));
            }
            least_reach = least_reach.min(self.reach[at]);
            firsts.push(first);
        }
        firsts
    }
}
