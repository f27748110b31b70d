//! `tg-golden`.

use super::console::Console;
use super::flags::{Common, Hashing, Judging};
use super::{Tool, inputs, output};
use crate::error::{Error, Outcome, Result};
use crate::evidence::{Assessment, Shortfall, assess_all};
use crate::finding::Reason;
use crate::golden::{self, CaseUpdate, Fate, Folder, Listing, Plan, Refusal, Request, listed};
use crate::report::{Format, write_ndjson};
use crate::row::spelling;
use crate::rules::Rulebook;
use crate::run::{Keep, title};
use crate::text::{Pattern, plain, plural};
use clap::Parser;
use std::collections::BTreeSet;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-golden golden/ good-nights/
  tg-golden golden/ tonight.jsonl --case '*refund*'
  tg-golden golden/ this-week/ --suggest >> golden/rules.toml

Exit status:
  0  the folder holds the runs
  2  nothing was written: a run is incomplete, there is none, or the rules would leave nothing to compare
  3  nothing was written: bad usage or unusable input";

const RECORD_AGAIN: &str = "record it again, or see tg-gate for what was lost";
const IDS_REPEAT: &str = "if each night uses the same run ids, make those the cases: \
    tg-reduce --results --case '.attributes[\"run.id\"]' --run-id .trace_id NIGHTS | tg-golden DIR, \
    and likewise for tg-diff";

/// Store runs that you vouch for as a baseline for tg-diff, and learn which of their differences are noise
#[derive(Parser)]
#[command(name = "tg-golden", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Golden {
    /// The golden folder, which is made if it does not exist
    #[arg(required = true, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// Dumps or rows, or folders of them [default: standard input]
    runs: Vec<PathBuf>,
    /// Update only the cases that match; * and ? are the only wildcards
    #[arg(long, value_name = "GLOB", value_parser = Pattern::for_case)]
    case: Vec<Pattern>,
    /// Keep the old variants of a case beside the new ones
    #[arg(long)]
    add: bool,
    /// Print the rules that the folder lacks, and write nothing
    #[arg(long, conflicts_with = "add")]
    suggest: bool,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    hashing: Hashing,
    #[command(flatten)]
    common: Common,
}

impl Tool for Golden {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let path = self.folder.unwrap_or_default();
        if path.exists() && !path.is_dir() {
            return Err(Error::at(
                path.display(),
                "this is no folder; the golden folder comes first, and then the runs",
            ));
        }
        let format = output::format_or_default(self.judging.format);
        if !matches!(format, Format::Ndjson | Format::Text) {
            return Err(Error::at("--format", "tg-golden writes ndjson or text"));
        }
        let inputs = inputs::open(&self.runs, "the runs to store")?;
        let waivers = self.judging.waivers()?;
        let _lock = golden::lock(&path);
        let listing = Listing::of(&path)?;
        let mut book = Rulebook::default();
        listing.rules.iter().try_for_each(|file| book.read(file))?;
        let mut folder = Folder::read(&listing, true)?;
        let (mut hasher, policy) = folder.hash_under(self.hashing.policy()?)?;
        let result_bodies = listing.rules.is_none() || self.suggest || book.needs_results();
        let mut all = inputs::load(inputs, &policy, Keep { args: true, result_bodies, ..Keep::default() }, console)?;
        all.check_one_set_of_rules().map_err(Error::new)?;
        if let Some(carried) = all.hashers.first().filter(|carried| carried.json != hasher.json) {
            (hasher, _) = folder.hash_under(policy.under(carried.clone()))?;
        }
        let refuse = |Refusal(cause)| {
            // A cause may end with lines of a rules file.
            for line in format!("nothing was written: {cause}").lines().filter(|line| !line.is_empty()) {
                console.warn(line);
            }
            Ok(Outcome::Hold.exit_status())
        };
        if let Some(shortfall) = Shortfall::of(&all, all.real().count(), self.judging.min_runs, &waivers) {
            return refuse(Refusal(shortfall.to_string()));
        }
        let hashes_credentials = folder.compares_hashed_credentials(&all);
        let assessed = assess_all(&mut all, &waivers);
        let runs = match complete_runs(&assessed, &self.case) {
            Ok(runs) => runs,
            Err(refusal) => return refuse(refusal),
        };
        let request = Request {
            listing: &listing,
            folder: &folder,
            book: &book,
            runs,
            hasher: &hasher,
            hashes_credentials,
            ignored_tools: waivers.ignored_tools.clone(),
            cases: &self.case,
            keeps_old: self.add,
        };
        if self.suggest {
            return golden::suggest(&request)?.map_or_else(refuse, |rules| {
                console.note(if rules.is_empty() {
                    "there is nothing more to learn"
                } else {
                    "read these, and append those that you want to rules.toml"
                });
                output::print(rules.as_bytes())
            });
        }
        golden::plan(&request)?.map_or_else(refuse, |plan| {
            golden::write_all(&path, &plan.files)?;
            report(&plan, format, console)
        })
    }
}

/// The complete runs, provided that all which are to be stored are among them.
fn complete_runs<'r>(all: &'r [Assessment], cases: &[Pattern]) -> Result<Vec<&'r Assessment>, Refusal> {
    let name = |it: &'r Assessment| title(&it.run.case, &it.run.id);
    let is_selected = |it: &&'r Assessment| Request::selects(cases, name(it));
    let (complete, mut incomplete): (Vec<_>, Vec<_>) = all.iter().partition(|it| it.findings.is_empty());
    // A run that lost its name may be part of any case.
    incomplete.retain(|it| is_selected(it) || it.run.is_unnamed());
    if !incomplete.is_empty() {
        let names = BTreeSet::from_iter(incomplete.iter().map(|it| name(it)));
        let reasons =
            BTreeSet::from_iter(incomplete.iter().flat_map(|it| &it.findings).map(|finding| finding.reason.name()));
        let advice = if reasons.contains(Reason::DuplicateRun.name()) { IDS_REPEAT } else { RECORD_AGAIN };
        return Err(Refusal(format!(
            "a run is incomplete in {} ({}); {advice}",
            listed(names.into_iter().collect()),
            listed(reasons.into_iter().collect())
        )));
    }
    if all.is_empty() { Err(Refusal("the input holds no run".into())) } else { Ok(complete) }
}

fn report(plan: &Plan, format: Format, console: &Console) -> Result<u8> {
    let mut out = Vec::new();
    if format == Format::Ndjson {
        write_ndjson(&mut out, &plan.cases, |stored| stored).map_err(Error::new)?;
    } else {
        let changed = plan.cases.iter().filter(|stored| stored.outcome != Fate::Unchanged);
        out = String::from_iter(changed.map(text_line)).into();
    }
    let status = output::print(&out);
    plan.warnings.iter().for_each(|warning| console.warn(warning));
    let count = |fate| plan.cases.iter().filter(|stored| stored.outcome == fate).count();
    let fates = [Fate::Added, Fate::Updated, Fate::Unchanged].into_iter().filter(|fate| count(*fate) > 0);
    let fates = Vec::from_iter(fates.map(|fate| format!("{} {}", count(fate), spelling(fate)))).join(", ");
    let learned = plan.rules_learned.map(|count| format!("{} learned; ", plural(count, "rule"))).unwrap_or_default();
    let cases = plural(plan.cases.len(), "case");
    let calls = plural(plan.compared, "call");
    console.note(&format!("{cases}: {fates}; {learned}{calls} compared, {} left out by rules", plan.left_out));
    status
}

fn text_line(stored: &CaseUpdate) -> String {
    let variants = if stored.variants > 1 { format!(" ({} variants)", stored.variants) } else { String::new() };
    format!("{:7} {}{}{variants}\n", spelling(stored.outcome), plain(&stored.case), plain(&stored.run_id))
}
