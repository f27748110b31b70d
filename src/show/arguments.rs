//! A call's arguments as they may be shown. Every way out of here masks what is named like a credential.

use crate::json::{self, Value};
use crate::rules::mask_credentials;
use bumpalo::Bump;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// Canonical arguments.
#[derive(Clone, Copy)]
pub struct Arguments<'r>(&'r [u8]);

impl<'r> Arguments<'r> {
    /// Wraps canonical JSON.
    pub fn new(canonical: &'r [u8]) -> Self {
        Self(canonical)
    }

    /// Each member as `key=` and its value as JSON. Arguments that are no object are one value with no label.
    pub fn members(self) -> Vec<(String, String)> {
        let arena = Bump::new();
        match self.masked(&arena) {
            Value::Object(members) => {
                let label = |key| format!("{}=", String::from_utf8_lossy(key));
                members.iter().map(|&(key, value)| (label(key), readable(value, &arena))).collect()
            }
            other => vec![(String::new(), readable(other, &arena))],
        }
    }

    fn masked<'a>(self, arena: &'a Bump) -> Value<'a>
    where
        'r: 'a,
    {
        let value = json::parse_body(self.0, arena).unwrap_or_default();
        mask_credentials(value, arena).unwrap_or(value)
    }
}

impl Serialize for Arguments<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let text = spelt(self.masked(&Bump::new()));
        RawValue::from_string(text).ok().serialize(serializer)
    }
}

fn spelt(value: Value) -> String {
    String::from_utf8_lossy(&json::to_vec(value)).into()
}

/// The canonical form escapes every letter beyond ASCII, which nobody can read.
fn readable(value: Value, arena: &Bump) -> String {
    let quoted = |text: &[u8]| serde_json::Value::from(String::from_utf8_lossy(text)).to_string();
    match value {
        Value::String(text) => quoted(text.bytes(arena)),
        Value::Array(items) => {
            let items: Vec<String> = items.iter().map(|&item| readable(item, arena)).collect();
            format!("[{}]", items.join(","))
        }
        Value::Object(members) => {
            let member = |&(key, value): &json::Member| format!("{}:{}", quoted(key), readable(value, arena));
            format!("{{{}}}", members.iter().map(member).collect::<Vec<_>>().join(","))
        }
        other => spelt(other),
    }
}
