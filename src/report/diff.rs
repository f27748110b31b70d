//! The report of `tg-diff`: runs grouped by their first difference or by the cause of their hold.
//!
//! The worst and largest groups come first, and the first run of each is its example.

use super::junit;
use super::names::RunCounts;
use super::page::{self, Block, Markup, Section};
use super::{Report, counts_line, grouped, holds, steps, write_ndjson};
use crate::diff::{Answer, BrokenRule, Doubt, Summary, Verdict, Which};
use crate::error::Outcome;
use crate::row::spelling;
use crate::run::title;
use indexmap::IndexSet;
use std::cmp::Reverse;
use std::io::{self, Write};

/// Groups that get a side-by-side view, unless whole alignments were asked for.
const MOST_TABLES: usize = 10;
/// In the order in which they are counted.
const ANSWERS: [Answer; 7] = [
    Answer::Unchanged,
    Answer::Changed,
    Answer::BrokeRule,
    Answer::OracleFailed,
    Answer::Incomplete,
    Answer::Unverified,
    Answer::Unpaired,
];

/// Verdicts.
pub struct DiffReport<'r> {
    pub verdicts: &'r [Box<Verdict>],
    pub summary: &'r Summary,
    pub shortfall: Option<String>,
}

/// The run's case, or its id if it has none.
pub fn name_of(verdict: &Verdict) -> &str {
    title(&verdict.case, &verdict.run_id)
}

/// What there is to say of a run, in a few words that runs can share.
pub fn headline(verdict: &Verdict, markup: Markup) -> String {
    let mut parts = Vec::new();
    match holds::cause(&verdict.findings) {
        Some(cause) => parts.push(markup.quote(cause.name())),
        None => parts.extend(doubt(verdict).map(String::from)),
    }
    if let Some(broken) = verdict.broken.first() {
        let verb = if verdict.verdict == Answer::BrokeRule { "breaks" } else { "may break" };
        parts.push(format!("{} {verb} {}", markup.quote(&broken.name), markup.quote(&broken.expects)));
    } else if let Some(first) = &verdict.first {
        parts.push(steps::summary(first, markup));
    }
    if parts.is_empty() {
        parts.push(sameness(verdict).into());
    }
    parts.extend(verdict.compared.map(|_| "only the sequence of fingerprints was compared".into()));
    parts.join("; ")
}

/// What to say of a run with neither a difference nor a doubt.
fn sameness(verdict: &Verdict) -> &'static str {
    match verdict.verdict {
        Answer::OracleFailed => "the same calls, but the run failed its oracle",
        _ if verdict.base_run_id.is_empty() => "no rule is broken",
        _ => "the same calls",
    }
}

fn doubt(verdict: &Verdict) -> Option<&'static str> {
    Some(match verdict.reason? {
        Doubt::UnknownArgs => "some arguments are unknown",
        Doubt::ArgsGone => "a rule needs arguments that are gone",
        Doubt::UnknownResults => "some results are unknown",
        Doubt::UnknownAgent => "the agent of a call is unknown",
        Doubt::LostOrSkipped if verdict.side == Some(Which::Baseline) => "the baseline may have lost calls",
        Doubt::LostOrSkipped => "calls were lost or skipped",
        Doubt::NoOracleEntry => "the oracle has no entry",
        Doubt::CandidateIncomplete => "the trace is incomplete",
        Doubt::BaselineIncomplete => "the baseline's trace is incomplete",
        Doubt::NoBaseline => "not in the baseline",
        Doubt::NoCandidate => "no run arrived",
        Doubt::CandidateUnnamed => "no run of this case arrived whole",
    })
}

fn by_name(verdicts: &[Box<Verdict>]) -> Vec<&Verdict> {
    let mut sorted = Vec::from_iter(verdicts.iter().map(Box::as_ref));
    sorted.sort_by_key(|verdict| name_of(verdict));
    sorted
}

/// Runs that have the same answer and headline, each group in the order of their names.
pub fn groups(verdicts: &[Box<Verdict>]) -> Vec<Vec<&Verdict>> {
    let mut groups =
        grouped(by_name(verdicts), |verdict| (verdict.verdict, doubt(verdict), headline(verdict, Markup::Text)));
    groups.sort_by_key(|group| Reverse((group[0].verdict.outcome(), group.len())));
    groups
}

/// The lines that follow a run's calls: the rules it broke, why it is held, and what to do next.
pub fn remarks(verdict: &Verdict, markup: Markup) -> Vec<String> {
    section(&[verdict], markup, false).body_as_text()
}

/// What a group of runs have in common, without their names.
fn section(group: &[&Verdict], markup: Markup, has_table: bool) -> Section {
    let example = group[0];
    let mut headline = headline(example, markup);
    let mut body = Vec::new();
    body.extend(example.broken.iter().map(|broken| broken_rule(broken, markup)));
    if has_table {
        body.extend(steps::side_by_side(example, markup));
    }
    body.extend(worse_than_example(group, markup));
    let findings: Vec<_> = group.iter().map(|verdict| verdict.findings.as_slice()).collect();
    if let Some(hold) = holds::tell(&findings, markup) {
        let side = if example.reason == Some(Doubt::BaselineIncomplete) { "its baseline has " } else { "" };
        headline = format!("{side}{}", hold.cause);
        body.extend(hold.body);
    } else {
        body.extend(example.next.map(|next| Block::Advice(format!("next: {}", <&str>::from(next)))));
    }
    Section { outcome: example.verdict.outcome(), label: spelling(example.verdict), headline, body, runs: group.len() }
}

/// A group shares only its first difference, so its example must not hide runs that went further wrong.
fn worse_than_example(group: &[&Verdict], markup: Markup) -> Option<Block> {
    let faults = |verdict: &Verdict| verdict.differences as usize + verdict.broken.len();
    let worse = group.iter().filter(|verdict| faults(verdict) > faults(group[0]));
    let names: IndexSet<&str> = worse.map(|verdict| name_of(verdict)).collect();
    (!names.is_empty()).then(|| Block::Line(format!("more differs in {}", markup.list(names))))
}

fn broken_rule(broken: &BrokenRule, markup: Markup) -> Block {
    let place = format!("{}:{}", broken.file, broken.line);
    let [found, rule, place] = [&broken.found, &broken.rule, &place].map(|text| markup.quote(text));
    Block::Line(format!("{rule} ({place}): {found}"))
}

impl DiffReport<'_> {
    fn write_page(&self, out: &mut dyn Write, markup: Markup) -> io::Result<()> {
        let run_counts = RunCounts::count(self.verdicts.iter().map(|verdict| name_of(verdict)));
        let groups = groups(self.verdicts);
        // A whole alignment belongs to one run, so such runs are told one by one.
        let parts =
            groups.iter().flat_map(|group| group.chunk_by(|a, b| a.alignment.is_none() && b.alignment.is_none()));
        let sections = parts.enumerate().map(|(rank, group)| {
            let has_table = rank < MOST_TABLES || group[0].alignment.is_some();
            section(group, markup, has_table).of(run_counts.name(group.iter().map(|verdict| name_of(verdict)), markup))
        });
        page::write(out, markup, sections, self.verdicts.len())?;
        if groups.iter().skip(MOST_TABLES).any(|group| !group[0].excerpt.is_empty() && group[0].alignment.is_none()) {
            writeln!(out, "\nOnly the first {MOST_TABLES} groups show their calls; --format html shows the rest.")?;
        }
        Ok(())
    }
}

impl Report for DiffReport<'_> {
    fn ndjson(&self, out: &mut (dyn Write + Send)) -> io::Result<()> {
        write_ndjson(out, self.verdicts, |verdict| verdict)
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_page(out, Markup::Text)?;
        self.summary.advice.iter().try_for_each(|advice| writeln!(out, "{advice}"))
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### tg-diff: {}", self.counts())?;
        self.write_page(out, Markup::Markdown)?;
        if !self.summary.unused_rules.is_empty() {
            writeln!(out, "\nUnused rules: {}", Markup::Markdown.list(&self.summary.unused_rules))?;
        }
        self.summary.advice.iter().try_for_each(|advice| writeln!(out, "\n> {advice}"))
    }

    fn junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let case = |verdict| section(&[verdict], Markup::Text, true).into_case(name_of(verdict), verdict.duration);
        junit::write(out, "tg-diff", by_name(self.verdicts).into_iter().map(case).collect(), self.shortfall.as_deref())
    }

    fn html(&self, out: &mut dyn Write) -> io::Result<()> {
        super::html::diff::write(self, out)
    }

    fn counts(&self) -> String {
        let count = |answer| self.verdicts.iter().filter(|verdict| verdict.verdict == answer).count();
        let parts = ANSWERS.map(|answer| (count(answer), spelling(answer)));
        let runs = counts_line(self.verdicts.len(), parts, self.shortfall.as_deref());
        match self.summary.calls_line() {
            Some(calls) => format!("{runs}; {calls}"),
            None => runs,
        }
    }

    fn outcome(&self) -> Outcome {
        let least = if self.shortfall.is_some() { Outcome::Hold } else { Outcome::Pass };
        self.verdicts.iter().map(|verdict| verdict.verdict.outcome()).fold(least, Outcome::max)
    }
}
