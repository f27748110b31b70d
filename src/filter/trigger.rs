//! What a span must have for a filter to be worth running. Most filters are null or false for
//! most spans, and the span's keys show it at once.

use super::Run;
use super::eval::{Context, Many, One};
use crate::json::Value;
use bumpalo::Bump;

/// One thing that a span may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Trigger {
    /// This key, among its attributes or its resource's.
    Key(&'static [u8]),
    /// This attribute, with this string for its value.
    Attribute(&'static [u8], &'static [u8]),
    /// This name.
    Name(&'static [u8]),
    /// This scope.
    Scope(&'static [u8]),
    /// Any event.
    Event,
}

/// Which outputs of a filter are as good as none to its reader. Null always is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Nothing {
    Null,
    /// False too, as for a predicate.
    False,
    /// An empty list too.
    EmptyList,
}

impl Nothing {
    pub(super) fn is(self, value: Value) -> bool {
        matches!((self, value), (_, Value::Null) | (Self::False, Value::False) | (Self::EmptyList, Value::Array([])))
    }
}

/// Triggers without which `expression` gives nothing, and does not fail.
pub(super) fn triggers(expression: &Many, nothing: Nothing, slot_count: usize) -> Option<Vec<Trigger>> {
    Search { slot_count }.many(expression, nothing)
}

struct Search {
    slot_count: usize,
}

impl Search {
    fn many(&self, expression: &Many, nothing: Nothing) -> Option<Vec<Trigger>> {
        let narrow = match expression {
            Many::One(one) => return self.one(one, nothing, None),
            Many::Empty => Some(Vec::new()),
            Many::If(test, _, otherwise) => {
                both(self.one(test, Nothing::False, None), || self.many(otherwise, nothing))
            }
            _ => None,
        };
        narrow.or_else(|| {
            let mut reads = Reads::default();
            reads.many(expression)?;
            let mut is_nothing = true;
            let mut outputs = 0;
            self.on_empty_span(|context| {
                let mut note = |value| {
                    is_nothing &= nothing.is(value);
                    outputs += 1;
                    Ok(())
                };
                expression.each(Value::Null, context, &mut note).ok()
            })?;
            (is_nothing && outputs <= 1).then_some(reads.triggers)
        })
    }

    /// `piped` is the attribute that `.` stands for, if it stands for one.
    fn one(&self, expression: &One, nothing: Nothing, piped: Option<&'static [u8]>) -> Option<Vec<Trigger>> {
        self.narrow(expression, nothing, piped).or_else(|| {
            // Otherwise, try it on a span that has nothing of what it reads.
            let mut reads = Reads { triggers: Vec::from_iter(piped.map(Trigger::Key)), bound: Vec::new() };
            reads.one(expression)?;
            let is_nothing =
                self.on_empty_span(|context| Some(nothing.is(expression.value(Value::Null, context).ok()?)));
            is_nothing?.then_some(reads.triggers)
        })
    }

    /// The triggers that follow from the form of an expression.
    fn narrow(&self, expression: &One, nothing: Nothing, piped: Option<&'static [u8]>) -> Option<Vec<Trigger>> {
        let test = |test| self.one(test, Nothing::False, piped);
        match expression {
            One::If(parts) => both(test(&parts[0]), || self.one(&parts[2], nothing, piped)),
            One::Pipe(left, right) if let One::Attribute(key) = **left => self.one(right, nothing, Some(key)),
            _ if nothing != Nothing::False => None,
            One::And(left, _) => test(left),
            One::Or(left, right) => both(test(left), || test(right)),
            One::Equal(left, right) if let One::Const(Value::String(text)) = **right => Some(vec![match **left {
                One::Field("name", _) => Trigger::Name(text.raw()),
                One::Field("scope", _) => Trigger::Scope(text.raw()),
                One::Attribute(key) => Trigger::Attribute(key, text.raw()),
                One::Identity => Trigger::Attribute(piped?, text.raw()),
                _ => return None,
            }]),
            _ => None,
        }
    }

    fn on_empty_span<T>(&self, run: impl FnOnce(&Context) -> T) -> T {
        run(&Context::new(&Run::on_value(Value::Null, &Bump::new()), self.slot_count))
    }
}

fn both(first: Option<Vec<Trigger>>, second: impl FnOnce() -> Option<Vec<Trigger>>) -> Option<Vec<Trigger>> {
    Some([first?, second()?].concat())
}

/// What an expression reads of the span. Its methods give `None` if that is more than keys and events.
#[derive(Default)]
struct Reads {
    triggers: Vec<Trigger>,
    /// The variables that the expression binds itself.
    bound: Vec<usize>,
}

impl Reads {
    fn one(&mut self, expression: &One) -> Option<()> {
        match expression {
            One::Identity | One::Const(_) => {}
            One::Slot(slot) if self.bound.contains(slot) => {}
            One::Attribute(key) => self.triggers.push(Trigger::Key(key)),
            One::Field("events", _) => self.triggers.push(Trigger::Event),
            One::Key(base, key) if let One::Field("resource", _) = **base => self.triggers.push(Trigger::Key(key)),
            One::Not(inner) | One::Key(inner, _) => self.one(inner)?,
            One::Pipe(left, right)
            | One::Alt(left, right)
            | One::Equal(left, right)
            | One::And(left, right)
            | One::Or(left, right)
            | One::Index(left, right)
            | One::Compare(left, _, right)
            | One::Math(left, _, right) => self.one(left).and(self.one(right))?,
            One::If(parts) => parts.iter().try_for_each(|part| self.one(part))?,
            One::Call(_, parts) | One::Object(parts) => parts.iter().try_for_each(|part| self.one(part))?,
            One::Array(items) => self.many(items)?,
            One::Bind(value, slot, body) => {
                self.bound.push(*slot);
                self.one(value).and(self.one(body))?;
            }
            One::Slot(_) | One::Name | One::View | One::Field(..) => return None,
        }
        Some(())
    }

    fn many(&mut self, expression: &Many) -> Option<()> {
        match expression {
            Many::One(one) => self.one(one),
            Many::Empty | Many::Iterate => Some(()),
            Many::First(inner) | Many::Try(inner) => self.many(inner),
            Many::Pipe(left, right) | Many::Comma(left, right) | Many::Alt(left, right) => {
                self.many(left).and(self.many(right))
            }
            Many::If(test, then, otherwise) => self.one(test).and(self.many(then)).and(self.many(otherwise)),
            Many::Bind(values, slot, body) => {
                self.bound.push(*slot);
                self.many(values).and(self.many(body))
            }
            // Trying it would compile it, which would slow every start.
            Many::Jaq(_) => None,
        }
    }
}
