//! Containers that are not OTLP: one document in, spans out.

use super::{Definition, Filtered, each_item};
use crate::filter::{Fault, Filter, Run};
use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;

/// One kind of container.
pub struct Container {
    pub name: &'static str,
    /// Without this, it takes every document.
    pub(super) reads: Option<Filter>,
    pub(super) spans: Filter,
}

impl Container {
    pub(super) fn reads(&self, document: Value, arena: &Bump) -> bool {
        self.reads.as_ref().is_none_or(|reads| reads.holds(&Run::on_value(document, arena)) == Ok(true))
    }

    /// Calls `out` with each span of a document.
    pub fn each_span<'a>(
        &self,
        document: Value<'a>,
        arena: &'a Bump,
        mut out: impl FnMut(&Span<'a>),
    ) -> Filtered<'static, ()> {
        let mut outcome = Ok(());
        let each_view = |view: Value<'a>| match view {
            Value::Object(_) => out(&Span::from_view(view, arena)),
            _ => outcome = Err(Fault("gives a value that is not a span view")),
        };
        each_item(&self.spans, &Run::on_value(document, arena), each_view)
            .and(outcome)
            .map_err(|fault| Definition::Spans.failed(fault))
    }
}
