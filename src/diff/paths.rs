//! Where two sets of arguments differ.

use crate::json::{self, Member, Value};
use crate::rules::{hash_credentials, push_index, push_member};
use crate::sensitive::is_field_name;
use bumpalo::Bump;
use serde::Serialize;
use serde_json::value::RawValue;
use std::collections::BTreeSet;

/// Differences that are listed for one call.
const MOST_PATHS: usize = 20;

/// One place where arguments differ. A side that has nothing there has no value.
#[derive(Debug, Clone, Serialize)]
pub struct Differing {
    pub path: String,
    #[serde(skip)]
    pub is_top_level: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Box<RawValue>>,
}

/// The differences between two sets of canonical arguments, as paths that `--ignore` takes.
/// Credentials are hashed, and only with `shows_all_keys` does a path hold keys that look like data.
pub fn differences(base: &[u8], candidate: &[u8], shows_all_keys: bool) -> Vec<Differing> {
    let arena = Bump::new();
    let read = |args| {
        let args = json::parse_body(args, &arena).ok()?;
        hash_credentials(args, &arena).or(Some(args))
    };
    let mut walk = Walk { shows_all_keys, path: String::new(), found: Vec::new() };
    walk.compare(read(base), read(candidate), 0);
    walk.found
}

struct Walk {
    shows_all_keys: bool,
    path: String,
    found: Vec<Differing>,
}

/// The member of a canonical object, which is sorted.
fn member<'a>(members: &[Member<'a>], key: &[u8]) -> Option<Value<'a>> {
    members.binary_search_by_key(&key, |(key, _)| key).ok().map(|at| members[at].1)
}

impl Walk {
    fn compare(&mut self, base: Option<Value>, candidate: Option<Value>, depth: usize) {
        let own = self.path.len();
        match (base, candidate) {
            _ if self.found.len() >= MOST_PATHS => {}
            (Some(Value::Object(a)), Some(Value::Object(b))) => self.compare_objects(a, b, depth),
            (Some(Value::Array(a)), Some(Value::Array(b))) => {
                for at in 0..a.len().max(b.len()) {
                    push_index(&mut self.path, itoa::Buffer::new().format(at));
                    self.compare(a.get(at).copied(), b.get(at).copied(), depth + 1);
                    self.path.truncate(own);
                }
            }
            _ => self.compare_whole(base, candidate, depth),
        }
    }

    fn compare_objects(&mut self, a: &[Member], b: &[Member], depth: usize) {
        let own = self.path.len();
        let has_own_key = |one: &[Member], other: &[Member]| one.iter().any(|(key, _)| member(other, key).is_none());
        // Keys that replace each other beneath an argument are data, however they are spelt.
        let are_keys_data = depth > 0 && has_own_key(a, b) && has_own_key(b, a);
        let mut is_told = false;
        for key in BTreeSet::from_iter(a.iter().chain(b).map(|(key, _)| *key)) {
            let base = member(a, key);
            let candidate = member(b, key);
            if self.shows_all_keys || is_field_name(key) && !are_keys_data {
                push_member(&mut self.path, key);
                self.compare(base, candidate, depth + 1);
                self.path.truncate(own);
            } else if !is_told {
                let before = self.found.len();
                self.compare_whole(base, candidate, depth + 1);
                is_told = self.found.len() > before;
            }
        }
    }

    fn compare_whole(&mut self, base: Option<Value>, candidate: Option<Value>, depth: usize) {
        let [base, candidate] = [base, candidate].map(|value| value.map(json::to_vec));
        if base != candidate {
            let [base, candidate] = [base, candidate].map(|json| serde_json::from_slice(&json?).ok());
            let path = if self.path.is_empty() { ".".into() } else { self.path.clone() };
            self.found.push(Differing { path, is_top_level: depth <= 1, base, candidate });
        }
    }
}
