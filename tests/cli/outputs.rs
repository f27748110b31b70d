//! Files that tools write.
