//! `tg-diff`.

use super::console::Console;
use super::flags::{Common, Hashing, Judging};
use super::{Tool, inputs, output};
use crate::diff::{Answer, ArgsMatch, Baseline, BaselineRuns, Comparison, Match, Settings, Verdict, diff, read_oracle};
use crate::error::{Error, Result};
use crate::evidence::Shortfall;
use crate::golden::{Folder, Listing, check_hashing};
use crate::report::{DiffReport, Format};
use crate::rules::{Rulebook, Table};
use crate::run::Keep;
use clap::Parser;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

const EXAMPLES: &str = "\
Examples:
  tg-diff golden/ tuesday.jsonl
  tg-diff monday.jsonl tuesday.jsonl --rules rules.toml --show-values
  tg-diff policy.toml archive/
  tg-gate dump.jsonl --emitted local.ndjson --pass | tg-diff golden/ --format markdown

Exit status:
  0  every run is unchanged
  1  a run changed, broke a rule, or failed its oracle
  2  a run is incomplete, unverified or unpaired, or there are too few
  3  bad usage or unusable input";

const NOTHING_PAIRS: &str = "no candidate pairs with a baseline. Name what their runs share on both sides, as in \
    tg-reduce --case '.attributes[\"test.name\"]' (or --case .name), or compare all with one run by --against RUN";

const NO_EXPECTATION: &str = "it has no expectation (after, at_most, at_least or agent), so alone it checks nothing; \
    give a baseline, and this file with --rules";

/// Tell whether an agent's tool calls changed since a baseline, and name the first that did
#[derive(Parser)]
#[command(name = "tg-diff", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Diff {
    /// A golden folder; a dump, rows or receipts, or a folder of them; or a .toml file of expectations
    #[arg(required = true)]
    baseline: Option<PathBuf>,
    /// Dumps, rows or receipts [default: standard input]
    candidate: Vec<PathBuf>,
    /// Apply a rules file, beside those of a golden folder
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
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
        let format = output::format_or_default(self.judging.format);
        let inputs = inputs::open(&self.candidate, "a candidate's rows or dump")?;
        let mut settings = self.settings(format)?;
        let mut policy = self.hashing.policy()?;
        let path = self.baseline.unwrap_or_default();
        let mut source = BaselineSource::open(&path, &mut settings.rules, console)?;
        let mut keep = Keep {
            args: true,
            results: settings.with_results,
            result_bodies: settings.rules.needs_results(),
            receipts: true,
            ..Keep::default()
        };
        let needs_bodies = settings.args.needs_bodies() || settings.rules.needs_bodies();
        let mut base_runs = None;
        match &mut source {
            BaselineSource::Runs(paths) => {
                let runs = inputs::load(inputs::open(paths, "a baseline")?, &policy, keep, console)?;
                policy = policy.following(runs.hashers.first());
                // Otherwise a candidate's arguments serve only to be shown beside the baseline's.
                keep.args = needs_bodies || runs.real().flat_map(|run| &run.calls).any(|call| call.args().is_some());
                base_runs = Some(BaselineRuns::new(runs, &settings)?);
            }
            BaselineSource::Golden(folder) => {
                let hasher;
                (hasher, policy) = folder.hash_under(policy)?;
                settings.stored_under = Some(hasher);
            }
            BaselineSource::RulesAlone => keep = Keep { args: needs_bodies, result_bodies: false, ..keep },
        }
        let mut candidates = inputs::load(inputs, &policy, keep, console)?;
        settings.oracle = settings.oracle.map(|oracle| candidates.by_run_id(&oracle));
        if let Some(stored_under) = &settings.stored_under {
            check_hashing(&candidates, stored_under, &settings.rules)?;
        }
        // Freeing millions of records one by one takes longer than comparing them.
        let source = ManuallyDrop::new(source);
        let variants;
        let baseline = match &*source {
            BaselineSource::Golden(folder) => {
                settings.hashes_credentials = folder.compares_hashed_credentials(&candidates);
                variants = folder.stored();
                Baseline::Snapshots(&variants)
            }
            BaselineSource::Runs(_) | BaselineSource::RulesAlone => {
                base_runs.as_ref().map_or(Baseline::Absent, Baseline::Runs)
            }
        };
        let runs = candidates.real().count();
        let Comparison { verdicts, summary } = diff(baseline, &mut candidates, &settings)?;
        let is_unpaired = |verdict: &Verdict| verdict.base_run_id.is_empty() || verdict.verdict == Answer::Unpaired;
        if runs > 0
            && !matches!(*source, BaselineSource::RulesAlone)
            && verdicts.iter().all(|verdict| is_unpaired(verdict))
        {
            console.note(if verdicts.len() > runs { NOTHING_PAIRS } else { "the baseline holds no run" });
        }
        summary.unused_rules.iter().for_each(|unused| console.warn(unused));
        let shortfall = Shortfall::of(&candidates, runs, self.judging.min_runs, &settings.waivers);
        let shortfall = shortfall.map(|cause| cause.to_string()).or_else(|| summary.shortfall.clone());
        let status = output::report(&DiffReport { verdicts: &verdicts, summary: &summary, shortfall }, format, console);
        std::mem::forget((base_runs, verdicts));
        status
    }
}

impl Diff {
    fn settings(&self, format: Format) -> Result<Settings> {
        let waivers = self.judging.waivers()?;
        let mut rules = Rulebook::default();
        self.rules.iter().try_for_each(|file| read_rules(file, &mut rules))?;
        rules.add(
            waivers.ignored_tools.iter().cloned().map(|tool| Table { optional: Some(true), ..Table::new(None, tool) }),
        );
        Ok(Settings {
            mode: self.mode,
            args: self.match_args,
            against: self.against.clone(),
            with_results: self.results,
            assumes_complete: self.assume_complete,
            is_full: self.full,
            shows_values: self.show_values,
            aligns_differences: format == Format::Html,
            wants_excerpts: format != Format::Ndjson,
            oracle: self.oracle.as_ref().map(|oracle| read_oracle(inputs::open_one(oracle)?)).transpose()?,
            waivers,
            rules,
            ..Settings::default()
        })
    }
}

/// Adds the rules of a file, unless standard output would be written into it.
fn read_rules(path: &Path, rules: &mut Rulebook) -> Result<()> {
    inputs::open_one(path)?;
    rules.read(path)
}

/// What the first argument names.
enum BaselineSource {
    Runs(Vec<PathBuf>),
    Golden(Folder),
    RulesAlone,
}

impl BaselineSource {
    /// Adds the rules that the baseline brings to `rules`.
    fn open(path: &Path, rules: &mut Rulebook, console: &Console) -> Result<Self> {
        if !path.is_dir() && path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
            read_rules(path, rules)?;
            if !rules.has_expectations() {
                return Err(Error::at(path.display(), NO_EXPECTATION));
            }
            return Ok(Self::RulesAlone);
        }
        let listing = Listing::of_baseline(path)?;
        listing.rules.iter().try_for_each(|file| read_rules(file, rules))?;
        for stray in listing
            .others
            .iter()
            .filter(|path| path.file_name().is_some_and(|name| name.to_string_lossy().contains(".toml")))
        {
            console.warn(&format!(
                "{} is not read; a folder's rules are in rules.toml, and --rules adds more",
                stray.display()
            ));
        }
        if listing.snapshots.is_empty() && listing.rules.is_none() {
            return Ok(Self::Runs(vec![path.into()]));
        }
        if listing.snapshots.is_empty() && listing.files_of_rows().next().is_some() {
            return Ok(Self::Runs(listing.files_of_rows().cloned().collect()));
        }
        for unread in listing.files_of_rows() {
            console.warn(&format!("{} is no snapshot, and is not compared; store it with tg-golden", unread.display()));
        }
        let folder = Folder::read(&listing, false);
        // A snapshot that the shell has emptied for output cannot be read, so a second look at each file is seldom needed.
        if !listing.snapshots.is_empty() && (folder.is_err() || !output::is_empty_file()) {
            inputs::open(&listing.snapshots, "snapshots")?;
        }
        folder.map(Self::Golden)
    }
}
