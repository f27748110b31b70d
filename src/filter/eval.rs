//! The native evaluator. Expressions with exactly one output are kept apart, since they are the
//! common case and need no callbacks.

use super::functions::Function;
use super::jaq::{self, Piece};
use super::word::Word;
use super::{Fault, Run, reshape};
use crate::json::Value;
use crate::span::Getter;
use bumpalo::collections::Vec as ArenaVec;
use jaq_core::ops::{Cmp, Math};
use std::cell::Cell;

/// An expression with exactly one output.
pub(super) enum One {
    Identity,
    Const(Value<'static>),
    Slot(usize),
    Name,
    View,
    Field(&'static str, Getter),
    Attribute(&'static [u8]),
    Key(Box<One>, &'static [u8]),
    Index(Box<One>, Box<One>),
    Pipe(Box<One>, Box<One>),
    Alt(Box<One>, Box<One>),
    And(Box<One>, Box<One>),
    Or(Box<One>, Box<One>),
    Not(Box<One>),
    Equal(Box<One>, Box<One>),
    Compare(Box<One>, Cmp, Box<One>),
    Math(Box<One>, Math, Box<One>),
    If(Box<[One; 3]>),
    Bind(Box<One>, usize, Box<One>),
    Array(Box<Many>),
    /// Keys and values in turn.
    Object(Vec<One>),
    Call(&'static Function, Vec<One>),
    /// `mentions` of a constant.
    Mentions(Box<Word<'static>>),
}

/// An expression with any number of outputs.
pub(super) enum Many {
    One(One),
    Empty,
    Iterate,
    First(Box<Many>),
    Try(Box<Many>),
    Pipe(Box<Many>, Box<Many>),
    Comma(Box<Many>, Box<Many>),
    Alt(Box<Many>, Box<Many>),
    If(One, Box<Many>, Box<Many>),
    Bind(Box<Many>, usize, Box<Many>),
    Jaq(Box<Piece>),
}

/// Why a stream of outputs ends early.
#[derive(Clone, Copy)]
pub(super) enum Stop {
    Fault(Fault),
    Enough,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl Stop {
    pub fn into_result(self) -> Result<(), Fault> {
        if let Self::Fault(fault) = self { Err(fault) } else { Ok(()) }
    }
}

pub(super) type Out<'o, 'a> = &'o mut dyn FnMut(Value<'a>) -> Result<(), Stop>;

/// The state of one run. Native expressions never recurse, so each variable has a slot of its own.
pub(super) struct Context<'r, 'a> {
    pub run: &'r Run<'r, 'a>,
    pub slots: &'a [Cell<Value<'a>>],
}

impl<'r, 'a> Context<'r, 'a> {
    #[inline]
    pub fn new(run: &'r Run<'r, 'a>, slot_count: usize) -> Self {
        Self { run, slots: if slot_count == 0 { &[] } else { run.arena.alloc_slice_fill_default(slot_count) } }
    }
}

const CANNOT_INDEX: Fault = Fault("cannot index a value of that type");

impl One {
    /// The leaves are inlined, since most evaluations end in one.
    #[inline(always)]
    pub fn value<'a>(&self, input: Value<'a>, context: &Context<'_, 'a>) -> Result<Value<'a>, Fault> {
        match self {
            Self::Identity => Ok(input),
            Self::Const(value) => Ok(*value),
            Self::Attribute(key) => Ok(Value::Object(context.run.span.attributes).get(key)),
            _ => self.compound(input, context),
        }
    }

    /// Whether the value is true.
    pub fn test<'a>(&self, input: Value<'a>, context: &Context<'_, 'a>) -> Result<bool, Fault> {
        Ok(match self {
            Self::And(left, right) => left.test(input, context)? && right.test(input, context)?,
            Self::Or(left, right) => left.test(input, context)? || right.test(input, context)?,
            Self::Not(inner) => !inner.test(input, context)?,
            Self::Equal(left, right) => are_equal(left.value(input, context)?, right.value(input, context)?),
            Self::Mentions(word) => word.is_in(input, context.run.arena),
            Self::Pipe(left, right) => right.test(left.value(input, context)?, context)?,
            _ => self.value(input, context)?.is_truthy(),
        })
    }

    fn compound<'a>(&self, input: Value<'a>, context: &Context<'_, 'a>) -> Result<Value<'a>, Fault> {
        let (span, arena) = (context.run.span, context.run.arena);
        macro_rules! of {
            ($operand:expr) => {
                $operand.value(input, context)?
            };
        }
        Ok(match self {
            Self::Identity | Self::Const(_) | Self::Attribute(..) => of!(self),
            Self::Slot(slot) => context.slots[*slot].get(),
            Self::Name => context.run.name,
            Self::View => span.view(arena),
            Self::Field(_, get) => get(span, arena),
            Self::Key(base, key) => match of!(base) {
                object @ (Value::Object(_) | Value::Null) => object.get(key),
                _ => return Err(CANNOT_INDEX),
            },
            Self::Index(base, index) => match (of!(base).opened(arena), of!(index)) {
                (Value::Null, _) => Value::Null,
                (object @ Value::Object(_), Value::String(key)) => object.get(key.bytes(arena)),
                (Value::Array(items), at @ Value::Number(_)) if let Some(at) = at.to_number::<isize>() => {
                    let place = if at < 0 { items.len().checked_add_signed(at) } else { Some(at.unsigned_abs()) };
                    place.and_then(|place| items.get(place)).copied().unwrap_or_default()
                }
                (base, index) => jaq::index(base, index, arena)?,
            },
            Self::Pipe(left, right) => right.value(of!(left), context)?,
            Self::Alt(left, right) => match of!(left) {
                value if value.is_truthy() => value,
                _ => of!(right),
            },
            Self::And(..) | Self::Or(..) | Self::Not(_) | Self::Equal(..) | Self::Mentions(_) => {
                Value::boolean(self.test(input, context)?)
            }
            Self::Compare(left, op, right) => Value::boolean(jaq::compare(of!(left), *op, of!(right))),
            Self::Math(left, op, right) => match (of!(left), op, of!(right)) {
                (only, Math::Add, Value::Null) | (Value::Null, Math::Add, only) => only,
                (Value::Object(left), Math::Add, Value::Object(right))
                    if let Some(merged) = reshape::merge(left, right, arena) =>
                {
                    merged
                }
                (left, op, right) => jaq::calculate(left, *op, right, arena)?,
            },
            Self::If(parts) => of!(parts[if parts[0].test(input, context)? { 1 } else { 2 }]),
            Self::Bind(value, slot, body) => {
                context.slots[*slot].set(of!(value));
                of!(body)
            }
            Self::Array(items) => collect(items, input, context)?,
            Self::Object(parts) => object(parts, input, context)?,
            Self::Call(function, arguments) => {
                let argument = arguments.first().map_or(Ok(Value::Null), |one| one.value(input, context))?;
                (function.run)(input, argument, arena)?
            }
        })
    }
}

#[inline(always)]
pub(super) fn are_equal(left: Value, right: Value) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) => left == right,
        (Value::Null, Value::Null) | (Value::True, Value::True) | (Value::False, Value::False) => true,
        // jaq would first copy all of the other list.
        (Value::Array([]), Value::Array(other)) | (Value::Array(other), Value::Array([])) => other.is_empty(),
        _ => std::mem::discriminant(&left) == std::mem::discriminant(&right) && jaq::compare(left, Cmp::Eq, right),
    }
}

#[inline(never)]
fn collect<'a>(items: &Many, input: Value<'a>, context: &Context<'_, 'a>) -> Result<Value<'a>, Fault> {
    let mut all = ArenaVec::new_in(context.run.arena);
    let mut keep = |item| {
        all.push(item);
        Ok(())
    };
    items.each(input, context, &mut keep).or_else(Stop::into_result)?;
    Ok(Value::Array(all.into_bump_slice()))
}

#[inline(never)]
fn object<'a>(parts: &[One], input: Value<'a>, context: &Context<'_, 'a>) -> Result<Value<'a>, Fault> {
    let mut members = ArenaVec::with_capacity_in(parts.len() / 2, context.run.arena);
    for [key, value] in parts.as_chunks().0 {
        let Value::String(key) = key.value(input, context)? else {
            return Err(jaq::KEY_NOT_A_STRING);
        };
        members.push((key.bytes(context.run.arena), value.value(input, context)?));
    }
    Ok(Value::Object(members.into_bump_slice()))
}

impl Many {
    pub fn each<'a>(&self, input: Value<'a>, context: &Context<'_, 'a>, out: Out<'_, 'a>) -> Result<(), Stop> {
        match self {
            Self::One(one) => out(one.value(input, context)?),
            Self::Empty => Ok(()),
            Self::Iterate => match input.opened(context.run.arena) {
                Value::Array(items) => items.iter().try_for_each(|item| out(*item)),
                Value::Object(members) => members.iter().try_for_each(|(_, value)| out(*value)),
                _ => Err(Fault("cannot iterate over a value of that type").into()),
            },
            Self::First(inner) => {
                let mut first = None;
                let mut keep = |value| {
                    first = Some(value);
                    Err(Stop::Enough)
                };
                inner.each(input, context, &mut keep).or_else(Stop::into_result)?;
                first.map_or(Ok(()), out)
            }
            Self::Try(inner) => {
                // What goes wrong further down the pipe is not this `try`'s to catch.
                let mut downstream = Ok(());
                let _caught = inner.each(input, context, &mut |value| {
                    downstream = out(value);
                    downstream
                });
                downstream
            }
            Self::Pipe(left, right) => match &**left {
                Self::One(left) => right.each(left.value(input, context)?, context, out),
                _ => left.each(input, context, &mut |value| right.each(value, context, out)),
            },
            Self::Comma(left, right) => left.each(input, context, out).and_then(|()| right.each(input, context, out)),
            Self::Alt(left, right) => {
                let mut has_output = false;
                left.each(input, context, &mut |value| {
                    has_output |= value.is_truthy();
                    if value.is_truthy() { out(value) } else { Ok(()) }
                })?;
                if has_output { Ok(()) } else { right.each(input, context, out) }
            }
            Self::If(condition, then, otherwise) => {
                if condition.test(input, context)? { then } else { otherwise }.each(input, context, out)
            }
            Self::Bind(values, slot, body) => values.each(input, context, &mut |value| {
                context.slots[*slot].set(value);
                body.each(input, context, out)
            }),
            Self::Jaq(piece) => piece.each(input, context, out),
        }
    }
}
