//! JSON as traces need it: borrowed, exact and forgiving about single values.
//!
//! serde_json rounds or refuses what agents really send (huge integers, lone surrogates, `NaN`)
//! and unescapes megabytes of prompts that nobody reads. Here numbers keep their spelling, and
//! strings stay escaped until they are used. This module knows nothing of spans or rows.

pub mod blocks;
mod canonical;
mod cursor;
mod digits;
mod escape;
pub mod masks;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod write;

pub use canonical::{Canon, write_canonical, write_canonical_whole};
pub use cursor::{Cursor, MAX_DEPTH, Parsed, Syntax, is_number, parse, parse_body};
pub use digits::nineteen_digits;
pub use escape::{as_written, write_str};
pub use text::Text;
pub use value::{Member, Value, is_same_key};
pub use write::{Inexact, ObjectWriter, to_vec, write_list, write_value};
