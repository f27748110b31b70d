//! `tg-gate`.

use super::console::Console;
use super::flags::{Common, Judging};
use super::{Tool, inputs, output, stale};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::{DEFAULT_MAX_RESULT_BYTES, Policy};
use crate::gate::{self, Intake, Plan, pass_rows};
use crate::input::Inputs;
use crate::report::{GateReport, Report, shortfall, write_ndjson};
use crate::run::manifest::Manifest;
use crate::run::{Keep, Loader};
use clap::Parser;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  tg-reduce dump.jsonl | tg-gate
  tg-reduce dump.jsonl | tg-gate --plan plan.json --emitted <(tg-reduce local.jsonl)
  tg-gate --expect expected.ndjson --ack ack.json --wait 30s
  tg-reduce dump.jsonl | tg-gate --emitted local.ndjson --pass | tg-diff golden.ndjson

Exit status:
  0  every run is ready
  1  a ready run is unhealthy (--health)
  2  a run is held, or there are too few
  3  bad usage or unusable input";

/// Hold each run until its trace is complete enough to judge, and say whose edit is next
#[derive(Parser)]
#[command(group = clap::ArgGroup::new("proof").multiple(true))]
#[command(name = "tg-gate", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Gate {
    /// Rows from tg-reduce or tg-fp [default: standard input, unless --ack is given]
    rows: Vec<PathBuf>,
    /// Judge this run alone
    #[arg(long, value_name = "ID")]
    run: Option<String>,
    /// The tools that each run must call: rows of run_id and tool; no run_id means every run
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// Hold a run that calls a tool more often than planned
    #[arg(long, requires = "plan")]
    exact_counts: bool,
    /// The tools that exist; a plan that names another is held
    #[arg(long, value_name = "FILE", requires = "plan")]
    catalog: Option<PathBuf>,
    /// Rows of the local tracer's log; every call in it must have been exported
    #[arg(long, value_name = "FILE", group = "proof")]
    emitted: Option<PathBuf>,
    /// Manifests from tg-fp --manifest; every id in them must be acknowledged
    #[arg(long, value_name = "MANIFEST", group = "proof")]
    expect: Option<PathBuf>,
    /// The collector's {"accepted_ids":[…]} [default: the ids in the rows of its dump]
    #[arg(long, value_name = "FILE", requires = "expect")]
    ack: Option<PathBuf>,
    /// Keep reading, or rereading the ack, until every expected id is in; hold after this long
    #[arg(long, value_name = "TIME", value_parser = duration, requires = "proof")]
    wait: Option<Duration>,
    /// Write the rows of ready runs instead of receipts, and a gap for each held run
    #[arg(long, conflicts_with = "format")]
    pass: bool,
    /// Store the receipts too
    #[arg(long, value_name = "FILE")]
    receipts: Option<PathBuf>,
    /// Store the health of ready runs: failed calls, and arguments other than expected
    #[arg(long, value_name = "FILE")]
    health: Option<PathBuf>,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    common: Common,
}

fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| "expected a time such as 30s, 500ms or 2m".into())
}

fn file(path: &PathBuf) -> Inputs {
    Inputs::new(&[path])
}

impl Tool for Gate {
    fn common(&self) -> &Common {
        &self.common
    }

    fn prepare() -> Result<()> {
        stale::remove_outputs(&["--receipts", "--health"])
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let has_rows = self.ack.is_none() || !self.rows.is_empty();
        inputs::check_one_stdin(
            has_rows.then_some(&self.rows),
            [&self.plan, &self.catalog, &self.emitted, &self.expect, &self.ack],
        )?;
        if !has_rows && (self.pass || self.plan.is_some() || self.emitted.is_some()) {
            return Err(Error::new(
                "--pass, --plan and --emitted need rows: with --ack, name them, or - for standard input",
            ));
        }
        if self.receipts.is_some() && self.receipts == self.health {
            return Err(Error::new("--receipts and --health name the same file"));
        }
        let rows = has_rows.then(|| inputs::open(&self.rows, "rows from tg-reduce")).transpose()?;
        let (policy, warn) =
            (Arc::new(Policy::new(None, DEFAULT_MAX_RESULT_BYTES)?), &|message: &str| console.warn(message));
        let gate = self.gate(has_rows, &policy, console)?;
        let (mut intake, progress) =
            (Intake::new(&gate, &policy, self.pass, warn), rows.as_ref().map(|rows| console.progress(rows, false)));
        let judged = match self.wait {
            Some(patience) => intake.judge_live(rows, self.ack.clone(), patience)?,
            None => intake.judge(rows, self.ack.clone()),
        };
        drop(progress);
        if gate.emitted.iter().chain([&judged.all]).any(|rows| rows.outcome == Outcome::Unusable) {
            return Ok(Outcome::Unusable.exit_status());
        }
        let health = if self.health.is_some() { gate.health(&judged, &policy)? } else { Vec::new() };
        let runs = judged.receipts.len();
        let shortfall = shortfall(runs, self.judging.min_runs).or_else(|| judged.all.loss_without_runs(runs));
        let status =
            self.write(&GateReport { gate: &gate, judged: &judged, health: &health, shortfall }, intake, console);
        // Freeing millions of records one by one takes longer than judging them.
        std::mem::forget(judged);
        status.inspect_err(|_| _ = Self::prepare())
    }
}

impl Gate {
    fn write(&self, report: &GateReport, intake: Intake, console: &Console) -> Result<u8> {
        self.health
            .iter()
            .try_for_each(|path| output::write_whole(path, |out| write_ndjson(out, report.health, |health| health)))?;
        self.receipts.iter().try_for_each(|path| output::write_whole(path, |out| report.ndjson(out)))?;
        if !self.pass {
            return output::report(report, output::format_or_default(self.judging.format), console);
        }
        let written =
            pass_rows(report.judged, intake.into_copy()?, report.shortfall.is_some(), &mut output::stdout()?)?;
        console.note(&report.counts());
        output::status(report.outcome(), written)
    }

    fn gate(&self, has_rows: bool, policy: &Policy, console: &Console) -> Result<gate::Gate> {
        let leniency = self.judging.leniency()?;
        let mut emitted = self
            .emitted
            .as_ref()
            .map(|log| Loader::load(file(log), policy, Keep::default(), &|message| console.warn(message)));
        emitted.iter_mut().for_each(|log| _ = leniency.drop_attempts(log));
        Ok(gate::Gate {
            plan: self
                .plan
                .as_ref()
                .map(|plan| Plan::read(file(plan), self.catalog.as_ref().map(file), self.exact_counts))
                .transpose()?,
            manifests: self.expect.as_ref().map(|manifests| Manifest::read_all(file(manifests))).transpose()?,
            only: self.run.as_deref().map(Into::into),
            emitted,
            leniency,
            has_rows,
        })
    }
}
