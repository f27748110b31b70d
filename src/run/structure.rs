//! The structure check: signs of loss in the rows themselves. Passing it means "no loss
//! detected", which is less than complete: a lost batch of leaves shows no sign.

use super::{Attempts, Finding, Gap, Place, Reason, Run, Runs, id_key};
use crate::error::{Error, Result};
use foldhash::{HashMap, HashSet};
use globset::{GlobBuilder, GlobSet};
use rayon::prelude::*;
use std::sync::OnceLock;

/// Calls that frameworks use for output and hand-offs. A model asks for them, and no tool runs.
const PSEUDO_TOOLS: [&str; 6] =
    ["final_answer", "set_model_response", "structured_output", "StructuredOutput", "json", "json_tool_call"];
const PSEUDO_TOOL_PREFIXES: [&str; 5] =
    ["final_result", "transfer_to_", "transfer_back_to_", "handoff_to_", "transfer_task_to_"];

/// Gaps of a trace that are repeated in each of its runs.
const MOST_SHARED_GAPS: usize = 3;

/// What the user has waived.
#[derive(Default)]
pub struct Leniency {
    pub allowed: Vec<Reason>,
    pub attempts: Option<Attempts>,
    ignored_tools: GlobSet,
}

impl Leniency {
    /// Checks the globs.
    pub fn new(allowed: Vec<Reason>, attempts: Option<Attempts>, ignored_tools: &[String]) -> Result<Self> {
        let globs: Result<Vec<_>, _> = ignored_tools.iter().map(|glob| GlobBuilder::new(glob).build()).collect();
        Ok(Self {
            allowed,
            attempts,
            ignored_tools: globs.and_then(GlobSet::new).map_err(|error| Error::at("--ignore-tool", error))?,
        })
    }

    /// Whether a tool is left out.
    pub fn ignores(&self, tool: &str) -> bool {
        self.ignores_any() && self.ignored_tools.is_match(tool)
    }

    /// Whether any tool is left out.
    pub fn ignores_any(&self) -> bool {
        !self.ignored_tools.is_empty()
    }

    /// Drops earlier attempts, if asked to, and returns the places dropped from each run.
    pub fn drop_attempts(&self, all: &mut Runs) -> Vec<Vec<Place>> {
        let is_asked = self.attempts == Some(Attempts::Last);
        all.runs.par_iter_mut().filter(|_| is_asked).map(Run::keep_last_attempt).collect()
    }

    /// Drops the calls of ignored tools.
    pub fn drop_ignored(&self, all: &mut Runs) {
        if self.ignores_any() {
            all.runs.par_iter_mut().chain([&mut all.stray]).for_each(|run| {
                run.is_anonymous &= run.calls.is_empty();
                run.had_typed_calls = run.is_typed();
                run.calls.retain(|call| !self.ignores(&call.name));
            });
        }
    }
}

/// The result of the structure check.
#[derive(Default)]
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
}

impl<'r> Surroundings<'r> {
    /// Indexes an input.
    pub fn new(all: &'r Runs) -> Self {
        let mut by_trace: HashMap<u64, Vec<&Gap>> = HashMap::default();
        for gap in all.runs.iter().filter(|run| run.is_anonymous).flat_map(|run| &run.gaps) {
            if gap.trace != 0 && Reason::from(gap.known_reason()) == Reason::MissingParent {
                by_trace.entry(gap.trace).or_default().push(gap);
            }
        }
        Self { all, by_trace, ids: OnceLock::new(), run_spans: OnceLock::new() }
    }

    /// Whether a model or tool row has this span id or request id. A link does not count.
    pub fn has_row_for(&self, id: &str) -> bool {
        let ids = self.ids.get_or_init(|| {
            let calls = self.all.groups().flat_map(|run| &run.calls).map(|call| id_key(call.span_id.as_bytes()));
            let models =
                self.all.groups().flat_map(|run| &run.models).flat_map(|model| [model.span_key, model.request_key]);
            calls.chain(models).filter(|key| *key != 0).collect()
        });
        ids.contains(&id_key(id.as_bytes()))
    }

    fn has_run_row_for(&self, gap: &Gap) -> bool {
        let target = Place { trace: gap.target_trace, run_span: id_key(gap.span_id.as_bytes()) as u32 };
        self.run_spans
            .get_or_init(|| self.all.groups().flat_map(|run| &run.starts).map(|start| start.place).collect())
            .contains(&target)
    }

    /// Checks a run. `is_acknowledged` says whether the collector has an id that the rows may lack.
    pub fn check(
        &self,
        run: &Run,
        leniency: &Leniency,
        is_proven: bool,
        is_acknowledged: impl Fn(&str) -> bool,
    ) -> Checked {
        let mut findings = Vec::new();
        let mut traces: Vec<u64> =
            run.starts.iter().map(|start| start.place.trace).filter(|_| !self.by_trace.is_empty()).collect();
        traces.sort_unstable();
        traces.dedup();
        let shared =
            traces.iter().filter(|_| !run.is_anonymous).filter_map(|trace| self.by_trace.get(trace)).flatten().copied();
        // One sign of unreadable input says as much as a thousand.
        let stray = self.all.stray.gaps.chunk_by(|a, b| a.reason == b.reason).map(|gaps| &gaps[0]);
        for gap in run.gaps.iter().chain(shared.take(MOST_SHARED_GAPS)).chain(stray) {
            let reason = Reason::from(gap.known_reason());
            let has_arrived = |id: &str| !id.is_empty() && (self.has_row_for(id) || is_acknowledged(id));
            let is_cleared = match reason {
                Reason::UnreadableInput => is_proven,
                Reason::DanglingLink => {
                    has_arrived(&gap.span_id) || has_arrived(&gap.request_id) || self.has_run_row_for(gap)
                }
                _ => false,
            };
            if !is_cleared {
                let detail = [&gap.detail, &gap.request_id]
                    .into_iter()
                    .chain((reason == Reason::OtherGap).then_some(&gap.reason));
                findings.push(
                    Finding::about(reason, "", &gap.span_id)
                        .with(detail.max_by_key(|text| text.len()).cloned().unwrap_or_default()),
                );
            }
        }
        if !is_proven {
            let has_strays = self.all.stray.calls.iter().any(|call| !leniency.ignores(&call.name));
            findings.extend(has_strays.then(|| Finding::new(Reason::NoRunId)));
            let counted = unanswered(run).into_iter().filter(|name| !leniency.ignores(name));
            findings.extend(counted.map(|name| Finding::about(Reason::UnansweredCall, name, "")));
        }
        if leniency.attempts.is_none()
            && let roots @ 2.. = run.root_count()
        {
            findings.push(Finding::new(Reason::DuplicateRun).with(format!("{roots} roots")));
        }
        let mut allowed: Vec<Reason> = findings
            .extract_if(.., |finding| leniency.allowed.contains(&finding.reason))
            .map(|finding| finding.reason)
            .collect();
        allowed.sort();
        allowed.dedup();
        Checked { findings, allowed }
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

/// The names of the calls that a model asked for and no row answers.
fn unanswered(run: &Run) -> Vec<&str> {
    if run.requested.is_empty() {
        return Vec::new();
    }
    let is_pseudo =
        |name: &str| PSEUDO_TOOLS.contains(&name) || PSEUDO_TOOL_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    // Nested model spans repeat one request.
    let mut seen = HashSet::default();
    let mut asked: Vec<_> = run.requested.iter().filter(|request| !is_pseudo(&request.name)).collect();
    asked.retain(|&request| {
        request.call_key == 0 || seen.insert((request.place.trace, request.call_key, &request.name))
    });
    let wanted = asked.iter().map(|request| (request.call_key.into(), loose_name(&request.name)));
    let found = run.calls.iter().map(|call| (call.call_key.into(), loose_name(&call.name)));
    unmatched(wanted, found).into_iter().map(|index| asked[index].name.as_str()).collect()
}

/// Frameworks respell a tool's name for the model: `Read File` becomes `read_file`.
fn loose_name(name: &str) -> u64 {
    let letters = name.bytes().filter(|byte| !matches!(byte, b' ' | b'_' | b'-' | b'.'));
    letters.fold(0xCBF2_9CE4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte.to_ascii_lowercase())).wrapping_mul(0x100_0000_01B3)
    })
}

/// The places in `wanted` that nothing in `found` answers. Each is an id, or zero, and a name.
/// They pair by id where both have one, and by name otherwise.
pub fn unmatched(wanted: impl Iterator<Item = (u64, u64)>, found: impl Iterator<Item = (u64, u64)>) -> Vec<usize> {
    let mut left: Vec<_> = wanted.enumerate().collect();
    let mut found: Vec<_> = found.collect();
    if left.iter().map(|(_, call)| call).eq(&found) {
        return Vec::new();
    }
    // Each round pairs the calls that have a key in it. The choosiest go first.
    type Key = fn((u64, u64)) -> Option<u64>;
    let (id, name): (Key, Key) = (|(id, _)| (id != 0).then_some(id), |(_, name)| Some(name));
    let (name_if_id, name_if_no_id): (Key, Key) =
        (|(id, name)| (id != 0).then_some(name), |(id, name)| (id == 0).then_some(name));
    let id_and_name: Key = |(id, name)| (id != 0).then_some(id ^ name);
    for (wanted_key, found_key) in
        [(id_and_name, id_and_name), (id, id), (name_if_id, name_if_no_id), (name_if_no_id, name)]
    {
        let mut counts: HashMap<u64, (usize, usize)> = HashMap::default();
        found.iter().filter_map(|call| found_key(*call)).for_each(|key| counts.entry(key).or_default().0 += 1);
        left.retain(|(_, call)| match wanted_key(*call).and_then(|key| counts.get_mut(&key)) {
            Some((free @ 1.., taken)) => {
                (*free, *taken) = (*free - 1, *taken + 1);
                false
            }
            _ => true,
        });
        found.retain(|call| match found_key(*call).and_then(|key| counts.get_mut(&key)) {
            Some((_, taken @ 1..)) => {
                *taken -= 1;
                false
            }
            _ => true,
        });
    }
    left.into_iter().map(|(index, _)| index).collect()
}

impl Surroundings<'_> {
    /// Why a run of a local log cannot be trusted to list every call. Its links lead elsewhere
    /// by design, and a call that the framework refused was never made.
    pub fn flaws_of_log(&self, run: &Run) -> Vec<Reason> {
        let lenient = Leniency {
            allowed: vec![Reason::DanglingLink, Reason::UnansweredCall],
            attempts: Some(Attempts::Merge),
            ..Leniency::default()
        };
        let mut flaws: Vec<Reason> =
            self.check(run, &lenient, false, |_| false).findings.iter().map(|finding| finding.reason).collect();
        flaws.extend(run.is_cut_short().then_some(Reason::NoEvidence));
        flaws.sort();
        flaws.dedup();
        flaws
    }
}
