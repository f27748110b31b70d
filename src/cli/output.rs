//! Standard output, and the files that flags name.

use super::console::Console;
use crate::error::{Error, Outcome, Result};
use crate::report::{Format, Report};
use crate::text::Inert;
use anstream::AutoStream;
use std::fs::File;
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;

/// Standard output, on which nothing can be a command to a CI system.
pub fn stdout() -> Result<Inert<File>> {
    stdout_file().map(Inert::new)
}

/// Standard output without its line buffer, which would split every write.
pub fn stdout_file() -> Result<File> {
    let out =
        File::from(io::stdout().as_fd().try_clone_to_owned().map_err(|error| Error::at("standard output", error))?);
    crate::input::widen_pipe(&out);
    Ok(out)
}

/// Whether standard output is a file that holds nothing so far.
pub fn is_empty_file() -> bool {
    stdout_file().is_ok_and(|out| out.metadata().is_ok_and(|file| file.is_file() && file.len() == 0))
}

/// The exit status once output has ended. A reader that has left changes no verdict.
pub fn status(outcome: Outcome, written: io::Result<()>) -> Result<u8> {
    match written {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(format!("cannot write: {error}"))),
        _ => Ok(outcome.exit_status()),
    }
}

/// Writes text that is all of a tool's output.
pub fn print(text: &[u8]) -> Result<u8> {
    status(Outcome::Pass, stdout()?.write_all(text))
}

/// The format that was asked for, or else the one that suits standard output.
pub fn format_or_default(format: Option<Format>) -> Format {
    format.unwrap_or(if io::stdout().is_terminal() { Format::Text } else { Format::Ndjson })
}

/// Writes a report, and closes with its counts on standard error.
pub fn report(report: &dyn Report, format: Format, console: &Console) -> Result<u8> {
    let mut out = BufWriter::new(stdout()?);
    let written = match format {
        Format::Ndjson => report.ndjson(&mut out),
        Format::Markdown => report.markdown(&mut out),
        Format::Junit => report.junit(&mut out),
        Format::Html => report.html(&mut out),
        Format::Text => {
            let mut text = Vec::new();
            // On a terminal the closing line is the last line already.
            let is_closed = io::stdout().is_terminal() && io::stderr().is_terminal() && !console.is_quiet();
            let counts = if is_closed { String::new() } else { format!("{}\n", report.counts()) };
            report
                .text(&mut text)
                .and_then(|()| AutoStream::auto(io::stdout()).write_all(&[&text, counts.as_bytes()].concat()))
        }
    };
    let written = written.and_then(|()| out.flush());
    console.note(&report.counts());
    status(report.outcome(), written)
}
