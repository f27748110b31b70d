//! Runs step by step, for people. Nothing here judges, and no value that is named like a credential gets through.

mod arguments;
mod columns;
mod intake;
mod nesting;
mod story;
mod text;
pub mod wording;

pub use intake::Selection;
pub use story::{Event, EventKind, State, Story};
pub use text::Layout;
