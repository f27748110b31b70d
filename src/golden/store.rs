//! The files that `tg-golden` would write.

use super::files::RULES_FILE;
use super::learn::{Lesson, to_toml};
use super::names::file_name;
use super::request::{Request, Subject, has_pairs};
use super::review::{Reduced, Refusal, listed, refusal, warnings};
use super::update::{CaseUpdate, Fate, Updater};
use crate::error::{Error, Result};
use crate::parallel;
use crate::rules::{Applier, Rulebook, Usage};
use foldhash::{HashMap, HashSet};
use std::path::PathBuf;

const RULES_HEADING: &str = "\
# Rules for tg-diff, learned by tg-golden from the differences between runs of one case.
# Each is something that is not checked, so read them. Edit freely: this file is never overwritten.
";
const NOTHING_TO_LEARN: &str = "no case has two runs, so no rules were learned and any difference will fail; \
    give several nights to learn what is noise";
/// With this many runs, all different, the next one will be different too.
const RUNS_FOR_UNSETTLED: usize = 3;

/// An update that is ready to be written.
#[derive(Default)]
pub struct Plan {
    pub files: Vec<(PathBuf, Vec<u8>)>,
    pub cases: Vec<CaseUpdate>,
    pub rules_learned: Option<usize>,
    pub compared: usize,
    pub left_out: usize,
    pub warnings: Vec<String>,
}

/// Works out an update, and writes nothing.
pub fn plan(request: &Request) -> Result<Result<Plan, Refusal>> {
    let subjects = request.subjects()?;
    let given = request.given_rules();
    // Snapshots under rules that the folder lacks would fail the very runs that they were made from.
    if request.listing.rules.is_some() && !given.is_empty() {
        let lines = to_toml(&given, request.book);
        return Ok(Err(Refusal(format!(
            "{RULES_FILE} is never overwritten, and lacks rules that flags gave. Add these lines to it:\n{}",
            lines.trim_end()
        ))));
    }
    let mut plan = Plan::default();
    let book = settle_rules(request, &subjects, given, &mut plan)?;
    let usage = Usage::new(&book);
    let all = parallel::map_with(
        &subjects,
        || Applier::new(&book).noting(&usage),
        |applier, subject| Reduced::new(subject, applier, request.hasher),
    );
    let selected = Vec::from_iter(all.iter().filter(|it| Request::selects(request.cases, it.subject.name())));
    if selected.is_empty() {
        return Ok(Err(Refusal("no run matches --case".into())));
    }
    if let Some(refusal) = refusal(request, &book, &all, &selected) {
        return Ok(Err(refusal));
    }
    plan.compared = selected.iter().map(|it| it.compared()).sum();
    plan.left_out = selected.iter().map(|it| it.left_out()).sum();
    update_snapshots(request, &book, &selected, &mut plan)?;
    if request.listing.rules.is_some() && request.cases.is_empty() {
        plan.warnings.extend(usage.unused(&book, subjects.iter().map(|subject| subject.case)));
    }
    let written = selected.iter().zip(&plan.cases).filter(|(_, stored)| stored.outcome != Fate::Unchanged);
    let (written, stored): (Vec<&Reduced>, Vec<&CaseUpdate>) = written.map(|(it, stored)| (*it, stored)).unzip();
    plan.warnings.extend(warnings(&written, request.folder.has_calls()));
    let is_unsettled = |stored: &&&CaseUpdate| stored.runs >= RUNS_FOR_UNSETTLED && stored.variants >= stored.runs;
    let unsettled = Vec::from_iter(stored.iter().filter(is_unsettled).map(|stored| stored.case.as_str()));
    if !unsettled.is_empty() {
        plan.warnings
            .push(format!("in {}: no two runs are alike under the rules, so expect false alarms", listed(unsettled)));
    }
    Ok(Ok(plan))
}

/// The rules to store under. If the folder has none, they are the given `lessons` and what is learned.
fn settle_rules(
    request: &Request,
    subjects: &[Subject],
    mut lessons: Vec<Lesson>,
    plan: &mut Plan,
) -> Result<Rulebook> {
    let mut book = request.book.clone();
    if request.listing.rules.is_some() {
        return Ok(book);
    }
    if !has_pairs(subjects) && lessons.is_empty() {
        plan.warnings.push(NOTHING_TO_LEARN.into());
        return Ok(book);
    }
    let learned = request.learn(subjects, &lessons);
    let blunt = Vec::from_iter(learned.iter().filter(|lesson| lesson.is_blunt).map(|lesson| lesson.tool.text()));
    if !blunt.is_empty() {
        plan.warnings.push(format!(
            "the rules for {} are wider than they need be, because the runs lack arguments or results; \
             learn from the dumps to check more",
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

fn update_snapshots(request: &Request, book: &Rulebook, selected: &[&Reduced], plan: &mut Plan) -> Result<()> {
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
    let contents = parallel::map_with(selected, updater, |updater, reduced| {
        updater.variants(old_of(reduced.subject), &reduced.runs)
    });
    let files = request.listing.snapshots.iter().chain(&request.listing.others).filter_map(|path| path.file_name());
    let mut taken: HashSet<String> = files.map(|name| name.to_string_lossy().to_lowercase()).collect();
    for (Reduced { subject, .. }, variants) in selected.iter().zip(contents) {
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
        plan.cases.push(CaseUpdate { case, run_id, outcome, file, runs: subject.runs.len(), variants: count });
    }
    Ok(())
}
