//! Receipts and verdicts for people and for CI. Every piece of users' text passes through
//! [`escape`], and argument values appear only if a verdict carries them.

mod diff;
pub mod escape;
mod gate;
mod junit;

pub use diff::DiffReport;
pub use gate::GateReport;

use crate::error::Outcome;
use crate::finding::Finding;
use crate::row::spelling;
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;
use serde::Serialize;
use std::io::{self, Write};

/// Names or ids that a report for people lists in one place. NDJSON has them all.
const MOST_LISTED: usize = 8;

/// The form of a report.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Ndjson,
    Text,
    Markdown,
    Junit,
}

/// The results of a tool, in every form.
pub trait Report {
    /// Writes one JSON object for each run.
    fn ndjson(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes text with colours, for a stream that strips them where they are not wanted.
    fn text(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes Markdown.
    fn markdown(&self, out: &mut dyn Write) -> io::Result<()>;
    /// Writes JUnit XML.
    fn junit(&self, out: &mut dyn Write) -> io::Result<()>;
    /// One line of counts.
    fn counts(&self) -> String;
    /// What it all means for the exit status.
    fn outcome(&self) -> Outcome;
}

/// Writes what `make` gives for each item as a line, a batch at a time and in parallel.
pub fn write_ndjson<'t, T: Sync, R: Serialize>(
    out: &mut dyn Write,
    items: &'t [T],
    make: impl Fn(&'t T) -> R + Sync,
) -> io::Result<()> {
    let lines = |items: &'t [T]| {
        let mut lines = Vec::new();
        for item in items {
            serde_json::to_writer(&mut lines, &make(item))?;
            lines.push(b'\n');
        }
        Ok(lines)
    };
    // Few items may be large ones.
    let part = (items.len() / 64).clamp(1, 256);
    items.chunks(part * rayon::current_num_threads()).try_for_each(|batch| {
        batch
            .par_chunks(part)
            .map(lines)
            .collect::<io::Result<Vec<_>>>()?
            .iter()
            .try_for_each(|lines| out.write_all(lines))
    })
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

fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few items, and the number of the rest.
fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, escape: impl Fn(&str) -> String) -> String {
    let mut items = items.into_iter().filter(|item| !item.as_ref().is_empty());
    let shown: Vec<String> = items.by_ref().take(MOST_LISTED).map(|item| escape(item.as_ref())).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

fn plain(text: &str) -> String {
    escape::plain(text).into()
}

fn style(outcome: Outcome) -> Style {
    let colour = match outcome {
        Outcome::Pass => AnsiColor::Green,
        Outcome::Hold => AnsiColor::Yellow,
        Outcome::Changed | Outcome::Unusable => AnsiColor::Red,
    };
    colour.on_default().bold()
}

/// The findings of one reason, told together.
struct Told {
    reason: String,
    subjects: Vec<String>,
    owner: String,
    next: &'static str,
}

fn tell(findings: &[Finding]) -> Vec<Told> {
    let subject = |finding: &Finding| {
        let asides: Vec<&str> = [&finding.name, &finding.id, &finding.detail]
            .into_iter()
            .map(|part| part.as_str())
            .filter(|part| !part.is_empty())
            .collect();
        match asides[..] {
            [] => String::new(),
            [only] => only.into(),
            [main, ..] => format!("{main} ({})", asides[1..].join(", ")),
        }
    };
    let mut told: Vec<(&Finding, Vec<String>)> = Vec::new();
    for finding in findings {
        match told.iter_mut().find(|(first, _)| first.reason == finding.reason) {
            Some((_, subjects)) => subjects.push(subject(finding)),
            None => told.push((finding, vec![subject(finding)])),
        }
    }
    told.into_iter()
        .map(|(first, subjects)| Told {
            reason: spelling(first.reason),
            subjects,
            owner: spelling(first.owner()),
            next: first.next(),
        })
        .collect()
}

/// Findings as lines of text, two for each reason.
fn finding_lines(findings: &[Finding]) -> Vec<String> {
    let lines = |told: Told| {
        let subjects = list(&told.subjects, plain);
        [
            format!("{}{}{subjects}", told.reason, if subjects.is_empty() { "" } else { ": " }),
            format!("  owner {}; next: {}", told.owner, told.next),
        ]
    };
    tell(findings).into_iter().flat_map(lines).collect()
}
