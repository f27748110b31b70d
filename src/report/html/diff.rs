//! The page of `tg-diff`: runs in the groups of the text report, each beside its baseline.
//!
//! Argument values are in it only if the verdicts carry them.

use super::page::{Page, plain_text};
use crate::diff::{Line, Verdict};
use crate::parallel;
use crate::report::diff::{groups, headline, name_of, remarks};
use crate::report::{DiffReport, Markup, steps};
use crate::row::spelling;
use crate::run::Interval;
use crate::text::plural;
use serde::Serialize;
use serde_json::value::RawValue;
use std::io::{self, Write};

#[derive(Serialize)]
struct Data<'v> {
    shortfall: Option<&'v str>,
    groups: Vec<GroupView<'v>>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct GroupView<'v> {
    verdict: String,
    status: u8,
    headline: String,
    /// The remarks that all its runs share.
    advice: Vec<String>,
    runs: Vec<RunView<'v>>,
}

#[derive(Serialize)]
struct RunView<'v> {
    title: &'v str,
    /// What tells it from other runs of its case.
    aside: &'v str,
    steps: Vec<StepView<'v>>,
    notes: Vec<String>,
}

/// The baseline's call, the candidate's, how they differ, and each path with its two values. Keys would double the page.
#[derive(Serialize)]
struct StepView<'v>(Option<CallView<'v>>, Option<CallView<'v>>, String, Vec<[String; 3]>);

/// Its index, its name, whether it failed, and its start and length in seconds.
#[derive(Serialize)]
struct CallView<'v>(usize, &'v str, bool, Option<f64>, Option<f64>);

/// Writes the page.
pub fn write(report: &DiffReport, out: &mut dyn Write) -> io::Result<()> {
    let summary = report.summary;
    let data = Data {
        shortfall: report.shortfall.as_deref(),
        groups: parallel::map(&groups(report.verdicts), |verdicts| group(verdicts)),
        remarks: summary.advice.iter().chain(&summary.unused_rules).cloned().chain(summary.calls_line()).collect(),
    };
    Page { tool: "tg-diff", script: include_str!("assets/diff.js"), data: &data, fallback: plain_text(report)? }
        .write(out)
}

fn group<'v>(verdicts: &[&'v Verdict]) -> GroupView<'v> {
    let mut runs = parallel::map(verdicts, |verdict| run(verdict));
    let mut advice = runs[0].notes.clone();
    advice.retain(|remark| runs.iter().all(|run| run.notes.contains(remark)));
    runs.iter_mut().for_each(|run| run.notes.retain(|remark| !advice.contains(remark)));
    for trials in runs.chunk_by_mut(|a, b| a.title == b.title) {
        if let [only] = trials {
            only.aside = "";
        }
    }
    let example = verdicts[0];
    GroupView {
        verdict: spelling(example.verdict),
        status: example.verdict.outcome().exit_status(),
        headline: headline(example, Markup::Text),
        advice,
        runs,
    }
}

fn run(verdict: &Verdict) -> RunView<'_> {
    let lines = verdict.alignment.as_ref().unwrap_or(&verdict.excerpt);
    let base_began = lines.iter().filter_map(|line| line.base_time).map(|time| time.start).min().unwrap_or(0);
    let began = lines.iter().filter_map(|line| line.time).map(|time| time.start).min().unwrap_or(0);
    let mut notes: Vec<String> = remarks(verdict, Markup::Text).iter().map(|line| line.trim().into()).collect();
    let tools = verdict.findings.iter().map(|finding| &finding.name).filter(|name| !name.is_empty());
    let tools = Markup::Text.list(tools);
    if !tools.is_empty() {
        notes.insert(0, format!("It concerns {tools}."));
    }
    notes.extend(steps::why_no_values(lines));
    if verdict.left_out > 0 && !lines.is_empty() {
        notes.push(format!("The rules leave out {} of the candidate.", plural(verdict.left_out as usize, "call")));
    }
    let steps = lines.iter().map(|line| step(line, base_began, began)).collect();
    RunView { title: name_of(verdict), aside: &verdict.run_id, steps, notes }
}

fn step(line: &Line, base_began: u64, began: u64) -> StepView<'_> {
    let base_name = if line.base_name.is_empty() { &line.name } else { &line.base_name };
    let base = line.base_index.map(|index| call(index, base_name, line.base_has_failed, line.base_time, base_began));
    let candidate = line.has_candidate.then(|| call(line.index, &line.name, line.has_failed, line.time, began));
    let value =
        |value: &Option<Box<RawValue>>| Markup::Text.quote(value.as_ref().map_or("(absent)", |value| value.get()));
    let values = line.values.iter().map(|at| [at.path.clone(), value(&at.base), value(&at.candidate)]);
    StepView(base, candidate, steps::note(line, Markup::Text), values.collect())
}

fn call(index: usize, name: &str, has_failed: bool, time: Option<Interval>, began: u64) -> CallView<'_> {
    let at = time.map(|time| Interval::new(began, time.start).seconds());
    CallView(index, name, has_failed, at, time.map(Interval::seconds))
}
