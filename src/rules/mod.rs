//! What is noise, and what is expected.
