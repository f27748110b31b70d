//! The step from the calls that have rows to the calls as they happened.

use super::Proof;
use super::witness::Testimony;
use crate::row::Status;
use crate::run::{Call, Run, Turn};
use thin_vec::ThinVec;

/// What the witnesses add to a run's calls, which are known by their places.
#[derive(Debug, Clone)]
pub struct Amendments {
    shared_turns: Vec<(usize, Turn)>,
    rejected: Vec<usize>,
    resumed: Vec<usize>,
    /// Each with the number of calls before it.
    spanless: Vec<(usize, Call)>,
}

impl Amendments {
    /// What a run's witnesses add, if anything.
    pub(super) fn new(testimony: Testimony, run: &Run, proof: Proof) -> Option<Box<Self>> {
        let Testimony { spanless, shared_turns, resumed, rejected, .. } = testimony;
        let calls = spanless.iter().filter_map(|call| Some((call.position, call.to_call(run, proof.is_whole())?)));
        let mut spanless: Vec<(usize, Call)> = calls.collect();
        spanless.sort_by_key(|(position, call)| (*position, call.time));
        let is_empty = spanless.is_empty() && shared_turns.is_empty() && resumed.is_empty() && rejected.is_empty();
        (!is_empty).then(|| Box::new(Self { shared_turns, rejected, resumed, spanless }))
    }

    pub fn apply(self, calls: &mut ThinVec<Call>) {
        for (place, turn) in self.shared_turns {
            calls[place].turn = Some(turn);
        }
        for place in self.rejected {
            calls[place].is_paused = false;
            calls[place].status = Status::Error;
        }
        if self.resumed.is_empty() && self.spanless.is_empty() {
            return;
        }
        let mut spanless = self.spanless.into_iter().peekable();
        for (place, call) in std::mem::take(calls).into_iter().enumerate() {
            while let Some((_, earlier)) = spanless.next_if(|(position, _)| *position <= place) {
                calls.push(earlier);
            }
            if self.resumed.binary_search(&place).is_err() {
                calls.push(call);
            }
        }
        calls.extend(spanless.map(|(_, call)| call));
    }
}
