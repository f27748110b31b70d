//! Pairing expected calls with those that were found: by id, and those left over by name.

use foldhash::HashMap;
use std::hash::Hash;

/// What a call is known by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label<Id, Name> {
    pub id: Option<Id>,
    pub name: Option<Name>,
}

/// Which of the calls that no id paired may pair by name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Leftovers {
    /// All of them. Call ids are often invented twice, once for the model and once for the span.
    All,
    /// Only if one of the two has no id. Two span ids are two calls.
    WithoutId,
}

/// For each expected call, the place of its partner in `found`. Of equals, first goes with first.
pub fn pair<Id: Copy + Eq + Hash, Name: Copy + Eq + Hash>(
    expected: &[Label<Id, Name>],
    found: &[Label<Id, Name>],
    leftovers: Leftovers,
) -> Vec<Option<usize>> {
    pair_in_time(expected, found, leftovers, &|_, _| false)
}

/// The same, where `is_too_early` tells of a found call that it was over before an expected one was due.
/// Only an id can pair those two.
pub fn pair_in_time<Id: Copy + Eq + Hash, Name: Copy + Eq + Hash>(
    expected: &[Label<Id, Name>],
    found: &[Label<Id, Name>],
    leftovers: Leftovers,
    is_too_early: &dyn Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    if expected == found {
        return (0..found.len()).map(Some).collect();
    }
    let mut pairs = Pairs {
        expected,
        found,
        partners: vec![None; expected.len()],
        is_taken: vec![false; found.len()],
        is_too_early: &|_, _| false,
    };
    pairs.round(|call| call.id.zip(call.name), |call| call.id.zip(call.name));
    pairs.round(|call| call.id, |call| call.id);
    pairs.is_too_early = is_too_early;
    let name_if_no_id = |call: &Label<Id, Name>| call.name.filter(|_| call.id.is_none());
    pairs.round(|call| call.id.and(call.name), name_if_no_id);
    pairs.round(name_if_no_id, |call| call.name);
    if leftovers == Leftovers::All {
        pairs.round(|call| call.name, |call| call.name);
        // A call that is known by a foreign id alone could be any.
        pairs.round(|call| call.name.is_none().then_some(()), |_| Some(()));
    }
    pairs.partners
}

/// The items that have no partner.
pub fn unpaired<'i, T>(items: &'i [T], partners: &[Option<usize>]) -> impl Iterator<Item = &'i T> {
    items.iter().zip(partners).filter(|(_, partner)| partner.is_none()).map(|(item, _)| item)
}

struct Pairs<'p, L> {
    expected: &'p [L],
    found: &'p [L],
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
    /// Given the places of an expected and a found call.
    is_too_early: &'p dyn Fn(usize, usize) -> bool,
}

impl<L> Pairs<'_, L> {
    /// Pairs the calls that are still free and have equal keys. A call without a key sits the round out.
    fn round<Key: Eq + Hash>(&mut self, of_expected: impl Fn(&L) -> Option<Key>, of_found: impl Fn(&L) -> Option<Key>) {
        let takes_part = |(call, partner): (&L, &Option<usize>)| partner.is_none() && of_expected(call).is_some();
        if !self.expected.iter().zip(&self.partners).any(takes_part) {
            return;
        }
        // The free calls of each key form a chain, from the first to the last.
        let mut first_free: HashMap<Key, Option<usize>> = HashMap::default();
        let mut next_free = vec![None; self.found.len()];
        for (index, call) in self.found.iter().enumerate().rev() {
            if let Some(key) = of_found(call).filter(|_| !self.is_taken[index]) {
                next_free[index] = first_free.insert(key, Some(index)).flatten();
            }
        }
        for (place, (call, partner)) in self.expected.iter().zip(&mut self.partners).enumerate() {
            let key = of_expected(call).filter(|_| partner.is_none());
            let Some(first) = key.and_then(|key| first_free.get_mut(&key)) else { continue };
            // What is too early for one call is so for all that follow.
            while let Some(index) = *first {
                *first = next_free[index];
                if !(self.is_too_early)(place, index) {
                    *partner = Some(index);
                    self.is_taken[index] = true;
                    break;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call is a letter for its name and a digit for its id, with `_` for none.
    fn paired(expected: &str, found: &str, leftovers: Leftovers) -> Vec<Option<usize>> {
        let part = |byte: u8| (byte != b'_').then_some(byte);
        let labels = |calls: &str| -> Vec<_> {
            calls.split(' ').map(str::as_bytes).map(|call| Label { name: part(call[0]), id: part(call[1]) }).collect()
        };
        pair(&labels(expected), &labels(found), leftovers)
    }

    #[test]
    fn ids_pair_before_names() {
        assert_eq!(paired("a1 a2", "a2", Leftovers::All), [None, Some(0)]);
        assert_eq!(paired("a_ a2", "a2 a3", Leftovers::WithoutId), [Some(1), Some(0)]);
        assert_eq!(paired("a0 b0", "b0", Leftovers::All), [None, Some(0)]);
    }

    #[test]
    fn two_ids_pair_by_name_only_where_that_is_allowed() {
        assert_eq!(paired("a1", "a2", Leftovers::All), [Some(0)]);
        assert_eq!(paired("a1", "a2", Leftovers::WithoutId), [None]);
        assert_eq!(paired("_1 b2", "b_ a_", Leftovers::All), [Some(1), Some(0)]);
    }
}
