//! Coding agents, transcripts and log events.
