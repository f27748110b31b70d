//! The definitions that an adapter may give.

use super::Role;
use crate::filter::Input;

/// What a definition takes and gives.
#[derive(PartialEq)]
enum Form {
    /// The span in, true or false out.
    Test,
    /// The span in, a value out.
    Span,
    /// Something else in.
    Value,
}

macro_rules! definitions {
    ($($variant:ident $name:literal $form:ident $about:literal)*) => {
        /// One definition of an adapter.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Definition { $(#[doc = $about] $variant),* }

        impl Definition {
            /// Every definition, in the order of the manual.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in a `.jq` file.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            /// What it means, in a line.
            pub fn about(self) -> &'static str {
                match self { $(Self::$variant => $about),* }
            }

            fn form(self) -> Form {
                match self { $(Self::$variant => Form::$form),* }
            }
        }
    };
}

definitions! {
    IsTool "is_tool" Test "Whether the span is a tool call"
    IsModel "is_model" Test "Whether the span is a model request"
    IsAgent "is_agent" Test "Whether the span is an agent's, which makes its trace a run"
    IsRoot "is_root" Test "Whether the span is a root although it has a parent"
    RunId "run_id" Span "The run's id; null inherits it"
    Case "case" Span "The test case, by which tg-diff pairs runs; null inherits it"
    Conversation "conversation" Span "The conversation, session or thread; the outermost span that has one wins"
    Agent "agent" Span "The name of the agent at work; null inherits it"
    Name "name" Span "The tool's name"
    Args "args" Span "The call's arguments; a string that holds JSON is decoded"
    ArgsState "args_state" Span "Why the arguments are unknown: absent, redacted or unparsed"
    Result "result" Span "The call's result, written with --results"
    Status "status" Span "The call's status: ok, error or unset"
    CallId "call_id" Span "The id that the model gave the call"
    Seq "seq" Span "The producer's own counter of calls"
    Model "model" Span "The model's name"
    RequestId "request_id" Span "The provider's response id"
    InputTokens "input_tokens" Span "The tokens of a model request's prompt"
    OutputTokens "output_tokens" Span "The tokens of its reply"
    Prompt "prompt" Span "The messages that the model was sent; only the calls that they list are kept"
    Reply "reply" Span "The messages that the model sent back"
    Requested "requested" Span "Each {name, call_id, kind, args} that the model asked for, in place of those in the reply"
    Spans "spans" Value "For a container that is not OTLP: one document in, span views out"
    Reads "reads" Value "Whether a document is for spans; without it, every one is"
    Partial "partial" Value "One document in, whether it says that it is only part of what was asked for"
    Events "events" Value "One record of a session file, or one log record, in; session events out"
    SpanEvents "span_events" Span "The session events of a span, which join its calls with those of logs and transcripts"
    IsIgnored "is_ignored" Test "Whether the span only looks like a call or a request"
    IsUnnamedCall "is_unnamed_call" Test "Whether a span that is no tool span says that some tool ran, which is a gap"
    FailsParent "fails_parent" Test "Whether the span says that its parent call failed"
    IsPaused "is_paused" Test "Whether the span only pauses for an approval, an interrupt or a confirmation"
    Rejected "rejected" Span "The list of the ids of calls that the span says were rejected"
    Resumes "resumes" Test "Whether the span takes up a turn that began before it"
    EarlierMessages "earlier_messages" Span "For a span that resumes: the messages that it was given"
    HasOutsideParent "has_outside_parent" Test "Whether the span's parent may never be exported, which is then no loss"
    IsNoCall "is_no_call" Test "Whether a span is known to be no call, so that its dropped attributes are no gap"
    IsFailure "is_failure" Value "A call's result in, whether it reports a failure out"
    Transcript "transcript" Span "All the messages of an agent's work, on the agent's own span"
    Offered "offered" Span "The definitions of all the tools that the model was offered"
    RequestKinds "request_kinds" Span "The offered tools that leave no span, as lists of names under output, provider and handoff"
    GivesOutput "gives_output" Test "Whether the lone call that a model asks for at or beneath the span is structured output"
    AwaitsTools "awaits_tools" Test "Whether the model's reply ended for tool use"
    IsPartialPrompt "is_partial_prompt" Test "Whether the prompt may leave out calls of its turn"
    CallsInText "calls_in_text" Test "Whether a prompt that lists no calls may tell of them in plain text"
    Refusals "refusals" Value "A list of strings that open a framework's answer to a call that it did not run; one * stands for any text"
    Seal "seal" Span "The count and the sum of the ids of the spans that the process started, as COUNT:SUM"
    Passed "passed" Span "Whether the run passed its own test, on the span at which the run starts"
    DefaultRunId "default_run_id" Span "The run's id if no span above has one"
    DefaultCase "default_case" Span "The case if no span above has one"
    UnwrapArgs "unwrap_args" Value "Decoded arguments in, arguments without the framework's wrapper out"
    UnwrapResult "unwrap_result" Value "The same for the result"
    ArgsInRequest "args_in_request" Span "Whether the arguments need the omitted_args of the model's request"
    RequestsAreCalls "requests_are_calls" Test "Whether the calls that a model span asks for have no spans, and are taken from its reply"
    SuppliedArgs "supplied_args" Span "For a span that only holds the arguments of calls with args_in_request: those, by call id"
    OmittedArgs "omitted_args" Value "The arguments of a call in a reply in, those that its own span leaves out"
    LinkRequestId "link_request_id" Value "One link in, the model request that it names out"
    ToolFingerprint "tool_fingerprint" Span "A fingerprint that the producer computed"
    ResultFingerprint "result_fingerprint" Span "The same for the result"
    Rules "rules" Span "The rules under which those were computed"
    SpanId "span_id" Span "The id for the row, if it is not the span's own"
    Gap "gap" Span "The reason of a gap, if the span reports lost data"
    IsResend "is_resend" Test "Whether the span is a copy without bodies of one that may have arrived"
    Placeholders "placeholders" Value "A list of strings that stand for hidden content"
    CaptureHint "capture_hint" Value "How to make the producer record arguments"
}

impl Definition {
    /// The predicate of each role. The first that holds decides.
    pub(super) const ROLES: [(Role, Self); 3] =
        [(Role::Tool, Self::IsTool), (Role::Model, Self::IsModel), (Role::Agent, Self::IsAgent)];

    /// If the user gives the first of a pair, the built-in second goes too: it would be wrong about it.
    pub(super) const DESCRIBED: [(Self, Self); 6] = [
        (Self::IsTool, Self::IsUnnamedCall),
        (Self::Reply, Self::Requested),
        (Self::RunId, Self::DefaultRunId),
        (Self::Case, Self::DefaultCase),
        (Self::Args, Self::ArgsState),
        (Self::Args, Self::ArgsInRequest),
    ];

    /// What `.` is in it.
    pub fn input(self) -> Input {
        if self.form() == Form::Value { Input::Value } else { Input::Span }
    }

    pub(super) fn is_predicate(self) -> bool {
        self.form() == Form::Test
    }
}
