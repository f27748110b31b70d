//! Requests, prompts, seals and conversations as evidence.
