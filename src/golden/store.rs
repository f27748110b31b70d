//! What `tg-golden` would write, and what the user should know about it.

use super::coverage::{Coverage, is_too_little};
use super::files::{Listing, RULES_FILE};
use super::folder::Folder;
use super::learn::{Lesson, Rule, Trials, learn, to_toml};
use super::names::file_name;
use super::update::{Fate, Stored, Updater};
use crate::diff::Outline;
use crate::error::{Error, Result};
use crate::evidence::Assessment;
use crate::fingerprint::Hasher;
use crate::rules::{Applier, ArgPath, Args, Pattern, Reading, Rulebook, Usage};
use foldhash::HashMap;
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::path::PathBuf;

const RULES_HEADING: &str = "\
# Rules for tg-diff, learned by tg-golden from the differences between runs of one case.
# Each is something that is not checked, so read them. Edit freely: this file is never overwritten.
";
/// What a lone run is stored under, if it has neither a case nor an id of its own.
const NAMELESS: &str = "run";
/// Cases that a message lists.
const MOST_LISTED: usize = 5;
/// With this many runs, all different, the next one will be different too.
const RUNS_FOR_UNSETTLED: usize = 3;

/// What to store, and where.
pub struct Request<'r> {
    pub listing: &'r Listing,
    pub folder: &'r Folder,
    /// The folder's rules, without those of flags.
    pub book: &'r Rulebook,
    /// Complete runs.
    pub runs: Vec<&'r Assessment<'r>>,
    /// What they were hashed under.
    pub hasher: &'r Hasher,
    pub hashes_credentials: bool,
    pub ignored_tools: Vec<Pattern>,
    /// The cases to update. With none, all are.
    pub cases: &'r [Pattern],
    pub keeps_old: bool,
}

/// An update that is ready to be written.
#[derive(Default)]
pub struct Plan {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub cases: Vec<Stored>,
    pub rules_learned: Option<usize>,
    pub compared: usize,
    pub left_out: usize,
    pub warnings: Vec<String>,
}

/// Why runs that could be read are not stored.
pub struct Refusal(pub String);

/// The runs of one case, or the one run of an id.
struct Subject<'r> {
    case: &'r str,
    run_id: &'r str,
    runs: Vec<Outline<'r>>,
}

/// A subject under the rules.
struct Reduced<'r> {
    runs: Vec<Outline<'r>>,
    coverage: Coverage,
    lacks_results: bool,
    breaks_rule: bool,
}

impl Subject<'_> {
    fn name(&self) -> &str {
        if self.case.is_empty() { self.run_id } else { self.case }
    }
}

impl<'r> Request<'r> {
    /// Whether a run is to be stored.
    pub fn selects(cases: &[Pattern], name: &str) -> bool {
        cases.is_empty() || cases.iter().any(|pattern| pattern.matches(name))
    }

    fn subjects(&self) -> Result<Vec<Subject<'r>>> {
        let mut subjects: BTreeMap<(&str, &str), Vec<Outline>> = BTreeMap::new();
        for assessed in &self.runs {
            let run = assessed.run;
            let mut outline = Outline::of(assessed);
            if run.case.is_empty() && !run.has_own_id {
                if self.runs.len() > 1 {
                    return Err(Error::new(
                        "some runs have no case, so nothing would pair with them. Name what the runs of one test share, \
                         as in tg-reduce --results --case .name DUMP | tg-golden DIR",
                    ));
                }
                outline.id = NAMELESS;
            }
            let run_id = if run.case.is_empty() { outline.id } else { "" };
            subjects.entry((outline.case, run_id)).or_default().push(outline);
        }
        Ok(subjects.into_iter().map(|((case, run_id), runs)| Subject { case, run_id, runs }).collect())
    }

    /// The rules that flags gave, or that rows were hashed under, and that the folder does not have.
    fn given_rules(&self) -> Vec<Lesson> {
        let mut lessons = Vec::new();
        for tool in &self.ignored_tools {
            let is_stored = |table: &crate::rules::Table| {
                table.case.is_none() && table.tool.text() == tool.text() && table.optional == Some(true)
            };
            if !self.book.tables().iter().any(is_stored) {
                lessons.push(Lesson::new(tool.clone(), Rule::Optional, "given by --ignore-tool".into()));
            }
        }
        for (flag, (tool, steps)) in self.hasher.rules.ignore.iter().zip(self.hasher.ignored()) {
            if !self.book.ignores(tool, steps) {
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

    fn learn(&self, subjects: &[Subject], given: &[Lesson]) -> Vec<Lesson> {
        let mut book = self.book.clone();
        book.add(given.iter().map(Lesson::table));
        let trials = subjects.iter().map(|subject| Trials { case: subject.case, runs: &subject.runs });
        learn(&Vec::from_iter(trials), &book, Some(self.hasher))
    }
}

/// The rules that the folder lacks, as TOML to append to its rules file.
pub fn suggest(request: &Request) -> Result<Result<String, Refusal>> {
    let mut subjects = request.subjects()?;
    subjects.retain(|subject| Request::selects(request.cases, subject.name()));
    if !has_pairs(&subjects) {
        return Ok(Err(Refusal(
            "rules are learned from runs of one case, and no case has two; give more nights".into(),
        )));
    }
    let mut lessons = request.given_rules();
    lessons.extend(request.learn(&subjects, &lessons));
    Ok(Ok(to_toml(&lessons, request.book)))
}

fn has_pairs(subjects: &[Subject]) -> bool {
    subjects.iter().any(|subject| subject.runs.len() > 1)
}

/// Works out an update, and writes nothing.
pub fn plan(request: &Request) -> Result<Result<Plan, Refusal>> {
    let subjects = request.subjects()?;
    let mut plan = Plan::default();
    let book = settle_rules(request, &subjects, &mut plan)?;
    let usage = Usage::new(&book);
    let reduced: Vec<Reduced> = subjects
        .par_iter()
        .map_init(|| Applier::new(&book).noting(&usage), |applier, subject| reduce(subject, applier, request.hasher))
        .collect();
    let selected = Vec::from_iter(
        subjects.iter().zip(&reduced).filter(|(subject, _)| Request::selects(request.cases, subject.name())),
    );
    if let Some(refusal) = refusal(request, &book, &reduced, &selected) {
        return Ok(Err(refusal));
    }
    plan.compared = selected.iter().map(|(_, reduced)| reduced.coverage.compared).sum();
    plan.left_out = selected.iter().map(|(_, reduced)| reduced.coverage.calls).sum::<usize>() - plan.compared;
    update_snapshots(request, &book, &selected, &mut plan)?;
    if request.listing.rules.is_some() && request.cases.is_empty() {
        plan.warnings.extend(usage.unused(&book, subjects.iter().map(|subject| subject.case)));
    }
    warn_of_cases(&selected, &mut plan);
    Ok(Ok(plan))
}

/// The rules to store under. They are learned if the folder has none.
fn settle_rules(request: &Request, subjects: &[Subject], plan: &mut Plan) -> Result<Rulebook> {
    let mut lessons = request.given_rules();
    let mut book = request.book.clone();
    if request.listing.rules.is_some() {
        if !lessons.is_empty() {
            plan.warnings.push(format!(
                "{RULES_FILE} lacks rules that flags gave; add them (see --suggest), or give tg-diff the same flags"
            ));
        }
        book.add(lessons.iter().map(Lesson::table));
        return Ok(book);
    }
    if !has_pairs(subjects) && lessons.is_empty() {
        plan.warnings.push("no case has two runs, so no rules were learned and any difference will fail; give several nights to learn what is noise".into());
        return Ok(book);
    }
    let learned = request.learn(subjects, &lessons);
    let blunt = Vec::from_iter(learned.iter().filter(|lesson| lesson.is_blunt).map(|lesson| lesson.tool.text()));
    if !blunt.is_empty() {
        plan.warnings.push(format!(
            "the rules for {} are wider than they need be, because the runs lack arguments or results; learn from the dumps to check more",
            listed(blunt)
        ));
    }
    plan.rules_learned = Some(learned.len());
    lessons.extend(learned);
    let text = format!("{RULES_HEADING}{}", to_toml(&lessons, &book));
    // Reading the text back makes sure that the snapshots are under the very rules that tg-diff will read.
    book.parse(RULES_FILE, &text)?;
    plan.files.push((RULES_FILE.into(), text.into()));
    Ok(book)
}

fn reduce<'r>(subject: &Subject<'r>, applier: &mut Applier, hasher: &Hasher) -> Reduced<'r> {
    let mut reduced =
        Reduced { runs: Vec::new(), coverage: Coverage::default(), lacks_results: false, breaks_rule: false };
    for run in &subject.runs {
        let applied = applier.apply(run.case, run.calls.clone(), Some(hasher), Reading::Recorded);
        reduced.lacks_results |= applied.lacks_results;
        reduced.breaks_rule |= !applier.breaches(run.case, &run.calls).is_empty();
        let compared = run.with_calls(applied.calls);
        reduced.coverage.add(&run.calls, &compared);
        reduced.runs.push(compared);
    }
    reduced
}

type Selected<'s, 'r> = [(&'s Subject<'r>, &'s Reduced<'r>)];

/// The names of the subjects that pass a test, if any does.
fn those(selected: &Selected, test: impl Fn(&Reduced) -> bool) -> Option<String> {
    let names = Vec::from_iter(selected.iter().filter(|(_, reduced)| test(reduced)).map(|(subject, _)| subject.name()));
    (!names.is_empty()).then(|| listed(names))
}

fn has_args(reduced: &Reduced, args: &Args) -> bool {
    reduced.runs.iter().flat_map(|run| &run.calls).any(|call| call.args == *args)
}

/// Some names for a message.
pub fn listed(mut names: Vec<&str>) -> String {
    names.dedup();
    let shown = names[..names.len().min(MOST_LISTED)].join(", ");
    if names.len() > MOST_LISTED { format!("{shown} and {} more", names.len() - MOST_LISTED) } else { shown }
}

fn refusal(request: &Request, book: &Rulebook, all: &[Reduced], selected: &Selected) -> Option<Refusal> {
    let coverage = all.iter().map(|reduced| &reduced.coverage);
    let compared: usize = coverage.clone().map(|case| case.compared).sum();
    let calls: usize = coverage.clone().map(|case| case.calls).sum();
    // Rules that a person wrote or kept are theirs to weigh, unless they leave nothing at all.
    let checks_nothing = match request.listing.rules {
        None => is_too_little(coverage),
        Some(_) => calls > 0 && compared == 0 && !book.has_expectations() && !request.folder.has_calls(),
    };
    if checks_nothing {
        return Some(Refusal(format!(
            "the rules would leave next to nothing to compare ({compared} of {calls} calls), so any run would pass. \
             For an agent whose runs all differ, use tg-drift"
        )));
    }
    if let Some(cases) = those(selected, |reduced| has_args(reduced, &Args::Gone)) {
        return Some(Refusal(format!(
            "the rules look into arguments, and only fingerprints are left in {cases}; give the dump"
        )));
    }
    let cases = those(selected, |reduced| reduced.lacks_results)?;
    Some(Refusal(format!(
        "a from rule needs results, which are missing in {cases}; give the dump, or use tg-reduce --results"
    )))
}

fn update_snapshots(request: &Request, book: &Rulebook, selected: &Selected, plan: &mut Plan) -> Result<()> {
    let old: HashMap<_, _> = request.folder.snapshots.iter().map(|snapshot| (snapshot.subject(), snapshot)).collect();
    let old_of = |subject: &Subject| old.get(&(subject.case, subject.run_id)).copied();
    let no_rules = Rulebook::default();
    let updater = || Updater {
        hider: Applier::new(&no_rules).hashing_credentials(request.hashes_credentials),
        applier: Applier::new(book).hashing_credentials(request.hashes_credentials),
        hashes_credentials: request.hashes_credentials,
        hasher: request.hasher,
        keeps_old: request.keeps_old,
    };
    let contents: Vec<_> = selected
        .par_iter()
        .map_init(updater, |updater, (subject, reduced)| updater.variants(old_of(subject), &reduced.runs))
        .collect();
    let files = request.listing.snapshots.iter().chain(&request.listing.others).filter_map(|path| path.file_name());
    let mut taken: foldhash::HashSet<String> = files.map(|name| name.to_string_lossy().to_lowercase()).collect();
    for ((subject, _), variants) in selected.iter().zip(contents) {
        let old = old_of(subject);
        let file = match old.and_then(|old| old.path.file_name()) {
            Some(name) => PathBuf::from(name),
            None => PathBuf::from(file_name(subject.name())),
        };
        if old.is_none() && !taken.insert(file.to_string_lossy().to_lowercase()) {
            return Err(Error::at(
                file.display(),
                format!("this is the file name of {}, but it is taken; nothing was written", subject.name()),
            ));
        }
        let (outcome, count) = match (old, &variants) {
            (old, None) => (Fate::Unchanged, old.map_or(0, |old| old.variants.len())),
            (None, Some(variants)) => (Fate::Added, variants.len()),
            (Some(_), Some(variants)) => (Fate::Updated, variants.len()),
        };
        plan.files.extend(variants.map(|variants| (file.clone(), variants.concat().into())));
        let (case, run_id) = (subject.case.into(), subject.run_id.into());
        plan.cases.push(Stored { case, run_id, outcome, file, runs: subject.runs.len(), variants: count });
    }
    Ok(())
}

fn warn_of_cases(selected: &Selected, plan: &mut Plan) {
    if plan.left_out > plan.compared {
        plan.warnings
            .push(format!("the rules leave out most calls; read {RULES_FILE}, and watch the rest with tg-drift"));
    }
    let is_unsettled = |stored: &&Stored| {
        stored.runs >= RUNS_FOR_UNSETTLED && stored.variants >= stored.runs && stored.outcome != Fate::Unchanged
    };
    let unsettled = Vec::from_iter(plan.cases.iter().filter(is_unsettled).map(|stored| stored.case.as_str()));
    let found = [
        (
            "no call is left to compare, so only a new call or an expectation can fail",
            those(selected, |reduced| reduced.coverage.is_emptied()),
        ),
        (
            "no two runs are alike under the rules, so expect false alarms",
            (!unsettled.is_empty()).then(|| listed(unsettled)),
        ),
        (
            "a run failed, and its failure is now accepted",
            those(selected, |reduced| reduced.runs.iter().any(|run| run.has_failed)),
        ),
        (
            "a run does not meet an expectation, so tg-diff will not pass it",
            those(selected, |reduced| reduced.breaks_rule),
        ),
        (
            "some arguments are unknown, so tg-diff can say no more than unverified",
            those(selected, |reduced| has_args(reduced, &Args::Unknown)),
        ),
    ];
    plan.warnings.extend(found.into_iter().filter_map(|(what, cases)| Some(format!("in {}: {what}", cases?))));
}
