//! The one error type, and the one table of outcomes.
//!
//! Messages name a place and a cause. They never quote an argument or a result.

use std::fmt;
use std::sync::Arc;

/// Bad usage or unusable input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error(Option<String>);

/// A result with this crate's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    /// An error that states its cause.
    pub fn new(cause: impl fmt::Display) -> Self {
        Self(Some(cause.to_string()))
    }

    /// An error whose cause the user has been told already, as it was met.
    pub fn already_told() -> Self {
        Self(None)
    }

    /// Whether there is nothing more to say of it.
    pub fn is_told(&self) -> bool {
        self.0.is_none()
    }

    /// An error at a file, a line or a flag.
    pub fn at(place: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(format!("{place}: {cause}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.0.as_deref().unwrap_or("the input is unusable"))
    }
}

impl std::error::Error for Error {}

/// How a tool ended. The order is the precedence of mixed outcomes, so that a confirmed
/// change never hides behind a hold.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Complete, or unchanged.
    #[default]
    Pass,
    /// Incomplete or not verifiable.
    Hold,
    /// Changed or unhealthy.
    Changed,
    /// Bad usage or unusable input.
    Unusable,
}

impl Outcome {
    /// The process exit status.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Changed => 1,
            Self::Hold => 2,
            Self::Unusable => 3,
        }
    }
}

/// A place in the input.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub file: Arc<str>,
    /// Counted from 1. In a binary file it counts messages.
    pub line: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// A part of the input that could not be read. Reading goes on after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Damage {
    pub position: Position,
    pub cause: String,
    pub harm: Harm,
}

/// What damage says about its file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Harm {
    /// A record is cut or malformed.
    Torn,
    /// Something is no record at all, such as a log line. A file of nothing else is unusable.
    Foreign,
    /// The record is whole, but says that it is only part of what was asked for.
    Partial,
    /// The input is unusable, and no resend would mend it.
    Refused,
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.position, self.cause)
    }
}

impl From<Damage> for Error {
    fn from(damage: Damage) -> Self {
        Self::new(damage)
    }
}
