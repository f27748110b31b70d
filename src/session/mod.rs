//! Runs that are told as a stream of events, and not as spans.
