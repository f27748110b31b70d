//! What the rules leave of the runs to be stored, and whether that is enough.

use super::files::RULES_FILE;
use super::request::{Request, Subject};
use crate::diff::Outline;
use crate::fingerprint::Hasher;
use crate::rules::{Applier, Args, Entry, Lookup, Rulebook};
use crate::text::first_few;

/// Names that a message lists.
const MOST_LISTED: usize = 5;
/// A folder is of use if at least one case in this many has something of its own to compare.
const CASES_FOR_EACH_TELLING: usize = 5;
/// One constant call says next to nothing of runs that have more calls than this.
const CALLS_FOR_EACH_ENDING: usize = 3;

/// Why runs that could be read are not stored.
pub struct Refusal(pub String);

/// A subject under the rules.
pub struct Reduced<'r> {
    pub subject: &'r Subject<'r>,
    /// What is compared of each run.
    pub runs: Vec<Outline<'r>>,
    /// Whether what is left says more than how often one tool was called, or which were.
    is_telling: bool,
    lacks_results: bool,
    breaks_rule: bool,
}

fn count_calls(runs: &[Outline]) -> usize {
    runs.iter().map(|run| run.calls.len()).sum()
}

fn has_args(call: &Entry) -> bool {
    call.args.body() != Some(b"{}")
}

fn has_any_args(runs: &[Outline]) -> bool {
    runs.iter().flat_map(|run| &run.calls).any(has_args)
}

/// Whether all that is left is one and the same call in every run, such as a final `submit`.
fn is_one_constant_call(all: &[Reduced]) -> bool {
    let mut runs = all.iter().flat_map(|it| &it.runs);
    let Some([only]) = runs.next().map(|run| run.calls.as_slice()) else { return false };
    runs.all(|run| matches!(run.calls.as_slice(), [call] if call.name == only.name && call.args == only.args))
}

fn is_telling(all: &[Entry], kept: &[Entry]) -> bool {
    let is_untouched = !all.is_empty() && kept.len() == all.len() && !all.iter().any(has_args);
    // Calls that lost all their arguments to rules, such as a search and an answer, could have been about anything.
    let is_whole =
        |call: &Entry| all.binary_search_by_key(&call.position, |it| it.position).is_ok_and(|at| !has_args(&all[at]));
    let has_steps = kept.iter().any(|call| call.name != kept[0].name) && kept.iter().any(is_whole);
    is_untouched || has_steps || kept.iter().any(has_args)
}

impl<'r> Reduced<'r> {
    /// Applies the rules to each run of `subject`.
    pub fn new(subject: &'r Subject<'r>, applier: &mut Applier, hasher: &Hasher) -> Self {
        let mut reduced =
            Self { subject, runs: Vec::new(), is_telling: false, lacks_results: false, breaks_rule: false };
        for run in &subject.runs {
            let applied = applier.apply(run.case, run.calls.clone(), Some(hasher), Lookup::Recorded);
            reduced.lacks_results |= applied.lacks_results;
            reduced.breaks_rule |= !applier.breaches(run.case, &run.calls).is_empty();
            reduced.is_telling |= is_telling(&run.calls, &applied.calls);
            reduced.runs.push(run.with_calls(applied.calls));
        }
        reduced
    }

    /// The number of calls that are compared.
    pub fn compared(&self) -> usize {
        count_calls(&self.runs)
    }

    /// The number of calls that the rules leave out.
    pub fn left_out(&self) -> usize {
        count_calls(&self.subject.runs) - self.compared()
    }

    fn has_args(&self, args: &Args) -> bool {
        self.runs.iter().flat_map(|run| &run.calls).any(|call| call.args == *args)
    }
}

/// Some names for a message.
pub fn listed(mut names: Vec<&str>) -> String {
    names.dedup();
    first_few(names, MOST_LISTED)
}

/// The names of the subjects that pass a test, if any does.
fn those(subjects: &[&Reduced], test: impl Fn(&Reduced) -> bool) -> Option<String> {
    let names = Vec::from_iter(subjects.iter().filter(|it| test(it)).map(|it| it.subject.name()));
    (!names.is_empty()).then(|| listed(names))
}

/// Why the `selected` subjects cannot be stored under `book`, if they cannot.
pub fn refusal(request: &Request, book: &Rulebook, all: &[Reduced], selected: &[&Reduced]) -> Option<Refusal> {
    let compared: usize = all.iter().map(Reduced::compared).sum();
    let calls = compared + all.iter().map(Reduced::left_out).sum::<usize>();
    let telling = all.iter().filter(|it| it.is_telling).count();
    let with_calls = all.iter().filter(|it| count_calls(&it.subject.runs) > 0).count();
    // Rules that a person wrote or kept are theirs to weigh, unless they leave nothing at all.
    let checks_nothing = match request.listing.rules {
        None => {
            let is_mere_ending = with_calls >= CASES_FOR_EACH_TELLING
                && calls > CALLS_FOR_EACH_ENDING * compared
                && is_one_constant_call(all);
            telling * CASES_FOR_EACH_TELLING < with_calls || is_mere_ending
        }
        Some(_) => calls > 0 && compared == 0 && !book.has_expectations() && !request.folder.has_calls(),
    };
    let cause = if checks_nothing {
        let by_name = if compared == 0 || all.iter().any(|it| has_any_args(&it.runs)) { "" } else { ", by name alone" };
        format!(
            "the rules would leave next to nothing to compare ({compared} of {calls} calls{by_name}), so any run would pass. \
             For an agent whose runs all differ, use tg-drift"
        )
    } else if let Some(cases) = those(selected, |it| it.has_args(&Args::Gone)) {
        format!("the rules look into arguments, and only fingerprints are left in {cases}; give the dump")
    } else {
        let cases = those(selected, |it| it.lacks_results)?;
        format!("a from rule needs results, which are missing in {cases}; give the dump, or use tg-reduce --results")
    };
    Some(Refusal(cause))
}

/// What the user should know of the subjects that are `written`.
pub fn warnings(written: &[&Reduced], folder_has_calls: bool) -> Vec<String> {
    let compared: usize = written.iter().map(|it| it.compared()).sum();
    let left_out: usize = written.iter().map(|it| it.left_out()).sum();
    let mut warnings = Vec::new();
    if left_out > compared {
        warnings.push(format!("the rules leave out most calls; read {RULES_FILE}, and watch the rest with tg-drift"));
    } else if compared == 0 && !written.is_empty() && !folder_has_calls {
        warnings.push(
            "no run has a call; if tools were called, see with tg-reduce --explain why they are not found".into(),
        );
    }
    let mut warn = |what: &str, test: fn(&Reduced) -> bool| {
        warnings.extend(those(written, test).map(|cases| format!("in {cases}: {what}")));
    };
    warn("no call is left to compare, so only a new call or an expectation can fail", |it| {
        it.compared() == 0 && it.left_out() > 0
    });
    warn("every run failed, and is stored all the same", |it| it.runs.iter().any(Outline::went_wrong));
    warn("a run failed, and is not stored", |it| it.subject.omits_failed);
    warn("the rules drop every argument, so only names and order are compared", |it| {
        it.compared() > 0 && has_any_args(&it.subject.runs) && !has_any_args(&it.runs) && it.left_out() == 0
    });
    warn("a run does not meet an expectation, so tg-diff will not pass it", |it| it.breaks_rule);
    warn("some arguments are unknown, so tg-diff can say no more than unverified", |it| it.has_args(&Args::Unknown));
    warnings
}
