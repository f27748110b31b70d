//! The report of `tg-diff`: runs grouped by their first difference, the largest group first.

use super::escape::code;
use super::junit::{self, Case};
use super::{Report, counts_line, finding_lines, list, plain, plural, style, tell, write_ndjson};
use crate::diff::{Answer, Change, Line, Verdict};
use crate::error::Outcome;
use crate::row::spelling;
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::io::{self, Write};
use unicode_width::UnicodeWidthStr;

/// Groups that get a side-by-side view. The rest get their heading.
const MOST_GROUPS_IN_DETAIL: usize = 10;

/// Verdicts.
pub struct DiffReport<'r> {
    pub verdicts: &'r [Verdict],
    pub shortfall: Option<String>,
}

/// What went wrong with a run, in a few words that runs can share.
fn headline(verdict: &Verdict, escape: impl Fn(&str) -> String + Copy) -> String {
    let mut parts = Vec::from_iter(verdict.reason.map(spelling));
    parts.extend(tell(&verdict.findings).into_iter().map(|told| told.reason));
    if let Some(first) = &verdict.first {
        parts.push(if first.name.is_empty() { format!("call {}", first.index) } else { escape(&first.name) });
        parts.push(match first.change {
            Some(Change::Args) if !first.paths.is_empty() => list(&first.paths, escape),
            Some(Change::Name) => format!("in place of {}", escape(&first.base_name)),
            change => spelling(change),
        });
    }
    parts.extend(verdict.compared.map(|_| "only the sequence of fingerprints was compared".into()));
    if parts.is_empty() { "the same calls".into() } else { parts.join(", ") }
}

/// The two cells of a step: the baseline's call and the candidate's.
fn cells(line: &Line, escape: impl Fn(&str) -> String) -> [String; 2] {
    let base_name = if line.base_name.is_empty() { &line.name } else { &line.base_name };
    let sides = [
        (line.base_index, base_name, &line.base_span_id),
        (line.has_candidate.then_some(line.index), &line.name, &line.span_id),
    ];
    sides.map(|(index, name, span_id)| {
        index.map_or(String::new(), |index| format!("{index} {} {}", escape(name), escape(span_id)).trim_end().into())
    })
}

fn value_lines(line: &Line, escape: impl Fn(&str) -> String) -> impl Iterator<Item = String> {
    line.values.iter().map(move |at| {
        let [base, candidate] = [&at.base, &at.candidate]
            .map(|value| value.as_ref().map_or("(absent)".into(), |value| escape(value.get())));
        format!("{}: {base} → {candidate}", escape(&at.path))
    })
}

fn steps(verdict: &Verdict) -> &[Line] {
    verdict.alignment.as_ref().unwrap_or(&verdict.excerpt)
}

/// The calls around the first difference in two aligned columns, and what to do next.
fn detail_lines(verdict: &Verdict) -> Vec<String> {
    let heading =
        [format!("baseline {}", plain(&verdict.base_run_id)), format!("candidate {}", plain(&verdict.run_id))];
    let width = steps(verdict).iter().map(|line| cells(line, plain)[0].width()).fold(heading[0].width(), usize::max);
    let row = |mark: char, [base, candidate]: &[String; 2], note: &str| {
        format!("{mark} {base}{:pad$}  │ {candidate}  {note}", "", pad = width - base.width()).trim_end().to_owned()
    };
    let mut lines = Vec::from_iter((!steps(verdict).is_empty()).then(|| row(' ', &heading, "")));
    for line in steps(verdict) {
        let note = format!("{} {}", spelling(line.change), list(&line.paths, plain));
        lines.push(row(if line.change.is_some() { '>' } else { ' ' }, &cells(line, plain), &note));
        lines.extend(value_lines(line, plain).map(|values| format!("    {values}")));
    }
    lines.extend(finding_lines(&verdict.findings));
    lines.extend(verdict.next.filter(|_| verdict.findings.is_empty()).map(|next| format!("next: {next}")));
    lines
}

impl DiffReport<'_> {
    /// Runs by answer and headline. A whole alignment belongs to one run, so those stay apart.
    fn groups(&self) -> Vec<Vec<&Verdict>> {
        let mut groups: IndexMap<_, Vec<&Verdict>> = IndexMap::new();
        for (index, verdict) in self.verdicts.iter().enumerate() {
            groups
                .entry((verdict.verdict, headline(verdict, plain), verdict.alignment.as_ref().map(|_| index)))
                .or_default()
                .push(verdict);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (Reverse(group[0].verdict.outcome()), Reverse(group.len())));
        groups
    }
}

fn is_detailed(rank: usize, verdict: &Verdict) -> bool {
    rank < MOST_GROUPS_IN_DETAIL || verdict.alignment.is_some()
}

impl Report for DiffReport<'_> {
    fn ndjson(&self, out: &mut dyn Write) -> io::Result<()> {
        write_ndjson(out, self.verdicts, |verdict| verdict)
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        for (rank, group) in self.groups().iter().enumerate() {
            let (first, style) = (group[0], style(group[0].verdict.outcome()));
            writeln!(
                out,
                "{style}{}{style:#}  {}: {}",
                spelling(first.verdict),
                plural(group.len(), "run"),
                headline(first, plain)
            )?;
            writeln!(out, "  {}", list(group.iter().map(|verdict| &verdict.run_id), plain))?;
            if is_detailed(rank, first) {
                detail_lines(first).iter().try_for_each(|line| writeln!(out, "  {line}"))?;
            }
        }
        Ok(())
    }

    fn markdown(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "### tg-diff: {}", self.counts())?;
        for (rank, group) in self.groups().iter().enumerate() {
            let (first, ids) = (group[0], list(group.iter().map(|verdict| &verdict.run_id), code));
            writeln!(
                out,
                "\n**{}**, {}: {}\n\n{ids}",
                spelling(first.verdict),
                plural(group.len(), "run"),
                headline(first, code)
            )?;
            if is_detailed(rank, first) && !steps(first).is_empty() {
                writeln!(
                    out,
                    "\n| baseline {} | candidate {} | difference |\n|---|---|---|",
                    code(&first.base_run_id),
                    code(&first.run_id)
                )?;
                for line in steps(first) {
                    let ([base, candidate], values) = (cells(line, code), value_lines(line, code).collect::<Vec<_>>());
                    let where_ = if values.is_empty() { list(&line.paths, code) } else { values.join(", ") };
                    writeln!(out, "| {base} | {candidate} | {} {where_} |", spelling(line.change))?;
                }
            }
            let advice = first.next.into_iter().chain(tell(&first.findings).into_iter().map(|told| told.next));
            advice.into_iter().try_for_each(|next| writeln!(out, "\n> {next}"))?;
        }
        Ok(())
    }

    fn junit(&self, out: &mut dyn Write) -> io::Result<()> {
        let case = |verdict: &Verdict| Case {
            name: if verdict.case.is_empty() {
                verdict.run_id.to_string()
            } else {
                format!("{} ({})", verdict.case, verdict.run_id)
            },
            outcome: verdict.verdict.outcome(),
            message: format!("{}: {}", spelling(verdict.verdict), headline(verdict, plain)),
            details: detail_lines(verdict),
        };
        junit::write(out, "tg-diff", self.verdicts.iter().map(case).collect(), self.shortfall.as_deref())
    }

    fn counts(&self) -> String {
        use Answer::{Changed, Incomplete, OracleFailed, Unchanged, Unpaired, Unverified};
        let count =
            |answer| (self.verdicts.iter().filter(|verdict| verdict.verdict == answer).count(), spelling(answer));
        counts_line(
            self.verdicts.len(),
            [Unchanged, Changed, OracleFailed, Incomplete, Unverified, Unpaired].map(count),
            self.shortfall.as_deref(),
        )
    }

    fn outcome(&self) -> Outcome {
        let least = if self.shortfall.is_some() { Outcome::Hold } else { Outcome::Pass };
        self.verdicts.iter().map(|verdict| verdict.verdict.outcome()).fold(least, Outcome::max)
    }
}
