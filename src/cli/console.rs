//! Standard error: messages, and a progress bar for long work.

use crate::input::Inputs;
use crate::text::plain;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{IsTerminal, Write, stderr};
use std::sync::atomic::Ordering;
use std::sync::{Mutex, mpsc};
use std::thread::JoinHandle;
use std::time::Duration;

/// Work shorter than this shows no bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(700);
const PROGRESS_TICK: Duration = Duration::from_millis(100);

/// The tool's voice.
pub struct Console {
    name: String,
    is_quiet: bool,
    bar: Mutex<Option<ProgressBar>>,
}

/// Shows progress until it is dropped.
pub struct Progress(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, ticker)) = self.0.take() {
            drop(stop);
            let _panicked = ticker.join();
        }
    }
}

impl Console {
    pub(super) fn new(name: String, is_quiet: bool) -> &'static Self {
        Box::leak(Box::new(Self { name, is_quiet, bar: Mutex::new(None) }))
    }

    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn is_quiet(&self) -> bool {
        self.is_quiet
    }

    /// Writes a line as it is.
    pub(super) fn line(&self, text: &str) {
        let write = || _ = stderr().write_all(format!("{text}\n").as_bytes());
        match self.bar.lock().ok().and_then(|bar| bar.clone()) {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    /// Tells of an error or of lost data, even with `--quiet`.
    pub(super) fn warn(&self, message: &str) {
        // Only an indented line is one of ours; any other line break is users' text.
        self.line(&format!("{}: {}", self.name, message.split("\n  ").map(plain).collect::<Vec<_>>().join("\n  ")));
    }

    /// Gives advice or counts.
    pub(super) fn note(&self, message: &str) {
        if !self.is_quiet {
            self.warn(message);
        }
    }

    /// Shows progress through `inputs` on a terminal. In a pipeline only the tool that knows the
    /// size draws, or the first one with `draws_for_pipes`.
    pub(super) fn progress(&'static self, inputs: &Inputs, draws_for_pipes: bool) -> Progress {
        let total = inputs.total_bytes();
        let bytes_read = inputs.bytes_read();
        if self.is_quiet || !stderr().is_terminal() || total.is_none() && !draws_for_pipes {
            return Progress(None);
        }
        let (stop, stopped) = mpsc::channel();
        let tick = move || {
            let is_running = |pause| stopped.recv_timeout(pause) == Err(mpsc::RecvTimeoutError::Timeout);
            if !is_running(PROGRESS_DELAY) {
                return;
            }
            let template = if total.is_some() {
                "{wide_bar} {bytes}/{total_bytes}  {bytes_per_sec}  {eta} left"
            } else {
                "{spinner} {bytes}  {bytes_per_sec}"
            };
            let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr());
            bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.set_position(bytes_read.load(Ordering::Relaxed));
            bar.reset_eta();
            *crate::parallel::lock(&self.bar) = Some(bar.clone());
            while is_running(PROGRESS_TICK) {
                bar.set_position(bytes_read.load(Ordering::Relaxed));
            }
            bar.finish_and_clear();
        };
        Progress(Some((stop, std::thread::spawn(tick))))
    }
}
