//! `tg-drift`.

use super::console::Console;
use super::flags::{Common, Hashing, Judging};
use super::{Tool, inputs, output};
use crate::diff::read_oracle;
use crate::drift::{Intake, Settings, compare};
use crate::error::{Error, Result};
use crate::run::Keep;
use clap::{Parser, ValueEnum};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-drift old-model/ new-model/
  tg-drift last-week/ tonight.jsonl --tolerate 5% --format markdown
  tg-drift old.jsonl new.jsonl --show-values --format html > drift.html

Exit status:
  0  steady: nothing moved by more than the agent's own noise
  1  shifted
  2  unverified: too few runs, or some were left out
  3  bad usage or unusable input";

/// The shuffles that are needed grow as `alpha` shrinks.
const LEAST_ALPHA: f64 = 0.0001;
const MOST_ALPHA: f64 = 0.5;

/// Tell whether two sets of runs differ by more than the agent's own noise, and in what
#[derive(Parser)]
#[command(name = "tg-drift", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Drift {
    /// The runs from before: a dump, rows, or a folder of them
    #[arg(required = true)]
    baseline: Option<PathBuf>,
    /// The runs from after [default: standard input]
    candidate: Vec<PathBuf>,
    /// The most that the chance of any false shift may be
    #[arg(long, value_name = "CHANCE", default_value = "0.01", value_parser = alpha)]
    alpha: f64,
    /// Leave out smaller shifts [default: 0.05, unless something became twice as likely or half]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    min_shift: Option<f64>,
    /// Still say steady if this share of a side's runs is incomplete or unpaired
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = share)]
    tolerate: f64,
    /// Rows of run_id and passed, for both sides; the pass rate is then compared too
    #[arg(long, value_name = "FILE")]
    oracle: Option<PathBuf>,
    /// Whether arguments are compared
    #[arg(long, value_name = "MODE", default_value = "exact")]
    match_args: ArgsMode,
    /// Do not warn that fewer calls may be lost spans
    #[arg(long)]
    assume_complete: bool,
    /// Show the values of arguments that shifted
    #[arg(long)]
    show_values: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    hashing: Hashing,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum ArgsMode {
    Exact,
    Ignore,
}

/// A share, as `0.05` or `5%`.
fn share(text: &str) -> Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |percent| (percent, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
    share
        .filter(|share| (0.0..=1.0).contains(share))
        .ok_or_else(|| "expected a share from 0 to 1, as 0.05 or 5%".into())
}

fn alpha(text: &str) -> Result<f64, String> {
    let alpha = share(text).ok().filter(|alpha| (LEAST_ALPHA..=MOST_ALPHA).contains(alpha));
    alpha.ok_or_else(|| format!("expected a chance from {LEAST_ALPHA} to {MOST_ALPHA}, as 0.01 or 1%"))
}

impl Tool for Drift {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        inputs::check_one_stdin(Some(&self.candidate), [&self.baseline, &self.oracle])?;
        let format = output::format_or_default(self.judging.format);
        let baseline_inputs = inputs::open_recorded(self.baseline.as_slice(), "the baseline's runs")?;
        let candidate_inputs = inputs::open_recorded(&self.candidate, "the candidate's runs")?;
        let oracle = self.oracle.map(|oracle| read_oracle(inputs::open_one(&oracle)?)).transpose()?;
        let intake = Intake {
            waivers: &self.judging.waivers()?,
            oracle: oracle.as_ref(),
            assumes_complete: self.assume_complete,
            compares_args: self.match_args == ArgsMode::Exact,
        };
        let keep = Keep { args: intake.compares_args, ..Keep::default() };

        let policy = self.hashing.policy()?;
        let runs = inputs::load(baseline_inputs, &policy, keep, console)?;
        let policy = policy.following(runs.hashers.first());
        runs.check_one_set_of_rules().map_err(|cause| Error::at("the baseline", cause))?;
        let baseline = intake.sample(runs, 1);
        let runs = inputs::load(candidate_inputs, &policy, keep, console)?;
        runs.check_one_set_of_rules().map_err(|cause| Error::at("the candidate", cause))?;
        let candidate = intake.sample(runs, self.judging.min_runs);
        if oracle.is_some() && baseline.shares_an_id_with(&candidate) {
            return Err(Error::at("--oracle", "both sides have a run of one id, so the oracle cannot tell them apart"));
        }

        let settings = Settings {
            alpha: self.alpha,
            min_shift: self.min_shift,
            tolerated: self.tolerate,
            has_oracle: oracle.is_some(),
            shows_values: self.show_values,
        };
        let status = output::report(&compare([&baseline, &candidate], &settings), format, console);
        // Freeing millions of calls one by one would only delay the exit.
        std::mem::forget((baseline, candidate));
        status
    }
}
