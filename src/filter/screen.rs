//! Screening: most predicates are false for most spans, and the span's keys show it at once.

use super::Run;
use super::eval::{Context, One};
use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;

/// A set of keys as 256 bits. Two keys may share a bit, which costs only time.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Signature([u64; 4]);

/// The bit of a key in a signature.
#[inline]
pub(super) fn bit_of(key: &[u8]) -> u8 {
    let ends = match (key.first_chunk(), key.last_chunk()) {
        (Some(first), Some(last)) => u64::from_le_bytes(*first).rotate_left(29) ^ u64::from_le_bytes(*last),
        _ => key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (ends.wrapping_add(key.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as u8
}

impl Signature {
    #[inline]
    fn with(mut self, bit: u8) -> Self {
        self.0[usize::from(bit >> 6)] |= 1 << (bit & 63);
        self
    }

    #[inline]
    pub fn has(&self, bit: u8) -> bool {
        self.0[usize::from(bit >> 6)] >> (bit & 63) & 1 == 1
    }

    #[inline]
    pub fn meets(&self, other: Self) -> bool {
        self.0.iter().zip(other.0).fold(0, |shared, (a, b)| shared | a & b) != 0
    }

    fn union(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// A span with the signature of its attribute keys, its name and its scope.
pub struct Subject<'s, 'a> {
    pub span: &'s Span<'a>,
    pub(super) signature: Signature,
}

impl<'s, 'a> Subject<'s, 'a> {
    pub(super) const NONE: Subject<'static, 'static> = Subject { span: &Span::EMPTY, signature: Signature([0; 4]) };

    /// Screens a span.
    #[inline]
    pub fn new(span: &'s Span<'a>) -> Self {
        let start = Signature::default().with(bit_of(span.name)).with(bit_of(span.scope));
        Self { span, signature: span.attributes.iter().fold(start, |signature, (key, _)| signature.with(bit_of(key))) }
    }
}

/// Keys of which a span must have one for `predicate` to be true or to fail.
pub(super) fn needs(predicate: &One) -> Option<Signature> {
    match predicate {
        One::And(left, _) if let Some(keys) = needs(left) => Some(keys),
        One::Or(left, right) => Some(needs(left)?.union(needs(right)?)),
        One::Equal(left, right)
            if let (One::Field("name" | "scope", _), One::Const(Value::String(text))) = (&**left, &**right) =>
        {
            Some(Signature::default().with(bit_of(text.raw())))
        }
        _ => {
            let (keys, arena) = (attributes_read(predicate)?, Bump::new());
            let without_them = predicate.value(Value::Null, &Context::new(&Run::on_value(Value::Null, &arena), 0));
            without_them.is_ok_and(|value| !value.is_truthy()).then_some(keys)
        }
    }
}

/// The attributes that an expression reads, if it reads nothing else.
fn attributes_read(expression: &One) -> Option<Signature> {
    match expression {
        One::Identity | One::Const(_) => Some(Signature::default()),
        One::Attribute(_, bit) => Some(Signature::default().with(*bit)),
        One::Not(inner) => attributes_read(inner),
        One::Pipe(left, right)
        | One::Alt(left, right)
        | One::Equal(left, right)
        | One::And(left, right)
        | One::Or(left, right) => Some(attributes_read(left)?.union(attributes_read(right)?)),
        One::Call(_, arguments) => {
            arguments.iter().try_fold(Signature::default(), |keys, one| Some(keys.union(attributes_read(one)?)))
        }
        _ => None,
    }
}
