//! Runs that serve as a baseline. They wait while the candidates are read, so they are assessed first, and
//! what a comparison needs of each is packed in a fraction of the memory.

use super::checks::{IgnoredTools, check_usable};
use super::outline::Recording;
use super::{Outline, Settings};
use crate::error::{Error, Result};
use crate::evidence::{Assessment, Completeness, assess};
use crate::finding::Finding;
use crate::fingerprint::Hasher;
use crate::parallel::lock;
use crate::run::{Call, RunName, Runs, StoredReceipt};
use compact_str::CompactString;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::{Arc, Mutex};
use thin_vec::ThinVec;

/// The runs of a baseline, by place.
pub struct BaselineRuns {
    packed: Vec<Box<[u8]>>,
    extras: Extras,
    hasher: Option<Arc<Hasher>>,
    pub(super) ignored_tools: IgnoredTools,
    /// The run that [`Settings::against`] names, which may be a later trace of it.
    pub(super) against: Option<CompactString>,
}

/// What is not packed, because few runs have it or most are alike in it.
#[derive(Default)]
struct Extras {
    kinds_of_completeness: IndexSet<Completeness, RandomState>,
    findings: HashMap<usize, ThinVec<Finding>>,
    receipts: HashMap<usize, StoredReceipt>,
}

/// One run, as it is packed. Its name comes first, to be read alone.
#[derive(Serialize, Deserialize)]
pub struct BaselineRun<'b> {
    id: &'b str,
    case: &'b str,
    kind_of_completeness: usize,
    has_failed: bool,
    passed: Option<bool>,
    has_hasher: bool,
    calls: Cow<'b, [Call]>,
}

const UNPACKS: &str = "what this process packed can be unpacked";

impl BaselineRuns {
    /// Assesses and packs the runs.
    pub fn new(mut all: Runs, settings: &Settings) -> Result<Self> {
        check_usable(&all, settings).map_err(|cause| Error::at("the baseline", cause))?;
        let ignored_tools = IgnoredTools::of(&all, settings);
        let against = settings.against.as_ref().map(|id| all.id_of(id).into());
        let hasher = all.hashers.first().cloned();
        let extras = Mutex::default();
        let assessed = assess(&mut all, &settings.waivers, settings.assumes_complete).enumerate();
        let packed = assessed.map_init(Vec::new, |buffer, (at, run)| pack(at, run, &extras, buffer)).collect();
        Ok(Self { packed, extras: extras.into_inner().unwrap_or_default(), hasher, ignored_tools, against })
    }

    pub(super) fn len(&self) -> usize {
        self.packed.len()
    }

    pub(super) fn name(&self, at: usize) -> RunName<'_> {
        let (id, case) = postcard::from_bytes(&self.packed[at]).expect(UNPACKS);
        RunName { id, case }
    }

    pub(super) fn is_receipt(&self, at: usize) -> bool {
        self.extras.receipts.contains_key(&at)
    }

    /// Why a run cannot be compared.
    pub(super) fn findings(&self, at: usize) -> ThinVec<Finding> {
        self.extras.findings.get(&at).cloned().unwrap_or_default()
    }

    pub(super) fn unpack(&self, at: usize) -> BaselineRun<'_> {
        postcard::from_bytes(&self.packed[at]).expect(UNPACKS)
    }

    /// The outline of the run that was unpacked from a place.
    pub(super) fn outline<'r>(&'r self, at: usize, run: &'r BaselineRun) -> Outline<'r> {
        let recording = Recording {
            calls: &run.calls,
            receipt: self.extras.receipts.get(&at),
            hasher: self.hasher.as_deref().filter(|_| run.has_hasher),
            passed: run.passed,
        };
        let completeness = &self.extras.kinds_of_completeness[run.kind_of_completeness];
        Outline::of_recording(RunName { id: run.id, case: run.case }, run.has_failed, completeness, recording)
    }
}

fn pack(at: usize, assessed: Assessment, extras: &Mutex<Extras>, buffer: &mut Vec<u8>) -> Box<[u8]> {
    let Assessment { mut run, findings, completeness } = assessed;
    let kind_of_completeness = {
        let mut extras = lock(extras);
        extras.findings.extend((!findings.is_empty()).then_some((at, findings)));
        extras.receipts.extend(run.receipts.drain(..).next().map(|receipt| (at, receipt)));
        extras.kinds_of_completeness.insert_full(completeness).0
    };
    let packed = BaselineRun {
        id: &run.id,
        case: &run.case,
        kind_of_completeness,
        has_failed: run.has_failed() == Some(true),
        passed: run.passed(),
        has_hasher: run.hasher.is_some(),
        calls: Cow::Borrowed(&run.calls),
    };
    buffer.clear();
    *buffer = postcard::to_extend(&packed, std::mem::take(buffer)).expect(UNPACKS);
    buffer.as_slice().into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::evidence::assess_all;
    use crate::run::samples::{asks, call, closes, load, root, with};
    use serde_json::json;

    #[test]
    fn a_packed_run_is_outlined_as_it_was() {
        let rows = [
            asks(1, &["a", "b"]),
            with(call(2, "a"), json!({"span_id": "step-2", "agent": "billing", "result": [1], "seq": 1})),
            with(call(3, "b"), json!({"args": null, "tool_fingerprint": "typed", "paused": true, "seq": 2})),
            with(call(4, "c"), json!({"span_id": "00f067aa0ba902b7", "status": "error", "seq": 3})),
            closes(9, &["a", "b", "c"]),
            with(root(), json!({"case": "refund", "status": "error", "passed": false})),
        ];
        let told = |outline: Outline| {
            let Outline { id, case, calls, has_failed, completeness, recording } = outline;
            let Recording { calls: records, hasher, passed, .. } = recording.unwrap();
            let records = records.iter().map(|call| Call { root: Default::default(), call_key: None, ..call.clone() });
            let rules = hasher.map(|hasher| &hasher.json);
            format!("{:?}", (id, case, calls, has_failed, completeness, Vec::from_iter(records), rules, passed))
        };
        let settings = Settings::default();
        let mut all = load(&rows);
        let packed = BaselineRuns::new(all.clone(), &settings).unwrap();
        let assessed = assess_all(&mut all, &settings.waivers);
        assert_eq!((packed.len(), packed.name(0).case), (1, "refund"));
        assert_eq!(told(packed.outline(0, &packed.unpack(0))), told(Outline::of(&assessed[0])));
    }
}
