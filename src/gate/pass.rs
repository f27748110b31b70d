//! `--pass`: the rows of ready runs go on, and a held run leaves only a gap.

use super::{Judged, Receipt};
use crate::error::{Error, Result};
use crate::input::{Inputs, Record, Records, Splitting, read_in_parallel};
use crate::json::ObjectWriter;
use crate::row::{GapReason, Kind, Row, open_row, spelling};
use crate::run::{Place, Reason, text};
use bumpalo::Bump;
use foldhash::HashMap;
use std::io::{self, Write};
use std::ops::ControlFlow;

/// Writes the rows on, given a copy of all that the gate read. `is_short` says that there were
/// too few runs, which must stop the pipeline too.
pub fn pass_rows(
    judged: &Judged,
    copy: Inputs,
    is_short: bool,
    out: &mut (dyn Write + Send),
) -> Result<io::Result<()>> {
    let (mut written, mut damage) = (Ok(()), None);
    // Gaps go first and run rows last, so that output that is cut anywhere cannot pass for whole.
    let (mut gaps, mut run_rows) = (Vec::new(), Vec::new());
    if is_short {
        write_hold(&mut gaps, None);
    }
    for receipt in &judged.receipts {
        match judged.all.get(&receipt.run_id) {
            _ if !receipt.is_ready() => write_hold(&mut gaps, Some(receipt)),
            Some(run) if run.starts.is_empty() && (receipt.proven || !run.is_typed()) => {
                let mut row = open_row(&mut run_rows, "run", receipt.run_id.as_bytes(), receipt.case.as_bytes());
                stamp(&mut row, receipt).close_line();
            }
            _ => {}
        }
    }
    let ready: HashMap<&str, &Receipt> = judged
        .receipts
        .iter()
        .filter(|receipt| receipt.is_ready())
        .map(|receipt| (receipt.run_id.as_str(), receipt))
        .collect();
    if let Err(error) = out.write_all(&gaps) {
        return Ok(Err(error));
    }
    read_in_parallel(
        copy,
        Splitting::ArraysOnly,
        |arena: &mut Bump, chunk| {
            let mut rows = [Vec::with_capacity(chunk.bytes.len()), Vec::new()];
            let damage =
                Records::new(&chunk).read_to_damage(arena, |record| pass_row(judged, &ready, &record, &mut rows));
            damage.map_or(Ok(rows), Err)
        },
        |rows| {
            match rows.flatten() {
                Ok([rows, mut runs]) => {
                    run_rows.append(&mut runs);
                    written = out.write_all(&rows);
                }
                Err(found) => damage = Some(found),
            }
            if written.is_ok() && damage.is_none() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        },
    );
    damage.map_or_else(|| Ok(written.and_then(|()| out.write_all(&run_rows))), |damage| Err(Error::from(damage)))
}

fn write_hold(out: &mut Vec<u8>, receipt: Option<&Receipt>) {
    let (run_id, case) = receipt.map_or(("", ""), |receipt| (&receipt.run_id, &receipt.case));
    let mut reasons: Vec<String> =
        receipt.iter().flat_map(|receipt| &receipt.findings).map(|finding| spelling(finding.reason)).collect();
    reasons.sort();
    reasons.dedup();
    let detail = if receipt.is_some() { reasons.join(", ") } else { "fewer runs than --min-runs".into() };
    open_row(out, "gap", run_id.as_bytes(), case.as_bytes())
        .text("reason", GapReason::Held.name())
        .text("detail", detail)
        .close_line();
}

fn stamp<'r, 'o>(row: &'r mut ObjectWriter<'o>, receipt: &Receipt) -> &'r mut ObjectWriter<'o> {
    let lasting: Vec<&Reason> = receipt.allowed.iter().filter(|reason| Reason::LASTING.contains(reason)).collect();
    if !lasting.is_empty() {
        row.literal("allowed", serde_json::json!(lasting));
    }
    if receipt.proven { row.literal("proven", true) } else { row }
}

fn pass_row(
    judged: &Judged,
    ready: &HashMap<&str, &Receipt>,
    record: &Record,
    [rows, runs]: &mut [Vec<u8>; 2],
) -> Result<(), String> {
    let row = Row::read(*record)?;
    let own_id = text(row.ids.run_id);
    let is_run = matches!(row.kind, Kind::Run(_));
    let id = judged.adoptions.run_of(&own_id, row.ids.span_id);
    let is_dropped = judged.dropped.get(id).is_some_and(|places| places.contains(&Place::of(&row)));
    let Some(receipt) = ready.get(id.as_str()).filter(|_| !matches!(row.kind, Kind::Gap(_)) && !is_dropped) else {
        return Ok(());
    };
    if !is_run && *id == own_id {
        row.write_line(rows);
        return Ok(());
    }
    let keeps = |key: &[u8]| !(is_run && matches!(key, b"proven" | b"allowed")) && (*id == own_id || key != b"run_id");
    let mut copy = row.open_copy(if is_run { runs } else { rows }, keeps);
    if *id != own_id {
        copy.text("run_id", id);
    }
    if is_run { stamp(&mut copy, receipt) } else { &mut copy }.close_line();
    Ok(())
}
