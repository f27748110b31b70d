//! Rules from the differences between runs of one case.
//!
//! Each stage sees the runs under the rules so far, and the narrowest kinds of rule come first. Where
//! the evidence is thin no rule is made, and the difference is stored as a variant: a false alarm is
//! better than a missed change. No value of an argument enters a rule or its comment.

mod arguments;
mod evidence;
mod order;
mod text;

pub use text::to_toml;

use crate::diff::Outline;
use crate::fingerprint::Hasher;
use crate::rules::{Applier, ArgPath, Entry, Order, Pattern, Reading, Rulebook, Source, Table};
use evidence::{Evidence, gather_by_tool};
use foldhash::HashMap;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// A tool is optional if its calls differ in more pairs of runs than this.
const OPTIONAL_SHARE: f64 = 0.1;
/// With this many steady cases for each that varies, a tool is optional only where it varies.
const STEADY_FOR_EACH_OPTIONAL: usize = 3;

/// The runs of one case.
pub struct Trials<'r> {
    pub case: &'r str,
    pub runs: Vec<&'r Outline<'r>>,
}

/// One rule of a table.
#[derive(Debug, Clone)]
pub enum Rule {
    Optional,
    AnyOrder(String),
    Ignore(ArgPath),
    From(ArgPath, String),
    IgnoreFailed,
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
        let mut table = Table::new(self.case.as_deref().map(Pattern::exactly), self.tool.clone());
        match self.rule.clone() {
            Rule::Optional => table.optional = Some(true),
            Rule::AnyOrder(group) => table.any_order = Some(Order::Free(group)),
            Rule::Ignore(path) => table.ignore.push(path),
            Rule::From(path, tool) => table.from.push(Source::new(path, vec![Pattern::of_tool_name(&tool)])),
            Rule::IgnoreFailed => table.ignore_failed = Some(true),
        }
        table
    }
}

/// For each case, what is compared of each run.
type Compared<'r> = Vec<Vec<Vec<Entry<'r>>>>;

/// Learns one kind of rule.
type Stage = for<'r> fn(&[&Trials<'r>], &Compared<'r>) -> Vec<Lesson>;

/// The rules that `cases` call for beyond those of `book`. Their fingerprints were made by `hasher`.
pub fn learn(cases: &[Trials], book: &Rulebook, hasher: Option<&Hasher>) -> Vec<Lesson> {
    let cases = Vec::from_iter(cases.iter().filter(|trials| trials.runs.len() > 1));
    let mut book = book.clone();
    let mut compared = compare_under(&book, &cases, hasher);
    let mut lessons = Vec::new();
    let stages: [Stage; 4] = [failures, arguments::volatile, optional_tools, order::swaps];
    for stage in stages {
        let learned = stage(&cases, &compared);
        if learned.iter().any(|lesson| !matches!(lesson.rule, Rule::AnyOrder(_))) {
            book.add(learned.iter().map(Lesson::table));
            compared = compare_under(&book, &cases, hasher);
        }
        lessons.extend(learned);
    }
    // A tool that is never compared needs no other rule.
    let is_everywhere_optional = |lesson: &&Lesson| matches!(lesson.rule, Rule::Optional) && lesson.case.is_none();
    let optional =
        Vec::from_iter(lessons.iter().filter(is_everywhere_optional).map(|lesson| lesson.tool.text().to_owned()));
    lessons.retain(|lesson| {
        matches!(lesson.rule, Rule::Optional) || !optional.iter().any(|tool| tool == lesson.tool.text())
    });
    lessons
}

fn compare_under<'r>(book: &Rulebook, cases: &[&Trials<'r>], hasher: Option<&Hasher>) -> Compared<'r> {
    let runs: Vec<_> =
        cases.iter().flat_map(|trials| trials.runs.iter().map(|run| (trials.case, &run.calls))).collect();
    let applied: Vec<_> = runs
        .par_iter()
        .map_init(
            || Applier::new(book),
            |applier, (case, calls)| applier.apply(case, calls.to_vec(), hasher, Reading::Recorded).calls,
        )
        .collect();
    let mut applied = applied.into_iter();
    cases.iter().map(|trials| applied.by_ref().take(trials.runs.len()).collect()).collect()
}

/// A number that is the same for calls that are alike.
fn identity(call: &Entry) -> u64 {
    foldhash::quality::FixedState::default().hash_one((call.name, call.has_failed, call.args.fingerprint()))
}

/// The evidence on a sum over each tool's calls. A call that gives nothing is passed over.
fn evidence_on<'r>(
    compared: &Compared<'r>,
    figure: impl Fn(&Entry) -> Option<u64> + Sync,
) -> BTreeMap<&'r str, Evidence> {
    let sums = |calls: &Vec<Entry<'r>>| {
        let mut sums: HashMap<&str, u64> = HashMap::default();
        for (call, figure) in calls.iter().filter_map(|call| Some((call, figure(call)?))) {
            let sum = sums.entry(call.name).or_default();
            *sum = sum.wrapping_add(figure);
        }
        sums
    };
    gather_by_tool(&compared.par_iter().map(|runs| runs.iter().map(sums).collect()).collect::<Vec<_>>())
}

/// `ignore_failed` goes to single tools: for all of them, it would hide a refused call to one that is new.
fn failures<'r>(_: &[&Trials<'r>], compared: &Compared<'r>) -> Vec<Lesson> {
    let varying = evidence_on(compared, |call| call.has_failed.then_some(1))
        .into_iter()
        .filter(|(_, evidence)| evidence.share() > 0.0);
    let lesson = |(tool, evidence)| {
        Lesson::new(Pattern::of_tool_name(tool), Rule::IgnoreFailed, format!("its failures differ in {evidence}"))
    };
    varying.map(lesson).collect()
}

fn optional_tools<'r>(cases: &[&Trials<'r>], compared: &Compared<'r>) -> Vec<Lesson> {
    let counts = evidence_on(compared, |_| Some(1));
    let mut lessons = Vec::new();
    for (tool, evidence) in evidence_on(compared, |call| Some(identity(call))) {
        // A tool that every run of a case calls equally often is needed, whatever its arguments do.
        if evidence.share() > OPTIONAL_SHARE && counts[tool].share() > 0.0 {
            let lesson = |evidence: &Evidence| {
                Lesson::new(Pattern::of_tool_name(tool), Rule::Optional, format!("its calls differ in {evidence}"))
            };
            lessons.extend(scoped(cases, &evidence, STEADY_FOR_EACH_OPTIONAL, lesson));
        }
    }
    lessons
}

/// One rule for all cases, or one for each case that varies if enough others show that it is not needed there.
fn scoped(
    cases: &[&Trials],
    evidence: &Evidence,
    steady_for_each: usize,
    lesson: impl Fn(&Evidence) -> Lesson,
) -> Vec<Lesson> {
    let varying = evidence.varying();
    if evidence.steady() < steady_for_each * varying.len() {
        return vec![lesson(evidence)];
    }
    varying
        .into_iter()
        .map(|at| Lesson { case: Some(cases[at].case.into()), ..lesson(&evidence.of_case(at)) })
        .collect()
}
