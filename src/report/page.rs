//! A report for people, made once and written as text or as Markdown.
//!
//! A page always fits in a pull request's comment, and says what it left out to do so.

use super::junit::TestCase;
use super::names::Named;
use super::style;
use crate::error::Outcome;
use crate::text::{code, first_few, plain, plural, shortened};
use std::io::{self, Write};
use std::time::Duration;
use unicode_width::UnicodeWidthStr;

/// GitHub takes 65,536 characters. This keeps a page under 60,000 with its title and closing lines.
const MOST_BYTES: usize = 48_000;
/// Of one name or value.
const MOST_QUOTED_CHARACTERS: usize = 200;
/// Names that are listed in one place. NDJSON has them all.
pub const MOST_LISTED: usize = 8;

/// How a page is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Markup {
    Text,
    Markdown,
}

impl Markup {
    /// Users' text, escaped and cut to a readable length.
    pub fn quote(self, text: &str) -> String {
        let short = shortened(text, MOST_QUOTED_CHARACTERS);
        match self {
            Self::Text => plain(&short).into(),
            Self::Markdown => code(&short),
        }
    }

    /// The first few of users' texts, and the number of the rest.
    pub fn list<T: AsRef<str>>(self, items: impl IntoIterator<Item = T>) -> String {
        first_few(items.into_iter().map(|item| self.quote(item.as_ref())), MOST_LISTED)
    }
}

/// What is told of some runs together. Its texts are already in the page's markup.
pub struct Section {
    pub outcome: Outcome,
    /// The verdict, in a word.
    pub label: String,
    pub headline: String,
    pub body: Vec<Block>,
    pub runs: usize,
}

/// A part of a section.
pub enum Block {
    Line(String),
    /// What to do next.
    Advice(String),
    /// Calls side by side, under the headings of the two sides.
    Table([String; 2], Vec<TableRow>),
}

/// A row of a table.
pub struct TableRow {
    pub is_marked: bool,
    pub sides: [String; 2],
    pub note: String,
    /// Lines that go beneath the note.
    pub details: Vec<String>,
}

/// Writes sections until the page is full. They are about `runs` runs in all.
pub fn write(
    out: &mut dyn Write,
    markup: Markup,
    sections: impl IntoIterator<Item = Section>,
    runs: usize,
) -> io::Result<()> {
    let mut room = MOST_BYTES;
    let mut runs_left = runs;
    for section in sections {
        for line in section.lines(markup) {
            if line.len() >= room {
                let rest = plural(runs_left, "run");
                return writeln!(out, "\nThe report is cut here, with {rest} left out; --format ndjson has them all.");
            }
            room -= line.len() + 1;
            writeln!(out, "{line}")?;
        }
        runs_left = runs_left.saturating_sub(section.runs);
    }
    Ok(())
}

impl Section {
    /// The section with the names of its runs, which lead it.
    pub fn of(mut self, named: Named) -> Self {
        self.headline = format!("{}: {}", named.lead, self.headline);
        // What passed needs nobody's attention.
        if let Some(others) = named.others.filter(|_| self.outcome != Outcome::Pass) {
            let advice = self.body.iter().position(|block| matches!(block, Block::Advice(_)));
            self.body.insert(advice.unwrap_or(self.body.len()), others);
        }
        self
    }

    /// The section of one run as a JUnit test.
    pub fn into_case(self, name: &str, time: Option<Duration>) -> TestCase {
        let message = format!("{}: {}", self.label, self.headline);
        TestCase { name: name.into(), outcome: self.outcome, message, details: self.body_as_text(), time }
    }

    fn lines(&self, markup: Markup) -> Vec<String> {
        let Self { label, headline, .. } = self;
        let mut lines = Vec::new();
        match markup {
            Markup::Text => {
                let style = style(self.outcome);
                lines.push(format!("{style}{label}{style:#}  {headline}"));
                lines.extend(self.body_as_text().iter().map(|line| format!("  {line}")));
                if !self.body.is_empty() {
                    lines.push(String::new());
                }
            }
            Markup::Markdown => {
                lines.push(format!("\n**{label}** {headline}"));
                lines.extend(self.body.iter().flat_map(Block::markdown));
            }
        }
        lines
    }

    /// The lines under the headline.
    pub fn body_as_text(&self) -> Vec<String> {
        self.body.iter().flat_map(Block::text).collect()
    }
}

impl Block {
    fn text(&self) -> Vec<String> {
        match self {
            Self::Line(line) | Self::Advice(line) => vec![line.clone()],
            Self::Table(headings, steps) => text_table(headings, steps),
        }
    }

    fn markdown(&self) -> Vec<String> {
        match self {
            Self::Line(line) => vec![format!("\n{line}")],
            Self::Advice(advice) => vec![format!("\n> {advice}")],
            Self::Table(headings, steps) => markdown_table(headings, steps),
        }
    }
}

fn text_table(headings: &[String; 2], steps: &[TableRow]) -> Vec<String> {
    let widths =
        [0, 1].map(|side| steps.iter().map(|step| step.sides[side].width()).fold(headings[side].width(), usize::max));
    let row = |mark: char, sides: &[String; 2], note: &str| {
        let [left, right] = [0, 1].map(|side| sides[side].clone() + &" ".repeat(widths[side] - sides[side].width()));
        format!("{mark} {left} │ {right}  {note}").trim_end().to_owned()
    };
    let mut lines = vec![row(' ', headings, "")];
    for step in steps {
        lines.push(row(if step.is_marked { '>' } else { ' ' }, &step.sides, &step.note));
        lines.extend(step.details.iter().map(|detail| format!("    {detail}")));
    }
    lines
}

fn markdown_table([left, right]: &[String; 2], steps: &[TableRow]) -> Vec<String> {
    let mut lines = vec![format!("\n| | {left} | {right} | difference |\n|---|---|---|---|")];
    for TableRow { is_marked, sides: [left, right], note, details } in steps {
        let (mark, note) = if *is_marked { ("▶", format!("**{note}**")) } else { ("", note.clone()) };
        let details: String = details.iter().map(|detail| format!("<br>{detail}")).collect();
        lines.push(format!("| {mark} | {left} | {right} | {note}{details} |"));
    }
    lines
}
