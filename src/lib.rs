//! Filters that tell whether an LLM agent's trace is complete, and whether its tool calls changed.
//!
//! The binaries and their formats are the product. This library is how they are built, and
//! `docs/architecture.md` is its map. Each binary is one call:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     tracegate::cli::reduce()
//! }
//! ```
#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod adapter;
pub mod cli;
mod collect;
mod decode;
mod diff;
mod drift;
mod error;
mod evidence;
mod export;
mod filter;
mod finding;
mod fingerprint;
mod gate;
mod golden;
mod input;
mod json;
mod parallel;
mod reduce;
mod report;
mod row;
mod rules;
mod run;
mod sensitive;
mod session;
mod show;
mod sink;
mod source;
mod span;
mod text;
mod time;
mod waiting;
