//! The page of `tg-drift`: a chart for each shift, case by case, with a run of each side.

use super::page::{Page, plain_text};
use crate::drift::{Comparison, Cost, Kind, Shift};
use crate::report::drift::wording;
use crate::report::{Markup, Report};
use serde_json::{Value, json};
use std::io::{self, Write};

/// Writes the page.
pub fn write(comparison: &Comparison, out: &mut dyn Write) -> io::Result<()> {
    let flaky = comparison.flaky.iter().map(|flaky| json!({"case": flaky.case, "text": wording::disagreement(flaky)}));
    let data = json!({
        "verdict": comparison.summary.verdict,
        "status": comparison.outcome().exit_status(),
        "headline": wording::headline(&comparison.summary),
        "extent": wording::extent(&comparison.summary),
        "remarks": wording::remarks(comparison, Markup::Text),
        "shifts": Value::from_iter(comparison.shifts.iter().map(shift)),
        "costs": Value::from_iter(comparison.costs.iter().map(cost)),
        "flaky": Value::from_iter(flaky),
    });
    let script = include_str!("assets/drift.js");
    Page { tool: "tg-drift", script, data: &data, fallback: plain_text(comparison)? }.write(out)
}

fn shift(shift: &Shift) -> Value {
    let pair = |label: &str, figures: [f64; 2]| json!({"label": label, "figures": figures, "texts": wording::figures(shift.measure, figures)});
    let cases = shift.cases.iter().map(|case| pair(&case.case, [case.baseline, case.candidate]));
    json!({
        "tool": shift.name,
        "text": wording::predicate(shift, Markup::Text),
        "warning": wording::loss_warning(shift),
        "asides": wording::asides(shift, Markup::Text),
        "p": shift.p,
        "isCount": shift.measure == Kind::Count,
        "overall": pair("all cases", [shift.baseline, shift.candidate]),
        "cases": Value::from_iter(cases),
        "affected": shift.affected_cases,
        "runs": shift.contrast,
    })
}

fn cost(cost: &Cost) -> Value {
    let figures = [cost.baseline, cost.candidate];
    json!({
        "label": wording::unit(cost),
        "figures": figures,
        "texts": figures.map(wording::amount),
        "change": wording::change(cost),
    })
}
