//! The command lines: the only user of clap, stderr and exit codes.
//!
//! A flag that several tools have is defined once, in `flags`.

mod collect;
mod console;
mod diff;
mod drift;
mod flags;
mod fp;
mod gate;
mod golden;
mod inputs;
mod output;
mod own_file;
mod reduce;
mod show;

use crate::error::{Error, Outcome, Result};
use crate::parallel::thread_pool;
use clap::Parser;
use console::Console;
use flags::Common;
use std::io::Write;
use std::process::ExitCode;

/// Beyond this, the serial stages leave more workers nothing to do.
const MOST_DEFAULT_THREADS: usize = 16;

macro_rules! entry_points {
    ($($name:ident: $tool:ty),*) => {$(
        #[doc = concat!("Runs `tg-", stringify!($name), "` on this process's arguments and streams.")]
        pub fn $name() -> ExitCode {
            main::<$tool>()
        }
    )*};
}

entry_points! {
    reduce: reduce::Reduce, fp: fp::Fp, gate: gate::Gate, diff: diff::Diff,
    golden: golden::Golden, drift: drift::Drift, show: show::Show, collect: collect::Collect
}

/// One of the tools.
trait Tool: Parser {
    /// Whether its output is rows, in which a gap can tell of a crash.
    const WRITES_ROWS: bool = false;

    /// The flags that every tool has.
    fn common(&self) -> &Common;

    /// Does the work, and returns the exit status.
    fn run(self, console: &'static Console) -> Result<u8>;
}

/// The `main` of every tool.
fn main<T: Tool>() -> ExitCode {
    let name = T::command().get_name().to_owned();
    let parsed = T::try_parse();
    let console = Console::new(name, parsed.as_ref().is_ok_and(|tool| tool.common().quiet));
    let status = match parsed {
        Ok(tool) => start(tool, console),
        Err(usage) => {
            let _closed_pipe = usage.print();
            Ok(if usage.use_stderr() { Outcome::Unusable } else { Outcome::Pass }.exit_status())
        }
    };
    ExitCode::from(status.unwrap_or_else(|error| {
        if !error.is_told() {
            console.warn(&error.to_string());
        }
        Outcome::Unusable.exit_status()
    }))
}

fn start<T: Tool>(tool: T, console: &'static Console) -> Result<u8> {
    let common = tool.common();
    let mut command = T::command();
    let mut text = Vec::new();
    if let Some(shell) = common.completions {
        clap_complete::generate(shell, &mut command, console.name(), &mut text);
        return output::print(&text);
    }
    if common.man {
        clap_mangen::Man::new(command).render(&mut text).map_err(Error::new)?;
        return output::print(&text);
    }
    // A panic's own message may quote arguments, and its exit status is not one of ours.
    std::panic::set_hook(Box::new(|panic| {
        console.warn(&format!("internal error at {}", panic.location().map(ToString::to_string).unwrap_or_default()));
        let mut gap = b"\n".to_vec();
        crate::row::Row::unreadable(None).write_line(&mut gap);
        let _closed_pipe = T::WRITES_ROWS.then(|| std::io::stdout().write_all(&gap));
        std::process::exit(Outcome::Unusable.exit_status().into());
    }));
    let available = || std::thread::available_parallelism().map_or(1, |count| count.get().min(MOST_DEFAULT_THREADS));
    let threads = common.jobs.filter(|jobs| *jobs > 0).map_or_else(available, usize::from);
    thread_pool(threads).build_global().map_err(|error| Error::at("-j", error))?;
    tool.run(console)
}
