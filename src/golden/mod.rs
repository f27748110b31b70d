//! Golden folders: runs that a user vouches for, stored as snapshots beside their rules.
//!
//! An incomplete run is never stored, nor is a folder that would pass anything. Nothing here writes
//! until everything has been checked.

mod arrange;
mod files;
mod folder;
mod learn;
mod names;
mod request;
mod review;
mod snapshot;
mod store;
mod update;

pub use files::{Listing, lock, write_all};
pub use folder::{Folder, check_hashing};
pub use request::{Request, suggest};
pub use review::{Refusal, listed};
pub use store::{Plan, plan};
pub use update::{CaseUpdate, Fate};
