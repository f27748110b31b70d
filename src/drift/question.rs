//! Everything that is measured of a run, as questions and their answers.
//!
//! A question is asked only where it applies: whether a tool failed is asked once for each of its
//! calls, and not at all of a run without one. Questions hold no argument value, and no key that is data.
//! Answers may hold both.

use super::trial::{Arguments, Step, Trial};
use crate::json::{self, Value, write_value};
use crate::rules::hash_credentials;
use crate::sensitive::{is_credential, is_field_name};
use bumpalo::Bump;
use compact_str::{CompactString, format_compact};
use std::num::NonZeroU64;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The tools of a run whose order is compared, since pairs grow with the square.
const MOST_ORDERED_TOOLS: usize = 24;
/// The values that are read from one call. The fingerprint covers the rest.
const MOST_VALUES: usize = 1024;
/// The same for one list or map, so that a long one leaves room for the arguments after it.
const MOST_VALUES_OF_ONE: usize = 64;
/// The answer to a question that has only yes and no. No is no answer.
const YES: &[&[u8]] = &[b"yes"];

/// A digest of a question or of an answer.
pub type Key = NonZeroU64;

/// What a question is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Aspect {
    /// Did the oracle pass the run?
    Passed,
    /// Did the run fail?
    RunFailed,
    /// Which tools did the run call?
    Called,
    /// How often did it call each?
    Count,
    /// Which tools, taken together? This sees tools trade places between cases, which leaves each one's total as it was.
    ToolSet,
    /// Which tool followed which? This sees changes of order that differ by case, or that come after the first calls.
    Sequence,
    /// Did this call fail?
    Failed,
    /// Was it left waiting for an approval?
    Paused,
    /// Which agent made it?
    Agent,
    /// Did one tool's first call come before another's?
    Before,
    /// Which arguments did the call pass?
    Argument,
    /// What was this argument's value?
    Value,
    /// How does this command start? Whole commands rarely repeat, but their programs do.
    FirstWords,
    /// How large is this number? Amounts rarely repeat, but a change of unit shows.
    Magnitude,
    /// What were the arguments as a whole?
    Fingerprint,
}

/// One question.
#[derive(Clone, Copy)]
pub struct Question<'q> {
    pub aspect: Aspect,
    /// Empty if it is about the whole run.
    pub tool: &'q str,
    /// An argument's path, or the other tool.
    pub detail: &'q str,
}

impl Question<'_> {
    /// Its digest.
    pub fn key(&self) -> Key {
        let of_tool = xxh3_64_with_seed(self.tool.as_bytes(), self.aspect as u64);
        Key::MIN | xxh3_64_with_seed(self.detail.as_bytes(), of_tool)
    }
}

/// The digest of an answer.
pub fn answer_key(answer: &[u8]) -> Key {
    Key::MIN | xxh3_64(answer)
}

/// Hears each question with its answers, of which there may be none.
pub trait Listener: FnMut(Question, &[&[u8]]) {}

impl<F: FnMut(Question, &[&[u8]])> Listener for F {}

/// Asks the questions.
#[derive(Default)]
pub struct Interviewer {
    arena: Bump,
    hides_credentials: bool,
}

impl Interviewer {
    /// One whose answers have hashes in place of credentials.
    pub fn discreet() -> Self {
        Self { hides_credentials: true, ..Self::default() }
    }

    /// Asks every question that applies to `trial`.
    pub fn ask(&mut self, trial: &Trial, listen: &mut impl Listener) {
        self.arena.reset();
        let of_run = |aspect| Question { aspect, tool: "", detail: "" };
        for (aspect, truth) in [(Aspect::Passed, trial.has_passed), (Aspect::RunFailed, trial.has_failed)] {
            if let Some(truth) = truth {
                listen(of_run(aspect), yes_if(truth));
            }
        }
        let tools: Vec<&[u8]> = trial.steps.iter().map(|step| step.tool.as_bytes()).collect();
        listen(of_run(Aspect::Called), &tools);
        listen(of_run(Aspect::Count), &tools);
        // Two runs that call nothing agree.
        listen(of_run(Aspect::ToolSet), if tools.is_empty() { &[b""] } else { &tools });
        ask_order(&trial.steps, listen);
        self.ask_sequence(trial, listen);
        for step in &trial.steps {
            self.arena.reset();
            self.ask_of_call(step, listen);
        }
    }

    fn ask_sequence(&self, trial: &Trial, listen: &mut impl Listener) {
        let tools = trial.tools_in_order();
        let arrow = |pair: &[&str]| join([pair[0], " → ", pair[1]], &self.arena).as_bytes();
        let pairs: Vec<&[u8]> = tools.windows(2).map(arrow).collect();
        // Calls at once have no order to compare with that of calls in turn.
        let detail = if trial.steps.iter().any(|step| step.concurrent > 0) { "some at once" } else { "" };
        if !pairs.is_empty() {
            listen(Question { aspect: Aspect::Sequence, tool: "", detail }, &pairs);
        }
    }

    fn ask_of_call(&self, step: &Step, listen: &mut impl Listener) {
        let arena = &self.arena;
        let about = |aspect, detail| Question { aspect, tool: step.tool, detail };
        listen(about(Aspect::Failed, ""), yes_if(step.has_failed));
        listen(about(Aspect::Paused, ""), yes_if(step.is_paused));
        if let Some(agent) = step.agent {
            listen(about(Aspect::Agent, ""), &[agent.as_bytes()]);
        }
        let Arguments::Known { digest, body } = &step.arguments else { return };
        listen(about(Aspect::Fingerprint, "."), &[&digest.to_le_bytes()]);
        let Some(Ok(arguments)) = body.as_ref().map(|body| json::parse_body(body, arena)) else { return };
        let hidden = if self.hides_credentials { hash_credentials(arguments, arena) } else { None };
        let mut leaves = Vec::new();
        find_leaves(hidden.unwrap_or(arguments), ".", arena, &mut leaves);
        let mut text = Vec::new();
        for &(path, value) in &leaves {
            text.clear();
            let _exact = write_value(&mut text, value);
            listen(about(Aspect::Value, path), &[&text]);
            if let Some(starts) = first_words(value) {
                listen(about(Aspect::FirstWords, path), &starts);
            }
            if let Some(range) = magnitude(value) {
                listen(about(Aspect::Magnitude, path), &[range.as_bytes()]);
            }
        }
        let mut paths: Vec<&[u8]> = leaves.iter().map(|(path, _)| path.as_bytes()).collect();
        paths.sort_unstable();
        paths.dedup();
        listen(about(Aspect::Argument, ""), &paths);
    }
}

fn yes_if(truth: bool) -> &'static [&'static [u8]] {
    if truth { YES } else { &[] }
}

fn ask_order(steps: &[Step], listen: &mut impl Listener) {
    let mut first_calls: Vec<(usize, &Step)> = Vec::with_capacity(MOST_ORDERED_TOOLS);
    for (place, step) in steps.iter().enumerate() {
        if first_calls.len() == MOST_ORDERED_TOOLS {
            break;
        }
        if first_calls.iter().any(|(_, earlier)| earlier.tool == step.tool) {
            continue;
        }
        for (earlier_place, earlier) in &first_calls {
            if earlier_place + (earlier.concurrent as usize) < place {
                let question = Question {
                    aspect: Aspect::Before,
                    tool: earlier.tool.min(step.tool),
                    detail: earlier.tool.max(step.tool),
                };
                listen(question, yes_if(earlier.tool < step.tool));
            }
        }
        first_calls.push((place, step));
    }
}

/// The values with nothing inside them, and their paths. The items of an array share a path, as do keys that are data.
fn find_leaves<'a>(value: Value<'a>, path: &'a str, arena: &'a Bump, leaves: &mut Vec<(&'a str, Value<'a>)>) {
    match value {
        _ if leaves.len() >= MOST_VALUES => {}
        Value::Object([]) if path == "." => {}
        Value::Object(members @ [_, ..]) => {
            let dot = if path == "." { "" } else { "." };
            for &(key, member) in members.iter().take(MOST_VALUES_OF_ONE) {
                let name = str::from_utf8(key).ok().filter(|_| is_field_name(key));
                let path = join([path, dot, name.unwrap_or("*")], arena);
                // The keys inside a credential may be secrets themselves.
                if matches!(member, Value::Object(_) | Value::Array(_)) && is_credential(key) {
                    leaves.push((path, member));
                } else {
                    find_leaves(member, path, arena, leaves);
                }
            }
        }
        Value::Array(items @ [_, ..]) => {
            let path = join([path, "[]", ""], arena);
            let full = leaves.len() + MOST_VALUES_OF_ONE;
            for &item in items.iter().take(MOST_VALUES_OF_ONE) {
                if leaves.len() < full {
                    find_leaves(item, path, arena, leaves);
                }
            }
        }
        _ => leaves.push((path, value)),
    }
}

/// The first word and the first two of a text that reads like a command. A sentence starts with a
/// capitalised word, and its wording is no action.
fn first_words(value: Value<'_>) -> Option<[&[u8]; 2]> {
    let Value::String(text) = value else { return None };
    let text = text.raw().trim_ascii();
    let mut spaces = memchr::memchr_iter(b' ', text);
    let first = &text[..spaces.next()?];
    let is_capitalised = matches!(first, [b'A'..=b'Z'] | [b'A'..=b'Z', b'a'..=b'z' | b'\'', ..]);
    (!is_capitalised).then(|| [first, &text[..spaces.next().unwrap_or(text.len())]])
}

/// The powers of ten that a number lies between.
fn magnitude(value: Value) -> Option<CompactString> {
    let Value::Number(_) = value else { return None };
    let number = value.to_number::<f64>().filter(|number| number.is_normal())?;
    let power = number.abs().log10().floor() as i32;
    let sign = if number < 0.0 { "-" } else { "" };
    Some(format_compact!("{sign}1e{power} and {sign}1e{}", power + 1))
}

fn join<'a>(parts: [&str; 3], arena: &'a Bump) -> &'a str {
    let mut joined = bumpalo::collections::String::with_capacity_in(parts.map(str::len).iter().sum(), arena);
    parts.iter().for_each(|part| joined.push_str(part));
    joined.into_bump_str()
}
