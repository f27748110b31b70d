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

/// Tells the findings of one or more runs together. An id is shown only for the cause of a single run.
pub fn tell(runs: &[&[Finding]], markup: Markup) -> Option<Hold> {
    let mut subjects: BTreeMap<_, IndexSet<String>> = BTreeMap::new();
    let cause_with_ids = if let [only] = runs { cause(only) } else { None };
    for finding in runs.iter().copied().flatten() {
        let shows_id = Some(finding.cause()) == cause_with_ids;
        subjects.entry(rank(finding.cause())).or_default().extend(subject(finding, shows_id));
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

fn subject(finding: &Finding, shows_id: bool) -> Option<String> {
    // The detail of a hold that an earlier gate passed on is its cause, which is told already.
    let detail = if finding.cause() == finding.reason { finding.detail.as_str() } else { "" };
    match (finding.name.as_str(), detail) {
        ("", "") => (shows_id && !finding.id.is_empty()).then(|| finding.id.to_string()),
        (only, "") | ("", only) => Some(only.into()),
        (name, detail) => Some(format!("{name}: {detail}")),
    }
}

fn sign(reason: Reason, subjects: &IndexSet<String>, markup: Markup) -> String {
    let reason = markup.quote(reason.name());
    if subjects.is_empty() { reason } else { format!("{reason} ({})", markup.list(subjects)) }
}

fn advice(reason: Reason) -> Block {
    Block::Advice(format!("owner {}; next: {}", spelling(reason.owner()), reason.next()))
}
