//! The inputs that a command line names.

use super::console::Console;
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::Policy;
use crate::golden::Listing;
use crate::input::Inputs;
use crate::run::{Keep, Loader, Runs};
use std::fs::{File, Metadata};
use std::io::{IsTerminal, stdin, stdout};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// A regular file, under whatever name it is reached.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    fn new(file: &Metadata) -> Option<Self> {
        file.is_file().then(|| Self { device: file.dev(), inode: file.ino() })
    }

    pub fn of(path: &Path) -> Option<Self> {
        Self::new(&path.metadata().ok()?)
    }

    pub fn of_stream(stream: impl AsFd) -> Option<Self> {
        Self::new(&File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()?)
    }

    fn of_input(path: &Path) -> Option<Self> {
        if is_stdin(path) { Self::of_stream(stdin()) } else { Self::of(path) }
    }
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-") || path == Path::new("/dev/stdin")
}

/// The paths, or standard input if there are none.
fn or_stdin(paths: &[PathBuf]) -> Vec<&Path> {
    if paths.is_empty() { vec![Path::new("-")] } else { paths.iter().map(PathBuf::as_path).collect() }
}

/// The regular files that reading `paths` would read.
pub fn files(paths: &[PathBuf]) -> Vec<FileId> {
    let in_folder = |folder: &Path| {
        let is_read =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
        let entries = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_read);
        Vec::from_iter(entries.flatten().filter_map(|entry| FileId::of(entry.path())))
    };
    let files_at = |path: &Path| if path.is_dir() { in_folder(path) } else { Vec::from_iter(FileId::of_input(path)) };
    or_stdin(paths).into_iter().flat_map(files_at).collect()
}

/// Whether some input is a pipe or a device, which may never end.
pub fn are_live(paths: &[PathBuf]) -> bool {
    let is_live = |path: &Path| (is_stdin(path) || path.exists() && !path.is_dir()) && FileId::of_input(path).is_none();
    or_stdin(paths).into_iter().any(is_live)
}

/// The inputs at `paths`. A terminal is refused, unless `-` asks for it, and so is the file that
/// standard output goes to.
pub fn open(paths: &[PathBuf], expected: &str) -> Result<Inputs> {
    if paths.is_empty() && stdin().is_terminal() {
        return Err(Error::new(format!("expected {expected}, as files or on standard input; see --help")));
    }
    if FileId::of_stream(stdout()).is_some_and(|output| files(paths).contains(&output)) {
        return Err(Error::new("standard output goes to a file that is also an input; write to another file"));
    }
    Ok(Inputs::new(paths))
}

/// Opens inputs that must be runs as they were recorded. A snapshot keeps neither times nor repeats.
pub fn open_recorded(paths: &[PathBuf], expected: &str) -> Result<Inputs> {
    for path in paths {
        if !Listing::of_baseline(path)?.snapshots.is_empty() {
            return Err(Error::at(path.display(), "snapshots are for tg-diff; give the runs that they were made from"));
        }
    }
    open(paths, expected)
}

/// The one input that a flag or an argument names.
pub fn open_one(path: &Path) -> Result<Inputs> {
    open(&[path.to_owned()], "a file")
}

/// Standard input can be read once, so a second reader would silently get nothing.
pub fn check_one_stdin<'p>(
    rows: Option<&[PathBuf]>,
    others: impl IntoIterator<Item = &'p Option<PathBuf>>,
) -> Result<()> {
    let for_rows = rows.is_some_and(|rows| or_stdin(rows).into_iter().any(is_stdin));
    match usize::from(for_rows) + others.into_iter().flatten().filter(|path| is_stdin(path)).count() {
        0 | 1 => Ok(()),
        _ => Err(Error::new("only one input can be standard input; use a file or <(…) for the others")),
    }
}

/// Reads rows or dumps into runs, with progress, messages and advice.
pub fn load(inputs: Inputs, policy: &Policy, keep: Keep, console: &'static Console) -> Result<Runs> {
    let progress = console.progress(&inputs, false);
    let all = Loader::load(inputs, policy, keep, &|message| console.warn(message));
    drop(progress);
    all.advice.iter().for_each(|advice| console.note(advice));
    if all.outcome == Outcome::Unusable { Err(Error::already_told()) } else { Ok(all) }
}
