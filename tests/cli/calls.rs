//! What counts as a call, on real producers.
