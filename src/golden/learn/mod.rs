//! Rules from the differences between runs of one case.
//!
//! Each stage sees the runs under the rules so far, and the narrowest kinds of rule come first. Where
//! the evidence is thin no rule is made, and the difference is stored as a variant: a false alarm is
//! better than a missed change. No value of an argument enters a rule or its comment.

mod arguments;
mod calls;
mod evidence;
mod order;
mod origins;
mod sources;
mod survey;
mod text;

pub use text::to_toml;

use crate::diff::Outline;
use crate::fingerprint::Hasher;
use crate::parallel;
use crate::rules::{Applier, ArgPath, Entry, Expectation, FromRule, Lookup, Order, Rulebook, Table};
use crate::text::Pattern;
use std::hash::BuildHasher;

/// The runs of one case.
pub struct Trials<'r> {
    pub case: &'r str,
    pub runs: &'r [Outline<'r>],
}

/// One rule of a table.
#[derive(Debug, Clone)]
pub enum Rule {
    Optional,
    AnyOrder(Order),
    Ignore(ArgPath),
    IgnoreNull(ArgPath),
    From(ArgPath, Vec<Pattern>),
    IgnoreFailed,
    AtLeastOnce,
}

/// A rule, and why it is there.
#[derive(Debug, Clone)]
pub struct Lesson {
    /// None for every case.
    pub case: Option<String>,
    pub tool: Pattern,
    pub rule: Rule,
    pub evidence: String,
    /// Whether it is wider than it would be, had arguments or results been kept.
    pub is_blunt: bool,
}

impl Lesson {
    /// A rule for every case.
    pub fn new(tool: Pattern, rule: Rule, evidence: String) -> Self {
        Self { case: None, tool, rule, evidence, is_blunt: false }
    }

    /// The rule as a table of its own.
    pub fn table(&self) -> Table {
        let mut table = Table::new(self.case.as_deref().map(Pattern::of_case_name), self.tool.clone());
        match self.rule.clone() {
            Rule::Optional => table.optional = Some(true),
            Rule::AnyOrder(order) => table.any_order = Some(order),
            Rule::IgnoreNull(path) => table.ignore_null.push(path),
            Rule::Ignore(path) => table.ignore.push(path),
            Rule::From(path, tools) => table.from.push(FromRule::new(path, tools)),
            Rule::IgnoreFailed => table.ignore_failed = Some(true),
            Rule::AtLeastOnce => table.expectations.push((Expectation::AtLeast(1), 0)),
        }
        table
    }
}

/// A rule for one tool in one case.
fn for_case(trials: &Trials, tool: &str, rule: Rule, evidence: String) -> Lesson {
    Lesson { case: Some(trials.case.into()), ..Lesson::new(Pattern::of_tool_name(tool), rule, evidence) }
}

/// For each case, what is compared of each run.
type CallsByCase<'r> = Vec<Vec<Vec<Entry<'r>>>>;

/// Learns one kind of rule.
type Stage<'s> = &'s dyn for<'r> Fn(&[&Trials<'r>], &CallsByCase<'r>) -> Vec<Lesson>;

/// The rules that `cases` call for beyond those of `book`. Their fingerprints were made by `hasher`.
/// The rules will judge `absent` more cases, of which there are no runs here.
pub fn learn(cases: &[Trials], absent: usize, book: &Rulebook, hasher: Option<&Hasher>) -> Vec<Lesson> {
    let case_count = cases.len() + absent;
    let cases = Vec::from_iter(cases.iter().filter(|trials| trials.runs.len() > 1));
    let mut book = book.clone();
    let mut compared = compare_under(&book, &cases, hasher);
    let mut lessons = Vec::new();
    let stages: [Stage; 4] = [
        &|cases, compared| calls::failures(cases, compared, case_count),
        &arguments::volatile,
        &calls::optional_tools,
        &order::swaps,
    ];
    for stage in stages {
        let learned = stage(&cases, &compared);
        if learned.iter().any(|lesson| !matches!(lesson.rule, Rule::AnyOrder(_))) {
            book.add(learned.iter().map(Lesson::table));
            compared = compare_under(&book, &cases, hasher);
        }
        lessons.extend(learned);
    }
    // The one case that was repeated says nothing of those that were not.
    if let ([only], true) = (cases.as_slice(), case_count > 1) {
        for lesson in lessons.iter_mut() {
            lesson.case = Some(only.case.into());
        }
    }
    // A tool that is never compared needs no other rule.
    let is_everywhere_optional = |lesson: &&Lesson| matches!(lesson.rule, Rule::Optional) && lesson.case.is_none();
    let optional =
        Vec::from_iter(lessons.iter().filter(is_everywhere_optional).map(|lesson| lesson.tool.text().to_owned()));
    lessons.retain(|lesson| {
        matches!(lesson.rule, Rule::Optional | Rule::AtLeastOnce)
            || !optional.iter().any(|tool| tool == lesson.tool.text())
    });
    lessons
}

fn compare_under<'r>(book: &Rulebook, cases: &[&Trials<'r>], hasher: Option<&Hasher>) -> CallsByCase<'r> {
    let runs: Vec<_> =
        cases.iter().flat_map(|trials| trials.runs.iter().map(|run| (trials.case, &run.calls))).collect();
    let applied = parallel::map_with(
        &runs,
        || Applier::new(book),
        |applier, (case, calls)| applier.apply(case, calls.to_vec(), hasher, Lookup::Recorded).calls,
    );
    let mut applied = applied.into_iter();
    cases.iter().map(|trials| applied.by_ref().take(trials.runs.len()).collect()).collect()
}

/// A number that is the same for calls that are alike.
fn identity(call: &Entry) -> u64 {
    foldhash::quality::FixedState::default().hash_one((call.name, call.has_failed, call.args.fingerprint()))
}
