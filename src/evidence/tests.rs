//! Judging, on rows.
