//! An explanation as the lines of a verdict. Values of arguments appear only if they were asked for.

use super::align::Step;
use super::compare::{Decision, Explanation};
use super::paths::{Differing, differences};
use super::side::Side;
use super::verdict::{Change, Line, NoValues, Verdict};
use super::{Answer, ArgsMatch, Settings};
use crate::rules::Entry;
use crate::run::Call;

/// Steps shown on each side of the first difference.
const CONTEXT: usize = 2;

/// Makes the lines of one pair of runs.
pub struct Lines<'l> {
    pub base: &'l Side<'l>,
    pub candidate: &'l Side<'l>,
    pub settings: &'l Settings,
}

impl Lines<'_> {
    /// Adds an explanation to a verdict.
    pub fn add_to(&self, verdict: &mut Verdict, decision: Decision, explanation: &Explanation) {
        let Explanation { steps, first, differences } = explanation;
        let line = |at: usize| self.line(&steps[at]);
        verdict.differences = *differences as u32;
        if let Some(first) = first.filter(|first| *first < steps.len()) {
            verdict.first = Some(Box::new(line(first)));
            if self.settings.wants_excerpts {
                verdict.excerpt =
                    (first.saturating_sub(CONTEXT)..steps.len().min(first + CONTEXT + 1)).map(line).collect();
            }
        } else if decision == Decision::StatusDiffers {
            verdict.first = Some(Box::new(self.run_status()));
        }
        if self.settings.is_full || self.settings.aligns_differences && verdict.verdict != Answer::Unchanged {
            verdict.alignment = Some((0..steps.len()).map(line).collect());
        }
    }

    /// The end of a run is the step after its last call. A receipt does not say which of its calls failed.
    fn run_status(&self) -> Line {
        Line {
            index: self.candidate.outline.recording.map_or(0, |recording| recording.calls.len()),
            change: Some(if self.base.has_failed() == self.candidate.has_failed() {
                Change::Status
            } else {
                Change::RunStatus
            }),
            has_failed: self.candidate.has_failed() == Some(true),
            base_has_failed: self.base.has_failed() == Some(true),
            ..Line::default()
        }
    }

    fn line(&self, step: &Step) -> Line {
        let base = self.base.call(step.base);
        let call = self.candidate.call(step.candidate);
        let base_record = base.and_then(|base| self.base.outline.recorded(base));
        let record = call.and_then(|call| self.candidate.outline.recorded(call));
        let base_index = base.map(|base| base.position).or(step.base);
        let name = call.or(base).map_or("", |call| call.name);
        let span_id = |record: Option<&Call>| record.map(|call| call.span_id.text()).unwrap_or_default();
        let differing =
            base.zip(call).filter(|_| step.change == Some(Change::Args)).map(|(base, call)| self.values(base, call));
        let (values, no_values) = match differing {
            Some(Ok(values)) => (values, None),
            Some(Err(cause)) => (Vec::new(), Some(cause).filter(|_| self.settings.shows_values)),
            None => (Vec::new(), None),
        };
        let agent = |call: Option<&Entry>| {
            call.filter(|_| step.change == Some(Change::Agent)).map_or("", |call| call.agent).into()
        };
        Line {
            index: call.map(|call| call.position).or(step.candidate).or(base_index).unwrap_or(0),
            change: step.change,
            name: name.into(),
            base_name: base.map(|base| base.name).filter(|base_name| *base_name != name).unwrap_or_default().into(),
            agent: agent(call),
            base_agent: agent(base),
            span_id: span_id(record),
            base_span_id: span_id(base_record),
            base_index,
            has_candidate: step.candidate.is_some(),
            has_failed: call.is_some_and(|call| call.has_failed),
            base_has_failed: base.is_some_and(|base| base.has_failed),
            time: record.and_then(|call| call.time),
            base_time: base_record.and_then(|call| call.time),
            no_values,
            paths: values.iter().map(|at| at.path.clone()).collect(),
            values: if self.settings.shows_values { values } else { Vec::new() },
        }
    }

    fn values(&self, base: &Entry, call: &Entry) -> Result<Vec<Differing>, NoValues> {
        let cause =
            |call: &Entry, hashed| if call.args.fingerprint().is_some() { hashed } else { NoValues::NotRecorded };
        let base_body = base.args.body().ok_or_else(|| cause(base, NoValues::BaselineHashed))?;
        let body = call.args.body().ok_or_else(|| cause(call, NoValues::CandidateHashed))?;
        let mut values = differences(base_body, body, self.settings.shows_values);
        // Members that the mode allows on one side are no difference.
        values.retain(|at| match self.settings.args {
            ArgsMatch::Subset => at.candidate.is_some() || !at.is_top_level,
            ArgsMatch::Superset => at.base.is_some() || !at.is_top_level,
            ArgsMatch::Exact | ArgsMatch::Ignore => true,
        });
        Ok(values)
    }
}
