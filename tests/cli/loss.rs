//! Lost spans never get a verdict.
