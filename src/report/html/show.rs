//! The page of `tg-show`: each run as a timeline.

use super::page::Page;
use crate::show::{Event, EventKind, State, Story, wording};
use crate::text::shortened;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use std::io::{self, Write};

/// The characters of a value that the page holds.
const LONGEST_VALUE: usize = 2000;

#[derive(Serialize)]
struct Data<'d> {
    counts: &'d str,
    runs: &'d [Box<RawValue>],
}

#[derive(Serialize)]
struct RunView<'s> {
    title: &'s str,
    facts: String,
    incomplete: bool,
    failed: bool,
    seconds: Option<f64>,
    steps: Vec<StepView<'s>>,
}

/// Kind, depth, start, length, name, text, whether it failed, and agent. Keys would double the page.
#[derive(Serialize)]
struct StepView<'s>(&'static str, usize, Option<f64>, Option<f64>, String, String, bool, Option<&'s str>);

/// One run as the page holds it.
pub fn run(story: &Story) -> io::Result<Box<RawValue>> {
    Ok(to_raw_value(&RunView {
        title: story.title(),
        facts: wording::facts(story).join(" · "),
        incomplete: story.state == State::Incomplete,
        failed: story.failed || story.passed == Some(false),
        seconds: story.seconds,
        steps: story.steps.iter().map(step).collect(),
    })?)
}

/// Writes the page.
pub fn write(runs: &[Box<RawValue>], counts: &str, out: &mut dyn Write) -> io::Result<()> {
    let fallback = format!("{counts}\nThis page needs scripts. tg-show --format text does not.");
    Page { tool: "tg-show", script: include_str!("assets/show.js"), data: &Data { counts, runs }, fallback }.write(out)
}

fn step<'s>(event: &Event<'s>) -> StepView<'s> {
    let step = |kind, name, text, failed| {
        StepView(kind, event.depth, event.at, event.seconds, name, text, failed, event.agent)
    };
    match &event.kind {
        EventKind::Turn { number } => step("turn", format!("turn {number}"), String::new(), false),
        EventKind::Model { name, failed, tokens, .. } => {
            step("model", (*name).into(), wording::tokens(*tokens).unwrap_or_default(), *failed)
        }
        EventKind::Tool { name, failed, note, args } => {
            let mut parts = Vec::from_iter(note.map(|note| format!("({note})")));
            for (label, value) in args.map(|args| args.members()).unwrap_or_default() {
                parts.push(label + &shortened(&value, LONGEST_VALUE));
            }
            step("tool", (*name).into(), parts.join(" "), *failed)
        }
        EventKind::Loss(finding) => step("loss", wording::loss(finding), finding.next().into(), false),
    }
}
