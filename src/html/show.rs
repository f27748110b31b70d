//! The page of `tg-show`: each run as a timeline.

use super::page::Page;
use crate::show::{Event, State, Story, What, wording};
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
struct Run<'s> {
    title: &'s str,
    facts: String,
    incomplete: bool,
    failed: bool,
    seconds: Option<f64>,
    steps: Vec<Step<'s>>,
}

/// Kind, depth, start, length, name, text, whether it failed, and agent. Keys would double the page.
#[derive(Serialize)]
struct Step<'s>(&'static str, usize, Option<f64>, Option<f64>, String, String, bool, Option<&'s str>);

/// One run as the page holds it.
pub fn run(story: &Story) -> io::Result<Box<RawValue>> {
    Ok(to_raw_value(&Run {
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

fn step<'s>(event: &Event<'s>) -> Step<'s> {
    let step =
        |kind, name, text, failed| Step(kind, event.depth, event.at, event.seconds, name, text, failed, event.agent);
    match &event.what {
        What::Turn { number } => step("turn", format!("turn {number}"), String::new(), false),
        What::Model { name, failed, tokens, .. } => {
            step("model", (*name).into(), wording::tokens(*tokens).unwrap_or_default(), *failed)
        }
        What::Tool { name, failed, note, args } => {
            let mut parts = Vec::from_iter(note.map(|note| format!("({note})")));
            for (label, value) in args.map(|args| args.members()).unwrap_or_default() {
                let end = value.floor_char_boundary(LONGEST_VALUE);
                parts.push(format!("{label}{}{}", &value[..end], if end < value.len() { "…" } else { "" }));
            }
            step("tool", (*name).into(), parts.join(" "), *failed)
        }
        What::Loss(finding) => step("loss", wording::loss(finding), finding.next().into(), false),
    }
}
