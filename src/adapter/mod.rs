//! Spans to row fields. The `.jq` files beside this module are the only place that names a
//! vendor's attributes.

mod arguments;
mod builtins;
mod container;
mod definition;
mod events;
mod exchange;
mod kinds;
mod messages;
mod outlook;
mod reading;
mod repr;
mod screen;

pub use arguments::Arguments;
pub use builtins::{builtin, builtins};
pub use container::describe_unknown;
pub use definition::Definition;
pub use exchange::{Asked, PromptReader};
pub use kinds::{handoff_target, kind_by_name, requested_name};
pub use reading::Reading;

use crate::error::{Error, Result};
use crate::filter::{Definitions, Fault, Filter, Input, Run};
use crate::json::Value;
use aho_corasick::AhoCorasick;
use builtins::{CONVENTIONS, GENERIC};
use bumpalo::Bump;
use container::Containers;
use screen::Screen;
use std::fmt;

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

/// The places of two adapters: the one for every span, and the user's.
const COMMON: usize = CONVENTIONS.len() - 1;
const USER: usize = CONVENTIONS.len();

/// One definition's filter in each adapter.
type FiltersByPlace = [Option<Box<Filter>>; USER + 1];

/// The user's choices over the built-in conventions, compiled.
pub struct Adapter {
    /// By definition, and then by the place of its adapter.
    filters: Vec<FiltersByPlace>,
    screen: Screen,
    /// The readers of documents that are not OTLP.
    pub containers: Containers,
    /// The added columns.
    pub fields: Vec<(String, Filter)>,
    placeholders: AhoCorasick,
    pub prompt_reader: PromptReader,
    /// One bit for each of [`GENERIC`].
    generic: u32,
}

impl Adapter {
    /// Compiles the adapter. A filter that does not compile is an error here, before any input.
    pub fn new(choices: &Choices) -> Result<Self> {
        let helpers = Definitions::default().with_builtin("helpers", builtin("helpers").unwrap_or_default())?;
        let mut adapters =
            CONVENTIONS.iter().map(|(name, code)| helpers.with_builtin(name, code)).collect::<Result<Vec<_>>>()?;
        adapters.push(
            choices
                .adapter
                .as_ref()
                .map_or(Ok(helpers.clone()), |(name, code)| own_definitions(&helpers, name, code))?,
        );
        let mut filters: Vec<[_; USER + 1]> = Definition::ALL
            .iter()
            .map(|definition| {
                std::array::from_fn(|place| adapters[place].get(definition.name(), definition.input()).map(Box::new))
            })
            .collect();
        for (definition, flag, code) in &choices.flags {
            filters[*definition as usize][USER] =
                Some(Box::new(adapters[USER].compile(flag, code, definition.input())?));
        }
        for (given, describing) in Definition::DESCRIBED {
            if filters[given as usize][USER].is_some() {
                filters[describing as usize][..USER].fill_with(|| None);
            }
        }
        let take = |definition: Definition| filters[definition as usize][USER].take().map(|filter| *filter);
        let containers = Containers::new(&helpers, take);
        let screen = Screen::new(&filters);
        let field = |(key, code): &(String, String)| {
            Ok((key.clone(), adapters[USER].compile(&format!("--field {key}"), code, Input::Span)?))
        };
        Ok(Self {
            placeholders: AhoCorasick::builder()
                .match_kind(aho_corasick::MatchKind::LeftmostFirst)
                .build(strings_of(Definition::Placeholders, &filters)?)
                .map_err(Error::new)?,
            prompt_reader: PromptReader { refusals: strings_of(Definition::Refusals, &filters)?.leak() },
            fields: choices.fields.iter().map(field).collect::<Result<_>>()?,
            generic: (0..USER).filter(|&place| GENERIC.contains(&CONVENTIONS[place].0)).map(|place| 1 << place).sum(),
            filters,
            screen,
            containers,
        })
    }

    #[inline]
    fn filter(&self, definition: Definition, place: usize) -> Option<&Filter> {
        self.filters[definition as usize][place].as_deref()
    }

    /// The name of the convention at a place.
    pub fn convention_name(place: usize) -> &'static str {
        CONVENTIONS[place].0
    }

    /// How to make the producer of a convention record arguments.
    pub fn capture_hint(&self, place: usize) -> Option<String> {
        let (filter, arena) = (|place| self.filter(Definition::CaptureHint, place), Bump::new());
        let hint = filter(USER).or(filter(place))?.value(&Run::on_value(Value::Null, &arena)).ok()?;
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

/// The strings that all adapters list under a definition. They count for every span, since what
/// writes them, a processor or a framework, need not be what writes the span.
fn strings_of(definition: Definition, filters: &[FiltersByPlace]) -> Result<Vec<Vec<u8>>> {
    let arena = Bump::new();
    let mut strings = Vec::new();
    for filter in filters[definition as usize].iter().flatten() {
        each_item(filter, &Run::on_value(Value::Null, &arena), |text| strings.push(text.label(&arena).to_vec()))
            .map_err(|fault| Error::new(definition.failed(fault)))?;
    }
    strings.retain(|text| !text.is_empty());
    Ok(strings)
}
