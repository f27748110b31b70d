//! What `tg-golden` was asked to store: the runs by case, and the rules that they call for.

use super::files::Listing;
use super::folder::Folder;
use super::learn::{Lesson, Rule, Trials, learn, to_toml};
use super::review::Refusal;
use crate::diff::Outline;
use crate::error::{Error, Result};
use crate::evidence::Assessment;
use crate::fingerprint::{Hasher, shifts_items};
use crate::rules::{ArgPath, Rulebook, Table};
use crate::run::title;
use crate::text::Pattern;
use std::collections::{BTreeMap, BTreeSet};

/// What a lone run is stored under, if it has neither a case nor an id of its own.
const NAMELESS: &str = "run";
const NO_CASE: &str = "some runs have no case, so nothing would pair with them. Name what the runs of one test share, \
    as in tg-reduce --results --case .name DUMP | tg-golden DIR";

/// What to store, and where.
pub struct Request<'r> {
    pub listing: &'r Listing,
    pub folder: &'r Folder,
    /// The folder's rules, without those of flags.
    pub book: &'r Rulebook,
    /// Complete runs.
    pub runs: Vec<&'r Assessment>,
    /// What they were hashed under.
    pub hasher: &'r Hasher,
    pub hashes_credentials: bool,
    pub ignored_tools: Vec<Pattern>,
    /// The cases to update. With none, all are.
    pub cases: &'r [Pattern],
    pub keeps_old: bool,
}

/// The runs of one case, or the one run of an id.
pub struct Subject<'r> {
    pub case: &'r str,
    pub run_id: &'r str,
    pub runs: Vec<Outline<'r>>,
    /// Whether some runs that failed were left out.
    pub omits_failed: bool,
}

impl<'r> Subject<'r> {
    /// A run that failed among others that did not is an accident. Stored, it would let an outage pass,
    /// and what it left undone would be learned as noise.
    fn new(case: &'r str, run_id: &'r str, mut runs: Vec<Outline<'r>>) -> Self {
        let omits_failed = runs.iter().any(Outline::went_wrong) && !runs.iter().all(Outline::went_wrong);
        runs.retain(|run| !(omits_failed && run.went_wrong()));
        Self { case, run_id, runs, omits_failed }
    }

    /// Its case, or else its run id.
    pub fn name(&self) -> &'r str {
        title(self.case, self.run_id)
    }

    fn trials(&self) -> Trials<'_> {
        Trials { case: self.case, runs: &self.runs }
    }
}

impl<'r> Request<'r> {
    /// Whether a run is to be stored.
    pub fn selects(cases: &[Pattern], name: &str) -> bool {
        cases.is_empty() || cases.iter().any(|pattern| pattern.matches(name))
    }

    pub(super) fn subjects(&self) -> Result<Vec<Subject<'r>>> {
        let mut subjects: BTreeMap<(&str, &str), Vec<Outline>> = BTreeMap::new();
        for assessed in &self.runs {
            let run = &assessed.run;
            let mut outline = Outline::of(assessed);
            if run.is_unnamed() {
                if !self.cases.is_empty() {
                    continue;
                }
                if self.runs.len() > 1 {
                    return Err(Error::new(NO_CASE));
                }
                outline.id = NAMELESS;
            }
            let run_id = if run.case.is_empty() { outline.id } else { "" };
            subjects.entry((outline.case, run_id)).or_default().push(outline);
        }
        Ok(subjects.into_iter().map(|((case, run_id), runs)| Subject::new(case, run_id, runs)).collect())
    }

    /// The rules that flags gave, or that rows were hashed under, and that the folder does not have.
    pub(super) fn given_rules(&self) -> Vec<Lesson> {
        let mut lessons = Vec::new();
        for tool in &self.ignored_tools {
            let is_stored = |table: &Table| {
                table.case.is_none() && table.tool.text() == tool.text() && table.optional == Some(true)
            };
            if !self.book.tables().iter().any(is_stored) {
                lessons.push(Lesson::new(tool.clone(), Rule::Optional, "given by --ignore-tool".into()));
            }
        }
        for (flag, (tool, steps)) in self.hasher.rules.ignore.iter().zip(self.hasher.ignored()) {
            if !shifts_items(steps) && !self.book.ignores(tool, steps) {
                let text = flag[tool.map_or(0, |tool| tool.len() + 1)..].to_owned();
                let tool = tool.map_or_else(Pattern::every, Pattern::of_tool_name);
                lessons.push(Lesson::new(
                    tool,
                    Rule::Ignore(ArgPath { text, steps: steps.into() }),
                    "given by --ignore".into(),
                ));
            }
        }
        lessons
    }

    pub(super) fn learn(&self, subjects: &[Subject], given: &[Lesson]) -> Vec<Lesson> {
        let mut book = self.book.clone();
        book.add(given.iter().map(Lesson::table));
        let present = BTreeSet::from_iter(subjects.iter().map(|subject| (subject.case, subject.run_id)));
        let absent = self.folder.snapshots.iter().filter(|snapshot| !present.contains(&snapshot.subject())).count();
        learn(&Vec::from_iter(subjects.iter().map(Subject::trials)), absent, &book, Some(self.hasher))
    }
}

/// The rules that the folder lacks, as TOML to append to its rules file.
pub fn suggest(request: &Request) -> Result<Result<String, Refusal>> {
    let mut subjects = request.subjects()?;
    subjects.retain(|subject| Request::selects(request.cases, subject.name()));
    if !has_pairs(&subjects) {
        return Ok(Err(Refusal(
            "rules are learned from runs of one case, and no case has two that succeeded; give more nights".into(),
        )));
    }
    let mut lessons = request.given_rules();
    lessons.extend(request.learn(&subjects, &lessons));
    Ok(Ok(to_toml(&lessons, request.book)))
}

/// Whether there is anything to learn from.
pub fn has_pairs(subjects: &[Subject]) -> bool {
    subjects.iter().any(|subject| subject.runs.len() > 1)
}
