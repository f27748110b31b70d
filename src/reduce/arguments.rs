//! Telling a call that is seen again from another call of the same name, without keeping arguments.

use crate::json::Value;
use bumpalo::Bump;
use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// A digest of a call's arguments, and one of the instrumentation that recorded them.
/// It is all zeros where the arguments are not known.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, packed)]
pub struct ArgsDigest {
    args: u32,
    scope: u32,
}

impl ArgsDigest {
    #[inline]
    pub fn of<'a>(args: Value<'a>, scope: &[u8], arena: &'a Bump) -> Self {
        Self { args: digest(&args, 0, arena) as u32, scope: xxh3_64(scope) as u32 | 1 }
    }

    /// The digest of the arguments alone, if they are known.
    pub fn of_args(self) -> Option<u32> {
        (self != Self::default()).then_some(self.args)
    }

    /// Whether the arguments are known to differ. Two instrumentations may spell the same ones differently.
    pub fn differs_from(self, other: Self) -> bool {
        self.scope == other.scope && self.args != other.args
    }

    /// Whether the arguments are the same, or both unknown, whoever recorded them.
    pub fn is_like(self, other: Self) -> bool {
        self.args == other.args
    }

    pub fn to_bits(self) -> u64 {
        bytemuck::cast(self)
    }

    pub fn from_bits(bits: u64) -> Self {
        bytemuck::cast(bits)
    }
}

/// The members of an object are summed, so the order of keys does not count. An array's length marks its end.
fn digest<'a>(value: &Value<'a>, seed: u64, arena: &'a Bump) -> u64 {
    match *value {
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| digest(value, xxh3_64_with_seed(key, seed), arena))
            .fold(!seed, u64::wrapping_add),
        Value::Array(items) => {
            let chained = items.iter().fold(seed, |seed, item| digest(item, seed, arena));
            xxh3_64_with_seed(&(items.len() as u64).to_le_bytes(), chained)
        }
        Value::String(text) => xxh3_64_with_seed(text.bytes(arena), seed),
        Value::Number(text) | Value::LongArray(text) => xxh3_64_with_seed(text, !seed),
        Value::Null | Value::True | Value::False => {
            xxh3_64_with_seed(&[value.is_null().into(), value.is_truthy().into()], seed)
        }
    }
}
