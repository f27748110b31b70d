//! `tg-gate`.

use super::console::{Console, check_one_stdin};
use super::flags::{Common, Judging};
use super::{Tool, output, thread_pool};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::{DEFAULT_MAX_RESULT_BYTES, Policy};
use crate::gate::{self, Ack, Judged, Plan, judge_live, pass_rows};
use crate::input::Inputs;
use crate::report::{GateReport, Report, shortfall, write_ndjson};
use crate::run::manifest::Manifest;
use crate::run::{Batch, Keep, Loader};
use clap::Parser;
use std::io::{Seek, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;
use tempfile::SpooledTempFile;

/// Rows for `--pass` that are kept in memory. More go to an unlinked temporary file.
const COPY_MEMORY: usize = 16 << 20;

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

    /// Clears the files of an earlier run first, so that not even a mistyped flag leaves them to pass.
    fn prepare() -> Result<()> {
        let mut words: Vec<PathBuf> = Vec::new();
        for word in std::env::args_os().skip(1) {
            match word.to_str().filter(|word| word.starts_with("--")).and_then(|word| word.split_once('=')) {
                Some((flag, value)) => words.extend([flag.into(), value.into()]),
                None => words.push(word.into()),
            }
        }
        let is_any = |word: &PathBuf, flags: &[&str]| flags.iter().any(|flag| word.as_os_str() == *flag);
        if words.iter().any(|word| is_any(word, &["-h", "--help", "-V", "--version"])) {
            return Ok(());
        }
        let real = |path: &Path| std::fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
        for (at, pair) in words.windows(2).enumerate().filter(|(_, pair)| is_any(&pair[0], &["--receipts", "--health"]))
        {
            let is_path =
                |at: usize| at == 0 || !is_any(&words[at - 1], &["--run", "--format", "--attempts", "--ignore-tool"]);
            let mut others = words
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != at + 1 && is_path(*other))
                .map(|(_, word)| word.as_path())
                .chain([Path::new("/dev/stdin")]);
            if !pair[1].starts_with("/dev") && others.any(|other| real(other) == real(&pair[1])) {
                return Err(Error::at(pair[1].display(), "is named twice, and would be overwritten"));
            }
            output::remove_stale(&pair[1])?;
        }
        Ok(())
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let has_rows = self.ack.is_none() || !self.rows.is_empty();
        check_one_stdin(
            has_rows.then_some(&self.rows),
            [&self.plan, &self.catalog, &self.emitted, &self.expect, &self.ack],
        )?;
        if self.pass && !has_rows {
            return Err(Error::new("--pass has no rows to pass: with --ack, name them, or - for standard input"));
        }
        let inputs = has_rows.then(|| console.inputs(&self.rows, "rows from tg-reduce")).transpose()?;
        let policy = Arc::new(Policy::new(None, DEFAULT_MAX_RESULT_BYTES)?);
        let gate = self.gate(has_rows, &policy, console)?;
        let mut copy = SpooledTempFile::new(COPY_MEMORY);
        let judged = self.judge(&gate, inputs, &policy, &mut copy, console)?;
        if judged.all.outcome == Outcome::Unusable
            || gate.emitted.as_ref().is_some_and(|log| log.outcome == Outcome::Unusable)
        {
            return Ok(Outcome::Unusable.exit_status());
        }
        let health = if self.health.is_some() { gate.health(&judged, &policy)? } else { Vec::new() };
        let shortfall = shortfall(judged.receipts.len(), self.judging.min_runs)
            .or_else(|| judged.all.loss_without_runs(judged.receipts.len()));
        let report = GateReport { gate: &gate, judged: &judged, health: &health, shortfall };
        self.health
            .iter()
            .try_for_each(|path| output::write_whole(path, |out| write_ndjson(out, &health, |health| health)))?;
        self.receipts.iter().try_for_each(|path| output::write_whole(path, |out| report.ndjson(out)))?;
        let status = if self.pass {
            copy.rewind().map_err(Error::new)?;
            let written = pass_rows(
                &judged,
                Inputs::from_stream("a copy of the rows", copy),
                report.shortfall.is_some(),
                &mut output::stdout()?,
            )?;
            console.note(&report.counts());
            output::status(report.outcome(), written)
        } else {
            output::report(&report, output::format_or_default(self.judging.format), console)
        };
        // Freeing millions of records one by one takes longer than judging them.
        std::mem::forget(judged);
        status
    }
}

impl Gate {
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

    fn judge(
        &self,
        gate: &gate::Gate,
        inputs: Option<Inputs>,
        policy: &Arc<Policy>,
        copy: &mut SpooledTempFile,
        console: &'static Console,
    ) -> Result<Judged> {
        let (keep, warn, mut copied) =
            (Keep { copies: self.pass, ..Keep::default() }, &|message: &str| console.warn(message), Ok(()));
        let mut keep_copy = |batch: &Batch| {
            if copied.is_ok() {
                copied = copy.write_all(&batch.copies);
            }
        };
        let mut ack = None;
        // A pipe gives its ack once; a file may appear or change.
        let mut read_ack = || {
            let path = self.ack.as_ref()?;
            let is_once = path == Path::new("-") || path.metadata().is_ok_and(|file| !file.is_file());
            ack = ack.take().filter(|_| is_once).or_else(|| Some(Ack::read(file(path))));
            ack.clone()
        };
        let judged = if let Some(patience) = self.wait {
            // The reader blocks its workers, and may do so for ever, so it gets its own.
            let pool = thread_pool(rayon::current_num_threads()).build().map_err(Error::new)?;
            let ((sender, batches), policy) = (mpsc::sync_channel(16), Arc::clone(policy));
            let send = move |batch| sender.send(batch).map_or(ControlFlow::Break(()), ControlFlow::Continue);
            std::thread::spawn(move || inputs.map(|inputs| pool.install(|| Loader::read(inputs, &policy, keep, send))));
            judge_live(gate, &batches, keep_copy, read_ack, patience, warn)
        } else {
            let mut loader = Loader::default();
            if let Some(inputs) = inputs {
                let _progress = console.progress(&inputs, false);
                Loader::read(inputs, policy, keep, |batch| {
                    keep_copy(&batch);
                    loader.add(batch, warn)
                });
            }
            gate.judge(loader.finish(warn), read_ack().as_ref())
        };
        copied
            .map(|()| judged)
            .map_err(|error| Error::new(format!("cannot write a temporary file (set TMPDIR): {error}")))
    }
}
