//! The later pass over ready runs, kept apart so that a red status is never mistaken for a lost span.

use super::plan::Planned;
use super::{Gate, Judged, Receipt, ack};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::{Hasher, Policy, Scratch};
use crate::json;
use crate::parallel;
use crate::run::manifest::{ExpectedSpan, Manifest};
use crate::run::{Call, Fingerprint, Origin};
use bumpalo::Bump;
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use serde::Serialize;
use std::collections::BTreeMap;

/// What is wrong with a call, or with the whole run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ailment {
    Error,
    ArgsDiffer,
    /// Arguments were expected, and the call's are not known.
    UnknownArgs,
    RunFailed,
}

/// One call that is not as it should be.
#[derive(Debug, Clone, Serialize)]
pub struct Symptom {
    reason: Ailment,
    #[serde(skip_serializing_if = "str::is_empty")]
    name: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    span_id: CompactString,
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = match self.reason {
            Ailment::RunFailed => return f.write_str("the run failed"),
            Ailment::Error => "failed",
            Ailment::ArgsDiffer => "has other arguments than expected",
            Ailment::UnknownArgs => "has unknown arguments",
        };
        write!(f, "{} {what}", self.name)
    }
}

/// The health of a ready run.
#[derive(Debug, Clone, Serialize)]
pub struct Health {
    pub run_id: CompactString,
    /// Null if the data cannot tell.
    pub healthy: Option<bool>,
    pub findings: Vec<Symptom>,
}

impl Health {
    /// What it means for the exit status.
    pub fn outcome(&self) -> Outcome {
        self.healthy.map_or(Outcome::Hold, |is_healthy| if is_healthy { Outcome::Pass } else { Outcome::Changed })
    }
}

impl Gate {
    /// The health of each ready run.
    pub fn health(&self, judged: &Judged, policy: &Policy) -> Result<Vec<Health>> {
        let ready = Vec::from_iter(judged.receipts.iter().filter(|receipt| receipt.is_ready()));
        parallel::map(&ready, |receipt| self.health_of(receipt, judged, policy)).into_iter().collect()
    }

    fn health_of(&self, receipt: &Receipt, judged: &Judged, policy: &Policy) -> Result<Health> {
        let id = judged.name_of(receipt).id;
        let Some(run) = judged.run_of(receipt) else {
            return Ok(Health { run_id: id.into(), healthy: None, findings: Vec::new() });
        };
        let calls = receipt.calls_of(run);
        let failed = calls.iter().filter(|call| call.has_failed());
        let mut findings: Vec<Symptom> = failed.map(|call| symptom(Ailment::Error, call)).collect();
        let untraced = calls.iter().filter(|call| call.origin == Origin::Untraced);
        findings.extend(untraced.map(|call| symptom(Ailment::UnknownArgs, call)));
        if run.has_failed() == Some(true) {
            findings.push(Symptom { reason: Ailment::RunFailed, name: "".into(), span_id: "".into() });
        }
        if let Some(plan) = &self.plan {
            findings.extend(against_plan(&run.calls, plan.calls_of(id), policy.or_default(run.hasher.as_ref()))?);
        }
        if let Some(manifest) = self.manifest_of(id) {
            if run.hasher.is_some() && run.rules() != manifest.rules {
                let cause = "its rows and its manifest were hashed under different rules";
                return Err(Error::at(format!("run {id}"), cause));
            }
            findings.extend(against_manifest(&run.calls, manifest));
        }
        findings.retain(|symptom| !self.waivers.ignores(&symptom.name));
        let healthy = match findings.iter().any(|symptom| symptom.reason != Ailment::UnknownArgs) {
            true => Some(false),
            false => findings.is_empty().then_some(true),
        };
        Ok(Health { run_id: id.into(), healthy, findings })
    }
}

fn symptom(reason: Ailment, call: &Call) -> Symptom {
    Symptom { reason, name: call.name.as_str().into(), span_id: call.span_id.text() }
}

fn against_manifest(calls: &[Call], manifest: &Manifest) -> Vec<Symptom> {
    let rows = ack::rows_of_spans(manifest, calls);
    let check = |(span, row): (&ExpectedSpan, Option<usize>)| {
        let expected = span.tool_fingerprint.as_ref()?;
        let call = &calls[row?];
        match &call.fingerprint {
            None => Some(symptom(Ailment::UnknownArgs, call)),
            Some(found) => (found != expected).then(|| symptom(Ailment::ArgsDiffer, call)),
        }
    };
    manifest.spans.iter().zip(rows).filter_map(check).collect()
}

/// The arguments that a plan gives one tool.
#[derive(Default)]
struct PlannedArgs {
    fingerprints: HashSet<Fingerprint>,
    /// Whether the plan also lists the tool without any.
    allows_others: bool,
}

/// Each planned set of arguments must have been used, and no other, unless the plan leaves some open.
fn against_plan<'p>(
    calls: &[Call],
    planned: impl Iterator<Item = &'p Planned>,
    hasher: &Hasher,
) -> Result<Vec<Symptom>> {
    let mut by_tool: HashMap<&str, Vec<&Call>> = HashMap::default();
    for call in calls {
        by_tool.entry(&call.name).or_default().push(call);
    }
    let mut findings = Vec::new();
    for (tool, planned) in planned_args(planned, hasher)? {
        let Some(calls) = by_tool.get(tool).filter(|_| !planned.fingerprints.is_empty()) else { continue };
        let ailment = |call: &Call| match &call.fingerprint {
            None => Some(Ailment::UnknownArgs),
            Some(used) => {
                (!planned.allows_others && !planned.fingerprints.contains(used)).then_some(Ailment::ArgsDiffer)
            }
        };
        let symptoms: Vec<Symptom> = calls.iter().filter_map(|call| Some(symptom(ailment(call)?, call))).collect();
        let used: HashSet<&Fingerprint> = calls.iter().filter_map(|call| call.fingerprint.as_ref()).collect();
        if symptoms.is_empty() && !planned.fingerprints.iter().all(|planned| used.contains(planned)) {
            findings.push(Symptom { reason: Ailment::ArgsDiffer, name: tool.into(), span_id: "".into() });
        }
        findings.extend(symptoms);
    }
    Ok(findings)
}

fn planned_args<'p>(
    planned: impl Iterator<Item = &'p Planned>,
    hasher: &Hasher,
) -> Result<BTreeMap<&'p str, PlannedArgs>> {
    let mut arena = Bump::new();
    let mut scratch = Scratch::default();
    let mut by_tool: BTreeMap<&str, PlannedArgs> = BTreeMap::new();
    for Planned { tool, args } in planned {
        arena.reset();
        let hash = |args| {
            hasher.call_digest(tool.as_bytes(), json::parse(args, &arena).unwrap_or_default(), &arena, &mut scratch)
        };
        let entry = by_tool.entry(tool).or_default();
        match args.as_deref().map(hash).transpose().map_err(|cause| Error::at("the plan", cause))? {
            Some(Ok(digest)) => _ = entry.fingerprints.insert(Fingerprint::Sha256(digest)),
            _ => entry.allows_others = true,
        }
    }
    Ok(by_tool)
}
