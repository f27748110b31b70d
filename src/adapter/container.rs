//! Containers that are not OTLP: one document in, spans out.
//!
//! A built-in container is compiled when a document is first tried on it, so OTLP pays for none.

use super::builtins::{CONTAINERS, OTLP_REPLY, builtin};
use super::{Definition, Filtered, each_item};
use crate::filter::{Definitions, Fault, Filter, Input, Run};
use crate::json::Value;
use crate::sensitive::is_field_name;
use crate::span::Span;
use bumpalo::Bump;
use std::sync::OnceLock;

/// The keys of an unknown document that a message shows.
const KEYS_IN_A_MESSAGE: usize = 20;

/// One kind of container.
pub struct Container {
    pub name: &'static str,
    /// Without this, it takes every document.
    reads: Option<Filter>,
    spans: Option<Filter>,
    partial: Option<Filter>,
}

impl Container {
    fn new(name: &'static str, mut filter: impl FnMut(Definition) -> Option<Filter>) -> Self {
        Self {
            name,
            reads: filter(Definition::Reads),
            spans: filter(Definition::Spans),
            partial: filter(Definition::Partial),
        }
    }

    fn reads(&self, document: Value, arena: &Bump) -> bool {
        self.spans.is_some() && self.reads.as_ref().is_none_or(|reads| holds(reads, document, arena))
    }

    /// Whether a document says that it is only part of what was asked for.
    pub fn is_partial(&self, document: Value, arena: &Bump) -> bool {
        self.partial.as_ref().is_some_and(|partial| holds(partial, document, arena))
    }

    /// Calls `out` with each span of a document.
    pub fn each_span<'a>(
        &self,
        document: Value<'a>,
        arena: &'a Bump,
        mut out: impl FnMut(&Span<'a>),
    ) -> Filtered<'static, ()> {
        let Some(spans) = &self.spans else {
            return Ok(());
        };
        let mut outcome = Ok(());
        let each_view = |view: Value<'a>| match view {
            Value::Object(_) => out(&Span::from_view(view, arena)),
            _ => outcome = Err(Fault("gives a value that is not a span view")),
        };
        each_item(spans, &Run::on_value(document, arena), each_view)
            .and(outcome)
            .map_err(|fault| Definition::Spans.failed(fault))
    }
}

fn holds(filter: &Filter, document: Value, arena: &Bump) -> bool {
    filter.holds(&Run::on_value(document, arena)) == Ok(true)
}

/// The user's container, and the built-in ones.
pub struct Containers {
    own: Container,
    helpers: Definitions,
    builtin: [OnceLock<Container>; CONTAINERS.len()],
    otlp_reply: OnceLock<Container>,
}

impl Containers {
    /// `own` gives the user's filter for a definition.
    pub(super) fn new(helpers: &Definitions, own: impl FnMut(Definition) -> Option<Filter>) -> Self {
        Self {
            own: Container::new("your adapter", own),
            helpers: helpers.clone(),
            builtin: std::array::from_fn(|_| OnceLock::new()),
            otlp_reply: OnceLock::new(),
        }
    }

    fn compile(&self, name: &'static str) -> Container {
        // The tests compile every built-in adapter, so none fails here.
        let definitions = builtin(name).and_then(|code| self.helpers.with_builtin(name, code).ok()).unwrap_or_default();
        Container::new(name, |definition| definitions.get(definition.name(), Input::Value))
    }

    /// Whether the user defined `spans`.
    pub fn has_own(&self) -> bool {
        self.own.spans.is_some()
    }

    /// Whether the user's `spans` takes every document, and takes it whole.
    pub fn wants_whole_documents(&self) -> bool {
        self.has_own() && self.own.reads.is_none()
    }

    /// Whether the user's container reads a document.
    pub fn is_for_own(&self, document: Value, arena: &Bump) -> bool {
        self.own.reads(document, arena)
    }

    /// The container that reads a document which is not OTLP. The user's comes first.
    pub fn of(&self, document: Value, arena: &Bump) -> Option<&Container> {
        let builtin =
            self.builtin.iter().zip(CONTAINERS).map(|(cell, (name, _))| cell.get_or_init(|| self.compile(name)));
        std::iter::once(&self.own).chain(builtin).find(|container| container.reads(document, arena))
    }

    /// Whether the members beside an OTLP request say that it is only part of what was asked for.
    pub fn is_partial_request(&self, members: Value, arena: &Bump) -> bool {
        self.otlp_reply.get_or_init(|| self.compile(OTLP_REPLY)).is_partial(members, arena)
    }
}

/// What to tell the user of a document that no container reads. It shows keys, never values.
pub fn describe_unknown(document: Value) -> String {
    let keys = document.members().iter().map(|(key, _)| *key).filter(|key| is_field_name(key));
    let keys: Vec<_> = keys.take(KEYS_IN_A_MESSAGE).map(String::from_utf8_lossy).collect();
    let seen = if keys.is_empty() { String::new() } else { format!(", with the keys {}", keys.join(", ")) };
    let keys_read = |code: &str| keys.iter().filter(|key| reads_key(code, key)).count();
    // The last of equals wins, and the most general container is the last.
    let nearest = CONTAINERS.iter().max_by_key(|(_, code)| keys_read(code)).map_or("", |(name, _)| name);
    format!(
        "an unknown record{seen}. An adapter that defines spans can read it: \
         start from tg-reduce --print-adapter {nearest}"
    )
}

/// Whether jq text has `key` as a step of a path.
fn reads_key(code: &str, key: &str) -> bool {
    let steps = code.split('.').skip(1);
    steps
        .filter_map(|step| step.split(|next: char| !next.is_alphanumeric() && next != '_').next())
        .any(|name| name == key)
}
