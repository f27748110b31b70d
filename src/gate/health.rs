//! The later pass over ready runs, kept apart so that a red status is never mistaken for a lost span.

use super::plan::Planned;
use super::{Gate, Judged};
use crate::error::{Error, Outcome, Result};
use crate::fingerprint::{Hasher, Policy, Scratch};
use crate::json;
use crate::row::Status;
use crate::run::manifest::Manifest;
use crate::run::{Call, Fingerprint, Run};
use bumpalo::Bump;
use compact_str::CompactString;
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

/// What is wrong with a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Ailment {
    Error,
    ArgsDiffer,
    /// Arguments were expected, and the call's are not known.
    UnknownArgs,
}

/// One call that is not as it should be.
#[derive(Debug, Clone, Serialize)]
pub struct Symptom {
    reason: Ailment,
    name: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    span_id: CompactString,
}

impl std::fmt::Display for Symptom {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let what = match self.reason {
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
        let ready = judged.receipts.par_iter().filter(|receipt| receipt.is_ready());
        ready.map(|receipt| self.examine(&receipt.run_id, judged.all.get(&receipt.run_id), policy)).collect()
    }

    fn examine(&self, id: &str, run: Option<&Run>, policy: &Policy) -> Result<Health> {
        let Some(run) = run else {
            return Ok(Health { run_id: id.into(), healthy: None, findings: Vec::new() });
        };
        let calls: Vec<&Call> = run.calls.iter().filter(|call| !self.leniency.ignores(&call.name)).collect();
        let mut findings: Vec<_> = calls
            .iter()
            .filter(|call| call.status == Status::Error)
            .map(|call| symptom(Ailment::Error, call))
            .collect();
        if let Some(plan) = &self.plan {
            findings.extend(against_plan(&calls, plan.calls_of(id), policy.or_default(run.hasher.as_ref()))?);
        }
        if let Some(manifest) = self.manifest_of(id) {
            if run.hasher.is_some() && run.rules() != manifest.rules {
                return Err(Error::at(
                    format!("run {id}"),
                    "its rows and its manifest were hashed under different rules",
                ));
            }
            findings.extend(against_manifest(&calls, manifest));
        }
        let is_sick = findings.iter().any(|symptom| symptom.reason != Ailment::UnknownArgs);
        Ok(Health { run_id: id.into(), healthy: (is_sick || findings.is_empty()).then_some(!is_sick), findings })
    }
}

fn symptom(reason: Ailment, call: &Call) -> Symptom {
    Symptom { reason, name: call.name.as_str().into(), span_id: call.span_id.clone() }
}

fn against_manifest(calls: &[&Call], manifest: &Manifest) -> Vec<Symptom> {
    let expected: HashMap<_, _> = manifest.spans.iter().map(|span| (&span.span_id, span)).collect();
    let check = |(index, call): (usize, &&Call)| {
        let span =
            if call.span_id.is_empty() { manifest.spans.get(index) } else { expected.get(&call.span_id).copied() }?;
        match (span.tool_fingerprint.as_ref()?, &call.fingerprint) {
            (_, None) => Some(symptom(Ailment::UnknownArgs, call)),
            (expected, Some(found)) => (expected != found).then(|| symptom(Ailment::ArgsDiffer, call)),
        }
    };
    calls.iter().enumerate().filter_map(check).collect()
}

/// Each planned set of arguments must have been used, and no other, unless the plan leaves some open.
fn against_plan<'p>(
    calls: &[&Call],
    planned: impl Iterator<Item = &'p Planned>,
    hasher: &Hasher,
) -> Result<Vec<Symptom>> {
    let (arena, mut scratch) = (Bump::new(), Scratch::default());
    let mut expected: std::collections::BTreeMap<&str, Vec<Option<Fingerprint>>> = Default::default();
    for Planned { tool, args } in planned {
        let hash = |args| {
            hasher.call_digest(tool.as_bytes(), json::parse(args, &arena).unwrap_or_default(), &arena, &mut scratch)
        };
        let digest = args.as_deref().map(hash).transpose().map_err(|cause| Error::at("the plan", cause))?;
        expected.entry(tool).or_default().push(digest.and_then(|digest| digest.ok()).map(Fingerprint::Sha256));
    }
    let mut findings = Vec::new();
    for (tool, expected) in expected.iter().filter(|(_, expected)| expected.iter().any(Option::is_some)) {
        let (known, unknown): (Vec<&Call>, Vec<&Call>) =
            calls.iter().filter(|call| call.name.as_str() == *tool).partition(|call| call.fingerprint.is_some());
        let before = findings.len();
        findings.extend(unknown.iter().map(|call| symptom(Ailment::UnknownArgs, call)));
        if !expected.contains(&None) {
            findings.extend(
                known
                    .iter()
                    .filter(|call| !expected.contains(&call.fingerprint))
                    .map(|call| symptom(Ailment::ArgsDiffer, call)),
            );
        }
        let is_unused =
            |planned: &Option<Fingerprint>| planned.is_some() && known.iter().all(|call| call.fingerprint != *planned);
        if findings.len() == before && !known.is_empty() && expected.iter().any(is_unused) {
            findings.push(Symptom { reason: Ailment::ArgsDiffer, name: (*tool).into(), span_id: "".into() });
        }
    }
    Ok(findings)
}
