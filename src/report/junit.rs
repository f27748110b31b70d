//! JUnit XML. A hold is an `error` and a change is a `failure`, so that CI keeps them apart.
//!
//! CI follows a test by its name, so the results that share a name are one test, with the worst outcome.

use super::grouped;
use crate::error::Outcome;
use crate::text::xml;
use std::io::{self, Write};
use std::time::Duration;

/// One result, such as that of a run.
pub struct TestCase {
    pub name: String,
    pub outcome: Outcome,
    pub message: String,
    pub details: Vec<String>,
    pub time: Option<Duration>,
}

/// Writes a suite. A `shortfall` of runs is a case of its own, since an empty suite shows as green.
pub fn write(out: &mut dyn Write, suite: &str, mut cases: Vec<TestCase>, shortfall: Option<&str>) -> io::Result<()> {
    cases.extend(shortfall.map(|message| TestCase {
        name: "--min-runs".into(),
        outcome: Outcome::Hold,
        message: message.into(),
        details: Vec::new(),
        time: None,
    }));
    let cases: Vec<TestCase> = grouped(cases, |case| case.name.clone()).into_iter().filter_map(merge).collect();
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let failures = count(Outcome::Changed);
    let errors = cases.len() - failures - count(Outcome::Pass);
    let time = time_attribute(total_time(&cases));
    let totals = format!("tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\"{time}", cases.len());
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>")?;
    writeln!(out, "<testsuites {totals}>\n  <testsuite name=\"{suite}\" {totals}>")?;
    for case in &cases {
        write_case(out, suite, case)?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

fn merge(trials: Vec<TestCase>) -> Option<TestCase> {
    let worst = trials.iter().map(|trial| trial.outcome).max()?;
    let worst_count = trials.iter().filter(|trial| trial.outcome == worst).count();
    let share = if trials.len() > 1 { format!(" ({worst_count} of {} runs)", trials.len()) } else { String::new() };
    let time = total_time(&trials);
    let example = trials.into_iter().find(|trial| trial.outcome == worst)?;
    Some(TestCase { message: example.message + &share, time, ..example })
}

fn total_time(cases: &[TestCase]) -> Option<Duration> {
    cases.iter().filter_map(|case| case.time).reduce(Duration::saturating_add)
}

fn time_attribute(time: Option<Duration>) -> String {
    time.map(|time| format!(" time=\"{:.3}\"", time.as_secs_f64())).unwrap_or_default()
}

fn write_case(out: &mut dyn Write, suite: &str, case: &TestCase) -> io::Result<()> {
    write!(out, "    <testcase classname=\"{suite}\" name=\"{}\"{}", xml(&case.name), time_attribute(case.time))?;
    let element = match case.outcome {
        Outcome::Pass => return writeln!(out, "/>"),
        Outcome::Changed => "failure",
        Outcome::Hold | Outcome::Unusable => "error",
    };
    let details: Vec<String> = case.details.iter().map(|line| xml(line)).collect();
    writeln!(out, ">\n      <{element} message=\"{}\">{}</{element}>", xml(&case.message), details.join("\n"))?;
    writeln!(out, "    </testcase>")
}
