//! Native steps that turn a trace store's records into span views. Each borrows the values that it
//! moves, where jaq would copy every prompt.

use crate::json::{Member, Value};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// jq's `+` on two objects: a key of both keeps its place, and takes the value on the right.
pub(super) fn merge<'a>(left: &'a [Member<'a>], right: &'a [Member<'a>], arena: &'a Bump) -> Option<Value<'a>> {
    // Each key on the right is searched for, so long objects are left to jaq and its hashing.
    const MOST_COMPARISONS: usize = 1 << 16;
    if left.len() * right.len() > MOST_COMPARISONS {
        return None;
    }
    let mut members = ArenaVec::with_capacity_in(left.len() + right.len(), arena);
    members.extend_from_slice(left);
    for &(key, value) in right {
        match left.iter().rposition(|(known, _)| *known == key) {
            Some(at) => members[at].1 = value,
            None => members.push((key, value)),
        }
    }
    Some(Value::Object(members.into_bump_slice()))
}

/// The leaves of an object under dotted keys, for the keys that start with `prefix`, and without it.
/// A list of plain values is a leaf. The nulls and NaNs that a table has for empty cells are left out.
pub(super) fn flatten_keys<'a>(input: Value<'a>, prefix: &[u8], arena: &'a Bump) -> Value<'a> {
    let mut leaves = ArenaVec::new_in(arena);
    for &(key, value) in input.members() {
        if let Some(rest) = key.strip_prefix(prefix) {
            add_leaves(&mut leaves, rest, value, arena);
        } else if prefix.strip_suffix(b".") == Some(key) {
            value.members().iter().for_each(|&(key, value)| add_leaves(&mut leaves, key, value, arena));
        }
    }
    Value::Object(leaves.into_bump_slice())
}

fn add_leaves<'a>(leaves: &mut ArenaVec<Member<'a>>, path: &'a [u8], value: Value<'a>, arena: &'a Bump) {
    // Every leaf repeats its path, so a long one would make the output grow with the square of the input.
    const LONGEST_PATH: usize = 256;
    match value {
        Value::Null | Value::Number(b"NaN") => {}
        _ if path.len() > LONGEST_PATH => leaves.push((path, value)),
        Value::Object(members) => {
            for &(key, inner) in members {
                add_leaves(leaves, dotted(path, key, arena), inner, arena);
            }
        }
        Value::Array(items @ [Value::Object(_), ..]) => {
            for (index, &inner) in items.iter().enumerate() {
                add_leaves(leaves, dotted(path, itoa::Buffer::new().format(index).as_bytes(), arena), inner, arena);
            }
        }
        _ => leaves.push((path, value)),
    }
}

fn dotted<'a>(path: &[u8], key: &[u8], arena: &'a Bump) -> &'a [u8] {
    let mut joined = ArenaVec::with_capacity_in(path.len() + 1 + key.len(), arena);
    joined.extend_from_slices_copy(&[path, b".", key]);
    joined.into_bump_slice()
}

/// A list of `root` and of all beneath it, where each lists its children under `key`.
pub(super) fn descend<'a>(root: Value<'a>, key: &[u8], arena: &'a Bump) -> Value<'a> {
    let mut all = bumpalo::vec![in arena; root];
    let mut visited = 0;
    while let Some(parent) = all.get(visited) {
        let children = parent.get(key).items();
        all.extend_from_slice(children);
        visited += 1;
    }
    Value::Array(all.into_bump_slice())
}
