//! Removing the files of an earlier run before anything can fail, so that none is left to pass for new.
//!
//! A mistyped flag is such a failure too, and clap stops at it, so this reads the words itself.

use super::output;
use crate::error::{Error, Result};
use crate::input::{Inputs, read_all_records};
use std::fs;
use std::path::{Path, PathBuf};

/// Removes the files that `flags` name, unless one is an input.
pub fn remove_outputs(flags: &[&str]) -> Result<()> {
    let mut words: Vec<PathBuf> = Vec::new();
    for word in std::env::args_os().skip(1) {
        match word.to_str().filter(|word| word.starts_with("--")).and_then(|word| word.split_once('=')) {
            Some((flag, value)) => words.extend([flag.into(), value.into()]),
            None => words.push(word.into()),
        }
    }
    let is_any = |word: &Path, flags: &[&str]| flags.iter().any(|flag| word.as_os_str() == *flag);
    if words.iter().any(|word| is_any(word, &["-h", "--help", "-V", "--version"])) {
        return Ok(());
    }
    let named = |at: &usize| is_any(&words[at - 1], flags) && !output::is_special(&words[*at]);
    let real = |path: &Path| fs::canonicalize(path).ok();
    for at in (1..words.len()).filter(named) {
        let Some(file) = real(&words[at]) else { continue };
        let others = words.iter().enumerate().filter(|(other, _)| *other != at).map(|(_, word)| word.as_path());
        if holds_rows(&file) || others.chain([Path::new("/dev/stdin")]).any(|other| real(other).as_ref() == Some(&file))
        {
            return Err(Error::at(
                words[at].display(),
                format!("is an input, and would be overwritten by {}", words[at - 1].display()),
            ));
        }
        fs::remove_file(file).map_err(|error| Error::at(words[at].display(), error))?;
    }
    Ok(())
}

/// Whoever takes an output flag for a switch names their rows with it.
fn holds_rows(path: &Path) -> bool {
    let mut is_input = false;
    let _stopped_at_the_first = read_all_records(Inputs::new(&[path]), |record| {
        is_input =
            ["kind", "name", "tool", "spans", "resourceSpans"].iter().any(|key| !record.value.get(key).is_null());
        Err(String::new())
    });
    is_input
}
