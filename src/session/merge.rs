//! The calls of a session, each once, from all the accounts of it.
//!
//! Accounts pair by call id. A call with none pairs with one of its name that ran at the same time.
//! Within one account, no two calls are ever merged.

use super::event::Call;
use super::thread::contradicts;
use foldhash::HashMap;

/// Two producers' clocks for one call differ by rounding, and by the time that it takes to log it.
const SLACK_NS: u64 = 5_000_000;

/// One call.
pub struct MergedCall<'a> {
    pub call: Call<'a>,
    pub agent: &'a [u8],
    /// The source that first told of it.
    source: &'a [u8],
    /// The last account that told of it.
    account: usize,
}

/// The calls so far. Those of the first account keep their indexes.
#[derive(Default)]
pub struct Merged<'a> {
    pub calls: Vec<MergedCall<'a>>,
    accounts: usize,
}

impl<'a> Merged<'a> {
    /// Adds one account, and returns the index that each of its calls has here.
    pub fn add(&mut self, source: &'a [u8], agent: &'a [u8], calls: &[Call<'a>]) -> Vec<usize> {
        self.accounts += 1;
        let mut places = vec![None; calls.len()];
        if !self.calls.is_empty() {
            self.pair(
                calls,
                &mut places,
                |call| call.id,
                |known, call| {
                    // Two sub-agents may each be given the id `call_0`.
                    !call.id.is_empty() && (known.source != source || !contradicts(&known.call, call))
                },
            );
            let may_pair = |known: &MergedCall, call: &Call| {
                known.source != source && (call.id.is_empty() || known.call.id.is_empty()) && overlap(&known.call, call)
            };
            if calls.iter().chain(self.calls.iter().map(|known| &known.call)).any(|call| call.id.is_empty()) {
                let same_args = |known: &MergedCall, call: &Call| known.call.args == call.args && may_pair(known, call);
                self.pair(calls, &mut places, |call| call.name, same_args);
                self.pair(calls, &mut places, |call| call.name, may_pair);
            }
        }
        let place_or_add = |(place, &call): (Option<usize>, &Call<'a>)| {
            place.unwrap_or_else(|| {
                self.calls.push(MergedCall { call, agent, source, account: self.accounts });
                self.calls.len() - 1
            })
        };
        places.into_iter().zip(calls).map(place_or_add).collect()
    }

    /// Gives each call that has no place the first known one of its `key` that `fits` and is still free.
    fn pair(
        &mut self,
        calls: &[Call<'a>],
        places: &mut [Option<usize>],
        key: fn(&Call<'a>) -> &'a [u8],
        fits: impl Fn(&MergedCall, &Call) -> bool,
    ) {
        let mut free: HashMap<&[u8], Vec<usize>> = HashMap::default();
        for (index, known) in self.calls.iter().enumerate().rev() {
            if known.account != self.accounts {
                free.entry(key(&known.call)).or_default().push(index);
            }
        }
        for (call, place) in calls.iter().zip(places).filter(|(_, place)| place.is_none()) {
            let Some(candidates) = free.get_mut(key(call)) else { continue };
            let Some(at) = candidates.iter().rposition(|&index| fits(&self.calls[index], call)) else { continue };
            let index = candidates.remove(at);
            self.calls[index].call.learn(call);
            self.calls[index].account = self.accounts;
            *place = Some(index);
        }
    }
}

/// Whether two calls ran at the same time, as far as is known.
fn overlap(one: &Call, other: &Call) -> bool {
    let ends_before = |first: &Call, second: &Call| {
        first.end().zip(second.start).is_some_and(|(end, start)| end.saturating_add(SLACK_NS) < start)
    };
    !ends_before(one, other) && !ends_before(other, one)
}
