//! What a span must have for a filter to be worth running. Most filters are null or false for
//! most spans, and the span's keys show it at once.

use super::Run;
use super::eval::{Context, One};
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

/// Triggers without which `expression` is null, or with `may_be_false` false, and does not fail.
/// `piped` is the attribute that `.` stands for, if it stands for one.
pub(super) fn triggers(expression: &One, may_be_false: bool, piped: Option<&'static [u8]>) -> Option<Vec<Trigger>> {
    let narrow = || match expression {
        One::And(left, _) if may_be_false => triggers(left, true, piped),
        One::Or(left, right) if may_be_false => {
            Some([triggers(left, true, piped)?, triggers(right, true, piped)?].concat())
        }
        One::Alt(left, right) => Some([triggers(left, true, piped)?, triggers(right, may_be_false, piped)?].concat()),
        One::If(parts) if let [test, _, One::Const(Value::Null)] = &**parts => triggers(test, true, piped),
        One::Pipe(left, right) if let One::Attribute(key) = **left => triggers(right, may_be_false, Some(key)),
        One::Not(test)
            if may_be_false
                && let One::Equal(left, right) = &**test
                && let (One::Field("events", _), One::Const(Value::Array([]))) = (&**left, &**right) =>
        {
            Some(vec![Trigger::Event])
        }
        One::Equal(left, right) if may_be_false && let One::Const(Value::String(text)) = **right => {
            Some(vec![match **left {
                One::Field("name", _) => Trigger::Name(text.raw()),
                One::Field("scope", _) => Trigger::Scope(text.raw()),
                One::Attribute(key) => Trigger::Attribute(key, text.raw()),
                One::Identity => Trigger::Attribute(piped?, text.raw()),
                _ => return None,
            }])
        }
        _ => None,
    };
    // Otherwise, try it on a span that has none of the keys that it reads.
    narrow().or_else(|| {
        let (mut keys, arena) = (Vec::from_iter(piped.map(Trigger::Key)), Bump::new());
        keys_read(expression, &mut keys)?;
        match expression.value(Value::Null, &Context::new(&Run::on_value(Value::Null, &arena), 0)).ok()? {
            Value::Null => Some(keys),
            Value::False if may_be_false => Some(keys),
            _ => None,
        }
    })
}

/// Lists the keys that an expression reads, if it reads nothing else of the span.
fn keys_read(expression: &One, keys: &mut Vec<Trigger>) -> Option<()> {
    match expression {
        One::Identity | One::Const(_) => {}
        One::Attribute(key) => keys.push(Trigger::Key(key)),
        One::Key(base, key) if let One::Field("resource", _) = **base => keys.push(Trigger::Key(key)),
        One::Not(inner) | One::Key(inner, _) => keys_read(inner, keys)?,
        One::Pipe(left, right)
        | One::Alt(left, right)
        | One::Equal(left, right)
        | One::And(left, right)
        | One::Or(left, right) => {
            keys_read(left, keys).and(keys_read(right, keys))?;
        }
        One::If(parts) => parts.iter().try_for_each(|part| keys_read(part, keys))?,
        One::Call(_, arguments) => arguments.iter().try_for_each(|argument| keys_read(argument, keys))?,
        _ => return None,
    }
    Some(())
}
