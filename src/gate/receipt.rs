//! The verdict on one run.

use crate::evidence::{Amendments, Proof, Waivers};
use crate::finding::{Finding, Reason};
use crate::row::WholeBy;
use crate::run::manifest::Manifest;
use crate::run::{Call, Fingerprint, Run, Tally};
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

/// What `tg-gate` has found of a run.
#[derive(Debug, Clone)]
pub struct Receipt {
    pub run_id: CompactString,
    pub case: CompactString,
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

/// A receipt as it is written.
#[derive(Serialize)]
pub struct FullReceipt<'r> {
    run_id: &'r str,
    #[serde(skip_serializing_if = "str::is_empty")]
    case: &'r str,
    status: &'static str,
    closed: bool,
    basis: &'r [Basis],
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    proven: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    planned_count: Option<u32>,
    exported_count: u32,
    missing: BTreeSet<&'r str>,
    extra: BTreeSet<&'r str>,
    findings: &'r [Finding],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    notes: &'r [Finding],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    allowed: &'r [Reason],
    /// The fingerprints of a ready run, in call order.
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<Vec<Option<Fingerprint>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tally: Option<Tally>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    ignored_tools: &'r [CompactString],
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

    /// The sequence is as large as the run, so it is made only to be written.
    pub(super) fn in_full<'r>(
        &'r self,
        run: &Run,
        manifest: Option<&Manifest>,
        waivers: &'r Waivers,
    ) -> FullReceipt<'r> {
        let calls = self.calls_of(run);
        let (sequence, rules) = self.is_ready().then(|| sequence(run, &calls, manifest, waivers)).unzip();
        let counted = calls.iter().filter(|call| !waivers.ignores(&call.name));
        let has_rows = !run.calls.is_empty() || !run.roots.is_empty();
        FullReceipt {
            run_id: &self.run_id,
            case: &self.case,
            status: if self.is_ready() { "ready" } else { "hold" },
            closed: self.is_ready(),
            basis: &self.basis,
            proven: self.proof.is_whole(),
            planned_count: self.planned_count,
            exported_count: self.exported_count,
            missing: self.missing(),
            extra: self.extra(),
            findings: &self.findings,
            notes: &self.notes,
            allowed: &self.allowed,
            sequence,
            tally: (self.is_ready() && has_rows).then(|| Tally::of(run, counted)),
            rules: rules.flatten(),
            ignored_tools: &waivers.ignored_globs,
        }
    }
}

/// The fingerprints of a ready run and their rules: from its rows, or from its manifest if none were read.
fn sequence(
    run: &Run,
    calls: &[Call],
    manifest: Option<&Manifest>,
    waivers: &Waivers,
) -> (Vec<Option<Fingerprint>>, Option<serde_json::Value>) {
    let counted =
        |(tool, fingerprint): (&str, &Option<Fingerprint>)| (!waivers.ignores(tool)).then(|| fingerprint.clone());
    match manifest {
        Some(manifest) if run.calls.is_empty() => {
            let calls = manifest.spans.iter().map(|span| (span.name.as_str(), &span.tool_fingerprint));
            (calls.filter_map(counted).collect(), manifest.rules.clone())
        }
        _ => {
            let with_spans = calls.iter().filter(|call| !call.is_name_only());
            let calls = with_spans.map(|call| (call.name.as_str(), &call.fingerprint));
            (calls.filter_map(counted).collect(), run.rules())
        }
    }
}
