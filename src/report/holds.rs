//! Why runs are held, told the same way by `tg-gate` and `tg-diff`.
//!
//! One loss leaves several signs. The most telling is the cause, and the others get advice only if
//! someone else must act on them.

use super::page::{Block, Markup};
use crate::finding::{Finding, Owner, Reason};
use crate::row::spelling;
use indexmap::IndexSet;
use std::collections::BTreeMap;

/// The findings of some runs, in words.
pub struct Hold {
    /// The cause, with the tools that it is about.
    pub cause: String,
    /// The advice, and the other signs.
    pub body: Vec<Block>,
}

/// Sorts the reason to act on first before the others.
fn rank(reason: Reason) -> (bool, Reason) {
    (reason != Reason::CheckIsolation, reason)
}

/// The reason by which a held run is grouped with others.
pub fn cause(findings: &[Finding]) -> Option<Reason> {
    findings.iter().map(Finding::cause).min_by_key(|reason| rank(*reason))
}

/// Tells the findings of one or more runs together. Only the cause of a single run has its particulars.
pub fn tell(runs: &[&[Finding]], markup: Markup) -> Option<Hold> {
    let mut subjects: BTreeMap<_, IndexSet<String>> = BTreeMap::new();
    let single_cause = if let [only] = runs { cause(only) } else { None };
    for finding in runs.iter().copied().flatten() {
        let has_particulars = Some(finding.cause()) == single_cause;
        subjects.entry(rank(finding.cause())).or_default().extend(subject(finding, has_particulars));
    }
    let mut signs = subjects.into_iter().map(|((_, reason), subjects)| (reason, sign(reason, &subjects, markup)));
    let (first_reason, first_sign) = signs.next()?;
    let mut body = vec![advice(first_reason)];
    let mut advised = vec![first_reason.owner(), Owner::Unknown];
    for (reason, sign) in signs {
        body.push(Block::Line(format!("and {sign}")));
        if !advised.contains(&reason.owner()) {
            advised.push(reason.owner());
            body.push(advice(reason));
        }
    }
    Some(Hold { cause: first_sign, body })
}

/// What a finding is about. Its particulars differ from run to run, and would fill the line of a group.
fn subject(finding: &Finding, has_particulars: bool) -> Option<String> {
    // The detail of a hold that an earlier gate passed on is its cause, which is told already.
    let detail = if finding.cause() == finding.reason { finding.detail.as_str() } else { "" };
    match (finding.name.as_str(), detail) {
        // The id of a parent says nothing about what was lost.
        ("", "") if finding.reason == Reason::MissingParent => None,
        ("", "") => (has_particulars && !finding.id.is_empty()).then(|| finding.id.to_string()),
        ("", detail) => Some(detail.into()),
        (name, detail) if has_particulars && !detail.is_empty() => Some(format!("{name}: {detail}")),
        (name, _) => Some(name.into()),
    }
}

fn sign(reason: Reason, subjects: &IndexSet<String>, markup: Markup) -> String {
    let reason = markup.quote(reason.name());
    if subjects.is_empty() { reason } else { format!("{reason} ({})", markup.list(subjects)) }
}

fn advice(reason: Reason) -> Block {
    Block::Advice(format!("owner {}; next: {}", spelling(reason.owner()), reason.next()))
}
