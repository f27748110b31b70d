//! The check against a manifest: has the far side named every id?

use super::receipt::Receipt;
use super::{Evidence, Proof};
use crate::input::{Inputs, read_all_records};
use crate::json::Value;
use crate::run::manifest::Manifest;
use crate::run::{Finding, Reason, Run, id_key};
use foldhash::HashSet;

/// The ids that a collector says it has stored, or why its answer is no ack.
#[derive(Clone)]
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
    let spans = manifest.spans.iter().filter(|span| !evidence.gate.leniency.ignores(&span.name));
    let mut requests: Vec<&str> = manifest.request_ids().collect();
    requests.sort_unstable();
    requests.dedup();
    let expected =
        spans.map(|span| (span.name.as_str(), span.span_id.as_str())).chain(requests.into_iter().map(|id| ("", id)));
    let lost = expected.filter(|(_, id)| !evidence.is_acknowledged(id));
    findings.extend(lost.map(|(name, id)| Finding::about(Reason::NotAcknowledged, name, id)));
    // Rows with no ids, such as the typed ones that the manifest was made from, go by count.
    let ids: HashSet<u64> = run.calls.iter().map(|call| id_key(call.span_id.as_bytes())).collect();
    let has_rows = |span_id: &str| {
        ids.contains(&id_key(span_id.as_bytes())) || ids.contains(&0) && run.calls.len() >= manifest.spans.len()
    };
    let proof = match () {
        () if !findings.is_empty() => Proof::None,
        () if !evidence.gate.has_rows || manifest.spans.iter().all(|span| has_rows(&span.span_id)) => Proof::Whole,
        () => Proof::Partial,
    };
    receipt.findings.extend(findings);
    proof
}
