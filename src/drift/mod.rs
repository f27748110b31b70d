//! Do two sets of runs differ by more than the runs of one set do?
//!
//! ```text
//! runs → trials → questions and answers → measures → statistic → effects → shifts → causes
//! ```
//!
//! The chance of any false shift is at most `alpha`. Nothing passes on nothing, and the result depends
//! on neither threads nor the order of rows.

mod cause;
mod census;
mod cost;
mod effect;
mod figures;
mod flaky;
mod hidden;
mod intake;
mod question;
mod sheet;
mod shift;
mod statistic;
mod summary;
#[cfg(test)]
mod tests;
mod trial;
mod words;

pub use cost::{Cost, Unit};
pub use flaky::{Disagreement, Flaky};
pub use intake::Intake;
pub use shift::{Kind, Shift, Side};
pub use summary::{Counts, Doubt, Summary, Verdict};

use crate::parallel;
use census::Census;
use effect::Effect;
use sheet::Measure;
use statistic::Tested;
use trial::{Arguments, BASELINE, CANDIDATE, Case, Sample};

/// A difference with a `p` of up to this many times `alpha` is worth a mention.
const NEAR_MISS: f64 = 10.0;
/// The unpaired cases that are named for a side.
const MOST_UNPAIRED_NAMED: usize = 8;

/// What the user asks of a comparison.
pub struct Settings {
    /// The most that the chance of any false shift may be.
    pub alpha: f64,
    /// None for the default, which also keeps small shifts in rare things.
    pub min_shift: Option<f64>,
    /// The share of a side's runs that may be left out.
    pub tolerated: f64,
    pub has_oracle: bool,
    pub shows_values: bool,
}

/// All that `tg-drift` reports.
pub struct Comparison {
    /// One for each cause, the strongest first.
    pub shifts: Vec<Shift>,
    pub costs: Vec<Cost>,
    pub flaky: Vec<Flaky>,
    pub summary: Summary,
    pub shows_values: bool,
}

/// Compares the candidate's runs with the baseline's.
pub fn compare(samples: [&Sample; 2], settings: &Settings) -> Comparison {
    let all = Case::all(samples.map(|sample| &sample.trials[..]));
    let [mut baseline, mut candidate] = [BASELINE, CANDIDATE].map(|side| count(samples[side], &all, side, settings));
    let cases: Vec<Case> = all.into_iter().filter(Case::is_paired).collect();
    let sizes: Vec<[usize; 2]> = cases.iter().map(|case| case.sizes).collect();
    [baseline.hidden_tools, candidate.hidden_tools] = hidden::hidden_tools(&cases);

    let census = Census::take(&cases);
    let strata = parallel::map(&cases, |case| sheet::stratum(case, &census));
    let results = statistic::test(strata, settings.alpha);
    let significant = results.measures.partition_point(|tested| tested.p <= settings.alpha);
    let found = spell_out(&results.measures[..significant], &cases, settings);
    let causes = cause::fold(found.clone()).len();
    let shifts = causes_that_matter(found, settings);

    let mut summary = Summary {
        verdict: Verdict::Shifted,
        reason: None,
        alpha: settings.alpha,
        shifts: shifts.len(),
        small_shifts: causes.saturating_sub(shifts.len()),
        cases: cases.len(),
        baseline,
        candidate,
        measures: results.measures.len(),
        untested_measures: results.untested,
        trials_needed: None,
        could_miss: None,
        closest: None,
    };
    if shifts.is_empty() {
        if statistic::least_p(&sizes) > settings.alpha {
            summary.trials_needed = Some(statistic::trials_needed(cases.len(), settings.alpha));
        } else {
            let detectable = statistic::detectable_shift(&sizes, results.threshold, settings.alpha);
            let reportable = settings.min_shift.unwrap_or(shift::DEFAULT_MIN_SHIFT);
            summary.could_miss = Some(figures::rounded(detectable.max(reportable)));
        }
        let rest = &results.measures[significant..];
        let near = &rest[..rest.partition_point(|tested| tested.p <= (NEAR_MISS * settings.alpha).min(0.25))];
        summary.closest = causes_that_matter(spell_out(near, &cases, settings), settings).into_iter().next();
        summary.reason = doubt(&summary, settings);
        summary.verdict = if summary.reason.is_some() { Verdict::Unverified } else { Verdict::Steady };
    }
    Comparison {
        shifts,
        costs: cost::costs(&cases),
        flaky: flaky::flaky_cases(&cases),
        summary,
        shows_values: settings.shows_values,
    }
}

fn spell_out(tested: &[Tested<Measure>], cases: &[Case], settings: &Settings) -> Vec<Shift> {
    let measures: Vec<Measure> = tested.iter().map(|tested| tested.measure).collect();
    let effects = Effect::find(cases, &measures);
    let worst_cases =
        measures.iter().zip(&effects).filter_map(|(measure, effect)| Some((measure, effect.most_affected().first()?)));
    let examples = worst_cases
        .flat_map(|(measure, worst)| worst.examples.into_iter().flatten().map(|example| (measure.question, example)));
    let glossary = words::Glossary::new(examples);
    let shift = |(tested, effect)| Shift::new(tested, effect, &glossary, settings.shows_values);
    tested.iter().zip(&effects).filter_map(shift).collect()
}

fn causes_that_matter(mut shifts: Vec<Shift>, settings: &Settings) -> Vec<Shift> {
    shifts.retain(|shift| shift.matters(settings.min_shift));
    cause::fold(shifts)
}

fn count(sample: &Sample, cases: &[Case], side: usize, settings: &Settings) -> Counts {
    let mut counts = Counts {
        incomplete: sample.incomplete.values().sum(),
        findings: sample.incomplete.clone(),
        shortfall: sample.shortfall.clone(),
        ..Counts::default()
    };
    for case in cases.iter().filter(|case| case.sizes[side] > 0) {
        if !case.is_paired() {
            counts.unpaired += case.sizes[side];
            if !case.name.is_empty() && counts.unpaired_cases.len() < MOST_UNPAIRED_NAMED {
                counts.unpaired_cases.push(case.name.into());
            }
            continue;
        }
        for trial in case.side(side) {
            counts.runs += 1;
            counts.no_oracle_entry += usize::from(settings.has_oracle && trial.has_passed.is_none());
            counts.calls += trial.steps.len();
            counts.unknown_args +=
                trial.steps.iter().filter(|step| matches!(step.arguments, Arguments::Unknown)).count();
        }
    }
    counts
}

/// Why the lack of a shift does not mean `steady`.
fn doubt(summary: &Summary, settings: &Settings) -> Option<Doubt> {
    let Summary { baseline, candidate, .. } = summary;
    let is_untolerated = |share: fn(&Counts) -> f64| share(baseline).max(share(candidate)) > settings.tolerated;
    if summary.cases == 0 {
        Some(Doubt::NothingPaired)
    } else if summary.trials_needed.is_some() {
        Some(Doubt::TooFewRuns)
    } else if baseline.shortfall.is_some() || candidate.shortfall.is_some() {
        Some(Doubt::RunsMissing)
    } else if baseline.calls + candidate.calls == 0 && !settings.has_oracle {
        Some(Doubt::NoCalls)
    } else if is_untolerated(Counts::share_left_out) {
        Some(Doubt::RunsLeftOut)
    } else if is_untolerated(|counts| counts.no_oracle_entry as f64 / counts.runs as f64) {
        Some(Doubt::NoOracleEntry)
    } else if !baseline.hidden_tools.is_empty() || !candidate.hidden_tools.is_empty() {
        Some(Doubt::UnknownArgs)
    } else {
        None
    }
}
