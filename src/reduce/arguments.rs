//! Telling a call that is seen again from another call of the same name, without keeping arguments.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

/// A digest of a call's arguments, and one of the instrumentation that recorded them.
/// It is all zeros where the arguments are not known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct ArgsDigest {
    args: u32,
    scope: u32,
}

impl ArgsDigest {
    /// The digest of compact JSON. It sums the pieces between commas, so the order of keys does not count.
    #[inline]
    pub fn of(args: &[u8], scope: &[u8]) -> Self {
        let mut sum = 0u64;
        let mut start = 0;
        for end in memchr::memchr3_iter(b',', b'{', b'}', args).chain([args.len()]) {
            if start < end {
                sum = sum.wrapping_add(xxh3_64(&args[start..end]));
            }
            start = end + 1;
        }
        Self { args: sum as u32, scope: xxh3_64(scope) as u32 | 1 }
    }

    /// Whether the arguments are known to differ. Two instrumentations may spell the same ones differently.
    pub fn differs_from(self, other: Self) -> bool {
        self.scope == other.scope && self.args != other.args
    }

    pub fn to_bits(self) -> u64 {
        bytemuck::cast(self)
    }

    pub fn from_bits(bits: u64) -> Self {
        bytemuck::cast(bits)
    }
}
