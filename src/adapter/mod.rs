//! Spans to row fields. The `.jq` files beside this module are the only place that names a
//! vendor's attributes.
//!
//! A definition that the user gives stands alone. Any other comes from the first built-in
//! convention that claims the span and has a value for it.

mod arguments;
mod definition;

pub use arguments::Arguments;
pub use definition::Definition;

use crate::error::{Error, Result};
use crate::filter::{Definitions, Fault, Filter, Input, Run, Subject};
use crate::json::Value;
use crate::span::Span;
use aho_corasick::AhoCorasick;
use bumpalo::Bump;
use std::fmt;

macro_rules! embedded {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("builtin/", $name, ".jq")))),*] };
}

type Embedded = &'static [(&'static str, &'static str)];

/// Vendors come first, because they also write the generic markers, with other meanings.
const CONVENTIONS: Embedded = embedded![
    "langsmith",
    "langfuse",
    "mlflow",
    "openllmetry",
    "vercel",
    "google-adk",
    "strands",
    "claude-code",
    "gemini-cli",
    "haystack",
    "pydantic-ai",
    "openinference",
    "agent-framework",
    "genai",
    "common"
];
/// What a span follows that only the user's predicate selected.
const GENERIC: [&str; 2] = ["openinference", "genai"];
const CONTAINERS: Embedded = embedded!["flat", "jaeger", "zipkin"];
const OTHERS: Embedded = embedded!["plain", "helpers"];

/// The name and the text of each built-in adapter.
pub fn builtins() -> impl Iterator<Item = (&'static str, &'static str)> {
    [CONVENTIONS, CONTAINERS, OTHERS].concat().into_iter()
}

/// The text of a built-in adapter.
pub fn builtin(name: &str) -> Option<&'static str> {
    builtins().find(|(known, _)| *known == name).map(|(_, code)| code)
}

/// What the user asked for.
#[derive(Default)]
pub struct Choices {
    /// The name and the text of an adapter.
    pub adapter: Option<(String, String)>,
    /// Definitions given as flags, with the flag's name.
    pub flags: Vec<(Definition, String, String)>,
    /// The key and the filter of each added column.
    pub fields: Vec<(String, String)>,
}

/// What a span is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Other,
    Tool,
    Model,
    Agent,
}

/// A user's filter failed.
#[derive(Debug, Clone, Copy)]
pub struct Failure<'a> {
    pub field: &'a str,
    pub fault: Fault,
}

impl fmt::Display for Failure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the filter for {}: {}", self.field, self.fault)
    }
}

impl Definition {
    /// The failure of this definition's filter.
    pub fn failed(self, fault: Fault) -> Failure<'static> {
        Failure { field: self.name(), fault }
    }
}

/// The result of a step that runs users' filters.
pub type Filtered<'a, T> = Result<T, Failure<'a>>;

/// A set of conventions, by their place in [`CONVENTIONS`].
#[derive(Debug, Clone, Copy, Default)]
pub struct Claims(u32);

impl Claims {
    const COMMON: u32 = 1 << (CONVENTIONS.len() - 1);

    /// The place of the first convention in the set, for [`Adapter::convention_name`].
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize
    }
}

/// Where one definition can come from.
#[derive(Default)]
struct Sources {
    user: Option<Filter>,
    /// Each with its convention's bit.
    builtin: Vec<(u32, Filter)>,
}

struct Container {
    name: String,
    reads: Option<Filter>,
    spans: Filter,
}

/// The user's choices over the built-in conventions, compiled.
pub struct Adapter {
    sources: Vec<Sources>,
    containers: Vec<Container>,
    has_own_spans: bool,
    /// The added columns.
    pub fields: Vec<(String, Filter)>,
    placeholders: AhoCorasick,
    generic: u32,
}

impl Adapter {
    /// Compiles the adapter. A filter that does not compile is an error here, before any input.
    pub fn new(choices: &Choices) -> Result<Self> {
        let helpers = Definitions::default().with_builtin("helpers", builtin("helpers").unwrap_or_default())?;
        let mut sources: Vec<Sources> = Definition::ALL.iter().map(|_| Sources::default()).collect();
        for (place, (name, code)) in CONVENTIONS.iter().enumerate() {
            let definitions = helpers.with_builtin(name, code)?;
            for (definition, sources) in Definition::ALL.iter().zip(&mut sources) {
                sources
                    .builtin
                    .extend(definitions.get(definition.name(), definition.input()).map(|filter| (1 << place, filter)));
            }
        }
        let own = match &choices.adapter {
            Some((name, code)) => own_definitions(&helpers, name, code)?,
            None => helpers.clone(),
        };
        for (definition, sources) in Definition::ALL.iter().zip(&mut sources) {
            sources.user = match choices.flags.iter().find(|(flagged, ..)| flagged == definition) {
                Some((_, flag, code)) => Some(own.compile(flag, code, definition.input())?),
                None => own.get(definition.name(), definition.input()),
            };
        }
        // These describe the built-in definition, and would be wrong about another.
        use Definition::{Args, ArgsInRequest, ArgsState, Case, DefaultCase, DefaultRunId, RunId};
        for (given, dropped) in [(RunId, DefaultRunId), (Case, DefaultCase), (Args, ArgsState), (Args, ArgsInRequest)] {
            if sources[given as usize].user.is_some() {
                sources[dropped as usize].builtin.clear();
            }
        }
        let has_own_spans = sources[Definition::Spans as usize].user.is_some();
        let mut take = |definition: Definition| sources[definition as usize].user.take();
        let mut containers = Vec::from_iter(take(Definition::Spans).map(|spans| Container {
            name: "your adapter".into(),
            reads: take(Definition::Reads),
            spans,
        }));
        for (name, code) in CONTAINERS {
            let definitions = helpers.with_builtin(name, code)?;
            let get = |definition: Definition| definitions.get(definition.name(), Input::Value);
            containers.extend(get(Definition::Spans).map(|spans| Container {
                name: (*name).into(),
                reads: get(Definition::Reads),
                spans,
            }));
        }
        let field = |(key, code): &(String, String)| {
            Ok((key.clone(), own.compile(&format!("--field {key}"), code, Input::Span)?))
        };
        let is_generic = |place: &usize| GENERIC.contains(&CONVENTIONS[*place].0);
        Ok(Self {
            placeholders: placeholders(&sources[Definition::Placeholders as usize])?,
            fields: choices.fields.iter().map(field).collect::<Result<_>>()?,
            generic: (0..CONVENTIONS.len()).filter(is_generic).map(|place| 1 << place).sum(),
            sources,
            containers,
            has_own_spans,
        })
    }

    /// Whether the user's `spans` takes every document, and takes it whole.
    pub fn wants_whole_documents(&self) -> bool {
        self.containers[0].reads.is_none()
    }

    /// Whether the user defined `spans`.
    pub fn has_own_spans(&self) -> bool {
        self.has_own_spans
    }

    /// Calls `out` with each span of a document that is not OTLP, and returns the container's name.
    pub fn spans_of<'a>(
        &self,
        document: Value<'a>,
        arena: &'a Bump,
        mut out: impl FnMut(&Span<'a>),
    ) -> Filtered<'static, Option<&str>> {
        let run = Run::on_value(document, arena);
        let reads = |container: &&Container| container.reads.as_ref().is_none_or(|reads| reads.holds(&run) == Ok(true));
        let Some(container) = self.containers.iter().find(reads) else {
            return Ok(None);
        };
        let mut outcome = Ok(());
        let each_view = |view: Value<'a>| match view {
            Value::Object(_) => out(&Span::from_view(view, arena)),
            _ => outcome = Err(Fault("gives a value that is not a span view")),
        };
        each_item(&container.spans, &run, each_view).and(outcome).map_err(|fault| Definition::Spans.failed(fault))?;
        Ok(Some(&container.name))
    }

    /// Finds out what a span is, ready to give its fields.
    #[inline]
    pub fn read<'r, 'a>(&'r self, subject: &'r Subject<'r, 'a>, arena: &'a Bump) -> Filtered<'static, Reading<'r, 'a>> {
        let mut reading = Reading {
            adapter: self,
            run: Run::on_span(subject, arena),
            role: Role::Other,
            claims: Claims(Claims::COMMON),
            is_users: false,
        };
        for (role, definition) in
            [(Role::Tool, Definition::IsTool), (Role::Model, Definition::IsModel), (Role::Agent, Definition::IsAgent)]
        {
            let sources = &self.sources[definition as usize];
            let verdict = sources.user.as_ref().map(|filter| filter.holds(&reading.run)).transpose();
            let verdict = verdict.map_err(|fault| definition.failed(fault))?;
            if verdict == Some(false) {
                continue;
            }
            let claims = reading.claimants(definition);
            if verdict.is_none() && claims == 0 {
                continue;
            }
            if !reading.holds(Definition::IsIgnored)? {
                (reading.role, reading.is_users) = (role, verdict.is_some());
                reading.claims.0 |= if claims == 0 { self.generic } else { claims };
            }
            break;
        }
        Ok(reading)
    }

    /// The name of the convention at a place.
    pub fn convention_name(place: usize) -> &'static str {
        CONVENTIONS[place].0
    }

    /// How to make the producer of a convention record arguments.
    pub fn capture_hint(&self, place: usize) -> Option<String> {
        let (sources, arena) = (&self.sources[Definition::CaptureHint as usize], Bump::new());
        let builtin = sources.builtin.iter().find(|(bit, _)| *bit == 1 << place).map(|(_, filter)| filter);
        let hint = sources.user.as_ref().or(builtin)?.value(&Run::on_value(Value::Null, &arena)).ok()?;
        Some(String::from_utf8_lossy(hint.label(&arena)).into())
    }
}

fn own_definitions(helpers: &Definitions, name: &str, code: &str) -> Result<Definitions> {
    let own = helpers.with_file(name, code)?;
    if !own.own_names().any(|own| Definition::ALL.iter().any(|known| known.name() == own)) {
        return Err(Error::at(name, "defines nothing that an adapter gives, such as is_tool, name or args"));
    }
    Ok(own)
}

/// Calls `out` with each output of a filter, or each item of an output that is a list.
fn each_item<'a>(filter: &Filter, run: &Run<'_, 'a>, mut out: impl FnMut(Value<'a>)) -> Result<(), Fault> {
    filter.each(run, |value| match value {
        Value::Null => {}
        Value::Array(items) => items.iter().copied().for_each(&mut out),
        _ => out(value),
    })
}

/// Every convention's placeholders count for every span, since processors add them after the fact.
fn placeholders(sources: &Sources) -> Result<AhoCorasick> {
    let (arena, mut patterns) = (Bump::new(), Vec::new());
    for filter in sources.user.iter().chain(sources.builtin.iter().map(|(_, filter)| filter)) {
        let listed =
            each_item(filter, &Run::on_value(Value::Null, &arena), |pattern| patterns.push(pattern.label(&arena)));
        listed.map_err(|fault| Error::new(Definition::Placeholders.failed(fault)))?;
    }
    patterns.retain(|pattern| !pattern.is_empty());
    AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostFirst).build(patterns).map_err(Error::new)
}

/// One span as an adapter reads it. A built-in filter that fails gives null: one odd attribute
/// must not cost a dump.
pub struct Reading<'r, 'a> {
    adapter: &'r Adapter,
    pub run: Run<'r, 'a>,
    pub role: Role,
    pub claims: Claims,
    /// Whether the user's predicate gave the role.
    pub is_users: bool,
}

impl<'r, 'a> Reading<'r, 'a> {
    #[inline]
    fn claimants(&self, predicate: Definition) -> u32 {
        let builtin = &self.adapter.sources[predicate as usize].builtin;
        builtin
            .iter()
            .fold(0, |claims, (bit, filter)| if filter.holds(&self.run) == Ok(true) { claims | bit } else { claims })
    }

    fn claimed(&self, definition: Definition) -> impl Iterator<Item = &'r Filter> {
        let (builtin, claims) = (&self.adapter.sources[definition as usize].builtin, self.claims.0);
        builtin.iter().filter(move |(bit, _)| claims & bit != 0).map(|(_, filter)| filter)
    }

    #[inline]
    fn user(&self, definition: Definition) -> Option<&'r Filter> {
        self.adapter.sources[definition as usize].user.as_ref()
    }

    /// Whether the user gave this definition.
    pub fn is_users_own(&self, definition: Definition) -> bool {
        self.user(definition).is_some()
    }

    /// Whether a predicate holds by the user's definition, or else by any convention's.
    #[inline]
    pub fn holds(&self, predicate: Definition) -> Filtered<'static, bool> {
        match self.user(predicate) {
            Some(filter) => filter.holds(&self.run).map_err(|fault| predicate.failed(fault)),
            None => Ok(self.claimants(predicate) != 0),
        }
    }

    /// The value of a definition.
    #[inline]
    pub fn value(&self, definition: Definition) -> Filtered<'static, Value<'a>> {
        self.value_in(definition, &self.run)
    }

    /// The value of a definition that takes `input` and not the span.
    pub fn value_of(&self, definition: Definition, input: Value<'a>) -> Filtered<'static, Value<'a>> {
        self.value_in(definition, &Run::on_value(input, self.run.arena))
    }

    #[inline]
    fn value_in(&self, definition: Definition, run: &Run<'_, 'a>) -> Filtered<'static, Value<'a>> {
        if let Some(filter) = self.user(definition) {
            return filter.value(run).map_err(|fault| definition.failed(fault));
        }
        Ok(self
            .claimed(definition)
            .filter_map(|filter| filter.value(run).ok())
            .find(|value| !value.is_null())
            .unwrap_or_default())
    }

    /// The text of a definition that names something. It is empty for null.
    #[inline]
    pub fn label(&self, definition: Definition) -> Filtered<'static, &'a [u8]> {
        match self.value(definition)? {
            Value::Bool(true) | Value::Array(_) | Value::Object(_) if self.is_users_own(definition) => {
                Err(definition.failed(Fault("gives neither a string nor a number")))
            }
            value => Ok(value.label(self.run.arena)),
        }
    }

    /// Calls `out` with each call that a model span asked for.
    pub fn requested(&self, mut out: impl FnMut(Value<'a>)) -> Filtered<'static, ()> {
        if let Some(filter) = self.user(Definition::Requested) {
            return each_item(filter, &self.run, out).map_err(|fault| Definition::Requested.failed(fault));
        }
        let mut has_any = false;
        for filter in self.claimed(Definition::Requested) {
            let _odd_attribute = each_item(filter, &self.run, |call| {
                has_any = true;
                out(call);
            });
            if has_any {
                break;
            }
        }
        Ok(())
    }
}
