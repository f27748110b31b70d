//! The words that fields of rows hold. Their spellings are stored, and never change.

use super::codec::Word;
use crate::json::Value;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// How a span ended. The numbers are OTLP's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, VariantArray, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum Status {
    #[default]
    Unset = 0,
    Ok = 1,
    Error = 2,
}

impl Status {
    /// Reads any spelling of a status, bare or in its object. `None` if it is none of them.
    #[inline]
    pub fn read(value: Value) -> Option<Self> {
        match value {
            Value::Null => Some(Self::Unset),
            Value::Object(members) => {
                match value.get("code").or(value.get("status_code")).or(value.get("statusCode")) {
                    Value::Null
                        if members
                            .iter()
                            .any(|(key, value)| !value.is_null() && !matches!(*key, b"message" | b"description")) =>
                    {
                        None
                    }
                    code => Self::read(code),
                }
            }
            _ if let Some(word) = value.spelling().and_then(Self::from_word) => Some(word),
            _ => Self::from_code(value.to_i64()?),
        }
    }

    /// The status that OTLP numbers so.
    pub fn from_code(code: i64) -> Option<Self> {
        [Self::Unset, Self::Ok, Self::Error].get(usize::try_from(code).ok()?).copied()
    }

    #[inline]
    fn from_word(word: &[u8]) -> Option<Self> {
        let word =
            word.strip_prefix(b"STATUS_CODE_").or(word.strip_prefix(b"StatusCode.")).unwrap_or(word).trim_ascii();
        let words = [
            ("unset", Self::Unset),
            ("", Self::Unset),
            ("ok", Self::Ok),
            ("success", Self::Ok),
            ("error", Self::Error),
            ("failed", Self::Error),
            ("failure", Self::Error),
        ];
        words.into_iter().find(|(known, _)| word.eq_ignore_ascii_case(known.as_bytes())).map(|(_, status)| status)
    }

    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why a call has no `args`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray, IntoStaticStr, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum ArgsState {
    /// They were not captured.
    Absent,
    /// They hold a producer's placeholder.
    Redacted,
    /// They open like JSON, but are cut or malformed.
    Unparsed,
}

impl ArgsState {
    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// The `reason` of a gap row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray, IntoStaticStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum GapReason {
    MissingParent,
    DanglingLink,
    Conflict,
    UnreadableInput,
    /// A span that says its call failed came after the call's row was written.
    LateFailure,
    /// A span says that a tool ran, and not which.
    UnnamedCall,
    /// `tg-gate --pass` held the run.
    Held,
    /// A trace has fewer spans than its seal counts, or other ones.
    ShortOfSeal,
    /// The command that `tg-collect` ran has failed by itself.
    CommandFailed,
    /// A log has a hole in its sequence numbers, or fewer events than it states.
    MissingEvent,
    /// A log has no end marker, or a call without its result.
    Unfinished,
    /// A store says that its reply is partial.
    PartialReply,
    /// A span that may be a call lost attributes.
    DroppedAttributes,
}

impl GapReason {
    /// The spelling in rows.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// Why a model's request for a call is due no span.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, VariantArray, IntoStaticStr, EnumString, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
pub enum RequestKind {
    /// Structured output: neither a call nor a loss.
    Output,
    /// The provider ran the tool: a call, compared by name.
    Provider,
    /// A hand-off to another agent: a call, compared by name.
    Handoff,
    /// No such tool was offered, or the call was rejected: a failed call, compared by name.
    Refused,
}

impl Word for RequestKind {}

/// A producer's own evidence that a run lost nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, VariantArray, IntoStaticStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum WholeBy {
    /// The trace matches the seal on its root.
    Seal,
    /// The source lists every step, and has its end.
    Transcript,
}

impl Word for WholeBy {}

/// The spelling of a unit variant in JSON.
pub fn spelling(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}
