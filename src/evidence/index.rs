//! What the rest of an input says about a run. Each table is made when it is first needed.

use crate::finding::Reason;
use crate::run::{CallKey, ConversationKey, Gap, Name, RequestKey, RootKey, Run, Runs, SpanKey, TraceKey};
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// Gaps of a trace that are repeated in each of its runs.
pub const MOST_SHARED_GAPS: usize = 3;

/// The ids that have a model or tool row.
#[derive(Default)]
struct RowIds {
    in_trace: HashSet<(Option<TraceKey>, SpanKey)>,
    in_any_trace: HashSet<SpanKey>,
    requests: HashSet<RequestKey>,
}

/// The lookups across the runs of one input.
pub struct InputIndex<'r> {
    all: &'r Runs,
    /// Gaps of spans that belong to some run of their trace, and do not say which.
    unattributed: HashMap<TraceKey, Vec<&'r Gap>>,
    stray_tools: BTreeSet<Name>,
    ids: OnceLock<RowIds>,
    roots: OnceLock<HashSet<RootKey>>,
    tools: OnceLock<HashSet<Name>>,
    first_calls: OnceLock<HashMap<(ConversationKey, CallKey), u64>>,
}

impl<'r> InputIndex<'r> {
    pub fn new(all: &'r Runs) -> Self {
        let mut unattributed: HashMap<TraceKey, Vec<&Gap>> = HashMap::default();
        for gap in all.runs.iter().filter(|run| !run.has_own_id).flat_map(|run| &run.gaps) {
            if let (Reason::MissingParent, Some(trace)) = (gap.reason, gap.trace) {
                unattributed.entry(trace).or_default().push(gap);
            }
        }
        Self {
            all,
            unattributed,
            stray_tools: all.stray.calls.iter().map(|call| call.name).collect(),
            ids: OnceLock::new(),
            roots: OnceLock::new(),
            tools: OnceLock::new(),
            first_calls: OnceLock::new(),
        }
    }

    /// The tools that were called with no run id.
    pub(super) fn stray_tools(&self) -> &BTreeSet<Name> {
        &self.stray_tools
    }

    /// Whether a model or tool row has this request id or span id. A link does not count.
    /// Where both the question and the row name a trace, it must be the same.
    pub fn has_row_for(&self, trace: Option<TraceKey>, id: &str) -> bool {
        let ids = self.ids.get_or_init(|| self.row_ids());
        let has_span = |span: SpanKey| match trace {
            Some(_) => ids.in_trace.contains(&(trace, span)) || ids.in_trace.contains(&(None, span)),
            None => ids.in_any_trace.contains(&span),
        };
        SpanKey::of(id).is_some_and(has_span) || RequestKey::of(id).is_some_and(|id| ids.requests.contains(&id))
    }

    fn row_ids(&self) -> RowIds {
        let mut ids = RowIds::default();
        for run in self.all.groups() {
            let calls = run.calls.iter().map(|call| (call.root.trace, call.span_key()));
            let models = run.models.iter().map(|model| (model.root.trace, model.span));
            for (trace, span) in calls.chain(models) {
                ids.in_trace.extend(span.map(|span| (trace, span)));
                ids.in_any_trace.extend(span);
            }
            ids.requests.extend(run.models.iter().filter_map(|model| model.request));
        }
        ids
    }

    /// Whether the span that a link points at has a row.
    pub(super) fn has_target_of(&self, link: &Gap) -> bool {
        let roots = || self.all.groups().flat_map(|run| &run.roots).map(|root| root.key).collect();
        let as_root = RootKey { trace: link.target_trace, span: SpanKey::of(&link.span_id) };
        self.has_row_for(link.target_trace, &link.span_id)
            || self.has_row_for(None, &link.detail)
            || self.roots.get_or_init(roots).contains(&as_root)
    }

    /// The run's own gaps, and those that could be its own.
    pub(super) fn gaps_of<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = &'a Gap> {
        let mut traces = BTreeSet::new();
        if !self.unattributed.is_empty() && run.has_own_id {
            traces.extend(run.roots.iter().filter_map(|root| root.key.trace));
        }
        let shared = traces.into_iter().filter_map(|trace| self.unattributed.get(&trace)).flatten().copied();
        // A command that fails by itself has flushed its spans, so that casts no doubt on a run that is there.
        let unplaced = self.all.stray.gaps.iter().filter(|gap| gap.reason != Reason::CommandFailed);
        run.gaps.iter().chain(shared.take(MOST_SHARED_GAPS)).chain(unplaced)
    }

    /// Whether any call of a tool has a row.
    pub(super) fn is_traced(&self, tool: Name) -> bool {
        let tools = || self.all.groups().flat_map(|run| &run.calls).map(|call| call.name).collect();
        self.tools.get_or_init(tools).contains(&tool)
    }

    /// Whether any run of a conversation made the call before that time, so that it is history to a run that starts then.
    pub(super) fn was_called_before(&self, conversation: ConversationKey, call: CallKey, start_ns: u64) -> bool {
        let first_calls = self.first_calls.get_or_init(|| self.first_calls());
        first_calls.get(&(conversation, call)).is_some_and(|start| *start < start_ns)
    }

    fn first_calls(&self) -> HashMap<(ConversationKey, CallKey), u64> {
        let mut starts: HashMap<_, u64> = HashMap::default();
        for (conversation, run) in self.all.real().filter_map(|run| Some((run.conversation()?, run))) {
            for (id, time) in run.calls.iter().filter_map(|call| call.call_key.zip(call.time)) {
                let start = starts.entry((conversation, id)).or_insert(time.start);
                *start = time.start.min(*start);
            }
        }
        starts
    }
}
