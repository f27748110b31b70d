//! Golden folders: the runs that a user vouches for.
