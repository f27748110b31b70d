//! The hashes that stand in for arguments that are named like credentials.
//!
//! Hashing a hash changes nothing, so a stored snapshot stays comparable when more names come to count.

use crate::fingerprint::digest;
use crate::json::{self, Member, Value};
use crate::sensitive::{is_credential, is_field_name};
use bumpalo::Bump;

/// What a hashed value starts with.
const HASHED: &str = "sha256:";
/// How far back from `=` or `:` a name is sought.
const LONGEST_NAME: usize = 48;

/// Whether a member holds a credential, by its key or as in `{"name": "Authorization", "value": …}`.
fn holds_credential<'a>(key: &[u8], object: Value<'a>, arena: &'a Bump) -> bool {
    let is_label = |key: &[u8]| key.eq_ignore_ascii_case(b"name") || key.eq_ignore_ascii_case(b"key");
    let names_one = |(key, value): &Member<'a>| is_label(key) && is_credential(value.label(arena));
    is_credential(key) || key.eq_ignore_ascii_case(b"value") && object.members().iter().any(names_one)
}

/// `value` with each credential in it hashed, or None if it has none in clear.
pub fn hash_credentials<'a>(value: Value<'a>, arena: &'a Bump) -> Option<Value<'a>> {
    replace(value, arena, hashed)
}

/// The same with `***` for each hash, since even a hash would give a short secret away.
pub fn mask_credentials<'a>(value: Value<'a>, arena: &'a Bump) -> Option<Value<'a>> {
    replace(value, arena, |secret, arena| hashed(secret, arena).and(Some(Value::text(b"***"))))
}

/// Gives what takes a credential's place, or None to leave it.
type StandIn = for<'a> fn(Value<'a>, &'a Bump) -> Option<Value<'a>>;

fn replace<'a>(value: Value<'a>, arena: &'a Bump, stand_in: StandIn) -> Option<Value<'a>> {
    let within = |inner| replace(inner, arena, stand_in);
    match value {
        Value::Object(members) => {
            let mut copy: Option<&mut [Member]> = None;
            for (at, &(key, child)) in members.iter().enumerate() {
                let is_secret = holds_credential(key, value, arena);
                let hidden = if is_secret { stand_in(child, arena) } else { within(child) };
                if let Some(hidden) = hidden {
                    copy.get_or_insert_with(|| arena.alloc_slice_copy(members))[at].1 = hidden;
                }
            }
            copy.map(|members| Value::Object(members))
        }
        // As in `["Authorization", "Bearer …"]`.
        Value::Array(&[name, secret]) if is_field_name(name.label(arena)) && is_credential(name.label(arena)) => {
            stand_in(secret, arena).map(|hidden| Value::Array(arena.alloc([name, hidden])))
        }
        Value::Array(items) => {
            let mut copy: Option<&mut [Value]> = None;
            for (at, &item) in items.iter().enumerate() {
                let follows_its_flag = at > 0 && is_credential_flag(items[at - 1].label(arena));
                if let Some(hidden) = if follows_its_flag { stand_in(item, arena) } else { within(item) } {
                    copy.get_or_insert_with(|| arena.alloc_slice_copy(items))[at] = hidden;
                }
            }
            copy.map(|items| Value::Array(items))
        }
        Value::LongArray(text) if text.contains(&b'"') => within(value.opened(arena)),
        Value::String(text) if spells_credential(text.bytes(arena)) => stand_in(value, arena),
        _ => None,
    }
}

/// Whether a word of a command is a flag such as `--password`, whose value is the next word.
fn is_credential_flag(word: &[u8]) -> bool {
    word.strip_prefix(b"-").is_some_and(|name| name.iter().all(is_in_name) && is_credential(name))
}

/// Whether a command in one text has such a flag, with something after it.
fn passes_credential(text: &[u8]) -> bool {
    memchr::memchr_iter(b'-', text).filter(|&at| at == 0 || text[at - 1] == b' ').any(|at| {
        let end = at + text[at..].iter().take_while(|byte| is_in_name(byte)).count();
        text.get(end) == Some(&b' ') && is_credential_flag(&text[at..end])
    })
}

fn is_in_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(byte)
}

/// Whether a text holds a credential: as in a header, a query, a form, JSON or a command, or before the `@` of a URL.
fn spells_credential(text: &[u8]) -> bool {
    let follows_its_name = |at: usize| {
        let before = text[..at].trim_ascii_end();
        let end = before.len() - before.iter().rev().take_while(|byte| b"\"'\\".contains(byte)).count();
        let start = end - before[..end].iter().rev().take(LONGEST_NAME).take_while(|byte| is_in_name(byte)).count();
        // Before a comma, only a quoted word is a name, as in `["Authorization", …`.
        (text[at] != b',' || end < before.len()) && is_credential(&before[start..end])
    };
    // A member called `key` mostly finds something, but in a query it is the key to the service.
    let is_key_in_query = |at: usize| matches!(&text[..=at], b"key=" | [.., b'?' | b'&', b'k', b'e', b'y', b'=']);
    let is_before_host = |at: usize| {
        let host = text[at..].strip_prefix(b"://").and_then(|rest| rest.split(|byte| b"/ \n".contains(byte)).next());
        host.is_some_and(|host| host.contains(&b'@'))
    };
    memchr::memchr3_iter(b'=', b':', b',', text)
        .any(|at| follows_its_name(at) || is_key_in_query(at) || is_before_host(at))
        || passes_credential(text)
}

/// The stand-in for a canonical value, unless it is one already or gives nothing away.
fn hashed<'a>(value: Value<'a>, arena: &'a Bump) -> Option<Value<'a>> {
    let text = value.label(arena);
    let is_hash =
        text.strip_prefix(HASHED.as_bytes()).is_some_and(const_hex::check_raw) && text.len() == HASHED.len() + 64;
    if is_hash || super::returned::is_bare_mark(text) || matches!(value, Value::Null | Value::True | Value::False) {
        return None;
    }

    let hash = format!("{HASHED}{}", const_hex::encode(digest(&json::to_vec(value))));
    Some(Value::text(arena.alloc_slice_copy(hash.as_bytes())))
}
