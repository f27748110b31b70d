//! The seal: what a root span says of the spans that its process started, against those that arrived.
//!
//! It reads `COUNT:SUM`: their number, and the sum of their ids modulo 2^64 in hex.

use std::cmp::Ordering;

const SUM_DIGITS: usize = 16;

/// A number of spans, and the sum of their ids.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tally {
    count: u64,
    sum: u64,
}

/// What the spans so far show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    /// Exactly the sealed spans are here.
    Met,
    /// Some sealed span is not.
    Short,
    /// There are more spans, which may hide a loss.
    Exceeded,
}

/// A seal that spans are counted against.
pub struct Seal {
    stated: Tally,
    arrived: Tally,
}

fn hex(digits: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn parse(seal: &[u8]) -> Option<Tally> {
    let (count, sum) = str::from_utf8(seal).ok()?.split_once(':')?;
    if sum.len() != SUM_DIGITS {
        return None;
    }
    Some(Tally { count: count.parse().ok()?, sum: hex(sum.as_bytes())? })
}

impl Seal {
    /// Text of another shape, such as a seal that a length limit cut, is no evidence either way.
    pub fn new(stated: &[u8]) -> Option<Self> {
        Some(Self { stated: parse(stated)?, arrived: Tally::default() })
    }

    /// Counts a span.
    pub fn add(&mut self, span_id: &[u8]) {
        self.arrived.count += 1;
        self.arrived.sum = self.arrived.sum.wrapping_add(hex(span_id).unwrap_or(0));
    }

    pub fn outcome(&self) -> Outcome {
        match self.arrived.count.cmp(&self.stated.count) {
            Ordering::Greater => Outcome::Exceeded,
            Ordering::Equal if self.arrived.sum == self.stated.sum => Outcome::Met,
            Ordering::Equal | Ordering::Less => Outcome::Short,
        }
    }
}
