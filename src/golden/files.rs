//! The files of a golden folder, and an update that is whole or not at all.
//!
//! New files are written to a hidden folder, and renaming that folder commits them. They are then
//! moved into place. If the process dies in between, readers find the rest in the hidden folder, and
//! the next update moves them.

use super::names::EXTENSION;
use crate::error::{Error, Result};
use crate::input::folder_of;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

/// The name of a folder's rules file.
pub const RULES_FILE: &str = "rules.toml";
const STAGED: &str = ".tg-golden-staged";
const COMMITTED: &str = ".tg-golden-committed";

/// What a folder holds.
#[derive(Default)]
pub struct Listing {
    pub rules: Option<PathBuf>,
    /// By file name.
    pub snapshots: Vec<PathBuf>,
    /// Everything else that is not hidden.
    pub others: Vec<PathBuf>,
}

impl Listing {
    /// Lists a folder. One that does not exist is empty.
    pub fn of(folder: &Path) -> Result<Self> {
        let mut files = BTreeMap::new();
        for place in [folder.to_owned(), folder.join(COMMITTED)] {
            for path in entries(&place).map_err(|error| Error::at(place.display(), error))? {
                files.insert(path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path);
            }
        }
        let mut listing = Self::default();
        for (name, path) in files.into_iter().filter(|(name, _)| !name.starts_with('.')) {
            match name.as_str() {
                RULES_FILE => listing.rules = Some(path),
                _ if name.ends_with(EXTENSION) => listing.snapshots.push(path),
                _ => listing.others.push(path),
            }
        }
        Ok(listing)
    }

    /// What a baseline holds. One snapshot is taken with the rules beside it, and any other file holds neither.
    pub fn of_baseline(path: &Path) -> Result<Self> {
        if path.is_dir() {
            Self::of(path)
        } else if path.to_string_lossy().ends_with(EXTENSION) {
            Ok(Self { snapshots: vec![path.into()], others: Vec::new(), ..Self::of(folder_of(path))? })
        } else {
            Ok(Self::default())
        }
    }

    /// The other files and folders, without those that are named like notes.
    pub fn files_of_rows(&self) -> impl Iterator<Item = &PathBuf> {
        let is_note = |path: &Path| {
            path.extension().is_some_and(|extension| ["md", "txt", "toml"].iter().any(|known| extension == *known))
        };
        self.others.iter().filter(move |path| !is_note(path))
    }
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
        entries => entries?.map(|entry| Ok(entry?.path())).collect(),
    }
}

/// Keeps other updates out of a folder, if it exists, until the result is dropped.
pub fn lock(folder: &Path) -> Option<File> {
    let handle = File::open(folder).ok()?;
    // Some network file systems have no locks, and must still be usable.
    handle.lock().ok().map(|()| handle)
}

/// Writes `files`, by name, into `folder`: all of them or none.
pub fn write_all(folder: &Path, files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let is_new = !folder.exists();
    let at_folder = |error| Error::at(folder.display(), error);
    finish(folder).map_err(at_folder)?;
    if files.is_empty() {
        return Ok(());
    }
    if let Err(error) = commit(folder, files) {
        let _never_made = fs::remove_dir_all(folder.join(STAGED));
        let _kept_unless_empty = is_new.then(|| fs::remove_dir(folder));
        return Err(Error::at(folder.display(), format!("{error}; nothing was written")));
    }
    finish(folder).map_err(at_folder)
}

fn commit(folder: &Path, files: &[(PathBuf, Vec<u8>)]) -> io::Result<()> {
    let staged = folder.join(STAGED);
    if staged.exists() {
        fs::remove_dir_all(&staged)?;
    }
    fs::create_dir_all(&staged)?;
    files.iter().try_for_each(|(name, content)| fs::write(staged.join(name), content))?;
    fs::rename(staged, folder.join(COMMITTED))
}

/// Moves committed files into place.
fn finish(folder: &Path) -> io::Result<()> {
    let committed = folder.join(COMMITTED);
    for path in entries(&committed)? {
        fs::rename(&path, folder.join(path.file_name().unwrap_or_default()))?;
    }
    if committed.exists() { fs::remove_dir(committed) } else { Ok(()) }
}
