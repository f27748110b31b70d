//! The verdict on one candidate: its nearest baseline, and then its expectations.

use super::attempts::Attempts;
use super::baseline::Member;
use super::breaches::{Suspected, with_breaches};
use super::compare::{Decision, decide, explain, is_unchanged};
use super::lines::Lines;
use super::side::Side;
use super::variants::Variants;
use super::verdict::{Compared, Which};
use super::{Answer, Doubt, Outline, Settings, Verdict};
use crate::evidence::{Assessment, Completeness};
use crate::finding::Finding;
use crate::rules::{Applier, Lookup};
use crate::run::Interval;
use foldhash::HashSet;
use std::sync::OnceLock;
use thin_vec::ThinVec;

/// Of the variants with the best answer, this many are aligned to find the nearest.
const MOST_ALIGNED: usize = 8;

/// The baselines of some candidates, ready to compare.
pub struct Baselines<'r> {
    first_id: &'r str,
    /// The first that is incomplete.
    incomplete: Option<(&'r str, ThinVec<Finding>)>,
    is_sequence: bool,
    /// Whether any of them lacks results that `from` needs.
    lacks_results: bool,
    /// What is known of those in which a value should come from a tool that was not called before.
    lacking_a_source: HashSet<&'r Completeness>,
    attempts: Attempts<'r>,
    variants: Variants<'r>,
    /// Whether some of them certainly differ from each other.
    pub disagree: bool,
    /// The same, with no value that `from` would look up.
    blind: OnceLock<Box<Variants<'r>>>,
}

impl Baselines<'_> {
    /// A value looks invented when the call that returned it was lost, alone or with its whole turn or sub-agent.
    fn side_that_may_have_lost_a_source(&self, candidate: &Side, own: &Omissions) -> Option<Which> {
        let may_have_lost = |run: &Completeness, other: &Completeness| {
            !run.is_known() || run.beside(other).may_have_lost_call(None, false)
        };
        let candidate = candidate.outline.completeness;
        let mut bases = self.variants.sides.iter().map(|base| base.outline.completeness);
        if own.lacks_source && bases.any(|base| may_have_lost(candidate, base)) {
            Some(Which::Candidate)
        } else {
            self.lacking_a_source.iter().any(|base| may_have_lost(base, candidate)).then_some(Which::Baseline)
        }
    }
}

/// Judges candidates. Each worker has its own.
pub struct Judge<'s> {
    pub settings: &'s Settings,
    pub applier: Applier<'s>,
}

impl Judge<'_> {
    fn side<'r>(&mut self, mut outline: Outline<'r>, lookup: Lookup, is_sequence: bool) -> (Side<'r>, Omissions) {
        let hasher = outline.recording.map_or(self.settings.stored_under.as_deref(), |recording| recording.hasher);
        let applied = self.applier.apply(outline.case, std::mem::take(&mut outline.calls), hasher, lookup);
        let omissions = Omissions {
            left_out: applied.left_out,
            lacks_results: applied.lacks_results,
            has_marked_paths: applied.has_marked_paths,
            lacks_source: applied.lacks_source,
        };
        outline.calls = applied.calls;
        (Side::new(outline, self.settings, is_sequence), omissions)
    }

    /// Applies the rules to the baselines of a group.
    pub fn baselines<'r>(&mut self, members: &'r [Member], is_sequence: bool) -> Baselines<'r> {
        let mut first_id = None;
        let mut incomplete = None;
        let mut sides = Vec::new();
        let mut attempts = Attempts::default();
        let mut lacks_results = false;
        let mut lacking_a_source = HashSet::default();
        for (outline, findings) in members.iter().map(|member| member.checked(self.settings)) {
            first_id.get_or_insert(outline.id);
            if findings.is_empty() {
                attempts.note(&outline);
                let lookup = if outline.recording.is_some() { Lookup::Recorded } else { Lookup::Stored };
                let (side, omissions) = self.side(outline, lookup, is_sequence);
                lacks_results |= omissions.lacks_results;
                lacking_a_source.extend(omissions.lacks_source.then_some(side.outline.completeness));
                sides.push(side);
            } else {
                incomplete.get_or_insert((outline.id, findings));
            }
        }
        let variants = Variants::new(sides);
        Baselines {
            first_id: first_id.unwrap_or_default(),
            incomplete,
            is_sequence,
            lacks_results,
            lacking_a_source,
            attempts,
            disagree: variants.disagree(),
            variants,
            blind: OnceLock::new(),
        }
    }

    /// With no `baselines`, the run is unpaired, unless only its expectations are asked about.
    pub fn judge(&mut self, candidate: &Assessment, baselines: Option<&Baselines>, needs_baseline: bool) -> Verdict {
        let findings = &candidate.findings;
        let mut verdict = self.judge_calls(Outline::of(candidate), findings, baselines, needs_baseline);
        if let Some(baselines) = baselines.filter(|_| findings.is_empty())
            && let Some(which) = self.side_that_may_have_lost_an_attempt(verdict.verdict, candidate, baselines)
        {
            verdict = verdict.may_have_lost(which);
        }
        let duration = candidate.run.time().map(Interval::duration);
        Verdict { duration, ..self.ask_oracle(verdict, candidate.run.passed().filter(|_| needs_baseline)) }
    }

    /// The side whose lost attempts would explain all that is wrong.
    fn side_that_may_have_lost_an_attempt(
        &mut self,
        answer: Answer,
        candidate: &Assessment,
        baselines: &Baselines,
    ) -> Option<Which> {
        let sides = match answer {
            Answer::Changed => &Which::BOTH[..],
            // What the baseline lost has no bearing on expectations.
            Answer::BrokeRule => &[Which::Candidate],
            _ => &[],
        };
        sides.iter().copied().find(|&which| {
            baselines.attempts.but_for_loss(which, candidate).is_some_and(|run| {
                let verdict = match which {
                    Which::Candidate => self.judge_calls(run, &[], Some(baselines), true),
                    Which::Baseline => self.compare(run, baselines),
                };
                verdict.verdict < Answer::Changed
            })
        })
    }

    fn judge_calls(
        &mut self,
        run: Outline,
        findings: &[Finding],
        baselines: Option<&Baselines>,
        needs_baseline: bool,
    ) -> Verdict {
        let name = run.name();
        let breaches = self.applier.breaches(run.case, &run.calls);
        let broken = Vec::from_iter(breaches.iter().map(|breach| Suspected::new(breach, &run, findings)));
        let verdict = match baselines {
            _ if !findings.is_empty() => {
                let base_id = baselines.map_or("", |baselines| baselines.first_id);
                Verdict {
                    findings: findings.into(),
                    ..Verdict::new(name, base_id, Answer::Incomplete).because(Doubt::CandidateIncomplete)
                }
            }
            Some(baselines) => self.compare(run, baselines),
            None => {
                // This notes which rules the run matches.
                self.side(run, Lookup::Recorded, false);
                if needs_baseline {
                    Verdict::new(name, "", Answer::Unpaired).because(Doubt::NoBaseline)
                } else {
                    Verdict::new(name, "", Answer::Unchanged)
                }
            }
        };
        with_breaches(verdict, broken)
    }

    /// Without an oracle file, a run's own `passed` counts, unless its baseline failed too.
    fn ask_oracle(&self, verdict: Verdict, own: Option<bool>) -> Verdict {
        let passed = match &self.settings.oracle {
            Some(oracle) => oracle.get(&verdict.run_id).copied(),
            None => Some(own != Some(false) || verdict.base_failed_oracle),
        };
        match passed {
            _ if verdict.verdict != Answer::Unchanged => verdict,
            Some(true) => verdict,
            Some(false) => Verdict { verdict: Answer::OracleFailed, ..verdict },
            None => Verdict { verdict: Answer::Unverified, ..verdict }.because(Doubt::NoOracleEntry),
        }
    }

    fn compare(&mut self, run: Outline, baselines: &Baselines) -> Verdict {
        let name = run.name();
        let (side, omissions) = self.side(run, Lookup::Recorded, baselines.is_sequence);
        let verdict = self.nearest_allowing_for(&omissions, baselines, &side);
        match (verdict, &baselines.incomplete) {
            (Some(verdict), incomplete) if incomplete.is_none() || verdict.verdict < Answer::Incomplete => Verdict {
                compared: baselines.is_sequence.then_some(Compared::Sequence),
                calls_compared: side.len() as u32,
                left_out: omissions.left_out as u32,
                ..verdict
            },
            (_, incomplete) => {
                let (base_id, findings) = incomplete.clone().unwrap_or_default();
                Verdict {
                    findings,
                    ..Verdict::new(name, base_id, Answer::Incomplete).because(Doubt::BaselineIncomplete)
                }
            }
        }
    }

    /// The nearest verdict, with no blame and no pass for what `from` could not look up.
    fn nearest_allowing_for(&mut self, own: &Omissions, baselines: &Baselines, side: &Side) -> Option<Verdict> {
        let unless_same = |blind: Verdict| match blind.verdict {
            Answer::Unchanged => Verdict { verdict: Answer::Unverified, ..blind }.because(Doubt::UnknownResults),
            _ => blind,
        };
        if own.lacks_results {
            return self.nearest_blind(baselines, side).map(unless_same);
        }
        let verdict = self.nearest(&baselines.variants, side)?;
        if verdict.verdict != Answer::Changed {
            Some(verdict)
        } else if let Some(which) = baselines.side_that_may_have_lost_a_source(side, own) {
            let is_explained = self.nearest_blind(baselines, side)?.verdict < Answer::Changed;
            Some(if is_explained { verdict.may_have_lost(which) } else { verdict })
        } else if own.has_marked_paths && baselines.lacks_results {
            // Without its results, nothing tells where the returned part of the baseline's path ends.
            self.nearest_blind(baselines, side).map(unless_same)
        } else {
            Some(verdict)
        }
    }

    /// Compares all but the values that `from` would look up.
    fn nearest_blind(&mut self, baselines: &Baselines, candidate: &Side) -> Option<Verdict> {
        let is_sequence = baselines.is_sequence;
        let variants = baselines.blind.get_or_init(|| {
            let sides = baselines.variants.sides.iter().map(|side| self.blinded(side, is_sequence));
            Box::new(Variants::new(sides.collect()))
        });
        let candidate = self.blinded(candidate, is_sequence);
        self.nearest(variants, &candidate)
    }

    fn blinded<'r>(&mut self, side: &Side<'r>, is_sequence: bool) -> Side<'r> {
        self.side(side.outline.clone(), Lookup::Blind, is_sequence).0
    }

    /// The verdict against the variant with the least answer, and of those the fewest differences.
    fn nearest(&self, variants: &Variants, candidate: &Side) -> Option<Verdict> {
        let settings = self.settings;
        let sides = &variants.sides;
        let same = variants
            .with_same_calls(candidate, settings.mode)
            .find(|&at| is_unchanged(&sides[at], candidate, settings));
        let best = same.map_or_else(|| best_decisions(variants, candidate, settings), |at| vec![(at, Decision::Same)]);
        let needs_lines = |decision| settings.is_full || decision != Decision::Same;
        let explained = best.into_iter().map(|(at, decision)| {
            (at, decision, needs_lines(decision).then(|| explain(&sides[at], candidate, decision, settings)))
        });
        let (at, decision, explanation) =
            explained.min_by_key(|(at, _, explanation)| (explanation.as_ref().map(|it| it.differences), *at))?;
        let verdict = Verdict::new(candidate.outline.name(), sides[at].outline.id, decision.answer());
        let mut verdict = match decision {
            Decision::Unknown(doubt) => verdict.because(doubt),
            Decision::MayHaveLost(which) => verdict.may_have_lost(which),
            Decision::Same | Decision::CallsDiffer | Decision::StatusDiffers => verdict,
        };
        verdict.base_failed_oracle = sides[at].outline.failed_own_oracle();
        if let Some(explanation) = explanation {
            Lines { base: &sides[at], candidate, settings }.add_to(&mut verdict, decision, &explanation);
        }
        Some(verdict)
    }
}

/// What rules left out of a run, or could not check.
struct Omissions {
    left_out: usize,
    lacks_results: bool,
    has_marked_paths: bool,
    /// Whether a value should come from a tool that was not called before.
    lacks_source: bool,
}

/// The first few variants that give the least answer.
fn best_decisions(variants: &Variants, candidate: &Side, settings: &Settings) -> Vec<(usize, Decision)> {
    let mut best: Vec<(usize, Decision)> = Vec::new();
    for at in variants.shortlist(candidate, settings) {
        let decision = decide(&variants.sides[at], candidate, settings);
        match best.first().map(|(_, least)| decision.answer().cmp(&least.answer())) {
            _ if decision == Decision::Same => return vec![(at, decision)],
            None | Some(std::cmp::Ordering::Less) => best = vec![(at, decision)],
            Some(std::cmp::Ordering::Equal) if best.len() < MOST_ALIGNED && !best.contains(&(at, decision)) => {
                best.push((at, decision))
            }
            Some(_) => {}
        }
    }
    best
}
