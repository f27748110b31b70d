//! Do two sets of runs differ by more than the runs of one set do?
