//! What a command's ending says about its dump. Whatever may be lost is a gap in the dump itself.

use super::command::Exit;
use super::service::Traffic;
use crate::row::GapReason;

/// From here up, a status comes from `timeout` or from a shell: the program was stopped, or never ran.
const FIRST_ABNORMAL_STATUS: i32 = 124;

/// A gap of every run, and its cause in words.
pub struct Gap {
    pub reason: GapReason,
    pub cause: String,
}

/// The gaps of a recording.
pub fn find(exit: &Exit, traffic: Traffic) -> Vec<Gap> {
    let Exit { status, survivors } = exit;
    let mut gaps = Vec::new();
    let mut add = |reason, cause| gaps.push(Gap { reason, cause });
    match status.code() {
        Some(0) => {}
        // A test suite with a failed test still flushes its spans, so the runs that arrived are whole.
        Some(..FIRST_ABNORMAL_STATUS) => add(GapReason::CommandFailed, format!("the command failed ({status})")),
        _ => add(GapReason::Unfinished, format!("the command failed ({status}), and its last spans may be lost")),
    }
    if !survivors.is_empty() {
        let cause = format!(
            "the command left processes running ({}), whose spans may be lost: end them first, or raise --linger",
            survivors.join(", ")
        );
        add(GapReason::Unfinished, cause);
    }
    if traffic.unstored_exports > 0 {
        let cause = format!("{} of the command's exports were refused or cut off", traffic.unstored_exports);
        add(GapReason::UnreadableInput, cause);
    } else if traffic.spans + traffic.log_records + traffic.acks == 0 {
        // In a dump that earlier runs are in, nothing else would show it.
        let cause = "no span arrived: the command needs an OTLP exporter that takes its endpoint from the \
                     environment, and must flush it before it exits";
        add(GapReason::Unfinished, cause.into());
    }
    gaps
}
