//! Why a run is held. All that is true of a kind of finding stands in one table here.
//!
//! A finding never holds an argument or a result.

use compact_str::CompactString;
use serde::Serialize;
use serde::ser::{SerializeMap, Serializer};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// Whose edit is next.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Owner {
    /// The agent or its instrumentation.
    Runner,
    /// A span was made and did not arrive.
    Exporter,
    /// Something arrived that does not belong to the run.
    Isolation,
    /// The data cannot tell.
    Unknown,
}

/// What `--allow` can do about a finding.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiver {
    Never,
    /// It can be waived, and `--pass` leaves its cause behind.
    Local,
    /// It can be waived, and `--pass` writes the waiver down, since the rows still show the cause.
    Carried,
}

/// What makes a finding go away, short of a waiver.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cure {
    /// Only other input.
    None,
    /// Any proof that the run has all its calls.
    Proof,
    /// Only proof of the very rows at hand, which an earlier tool cannot give.
    FreshProof,
    /// Rows that have yet to arrive, so `--wait` waits for them.
    Rows,
    /// An ack that has yet to arrive, or the rows that stand for one.
    Ack,
}

macro_rules! reasons {
    ($($reason:ident $owner:ident $waiver:ident $cure:ident $next:literal)*) => {
        /// The kind of a finding.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, EnumString, IntoStaticStr, VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case")]
        pub enum Reason { $($reason),* }

        impl Reason {
            pub fn owner(self) -> Owner {
                match self { $(Self::$reason => Owner::$owner),* }
            }

            pub fn waiver(self) -> Waiver {
                match self { $(Self::$reason => Waiver::$waiver),* }
            }

            pub fn cure(self) -> Cure {
                match self { $(Self::$reason => Cure::$cure),* }
            }

            /// The next edit.
            pub fn next(self) -> &'static str {
                match self { $(Self::$reason => $next),* }
            }
        }
    };
}

// The order is that of certainty: of several findings, the first says most about the cause.
reasons! {
    // reason         owner     waiver  cure
    NotExported       Exporter  Never   Rows
        "the call was made and its span never arrived: flush the exporter before exit, then resend with tg-fp --otlp"
    NotAcknowledged   Exporter  Never   Ack
        "the collector does not have this id: resend with the same ids (tg-fp --otlp, or flush the model host), then fetch a new ack"
    NotInRows         Exporter  Never   Rows
        "the collector has this call, but the run's rows here lack it: read the whole dump again"
    NotEmitted        Runner    Never   None
        "the runner never made this planned call: fix the agent or the plan"
    ShortOfSeal       Exporter  Local   None
        "the run started more spans than arrived: end and flush every span before exit, turn sampling off, and raise OTEL_BSP_MAX_QUEUE_SIZE"
    MissingParent     Exporter  Local   None
        "a parent span never arrived: flush the tracer before exit, raise OTEL_BSP_MAX_QUEUE_SIZE if its queue overflowed, turn sampling off, and read every file of the dump; if the parent lives elsewhere, mark the root with tg-reduce --is-root"
    MissingEvent      Exporter  Local   None
        "the producer numbered or counted its events, and some did not arrive: let it flush before exit, and read every file that it wrote"
    Unfinished        Unknown   Local   None
        "the recording ended early: wait for the run to end, or see why its process stopped and record again"
    PartialReply      Exporter  Local   None
        "the trace store says that its reply is partial: fetch every page, or raise its limit on the size of a trace"
    DroppedAttributes Exporter  Local   None
        "the SDK dropped attributes of a span that may be a call: raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT"
    UnreadableInput   Exporter  Local   FreshProof
        "part of the input is unreadable: wait for the writer or fetch the file again, or prove the run with --emitted or --expect"
    NotAsProven       Exporter  Carried FreshProof
        "the run was whole when it was proven or sealed, and its rows have lost calls since: start again from the dump, and leave tools out with --ignore-tool"
    DanglingLink      Exporter  Local   None
        "a linked span never arrived: flush the model host's tracer, or add its dump to the input"
    LateFailure       Exporter  Local   None
        "a call's failure arrived after its run had ended: put the dump's files in the order they were written"
    Conflict          Isolation Carried None
        "two different spans or rows share one id: look for a seeded id generator, or for two exports in one input"
    UnnamedCall       Runner    Local   None
        "a tool span lacks the tool's name: set gen_ai.tool.name, or read such spans with tg-reduce --is-tool and --name"
    CommandFailed     Runner    Local   None
        "the recorded command failed, so runs that it never started may be missing: mend that, or pass --allow command_failed"
    OtherGap          Unknown   Local   None
        "the producer of these rows reported lost data"
    UnansweredCall    Unknown   Carried Proof
        "the model asked for a call that has no span: it was lost (is the export queue too small?), or the framework refused it; a seal or tg-gate --emitted LOG tells which"
    DuplicateRun      Isolation Carried None
        "this run id has several roots: give each attempt its own id, or pass --attempts last or --attempts merge"
    NoRunId           Isolation Local   Proof
        "a call has no run id and could belong to this run: set run.id, or pass tg-reduce --run-id"
    AbsentRun         Unknown   Never   Rows
        "no row has this run id: check its spelling, that sampling is off, and that its root span was exported"
    NoEvidence        Unknown   Never   Rows
        "nothing shows that the run ended: check that tg-reduce read to the end, or give --plan, --emitted or --expect"
    UnplannedRun      Isolation Never   None
        "the plan does not name this run: add it, or choose one with --run"
    MissingCall       Unknown   Never   None
        "a planned call has no span: --emitted LOG tells whether the runner skipped it or the exporter lost it"
    NotPlanned        Isolation Never   None
        "the plan does not list this call: add it, or look for a run id that leaked from another run"
    UnknownTool       Runner    Never   None
        "the plan names a tool that the catalog lacks: fix the plan's spelling, or register the tool"
    CheckIsolation    Isolation Never   None
        "calls are both missing and extra: check run id isolation first"
    NotInLog          Isolation Never   None
        "the local log lacks this: check that it is the log of this run, and that it is whole"
    IncompleteLog     Unknown   Never   None
        "the local log is itself incomplete, so it proves nothing: write it again from a tracer that has shut down"
    NoManifest        Unknown   Never   None
        "no manifest has this run id: check its spelling"
    NoAck             Exporter  Never   Ack
        "no ids were acknowledged: fetch {\"accepted_ids\":[…]} from the collector, or pipe in the rows of its dump"
    NoModelLink       Runner    Never   None
        "the manifest names no model request: link tool spans to their request, or pass tg-fp --remote-request-id"
    Held              Unknown   Never   None
        "tg-gate held this run: see its receipt"
}

/// Parts the reasons in the `detail` of a `held` gap.
const BETWEEN_REASONS: &str = ", ";

impl Reason {
    /// The spelling in rows, receipts and flags.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The reasons that `--allow` takes.
    pub fn waivable() -> impl Iterator<Item = Self> {
        Self::VARIANTS.iter().copied().filter(|reason| reason.waiver() != Waiver::Never)
    }

    /// The reason of a gap row. One that this release does not know still holds the run.
    pub fn of_gap(spelling: &str) -> Self {
        match spelling.parse::<Self>() {
            Ok(reason) if reason == Self::Held || reason.waiver() != Waiver::Never => reason,
            _ => Self::OtherGap,
        }
    }

    /// Distinct reasons as one text, the most telling first.
    pub fn list(reasons: impl IntoIterator<Item = Self>) -> String {
        let distinct = std::collections::BTreeSet::from_iter(reasons);
        distinct.into_iter().map(Self::name).collect::<Vec<_>>().join(BETWEEN_REASONS)
    }
}

/// One cause of a hold. Text that does not apply is empty.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    pub reason: Reason,
    /// The tool.
    pub name: CompactString,
    /// The span or the request.
    pub id: CompactString,
    pub detail: CompactString,
    /// When in the run the loss lies, if that is known.
    pub at_ns: Option<u64>,
}

impl Finding {
    /// A finding about the whole run.
    pub fn new(reason: Reason) -> Self {
        Self::about(reason, "", "")
    }

    /// A finding about a tool or a span.
    pub fn about(reason: Reason, name: &str, id: &str) -> Self {
        Self { reason, name: name.into(), id: id.into(), detail: "".into(), at_ns: None }
    }

    /// The same finding with a few words more.
    pub fn with(self, detail: impl Into<CompactString>) -> Self {
        Self { detail: detail.into(), ..self }
    }

    /// The reason behind it. A run that an earlier gate held keeps that gate's owner and advice.
    pub fn cause(&self) -> Reason {
        let earlier = self.detail.split(BETWEEN_REASONS).filter_map(|reason| reason.parse().ok());
        if self.reason == Reason::Held { earlier.min().unwrap_or(Reason::Held) } else { self.reason }
    }

    pub fn owner(&self) -> Owner {
        self.cause().owner()
    }

    /// The next edit.
    pub fn next(&self) -> &'static str {
        self.cause().next()
    }
}

impl Serialize for Finding {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("reason", &self.reason)?;
        for (key, text) in [("name", &self.name), ("id", &self.id), ("detail", &self.detail)] {
            if !text.is_empty() {
                object.serialize_entry(key, text)?;
            }
        }
        object.serialize_entry("owner", &self.owner())?;
        object.serialize_entry("next", self.next())?;
        object.end()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gap_cannot_pose_as_a_finding_of_the_gate() {
        assert_eq!(Reason::of_gap("missing_parent"), Reason::MissingParent);
        assert_eq!(Reason::of_gap("held"), Reason::Held);
        assert_eq!(Reason::of_gap("not_exported"), Reason::OtherGap);
        assert_eq!(Reason::of_gap("from a later release"), Reason::OtherGap);
    }

    #[test]
    fn a_held_run_keeps_the_owner_of_its_most_telling_reason() {
        let detail = Reason::list([Reason::UnansweredCall, Reason::NotExported, Reason::UnansweredCall]);
        assert_eq!(detail, "not_exported, unanswered_call");
        let held = Finding::new(Reason::Held).with(detail);
        assert_eq!((held.cause(), held.owner()), (Reason::NotExported, Owner::Exporter));
        assert_eq!(Finding::new(Reason::Held).with("fewer runs than --min-runs").cause(), Reason::Held);
    }
}
