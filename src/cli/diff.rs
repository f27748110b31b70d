//! `tg-diff`.

use super::console::Console;
use super::flags::{Common, Hashing, Judging};
use super::{Tool, inputs, output};
use crate::diff::{ArgsMatch, Match, Settings, diff, read_oracle};
use crate::error::{Outcome, Result};
use crate::evidence::Shortfall;
use crate::fingerprint::Policy;
use crate::input::Inputs;
use crate::report::{DiffReport, Format};
use crate::run::Keep;
use clap::Parser;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-reduce tuesday.jsonl | tg-diff golden.ndjson
  tg-diff <(tg-reduce a.jsonl) <(tg-reduce b.jsonl) --against run-1 --show-values
  tg-reduce dump.jsonl | tg-gate --emitted local.ndjson --pass | tg-diff golden/ --format markdown

Exit status:
  0  every run is unchanged
  1  a run changed, or failed its oracle
  2  a run is incomplete, unverified or unpaired, or there are too few
  3  bad usage or unusable input";

const NOTHING_PAIRS: &str = "no candidate pairs with a baseline. Name what their runs share on both sides, as in \
    tg-reduce --case '.attributes[\"test.name\"]' (or --case .name), or compare all with one run by --against RUN";

/// Tell whether an agent's tool calls changed since a baseline, and name the first that did
#[derive(Parser)]
#[command(name = "tg-diff", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Diff {
    /// Rows or receipts, or a folder of them
    #[arg(required = true)]
    baseline: Option<PathBuf>,
    /// Rows or receipts [default: standard input]
    candidate: Vec<PathBuf>,
    /// Compare every candidate with this baseline run [default: pair by case, else by run id]
    #[arg(long, value_name = "RUN")]
    against: Option<String>,
    /// How the calls must correspond; subsequence and superset allow extra calls, subset fewer
    #[arg(long = "match", value_name = "MODE", default_value = "strict")]
    mode: Match,
    /// How arguments must correspond; subset and superset speak of the candidate's members
    #[arg(long, value_name = "MODE", default_value = "exact")]
    match_args: ArgsMatch,
    /// Compare results too
    #[arg(long)]
    results: bool,
    /// Take missing calls for a change, although a lost batch looks the same
    #[arg(long)]
    assume_complete: bool,
    /// Rows of run_id and passed; a stable run is unchanged only if it passed
    #[arg(long, value_name = "FILE")]
    oracle: Option<PathBuf>,
    /// Add the whole alignment
    #[arg(long)]
    full: bool,
    /// Show the values of differing arguments
    #[arg(long)]
    show_values: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    hashing: Hashing,
    #[command(flatten)]
    common: Common,
}

impl Tool for Diff {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        inputs::check_one_stdin(Some(&self.candidate), [&self.baseline, &self.oracle])?;
        let (format, inputs) =
            (output::format_or_default(self.judging.format), inputs::open(&self.candidate, "a candidate's rows")?);
        let settings = Settings {
            mode: self.mode,
            args: self.match_args,
            against: self.against,
            with_results: self.results,
            assumes_complete: self.assume_complete,
            is_full: self.full,
            shows_values: self.show_values,
            wants_excerpts: format != Format::Ndjson,
            oracle: self.oracle.map(|oracle| read_oracle(Inputs::new(&[oracle]))).transpose()?,
            waivers: self.judging.waivers()?,
        };
        let load = |inputs: Inputs, policy: &Policy, args: bool| {
            inputs::load(
                inputs,
                policy,
                Keep { args, results: settings.with_results, receipts: true, ..Keep::default() },
                console,
            )
        };
        let policy = self.hashing.policy()?;
        let Some(mut baselines) = load(Inputs::new(self.baseline.as_slice()), &policy, true) else {
            return Ok(Outcome::Unusable.exit_status());
        };
        // Arguments serve only to be compared with the baseline's.
        let has_args = settings.args.needs_bodies()
            || baselines.real().flat_map(|run| &run.calls).any(|call| call.args().is_some());
        let Some(mut candidates) = load(inputs, &policy.following(baselines.hashers.first()), has_args) else {
            return Ok(Outcome::Unusable.exit_status());
        };
        let (verdicts, runs) = (diff(&mut baselines, &mut candidates, &settings)?, candidates.real().count());
        if runs > 0 && verdicts[..runs].iter().all(|verdict| verdict.base_run_id.is_empty()) {
            console.note(if baselines.real().next().is_some() { NOTHING_PAIRS } else { "the baseline holds no run" });
        }
        let shortfall =
            Shortfall::of(&candidates, runs, self.judging.min_runs, &settings.waivers).map(|it| it.to_string());
        let status = output::report(&DiffReport { verdicts: &verdicts, shortfall }, format, console);
        // Freeing millions of records one by one takes longer than comparing them.
        std::mem::forget((baselines, candidates, verdicts));
        status
    }
}
