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
    by_id: HashMap<&'a [u8], Vec<usize>>,
    may_lack_an_id: bool,
}

/// The calls that the current account has not told of, by id or by name, the first one last.
type Free<'a> = HashMap<&'a [u8], Vec<usize>>;

impl<'a> Merged<'a> {
    /// Adds one account, and returns the index that each of its calls has here.
    pub fn add(&mut self, source: &'a [u8], agent: &'a [u8], calls: &[Call<'a>]) -> Vec<usize> {
        self.accounts += 1;
        let mut places = vec![None; calls.len()];
        // Two sub-agents may each be given the id `call_0`.
        let is_same = |known: &MergedCall, call: &Call| known.source != source || !contradicts(&known.call, call);
        self.pair(calls, &mut places, self.with_ids_of(calls), |call| call.id, is_same);
        if self.may_lack_an_id || calls.iter().any(|call| call.id.is_empty()) {
            let may_pair = |known: &MergedCall, call: &Call| {
                known.source != source && (call.id.is_empty() || known.call.id.is_empty()) && overlap(&known.call, call)
            };
            let same_args = |known: &MergedCall, call: &Call| known.call.args == call.args && may_pair(known, call);
            self.pair(calls, &mut places, self.free_by_name(), |call| call.name, same_args);
            self.pair(calls, &mut places, self.free_by_name(), |call| call.name, may_pair);
        }
        let place_or_add = |(place, &call): (Option<usize>, &Call<'a>)| {
            place.unwrap_or_else(|| {
                self.calls.push(MergedCall { call, agent, source, account: self.accounts });
                self.note_id(self.calls.len() - 1);
                self.calls.len() - 1
            })
        };
        places.into_iter().zip(calls).map(place_or_add).collect()
    }

    fn note_id(&mut self, index: usize) {
        match self.calls[index].call.id {
            [] => self.may_lack_an_id = true,
            id => {
                let known = self.by_id.entry(id).or_default();
                if let Err(at) = known.binary_search(&index) {
                    known.insert(at, index);
                }
            }
        }
    }

    fn with_ids_of(&self, calls: &[Call<'a>]) -> Free<'a> {
        let mut free = Free::default();
        for (id, known) in calls.iter().filter_map(|call| self.by_id.get_key_value(call.id)) {
            free.entry(id).or_insert_with(|| known.iter().rev().copied().collect());
        }
        free
    }

    fn free_by_name(&self) -> Free<'a> {
        let mut free = Free::default();
        for (index, known) in self.calls.iter().enumerate().rev().filter(|(_, known)| known.account != self.accounts) {
            free.entry(known.call.name).or_default().push(index);
        }
        free
    }

    /// Gives each call that has no place the first known one of its `key` that `fits` and is still free.
    fn pair(
        &mut self,
        calls: &[Call<'a>],
        places: &mut [Option<usize>],
        mut free: Free<'a>,
        key: fn(&Call<'a>) -> &'a [u8],
        fits: impl Fn(&MergedCall, &Call) -> bool,
    ) {
        for (call, place) in calls.iter().zip(places).filter(|(_, place)| place.is_none()) {
            let Some(candidates) = free.get_mut(key(call)) else { continue };
            let Some(at) = candidates.iter().rposition(|&index| fits(&self.calls[index], call)) else { continue };
            let index = candidates.remove(at);
            self.calls[index].call.learn(call);
            self.calls[index].account = self.accounts;
            self.note_id(index);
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
