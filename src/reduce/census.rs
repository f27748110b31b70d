//! What the input held, for `--explain` and for advice when rows are missing. It keeps keys and
//! counts, never values.

use super::fact::Draft;
use super::{Output, Settings};
use crate::adapter::{Adapter, Reading, Role, kind_by_name};
use crate::row::{ArgsState, Kind, Row};
use crate::session::Summary;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

/// Distinct attribute keys that are kept, and those shown in a one-line message.
const MOST_KEYS: usize = 1000;
const KEYS_IN_A_MESSAGE: usize = 25;
/// Stands for the user's own predicate among the places of conventions.
const USERS: usize = 31;

/// Counts over the input.
#[derive(Default)]
pub struct Census {
    pub formats: BTreeSet<&'static str>,
    pub other_signals: u64,
    /// Spans, by the convention that claimed them and by role.
    spans: [[u64; 4]; 32],
    /// Calls with no arguments, by convention and by state.
    unknown_args: [[u64; 3]; 32],
    /// The attribute keys of spans that nothing claimed.
    keys: BTreeMap<Vec<u8>, u64>,
    /// Calls whose arguments needed a model request that never came.
    pub incomplete_args: u64,
    /// Runs whose id is the trace's, is from the resource, and is from a span.
    pub runs: [u64; 3],
    /// Spans that no adapter read: staged ones, and those that are only viewed.
    pub passed_through: u64,
    /// Whether a model asked for a call that should have a span.
    has_requests: bool,
    /// Spans that dropped attributes.
    over_attribute_limit: u64,
    pub sessions: Summary,
}

impl Census {
    pub fn note_format(&mut self, name: &'static str) {
        self.formats.insert(name);
    }

    #[inline]
    pub fn note_span(&mut self, reading: &Reading, unknown_args: Option<ArgsState>, wants_keys: bool) {
        self.spans[if reading.is_users { USERS } else { reading.convention() }][reading.role as usize] += 1;
        if let Some(state) = unknown_args {
            self.unknown_args[reading.convention()][state as usize] += 1;
        }
        self.over_attribute_limit += u64::from(reading.run.span.dropped_attributes > 0);
        if wants_keys && reading.role == Role::Other {
            reading.run.span.attributes.iter().for_each(|(key, _)| self.note_key(key, 1));
        }
    }

    /// Counts a call that only a reply tells of.
    pub fn note_requested_call(&mut self, model: &Reading, unknown_args: Option<ArgsState>) {
        self.spans[USERS][Role::Tool as usize] += 1;
        if let Some(state) = unknown_args {
            self.unknown_args[model.convention()][state as usize] += 1;
        }
    }

    #[inline]
    pub(super) fn note_requests(&mut self, draft: &Draft) {
        if !self.has_requests
            && let Some(Row { kind: Kind::Model(model), .. }) = &draft.row
        {
            self.has_requests = model.requested.iter().any(|call| call.kind.or(kind_by_name(call.name)).is_none());
        }
    }

    fn note_key(&mut self, key: &[u8], spans: u64) {
        if let Some(count) = self.keys.get_mut(key) {
            *count += spans;
        } else if self.keys.len() < MOST_KEYS {
            self.keys.insert(key.into(), spans);
        }
    }

    pub fn add(&mut self, other: &Self) {
        let add = |sums: &mut [u64], more: &[u64]| sums.iter_mut().zip(more).for_each(|(sum, more)| *sum += more);
        add(self.spans.as_flattened_mut(), other.spans.as_flattened());
        add(self.unknown_args.as_flattened_mut(), other.unknown_args.as_flattened());
        self.formats.extend(&other.formats);
        other.keys.iter().for_each(|(key, count)| self.note_key(key, *count));
        self.other_signals += other.other_signals;
        self.passed_through += other.passed_through;
        self.has_requests |= other.has_requests;
        self.over_attribute_limit += other.over_attribute_limit;
    }

    /// Takes back calls whose arguments were absent from their span, and then found in their request.
    pub fn forget_absent_args(&mut self, mut found: u64) {
        for states in &mut self.unknown_args {
            let forgotten = found.min(states[ArgsState::Absent as usize]);
            states[ArgsState::Absent as usize] -= forgotten;
            found -= forgotten;
        }
    }

    /// The spans of a role.
    pub fn count(&self, role: Role) -> u64 {
        self.spans.iter().map(|roles| roles[role as usize]).sum()
    }

    fn span_count(&self) -> u64 {
        self.spans.as_flattened().iter().sum()
    }

    /// Keys that speak of tools first, then the most frequent.
    fn ranked_keys(&self) -> Vec<(String, u64)> {
        let mut keys: Vec<_> =
            self.keys.iter().map(|(key, count)| (String::from_utf8_lossy(key).into_owned(), *count)).collect();
        keys.sort_by_key(|(key, count)| (!speaks_of_tools(key), std::cmp::Reverse(*count)));
        keys
    }

    /// What the user should know about a run that went well otherwise.
    pub fn advice(&self, Settings { adapter, output, .. }: &Settings) -> Vec<String> {
        let mut advice = Vec::new();
        if self.other_signals > 0 {
            advice.push(format!("skipped {} record(s) of logs or metrics", self.other_signals));
        }
        if self.sessions.runs + self.sessions.calls > 0 {
            advice.extend(self.sessions.advice());
        } else if self.span_count() + self.passed_through == 0 {
            advice.push("the input holds no spans".into());
        } else if self.count(Role::Tool) + self.passed_through == 0 && *output != Output::Staged {
            advice.push(self.no_calls());
        }
        for (place, &[absent, redacted, unparsed]) in self.unknown_args.iter().enumerate() {
            if absent + redacted > 0 {
                let hint =
                    adapter.capture_hint(place).map_or(String::new(), |hint| format!(". To record them, {hint}"));
                advice.push(format!(
                    "{} call(s) have absent or redacted arguments, which tg-diff cannot verify{hint}. If they are under another attribute (see tg-reduce --view), name it with tg-reduce --args",
                    absent + redacted
                ));
            }
            if unparsed > 0 {
                advice.push(format!("{unparsed} call(s) have arguments that are cut or are not JSON; if they are cut, raise OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT"));
            }
        }
        if self.over_attribute_limit > 0 {
            advice.push(format!(
                "{} span(s) dropped attributes, so what they say of calls is incomplete; raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT, which is 128 unless set",
                self.over_attribute_limit
            ));
        }
        if self.incomplete_args > 0 {
            advice.push(format!("{} call(s) have absent arguments: their producer leaves some to the model's request, which is missing or hidden", self.incomplete_args));
        }
        advice
    }

    fn no_calls(&self) -> String {
        let for_loops = if self.has_requests {
            " The model asked for tools: if your own loop runs them and gives them no span, use tg-reduce --adapter requests."
        } else {
            ""
        };
        let keys: Vec<String> = self.ranked_keys().into_iter().take(KEYS_IN_A_MESSAGE).map(|(key, _)| key).collect();
        let marker = keys.first().filter(|key| speaks_of_tools(key)).map_or("KEY", String::as_str);
        format!(
            "{} span(s), but no tool call.{for_loops} Attribute keys seen: {}. Try tg-reduce --is-tool '.attributes[{marker:?}] != null' with --name and --args, or --adapter plain; --explain and --view show more",
            self.span_count(),
            if keys.is_empty() { "none".into() } else { keys.join(", ") },
        )
    }

    /// The report of `--explain`, a line at a time.
    pub fn explain(&self) -> Vec<String> {
        let mut lines = Vec::from_iter(self.formats.iter().map(|name| format!("format: {name}")));
        lines.push(format!("spans: {}", self.span_count() + self.passed_through));
        for (place, roles) in self.spans.iter().enumerate() {
            let mut matched = String::new();
            for (role, name) in [(Role::Tool, "tool"), (Role::Model, "model"), (Role::Agent, "agent")] {
                if roles[role as usize] > 0 {
                    let _infallible = write!(matched, ", {} {name}", roles[role as usize]);
                }
            }
            if let Some(matched) = matched.strip_prefix(", ") {
                lines.push(format!(
                    "  {}: {matched}",
                    if place == USERS { "your definitions" } else { Adapter::convention_name(place) }
                ));
            }
        }
        lines.push(format!("  unmatched: {}", self.count(Role::Other)));
        lines.extend(self.sessions.explain());
        let [by_trace, by_resource, by_span] = self.runs;
        lines.push(format!(
            "run ids: {by_span} from a span, {by_resource} from the resource, {by_trace} from the trace id"
        ));
        lines.extend((!self.keys.is_empty()).then(|| "attribute keys of unmatched spans:".into()));
        lines.extend(self.ranked_keys().into_iter().map(|(key, count)| format!("{count:>8}  {key}")));
        lines
    }
}

fn speaks_of_tools(key: &str) -> bool {
    ["tool", "function", ".fn"].iter().any(|word| key.to_ascii_lowercase().contains(word))
}
