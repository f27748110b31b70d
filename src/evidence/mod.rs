//! What the rows of a run show of loss and of completeness.
//!
//! There are three answers. A run with findings is not compared. A run without may still have lost
//! calls that left no sign. A complete run is known to have them all, so that a missing call is a change.
//! Nothing here reads input or writes output.

mod amendments;
mod assess;
mod completeness;
mod index;
mod pairing;
mod pauses;
mod proof;
mod requests;
mod shortfall;
mod structure;
#[cfg(test)]
mod tests;
mod waivers;
mod witness;

pub use amendments::Amendments;
pub use assess::{Assessment, assess, assess_all};
pub use completeness::{Beside, Completeness, Turns};
pub use index::{InputIndex, MOST_SHARED_GAPS};
pub use pairing::{Label, Leftovers, pair, unpaired};
pub use proof::{Proof, Stamp};
pub use shortfall::Shortfall;
pub use structure::{examine, flaws_of_log};
pub use waivers::{DroppedAttempts, Waivers};
