//! JUnit XML. A hold is an `error` and a change is a `failure`, so that CI keeps them apart.

use super::escape::xml;
use crate::error::Outcome;
use std::io::{self, Write};

/// One run.
pub struct Case {
    pub name: String,
    pub outcome: Outcome,
    pub message: String,
    pub details: Vec<String>,
}

/// Writes a suite. A `shortfall` of runs is a case of its own, since an empty suite shows as green.
pub fn write(out: &mut dyn Write, suite: &str, mut cases: Vec<Case>, shortfall: Option<&str>) -> io::Result<()> {
    cases.extend(shortfall.map(|message| Case {
        name: "--min-runs".into(),
        outcome: Outcome::Hold,
        message: message.into(),
        details: Vec::new(),
    }));
    let count = |outcome| cases.iter().filter(|case| case.outcome == outcome).count();
    let counts = format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\"",
        cases.len(),
        count(Outcome::Changed),
        count(Outcome::Hold)
    );
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites {counts}>\n  <testsuite name=\"{suite}\" {counts}>"
    )?;
    for case in &cases {
        write!(out, "    <testcase classname=\"{suite}\" name=\"{}\"", xml(&case.name))?;
        if case.outcome == Outcome::Pass {
            writeln!(out, "/>")?;
            continue;
        }
        let element = if case.outcome == Outcome::Changed { "failure" } else { "error" };
        let details: Vec<String> = case.details.iter().map(|line| xml(line)).collect();
        writeln!(
            out,
            ">\n      <{element} message=\"{}\">{}</{element}>\n    </testcase>",
            xml(&case.message),
            details.join("\n")
        )?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}
