//! The stream of `tg-fp`: rows in, the same rows with fingerprints out, in flat memory.

use super::{Digest, Hashed};
use crate::row::{ArgsState, Kind, Row};
use crate::source::{Ending, Gatherer, Item, Source};
use std::io::{self, Write};
use std::ops::ControlFlow;

/// Calls without a canonical form that are named one by one.
const MOST_WARNINGS: usize = 10;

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
    let mut warned = 0;
    let mut written = Ok(());
    let ending = source.read(
        || Fingerprinter { lines: Lines::default(), keeps_bodies },
        |lines| {
            lines.warnings.iter().take(MOST_WARNINGS.saturating_sub(warned)).for_each(|warning| notify(warning));
            warned += lines.warnings.len();
            written = out.write_all(&lines.rows).and_then(|()| out.flush());
            if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    (ending, written)
}

impl Gatherer for Fingerprinter {
    type Batch = Lines;

    fn add(&mut self, item: &Item) -> Result<(), String> {
        check_for_stray_bodies(item.row)?;
        if let Some(Err(why)) = item.hashed.tool
            && self.lines.warnings.len() < MOST_WARNINGS
        {
            self.lines.warnings.push(format!("{}: the arguments get no fingerprint: {why}", item.place()));
        }
        match item.row.kind {
            Kind::Call(_) => write_call(&mut self.lines.rows, item.row, &item.hashed, self.keeps_bodies),
            _ => item.row.write_line(&mut self.lines.rows),
        }
        Ok(())
    }

    fn take(&mut self) -> Lines {
        // The next batch is likely to be of the same size.
        let rows = Vec::with_capacity(self.lines.rows.len().min(1 << 20) * 9 / 8);
        std::mem::replace(&mut self.lines, Lines { rows, warnings: Vec::new() })
    }
}

/// Unknown fields pass through, but a body under a mistaken key or kind must not reach a golden file.
fn check_for_stray_bodies(row: &Row) -> Result<(), &'static str> {
    let has = |key: &str| !row.member(key).is_null();
    match &row.kind {
        Kind::Call(call)
            if call.args.is_absent()
                && call.args_state.is_none()
                && call.tool_fingerprint.is_empty()
                && (has("arguments") || has("input")) =>
        {
            Err("the arguments of a call go under args")
        }
        Kind::Unknown if has("args") || has("result") => Err("a row with args or result must be of kind tool"),
        _ => Ok(()),
    }
}

fn write_call(out: &mut Vec<u8>, row: &Row, hashed: &Hashed, keeps_bodies: bool) {
    let rules = hashed.hasher.map_or("", |hasher| &hasher.json);
    let mut call = row.open_copy(out, |key| match key {
        b"args" => keeps_bodies && !matches!(hashed.tool, Some(Err(_))),
        b"result" => keeps_bodies,
        b"tool_fingerprint" | b"rules" | b"hashed_by" => hashed.tool.is_none(),
        b"result_fingerprint" | b"result_state" => !hashed.has_result,
        _ => true,
    });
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
    call.close_line();
}

fn write_digest(out: &mut Vec<u8>, digest: &Digest) {
    out.push(b'"');
    out.extend_from_slice(const_hex::Buffer::<32>::new().format(digest).as_bytes());
    out.push(b'"');
}
