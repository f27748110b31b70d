//! Receipts, verdicts and shifts for people and for CI. Every piece of users' text is escaped by
//! [`crate::text`], and argument values appear only if a result carries them.

mod diff;
mod drift;
mod gate;
mod holds;
pub mod html;
mod junit;
mod names;
mod page;
mod steps;

pub use diff::DiffReport;
pub use gate::GateReport;
pub use page::Markup;

use crate::error::Outcome;
use crate::parallel::map_in_order;
use crate::text::plural;
use anstyle::{AnsiColor, Style};
use indexmap::IndexMap;
use serde::Serialize;
use std::hash::Hash;
use std::io::{self, Write};
use std::ops::ControlFlow;

/// The form of a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Ndjson,
    Text,
    Markdown,
    Junit,
    Html,
}

/// The results of a tool, in every form.
pub trait Report {
    /// Writes one JSON object for each run.
    fn ndjson(&self, out: &mut (dyn Write + Send)) -> io::Result<()>;
    /// Writes text with colours, for a stream that strips them where they are not wanted.
    fn text(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes Markdown.
    fn markdown(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes JUnit XML.
    fn junit(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes one page of HTML.
    fn html(&self, _out: &mut dyn Write) -> io::Result<()> {
        Err(io::Error::other("this tool has no HTML report; --format markdown is the nearest"))
    }
    /// One line of counts.
    fn counts(&self) -> String;
    /// What it all means for the exit status.
    fn outcome(&self) -> Outcome;
}

/// Writes what `make` gives for each item as a line.
pub fn write_ndjson<'t, T: Sync, R: Serialize>(
    out: &mut (dyn Write + Send),
    items: &'t [T],
    make: impl Fn(&'t T) -> R + Sync,
) -> io::Result<()> {
    write_each(out, items, |item, lines| {
        serde_json::to_writer(&mut *lines, &make(item))?;
        lines.write_all(b"\n")
    })
}

/// Spells the items in parallel, and writes them in order.
fn write_each<'t, T: Sync>(
    out: &mut (dyn Write + Send),
    items: &'t [T],
    spell: impl Fn(&'t T, &mut Vec<u8>) -> io::Result<()> + Sync,
) -> io::Result<()> {
    // Few items may be large ones.
    let mut parts = items.chunks((items.len() / 64).clamp(1, 256));
    let mut written = Ok(());
    map_in_order(
        |_| parts.next(),
        |last_length: &mut usize, part| {
            let mut lines = Vec::with_capacity(*last_length + *last_length / 4);
            part.iter().try_for_each(|item| spell(item, &mut lines))?;
            *last_length = lines.len();
            Ok(lines)
        },
        |lines: io::Result<Vec<u8>>| {
            written = lines.and_then(|lines| out.write_all(&lines));
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    written
}

/// Items with equal keys together, in the order in which they first come. No group is empty.
fn grouped<T, K: Hash + Eq>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    for item in items {
        groups.entry(key(&item)).or_default().push(item);
    }
    groups.into_values().collect()
}

fn counts_line(total: usize, parts: impl IntoIterator<Item = (usize, String)>, shortfall: Option<&str>) -> String {
    let parts: Vec<String> =
        parts.into_iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let colon = if parts.is_empty() { "" } else { ": " };
    format!(
        "{}{colon}{}{}",
        plural(total, "run"),
        parts.join(", "),
        shortfall.map_or(String::new(), |why| format!("; {why}"))
    )
}

/// The colour of a verdict.
pub fn style(outcome: Outcome) -> Style {
    let colour = match outcome {
        Outcome::Pass => AnsiColor::Green,
        Outcome::Hold => AnsiColor::Yellow,
        Outcome::Changed | Outcome::Unusable => AnsiColor::Red,
    };
    colour.on_default().bold()
}
