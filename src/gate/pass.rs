//! `--pass`: the rows of ready runs go on, and a held run leaves only a gap.
//!
//! Gaps go first and run rows last, so that output that is cut anywhere cannot pass for whole.

use super::{Judged, Receipt};
use crate::error::{Error, Result};
use crate::evidence::{Proof, Shortfall, Stamp};
use crate::finding::{Reason, Waiver};
use crate::input::{Chunk, Inputs, Records, Splitting, read_in_parallel};
use crate::json::ObjectWriter;
use crate::row::{GapReason, GapRow, Ids, Kind, Row, RunRow};
use crate::run::{RootKey, Run, text};
use bumpalo::Bump;
use foldhash::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

/// What a ready run's `run` rows tell the next tool.
struct Endorsement {
    stamp: Option<Stamp>,
    allowed: Vec<Reason>,
}

impl Endorsement {
    fn new(receipt: &Receipt, run: &Run) -> Self {
        // A producer's own proof is in the rows already, and is of single traces.
        let is_proven = matches!(receipt.proof, Proof::Checked | Proof::Stamped);
        let allowed = receipt.allowed.iter().copied().filter(|reason| reason.waiver() == Waiver::Carried);
        Self { stamp: is_proven.then(|| Stamp::of(run)), allowed: allowed.collect() }
    }

    fn is_empty(&self) -> bool {
        self.stamp.is_none() && self.allowed.is_empty()
    }

    /// Writes a `run` row with this in place of any earlier gate's.
    fn write(&self, row: &Row, new_id: Option<&str>, out: &mut Vec<u8>) {
        let mut copy = open_copy(row, new_id, &["proven", "proven_calls", "allowed"], out);
        if !self.allowed.is_empty() {
            copy.literal("allowed", serde_json::json!(self.allowed));
        }
        if let Some(stamp) = self.stamp {
            copy.literal("proven", true).text("proven_calls", stamp.to_string());
        }
        copy.close_line();
    }
}

fn open_copy<'o>(row: &Row, new_id: Option<&str>, without: &[&str], out: &'o mut Vec<u8>) -> ObjectWriter<'o> {
    let is_replaced =
        |key: &[u8]| new_id.is_some() && key == b"run_id" || without.iter().any(|it| it.as_bytes() == key);
    let mut copy = row.open_copy(out, |key| !is_replaced(key));
    copy.text("run_id", new_id.unwrap_or_default());
    copy
}

/// Rows on their way out.
#[derive(Default)]
struct Passed {
    run_rows: Vec<u8>,
    other_rows: Vec<u8>,
}

struct Filter<'j> {
    judged: &'j Judged,
    ready: HashMap<&'j str, Endorsement>,
}

/// Writes the rows on, given a copy of all that the gate read. A `shortfall` of runs must stop the pipeline too.
pub fn pass_rows(
    judged: &Judged,
    copy: Inputs,
    shortfall: Option<Shortfall>,
    out: &mut (dyn Write + Send),
) -> Result<io::Result<()>> {
    let mut gaps = Vec::new();
    let mut run_rows = Vec::new();
    match shortfall {
        Some(Shortfall::CommandFailed) => {
            Row::new(Ids::default(), Kind::Gap(GapRow::new(GapReason::CommandFailed))).write_line(&mut gaps);
        }
        Some(other) => write_hold(&mut gaps, Ids::default(), &other.to_string()),
        None => {}
    }
    let mut ready = HashMap::default();
    for receipt in &judged.receipts {
        let run = judged.run_of(receipt);
        let name = judged.name_of(receipt);
        let id = run.map_or(name.id, |run| &run.id);
        let ids = Ids { run_id: id.as_bytes(), case: name.case.as_bytes(), ..Ids::default() };
        let Some(run) = run.filter(|_| receipt.is_ready()) else {
            write_hold(&mut gaps, ids, &Reason::list(receipt.findings.iter().map(|finding| finding.cause())));
            continue;
        };
        let endorsement = Endorsement::new(receipt, run);
        // Its gaps stay behind, so a run that has no row of its own needs one to show that it ended.
        if run.roots.is_empty() && !(endorsement.is_empty() && run.is_written()) {
            endorsement.write(&Row::new(ids, Kind::Run(RunRow::default())), None, &mut run_rows);
        }
        ready.insert(id, endorsement);
    }
    let filter = Filter { judged, ready };
    let mut written = out.write_all(&gaps);
    let mut damage = None;
    if written.is_ok() {
        read_in_parallel(
            copy,
            Splitting::ArraysOnly,
            |arena: &mut Bump, chunk| filter.pass_chunk(&chunk, arena),
            |passed| {
                match passed.flatten() {
                    Ok(mut passed) => {
                        run_rows.append(&mut passed.run_rows);
                        written = out.write_all(&passed.other_rows);
                    }
                    Err(found) => damage = Some(found),
                }
                if written.is_ok() && damage.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        );
    }
    match damage {
        Some(damage) => Err(Error::from(damage)),
        None => Ok(written.and_then(|()| out.write_all(&run_rows))),
    }
}

fn write_hold(out: &mut Vec<u8>, ids: Ids, why: &str) {
    Row::new(ids, Kind::Gap(GapRow { detail: why.as_bytes(), ..GapRow::new(GapReason::Held) })).write_line(out);
}

impl Filter<'_> {
    fn pass_chunk(&self, chunk: &Chunk, arena: &mut Bump) -> Result<Passed, crate::error::Damage> {
        let mut passed = Passed { other_rows: Vec::with_capacity(chunk.bytes.len()), ..Passed::default() };
        let damage = Records::new(chunk).read_to_damage(arena, |record| {
            self.pass_row(&Row::read(record)?, &mut passed);
            Ok(())
        });
        damage.map_or(Ok(passed), Err)
    }

    fn pass_row(&self, row: &Row, passed: &mut Passed) {
        let own_id = text(row.ids.run_id);
        let new_id = self.judged.adoptions.run_of(&own_id, row.ids.span_id).map(|id| id.as_str());
        let id = self.judged.all.id_of(new_id.unwrap_or(&own_id));
        let is_dropped = self.judged.dropped.get(id).is_some_and(|roots| roots.contains(&RootKey::of(row)));
        let Some(endorsement) = self.ready.get(id).filter(|_| !is_dropped) else { return };
        match row.kind {
            Kind::Gap(_) => {}
            Kind::Run(_) => endorsement.write(row, new_id, &mut passed.run_rows),
            _ if new_id.is_some() => open_copy(row, new_id, &[], &mut passed.other_rows).close_line(),
            _ => row.write_line(&mut passed.other_rows),
        }
    }
}
