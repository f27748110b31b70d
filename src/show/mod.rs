//! Runs, step by step.
