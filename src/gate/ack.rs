//! The check against a manifest: has the far side named every id?

use super::{Audit, Judgement, unlisted};
use crate::evidence::{Label, Leftovers, pair};
use crate::finding::{Finding, Reason};
use crate::input::{Inputs, read_all_records};
use crate::json::Value;
use crate::run::manifest::Manifest;
use crate::run::{AckKey, Call, Run, SpanKey};
use foldhash::HashSet;
use std::collections::BTreeSet;

/// The ids that a collector says it has stored, or why its answer is no ack.
pub struct Ack(Result<HashSet<AckKey>, String>);

impl Ack {
    /// Reads an ack. Whatever is wrong with it holds the run; it is never filled in locally.
    pub fn read(inputs: Inputs) -> Self {
        let mut ids = None;
        let outcome = read_all_records(inputs, |record| match record.value.get("accepted_ids") {
            _ if ids.is_some() => Err("a second body: one ack counts, never a union of attempts".into()),
            Value::Array(listed) if listed.iter().all(|id| matches!(id, Value::String(_) | Value::Number(_))) => {
                ids = Some(listed.iter().filter_map(|id| AckKey::of(id.label(record.arena))).collect());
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
        self.0.as_ref().is_ok_and(|ids| AckKey::of(id).is_some_and(|id| ids.contains(&id)))
    }
}

pub(super) fn audit(run: &Run, manifest: Option<&Manifest>, judgement: &Judgement) -> Audit {
    let Some(manifest) = manifest else {
        return Audit { findings: vec![Finding::new(Reason::NoManifest)], ..Audit::default() };
    };
    let mut findings = Vec::new();
    if let Some(Ack(Err(why))) = judgement.ack {
        findings.push(Finding::new(Reason::NoAck).with(why));
    }
    if !manifest.incomplete.is_empty() {
        findings.push(Finding::new(Reason::IncompleteLog).with(manifest.incomplete.join(", ")));
    }
    if manifest.request_ids().next().is_none() {
        findings.push(Finding::new(Reason::NoModelLink));
    }
    let rows = rows_of_spans(manifest, &run.calls);
    for (span, row) in manifest.spans.iter().zip(&rows) {
        if !judgement.is_acknowledged(span.trace(), &span.span_id) {
            findings.push(Finding::about(Reason::NotAcknowledged, &span.name, &span.span_id));
        } else if row.is_none() && judgement.gate.has_rows {
            // The collector has a call that the rows at hand, which are what gets judged, do not.
            findings.push(Finding::about(Reason::NotInRows, &span.name, &span.span_id));
        }
    }
    let requests = BTreeSet::from_iter(manifest.request_ids());
    let lost = requests.into_iter().filter(|id| !judgement.is_acknowledged(None, id));
    findings.extend(lost.map(|id| Finding::about(Reason::NotAcknowledged, "", id)));
    Audit { findings, unlisted: unlisted(&run.calls, &rows) }
}

/// For each span of a manifest, the place of its call. Rows with no ids, such as the written ones that the
/// manifest was made from, go by name, or by order if the manifest has no names.
pub(super) fn rows_of_spans(manifest: &Manifest, calls: &[Call]) -> Vec<Option<usize>> {
    let has_names = manifest.spans.iter().all(|span| !span.name.is_empty());
    let label = |id: Option<SpanKey>, name| Label { id, name: Some(if has_names { name } else { "" }) };
    let expected: Vec<_> = manifest.spans.iter().map(|span| label(SpanKey::of(&span.span_id), &span.name)).collect();
    let found: Vec<_> = calls.iter().map(|call| label(call.span_key(), &call.name)).collect();
    pair(&expected, &found, Leftovers::WithoutId)
}
