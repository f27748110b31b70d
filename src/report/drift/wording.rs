//! The comparison in plain sentences, which every report for people shares.
//!
//! Users' text enters a sentence only through the [`Markup`] of the report that asks for it.

use crate::drift::{Comparison, Cost, Counts, Disagreement, Doubt, Flaky, Kind, Shift, Side, Summary, Unit, Verdict};
use crate::report::Markup;
use crate::text::{and_more, first_few, plural};

/// The names in one list.
const MOST_NAMED: usize = 3;
/// A cost that moved by less than this share reads as unchanged.
const NOTABLE_COST: f64 = 0.1;

/// What moved, in one line.
pub fn sentence(shift: &Shift, markup: Markup) -> String {
    let what = predicate(shift, markup);
    if shift.name.is_empty() { what } else { format!("{}: {what}", markup.quote(&shift.name)) }
}

/// What moved, without the name of its tool.
pub fn predicate(shift: &Shift, markup: Markup) -> String {
    let [old, new] = figures(shift.measure, [shift.baseline, shift.candidate]);
    let path = if shift.path == "." { "its input".into() } else { markup.quote(&shift.path) };
    let other = markup.quote(&shift.other);
    let value = shift.value.as_deref().map(|value| markup.quote(value));
    match shift.measure {
        Kind::Passed => format!("{old} of runs passed, now {new}"),
        Kind::RunFailed => format!("{old} of runs ended in an error, now {new}"),
        Kind::Called => format!("called in {old} of runs, now {new}"),
        Kind::Count => format!("called {old} times a run, now {new}"),
        Kind::ToolSet => format!("cases use other tools: runs match {old} within a side, {new} across"),
        Kind::Sequence => format!("calls come in another order: runs match {old} within a side, {new} across"),
        Kind::Failed => format!("failed in {old} of calls, now {new}"),
        Kind::Paused => format!("left waiting for approval in {old} of calls, now {new}"),
        Kind::Agent => format!("called by {other} in {old} of calls, now {new}"),
        Kind::Before => format!("came before {other} in {old} of runs with both, now {new}"),
        Kind::Argument => format!("given {path} in {old} of calls, now {new}"),
        Kind::Values => format!("{path} has other values: runs match {old} within a side, {new} across"),
        Kind::Value => match value {
            Some(value) => format!("{path} was {value} in {old} of calls, now {new}"),
            None => format!("{path} had a certain value in {old} of calls, now {new}"),
        },
        Kind::Magnitude => match value {
            Some(value) => format!("{path} was between {value} in {old} of calls, now {new}"),
            None => format!("{path} had a certain order of magnitude in {old} of calls, now {new}"),
        },
        Kind::FirstWords => match value {
            Some(value) => format!("{path} started with \"{value}\" in {old} of calls, now {new}"),
            None => format!("{path} started with certain words in {old} of calls, now {new}"),
        },
    }
}

/// Both figures, with digits enough to tell them apart. A share shows as 0% or 100% only if it is.
pub fn figures(measure: Kind, both: [f64; 2]) -> [String; 2] {
    let (scale, unit, least_digits) = if measure == Kind::Count { (1.0, "", 1) } else { (100.0, "%", 0) };
    let spell = |figure: f64, digits: usize| {
        let is_whole = figure == 0.0 || figure == 1.0;
        format!("{:.*}{unit}", if is_whole { 0 } else { digits }, figure * scale)
    };
    let is_clear = |digits: &usize| {
        let step = 10f64.powi(*digits as i32) * scale;
        let mut marks = [0.0, 1.0, both[0], both[1]];
        marks.sort_by(f64::total_cmp);
        marks.windows(2).all(|pair| pair[0] == pair[1] || (pair[0] * step).round() != (pair[1] * step).round())
    };
    let digits = (least_digits..4).find(is_clear).unwrap_or(4);
    both.map(|figure| spell(figure, digits))
}

/// What belongs under a shift's line.
pub fn asides(shift: &Shift, markup: Markup) -> Vec<String> {
    let mut asides = Vec::new();
    if let (Some(old), Some(new)) = (&shift.baseline_value, &shift.value) {
        asides.push(format!("for example {}, now {}", markup.quote(old), markup.quote(new)));
    }
    for also in shift.also.iter().take(MOST_NAMED) {
        let told = if also.name == shift.name { predicate(also, markup) } else { sentence(also, markup) };
        asides.push(format!("also: {told}"));
    }
    if shift.also.len() > MOST_NAMED {
        asides.push(format!("and {} more like these", shift.also.len() - MOST_NAMED));
    }
    asides
}

/// Where a shift shows, unless the runs have no cases.
pub fn whereabouts(shift: &Shift, markup: Markup) -> Option<String> {
    let names: Vec<String> = shift.cases.iter().take(MOST_NAMED).map(|case| markup.quote(&case.case)).collect();
    let unnamed = shift.affected_cases.saturating_sub(names.len());
    (!names.is_empty()).then(|| format!("in {}", and_more(names.join(", "), unnamed)))
}

/// The warning beside a shift that lost spans could explain.
pub fn loss_warning(shift: &Shift) -> Option<&'static str> {
    Some(match shift.may_be_loss? {
        Side::Baseline => "the baseline's runs are not known to be complete: lost spans would look the same",
        Side::Candidate => "the candidate's runs are not known to be complete: lost spans would look the same",
    })
}

/// The verdict's own sentence.
pub fn headline(summary: &Summary) -> String {
    let Some(doubt) = summary.reason else {
        return match summary.verdict {
            Verdict::Shifted => format!("{} beyond the agent's own noise", plural(summary.shifts, "change")),
            _ if summary.small_shifts > 0 => "nothing moved by enough to matter".into(),
            _ => "nothing moved by more than the agent's own noise".into(),
        };
    };
    let why = match doubt {
        Doubt::NothingPaired => "no case has a complete run on both sides",
        Doubt::TooFewRuns => "too few runs to tell a change from noise",
        Doubt::RunsMissing => "no change was seen, but runs may be missing",
        Doubt::NoCalls => "no run made a tool call, so there was nothing to compare",
        Doubt::RunsLeftOut => "no change was seen, but some runs were left out",
        Doubt::NoOracleEntry => "no change was seen, but the oracle does not list every run",
        Doubt::UnknownArgs => "no change was seen, but some arguments were recorded on one side only",
    };
    why.into()
}

/// What was compared.
pub fn extent(summary: &Summary) -> String {
    let baseline = plural(summary.baseline.runs, "baseline run");
    let candidate = plural(summary.candidate.runs, "candidate run");
    format!("{}, {baseline}, {candidate}", plural(summary.cases, "case"))
}

/// What the verdict does not cover, and what to do about it.
pub fn remarks(comparison: &Comparison, markup: Markup) -> Vec<String> {
    let summary = &comparison.summary;
    let mut remarks = Vec::new();
    for (side, counts) in [("baseline", &summary.baseline), ("candidate", &summary.candidate)] {
        remarks.extend(left_out(side, counts, markup));
    }
    remarks.extend(advice(summary));
    let has_value = |shift: &Shift| {
        matches!(shift.measure, Kind::Values | Kind::Value | Kind::FirstWords | Kind::Magnitude) && shift.path != "."
    };
    if !comparison.shows_values && comparison.shifts.iter().any(has_value) {
        remarks.push("Values are hidden; --show-values shows them.".into());
    }
    if let Some(closest) = &summary.closest {
        let chance = (closest.p * 100.0).max(0.1);
        let told = sentence(closest, markup);
        remarks.push(format!("Closest: {told}. Noise does as much {chance:.1}% of the time; more trials would tell."));
    }
    match summary.could_miss {
        Some(1.0) => remarks.push("With so few runs, any shift in a noisy behaviour could have been missed.".into()),
        Some(share) => remarks.push(format!(
            "A shift of under {:.0} points in the share of runs that call a tool could have been missed.",
            (share * 100.0).ceil()
        )),
        None => {}
    }
    if summary.small_shifts > 0 {
        remarks.push(format!("Too small to matter: {}; see --min-shift 0.", plural(summary.small_shifts, "shift")));
    }
    if summary.untested_measures > 0 {
        remarks.push(format!("Not tested: the {} with the least data.", plural(summary.untested_measures, "measure")));
    }
    remarks
}

fn left_out(side: &str, counts: &Counts, markup: Markup) -> Vec<String> {
    let runs = |count: usize| plural(count, &format!("{side} run"));
    let mut remarks = Vec::from_iter(counts.shortfall.as_ref().map(|why| format!("In the {side}: {why}.")));
    if counts.incomplete > 0 {
        let reasons = first_few(counts.findings.keys(), MOST_NAMED);
        remarks.push(format!("Left out as incomplete: {} ({reasons}); see tg-gate.", runs(counts.incomplete)));
    }
    if counts.unpaired > 0 {
        let mut cases: Vec<String> =
            counts.unpaired_cases.iter().take(MOST_NAMED).map(|case| markup.quote(case)).collect();
        cases.extend((counts.unpaired_cases.len() > MOST_NAMED).then(|| "…".into()));
        let cases = if cases.is_empty() { "no case".into() } else { cases.join(", ") };
        remarks
            .push(format!("Left out, with no run to compare on the other side: {} ({cases}).", runs(counts.unpaired)));
    }
    if counts.no_oracle_entry > 0 {
        remarks.push(format!("Not in the oracle: {}.", runs(counts.no_oracle_entry)));
    }
    if !counts.hidden_tools.is_empty() {
        let tools = first_few(counts.hidden_tools.iter().map(|tool| markup.quote(tool)), counts.hidden_tools.len());
        remarks.push(format!("The {side} lacks the arguments of {tools}."));
    }
    if counts.unknown_args > 0 {
        let calls = plural(counts.calls, &format!("{side} call"));
        remarks.push(format!("Arguments unknown, so not compared: {} of {calls}.", counts.unknown_args));
    }
    remarks
}

fn advice(summary: &Summary) -> Option<String> {
    let [baseline, candidate] = [&summary.baseline, &summary.candidate];
    Some(match summary.reason? {
        Doubt::NothingPaired if baseline.unpaired > 0 && candidate.unpaired > 0 => {
            "Name what the runs share on both sides, as in tg-reduce --case .name.".into()
        }
        Doubt::NothingPaired => "Each side needs complete runs. Look at them with tg-show.".into(),
        Doubt::TooFewRuns => {
            let trials = plural(summary.trials_needed?, "trial");
            format!("{trials} of each case on each side would do, for a plain change. More cases help too.")
        }
        Doubt::RunsMissing => "Check that the whole suite ran, and that every file was given.".into(),
        Doubt::NoCalls => "Check with tg-show that the calls were recorded.".into(),
        Doubt::RunsLeftOut => {
            let share = (baseline.share_left_out().max(candidate.share_left_out()) * 100.0).ceil() / 100.0;
            format!("Record them again, or accept the gap with --tolerate {share}.")
        }
        Doubt::NoOracleEntry => "Add them to the oracle, or accept the gap with --tolerate.".into(),
        Doubt::UnknownArgs => "Record arguments on both sides, or compare without them by --match-args ignore.".into(),
    })
}

/// What a cost counts.
pub fn unit(cost: &Cost) -> &'static str {
    match cost.measure {
        Unit::Calls => "calls",
        Unit::ModelRequests => "model requests",
        Unit::InputTokens => "input tokens",
        Unit::OutputTokens => "output tokens",
        Unit::Seconds => "seconds",
    }
}

/// A cost to about three digits.
pub fn amount(figure: f64) -> String {
    let digits = [100.0, 1.0, 0.1].iter().take_while(|limit| 0.0 < figure && figure < **limit).count();
    format!("{figure:.digits$}")
}

/// How far a cost moved, if that is worth saying.
pub fn change(cost: &Cost) -> Option<String> {
    let ratio = cost.candidate / cost.baseline;
    if !ratio.is_finite() || (ratio - 1.0).abs() < NOTABLE_COST {
        return None;
    }
    Some(if ratio >= 2.0 { format!("×{ratio:.1}") } else { format!("{:+.0}%", (ratio - 1.0) * 100.0) })
}

/// One cost of a run.
pub fn cost(cost: &Cost) -> String {
    let change = change(cost).map_or(String::new(), |change| format!(" ({change})"));
    format!("{} {}, now {}{change}", amount(cost.baseline), unit(cost), amount(cost.candidate))
}

/// How a flaky case varies.
pub fn disagreement(flaky: &Flaky) -> String {
    let what = match flaky.differs_in {
        Disagreement::Outcome => "end the same way",
        Disagreement::Calls => "make the same calls",
        Disagreement::Order => "keep the same order",
    };
    match flaky.agreeing {
        1 => format!("no two of {} trials {what}", flaky.trials),
        agreeing => format!("{agreeing} of {} trials {what}", flaky.trials),
    }
}
