//! Rules that match nothing, which are most often slips of the hand.

use super::{ArgPath, Expectation, Rulebook, Table};
use crate::parallel::lock;
use crate::text::{Pattern, nearest};
use foldhash::HashSet;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

const SOUGHT: u8 = 1;
const FOUND: u8 = 2;
/// Names of rules and of tools that are compared to find slips, which takes about a tenth of a second.
const MOST_COMPARISONS: usize = 50_000;

/// What the rules have met so far, on any thread.
pub struct Usage {
    tools: Mutex<BTreeSet<String>>,
    /// For each table: whether it matched a call, and how far each of its paths has come.
    tables: Vec<(AtomicBool, Vec<(String, AtomicU8)>)>,
}

impl Usage {
    /// Nothing met yet.
    pub fn new(book: &Rulebook) -> Self {
        let unmet = |table: &Table| {
            let paths = table.ignore.iter().chain(table.from.iter().map(|source| &source.path));
            (AtomicBool::new(false), paths.map(|path| (path.text.clone(), AtomicU8::new(0))).collect())
        };
        Self { tools: Mutex::default(), tables: book.tables().iter().map(unmet).collect() }
    }

    pub(super) fn note_tool(&self, name: &str) {
        lock(&self.tools).insert(name.into());
    }

    pub(super) fn note_table(&self, table: usize) {
        self.tables[table].0.store(true, Relaxed);
    }

    pub(super) fn note_path(&self, table: usize, path: &ArgPath, is_there: impl Fn() -> bool) {
        for (_, state) in
            self.tables[table].1.iter().filter(|(text, state)| state.load(Relaxed) != FOUND && *text == path.text)
        {
            state.fetch_max(if is_there() { FOUND } else { SOUGHT }, Relaxed);
        }
    }

    /// An expectation that matched nothing because its heading is read as one name, though it lists a tool that was
    /// called. Tools may have commas in their names, so only its writer knows which is meant.
    pub fn misread(&self, book: &Rulebook) -> Option<String> {
        let tools = lock(&self.tools);
        let unused = book.tables().iter().zip(&self.tables).filter(|(_, (is_used, _))| !is_used.load(Relaxed));
        unused.filter(|(table, _)| !table.expectations.is_empty()).find_map(|(table, _)| {
            let ((file, line), list) = (table.place.as_ref()?, table.tool.as_list()?);
            let listed = tools.iter().find(|tool| list.matches(tool) && !table.tool.matches(tool))?;
            Some(format!(
                "{file}:{line}: [{}] is read as one name, and does not match {listed}; \
                 list tools as in \"{{a,b}}\", or write a comma in a name as [,]",
                table.heading()
            ))
        })
    }

    /// A line for each rule of a file that matched nothing in runs of these cases.
    pub fn unused<'c>(&self, book: &Rulebook, cases: impl Iterator<Item = &'c str>) -> Vec<String> {
        let tools = lock(&self.tools);
        let mut searches = 0..MOST_COMPARISONS / tools.len().max(1);
        let mut slip_for = |name: &Pattern| {
            searches.next()?;
            nearest(name.text(), tools.iter().map(String::as_str)).filter(|right| *right != name.text())
        };
        let has_case_tables = book.tables().iter().any(|table| table.case.is_some());
        let cases: HashSet<&str> = cases.take_while(|_| has_case_tables).collect();
        let is_met = |case: &Pattern| {
            cases.contains(case.text()) || !case.is_name() && cases.iter().any(|name| case.matches(name))
        };
        let mut lines = Vec::new();
        for (table, (is_used, paths)) in book.tables().iter().zip(&self.tables) {
            let Some(place) = &table.place else { continue };
            let mut tell = |what: String| lines.push((place, format!("[{}] {what}", table.heading())));
            if table.case.as_ref().is_some_and(|case| !is_met(case)) {
                tell("matches no case".into());
            } else if !is_used.load(Relaxed) {
                if let Some(listed) = listed_tools(table.tool.text()).find(|listed| tools.contains(*listed)) {
                    tell(format!("is read as one name, and does not match {listed}; list tools as in \"{{a,b}}\""));
                    continue;
                }
                // A tool that is forbidden should match nothing, so only a likely slip is told.
                let right = slip_for(&table.tool);
                if !is_ban(table) || right.is_some_and(|right| is_slip(table.tool.text(), right)) {
                    tell(no_call(right));
                }
            } else {
                for (path, _) in paths.iter().filter(|(_, state)| state.load(Relaxed) == SOUGHT) {
                    tell(format!("names {path}, which matches no argument"));
                }
                for name in named_tools(table).filter(|name| !tools.iter().any(|tool| name.matches(tool))) {
                    tell(format!("names {}, which {}", name.text(), no_call(slip_for(name))));
                }
            }
        }
        lines.sort();
        lines.into_iter().map(|((file, line), what)| format!("{file}:{line}: {what}")).collect()
    }
}

fn no_call(likely_meant: Option<&str>) -> String {
    format!("matches no call{}", likely_meant.map(|right| format!("; did you mean {right}?")).unwrap_or_default())
}

fn is_ban(table: &Table) -> bool {
    table.expectations.iter().any(|(expectation, _)| matches!(expectation, Expectation::AtMost(0)))
}

/// `delete_order` is near to `create_order`, but no slip for it.
fn is_slip(typed: &str, right: &str) -> bool {
    strsim::damerau_levenshtein(&typed.to_lowercase(), &right.to_lowercase()) <= 2
}

/// The names in what was meant as a list, such as `a, b` or `'a'|'b'`.
fn listed_tools(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', '|', ' ', '\'', '"']).filter(move |name| *name != text)
}

/// The other tools that a table's rules name.
fn named_tools(table: &Table) -> impl Iterator<Item = &Pattern> {
    let after = table.expectations.iter().flat_map(|(expectation, _)| match expectation {
        Expectation::After(tools) => tools.as_slice(),
        _ => &[],
    });
    table.from.iter().flat_map(|source| &source.tools).chain(after)
}
