//! Loaded runs become trials. A run with a sign of loss is counted and left out, so that loss cannot pose as behaviour.

use super::trial::{Arguments, Sample, Step, Trial, Usage};
use crate::evidence::{Assessment, Completeness, Shortfall, Waivers, assess};
use crate::finding::{Finding, Reason};
use crate::run::{Call, Fingerprint, Name, Run, Runs};
use compact_str::CompactString;
use foldhash::HashMap;
use rayon::iter::Either;
use rayon::prelude::*;
use xxhash_rust::xxh3::xxh3_64;

/// The later calls that are tried for overlap with one, which keeps a wide fan-out linear.
const MOST_CONCURRENT: usize = 256;

/// How runs are taken in.
pub struct Intake<'i> {
    pub waivers: &'i Waivers,
    /// Whether each run passed. It overrules what the run's own rows say.
    pub oracle: Option<&'i HashMap<CompactString, bool>>,
    pub assumes_complete: bool,
    pub compares_args: bool,
}

impl Intake<'_> {
    /// The trials of one side. The runs are used up, since both would not fit in memory for long.
    pub fn sample(&self, mut all: Runs, min_runs: usize) -> Sample {
        let first_cause = |findings: &[Finding]| findings.iter().map(Finding::cause).min();
        let assessed = assess(&mut all, self.waivers, self.assumes_complete);
        let shortfall =
            Shortfall::of(&all, assessed.len(), min_runs, self.waivers).map(|shortfall| shortfall.to_string());
        let oracle = self.oracle.map(|oracle| all.by_run_id(oracle)).unwrap_or_default();
        let (trials, losses): (Vec<Trial>, Vec<Reason>) =
            assessed.partition_map(|Assessment { run, findings, completeness }| match first_cause(&findings) {
                None => Either::Left(self.trial(run, completeness, &oracle)),
                Some(reason) => Either::Right(reason),
            });
        let mut sample = Sample { trials, shortfall, ..Sample::default() };
        for reason in losses {
            *sample.incomplete.entry(reason.name().into()).or_default() += 1;
        }
        sample
    }

    fn trial(&self, mut run: Run, completeness: Completeness, oracle: &HashMap<CompactString, bool>) -> Trial {
        run.calls.retain(|call| !self.waivers.ignores(&call.name));
        let mut steps = Vec::with_capacity(run.calls.len());
        for place in 0..run.calls.len() {
            let later = run.calls[place + 1..].iter().take(MOST_CONCURRENT);
            let concurrent = later.take_while(|other| run.calls[place].may_swap_with(other)).count() as u32;
            let call = &mut run.calls[place];
            steps.push(Step {
                tool: call.name.as_str(),
                agent: call.agent.map(Name::as_str),
                has_failed: call.has_failed(),
                is_paused: call.is_paused,
                is_name_only: call.is_name_only(),
                concurrent,
                arguments: self.take_arguments(call),
            });
        }
        let (input_tokens, output_tokens) = run.tokens();
        let usage = Usage {
            model_requests: (!run.models.is_empty()).then_some(run.models.len() as f64),
            input_tokens: input_tokens.map(|tokens| tokens as f64),
            output_tokens: output_tokens.map(|tokens| tokens as f64),
            seconds: run
                .time()
                .filter(|time| time.end() > time.start)
                .map(|time| (time.end() - time.start) as f64 / 1e9),
        };
        let has_passed = oracle.get(&run.id).copied().or(run.passed());
        Trial {
            has_failed: run.has_failed(),
            has_passed,
            id: run.id,
            case: run.case,
            steps,
            completeness: Some(completeness),
            usage,
        }
    }

    fn take_arguments(&self, call: &mut Call) -> Arguments {
        let digest = match &call.fingerprint {
            _ if call.is_name_only() || !self.compares_args => return Arguments::NotCompared,
            None => return Arguments::Unknown,
            Some(Fingerprint::Sha256(digest)) => xxh3_64(digest),
            Some(Fingerprint::Other(text)) => xxh3_64(text.as_str().as_bytes()),
        };
        Arguments::Known { digest, body: call.detail.take().and_then(|detail| detail.args) }
    }
}
