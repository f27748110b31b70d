//! Which expected calls are not among those found: by id where both have one, else by name count.

use foldhash::HashMap;

/// The keys of a call's id and name. An id of zero is none.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label {
    pub id: u64,
    pub name: u64,
}

/// What a call pairs by in one round, if it takes part.
type Pairing = fn(Label) -> Option<u64>;

const BY_ID_AND_NAME: Pairing = |call| (call.id != 0).then_some(call.id ^ call.name);
const BY_ID: Pairing = |call| (call.id != 0).then_some(call.id);
const BY_NAME: Pairing = |call| Some(call.name);
const BY_NAME_IF_IT_HAS_AN_ID: Pairing = |call| (call.id != 0).then_some(call.name);
const BY_NAME_IF_IT_HAS_NO_ID: Pairing = |call| (call.id == 0).then_some(call.name);

/// How the expected and the found calls pair, round by round. The choosiest go first.
const ROUNDS: [(Pairing, Pairing); 4] = [
    (BY_ID_AND_NAME, BY_ID_AND_NAME),
    (BY_ID, BY_ID),
    (BY_NAME_IF_IT_HAS_AN_ID, BY_NAME_IF_IT_HAS_NO_ID),
    (BY_NAME_IF_IT_HAS_NO_ID, BY_NAME),
];

/// The places in `expected` that nothing in `found` answers.
pub fn unmatched(expected: impl Iterator<Item = Label>, found: impl Iterator<Item = Label>) -> Vec<usize> {
    let (mut left, mut found): (Vec<_>, Vec<_>) = (expected.enumerate().collect(), found.collect());
    if left.iter().map(|(_, call)| call).eq(&found) {
        return Vec::new();
    }
    for (expected_key, found_key) in ROUNDS {
        let (mut free, mut taken) = (HashMap::default(), HashMap::default());
        found.iter().filter_map(|call| found_key(*call)).for_each(|key| *free.entry(key).or_default() += 1);
        left.retain(|(_, call)| {
            let paired = expected_key(*call).filter(|key| take_one(&mut free, *key));
            paired.inspect(|key| *taken.entry(*key).or_default() += 1).is_none()
        });
        found.retain(|call| !found_key(*call).is_some_and(|key| take_one(&mut taken, key)));
    }
    left.into_iter().map(|(index, _)| index).collect()
}

fn take_one(counts: &mut HashMap<u64, usize>, key: u64) -> bool {
    counts.get_mut(&key).filter(|count| **count > 0).map(|count| *count -= 1).is_some()
}
