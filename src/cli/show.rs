//! `tg-show`.

use super::console::Console;
use super::flags::Common;
use super::{Tool, inputs, output};
use crate::error::{Outcome, Result};
use crate::evidence::{Assessment, Waivers, assess_all};
use crate::fingerprint::Policy;
use crate::parallel;
use crate::report::html;
use crate::report::write_ndjson;
use crate::run::Keep;
use crate::show::{Layout, Selection, Story};
use crate::text::{Pattern, plural};
use anstream::AutoStream;
use clap::{Parser, ValueEnum};
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-show night.jsonl --case '*refund*'
  tg-show night.jsonl --run dd56b624 --full
  tg-show night.jsonl --format html > runs.html

Exit status:
  0  no run that is shown has a sign of loss
  2  one is incomplete, or no run matches
  3  bad usage or unusable input";

const DEFAULT_WIDTH: u16 = 80;
/// Below this, no room is left beside the times.
const LEAST_WIDTH: u16 = 40;
/// The runs that are laid out at once, so that a pager gets the first ones soon.
const BATCH: usize = 512;

/// Print runs step by step
#[derive(Parser)]
#[command(name = "tg-show", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Show {
    /// Dumps, rows, or folders of them [default: standard input]
    runs: Vec<PathBuf>,
    /// Show the runs whose case matches, as in '*refund*'
    #[arg(long, value_name = "GLOB", value_parser = Pattern::for_case)]
    case: Vec<Pattern>,
    /// Show the run with this id, or those whose id starts so
    #[arg(long, value_name = "ID")]
    run: Vec<String>,
    /// Give each argument a line of its own, uncut
    #[arg(long)]
    full: bool,
    /// The columns to fill [default: COLUMNS, or the terminal's, or 80]
    #[arg(long, value_name = "N")]
    width: Option<u16>,
    /// The form of the output
    #[arg(long, default_value = "text")]
    format: Form,
    #[command(flatten)]
    common: Common,
}

#[derive(Clone, Copy, ValueEnum)]
enum Form {
    Text,
    Ndjson,
    Html,
}

impl Tool for Show {
    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        let inputs = inputs::open_recorded(&self.runs, "runs")?;
        let policy = Policy::default();
        let mut all = inputs::load(inputs, &policy, Keep { args: true, ..Keep::default() }, console)?;
        // A later trace of a conversation has become part of its first.
        let ids: Vec<String> = self.run.iter().map(|id| all.id_of(id).into()).collect();
        let assessed = assess_all(&mut all, &Waivers::default());
        let total = assessed.len();
        let chosen = Selection { cases: &self.case, runs: &ids }.choose(assessed);
        let incomplete = chosen.iter().filter(|assessed| !assessed.findings.is_empty()).count();
        let counts = counts(total, chosen.len(), incomplete);

        let mut out = BufWriter::new(output::stdout()?);
        let written = self.write(&chosen, &counts, &mut out).and_then(|()| out.flush());
        if chosen.is_empty() {
            console.warn(&counts);
        } else {
            console.note(&counts);
        }
        output::status(if chosen.is_empty() || incomplete > 0 { Outcome::Hold } else { Outcome::Pass }, written)
    }
}

impl Show {
    fn write(&self, chosen: &[Assessment], counts: &str, out: &mut (dyn Write + Send)) -> io::Result<()> {
        match self.format {
            Form::Ndjson => write_ndjson(out, chosen, Story::of),
            Form::Html => {
                let runs: io::Result<Vec<_>> =
                    parallel::map(chosen, |run| html::show::run(&Story::of(run))).into_iter().collect();
                html::show::write(&runs?, counts, out)
            }
            Form::Text => {
                let layout = Layout { width: self.width().into(), is_full: self.full };
                let colours = AutoStream::choice(&io::stdout());
                for batch in chosen.chunks(BATCH) {
                    let text = parallel::map(batch, |run| layout.text(&Story::of(run))).concat();
                    let mut adapted = AutoStream::new(Vec::new(), colours);
                    adapted.write_all(text.as_bytes())?;
                    out.write_all(&adapted.into_inner())?;
                }
                Ok(())
            }
        }
    }

    fn width(&self) -> u16 {
        let from_variable = || std::env::var("COLUMNS").ok()?.parse().ok();
        let from_terminal = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0);
        self.width.or_else(from_variable).or_else(from_terminal).unwrap_or(DEFAULT_WIDTH).max(LEAST_WIDTH)
    }
}

fn counts(total: usize, shown: usize, incomplete: usize) -> String {
    let all = plural(total, "run");
    let shown = match shown {
        _ if total == 0 => "no runs: nothing passes on nothing".into(),
        0 => format!("no run matches, of {all}; --case must match the whole name, as '*refund*' does"),
        _ if shown == total => all,
        _ => format!("{shown} of {all}"),
    };
    if incomplete == 0 { shown } else { format!("{shown}: {incomplete} incomplete") }
}
