//! Standard output, and the files that flags name.

use super::console::Console;
use crate::error::{Error, Outcome, Result};
use crate::input::folder_of;
use crate::report::{Format, Report};
use anstream::AutoStream;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// Standard output without its line buffer, which would split every write.
pub fn stdout() -> Result<File> {
    let out =
        File::from(io::stdout().as_fd().try_clone_to_owned().map_err(|error| Error::at("standard output", error))?);
    crate::input::widen_pipe(&out);
    Ok(out)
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
        Format::Text => {
            let mut text = Vec::new();
            // On a terminal the closing line is the last line already.
            let is_closed = io::stdout().is_terminal() && io::stderr().is_terminal() && !console.is_quiet();
            let counts = if is_closed { String::new() } else { format!("{}\n", report.counts()) };
            report
                .text(&mut text)
                .and_then(|()| AutoStream::auto(out.get_mut()).write_all(&[&text, counts.as_bytes()].concat()))
        }
    };
    let written = written.and_then(|()| out.flush());
    console.note(&report.counts());
    status(report.outcome(), written)
}

/// Whether a path is a device or a pipe, which is written as it is and never replaced.
pub fn is_special(path: &Path) -> bool {
    path.starts_with("/dev") && !path.starts_with("/dev/shm")
        || path.starts_with("/proc")
        || path.metadata().is_ok_and(|file| !file.is_file())
}

/// Writes a file that appears whole or not at all.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        if is_special(path) {
            return write(&mut File::options().append(true).open(path)?);
        }
        let path = fs::read_link(path).map_or(path.to_owned(), |target| path.with_file_name("").join(target));
        let folder = folder_of(&path);
        let mut file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        write(&mut file)?;
        file.as_file().sync_data()?;
        Ok(_ = file.persist(&path)?)
    };
    attempt().map_err(|error: io::Error| Error::at(path.display(), error))
}
