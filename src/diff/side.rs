//! One run as the comparison sees it: a key for each call, and which calls may swap places.

use super::{ArgsMatch, Settings};
use crate::json::{self, write_value};
use crate::row::Status;
use crate::run::{Call, Fingerprint, Run};
use bumpalo::Bump;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed, xxh3_128};

/// Stands for arguments or a result that are not known.
pub const UNKNOWN: u128 = 0;
/// Stands for arguments or a result that do not count.
const IRRELEVANT: u128 = 1;

/// What is compared of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Key {
    pub name: u64,
    pub args: u128,
    pub result: u128,
    pub has_failed: bool,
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
        let value = json::parse(args, arena).unwrap_or_default();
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

/// The calls of one run, in call order.
pub struct Side<'r> {
    /// None for a receipt.
    calls: Vec<&'r Call>,
    pub keys: Vec<Key>,
    pub members: Vec<Members>,
    /// For each call, the last one that it overlaps. All after that come strictly later.
    pub reach: Vec<usize>,
    pub has_overlap: bool,
}

fn number(fingerprint: Option<&Fingerprint>) -> u128 {
    match fingerprint {
        None => UNKNOWN,
        Some(Fingerprint::Sha256(digest)) => xxh3_128(digest) | 2,
        Some(Fingerprint::Other(text)) => xxh3_128(text.as_bytes()) | 2,
    }
}

impl<'r> Side<'r> {
    /// With `is_sequence`, only fingerprints count, because one side is a receipt.
    pub fn new(run: &'r Run, settings: &Settings, is_sequence: bool) -> Self {
        let bare = |fingerprint: &Option<Fingerprint>| Key {
            name: 0,
            args: number(fingerprint.as_ref()),
            result: IRRELEVANT,
            has_failed: false,
        };
        if let Some(sequence) = run.receipts.first().and_then(|receipt| receipt.sequence.as_ref()) {
            let keys = sequence.iter().map(bare).collect();
            return Self {
                calls: Vec::new(),
                keys,
                members: Vec::new(),
                reach: (0..sequence.len()).collect(),
                has_overlap: false,
            };
        }
        let key = |call: &Call| {
            let has_failed = call.status == Status::Error;
            let is_unhashed = call.detail.as_ref().is_some_and(|detail| detail.has_unhashed_result);
            // Most producers record no result for a failed call.
            let has_result = settings.with_results && (call.result().is_some() || is_unhashed || !has_failed);
            Key {
                name: xxh3_64(call.name.as_bytes()),
                args: if settings.args == ArgsMatch::Ignore { IRRELEVANT } else { number(call.fingerprint.as_ref()) },
                result: if has_result { number(call.result()) } else { IRRELEVANT },
                has_failed,
            }
        };
        let calls: Vec<&Call> = run.calls.iter().filter(|call| !settings.waivers.ignores(&call.name)).collect();
        let arena = Bump::new();
        let members = calls
            .iter()
            .filter(|_| settings.args.needs_bodies())
            .map(|call| Members::of(call.args().unwrap_or_default(), &arena));
        let reach = reach(&calls);
        Self {
            keys: calls.iter().map(|call| if is_sequence { bare(&call.fingerprint) } else { key(call) }).collect(),
            members: members.collect(),
            has_overlap: reach.iter().enumerate().any(|(index, &last)| last > index),
            reach,
            calls,
        }
    }

    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn call(&self, index: Option<usize>) -> Option<&'r Call> {
        self.calls.get(index?).copied()
    }

    pub fn has_unknown(&self) -> bool {
        self.keys.iter().any(|key| key.args == UNKNOWN || key.result == UNKNOWN)
    }

    /// Whether two calls overlapped in time or started together.
    #[inline]
    pub fn overlap(&self, a: usize, b: usize) -> bool {
        a.max(b) <= self.reach[a.min(b)]
    }
}

fn reach(calls: &[&Call]) -> Vec<usize> {
    let overlap = |a: &Call, b: &Call| match a.time.zip(b.time) {
        Some((a, b)) => a.overlaps(b),
        None => a.seq().is_some() && a.seq() == b.seq(),
    };
    let is_by_time = calls.iter().all(|call| call.time.is_some()) && calls.is_sorted_by_key(|call| call.time);
    let last_overlapped = |(index, call): (usize, &&Call)| {
        let later = &calls[index + 1..];
        index
            + if is_by_time {
                later.partition_point(|other| overlap(call, other))
            } else {
                later.iter().take_while(|other| overlap(call, other)).count()
            }
    };
    calls.iter().enumerate().map(last_overlapped).collect()
}
