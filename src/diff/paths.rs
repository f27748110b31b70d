//! Where two sets of arguments differ.

use crate::json::{self, Value, write_str, write_value};
use bumpalo::Bump;
use serde::Serialize;
use serde_json::value::RawValue;

/// Differences that are listed for one call.
const MOST_PATHS: usize = 20;

/// One place where arguments differ. A side that has nothing there has no value.
#[derive(Debug, Clone, Serialize)]
pub struct Differing {
    pub path: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Box<RawValue>>,
}

/// The differences between two sets of canonical arguments, as paths that `--ignore` takes.
pub fn differences(base: &[u8], candidate: &[u8]) -> Vec<Differing> {
    let (arena, mut found) = (Bump::new(), Vec::new());
    let [base, candidate] = [base, candidate].map(|args| json::parse(args, &arena).ok());
    walk(base, candidate, "", &mut found);
    found
}

fn walk(base: Option<Value>, candidate: Option<Value>, path: &str, found: &mut Vec<Differing>) {
    if found.len() >= MOST_PATHS {
        return;
    }
    let root = if path.is_empty() { "." } else { path };
    match (base, candidate) {
        (Some(Value::Object(a)), Some(Value::Object(b))) => {
            let mut keys: Vec<&[u8]> = a.iter().chain(b).map(|(key, _)| *key).collect();
            keys.sort_unstable();
            keys.dedup();
            for key in keys {
                // Canonical members are sorted.
                let [a, b] = [a, b]
                    .map(|members| members.binary_search_by_key(&key, |(key, _)| key).ok().map(|at| members[at].1));
                walk(a, b, &member_path(path, root, key), found);
            }
        }
        (Some(Value::Array(a)), Some(Value::Array(b))) => {
            (0..a.len().max(b.len()))
                .for_each(|at| walk(a.get(at).copied(), b.get(at).copied(), &format!("{root}[{at}]"), found));
        }
        _ => {
            let [base, candidate] = [base, candidate].map(|value| value.map(text_of));
            if base != candidate {
                let [base, candidate] = [base, candidate].map(|text| RawValue::from_string(text?).ok());
                found.push(Differing { path: root.into(), base, candidate });
            }
        }
    }
}

fn member_path(path: &str, root: &str, key: &[u8]) -> String {
    if matches!(key, [b'a'..=b'z' | b'A'..=b'Z' | b'_', ..])
        && key.iter().all(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
    {
        return format!("{path}.{}", String::from_utf8_lossy(key));
    }
    let mut quoted = Vec::new();
    write_str(&mut quoted, key);
    format!("{root}[{}]", String::from_utf8_lossy(&quoted))
}

fn text_of(value: Value) -> String {
    let mut text = Vec::new();
    let _exact = write_value(&mut text, value);
    String::from_utf8_lossy(&text).into()
}
