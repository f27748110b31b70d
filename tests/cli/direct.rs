//! Tools that take dumps give what the pipes give.
