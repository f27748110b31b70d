//! A story as lines for a terminal. Users' text is escaped, and never starts a line, where CI could take it for a command.

use super::arguments::Arguments;
use super::columns::{cut, cut_start, wrap};
use super::story::{Event, EventKind, State, Story, Tokens};
use super::wording::{self, duration};
use crate::finding::Finding;
use crate::text::plain;
use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const RED: Style = AnsiColor::Red.on_default().bold();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Deeper sub-agents would leave no room for their calls.
const MOST_INDENTS: usize = 6;
/// The columns of a time, as in `123 ms`.
const TIME_WIDTH: usize = 7;
/// A value cut shorter than this says nothing.
const LEAST_VALUE_WIDTH: usize = 8;

/// How stories are laid out.
pub struct Layout {
    /// The columns of the terminal.
    pub width: usize,
    /// Whether each argument gets a line of its own, uncut.
    pub is_full: bool,
}

impl Layout {
    /// The lines of one run, with colours.
    pub fn text(&self, story: &Story) -> String {
        let mut lines = self.heading(story);
        let mut agents = story.steps.iter().filter_map(|event| event.agent);
        let has_several_agents = agents.next().is_some_and(|first| agents.any(|other| other != first));
        let has_times = story.steps.iter().any(|event| event.at.is_some());
        // The agent last named at each depth.
        let mut named: Vec<Option<&str>> = Vec::new();
        for event in &story.steps {
            let margin = Margin { depth: event.depth, has_times };
            named.resize(event.depth + 1, None);
            if let Some(agent) = event.agent.filter(|agent| has_several_agents && named[event.depth] != Some(agent)) {
                named[event.depth] = Some(agent);
                let agent = cut(&plain(agent), self.width.saturating_sub(margin.width() + "agent ".len()));
                lines.push(format!("{}{DIM}agent {agent}{DIM:#}", margin.text(None)));
            }
            self.add_event(&mut lines, event, margin);
        }
        lines.join("\n") + "\n\n"
    }

    fn heading(&self, story: &Story) -> Vec<String> {
        let facts: Vec<String> = wording::facts(story).iter().map(|fact| plain(fact).into()).collect();
        let mut lines =
            vec![format!("● {BOLD}{}{BOLD:#}", cut_start(&plain(story.title()), self.width.saturating_sub(2)))];
        let faults = [
            (story.state == State::Incomplete, YELLOW, "incomplete: see the ! below"),
            (story.failed, RED, "the run ended in an error"),
            (story.passed == Some(false), RED, "the run failed its oracle"),
        ];
        for line in wrap(&facts, ", ", self.width.saturating_sub(2)) {
            lines.push(format!("  {DIM}{line}{DIM:#}"));
        }
        for (_, style, fault) in faults.into_iter().filter(|(applies, ..)| *applies) {
            lines.push(format!("  {style}{fault}{style:#}"));
        }
        lines
    }

    fn add_event(&self, lines: &mut Vec<String>, event: &Event, margin: Margin) {
        let room = self.width.saturating_sub(margin.width());
        let took = event.seconds.map_or(String::new(), duration);
        let room_before_time = room.saturating_sub(if margin.has_times { TIME_WIDTH + 1 } else { 0 });
        let with_time = |Cell { styled, width }| {
            let gap = if took.is_empty() { 0 } else { room.saturating_sub(width + took.len()).max(1) };
            format!("{}{styled}{:gap$}{DIM}{took}{DIM:#}", margin.text(event.at), "")
        };
        match &event.kind {
            EventKind::Turn { number } => {
                let label = format!("── turn {number} ");
                lines.push(format!("  {label}{}", "─".repeat(self.width.saturating_sub(label.width() + 2))));
            }
            EventKind::Model { name, failed, tokens, .. } => {
                lines.push(with_time(model_cell(name, *failed, *tokens, room_before_time)));
            }
            EventKind::Tool { name, failed, note, args } => {
                let inline_args = args.filter(|_| !self.is_full);
                lines.push(with_time(call_cell(name, *failed, *note, inline_args, room_before_time)));
                for (key, value) in args.filter(|_| self.is_full).map(Arguments::members).unwrap_or_default() {
                    lines.push(format!("{}  ┆ {}{}", margin.text(None), plain(&key), plain(&value)));
                }
            }
            EventKind::Loss(finding) => {
                for line in loss_lines(finding, room) {
                    lines.push(format!("{}{YELLOW}{line}{YELLOW:#}", margin.text(None)));
                }
            }
        }
    }
}

/// What stands left of an event: when it began, and a rule for each call that it lies within.
#[derive(Clone, Copy)]
struct Margin {
    depth: usize,
    has_times: bool,
}

impl Margin {
    fn width(self) -> usize {
        2 + if self.has_times { TIME_WIDTH + 1 } else { 0 } + 2 * self.depth.min(MOST_INDENTS)
    }

    fn text(self, at: Option<f64>) -> String {
        let time = if self.has_times {
            format!("{:>TIME_WIDTH$} ", at.map_or(String::new(), duration))
        } else {
            String::new()
        };
        format!("  {DIM}{time}{}{DIM:#}", "│ ".repeat(self.depth.min(MOST_INDENTS)))
    }
}

/// Text with colours, and the columns that it takes.
struct Cell {
    styled: String,
    width: usize,
}

fn model_cell(name: &str, has_failed: bool, tokens: Tokens, room: usize) -> Cell {
    let status = if has_failed { " failed" } else { "" };
    let used = wording::tokens(tokens).map_or(String::new(), |used| format!("  {used}"));
    let said = cut(&format!("· {}{used}", plain(name)), room.saturating_sub(status.len()));
    Cell { styled: format!("{DIM}{said}{DIM:#}{RED}{status}{RED:#}"), width: said.width() + status.len() }
}

fn call_cell(name: &str, has_failed: bool, note: Option<&str>, args: Option<Arguments>, room: usize) -> Cell {
    let (mark, style, status) = if has_failed { ('✗', RED, " failed") } else { ('→', BOLD, "") };
    let call = cut(&format!("{mark} {}", plain(name)), room.saturating_sub(status.len())) + status;
    let left = room.saturating_sub(call.width());
    let note = note.map_or(String::new(), |note| format!(" ({note})"));
    let args = args.map_or(String::new(), |args| fitted(args, left.saturating_sub(note.len() + 1)));
    let rest = cut(format!("{note} {args}").trim_end(), left);
    Cell { styled: format!("{style}{call}{style:#}{rest}"), width: call.width() + rest.width() }
}

fn loss_lines(finding: &Finding, room: usize) -> Vec<String> {
    let title = format!("! {}", plain(&wording::loss(finding)));
    let words: Vec<String> = finding.next().split(' ').map(String::from).collect();
    let advice = wrap(&words, " ", room.saturating_sub(2)).into_iter().map(|line| format!("  {line}"));
    [cut(&title, room)].into_iter().chain(advice).collect()
}

/// The arguments in about `room` columns. Long values give way first, so that short ones stay whole.
fn fitted(args: Arguments, room: usize) -> String {
    let shorten = |(key, value): (String, String)| (plain(&key).into(), cut(&plain(&value), room + 1));
    let members: Vec<(String, String)> = args.members().into_iter().take(room).map(shorten).collect();
    let widths: Vec<(usize, usize)> = members.iter().map(|(key, value)| (key.width(), value.width())).collect();
    let fits = |most: &usize| widths.iter().map(|(key, value)| key + value.min(most) + 1).sum::<usize>() <= room + 1;
    let most = (LEAST_VALUE_WIDTH..=room).rev().find(fits).unwrap_or(LEAST_VALUE_WIDTH);
    members.iter().map(|(key, value)| format!("{key}{}", cut(value, most))).collect::<Vec<_>>().join(" ")
}
