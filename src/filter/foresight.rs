//! What a filter will give, told from which keys a span has and not from their values.
//!
//! Most filters give nothing for most spans, and most others give an attribute as it is. A filter that
//! is foreseen does not fail, and has at most one output. No output counts as null.

use super::Run;
use super::eval::{Context, Many, One, are_equal};
use super::reads::{Reads, Subject};
use crate::json::Value;
use bumpalo::Bump;

/// What is known of a value.
#[derive(Debug, Clone, Copy)]
pub enum Foreseen<'k> {
    Is(Value<'static>),
    /// The value of a subject. It is neither null nor false, and none of the strings in `unlike`.
    Present {
        subject: Subject,
        unlike: &'k [&'static [u8]],
    },
}

impl Foreseen<'_> {
    /// Whether jq takes it for true.
    pub fn is_truthy(self) -> bool {
        !matches!(self, Self::Is(Value::Null | Value::False))
    }

    fn equals(self, other: Self) -> Option<bool> {
        match (self, other) {
            (Self::Is(left), Self::Is(right)) => Some(are_equal(left, right)),
            (Self::Present { .. }, Self::Is(Value::Null | Value::False)) => Some(false),
            (Self::Present { unlike, .. }, Self::Is(Value::String(text))) => {
                unlike.contains(&&*text.to_bytes()).then_some(false)
            }
            _ => None,
        }
    }
}

/// What is known of each subject of a span, if anything is.
pub type Knowledge<'k> = &'k dyn Fn(Subject) -> Option<Foreseen<'k>>;

/// Foresees the expressions of one filter. `None` means that the filter must be run.
pub(super) struct Seer<'k> {
    pub known: Knowledge<'k>,
    pub slot_count: usize,
}

impl<'k> Seer<'k> {
    pub fn many(&self, expression: &Many, input: Foreseen<'k>) -> Option<Foreseen<'k>> {
        let by_form = || match expression {
            Many::Empty => Some(Foreseen::Is(Value::Null)),
            Many::If(test, then, otherwise) => self.many(if self.test(test, input)? { then } else { otherwise }, input),
            Many::Pipe(left, right) if let Many::One(left) = &**left => self.many(right, self.one(left, input)?),
            _ => None,
        };
        match expression {
            Many::One(one) => self.one(one, input),
            _ => by_form().or_else(|| {
                self.by_trial(Reads::of_many(expression), input, |input, context| {
                    only_output(expression, input, context)
                })
            }),
        }
    }

    fn one(&self, expression: &One, input: Foreseen<'k>) -> Option<Foreseen<'k>> {
        if let Some(subject) = Subject::of(expression) {
            return (self.known)(subject);
        }
        let truth = |truth| Some(Foreseen::Is(Value::boolean(truth)));
        match expression {
            One::Identity => Some(input),
            One::Const(value) => Some(Foreseen::Is(*value)),
            One::Pipe(left, right) if let Some(left) = self.one(left, input) => self.one(right, left),
            One::Alt(left, right) => match self.one(left, input)? {
                left if left.is_truthy() => Some(left),
                _ => self.one(right, input),
            },
            One::If(parts) => self.one(&parts[if self.test(&parts[0], input)? { 1 } else { 2 }], input),
            One::And(left, right) => truth(self.test(left, input)? && self.test(right, input)?),
            One::Or(left, right) => truth(self.test(left, input)? || self.test(right, input)?),
            One::Not(inner) => truth(!self.test(inner, input)?),
            One::Equal(left, right) => truth(self.one(left, input)?.equals(self.one(right, input)?)?),
            _ => {
                self.by_trial(Reads::of_one(expression), input, |input, context| expression.value(input, context).ok())
            }
        }
    }

    fn test(&self, expression: &One, input: Foreseen<'k>) -> Option<bool> {
        self.one(expression, input).map(Foreseen::is_truthy)
    }

    /// Runs an expression on an empty span, if this span has nothing of what it reads either.
    fn by_trial(
        &self,
        reads: Reads,
        input: Foreseen,
        run: impl for<'a> FnOnce(Value<'a>, &Context<'_, 'a>) -> Option<Value<'a>>,
    ) -> Option<Foreseen<'k>> {
        let Foreseen::Is(input) = input else { return None };
        let is_absent = |subject| matches!((self.known)(subject), Some(Foreseen::Is(Value::Null | Value::Array([]))));
        if reads.has_others || !reads.subjects.into_iter().all(is_absent) {
            return None;
        }
        let arena = Bump::new();
        let empty = Run::on_value(Value::Null, &arena);
        Some(Foreseen::Is(match run(input, &Context::new(&empty, self.slot_count))? {
            Value::Null => Value::Null,
            Value::False => Value::False,
            Value::True => Value::True,
            Value::Array([]) => Value::Array(&[]),
            // Any other value lies in the arena, and cannot be kept.
            _ => return None,
        }))
    }
}

fn only_output<'a>(expression: &Many, input: Value<'a>, context: &Context<'_, 'a>) -> Option<Value<'a>> {
    let mut outputs = Vec::new();
    let mut keep = |value| {
        outputs.push(value);
        Ok(())
    };
    expression.each(input, context, &mut keep).ok()?;
    (outputs.len() <= 1).then(|| outputs.pop().unwrap_or_default())
}
