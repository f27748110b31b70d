//! The check against a manifest: has the far side named every id?

use super::receipt::Receipt;
use super::{Evidence, Proof};
use crate::input::{Inputs, read_all_records};
use crate::json::Value;
use crate::run::manifest::Manifest;
use crate::run::{Finding, Reason, Run, id_key};
use foldhash::HashSet;
use std::collections::BTreeSet;

/// The ids that a collector says it has stored, or why its answer is no ack.
pub struct Ack(Result<HashSet<u64>, String>);

impl Ack {
    /// Reads an ack. Whatever is wrong with it holds the run; it is never filled in locally.
    pub fn read(inputs: Inputs) -> Self {
        let mut ids = None;
        let outcome = read_all_records(inputs, |record| match record.value.get("accepted_ids") {
            _ if ids.is_some() => Err("a second body: one ack counts, never a union of attempts".into()),
            Value::Array(listed) if listed.iter().all(|id| matches!(id, Value::String(_) | Value::Number(_))) => {
                ids = Some(listed.iter().map(|id| id_key(id.label(record.arena))).filter(|key| *key != 0).collect());
                Ok(())
            }
            Value::Null if !record.value.get("partialSuccess").is_null() => {
                Err("an OTLP response counts spans and names none".into())
            }
            _ => Err("the body has no list of ids under accepted_ids".into()),
        });
        Self(outcome.map_err(|error| error.to_string()).and_then(|()| ids.ok_or_else(|| "the ack is empty".into())))
    }

    /// Stands for an ack that a pipe has yet to give.
    pub(super) fn pending() -> Self {
        Self(Err("no ack has come".into()))
    }

    pub(super) fn contains(&self, id: &str) -> bool {
        self.0.as_ref().is_ok_and(|ids| ids.contains(&id_key(id.as_bytes())))
    }
}

pub(super) fn check(receipt: &mut Receipt, run: &Run, manifest: Option<&Manifest>, evidence: &Evidence) -> Proof {
    let Some(manifest) = manifest else {
        receipt.findings.push(Finding::new(Reason::NoManifest));
        return Proof::None;
    };
    let mut findings = Vec::new();
    if let Some(Ack(Err(why))) = evidence.ack {
        findings.push(Finding::new(Reason::NoAck).with(why));
    }
    if !manifest.incomplete.is_empty() {
        findings.push(Finding::new(Reason::IncompleteLog).with(manifest.incomplete.join(", ")));
    }
    if manifest.request_ids().next().is_none() {
        findings.push(Finding::new(Reason::NoModelLink));
    }
    // Rows with no ids, such as the typed ones that the manifest was made from, go by count.
    let ids: HashSet<u64> = run.calls.iter().map(|call| id_key(call.span_id.as_bytes())).collect();
    let needs_no_id = !evidence.gate.has_rows || ids.contains(&0) && run.calls.len() >= manifest.spans.len();
    let mut lacks_ignored = false;
    for span in &manifest.spans {
        let is_acknowledged = evidence.is_acknowledged(span.trace(), &span.span_id);
        // The collector may have a call that the rows at hand, which are what gets judged, do not.
        let has_row = needs_no_id || ids.contains(&id_key(span.span_id.as_bytes()));
        if evidence.gate.leniency.ignores(&span.name) {
            lacks_ignored |= !(is_acknowledged && has_row);
        } else if !(is_acknowledged && has_row) {
            let reason = if is_acknowledged { Reason::NotInRows } else { Reason::NotAcknowledged };
            findings.push(Finding::about(reason, &span.name, &span.span_id));
        }
    }
    let lost = BTreeSet::from_iter(manifest.request_ids()).into_iter().filter(|id| !evidence.is_acknowledged(0, id));
    findings.extend(lost.map(|id| Finding::about(Reason::NotAcknowledged, "", id)));
    let proof = Proof::of(findings.is_empty(), lacks_ignored);
    receipt.findings.extend(findings);
    proof
}
