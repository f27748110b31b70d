//! Functions in Rust: hot decoding for adapters, and the few of jq's own that adapters lean on.

use super::{Fault, jaq, mentions, reshape};
use crate::json::{self, Member, Value};
use crate::span;
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// A function of its input and at most one argument.
pub(super) struct Function {
    pub name: &'static str,
    pub arity: usize,
    pub run: for<'a> fn(Value<'a>, Value<'a>, &'a Bump) -> Result<Value<'a>, Fault>,
}

/// Those that jq lacks. They are callable from jaq too.
pub(super) static OWN: [Function; 12] = [
    Function {
        name: "flatten_keys",
        arity: 1,
        run: |input, prefix, arena| Ok(reshape::flatten_keys(input, prefix.label(arena), arena)),
    },
    Function {
        name: "descend",
        arity: 1,
        run: |input, key, arena| Ok(reshape::descend(input, key.label(arena), arena)),
    },
    Function { name: "decode", arity: 0, run: |input, _, arena| Ok(decode_embedded(input, arena).or(input)) },
    Function { name: "unquote", arity: 0, run: |input, _, arena| Ok(unquote(input, arena)) },
    Function { name: "keep_text", arity: 0, run: |input, _, arena| Ok(keep_text(input, arena)) },
    Function {
        name: "to_attributes",
        arity: 0,
        run: |input, _, arena| Ok(Value::Object(span::attributes(input, arena))),
    },
    Function {
        name: "unflatten",
        arity: 1,
        run: |input, prefix, arena| Ok(unflatten(input.members(), prefix.label(arena), arena)),
    },
    Function {
        name: "only_keys",
        arity: 1,
        run: |input, keys, _| {
            Ok(Value::boolean(
                matches!(input, Value::Object(members) if members.iter().all(|(key, _)| lists(keys, key))),
            ))
        },
    },
    Function {
        name: "pick_keys",
        arity: 1,
        run: |input, keys, arena| {
            let picked = input.members().iter().copied().filter(|(key, _)| lists(keys, key));
            let picked = Value::Object(ArenaVec::from_iter_in(picked, arena).into_bump_slice());
            Ok(if let Value::Object(_) = input { picked } else { Value::Null })
        },
    },
    Function {
        name: "after",
        arity: 1,
        run: |input, marker, arena| {
            let (text, marker) = (input.label(arena), marker.label(arena));
            Ok(memchr::memmem::find(text, marker).map_or(Value::Null, |at| Value::text(&text[at + marker.len()..])))
        },
    },
    Function {
        name: "before",
        arity: 1,
        run: |input, marker, arena| {
            let text = input.label(arena);
            Ok(memchr::memmem::find(text, marker.label(arena)).map_or(Value::Null, |at| Value::text(&text[..at])))
        },
    },
    Function {
        name: "mentions",
        arity: 1,
        run: |input, word, arena| Ok(Value::boolean(mentions(input, word.label(arena), arena))),
    },
];

pub(super) static TYPE: Function =
    Function { name: "type", arity: 0, run: |input, _, _| Ok(Value::text(input.type_name().as_bytes())) };

pub(super) static TO_STRING: Function = Function {
    name: "tostring",
    arity: 0,
    run: |input, _, arena| Ok(if let Value::String(_) = input { input } else { jaq::to_string(input, arena) }),
};

static STARTS_WITH: Function = Function {
    name: "startswith",
    arity: 1,
    run: |input, affix, arena| test_strings(input, affix, arena, <[u8]>::starts_with),
};

static ENDS_WITH: Function = Function {
    name: "endswith",
    arity: 1,
    run: |input, affix, arena| test_strings(input, affix, arena, <[u8]>::ends_with),
};

pub(super) fn find(name: &str, arity: usize) -> Option<&'static Function> {
    let mut all = OWN.iter().chain([&TYPE, &TO_STRING, &STARTS_WITH, &ENDS_WITH]);
    all.find(|function| function.name == name && function.arity == arity)
}

fn test_strings<'a>(
    left: Value,
    right: Value,
    arena: &'a Bump,
    test: fn(&[u8], &[u8]) -> bool,
) -> Result<Value<'a>, Fault> {
    match (left, right) {
        (Value::String(left), Value::String(right)) => Ok(Value::boolean(test(left.bytes(arena), right.bytes(arena)))),
        _ => Err(jaq::WRONG_TYPE),
    }
}

fn lists(keys: Value, key: &[u8]) -> bool {
    keys.items().iter().any(|listed| matches!(listed, Value::String(text) if *text.to_bytes() == *key))
}

/// What a value turned out to hold.
pub enum Embedded<'a> {
    /// The JSON inside a string, bare text, or a value that was no string.
    Value(Value<'a>),
    /// Text that opens like JSON, but is cut or malformed.
    Broken,
}

impl<'a> Embedded<'a> {
    /// The value, or `fallback` for broken text.
    pub fn or(self, fallback: Value<'a>) -> Value<'a> {
        if let Self::Value(value) = self { value } else { fallback }
    }
}

fn opens_container(text: &[u8]) -> bool {
    matches!(text.trim_ascii_start(), [b'{' | b'[', ..])
}

/// Decodes a string that holds JSON, strictly. A container that was encoded twice comes out too.
pub fn decode_embedded<'a>(value: Value<'a>, arena: &'a Bump) -> Embedded<'a> {
    decode_with(value, json::parse, arena)
}

/// The same for a call's arguments or result, in which a long array stays text.
pub fn decode_body<'a>(value: Value<'a>, arena: &'a Bump) -> Embedded<'a> {
    decode_with(value, json::parse_body, arena)
}

fn decode_with<'a>(
    value: Value<'a>,
    parse: fn(&'a [u8], &'a Bump) -> json::Parsed<Value<'a>>,
    arena: &'a Bump,
) -> Embedded<'a> {
    let Value::String(text) = value else {
        return Embedded::Value(value);
    };
    let text = text.bytes(arena);
    match parse(text, arena) {
        Ok(inner @ Value::String(_)) if opens_container(inner.label(arena)) => decode_with(inner, parse, arena),
        Ok(Value::Number([.., b'N' | b'y'])) => Embedded::Value(value),
        Ok(decoded) => Embedded::Value(decoded),
        Err(syntax) if opens_container(text) || text.starts_with(b"\"") && syntax == json::Syntax::Torn => {
            Embedded::Broken
        }
        Err(_) => Embedded::Value(value),
    }
}

/// The text inside a JSON-quoted string. Anything else stays as it is.
fn unquote<'a>(value: Value<'a>, arena: &'a Bump) -> Value<'a> {
    match value {
        Value::String(text) if matches!(text.raw(), [b'"' | b'\\', ..]) => {
            match json::parse(text.bytes(arena), arena) {
                Ok(inner @ Value::String(_)) => inner,
                _ => value,
            }
        }
        _ => value,
    }
}

/// Quotes bare text, so that decoding gives it back as a string even if it reads `1.50` or `null`.
fn keep_text<'a>(value: Value<'a>, arena: &'a Bump) -> Value<'a> {
    match value {
        Value::String(_)
            if let text @ [_, ..] = value.label(arena)
                && !opens_container(text) =>
        {
            let mut quoted = Vec::new();
            let is_exact = json::write_value(&mut quoted, value).is_ok();
            if is_exact { Value::text(arena.alloc_slice_copy(&quoted)) } else { value }
        }
        _ => value,
    }
}

/// Nests the members whose keys start with `prefix`, at their dots. An index stays a key.
fn unflatten<'a>(members: &[Member<'a>], prefix: &[u8], arena: &'a Bump) -> Value<'a> {
    let mut below = ArenaVec::with_capacity_in(members.len(), arena);
    below.extend(
        members.iter().filter_map(|&(key, value)| Some(Flat { head: &[], rest: key.strip_prefix(prefix)?, value })),
    );
    nest(&mut below, arena, 0)
}

/// A member on its way to its place. `head` is the step of its key that is being read, with its dot.
struct Flat<'a> {
    head: &'a [u8],
    rest: &'a [u8],
    value: Value<'a>,
}

fn nest<'a>(members: &mut [Flat<'a>], arena: &'a Bump, depth: usize) -> Value<'a> {
    const DEEPEST: usize = 32;
    for member in members.iter_mut() {
        let dot = member.rest.iter().position(|byte| *byte == b'.').filter(|_| depth < DEEPEST);
        (member.head, member.rest) = member.rest.split_at(dot.map_or(member.rest.len(), |dot| dot + 1));
    }
    // Shorter first, so that index 10 follows index 9.
    members.sort_by_key(|member| (member.head.len(), member.head));
    let mut nested = ArenaVec::with_capacity_in(members.len().min(8), arena);
    for group in members.chunk_by_mut(|left, right| left.head == right.head) {
        nested.push(match group[0].head {
            [name @ .., b'.'] if depth < DEEPEST => (name, nest(group, arena, depth + 1)),
            key => (key, group[group.len() - 1].value),
        });
    }
    Value::Object(nested.into_bump_slice())
}
