//! What a filter reads of a span, and which strings it compares that with.

use super::eval::{Many, One};
use crate::json::Value;

/// A part of a span that a filter names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Subject {
    Attribute(&'static [u8]),
    /// An attribute of the resource.
    Resource(&'static [u8]),
    Name,
    Scope,
    Events,
}

impl Subject {
    /// The subject that an expression stands for.
    pub(super) fn of(expression: &One) -> Option<Self> {
        Some(match expression {
            One::Attribute(key) => Self::Attribute(key),
            One::Key(base, key) if let One::Field("resource", _) = **base => Self::Resource(key),
            One::Field("name", _) => Self::Name,
            One::Field("scope", _) => Self::Scope,
            One::Field("events", _) => Self::Events,
            _ => return None,
        })
    }
}

/// What an expression reads.
#[derive(Default)]
pub struct Reads {
    pub subjects: Vec<Subject>,
    /// Each subject that is compared with a string, and that string.
    pub comparisons: Vec<(Subject, &'static [u8])>,
    /// Whether it reads more than its input and its subjects.
    pub(super) has_others: bool,
    /// The variables that it binds itself.
    bound: Vec<usize>,
}

impl Reads {
    pub(super) fn of_one(expression: &One) -> Self {
        let mut reads = Self::default();
        reads.one(expression, None);
        reads
    }

    pub(super) fn of_many(expression: &Many) -> Self {
        let mut reads = Self::default();
        reads.many(expression, None);
        reads
    }

    /// `piped` is the subject that `.` stands for, if it stands for one.
    fn one(&mut self, expression: &One, piped: Option<Subject>) {
        let subject_of = |operand: &One| if let One::Identity = operand { piped } else { Subject::of(operand) };
        if let One::Equal(left, right) = expression
            && let One::Const(Value::String(text)) = **right
        {
            self.comparisons.extend(subject_of(left).map(|subject| (subject, text.raw())));
        }
        match expression {
            _ if let Some(subject) = Subject::of(expression) => self.subjects.push(subject),
            One::Identity | One::Const(_) | One::Mentions(_) => {}
            One::Slot(slot) if self.bound.contains(slot) => {}
            One::Not(inner) | One::Key(inner, _) => self.one(inner, piped),
            One::Pipe(left, right) => {
                self.one(left, piped);
                self.one(right, subject_of(left));
            }
            One::Alt(left, right)
            | One::Equal(left, right)
            | One::And(left, right)
            | One::Or(left, right)
            | One::Index(left, right)
            | One::Compare(left, _, right)
            | One::Math(left, _, right) => [left, right].into_iter().for_each(|operand| self.one(operand, piped)),
            One::If(parts) => parts.iter().for_each(|part| self.one(part, piped)),
            One::Call(_, parts) | One::Object(parts) => parts.iter().for_each(|part| self.one(part, piped)),
            One::Array(items) => self.many(items, piped),
            One::Bind(value, slot, body) => {
                self.bound.push(*slot);
                self.one(value, piped);
                self.one(body, piped);
            }
            One::Slot(_) | One::Name | One::View | One::Field(..) | One::Attribute(_) => self.has_others = true,
        }
    }

    fn many(&mut self, expression: &Many, piped: Option<Subject>) {
        match expression {
            Many::One(one) => self.one(one, piped),
            Many::Empty | Many::Iterate => {}
            Many::First(inner) | Many::Try(inner) => self.many(inner, piped),
            Many::Pipe(left, right) => {
                self.many(left, piped);
                self.many(right, if let Many::One(left) = &**left { Subject::of(left) } else { None });
            }
            Many::Comma(left, right) | Many::Alt(left, right) => {
                self.many(left, piped);
                self.many(right, piped);
            }
            Many::If(test, then, otherwise) => {
                self.one(test, piped);
                self.many(then, piped);
                self.many(otherwise, piped);
            }
            Many::Bind(values, slot, body) => {
                self.bound.push(*slot);
                self.many(values, piped);
                self.many(body, piped);
            }
            // Trying it would compile it, which would slow every start.
            Many::Jaq(_) => self.has_others = true,
        }
    }
}
