//! Opening the dump: recognise it, lock it, mend what a crash left, and learn which ids it holds.
//!
//! A dump is OTLP/JSON requests of traces and logs, one a line. Nothing about a file is changed,
//! not even its mode, until all of it is known to be one.

use super::ack::Key;
use super::contents::Contents;
use crate::adapter::Adapter;
use crate::error::{Error, Result};
use crate::input::{DEFAULT_RECORD_LIMIT, Inputs, Notify, Splitting, envelope, folder_of, read_in_parallel};
use crate::json::{Cursor, Syntax};
use foldhash::HashSet;
use std::fs::{File, Permissions, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

const OWNER_ALONE: u32 = 0o600;
/// No line that was written is longer, unless `--max-request` was raised a long way.
const LONGEST_LINE: u64 = 2 * DEFAULT_RECORD_LIMIT as u64;

fn not_a_dump() -> io::Error {
    io::Error::other("this is no dump of tg-collect (one OTLP/JSON request a line), so nothing is appended to it")
}

/// The dump, ready to append to, and the keys of its ids.
pub fn open(path: &Path, adapter: &Adapter, notify: Notify) -> Result<(File, HashSet<Key>)> {
    prepare(path, adapter, notify).map_err(|error| Error::at(path.display(), error))
}

fn prepare(path: &Path, adapter: &Adapter, notify: Notify) -> io::Result<(File, HashSet<Key>)> {
    let mut file = open_locked(path)?;
    let length = file.metadata()?.len();
    if length > 0 && !starts_like_a_dump(&file)? {
        return Err(not_a_dump());
    }
    let tail = after_last_line_break(&file, length)?;
    // A power cut can leave zeros where a line was to be.
    let is_torn = matches!(tail[..], [b'{' | 0, ..]) && Cursor::new(&tail, 0).skip().is_err();
    let whole_length = if is_torn { length - tail.len() as u64 } else { length };
    let keys = stored_keys(path, whole_length, adapter, notify)?;
    if is_torn {
        let aside = set_aside(path, &tail)?;
        file.set_len(whole_length)?;
        notify(&format!(
            "{}: moved a torn last line of {} bytes, which was never acknowledged, to {}",
            path.display(),
            tail.len(),
            aside.display()
        ));
    } else if !tail.is_empty() {
        file.write_all(b"\n")?;
    }
    file.set_permissions(Permissions::from_mode(OWNER_ALONE))?;
    // A killed writer leaves data that only the page cache has.
    file.sync_all()?;
    File::open(folder_of(path))?.sync_all()?;
    Ok((file, keys))
}

fn open_locked(path: &Path) -> io::Result<File> {
    let file = File::options().read(true).append(true).create(true).mode(OWNER_ALONE).open(path)?;
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file, so nothing in it can be acknowledged"));
    }
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another tg-collect is writing to it")),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Whether the first line is one JSON object or, if a crash tore the very first write, the start of a request.
fn starts_like_a_dump(file: &File) -> io::Result<bool> {
    let mut line = Vec::new();
    BufReader::new(file.take(LONGEST_LINE)).read_until(b'\n', &mut line)?;
    let mut cursor = Cursor::new(&line, 0);
    let opens_a_request =
        cursor.first_key().is_some_and(|key| envelope::is_request(key) || envelope::is_log_request(key));
    Ok(match cursor.object(|cursor, _| cursor.skip()) {
        // Other members may come first, but `{}` is never stored.
        Ok(()) => cursor.rest().trim_ascii().is_empty() && Cursor::new(&line, 0).first_key().is_some(),
        Err(Syntax::Torn) => opens_a_request && !line.ends_with(b"\n"),
        Err(_) => false,
    })
}

fn after_last_line_break(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut reach = 1 << 16;
    loop {
        let mut tail = vec![0; length.min(reach) as usize];
        file.read_exact_at(&mut tail, length.saturating_sub(reach))?;
        match memchr::memrchr(b'\n', &tail) {
            Some(at) => return Ok(tail.split_off(at + 1)),
            None if reach >= length => return Ok(tail),
            None if reach > LONGEST_LINE => return Err(not_a_dump()),
            None => reach *= 4,
        }
    }
}

/// Saves a torn line in a new hidden file. Its request was never answered, so its sender still has it.
/// Left in place, it would hold every run.
fn set_aside(path: &Path, torn: &[u8]) -> io::Result<PathBuf> {
    let name = format!(".{}.torn", path.file_name().unwrap_or_default().display());
    let mut aside = path.with_file_name(&name);
    let mut copies = 1;
    while aside.symlink_metadata().is_ok() {
        copies += 1;
        aside.set_file_name(format!("{name}.{copies}"));
    }
    let mut file = File::options().write(true).create_new(true).mode(OWNER_ALONE).open(&aside)?;
    file.write_all(torn)?;
    file.sync_all()?;
    Ok(aside)
}

/// The keys in the first `length` bytes, or an error if they hold something that no dump does.
fn stored_keys(path: &Path, length: u64, adapter: &Adapter, notify: Notify) -> io::Result<HashSet<Key>> {
    let mut keys = HashSet::default();
    let mut is_foreign = false;
    let mut first_fault = None;
    read_in_parallel(
        Inputs::from_stream(&path.to_string_lossy(), File::open(path)?.take(length)),
        Splitting::Allowed,
        |arenas, chunk| Contents::of(&chunk, adapter, arenas),
        |contents| {
            let contents =
                contents.unwrap_or_else(|damage| Contents { fault: Some(damage.cause), ..Contents::default() });
            keys.extend(contents.keys);
            first_fault = first_fault.take().or(contents.fault);
            is_foreign |= contents.foreign.is_some();
            if is_foreign { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    if is_foreign {
        return Err(not_a_dump());
    }
    if let Some(cause) = first_fault {
        notify(&format!("{}: part of it is unreadable ({cause}); tg-reduce names the line", path.display()));
    }
    Ok(keys)
}
