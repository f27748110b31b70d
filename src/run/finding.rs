//! Why a run is held, whose edit is next, and what that edit is.

use crate::row::{GapReason, spelling};
use compact_str::CompactString;
use serde::Serialize;

/// The kind of a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    MissingParent,
    DanglingLink,
    Conflict,
    UnreadableInput,
    LateFailure,
    UnnamedCall,
    Held,
    /// A gap whose reason this release does not know.
    OtherGap,
    UnansweredCall,
    DuplicateRun,
    NoRunId,
    NoEvidence,
    AbsentRun,
    UnplannedRun,
    MissingCall,
    NotPlanned,
    UnknownTool,
    CheckIsolation,
    NotEmitted,
    NotExported,
    NotInLog,
    IncompleteLog,
    NoManifest,
    NoAck,
    NotAcknowledged,
    NotInRows,
    NoModelLink,
}

/// Whose edit is next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// The call was planned and never made.
    Runner,
    /// The call was made and its span did not arrive.
    Exporter,
    /// Something arrived that does not belong to the run.
    Isolation,
    /// The data cannot tell.
    Unknown,
}

impl From<Option<GapReason>> for Reason {
    fn from(gap: Option<GapReason>) -> Self {
        match gap {
            Some(GapReason::MissingParent) => Self::MissingParent,
            Some(GapReason::DanglingLink) => Self::DanglingLink,
            Some(GapReason::Conflict) => Self::Conflict,
            Some(GapReason::UnreadableInput) => Self::UnreadableInput,
            Some(GapReason::LateFailure) => Self::LateFailure,
            Some(GapReason::UnnamedCall) => Self::UnnamedCall,
            Some(GapReason::Held) => Self::Held,
            None => Self::OtherGap,
        }
    }
}

impl Reason {
    /// The findings of the structure check, which `--allow` can waive.
    pub const STRUCTURAL: [Self; 10] = [
        Self::MissingParent,
        Self::DanglingLink,
        Self::Conflict,
        Self::UnreadableInput,
        Self::LateFailure,
        Self::UnnamedCall,
        Self::OtherGap,
        Self::UnansweredCall,
        Self::DuplicateRun,
        Self::NoRunId,
    ];

    /// The waivers that `--pass` must write down, since the rows that it passes on still show their cause.
    pub const LASTING: [Self; 2] = [Self::UnansweredCall, Self::DuplicateRun];

    pub(super) fn lasting(name: &[u8]) -> Option<Self> {
        Self::LASTING.into_iter().find(|reason| spelling(reason).as_bytes() == name)
    }

    fn advice(self) -> (Owner, &'static str) {
        use Owner::{Exporter, Isolation, Runner, Unknown};
        match self {
            Self::MissingParent => (
                Exporter,
                "a parent span never arrived: flush the tracer before exit, read every file of the dump, or mark the root with tg-reduce --is-root",
            ),
            Self::DanglingLink => {
                (Exporter, "a linked span never arrived: flush the model host's tracer, or add its dump to the input")
            }
            Self::Conflict => (
                Isolation,
                "two different spans or rows share one id: look for a seeded id generator, or for two exports in one input",
            ),
            Self::UnreadableInput => (
                Exporter,
                "part of the input is unreadable: wait for the writer or fetch the file again, or prove the run with --emitted or --expect",
            ),
            Self::LateFailure => (
                Exporter,
                "a call's failure arrived after its run had ended: put the dump's files in the order they were written",
            ),
            Self::UnnamedCall => (
                Runner,
                "a tool span lacks the tool's name: set gen_ai.tool.name, or read such spans with tg-reduce --is-tool and --name",
            ),
            Self::Held => (Unknown, "tg-gate held this run: see its receipt"),
            Self::OtherGap => (Unknown, "the producer of these rows reported lost data"),
            Self::UnansweredCall => (
                Unknown,
                "the model asked for a call that has no span: it was lost, or the framework refused it; --emitted LOG tells which",
            ),
            Self::DuplicateRun => (
                Isolation,
                "this run id has several roots: give each attempt its own id, or pass --attempts last or --attempts merge",
            ),
            Self::NoRunId => {
                (Isolation, "a call has no run id and could belong to this run: set run.id, or pass tg-reduce --run-id")
            }
            Self::NoEvidence => (
                Unknown,
                "nothing shows that the run ended: check that tg-reduce read to the end, or give --plan, --emitted or --expect",
            ),
            Self::AbsentRun => {
                (Unknown, "no row has this run id: check its spelling, and that its root span was exported")
            }
            Self::UnplannedRun => (Isolation, "the plan does not name this run: add it, or choose one with --run"),
            Self::MissingCall => (
                Unknown,
                "a planned call has no span: --emitted LOG tells whether the runner skipped it or the exporter lost it",
            ),
            Self::NotPlanned => (
                Isolation,
                "the plan does not list this call: add it, or look for a run id that leaked from another run",
            ),
            Self::UnknownTool => {
                (Runner, "the plan names a tool that the catalog lacks: fix the plan's spelling, or register the tool")
            }
            Self::CheckIsolation => (Isolation, "calls are both missing and extra: check run id isolation first"),
            Self::NotEmitted => (Runner, "the runner never made this planned call: fix the agent or the plan"),
            Self::NotExported => (
                Exporter,
                "the call was made and its span never arrived: flush the exporter before exit, then resend with tg-fp --otlp",
            ),
            Self::NotInLog => {
                (Isolation, "the emitted log lacks this: check that it is the log of this run, and that it is whole")
            }
            Self::IncompleteLog => (
                Unknown,
                "the local log is itself incomplete, so it proves nothing: write it again from a tracer that has shut down",
            ),
            Self::NoManifest => (Unknown, "no manifest has this run id: check its spelling"),
            Self::NoAck => (
                Exporter,
                "no ids were acknowledged: fetch {\"accepted_ids\":[…]} from the collector, or pipe in the rows of its dump",
            ),
            Self::NotAcknowledged => (
                Exporter,
                "the collector does not have this id: resend with the same ids (tg-fp --otlp, or flush the model host), then fetch a new ack",
            ),
            Self::NotInRows => {
                (Exporter, "the collector has this call, but the run's rows here lack it: read the whole dump again")
            }
            Self::NoModelLink => (
                Runner,
                "the manifest names no model request: link tool spans to their request, or pass tg-fp --remote-request-id",
            ),
        }
    }
}

/// One cause of a hold. It never holds an argument or a result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub reason: Reason,
    /// The tool.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub name: CompactString,
    /// The span or the request.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub id: CompactString,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub detail: CompactString,
    pub owner: Owner,
    pub next: &'static str,
}

impl Finding {
    /// A finding about the whole run.
    pub fn new(reason: Reason) -> Self {
        let (owner, next) = reason.advice();
        Self { reason, name: "".into(), id: "".into(), detail: "".into(), owner, next }
    }

    /// A finding about a tool or a span.
    pub fn about(reason: Reason, name: &str, id: &str) -> Self {
        Self { name: name.into(), id: id.into(), ..Self::new(reason) }
    }

    /// The same finding with a few words more.
    pub fn with(self, detail: impl Into<CompactString>) -> Self {
        Self { detail: detail.into(), ..self }
    }
}
