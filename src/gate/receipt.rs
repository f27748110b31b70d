//! The verdict on one run.

use crate::run::manifest::Manifest;
use crate::run::{Finding, Fingerprint, Leniency, Reason, Run};
use compact_str::CompactString;
use foldhash::HashSet;
use serde::Serialize;
use thin_vec::ThinVec;

/// Whether a run may be judged.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Readiness {
    Ready,
    Hold,
}

/// A check behind a verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Structure,
    Plan,
    Emitted,
    Ack,
}

/// What `tg-gate` writes for a run.
#[derive(Debug, Clone, Serialize)]
pub struct Receipt {
    pub run_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub case: CompactString,
    pub status: Readiness,
    pub closed: bool,
    pub basis: ThinVec<Basis>,
    /// Whether it is ready, and known to have every call that was made.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub proven: bool,
    /// Distinct names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planned_count: Option<u32>,
    /// Distinct names.
    pub exported_count: u32,
    pub missing: ThinVec<CompactString>,
    pub extra: ThinVec<CompactString>,
    pub findings: ThinVec<Finding>,
    /// Findings that do not hold the run.
    #[serde(skip_serializing_if = "ThinVec::is_empty")]
    pub notes: ThinVec<Finding>,
    #[serde(skip_serializing_if = "ThinVec::is_empty")]
    pub allowed: ThinVec<Reason>,
}

/// A receipt with the fingerprints of a ready run, in call order.
#[derive(Serialize)]
pub struct FullReceipt<'r> {
    #[serde(flatten)]
    receipt: &'r Receipt,
    #[serde(skip_serializing_if = "Option::is_none")]
    sequence: Option<Vec<Option<Fingerprint>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rules: Option<serde_json::Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    ignored_tools: &'r [CompactString],
}

impl Receipt {
    pub(super) fn new(id: &str, run: &Run) -> Self {
        Self {
            run_id: id.into(),
            case: run.case.clone(),
            status: Readiness::Hold,
            closed: false,
            basis: ThinVec::new(),
            proven: false,
            planned_count: None,
            exported_count: 0,
            missing: ThinVec::new(),
            extra: ThinVec::new(),
            findings: ThinVec::new(),
            notes: ThinVec::new(),
            allowed: ThinVec::new(),
        }
    }

    /// Whether the run may be judged.
    pub fn is_ready(&self) -> bool {
        self.status == Readiness::Ready
    }

    /// Draws the verdict from the findings.
    pub(super) fn close(&mut self, run: &Run, leniency: &Leniency) {
        let names: HashSet<_> = run.calls.iter().map(|call| call.name).collect();
        self.exported_count = names.into_iter().filter(|name| !leniency.ignores(name)).count() as u32;
        let by_id = [Reason::NotAcknowledged, Reason::NotInRows];
        let named = |reasons: &[Reason]| {
            let found = self.findings.iter().filter(|finding| reasons.contains(&finding.reason));
            let mut names: ThinVec<_> = found
                .map(|finding| if by_id.contains(&finding.reason) { &finding.id } else { &finding.name })
                .cloned()
                .collect();
            names.sort();
            names.dedup();
            names.retain(|name| !name.is_empty());
            names
        };
        let by_name = [Reason::MissingCall, Reason::NotEmitted, Reason::NotExported, Reason::UnansweredCall];
        self.missing = named(if self.basis.contains(&Basis::Ack) { &by_id } else { &by_name });
        self.extra = named(&[Reason::NotPlanned]);
        if !self.missing.is_empty() && !self.extra.is_empty() {
            self.findings.insert(0, Finding::new(Reason::CheckIsolation));
        }
        self.closed = self.findings.is_empty();
        self.proven &= self.closed;
        self.status = if self.closed { Readiness::Ready } else { Readiness::Hold };
    }

    /// The receipt as it is written. Its sequence is as large as the run, so it is made only then.
    pub(super) fn in_full<'r>(
        &'r self,
        run: &Run,
        manifest: Option<&Manifest>,
        leniency: &'r Leniency,
    ) -> FullReceipt<'r> {
        let ignored_tools = &leniency.ignored_globs;
        if !self.closed {
            return FullReceipt { receipt: self, sequence: None, rules: None, ignored_tools };
        }
        let calls: Vec<_> = run.calls.iter().filter(|call| !leniency.ignores(&call.name)).collect();
        let spans: Vec<_> =
            manifest.iter().flat_map(|manifest| &manifest.spans).filter(|span| !leniency.ignores(&span.name)).collect();
        let has_all_rows = calls.len() >= spans.len();
        let sequence = Some(if has_all_rows {
            calls.iter().map(|call| call.fingerprint.clone()).collect()
        } else {
            spans.iter().map(|span| span.tool_fingerprint.clone()).collect()
        });
        let rules = if has_all_rows && run.hasher.is_some() {
            run.rules()
        } else {
            manifest.and_then(|manifest| manifest.rules.clone())
        };
        FullReceipt { receipt: self, sequence, rules, ignored_tools }
    }
}
