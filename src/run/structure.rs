//! The structure check: signs of loss in the rows themselves. Passing it means "no loss
//! detected", which is less than complete: a lost batch of leaves shows no sign.

use super::requests::unanswered;
use super::{Finding, Gap, Leniency, Place, Reason, Run, Runs, id_key, span_in_trace};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// Gaps of a trace that are repeated in each of its runs.
const MOST_SHARED_GAPS: usize = 3;

/// What is known of a run beyond its rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Assurance {
    None,
    /// An earlier gate proved it. That says nothing of damage to its rows since.
    Stamped,
    /// These very rows are proven.
    Proven,
}

/// The result of the structure check.
pub struct Checked {
    pub findings: Vec<Finding>,
    /// The reasons that were found and waived.
    pub allowed: Vec<Reason>,
}

/// What the rest of the input says about a run.
pub struct Surroundings<'r> {
    all: &'r Runs,
    /// Gaps of spans that belong to some run of their trace, and do not say which.
    by_trace: HashMap<u64, Vec<&'r Gap>>,
    ids: OnceLock<HashSet<u64>>,
    run_spans: OnceLock<HashSet<Place>>,
    tools: OnceLock<HashSet<&'r str>>,
}

impl<'r> Surroundings<'r> {
    /// Indexes an input.
    pub fn new(all: &'r Runs) -> Self {
        let mut by_trace: HashMap<u64, Vec<&Gap>> = HashMap::default();
        for gap in all.runs.iter().filter(|run| run.is_anonymous).flat_map(|run| &run.gaps) {
            if gap.trace != 0 && gap.reason() == Reason::MissingParent {
                by_trace.entry(gap.trace).or_default().push(gap);
            }
        }
        Self { all, by_trace, ids: OnceLock::new(), run_spans: OnceLock::new(), tools: OnceLock::new() }
    }

    /// Whether a model or tool row has this request id or span id. A link does not count.
    /// A span id is unique only within its trace, so `trace` is the key of that, if it is known.
    pub fn has_row_for(&self, trace: u64, id: &str) -> bool {
        /// Marks the span of a row that names no trace, and so may lie in any.
        const ANY_TRACE: u64 = 2;
        let ids = self.ids.get_or_init(|| {
            let models = || self.all.groups().flat_map(|run| &run.models);
            let calls = self
                .all
                .groups()
                .flat_map(|run| &run.calls)
                .map(|call| (call.place.trace, id_key(call.span_id.as_bytes())));
            let spans = calls.chain(models().map(|model| (model.place.trace, model.span_key)));
            let spans =
                spans.flat_map(|(trace, span)| [span, span_in_trace(if trace == 0 { ANY_TRACE } else { trace }, span)]);
            spans.chain(models().map(|model| model.request_key)).filter(|key| *key != 0).collect()
        });
        [trace, ANY_TRACE].into_iter().any(|trace| ids.contains(&span_in_trace(trace, id_key(id.as_bytes()))))
    }

    fn has_target_of(&self, link: &Gap) -> bool {
        let run_spans = || self.all.groups().flat_map(|run| &run.starts).map(|start| start.place).collect();
        let as_run = Place { trace: link.target_trace, run_span: id_key(link.span_id.as_bytes()) as u32 };
        self.has_row_for(link.target_trace, &link.span_id)
            || self.has_row_for(0, &link.request_id)
            || self.run_spans.get_or_init(run_spans).contains(&as_run)
    }

    /// The run's own gaps, and those that could be its own.
    fn gaps_of<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Gap> {
        let mut traces = BTreeSet::new();
        if !self.by_trace.is_empty() && !run.is_anonymous {
            traces.extend(run.starts.iter().map(|start| start.place.trace));
        }
        let shared = traces.into_iter().filter_map(|trace| self.by_trace.get(&trace)).flatten().copied();
        run.gaps.iter().chain(shared.take(MOST_SHARED_GAPS)).chain(&self.all.stray.gaps)
    }

    /// Checks a run. `is_acknowledged` says whether the collector has an id that the rows may lack.
    pub fn check(
        &self,
        run: &Run,
        leniency: &Leniency,
        assurance: Assurance,
        is_acknowledged: impl Fn(&str) -> bool,
    ) -> Checked {
        let is_cleared = |gap: &Gap| match gap.reason() {
            Reason::UnreadableInput => assurance == Assurance::Proven,
            Reason::DanglingLink => {
                leniency.ignores(&gap.name)
                    || self.has_target_of(gap)
                    || is_acknowledged(&gap.span_id)
                    || is_acknowledged(&gap.request_id)
            }
            _ => false,
        };
        let mut findings: Vec<Finding> = self.gaps_of(run).filter(|gap| !is_cleared(gap)).map(Gap::finding).collect();
        if assurance == Assurance::None {
            let has_strays = self.all.stray.calls.iter().any(|call| !leniency.ignores(&call.name));
            findings.extend(has_strays.then(|| Finding::new(Reason::NoRunId)));
            let tools = || self.all.groups().flat_map(|run| &run.calls).map(|call| call.name.as_str()).collect();
            let names = unanswered(run, |name| self.tools.get_or_init(tools).contains(name));
            let counted = names.into_iter().filter(|name| !leniency.ignores(name));
            findings.extend(counted.map(|name| Finding::about(Reason::UnansweredCall, name, "")));
        }
        if let roots @ 2.. = run.root_count() {
            findings.push(Finding::new(Reason::DuplicateRun).with(format!("{roots} roots")));
        }
        let is_waived = |reason: Reason| {
            leniency.allowed.contains(&reason)
                || reason == Reason::DuplicateRun && leniency.attempts.is_some()
                || !run.starts.is_empty() && run.starts.iter().all(|start| start.allowed.contains(&reason))
        };
        let allowed: BTreeSet<Reason> =
            findings.extract_if(.., |finding| is_waived(finding.reason)).map(|finding| finding.reason).collect();
        Checked { findings, allowed: allowed.into_iter().collect() }
    }

    /// Why a run of a local log cannot be trusted to list every call. Its links lead elsewhere
    /// by design, and a call that the framework refused was never made.
    pub fn flaws_of_log(&self, run: &Run) -> BTreeSet<Reason> {
        let gaps = self.gaps_of(run).map(Gap::reason).filter(|reason| *reason != Reason::DanglingLink);
        let strays = (!self.all.stray.calls.is_empty()).then_some(Reason::NoRunId);
        gaps.chain(strays).chain(run.is_cut_short().then_some(Reason::NoEvidence)).collect()
    }
}

impl Run {
    /// Whether `tg-reduce` wrote calls of a root and was stopped before it wrote that root's row.
    pub fn is_cut_short(&self) -> bool {
        let ends: HashSet<Place> = self.starts.iter().map(|start| start.place).collect();
        let places = self.calls.iter().map(|call| call.place).chain(self.models.iter().map(|model| model.place));
        places.filter(|place| place.run_span != 0).any(|place| !ends.contains(&place))
    }
}
