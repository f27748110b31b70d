//! jq filters: the only user of jaq.
//!
//! jaq costs about a microsecond a filter, which is the budget for a whole span. So the common
//! shapes run natively on borrowed values, and only the sub-terms beyond them go to jaq, each
//! with just its own input. Both must give the same outputs; a test compares them.
//!
//! A filter cannot end the process, write to it, or read the environment or the clock.

mod compile;
mod eval;
mod foresight;
mod functions;
mod jaq;
mod path;
mod reads;
mod recursion;
mod reshape;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod word;

pub use foresight::{Foreseen, Knowledge};
pub use functions::{Embedded, decode_body, decode_embedded};
pub use path::{Step, parse_path};
pub use reads::{Reads, Subject};
pub use source::{Definitions, Input};
pub use word::mentions;

use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;
use eval::{Context, Many, Out, Stop};
use foresight::Seer;

/// Why a filter failed. It never holds any part of the input, unlike jaq's own messages.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault(pub &'static str);

impl std::fmt::Display for Fault {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

/// A compiled filter. It holds no input, so threads can share it.
pub struct Filter {
    body: Many,
    slot_count: usize,
    input: Input,
}

/// What a filter runs on.
#[derive(Clone, Copy)]
pub struct Run<'r, 'a> {
    /// The span, for a filter of [`Input::Span`].
    pub span: &'r Span<'a>,
    /// The input, for a filter of [`Input::Value`].
    pub input: Value<'a>,
    /// The value of `$name`.
    pub name: Value<'a>,
    pub arena: &'a Bump,
}

impl<'r, 'a> Run<'r, 'a> {
    /// A run on a span.
    pub fn on_span(span: &'r Span<'a>, arena: &'a Bump) -> Self {
        Self { span, input: Value::Null, name: Value::Null, arena }
    }

    /// A run on a value.
    pub fn on_value(input: Value<'a>, arena: &'a Bump) -> Self {
        Self { input, ..Self::on_span(&Span::EMPTY, arena) }
    }
}

impl Filter {
    /// What it reads of a span.
    pub fn reads(&self) -> Reads {
        if self.input == Input::Span { Reads::of_many(&self.body) } else { Reads::default() }
    }

    /// What it gives for any span of which this much is `known`, if that can be told.
    pub fn foresee<'k>(&self, known: Knowledge<'k>) -> Option<Foreseen<'k>> {
        let seer = Seer { known, slot_count: self.slot_count };
        if self.input == Input::Span { seer.many(&self.body, Foreseen::Is(Value::Null)) } else { None }
    }

    /// Calls `out` with each output.
    pub fn each<'a>(&self, run: &Run<'_, 'a>, mut out: impl FnMut(Value<'a>)) -> Result<(), Fault> {
        self.run(run, &mut |value| {
            out(value);
            Ok(())
        })
    }

    fn run<'a>(&self, run: &Run<'_, 'a>, out: Out<'_, 'a>) -> Result<(), Fault> {
        self.body.each(run.input, &Context::new(run, self.slot_count), out).or_else(Stop::into_result)
    }

    /// The one output, or null if there is none.
    #[inline]
    pub fn value<'a>(&self, run: &Run<'_, 'a>) -> Result<Value<'a>, Fault> {
        if let Many::One(one) = &self.body {
            return one.value(run.input, &Context::new(run, self.slot_count));
        }
        let mut first = None;
        let several = Fault("gives several values where one is needed; use first(…) or […]");
        self.run(run, &mut |value| if first.replace(value).is_none() { Ok(()) } else { Err(several.into()) })?;
        Ok(first.unwrap_or_default())
    }

    /// Whether any output is true, as for `select`.
    #[inline]
    pub fn holds(&self, run: &Run) -> Result<bool, Fault> {
        if let Many::One(one) = &self.body {
            return one.test(run.input, &Context::new(run, self.slot_count));
        }
        let mut is_true = false;
        self.run(run, &mut |value| {
            is_true = value.is_truthy();
            if is_true { Err(Stop::Enough) } else { Ok(()) }
        })?;
        Ok(is_true)
    }
}
