//! The seal: what a root span says of the spans that its process started, against those that arrived.
//!
//! It reads `COUNT:SUM`: their number, and the sum of their ids modulo 2^64 in hex.

use std::cmp::Ordering;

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
    /// `None` if it is malformed, as when it was cut. Nothing meets that.
    stated: Option<Tally>,
    arrived: Tally,
}

fn hex(digits: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}

fn parse(seal: &[u8]) -> Option<Tally> {
    let (count, sum) = str::from_utf8(seal).ok()?.split_once(':')?;
    Some(Tally { count: count.parse().ok()?, sum: hex(sum.as_bytes())? })
}

impl Seal {
    pub fn new(stated: &[u8]) -> Self {
        Self { stated: parse(stated), arrived: Tally::default() }
    }

    /// Counts a span.
    pub fn add(&mut self, span_id: &[u8]) {
        self.arrived.count += 1;
        self.arrived.sum = self.arrived.sum.wrapping_add(hex(span_id).unwrap_or(0));
    }

    pub fn outcome(&self) -> Outcome {
        let Some(stated) = self.stated else {
            return Outcome::Short;
        };
        match self.arrived.count.cmp(&stated.count) {
            Ordering::Greater => Outcome::Exceeded,
            Ordering::Equal if self.arrived.sum == stated.sum => Outcome::Met,
            Ordering::Equal | Ordering::Less => Outcome::Short,
        }
    }
}
