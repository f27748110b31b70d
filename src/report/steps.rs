//! A run's calls beside those of its baseline, and the words for how they differ.

use super::page::{Block, Markup, TableRow};
use crate::diff::{Change, Line, NoValues, Verdict};
use crate::text::plural;
use serde_json::value::RawValue;

/// How a step differs, or nothing if it does not.
pub fn note(line: &Line, markup: Markup) -> String {
    let Some(change) = line.change else {
        return String::new();
    };
    match change {
        Change::Args if line.paths.is_empty() => "has other arguments".into(),
        Change::Args => format!("differs in {}", markup.list(&line.paths)),
        Change::Name => format!("in place of {}", markup.quote(&line.base_name)),
        Change::Added => "is added".into(),
        Change::Removed => "is missing".into(),
        Change::Reordered => "is out of order".into(),
        Change::Status | Change::RunStatus if line.has_failed => "now fails".into(),
        Change::Status | Change::RunStatus if line.base_has_failed => "no longer fails".into(),
        Change::Status | Change::RunStatus => "has another status".into(),
        Change::Agent => format!("is called by {}, not {}", markup.quote(&line.agent), markup.quote(&line.base_agent)),
        Change::Result => "has another result".into(),
    }
}

/// What differs and how, as in `issue_refund differs in .amount`.
pub fn summary(line: &Line, markup: Markup) -> String {
    let subject = match line.name.as_str() {
        _ if line.change == Some(Change::RunStatus) => "the run".into(),
        "" => format!("call {}", line.index),
        name => markup.quote(name),
    };
    format!("{subject} {}", note(line, markup))
}

/// The calls around the first difference, or all of them, and what that view leaves out.
pub fn side_by_side(verdict: &Verdict, markup: Markup) -> Vec<Block> {
    let lines = verdict.alignment.as_ref().unwrap_or(&verdict.excerpt);
    if lines.is_empty() {
        return Vec::new();
    }
    // With a case, the headline has said which runs these are.
    let has_base_name = verdict.case.is_empty() && verdict.base_run_id != verdict.run_id;
    let base =
        if has_base_name { format!("baseline {}", markup.quote(&verdict.base_run_id)) } else { "baseline".into() };
    let steps = lines.iter().map(|line| step(line, markup)).collect();
    let mut blocks = vec![Block::Table([base, "candidate".into()], steps)];
    blocks.extend(why_no_values(lines).map(Block::Line));
    let shown = lines.iter().filter(|line| line.change.is_some()).count();
    if verdict.alignment.is_none() && verdict.differences as usize > shown {
        let more = plural(verdict.differences as usize - shown, "more difference");
        blocks.push(Block::Line(format!("and {more}, which --full shows")));
    }
    blocks
}

/// Why values that were asked for are not among these steps.
pub fn why_no_values(lines: &[Line]) -> Option<String> {
    let why = match lines.iter().find_map(|line| line.no_values)? {
        NoValues::BaselineHashed => "the baseline has only fingerprints; store it from a dump, without tg-fp",
        NoValues::CandidateHashed => "the candidate has only fingerprints; give its dump, without tg-fp",
        NoValues::NotRecorded => "the arguments of one side were not recorded",
    };
    Some(format!("no values to show: {why}"))
}

fn step(line: &Line, markup: Markup) -> TableRow {
    let base_name = if line.base_name.is_empty() { &line.name } else { &line.base_name };
    // A receipt has no names.
    let base =
        line.base_index.map(|index| if base_name.is_empty() { index.to_string() } else { markup.quote(base_name) });
    let candidate = line.has_candidate.then(|| format!("{} {}", line.index, markup.quote(&line.name)));
    let value =
        |value: &Option<Box<RawValue>>| value.as_ref().map_or("(absent)".into(), |value| markup.quote(value.get()));
    let details = line
        .values
        .iter()
        .map(|at| format!("{}: {} → {}", markup.quote(&at.path), value(&at.base), value(&at.candidate)));
    TableRow {
        is_marked: line.change.is_some(),
        sides: [base.unwrap_or_default(), candidate.unwrap_or_default()],
        note: note(line, markup),
        details: details.collect(),
    }
}
