//! The inputs that a command line names.

use crate::error::{Error, Result};
use crate::input::Inputs;
use std::io::{IsTerminal, stdin};
use std::path::{Path, PathBuf};

/// The inputs at `paths`. A terminal is refused, unless `-` asks for it.
pub fn open(paths: &[PathBuf], expected: &str) -> Result<Inputs> {
    if paths.is_empty() && stdin().is_terminal() {
        return Err(Error::new(format!("expected {expected}, as files or on standard input; see --help")));
    }
    Ok(Inputs::new(paths))
}

/// Standard input can be read once, so a second reader would silently get nothing.
pub fn check_one_stdin<'p>(
    rows: Option<&[PathBuf]>,
    others: impl IntoIterator<Item = &'p Option<PathBuf>>,
) -> Result<()> {
    let is_stdin = |path: &&PathBuf| *path == Path::new("-") || *path == Path::new("/dev/stdin");
    let for_rows = rows.is_some_and(|rows| rows.is_empty() || rows.iter().any(|path| is_stdin(&path)));
    match usize::from(for_rows) + others.into_iter().flatten().filter(is_stdin).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::new("only one input can be standard input; use a file or <(…) for the others")),
    }
}
