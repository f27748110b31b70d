//! Flags that several tools have, and that mean the same in each.

use crate::diff::{ArgsMatch, Match};
use crate::error::Result;
use crate::evidence::Waivers;
use crate::finding::Reason;
use crate::fingerprint::{DEFAULT_MAX_RESULT_BYTES, Hasher, Policy, Rules};
use crate::json::Canon;
use crate::report::Format;
use crate::run::Attempts;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

/// Gives enums of the library their spellings here, so that it need not know clap.
macro_rules! spelt {
    ($($name:ident { $($variant:ident $spelling:literal),* })*) => {$(
        impl ValueEnum for $name {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(PossibleValue::new(match self { $(Self::$variant => $spelling),* }))
            }
        }
    )*};
}

spelt! {
    Canon { Default "default", Python "python" }
    Format { Ndjson "ndjson", Text "text", Markdown "markdown", Junit "junit", Html "html" }
    Attempts { Last "last", Merge "merge" }
    Match { Strict "strict", Unordered "unordered", Subsequence "subsequence", Superset "superset", Subset "subset" }
    ArgsMatch { Exact "exact", Ignore "ignore", Subset "subset", Superset "superset" }
}

fn waivable_reason() -> impl TypedValueParser<Value = Reason> {
    PossibleValuesParser::new(Reason::waivable().map(Reason::name)).try_map(|name| name.parse::<Reason>())
}

/// The flags of every tool.
#[derive(Args)]
#[command(next_help_heading = "General")]
pub struct Common {
    /// Threads; the output does not depend on it [default: the cores, up to 16]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=512))]
    pub(super) jobs: Option<u16>,
    /// Show no progress, advice or counts; errors and lost data are still told
    #[arg(short, long)]
    pub(super) quiet: bool,
    /// Print a completion script for a shell
    #[arg(long, value_name = "SHELL", exclusive = true)]
    pub(super) completions: Option<clap_complete::Shell>,
    /// Print the man page
    #[arg(long, exclusive = true)]
    pub(super) man: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Hashing")]
pub struct Hashing {
    /// Drop a volatile argument before hashing, as in .request_id or search:.page
    #[arg(long, value_name = "[TOOL:]PATH")]
    ignore: Vec<String>,
    /// Rewrite arguments with a jq filter before hashing; $name is the tool
    #[arg(long, value_name = "FILTER")]
    normalize: Option<String>,
    /// The canonical form: python keeps 1.0 apart from 1, to match producers' own hashes
    #[arg(long, value_name = "FORM")]
    canon: Option<Canon>,
    /// The largest result that gets a fingerprint
    #[arg(long, value_name = "N", default_value_t = DEFAULT_MAX_RESULT_BYTES)]
    max_result_bytes: usize,
}

impl Hashing {
    pub fn policy(self) -> Result<Policy> {
        let is_given = !self.ignore.is_empty() || self.normalize.is_some() || self.canon.is_some();
        let rules = Rules { canon: self.canon.unwrap_or_default(), ignore: self.ignore, normalize: self.normalize };
        Ok(Policy::new(is_given.then(|| Hasher::new(rules)).transpose()?, self.max_result_bytes))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Judging")]
pub struct Judging {
    /// Waive one kind of structural finding
    #[arg(long, value_name = "REASON", value_delimiter = ',', value_parser = waivable_reason())]
    allow: Vec<Reason>,
    /// Leave out the tools whose name matches
    #[arg(long, value_name = "GLOB")]
    ignore_tool: Vec<String>,
    /// For a run id with several roots: judge the last as a rerun, or merge them into one run
    #[arg(long, value_name = "HOW")]
    attempts: Option<Attempts>,
    /// Hold if there are fewer runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_runs: usize,
    /// The form of the report [default: text on a terminal, ndjson otherwise]
    #[arg(long)]
    pub format: Option<Format>,
}

impl Judging {
    pub fn waivers(&self) -> Result<Waivers> {
        Waivers::new(self.allow.clone(), self.attempts, &self.ignore_tool)
    }
}

/// A size in MiB, as bytes.
pub fn mebibytes(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<usize>().ok().and_then(|mebibytes| mebibytes.checked_mul(1 << 20));
    bytes.ok_or_else(|| "expected a whole number of MiB".into())
}
