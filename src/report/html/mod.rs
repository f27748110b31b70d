//! Reports as one self-contained page, for a CI artefact.
//!
//! A page is its data as JSON, and a script that draws what is in view, so that thousands of runs open at once.
//! Users' text is only ever in that JSON, and the scripts only ever make text nodes of it. The page's
//! policy lets it run its own script and style, and load nothing.

pub mod diff;
pub mod drift;
mod page;
pub mod show;
