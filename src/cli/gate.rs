//! `tg-gate`.

use super::console::Console;
use super::flags::{Common, Judging};
use super::inputs::{self, FileId};
use super::own_file::OwnFile;
use super::{Tool, output};
use crate::error::{Error, Outcome, Result};
use crate::evidence::Shortfall;
use crate::fingerprint::Policy;
use crate::gate::{self, Intake, Patience, Plan, pass_rows};
use crate::report::{GateReport, Report, write_ndjson};
use crate::run::Keep;
use crate::run::manifest::Manifest;
use clap::Parser;
use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

const EXAMPLES: &str = "\
Examples:
  tg-gate dump.jsonl
  tg-gate dump.jsonl --plan plan.json --emitted local.jsonl
  tg-gate --expect expected.ndjson --ack ack.json --wait 30s
  tg-gate dump.jsonl --emitted local.jsonl --pass | tg-diff golden/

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
    /// Dumps, or rows from tg-reduce or tg-fp [default: standard input, unless --ack is given]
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
    /// The local tracer's log, as a dump or rows; every call in it must have been exported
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

impl Tool for Gate {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let side_files = SideFiles {
            receipts: self.receipts.as_deref().map(|path| OwnFile::new("--receipts", path, &["closed", "basis"])),
            health: self.health.as_deref().map(|path| OwnFile::new("--health", path, &["healthy", "findings"])),
        };
        OwnFile::clear_all(&side_files.files(), &self.input_files())?;
        let status = self.judge(&side_files, console);
        if status.is_err() {
            side_files.files().iter().try_for_each(|file| file.remove())?;
        }
        status
    }
}

/// The files that are written beside the report.
struct SideFiles {
    receipts: Option<OwnFile>,
    health: Option<OwnFile>,
}

impl SideFiles {
    fn files(&self) -> Vec<&OwnFile> {
        self.receipts.iter().chain(&self.health).collect()
    }
}

impl Gate {
    fn has_rows(&self) -> bool {
        self.ack.is_none() || !self.rows.is_empty()
    }

    fn side_inputs(&self) -> [&Option<PathBuf>; 5] {
        [&self.plan, &self.catalog, &self.emitted, &self.expect, &self.ack]
    }

    fn input_files(&self) -> Vec<FileId> {
        let mut files = inputs::files(&self.rows);
        for path in self.side_inputs().into_iter().filter(|path| path.is_some()) {
            files.extend(inputs::files(path.as_slice()));
        }
        files
    }

    fn judge(&self, side_files: &SideFiles, console: &'static Console) -> Result<u8> {
        inputs::check_one_stdin(self.has_rows().then_some(&self.rows), self.side_inputs())?;
        if !self.has_rows() && (self.pass || self.plan.is_some() || self.emitted.is_some()) {
            return Err(Error::new(
                "--pass, --plan and --emitted need rows: with --ack, name them, or - for standard input",
            ));
        }
        let rows = self.has_rows().then(|| inputs::open(&self.rows, "dumps or rows")).transpose()?;
        let policy = Arc::new(Policy::default());
        let gate = self.gate(&policy, console)?;
        let warn = |message: &str| console.warn(message);
        let mut intake = Intake::new(&gate, &policy, self.pass, &warn);
        let progress = rows.as_ref().map(|rows| console.progress(rows, false));
        let judged = match self.wait {
            Some(limit) => {
                let patience = Patience { limit, are_rows_live: inputs::are_live(&self.rows) };
                intake.judge_live(rows, self.ack.clone(), patience)?
            }
            None => intake.judge(rows, self.ack.clone()),
        };
        drop(progress);
        if judged.all.outcome == Outcome::Unusable {
            return Err(Error::already_told());
        }
        // Freeing millions of records one by one takes longer than judging them.
        let judged = ManuallyDrop::new(judged);
        judged.all.advice.iter().for_each(|advice| console.note(advice));
        let health = if self.health.is_some() { gate.health(&judged, &policy)? } else { Vec::new() };
        let shortfall = Shortfall::of(&judged.all, judged.receipts.len(), self.judging.min_runs, &gate.waivers);
        let report =
            GateReport { gate: &gate, judged: &judged, health: &health, shortfall: shortfall.map(|it| it.to_string()) };
        if let Some(file) = &side_files.health {
            file.write(|out| write_ndjson(out, &health, |health| health))?;
        }
        if let Some(file) = &side_files.receipts {
            file.write(|out| report.ndjson(out))?;
        }
        if !self.pass {
            return output::report(&report, output::format_or_default(self.judging.format), console);
        }
        let written = pass_rows(&judged, intake.into_copy()?, shortfall, &mut output::stdout()?)?;
        console.note(&report.counts());
        output::status(report.outcome(), written)
    }

    /// What the runs are judged against.
    fn gate(&self, policy: &Policy, console: &'static Console) -> Result<gate::Gate> {
        let open = |path: &Option<PathBuf>| path.as_deref().map(inputs::open_one).transpose();
        let mut gate = gate::Gate {
            waivers: self.judging.waivers()?,
            only: self.run.as_deref().map(Into::into),
            has_rows: self.has_rows(),
            manifests: open(&self.expect)?.map(Manifest::read_all).transpose()?,
            ..gate::Gate::default()
        };
        if let Some(plan) = open(&self.plan)? {
            gate.plan = Some(Plan::read(plan, open(&self.catalog)?, self.exact_counts)?);
        }
        if let Some(log) = open(&self.emitted)? {
            let mut log = inputs::load(log, policy, Keep::default(), console)?;
            gate.waivers.drop_attempts(&mut log);
            gate.emitted = Some(log);
        }
        Ok(gate)
    }
}
