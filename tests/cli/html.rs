//! Reports as a page.
