//! The manifest: the ids that a run's export must land, made from the local log before export.

use super::{Fingerprint, TraceKey, text};
use crate::error::Result;
use crate::input::{Inputs, Record, read_all_records};
use crate::json::{self, Value};
use compact_str::CompactString;
use serde::Serialize;
use std::collections::BTreeMap;

/// The manifest of one run.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Manifest {
    pub run_id: CompactString,
    /// The run's model request, if it has just one.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub remote_request_id: CompactString,
    pub spans: Vec<ExpectedSpan>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<serde_json::Value>,
    /// Why the log that it was made from cannot be trusted to be whole.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub incomplete: Vec<CompactString>,
}

/// One call of a manifest.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct ExpectedSpan {
    pub span_id: CompactString,
    /// A span id is unique only within its trace.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub trace_id: CompactString,
    pub run_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: CompactString,
    #[serde(skip_serializing_if = "Link::is_empty")]
    pub link: Link,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool_fingerprint: Option<Fingerprint>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result_fingerprint: Option<Fingerprint>,
}

/// The model request behind a call: its response id, or else its span.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Link {
    #[serde(skip_serializing_if = "str::is_empty")]
    pub remote_request_id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub span_id: CompactString,
}

impl ExpectedSpan {
    pub fn trace(&self) -> Option<TraceKey> {
        TraceKey::of(&self.trace_id)
    }
}

impl Link {
    /// The id that the collector must have.
    pub fn id(&self) -> &str {
        if self.remote_request_id.is_empty() { &self.span_id } else { &self.remote_request_id }
    }

    fn is_empty(&self) -> bool {
        self.id().is_empty()
    }
}

impl Manifest {
    /// The ids of the model requests, with repeats.
    pub fn request_ids(&self) -> impl Iterator<Item = &str> {
        self.spans
            .iter()
            .map(|span| span.link.id())
            .chain([self.remote_request_id.as_str()])
            .filter(|id| !id.is_empty())
    }

    /// Reads manifests, by run id.
    pub fn read_all(inputs: Inputs) -> Result<BTreeMap<CompactString, Self>> {
        let mut all = BTreeMap::new();
        read_all_records(inputs, |record| {
            let manifest = Self::read(&record)?;
            match all.insert(manifest.run_id.clone(), manifest) {
                Some(earlier) if earlier != all[&earlier.run_id] => {
                    Err(format!("a second, different manifest of run {}", earlier.run_id))
                }
                _ => Ok(()),
            }
        })?;
        Ok(all)
    }

    fn read(&Record { value, arena, .. }: &Record) -> Result<Self, String> {
        let field = |object: Value, key: &str| text(object.get(key).label(arena));
        let (run_id, Value::Array(spans)) = (field(value, "run_id"), value.get("spans")) else {
            return Err("a manifest needs run_id and a list of spans; tg-fp --manifest makes one from rows".into());
        };
        let span = |span: &Value| ExpectedSpan {
            span_id: field(*span, "span_id"),
            trace_id: field(*span, "trace_id"),
            run_id: run_id.clone(),
            name: field(*span, "name"),
            link: Link {
                remote_request_id: field(span.get("link"), "remote_request_id"),
                span_id: field(span.get("link"), "span_id"),
            },
            tool_fingerprint: Fingerprint::read(span.get("tool_fingerprint").label(arena)),
            result_fingerprint: Fingerprint::read(span.get("result_fingerprint").label(arena)),
        };
        if spans.iter().map(|span| field(*span, "run_id")).any(|own| !own.is_empty() && own != run_id) {
            return Err("a span of this manifest has another run_id than the manifest".into());
        }
        let spans: Vec<_> = spans.iter().map(span).collect();
        if run_id.is_empty() || spans.iter().any(|span| span.span_id.is_empty()) {
            return Err("a manifest needs a run_id, and a span_id for each span".into());
        }

        Ok(Self {
            remote_request_id: field(value, "remote_request_id"),
            rules: serde_json::from_slice(&json::to_vec(value.get("rules"))).unwrap_or_default(),
            incomplete: value.get("incomplete").items().iter().map(|reason| text(reason.label(arena))).collect(),
            run_id,
            spans,
        })
    }
}
