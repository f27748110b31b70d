//! The order in which a changed variant is written.
//!
//! Calls that may swap come in any order. They are put in the order of the variant that they replace,
//! so that the file's diff shows the change and nothing else. What may swap with what stays the same.

use crate::rules::Entry;
use foldhash::HashMap;

/// Puts the calls that are free to move as near as can be to their order in `old`.
pub fn arrange_like(calls: &mut [Entry], old: &[Entry]) {
    let mut places = HashMap::default();
    for (at, call) in old.iter().enumerate().rev() {
        places.extend([((call.name, call.args.fingerprint()), at), ((call.name, None), at)]);
    }
    let old_place = |call: &Entry| {
        let same = places.get(&(call.name, call.args.fingerprint()));
        same.or_else(|| places.get(&(call.name, None))).copied().unwrap_or(usize::MAX)
    };
    let reaches = Vec::from_iter(calls.iter().map(|call| call.reach));
    let mut ends_an_overlap = vec![false; calls.len()];
    for (_, &reach) in reaches.iter().enumerate().filter(|(at, reach)| *reach > at) {
        ends_an_overlap[reach] = true;
    }
    let mut start = 0;
    for last in 0..calls.len() {
        let goes_on = calls.get(last + 1).is_some_and(|next| {
            let are_in_one_group = next.group.is_some() && next.group == calls[last].group;
            let are_alone = reaches[last] == last && reaches[last + 1] == last + 1;
            !ends_an_overlap[last] && (reaches[last] == reaches[last + 1] || are_in_one_group && are_alone)
        });
        if !goes_on {
            calls[start..=last].sort_by_cached_key(old_place);
            start = last + 1;
        }
    }
    for (call, reach) in calls.iter_mut().zip(reaches) {
        call.reach = reach;
    }
}
