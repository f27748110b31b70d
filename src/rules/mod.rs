//! Rules: what is noise in an agent's calls, and what is expected of them.
//!
//! A rules file, the learner and the flags all give tables of one kind. A rule that cannot be
//! applied, because arguments or results are gone, leaves a doubt and never a match.

mod apply;
mod credentials;
mod entry;
mod expect;
mod file;
mod parts;
mod path;
mod returned;
mod scope;
mod unused;

pub use apply::{Applier, Lookup};
pub use credentials::{hash_credentials, mask_credentials};
pub use entry::{Args, Entry, Group, Rehasher, retain_entries};
pub use expect::{Breach, Certainty, Expectation};
pub use parts::{parameter_name, parts_of};
pub use path::{ArgPath, push_index, push_member};
pub use returned::Returned;
pub use unused::Usage;

use crate::error::{Error, Result};
use crate::filter::Step;
use crate::input::read_text;
use crate::text::Pattern;
use std::path::Path;
use std::sync::Arc;

/// One entry of `from`: a path whose values come from the results of some tools.
#[derive(Debug, Clone)]
pub struct FromRule {
    pub path: ArgPath,
    pub tools: Vec<Pattern>,
    /// What stands for such a value.
    mark: String,
}

impl FromRule {
    /// Values at `path` come from any of `tools`.
    pub fn new(path: ArgPath, tools: Vec<Pattern>) -> Self {
        Self { path, mark: returned::mark_of(&tools), tools }
    }
}

/// The value of `any_order`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Order {
    /// `false`.
    Fixed,
    /// Calls may swap within the group of this name. That of `true` is empty.
    Free(String),
}

/// The rules for some tools in some cases: one `[tool.NAME]` of a rules file.
#[derive(Debug, Clone)]
pub struct Table {
    /// None for every case.
    pub case: Option<Pattern>,
    pub tool: Pattern,
    /// The file and the line, unless it comes from a flag or from the learner.
    pub place: Option<(Arc<str>, usize)>,
    pub optional: Option<bool>,
    pub any_order: Option<Order>,
    pub ignore_failed: Option<bool>,
    pub ignore: Vec<ArgPath>,
    pub ignore_null: Vec<ArgPath>,
    pub from: Vec<FromRule>,
    /// Each with its line.
    pub expectations: Vec<(Expectation, usize)>,
}

impl Table {
    /// A table with no rules yet.
    pub fn new(case: Option<Pattern>, tool: Pattern) -> Self {
        Self {
            case,
            tool,
            place: None,
            optional: None,
            any_order: None,
            ignore_failed: None,
            ignore: Vec::new(),
            ignore_null: Vec::new(),
            from: Vec::new(),
            expectations: Vec::new(),
        }
    }

    /// Its name in a rules file, without the brackets.
    pub fn heading(&self) -> String {
        let tool = format!("tool.{}", toml_key(self.tool.text()));
        match &self.case {
            Some(case) => format!("case.{}.{tool}", toml_key(case.text())),
            None => tool,
        }
    }

    fn is_for_case(&self, case: &str) -> bool {
        self.case.as_ref().is_none_or(|pattern| pattern.matches(case))
    }

    /// Where tables disagree, the greatest decides: a flag, then a case's own table, then a name before a glob.
    fn rank(&self) -> impl Ord + use<> {
        (self.place.is_none(), self.case.as_ref().map(Pattern::is_name), self.tool.is_name())
    }
}

/// A string as TOML spells it, on one line.
pub fn toml_string(text: &str) -> String {
    // TOML takes JSON's escapes, and wants one more character escaped.
    serde_json::Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

fn toml_key(text: &str) -> String {
    let is_bare = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { text.into() } else { toml_string(text) }
}

/// All the rules in force.
#[derive(Debug, Clone, Default)]
pub struct Rulebook {
    /// By rank, so that a later table overrules an earlier one.
    tables: Vec<Table>,
}

impl Rulebook {
    /// Adds the rules of a file.
    pub fn read(&mut self, path: &Path) -> Result<()> {
        let text = read_text(path).map_err(|error| Error::at(path.display(), error))?;
        self.parse(&path.to_string_lossy(), &text)
    }

    /// Adds the rules of a file's text.
    pub fn parse(&mut self, name: &str, text: &str) -> Result<()> {
        self.add(file::parse(name, text)?);
        Ok(())
    }

    /// Adds tables.
    pub fn add(&mut self, tables: impl IntoIterator<Item = Table>) {
        self.tables.extend(tables);
        self.tables.sort_by_key(Table::rank);
    }

    /// The tables, from the weakest to the strongest.
    pub fn tables(&self) -> &[Table] {
        &self.tables
    }

    /// Whether a path is ignored in every case, for a tool or else for all tools.
    pub fn ignores(&self, tool: Option<&str>, steps: &[Step]) -> bool {
        let is_for_tool = |table: &Table| table.tool.text() == "*" || tool.is_some_and(|tool| table.tool.matches(tool));
        let tables = self.tables.iter().filter(|table| table.case.is_none() && is_for_tool(table));
        tables.flat_map(|table| &table.ignore).any(|path| path.steps == steps)
    }

    /// Whether any rule needs what tools returned.
    pub fn needs_results(&self) -> bool {
        self.tables.iter().any(|table| !table.from.is_empty())
    }

    /// Whether any rule looks into arguments.
    pub fn needs_bodies(&self) -> bool {
        let mut paths = self.tables.iter().flat_map(|table| table.ignore.iter().chain(&table.ignore_null));
        self.needs_results() || paths.any(|path| !path.steps.is_empty())
    }

    /// Whether any rule comes from a file.
    pub fn has_files(&self) -> bool {
        self.tables.iter().any(|table| table.place.is_some())
    }

    /// Whether a run of this case can break any rule.
    pub fn has_expectations_for(&self, case: &str) -> bool {
        self.tables.iter().any(|table| !table.expectations.is_empty() && table.is_for_case(case))
    }

    /// Whether a run can break any rule.
    pub fn has_expectations(&self) -> bool {
        self.tables.iter().any(|table| !table.expectations.is_empty())
    }
}
