//! A receipt of `tg-gate`, as it stands in for the rows of its run.

use super::{Call, Fingerprint, text};
use crate::finding::Reason;
use crate::json::Value;
use crate::row::{ReceiptRow, Row};
use bumpalo::Bump;
use compact_str::CompactString;
use serde::Serialize;

/// What a receipt says of a run, when it stands in for the rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredReceipt {
    /// The fingerprints of a ready run. A held run has none.
    pub sequence: Option<Vec<Option<Fingerprint>>>,
    /// The reasons for which it was held, as a `held` gap lists them.
    pub reasons: CompactString,
    /// The globs of the tools that the sequence leaves out.
    pub ignored_tools: Vec<CompactString>,
    pub is_proven: bool,
    /// A receipt that was made without rows has none.
    pub tally: Option<Tally>,
}

/// What a sequence of fingerprints does not show of a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
pub struct Tally {
    pub run_failed: bool,
    pub failed_calls: u64,
    pub calls_without_span: u64,
}

impl Tally {
    /// The tally of a run, given the calls that count.
    pub fn of<'c>(run_failed: bool, calls: impl Iterator<Item = &'c Call>) -> Self {
        let mut tally = Self { run_failed, failed_calls: 0, calls_without_span: 0 };
        for call in calls {
            tally.failed_calls += u64::from(call.has_failed());
            tally.calls_without_span += u64::from(call.is_name_only());
        }
        tally
    }

    fn read(tally: Value) -> Option<Self> {
        Some(Self {
            run_failed: tally.get("run_failed").is_truthy(),
            failed_calls: tally.get("failed_calls").to_u64()?,
            calls_without_span: tally.get("calls_without_span").to_u64()?,
        })
    }
}

impl StoredReceipt {
    pub(super) fn read<'a>(row: &Row<'a>, fields: &ReceiptRow<'a>, arena: &'a Bump) -> Self {
        let fingerprints =
            |items: &[Value<'a>]| items.iter().map(|item| Fingerprint::read(item.label(arena))).collect();
        let findings = row.member("findings").items().iter();
        let reasons = findings.filter_map(|finding| text(finding.get("reason").label(arena)).parse().ok());
        Self {
            sequence: fields.ready_sequence(arena).map(fingerprints),
            reasons: Reason::list(reasons).into(),
            ignored_tools: fields.ignored_tools.iter().map(|glob| text(glob)).collect(),
            is_proven: fields.proven,
            tally: Tally::read(row.member("tally")),
        }
    }
}
