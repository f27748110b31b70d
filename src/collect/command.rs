//! Running a command, and waiting for the processes that it leaves behind.
//!
//! Only Linux lets a process adopt its orphaned descendants. Elsewhere they go unseen.

use crate::error::{Error, Result};
use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io, thread};

pub type Signals = SignalsInfo<WithOrigin>;

/// How often the processes that were left behind are looked for.
const POLL: Duration = Duration::from_millis(10);

/// How a command ended.
pub struct Exit {
    pub status: ExitStatus,
    /// The ids of the processes that it started and that are still running.
    pub survivors: Vec<String>,
}

/// Runs `command`, passes `signals` on to it, and then waits up to `linger` for its descendants.
pub fn run(mut command: Command, mut signals: Signals, linger: Duration) -> Result<Exit> {
    let program = command.get_program().to_owned();
    let cannot_run = |error: io::Error| Error::at(program.display(), format!("cannot run: {error}"));
    signals.add_signal(SIGCHLD).map_err(cannot_run)?;
    #[cfg(target_os = "linux")]
    let _best_effort = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    // A shell's process substitutions are children too, and may be waiting for the dump to end.
    let inherited = children();
    let pid = Pid::from_child(&command.spawn().map_err(cannot_run)?);
    let status = forward_signals_until_exit(pid, &mut signals);
    let ended = Instant::now();
    loop {
        reap(pid);
        let mut survivors = children();
        survivors.retain(|child| !inherited.contains(child));
        let is_interrupted = signals.pending().any(|origin| origin.signal != SIGCHLD);
        if survivors.is_empty() || is_interrupted || ended.elapsed() >= linger {
            return Ok(Exit { status, survivors });
        }
        thread::sleep(POLL);
    }
}

fn forward_signals_until_exit(pid: Pid, signals: &mut Signals) -> ExitStatus {
    loop {
        for origin in signals.wait() {
            // The terminal signals the command itself, and a second interrupt would cut its last flush short.
            let is_for_the_command = origin.signal != SIGCHLD && origin.process.is_some();
            if is_for_the_command && let Some(signal) = Signal::from_named_raw(origin.signal) {
                let _already_gone = kill_process(pid, signal);
            }
        }
        if let Some(status) = reap(pid) {
            return status;
        }
    }
}

/// Clears away every child that has ended, and gives the status of `wanted` if it is among them.
fn reap(wanted: Pid) -> Option<ExitStatus> {
    let mut found = None;
    while let Ok(Some((pid, status))) = wait(WaitOptions::NOHANG) {
        if pid == wanted {
            found = Some(ExitStatus::from_raw(status.as_raw()));
        }
    }
    found
}

/// The ids of this process's children. The kernel gives orphans to the main thread, which this is.
fn children() -> Vec<String> {
    let list = fs::read_to_string("/proc/thread-self/children").unwrap_or_default();
    list.split_whitespace().map(str::to_owned).collect()
}
