//! A call that failed may have succeeded in an attempt whose span was lost. No prompt would show that, since it
//! lists a call once. It is taken to be possible where the other side had more attempts of that tool.

use super::{Outline, Which};
use crate::evidence::Assessment;
use crate::rules::Entry;
use foldhash::HashMap;

/// How often the baselines of a group tried each tool.
#[derive(Default)]
pub struct Attempts<'r> {
    most_before_success: HashMap<&'r str, u8>,
    /// In the runs that may have lost a span.
    fewest_before_failure: HashMap<&'r str, u8>,
}

impl<'r> Attempts<'r> {
    pub fn note(&mut self, baseline: &Outline<'r>) {
        for &Entry { name, has_failed, earlier_attempts, .. } in &baseline.calls {
            if has_failed && !baseline.completeness.has_whole_traces() {
                let fewest = self.fewest_before_failure.entry(name).or_insert(u8::MAX);
                *fewest = earlier_attempts.min(*fewest);
            } else if !has_failed && earlier_attempts > 0 {
                let most = self.most_before_success.entry(name).or_default();
                *most = earlier_attempts.max(*most);
            }
        }
    }

    /// The candidate as it would compare if that side had lost no attempt. None if it cannot have.
    pub fn but_for_loss<'c>(&self, which: Which, candidate: &'c Assessment) -> Option<Outline<'c>> {
        let may_have_lost = match which {
            Which::Candidate => !self.most_before_success.is_empty() && !candidate.completeness.has_whole_traces(),
            Which::Baseline => !self.fewest_before_failure.is_empty(),
        };
        let mut candidate = may_have_lost.then(|| Outline::of(candidate))?;
        let is_in_doubt = |call: &&mut Entry| match which {
            Which::Candidate => {
                let most = self.most_before_success.get(call.name);
                call.has_failed && most.is_some_and(|most| call.earlier_attempts < *most)
            }
            Which::Baseline => {
                let fewest = self.fewest_before_failure.get(call.name);
                !call.has_failed && fewest.is_some_and(|fewest| *fewest < call.earlier_attempts)
            }
        };
        let mut has_any = false;
        for call in candidate.calls.iter_mut().filter(is_in_doubt) {
            call.has_failed = !call.has_failed;
            call.result = None;
            has_any = true;
        }
        has_any.then_some(candidate)
    }
}
