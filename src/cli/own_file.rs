//! Files that a flag names as output. A tool replaces only what it recognises as its own earlier output.

use super::inputs::FileId;
use crate::error::{Error, Result};
use crate::input::folder_of;
use std::fs::{self, File, Permissions};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// A file of NDJSON records that one flag writes.
pub struct OwnFile {
    flag: &'static str,
    /// As the user spelt it.
    path: PathBuf,
    /// The keys that each record has.
    keys: &'static [&'static str],
}

impl OwnFile {
    pub fn new(flag: &'static str, path: &Path, keys: &'static [&'static str]) -> Self {
        Self { flag, path: path.into(), keys }
    }

    /// Removes the output of an earlier run, so that it cannot pass for new if this one fails. Nothing is
    /// removed unless all `outputs` are distinct, are no inputs, and hold only what this tool wrote.
    pub fn clear_all(outputs: &[&Self], inputs: &[FileId]) -> Result<()> {
        let stdout = FileId::of_stream(io::stdout());
        for (index, output) in outputs.iter().enumerate() {
            let id = FileId::of(&output.path);
            if id.is_some_and(|id| inputs.contains(&id)) {
                return Err(output.error(format!("is an input, and would be overwritten by {}", output.flag)));
            }
            if output.is_stream() {
                continue;
            }
            let is_same =
                |other: &&&Self| other.target() == output.target() || id.is_some() && FileId::of(&other.path) == id;
            if let Some(other) = outputs[..index].iter().find(is_same) {
                return Err(Error::new(format!("{} and {} name the same file", other.flag, output.flag)));
            }
            if id.is_some() && id == stdout {
                return Err(output.error(format!("is both standard output and {}", output.flag)));
            }
            if !output.is_own().map_err(|error| output.error(error))? {
                let cause =
                    format!("would be overwritten by {}, which did not write it; name another file", output.flag);
                return Err(output.error(cause));
            }
        }
        outputs.iter().try_for_each(|output| output.remove())
    }

    /// Removes the file, once [`OwnFile::clear_all`] has found it to be this tool's.
    pub fn remove(&self) -> Result<()> {
        if self.is_stream() {
            return Ok(());
        }
        match fs::remove_file(self.target()) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(self.error(error)),
            _ => Ok(()),
        }
    }

    /// Writes the file, which appears whole or not at all.
    pub fn write(&self, write: impl FnOnce(&mut (dyn Write + Send)) -> io::Result<()>) -> Result<()> {
        let attempt = || {
            if self.is_stream() {
                return write(&mut File::options().append(true).open(&self.path)?);
            }
            let target = self.target();
            let as_umask_allows = Permissions::from_mode(0o666);
            let mut file = tempfile::Builder::new().permissions(as_umask_allows).tempfile_in(folder_of(&target))?;
            write(&mut file)?;
            file.as_file().sync_data()?;
            file.persist(&target)?;
            Ok(())
        };
        attempt().map_err(|error: io::Error| self.error(error))
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
        Error::at(self.path.display(), cause)
    }

    /// Whether it is a device, a pipe or an open descriptor, which is written as it is and never replaced.
    fn is_stream(&self) -> bool {
        let is_descriptor =
            ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|it| self.path.starts_with(it));
        is_descriptor || self.path.metadata().is_ok_and(|file| !file.is_file() && !file.is_dir())
    }

    /// The file behind any links, whether it exists or not.
    fn target(&self) -> PathBuf {
        const MOST_LINKS: usize = 40;
        let follow = |path: &PathBuf| Some(folder_of(path).join(fs::read_link(path).ok()?));
        let path = std::iter::successors(Some(self.path.clone()), follow).take(MOST_LINKS).last().unwrap_or_default();
        match (fs::canonicalize(folder_of(&path)), path.file_name()) {
            (Ok(folder), Some(name)) => folder.join(name),
            _ => path,
        }
    }

    /// Whether the file is absent, empty, or all records of this flag.
    fn is_own(&self) -> io::Result<bool> {
        const OPENING: &[u8] = b"{\"run_id\":";
        let mut file = match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(true),
            file => BufReader::new(file?),
        };
        loop {
            // A look at the opening spares reading a dump of one huge line.
            let mut line = Vec::new();
            if file.by_ref().take(OPENING.len() as u64).read_to_end(&mut line)? == 0 {
                return Ok(true);
            }
            if line != OPENING {
                return Ok(false);
            }
            file.read_until(b'\n', &mut line)?;
            let record: serde_json::Value = serde_json::from_slice(&line).unwrap_or_default();
            if !self.keys.iter().all(|key| record.get(key).is_some()) {
                return Ok(false);
            }
        }
    }
}
