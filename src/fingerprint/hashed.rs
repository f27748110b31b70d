//! The digests of a call, and the packed form in which they travel from a worker to the call's row.

use super::{Digest, Hasher};
use crate::json::Inexact;
use std::sync::Arc;

/// What hashing found out about a call.
#[derive(Clone, Copy, Default)]
pub struct Hashed<'s> {
    /// The digest of the arguments, if they are known.
    pub tool: Option<Result<Digest, Inexact>>,
    /// The canonical form that `tool` is the digest of. Empty if there is none.
    pub args: &'s [u8],
    /// Whether the result is in the row, and its digest unless it is too large or has no canonical form.
    pub has_result: bool,
    pub result: Option<Digest>,
    /// The rules of the fingerprints that the row had or got.
    pub hasher: Option<&'s Arc<Hasher>>,
}

impl<'s> Hashed<'s> {
    const HAS_TOOL: u8 = 1;
    const HAS_RESULT: u8 = 2;
    const HAS_RESULT_DIGEST: u8 = 4;

    /// Appends the digests and the canonical arguments, for [`Hashed::unpack`]. The rules are left out.
    #[inline]
    pub fn pack(&self, out: &mut Vec<u8>) {
        let tool = self.tool.and_then(Result::ok);
        let bit = |bit: u8, is_set: bool| if is_set { bit } else { 0 };
        out.push(
            bit(Self::HAS_TOOL, tool.is_some())
                | bit(Self::HAS_RESULT, self.has_result)
                | bit(Self::HAS_RESULT_DIGEST, self.result.is_some()),
        );
        tool.inspect(|digest| out.extend_from_slice(digest));
        self.result.inspect(|digest| out.extend_from_slice(digest));
        out.extend_from_slice(self.args);
    }

    /// What was packed, and made under the rules of `hasher`.
    #[inline(always)]
    pub fn unpack(mut packed: &'s [u8], hasher: &'s Arc<Hasher>) -> Self {
        let bits = packed.split_off_first().copied().unwrap_or(0);
        let mut digest_if = |bit: u8| -> Option<Digest> {
            if bits & bit == 0 { None } else { packed.split_off(..size_of::<Digest>())?.try_into().ok() }
        };
        let tool = digest_if(Self::HAS_TOOL).map(Ok);
        let result = digest_if(Self::HAS_RESULT_DIGEST);
        Self { tool, args: packed, has_result: bits & Self::HAS_RESULT != 0, result, hasher: Some(hasher) }
    }
}
