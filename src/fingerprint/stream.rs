//! The stream of `tg-fp`: rows in, the same rows with fingerprints out, in flat memory.

use super::{Digest, Hashed, Policy, Scratch};
use crate::error::{Damage, Harm, Outcome};
use crate::input::{Chunk, Inputs, Losses, Notify, Records, Splitting, read_in_parallel};
use crate::row::{ArgsState, Kind, Row};
use bumpalo::Bump;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::sync::Arc;

/// Calls without a canonical form that are named one by one.
const MOST_WARNINGS: usize = 10;

#[derive(Default)]
struct Batch {
    /// The file, if the chunk held a row.
    known_file: Option<Arc<str>>,
    rows: Vec<u8>,
    damage: Vec<Damage>,
    warnings: Vec<String>,
}

/// Copies rows to `out` with their fingerprints, and tells whether all could be written.
pub fn fingerprint_rows(
    inputs: Inputs,
    policy: &Policy,
    keeps_bodies: bool,
    out: &mut (dyn Write + Send),
    notify: Notify,
) -> (Outcome, io::Result<()>) {
    let (mut losses, mut warned, mut written) = (Losses::default(), 0, Ok(()));
    read_in_parallel(
        inputs,
        Splitting::ArraysOnly,
        |(arena, scratch), chunk| fingerprint_chunk(&chunk, policy, keeps_bodies, arena, scratch),
        |batch| {
            let batch = batch.unwrap_or_else(|damage| {
                let mut batch = Batch::default();
                batch.lose(damage);
                batch
            });
            batch.known_file.iter().for_each(|file| losses.note_known(file));
            batch.damage.iter().for_each(|damage| losses.note(damage, notify));
            batch.warnings.iter().take(MOST_WARNINGS.saturating_sub(warned)).for_each(|warning| notify(warning));
            warned += batch.warnings.len();
            written = out.write_all(&batch.rows).and_then(|()| out.flush());
            let is_refused = batch.damage.iter().any(|damage| damage.harm == Harm::Refused);
            if written.is_err() || is_refused { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    );
    (losses.close("rows", notify), written)
}

impl Batch {
    fn lose(&mut self, damage: Damage) {
        Row::unreadable(Some(&damage)).write_line(&mut self.rows);
        self.damage.push(damage);
    }
}

fn fingerprint_chunk(
    chunk: &Chunk,
    policy: &Policy,
    keeps_bodies: bool,
    arena: &mut Bump,
    scratch: &mut Scratch,
) -> Batch {
    let mut batch = Batch { rows: Vec::with_capacity(chunk.bytes.len() * 9 / 8), ..Batch::default() };
    let mut records = Records::new(chunk);
    while let Some(damage) = records.read_to_damage(arena, |record| {
        let row = Row::read(record)?;
        check_for_stray_bodies(&row)?;
        if !matches!(row.kind, Kind::Call(_)) {
            record.write_line(&mut batch.rows);
            return Ok(());
        }
        let hashed = policy.hash(&row, record.arena, scratch)?;
        if let Some(Err(why)) = hashed.tool
            && batch.warnings.len() < MOST_WARNINGS
        {
            batch.warnings.push(format!("{}: the arguments get no fingerprint: {why}", chunk.position(record.offset)));
        }
        write_call(&mut batch.rows, &row, &hashed, keeps_bodies);
        Ok(())
    }) {
        batch.lose(damage);
    }
    batch.known_file = records.has_any.then(|| chunk.start.file.clone());
    batch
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
