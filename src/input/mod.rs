//! Opening, decompressing and framing: files in, chunks of whole records out.
//!
//! This is the only place that reads input. It knows records by their envelopes alone.

mod buffer;
mod documents;
pub mod envelope;
mod framer;
mod losses;
mod messages;
mod open;
mod records;
mod scanner;

pub use buffer::Buffer;
pub use documents::Documents;
pub use framer::{Chunk, Encoding, Framer};
pub use losses::{Losses, Notify};
pub use messages::{Messages, take_varint};
pub use open::{Inputs, folder_of, read_text, widen_pipe};
pub use records::{Record, Records, read_all_records};
pub use scanner::HEADERLESS;

use crate::error::Damage;
use crate::parallel::map_in_order;
use std::ops::ControlFlow;

/// The default size limit of a record that cannot be read in parts, after decompression.
pub const DEFAULT_RECORD_LIMIT: usize = 256 << 20;

/// Whether a large JSON document may be read in parts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Splitting {
    /// Between the items of a top-level array, and between the spans of a known envelope.
    Allowed,
    /// Between the items of a top-level array alone: no member of a row is an envelope.
    ArraysOnly,
    /// Never: the reader needs each document whole.
    Forbidden,
}

/// Parses the chunks of `inputs` in parallel, and consumes the results in input order.
/// Damage that no parser would see, such as a cut archive, takes its turn among them.
pub fn read_in_parallel<S: Default, R: Send>(
    inputs: Inputs,
    splitting: Splitting,
    parse: impl Fn(&mut S, Chunk) -> R + Sync,
    consume: impl FnMut(Result<R, Damage>) -> ControlFlow<()> + Send,
) {
    let mut framer = Framer::new(inputs, splitting);
    map_in_order(
        |(buffer, _): &mut (Buffer, S)| framer.next(buffer),
        |(buffer, state), frame| frame.map(|frame| parse(state, frame.over(buffer))),
        consume,
    );
}
