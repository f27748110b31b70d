//! `tg-fp`.

use super::console::Console;
use super::flags::{Common, Hashing};
use super::{Tool, inputs, output};
use crate::error::{Outcome, Result};
use crate::export::{Export, fingerprint_rows};
use crate::report::write_ndjson;
use crate::run::Keep;
use crate::source::{Source, Wanted};
use clap::Parser;
use std::io::{self, IsTerminal};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-fp dump.jsonl > golden.ndjson
  tg-fp --ignore .request_id --ignore search:.page dump.jsonl > golden.ndjson
  tg-fp --manifest local.jsonl > expected.ndjson

Hashing is not redaction: short arguments can be guessed from their fingerprint.

Exit status:
  0  all rows were read
  2  a row was damaged, or the log behind a manifest or an export is incomplete or empty
  3  bad usage or unusable input";

/// Replace the arguments and results of tool calls with fingerprints that a model swap leaves alone
#[derive(Parser)]
#[command(name = "tg-fp", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Fp {
    /// Dumps, or rows from tg-reduce or typed by hand [default: standard input]
    #[arg(value_name = "RUNS")]
    rows: Vec<PathBuf>,
    /// Take the results of a dump's calls too, as tg-reduce --results does
    #[arg(long)]
    results: bool,
    /// Keep args and result beside their fingerprints
    #[arg(long, conflicts_with = "export")]
    keep_bodies: bool,
    /// Write one manifest for each run instead of rows; make it from the local log, before export
    #[arg(long, group = "export")]
    manifest: bool,
    /// Write OTLP/JSON requests instead of rows, with ids, links and fingerprints and no bodies
    #[arg(long, group = "export")]
    otlp: bool,
    /// The model request of calls that name none themselves
    #[arg(long, value_name = "ID", requires = "export")]
    remote_request_id: Option<String>,
    #[command(flatten)]
    hashing: Hashing,
    #[command(flatten)]
    common: Common,
}

impl Tool for Fp {
    const WRITES_ROWS: bool = true;

    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let (policy, inputs) = (self.hashing.policy()?, inputs::open(&self.rows, "dumps or rows")?);
        let (mut out, warn) = (output::stdout()?, &|message: &str| console.warn(message));
        if !self.manifest && !self.otlp {
            let _progress = (!io::stdout().is_terminal()).then(|| console.progress(&inputs, false));
            let wanted = Wanted { results: self.results, bodies: self.keep_bodies, canonical_args: false };
            let (ending, written) =
                fingerprint_rows(Source { inputs, policy: &policy, wanted, notify: warn }, &mut out);
            ending.advice.iter().for_each(|advice| console.note(advice));
            return output::status(ending.outcome, written);
        }
        let keep = Keep { rows: true, results: self.results, ..Keep::default() };
        let all = inputs::load(inputs, &policy, keep, console)?;
        let export = Export::new(&all, self.remote_request_id.as_deref().unwrap_or_default())?;
        let written = if self.manifest {
            write_ndjson(&mut out, &Vec::from_iter(all.real()), |run| export.manifest(run))
        } else {
            export.write_otlp(&mut out)
        };
        let flaw = export.flaw().inspect(|flaw| console.warn(flaw));
        output::status(if flaw.is_some() { Outcome::Hold } else { Outcome::Pass }, written)
    }
}
