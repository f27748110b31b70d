//! The stream of `tg-fp`: dumps or rows in, rows with fingerprints out, in flat memory.

use super::blocks::WholeBlocks;
use super::stray::stray_bodies;
use crate::fingerprint::{Digest, Hashed, bare_span_name};
use crate::json::ObjectWriter;
use crate::row::{ArgsState, Kind, Row};
use crate::sensitive::is_field_name;
use crate::source::{Ending, Gatherer, Item, Source};
use bumpalo::Bump;
use std::io::{self, Write};
use std::ops::ControlFlow;

/// Odd rows that are named one by one.
const MOST_WARNINGS: usize = 10;

/// Room for the rows of a chunk.
const BATCH_BYTES: usize = 640 << 10;

/// Finished rows.
#[derive(Default)]
struct Lines {
    rows: Vec<u8>,
    warnings: Vec<String>,
}

struct Fingerprinter {
    lines: Lines,
    keeps_bodies: bool,
}

/// Writes the rows of `source` with their fingerprints, and tells whether all could be written.
pub fn fingerprint_rows(source: Source, out: &mut (dyn Write + Send)) -> (Ending, io::Result<()>) {
    let (keeps_bodies, notify) = (source.wanted.bodies, source.notify);
    let is_live = source.inputs.total_bytes().is_none();
    let mut blocks;
    let out: &mut (dyn Write + Send) = if is_live {
        out
    } else {
        blocks = WholeBlocks::new(out);
        &mut blocks
    };
    let mut warned = 0;
    let mut written = Ok(());
    let ending = source.read(
        || Fingerprinter { lines: Lines::default(), keeps_bodies },
        |lines| {
            lines.warnings.iter().take(MOST_WARNINGS.saturating_sub(warned)).for_each(|warning| notify(warning));
            warned += lines.warnings.len();
            written = out.write_all(&lines.rows).and_then(|()| if is_live { out.flush() } else { Ok(()) });
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    (ending, written.and_then(|()| out.flush()))
}

impl Gatherer for Fingerprinter {
    type Batch = Lines;
    const READS_MODELS: bool = false;

    fn add(&mut self, item: &Item) -> Result<(), String> {
        let Item { row, hashed, arena, .. } = *item;
        let mut stray = stray_bodies(row)?;
        if self.keeps_bodies {
            stray.clear();
        }
        for key in &stray {
            self.warn(item, || {
                format!("left out a field that is named like a body, {}; --keep-bodies keeps it", shown(key))
            });
        }
        if let Some(Err(why)) = hashed.tool {
            self.warn(item, || format!("the arguments get no fingerprint: {why}"));
        }
        let new_name = name_without_secrets(row, arena).filter(|_| !self.keeps_bodies);
        let is_call = matches!(row.kind, Kind::Call(_));
        if !is_call && stray.is_empty() && new_name.is_none() {
            row.write_line(&mut self.lines.rows);
            return Ok(());
        }
        let mut copy = row.open_copy(&mut self.lines.rows, |key| match key {
            b"name" | b"tool" => new_name.is_none(),
            b"args" => self.keeps_bodies && !matches!(hashed.tool, Some(Err(_))),
            b"result" => self.keeps_bodies,
            b"tool_fingerprint" | b"rules" | b"hashed_by" => hashed.tool.is_none(),
            b"result_fingerprint" | b"result_state" => !hashed.has_result,
            _ => !stray.contains(&key),
        });
        copy.text("name", new_name.unwrap_or_default());
        write_fingerprints(&mut copy, hashed);
        copy.close_line();
        Ok(())
    }

    fn take(&mut self) -> Lines {
        // Batches of one capacity can take each other's memory, which is then not fresh.
        let rows = Vec::with_capacity(if self.lines.rows.is_empty() { 0 } else { BATCH_BYTES });
        std::mem::replace(&mut self.lines, Lines { rows, warnings: Vec::new() })
    }
}

impl Fingerprinter {
    fn warn(&mut self, item: &Item, warning: impl Fn() -> String) {
        if self.lines.warnings.len() < MOST_WARNINGS {
            self.lines.warnings.push(format!("{}: {}", item.place(), warning()));
        }
    }
}

/// A key for a message, unless it is data.
fn shown(key: &[u8]) -> &str {
    str::from_utf8(key).ok().filter(|_| is_field_name(key)).unwrap_or("whose key is not shown")
}

/// The name that a row should have, if it is that of a span with secrets in a URL.
#[inline]
fn name_without_secrets<'a>(row: &Row<'a>, arena: &'a Bump) -> Option<&'a [u8]> {
    // The rows of a dump have been through this.
    row.original?;
    let name = match &row.kind {
        Kind::Call(call) => call.name,
        _ => row.member("name").label(arena),
    };
    Some(bare_span_name(name, arena)).filter(|bare| bare.len() < name.len())
}

#[inline]
fn write_fingerprints(call: &mut ObjectWriter, hashed: &Hashed) {
    let rules = hashed.hasher.map_or("", |hasher| &hasher.json);
    match hashed.tool {
        Some(Ok(digest)) => {
            write_digest(call.key("tool_fingerprint"), &digest);
            if !rules.is_empty() {
                call.key("rules").extend_from_slice(rules.as_bytes());
            }
        }
        Some(Err(_)) => _ = call.text("args_state", ArgsState::Unparsed.name()),
        None => {}
    }
    if let Some(digest) = hashed.result {
        write_digest(call.key("result_fingerprint"), &digest);
    } else if hashed.has_result {
        call.text("result_state", "unhashed");
    }
}

fn write_digest(out: &mut Vec<u8>, digest: &Digest) {
    out.push(b'"');
    out.extend_from_slice(const_hex::Buffer::<32>::new().format(digest).as_bytes());
    out.push(b'"');
}
