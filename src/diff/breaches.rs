//! Broken expectations in a verdict. One that a loss could explain keeps a run from passing, and blames nobody.

use super::verdict::{BrokenRule, Which};
use super::{Answer, Doubt, Outline, Verdict};
use crate::finding::{Finding, Reason};
use crate::rules::{Breach, Certainty};

/// A breach, and why it may not be one.
pub struct Suspected {
    rule: BrokenRule,
    certainty: Certainty,
    doubt: Option<Doubt>,
}

impl Suspected {
    /// A breach in a run that has these signs of loss.
    pub fn new(breach: &Breach, run: &Outline, findings: &[Finding]) -> Self {
        Self { rule: describe(breach, run), certainty: breach.certainty, doubt: doubt_of(breach, run, findings) }
    }
}

/// Why a breach may not be one.
fn doubt_of(breach: &Breach, run: &Outline, findings: &[Finding]) -> Option<Doubt> {
    // Two attempts under one run id have every call twice.
    let may_repeat = || findings.iter().any(|finding| finding.reason == Reason::DuplicateRun);
    match breach.certainty {
        Certainty::Call => None,
        Certainty::Count => may_repeat().then_some(Doubt::CandidateIncomplete),
        Certainty::Absence => (!findings.is_empty() || !run.completeness.is_known()).then_some(Doubt::LostOrSkipped),
        Certainty::AgentUnknown => Some(Doubt::UnknownAgent),
    }
}

fn describe(breach: &Breach, run: &Outline) -> BrokenRule {
    BrokenRule {
        rule: format!("{}.{}", breach.table.heading(), breach.expectation.key()),
        expects: breach.expectation.to_string(),
        found: breach.found.clone(),
        name: breach.position.map_or(breach.table.tool.text(), |at| run.calls[at].name).into(),
        index: breach.position,
        file: breach.table.place.as_ref().map(|(file, _)| file.to_string()).unwrap_or_default(),
        line: breach.line,
    }
}

/// A certain breach outranks every other answer, and a doubtful one keeps a run from passing.
pub fn with_breaches(verdict: Verdict, mut broken: Vec<Suspected>) -> Verdict {
    // Only a baseline can show that a whole turn or sub-agent may be lost.
    if verdict.side == Some(Which::Candidate) {
        for absence in broken.iter_mut().filter(|breach| matches!(breach.certainty, Certainty::Absence)) {
            absence.doubt = Some(Doubt::LostOrSkipped);
        }
    }
    let Some(least_doubt) = broken.iter().map(|breach| breach.doubt).min() else {
        return verdict;
    };
    broken.retain(|breach| breach.doubt.is_none() || least_doubt.is_some());
    let broken = broken.into_iter().map(|breach| breach.rule).collect();
    match (least_doubt, verdict.verdict) {
        (None, _) => Verdict { verdict: Answer::BrokeRule, reason: None, side: None, next: None, broken, ..verdict },
        (Some(Doubt::LostOrSkipped), Answer::Unchanged) => {
            Verdict { broken, ..verdict }.may_have_lost(Which::Candidate)
        }
        (Some(doubt), Answer::Unchanged) => Verdict { verdict: Answer::Unverified, broken, ..verdict }.because(doubt),
        (Some(_), Answer::Unverified) => Verdict { broken, ..verdict },
        (Some(_), _) => verdict,
    }
}
