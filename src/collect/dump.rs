//! Opening the dump: lock it, mend what a crash left, and learn which ids it holds.

use super::ids;
use crate::adapter::Adapter;
use crate::error::{Error, Result};
use crate::input::{DEFAULT_RECORD_LIMIT, Inputs, Notify, Splitting, folder_of, read_in_parallel};
use crate::json;
use foldhash::HashSet;
use std::fs::{File, Permissions, TryLockError};
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::Path;

const OWNER_ALONE: u32 = 0o600;
const NOT_A_DUMP: &str = "this is not an uncompressed OTLP/JSON dump, so nothing is appended to it";

fn open_to_append(path: &Path) -> io::Result<File> {
    File::options().read(true).append(true).create(true).mode(OWNER_ALONE).open(path)
}

/// The dump, ready to append to, and its ids.
pub fn open(path: &Path, adapter: &Adapter, notify: Notify) -> Result<(File, HashSet<u64>)> {
    let prepare = || {
        let file = open_to_append(path)?;
        if !file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file, so nothing in it can be acknowledged"));
        }
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another tg-collect is writing to it"),
            TryLockError::Error(error) => error,
        })?;
        let length = file.metadata()?.len();
        let (head, tail) = (read_at(&file, 0, length.min(256))?, last_line(&file, length)?);
        if !matches!(head.iter().find(|byte| !byte.is_ascii_whitespace() && **byte != 0), None | Some(b'{')) {
            return Err(io::Error::other(NOT_A_DUMP));
        }
        let is_torn = matches!(tail[..], [b'{' | 0, ..]) && json::parse(&tail, &bumpalo::Bump::new()).is_err();
        let whole = if is_torn { length - tail.len() as u64 } else { length };
        let ids = stored_ids(path, whole, adapter, notify)?;
        if is_torn {
            set_aside(path, &tail, notify)?;
            file.set_len(whole)?;
        } else if !tail.is_empty() {
            (&file).write_all(b"\n")?;
        }
        file.set_permissions(Permissions::from_mode(OWNER_ALONE))?;
        // A killed writer leaves data that only the page cache has.
        file.sync_all()?;
        File::open(folder_of(path))?.sync_all()?;
        Ok((file, ids))
    };
    prepare().map_err(|error| Error::at(path.display(), error))
}

fn read_at(file: &File, offset: u64, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset).map(|()| bytes)
}

/// What follows the last line break.
fn last_line(file: &File, length: u64) -> io::Result<Vec<u8>> {
    let mut reach = 1 << 16;
    loop {
        let mut tail = read_at(file, length.saturating_sub(reach), reach.min(length))?;
        match memchr::memrchr(b'\n', &tail) {
            Some(at) => return Ok(tail.split_off(at + 1)),
            None if reach >= length => return Ok(tail),
            None if reach > 2 * DEFAULT_RECORD_LIMIT as u64 => return Err(io::Error::other(NOT_A_DUMP)),
            None => reach *= 4,
        }
    }
}

/// The request was never answered, so its sender still has it. Left in place, it would hold every run.
fn set_aside(path: &Path, torn: &[u8], notify: Notify) -> io::Result<()> {
    let aside = path.with_file_name(format!(".{}.torn", path.file_name().unwrap_or_default().display()));
    let mut file = open_to_append(&aside)?;
    file.write_all(&[torn, b"\n"].concat()).and_then(|()| file.sync_all())?;
    notify(&format!(
        "{}: moved a torn last line of {} bytes, which was never acknowledged, to {}",
        path.display(),
        torn.len(),
        aside.display()
    ));
    Ok(())
}

fn stored_ids(path: &Path, length: u64, adapter: &Adapter, notify: Notify) -> io::Result<HashSet<u64>> {
    let (mut stored, mut requests, mut fault) = (HashSet::default(), 0, None);
    read_in_parallel(
        Inputs::from_stream(&path.to_string_lossy(), io::Read::take(File::open(path)?, length)),
        Splitting::Allowed,
        |arenas, chunk| ids::contents(&chunk, adapter, arenas),
        |contents| {
            let contents =
                contents.unwrap_or_else(|damage| ids::Contents { fault: Some(damage.cause), ..Default::default() });
            stored.extend(contents.ids);
            requests += contents.requests + usize::from(contents.has_other_signals);
            fault = fault.take().or(contents.fault);
            ControlFlow::Continue(())
        },
    );
    match fault {
        Some(_) if requests == 0 => return Err(io::Error::other(NOT_A_DUMP)),
        Some(cause) => {
            notify(&format!("{}: part of it is unreadable ({cause}); tg-reduce names the line", path.display()))
        }
        None => {}
    }
    Ok(stored)
}
