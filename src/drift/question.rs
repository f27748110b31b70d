//! Everything that is measured of a run, as questions and their answers.
//!
//! A question is asked only where it applies: whether a tool failed is asked once for each of its
//! calls, and not at all of a run without one. Questions hold no argument value, and no key that is data.
//! Answers may hold both.

use super::trial::{Arguments, Step, Trial};
use crate::json::{self, Value, write_value};
use crate::sensitive::is_field_name;
use bumpalo::Bump;
use std::num::NonZeroU64;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

/// The tools of a run whose order is compared, since pairs grow with the square.
const MOST_ORDERED_TOOLS: usize = 24;
/// The values that are read from one call. The fingerprint covers the rest.
const MOST_VALUES: usize = 64;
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
    /// Did this call fail?
    Failed,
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

/// Asks the questions. It only keeps buffers from one run to the next.
#[derive(Default)]
pub struct Interviewer {
    arena: Bump,
}

impl Interviewer {
    /// Asks every question that applies to `trial`.
    pub fn ask(&mut self, trial: &Trial, listen: &mut impl Listener) {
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
        for step in &trial.steps {
            self.arena.reset();
            ask_of_call(step, &self.arena, listen);
        }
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

fn ask_of_call(step: &Step, arena: &Bump, listen: &mut impl Listener) {
    let about = |aspect, detail| Question { aspect, tool: step.tool, detail };
    listen(about(Aspect::Failed, ""), yes_if(step.has_failed));
    if let Some(agent) = step.agent {
        listen(about(Aspect::Agent, ""), &[agent.as_bytes()]);
    }
    let Arguments::Known { digest, body } = &step.arguments else { return };
    listen(about(Aspect::Fingerprint, "."), &[&digest.to_le_bytes()]);
    let Some(Ok(arguments)) = body.as_ref().map(|body| json::parse(body, arena)) else { return };
    let mut leaves = Vec::new();
    find_leaves(arguments, ".", arena, &mut leaves);
    let mut text = Vec::new();
    for &(path, value) in &leaves {
        text.clear();
        let _exact = write_value(&mut text, value);
        listen(about(Aspect::Value, path), &[&text]);
        if let Some(starts) = first_words(value) {
            listen(about(Aspect::FirstWords, path), &starts);
        }
    }
    let mut paths: Vec<&[u8]> = leaves.iter().map(|(path, _)| path.as_bytes()).collect();
    paths.sort_unstable();
    paths.dedup();
    listen(about(Aspect::Argument, ""), &paths);
}

/// The values with nothing inside them, and their paths. The items of an array share a path, as do keys that are data.
fn find_leaves<'a>(value: Value<'a>, path: &'a str, arena: &'a Bump, leaves: &mut Vec<(&'a str, Value<'a>)>) {
    let join = |parts: [&str; 3]| {
        let mut joined = bumpalo::collections::String::with_capacity_in(parts.map(str::len).iter().sum(), arena);
        parts.iter().for_each(|part| joined.push_str(part));
        joined.into_bump_str()
    };
    match value {
        _ if leaves.len() == MOST_VALUES => {}
        Value::Object([]) if path == "." => {}
        Value::Object(members @ [_, ..]) => {
            let dot = if path == "." { "" } else { "." };
            for &(key, member) in members.iter().take(MOST_VALUES) {
                let name = str::from_utf8(key).ok().filter(|_| is_field_name(key));
                find_leaves(member, join([path, dot, name.unwrap_or("*")]), arena, leaves);
            }
        }
        Value::Array(items @ [_, ..]) => {
            let path = join([path, "[]", ""]);
            items.iter().take(MOST_VALUES).for_each(|&item| find_leaves(item, path, arena, leaves));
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
