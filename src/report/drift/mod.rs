//! The report of `tg-drift`: the verdict, the shifts, then cost and flaky cases.

pub mod wording;

use super::{Markup, Report, junit, style, write_ndjson};
use crate::drift::{Comparison, Cost, Flaky, Kind, Shift, Summary, Verdict};
use crate::error::Outcome;
use crate::report::html;
use crate::row::spelling;
use crate::text::plural;
use anstyle::Style;
use serde::Serialize;
use std::io::{self, Write};

/// The shifts that a report for people tells. NDJSON has them all.
const MOST_SHIFTS: usize = 12;
/// What shifts may take of the 60,000 characters that a pull request's comment holds.
const MOST_BYTES: usize = 35_000;
const MOST_FLAKY: usize = 3;
const BAR_CELLS: usize = 8;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Record<'c> {
    Shift(&'c Shift),
    Cost(&'c Cost),
    Flaky(&'c Flaky),
    Summary(&'c Summary),
}

/// A bar for each side. Only nothing is empty, and only everything is full.
fn bars(shift: &Shift) -> [String; 2] {
    let full = if shift.measure == Kind::Count { shift.baseline.max(shift.candidate) } else { 1.0 };
    [shift.baseline, shift.candidate].map(|figure| {
        let cells = figure / full * BAR_CELLS as f64;
        let is_between = 0.0 < figure && figure < full;
        let filled = if is_between { (cells.round() as usize).clamp(1, BAR_CELLS - 1) } else { cells as usize };
        "█".repeat(filled) + &"░".repeat(BAR_CELLS - filled)
    })
}

/// The lines under a shift.
fn details(shift: &Shift, markup: Markup) -> Vec<String> {
    let mut lines = Vec::from_iter(wording::loss_warning(shift).map(String::from));
    lines.extend(wording::asides(shift, markup));
    lines.extend(wording::whereabouts(shift, markup));
    lines
}

impl Comparison {
    /// The shifts that there is room for, and a line about the rest.
    fn told(&self, markup: Markup) -> (&[Shift], Option<String>) {
        let mut bytes = 0;
        let mut count = 0;
        for shift in self.shifts.iter().take(MOST_SHIFTS) {
            bytes += wording::sentence(shift, markup).len() + details(shift, markup).concat().len();
            count += usize::from(bytes <= MOST_BYTES);
        }
        let (told, rest) = self.shifts.split_at(count);
        let weaker = plural(rest.len(), "weaker shift");
        (told, (!rest.is_empty()).then(|| format!("And {weaker}, which --format ndjson or html lists.")))
    }

    /// The heading and the lines of cost and of flaky cases, where there are any.
    fn sections(&self, markup: Markup) -> Vec<(String, Vec<String>)> {
        let flaky_line = |flaky: &Flaky| format!("{}: {}", markup.quote(&flaky.case), wording::disagreement(flaky));
        let mut flaky: Vec<String> = self.flaky.iter().take(MOST_FLAKY).map(flaky_line).collect();
        if self.flaky.len() > MOST_FLAKY {
            flaky.push(format!("and {} more", self.flaky.len() - MOST_FLAKY));
        }
        let mut sections = vec![
            ("Cost of a run".into(), self.costs.iter().map(wording::cost).collect()),
            (format!("Flaky in the baseline: {}", plural(self.flaky.len(), "case")), flaky),
        ];
        sections.retain(|(_, lines): &(String, Vec<String>)| !lines.is_empty());
        sections
    }
}

impl Report for Comparison {
    fn ndjson(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        let mut rows: Vec<Record> = self.shifts.iter().map(Record::Shift).collect();
        rows.extend(self.costs.iter().map(Record::Cost));
        rows.extend(self.flaky.iter().map(Record::Flaky));
        rows.push(Record::Summary(&self.summary));
        write_ndjson(out, &rows, |row| row)
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let verdict = style(self.outcome());
        let dim = Style::new().dimmed();
        let headline = wording::headline(&self.summary);
        writeln!(out, "{verdict}{}{verdict:#}  {headline}", spelling(self.summary.verdict))?;
        let (told, left_out) = self.told(Markup::Text);
        for shift in told {
            let [old, new] = bars(shift);
            writeln!(out, "\n{dim}{old}{dim:#} → {new}  {}", wording::sentence(shift, Markup::Text))?;
            for line in details(shift, Markup::Text) {
                writeln!(out, "    {dim}{line}{dim:#}")?;
            }
        }
        if let Some(more) = left_out {
            writeln!(out, "\n{more}")?;
        }
        let remarks = wording::remarks(self, Markup::Text);
        if !remarks.is_empty() {
            writeln!(out, "\n{}", remarks.join("\n"))?;
        }
        for (heading, lines) in self.sections(Markup::Text) {
            writeln!(out, "\n{heading}\n  - {}", lines.join("\n  - "))?;
        }
        writeln!(out)
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### tg-drift: {}\n", self.counts())?;
        writeln!(out, "**{}**: {}.", spelling(self.summary.verdict), wording::headline(&self.summary))?;
        if !self.shifts.is_empty() {
            writeln!(out, "\n| what moved | baseline | candidate |\n|---|---|---|")?;
        }
        let (told, left_out) = self.told(Markup::Markdown);
        for shift in told {
            let [old, new] = bars(shift);
            let details: String =
                details(shift, Markup::Markdown).iter().map(|line| format!("<br><sub>{line}</sub>")).collect();
            writeln!(out, "| {}{details} | {old} | {new} |", wording::sentence(shift, Markup::Markdown))?;
        }
        for remark in left_out.into_iter().chain(wording::remarks(self, Markup::Markdown)) {
            writeln!(out, "\n{remark}")?;
        }
        for (heading, lines) in self.sections(Markup::Markdown) {
            writeln!(out, "\n**{heading}**\n\n- {}", lines.join("\n- "))?;
        }
        Ok(())
    }

    /// A test for the verdict, and one for each shift. Names hold no figures, so that CI can follow them.
    fn junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut cases = vec![junit::TestCase {
            name: "behaviour is steady".into(),
            outcome: self.outcome(),
            message: format!("{}: {}", spelling(self.summary.verdict), wording::headline(&self.summary)),
            details: wording::remarks(self, Markup::Text),
            time: None,
        }];
        for shift in &self.shifts {
            let name = [&shift.name, &spelling(shift.measure), &shift.path, &shift.other];
            let name: Vec<&str> = name.into_iter().map(String::as_str).filter(|part| !part.is_empty()).collect();
            cases.push(junit::TestCase {
                name: name.join(" "),
                outcome: Outcome::Changed,
                message: wording::sentence(shift, Markup::Text),
                details: details(shift, Markup::Text),
                time: None,
            });
        }
        junit::write(out, "tg-drift", cases, None)
    }

    fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        html::drift::write(self, out)
    }

    fn counts(&self) -> String {
        let verdict = match self.summary.verdict {
            Verdict::Shifted => plural(self.shifts.len(), "shift"),
            other => spelling(other),
        };
        format!("{}: {verdict}", wording::extent(&self.summary))
    }

    fn outcome(&self) -> Outcome {
        self.summary.verdict.outcome()
    }
}
