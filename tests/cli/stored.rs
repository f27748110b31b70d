//! What users stored with format version 1 must read in every later release. These files are never regenerated.

use crate::support::*;

fn stored(script: &str) -> Ran {
    sh(&format!(
        "cp fixtures/stored/v1/* .; tg-reduce --results fixtures/producers/split-host/dump.jsonl.zst > today; {script}"
    ))
}

#[test]
fn golden_files_and_receipts_still_match_their_dump() {
    for baseline in ["golden.ndjson", "golden-with-rules.ndjson", "receipts.ndjson"] {
        stored(&format!("tg-diff {baseline} today")).exits(0).says("5 unchanged");
    }
}

#[test]
fn manifests_collector_dumps_and_staged_spans_still_read() {
    stored("tg-reduce collector.jsonl | tg-gate --expect manifests.ndjson --health health --run run-base").exits(0);
    stored("tg-reduce collector.jsonl | tg-diff golden.ndjson").exits(0).says("5 unchanged");
    stored("tg-reduce staged.ndjson | tg-diff golden.ndjson").exits(0).says("5 unchanged");
    stored("tg-fp --manifest today | cmp - manifests.ndjson").exits(0);
}

#[test]
fn pinned_hashes_still_come_out() {
    for (flags, pinned) in [("", "pinned"), ("--canon python", "pinned_python")] {
        let rows = stored(&format!("tg-fp {flags} hashes.ndjson")).exits(0).rows();
        assert_eq!((rows.len(), column(&rows, "tool_fingerprint")), (7, column(&rows, pinned)));
        assert_eq!(rows[0]["result_fingerprint"], rows[0]["pinned_result"]);
    }
}
