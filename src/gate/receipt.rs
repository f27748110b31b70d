//! The verdict on one run.

use super::{Gate, Judged};
use crate::evidence::{Amendments, Proof, Waivers};
use crate::finding::{Finding, Reason};
use crate::json::{ObjectWriter, Value, write_list, write_value};
use crate::row::WholeBy;
use crate::run::manifest::Manifest;
use crate::run::{Call, Fingerprint, Run, RunName, Tally};
use arrayvec::ArrayVec;
use compact_str::CompactString;
use serde::Serialize;
use std::borrow::Cow;
use std::collections::BTreeSet;
use thin_vec::ThinVec;

/// The findings that tell of a missing call by its tool, and those that tell of it by its id.
const MISSING_BY_NAME: [Reason; 4] =
    [Reason::MissingCall, Reason::NotEmitted, Reason::NotExported, Reason::UnansweredCall];
const MISSING_BY_ID: [Reason; 2] = [Reason::NotAcknowledged, Reason::NotInRows];

/// A check behind a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Structure,
    History,
    Seal,
    Transcript,
    Plan,
    Emitted,
    Ack,
}

/// A verdict has each basis once, and only one of a producer.
pub type Bases = ArrayVec<Basis, 6>;

impl From<WholeBy> for Basis {
    fn from(by: WholeBy) -> Self {
        match by {
            WholeBy::Seal => Self::Seal,
            WholeBy::Transcript => Self::Transcript,
        }
    }
}

/// The id and the case under which a run is judged.
#[derive(Debug, Clone)]
pub(super) struct Alias {
    pub run_id: CompactString,
    pub case: CompactString,
}

/// What `tg-gate` has found of a run. There may be millions, so what is often empty takes one word.
#[derive(Debug, Clone)]
pub struct Receipt {
    /// Only where the run's own rows give another name, or none. [`Judged::name_of`](super::Judged::name_of) reads it.
    pub(super) alias: Option<Box<Alias>>,
    /// The place of its run among all.
    pub(super) run: Option<u32>,
    pub basis: Bases,
    /// A held run has none.
    pub proof: Proof,
    /// Distinct names.
    pub planned_count: Option<u32>,
    /// Distinct names.
    pub exported_count: u32,
    /// Any of these holds the run.
    pub findings: ThinVec<Finding>,
    /// Findings that do not hold the run.
    pub notes: ThinVec<Finding>,
    pub allowed: ThinVec<Reason>,
    pub(super) amendments: Option<Box<Amendments>>,
}

/// Calls that are both missing and extra point at a run id that two runs share, which is to be mended first.
pub(super) fn with_isolation_first(mut findings: Vec<Finding>) -> ThinVec<Finding> {
    let has = |reason: &Reason| findings.iter().any(|finding| finding.reason == *reason);
    if has(&Reason::NotPlanned) && MISSING_BY_NAME.iter().chain(&MISSING_BY_ID).any(has) {
        findings.insert(0, Finding::new(Reason::CheckIsolation));
    }
    findings.into()
}

impl Receipt {
    /// Whether the run may be judged.
    pub fn is_ready(&self) -> bool {
        self.findings.is_empty()
    }

    /// The calls of its run as they happened, with those that left no span.
    pub(super) fn calls_of<'r>(&self, run: &'r Run) -> Cow<'r, [Call]> {
        let Some(amendments) = self.amendments.clone() else {
            return Cow::Borrowed(&run.calls);
        };
        let mut calls = run.calls.clone();
        amendments.apply(&mut calls);
        Cow::Owned(calls.into())
    }

    fn subjects(&self, reasons: &[Reason], subject: fn(&Finding) -> &CompactString) -> BTreeSet<&str> {
        let findings = self.findings.iter().filter(|finding| reasons.contains(&finding.reason));
        findings.map(|finding| subject(finding).as_str()).filter(|text| !text.is_empty()).collect()
    }

    /// The tools that are missing, or the ids if the run was checked against a manifest.
    pub fn missing(&self) -> BTreeSet<&str> {
        if self.basis.contains(&Basis::Ack) {
            self.subjects(&MISSING_BY_ID, |finding| &finding.id)
        } else {
            self.subjects(&MISSING_BY_NAME, |finding| &finding.name)
        }
    }

    /// The tools that the plan does not list.
    pub fn extra(&self) -> BTreeSet<&str> {
        self.subjects(&[Reason::NotPlanned], |finding| &finding.name)
    }

    /// Writes it as a line. Its sequence is as large as the run, and so is not kept.
    pub fn write(&self, gate: &Gate, judged: &Judged, out: &mut Vec<u8>) {
        let RunName { id, case } = judged.name_of(self);
        let waivers = &gate.waivers;
        let mut line = ObjectWriter::open(out);
        line.serialized("run_id", id).text("case", case);
        line.text("status", if self.is_ready() { "ready" } else { "hold" });
        line.literal("closed", self.is_ready()).serialized("basis", &self.basis);
        if self.proof.is_whole() {
            line.literal("proven", true);
        }
        if let Some(count) = self.planned_count {
            line.literal("planned_count", count);
        }
        line.literal("exported_count", self.exported_count);
        line.serialized("missing", self.missing()).serialized("extra", self.extra());
        line.serialized("findings", &self.findings).list("notes", &self.notes).list("allowed", &self.allowed);
        if self.is_ready() {
            self.write_calls(judged.run_of(self).unwrap_or(&Run::default()), gate.manifest_of(id), waivers, &mut line);
        }
        line.list("ignored_tools", &waivers.ignored_globs).close_line();
    }

    /// What stands in for the rows of a ready run: from those, or from its manifest if none were read.
    fn write_calls(&self, run: &Run, manifest: Option<&Manifest>, waivers: &Waivers, line: &mut ObjectWriter) {
        let calls = self.calls_of(run);
        let counted = calls.iter().filter(|call| !waivers.ignores(&call.name));
        let manifest = manifest.filter(|_| run.calls.is_empty());
        if let Some(manifest) = manifest {
            let spans = manifest.spans.iter().filter(|span| !waivers.ignores(&span.name));
            write_sequence(spans.map(|span| &span.tool_fingerprint), line);
        } else {
            write_sequence(counted.clone().filter(|call| !call.is_name_only()).map(|call| &call.fingerprint), line);
        }
        if !run.calls.is_empty() || !run.roots.is_empty() {
            line.serialized("tally", Tally::of(run.has_failed() == Some(true), counted));
        }
        if let Some(rules) = manifest.map_or_else(|| run.rules(), |manifest| manifest.rules.clone()) {
            line.serialized("rules", rules);
        }
    }
}

/// Fingerprints are most of a receipt's bytes, and serde would search each for characters to escape.
fn write_sequence<'f>(fingerprints: impl Iterator<Item = &'f Option<Fingerprint>>, line: &mut ObjectWriter) {
    let _exact = write_list(line.key("sequence"), b"[]", fingerprints, |out, fingerprint| match fingerprint {
        Some(fingerprint) => fingerprint.with_spelling(|spelling| write_value(out, Value::text(spelling.as_bytes()))),
        None => write_value(out, Value::Null),
    });
}
