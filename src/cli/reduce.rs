//! `tg-reduce`.

use super::console::Console;
use super::flags::{Common, mebibytes};
use super::{Tool, inputs, output};
use crate::adapter::{self, Adapter, Choices, Definition};
use crate::error::{Error, Result};
use crate::input::{DEFAULT_RECORD_LIMIT, read_text};
use crate::reduce::{Budget, Output, Settings, reduce};
use crate::row::is_reserved;
use crate::text::plain;
use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, Parser};
use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  tg-reduce dump.jsonl | jq .name
  tail -n +1 -F dump.jsonl | tg-reduce | tg-fp
  tg-reduce --explain unknown.json
  tg-reduce --is-tool '.attributes[\"acme.kind\"] == \"tool\"' --name '.attributes[\"acme.fn\"]' dump.json

Exit status:
  0  all input was read
  2  a record was damaged; a gap row says so, and the rest was read
  3  bad usage, a filter that fails, or input that cannot be opened or has no known format";

/// Turn OpenTelemetry dumps of agent runs into rows: one for each tool call, model request, run
/// and sign of lost data
#[derive(Parser)]
#[command(name = "tg-reduce", version, after_help = EXAMPLES, max_term_width = 110)]
pub struct Reduce {
    /// Dumps or folders of them: OTLP as JSON or protobuf, console output, Jaeger or Zipkin, in
    /// gzip or zstd or not [default: standard input]
    #[arg(value_name = "DUMP")]
    dumps: Vec<PathBuf>,
    /// A built-in adapter or a .jq file; what it leaves out keeps the built-in meaning
    #[arg(long, value_name = "NAME|FILE")]
    adapter: Option<String>,
    /// Print a built-in adapter, to start from
    #[arg(long, value_name = "NAME", value_parser = adapter::builtins().map(|(name, _)| name).collect::<Vec<_>>(), hide_short_help = true)]
    print_adapter: Option<String>,
    /// Add a column
    #[arg(long, value_name = "KEY=FILTER", value_parser = column, hide_short_help = true)]
    field: Vec<(String, String)>,
    /// Write each call's result too; results may be sensitive
    #[arg(long)]
    results: bool,
    /// Report formats, matched spans, unmatched attribute keys and run ids instead of rows
    #[arg(long, group = "output")]
    explain: bool,
    /// Write the span views that filters see instead of rows
    #[arg(long, group = "output")]
    view: bool,
    /// Write the stateless first stage, to group by trace id and feed back to tg-reduce
    #[arg(long, group = "output", hide_short_help = true)]
    stage: bool,
    #[command(flatten)]
    definitions: Definitions,
    /// The largest record that cannot be read in parts, after decompression
    #[arg(long, value_name = "MIB", value_parser = mebibytes, default_value = (DEFAULT_RECORD_LIMIT >> 20).to_string(), help_heading = "Limits", hide_short_help = true)]
    max_record: usize,
    /// Memory for spans that wait for their root; more goes to temporary files
    #[arg(long, value_name = "MIB", value_parser = mebibytes, default_value = (Budget::DEFAULT.waiting >> 20).to_string(), help_heading = "Limits", hide_short_help = true)]
    wait_memory: usize,
    /// Memory for the ids of placed spans; a span of a forgotten trace causes a hold
    #[arg(long, value_name = "MIB", value_parser = mebibytes, default_value = (Budget::DEFAULT.ids >> 20).to_string(), help_heading = "Limits", hide_short_help = true)]
    id_memory: usize,
    #[command(flatten)]
    common: Common,
}

fn column(text: &str) -> Result<(String, String), String> {
    match text.split_once('=') {
        Some((key, _)) if is_reserved(key) => {
            Err(format!("{key} is a field of rows already; set it with its own flag, or choose another key"))
        }
        Some((key, filter)) if !key.is_empty() && !key.starts_with('.') => Ok((key.into(), filter.into())),
        _ => Err("expected KEY=FILTER".into()),
    }
}

/// The definitions that `-h` shows.
const USUAL_DEFINITIONS: [Definition; 5] =
    [Definition::IsTool, Definition::Name, Definition::Args, Definition::RunId, Definition::Case];

/// One flag for each definition of an adapter.
struct Definitions(Vec<(Definition, String, String)>);

fn flag_of(definition: Definition) -> String {
    definition.name().replace('_', "-")
}

impl Args for Definitions {
    fn augment_args(command: Command) -> Command {
        command.args(Definition::ALL.iter().map(|&definition| {
            let arg =
                Arg::new(definition.name()).long(flag_of(definition)).value_name("FILTER").help(definition.about());
            arg.help_heading("Definitions (jq filters over the span view; --help lists all)")
                .hide_short_help(!USUAL_DEFINITIONS.contains(&definition))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Definitions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |&definition: &Definition| {
            Some((
                definition,
                format!("--{}", flag_of(definition)),
                matches.get_one::<String>(definition.name())?.clone(),
            ))
        };
        Ok(Self(Definition::ALL.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|updated| *self = updated)
    }
}

fn load_adapter(name: String) -> Result<(String, String)> {
    let unknown = |error| {
        let names = adapter::builtins().map(|(name, _)| name).collect::<Vec<_>>().join(", ");
        Error::at(format!("--adapter {name}"), format!("{error}; the built-in adapters are {names}"))
    };
    let code =
        adapter::builtin(&name).map_or_else(|| read_text(name.as_ref()).map_err(unknown), |code| Ok(code.into()))?;
    Ok((name, code))
}

impl Tool for Reduce {
    const WRITES_ROWS: bool = true;

    fn common(&self) -> &Common {
        &self.common
    }

    fn run(self, console: &'static Console) -> Result<u8> {
        if let Some(code) = self.print_adapter.as_deref().and_then(adapter::builtin) {
            return output::print(code.as_bytes());
        }
        let choices = Choices {
            adapter: self.adapter.map(load_adapter).transpose()?,
            flags: self.definitions.0,
            fields: self.field,
        };
        let chosen = [(self.explain, Output::Explanation), (self.view, Output::Views), (self.stage, Output::Staged)];
        let settings = Settings {
            adapter: &Adapter::new(&choices)?,
            with_results: self.results,
            output: chosen.into_iter().find(|(is_chosen, _)| *is_chosen).map_or(Output::Rows, |(_, output)| output),
            hashing: None,
        };
        let budget = Budget { waiting: self.wait_memory, ids: self.id_memory };
        let inputs = inputs::open(&self.dumps, "OpenTelemetry trace dumps")?.with_record_limit(self.max_record);
        let progress = (self.explain || !io::stdout().is_terminal()).then(|| console.progress(&inputs, true));
        let (mut out, mut nowhere) = (output::stdout()?, io::sink());
        let mut reduced =
            reduce(inputs, &settings, budget, if self.explain { &mut nowhere } else { &mut out }, &|message| {
                console.warn(message)
            });
        drop(progress);
        if self.explain {
            reduced.written = reduced.census.explain().iter().try_for_each(|line| writeln!(out, "{}", plain(line)));
        }
        if reduced.written.is_ok() && reduced.outcome != crate::error::Outcome::Unusable {
            reduced.census.advice(&settings).iter().for_each(|advice| console.note(advice));
        }
        output::status(reduced.outcome, reduced.written)
    }
}
