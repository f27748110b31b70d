//! Rows from any input: stored rows, or dumps that are reduced on the way.
