//! Paths into arguments, as rules name them and as verdicts print them.
//!
//! A path that leads into a text with parts turns that text into its parts.

use super::{parameter_name, parts_of};
use crate::filter::{Step, parse_path};
use crate::fingerprint::without;
use crate::json::{Value, write_str};
use bumpalo::Bump;

/// A path that a rule names. With no steps it is `.`, all the arguments.
#[derive(Debug, Clone)]
pub struct ArgPath {
    pub text: String,
    pub steps: Vec<Step>,
}

impl ArgPath {
    /// Reads a path such as `.items[].id`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let steps = if text.trim() == "." { Some(Vec::new()) } else { parse_path(text) };
        match steps {
            Some(steps) => Ok(Self { text: text.into(), steps }),
            None if parse_path(&format!(".{text}")).is_some() => Err(format!("a path starts with a dot: \".{text}\"")),
            None => Err(format!("{text:?} is no path, such as \".at\", \".items[].id\" or '.[\"x-trace\"]'")),
        }
    }

    /// `args` with each string and number at or beneath this path replaced by what `change` gives for it.
    pub fn map_leaves<'a>(
        &self,
        args: Value<'a>,
        arena: &'a Bump,
        mut change: impl FnMut(Value<'a>) -> Value<'a>,
    ) -> Value<'a> {
        map_at(args, &self.steps, arena, &mut |value| map_beneath(value, arena, &mut change))
    }

    /// `args` without the values at this path. Doing it again changes nothing, as a snapshot needs.
    pub fn drop_from<'a>(&self, args: Value<'a>, arena: &'a Bump) -> Value<'a> {
        let blanked = map_at(args, &self.steps, arena, &mut |_| Value::Null);
        let Some((last, to_parent)) = self.steps.split_last().filter(|(last, _)| **last != Step::Every) else {
            return without(blanked, &self.steps, arena);
        };
        map_at(blanked, to_parent, arena, &mut |parent| match parent {
            // An item leaves a null behind, so that later items keep their indexes.
            Value::Array(items) => {
                let kept = items.iter().rposition(|item| !item.is_null()).map_or(0, |last| last + 1);
                Value::Array(&items[..kept])
            }
            _ => without(parent, std::slice::from_ref(last), arena),
        })
    }

    /// `args` without the nulls at this path.
    pub fn drop_nulls_from<'a>(&self, args: Value<'a>, arena: &'a Bump) -> Value<'a> {
        let Some((last, to_parent)) = self.steps.split_last() else { return args };
        let is_named = |key: &[u8]| *last == Step::Every || last.is_key(key);
        map_at(args, to_parent, arena, &mut |parent| match parts_of(parent, arena).unwrap_or(parent) {
            Value::Object(members) => {
                let kept = members.iter().copied().filter(|(key, child)| !(child.is_null() && is_named(key)));
                Value::Object(arena.alloc_slice_copy(&Vec::from_iter(kept)))
            }
            _ => parent,
        })
    }

    /// Whether `args` has a value at this path.
    pub fn is_in<'a>(&self, args: Value<'a>, arena: &'a Bump) -> bool {
        let mut is_found = false;
        map_at(args, &self.steps, arena, &mut |value| {
            is_found = true;
            value
        });
        is_found
    }
}

fn map_beneath<'a>(value: Value<'a>, arena: &'a Bump, change: &mut dyn FnMut(Value<'a>) -> Value<'a>) -> Value<'a> {
    match value {
        Value::String(_) | Value::Number(_) => change(value),
        _ => map_at(value, &[Step::Every], arena, &mut |child| map_beneath(child, arena, change)),
    }
}

fn map_at<'a>(
    value: Value<'a>,
    steps: &[Step],
    arena: &'a Bump,
    change: &mut dyn FnMut(Value<'a>) -> Value<'a>,
) -> Value<'a> {
    let Some((step, rest)) = steps.split_first() else {
        return change(value);
    };
    let mut follow = |is_named: bool, child: Value<'a>| {
        if is_named || *step == Step::Every { map_at(child, rest, arena, change) } else { child }
    };
    match parts_of(value, arena).unwrap_or(value).opened(arena) {
        Value::Object(members) => {
            let members = members.iter().map(|&(key, child)| (key, follow(step.is_key(key), child)));
            Value::Object(arena.alloc_slice_fill_iter(members))
        }
        Value::Array(items) => {
            let is_meant = |at: usize, item| {
                *step == Step::Index(at) || parameter_name(item).is_some_and(|name| step.is_key(name))
            };
            let items = items.iter().enumerate().map(|(at, &child)| follow(is_meant(at, child), child));
            Value::Array(arena.alloc_slice_fill_iter(items))
        }
        _ => value,
    }
}

/// Extends a path by a member. The path of all the arguments is empty here.
pub fn push_member(path: &mut String, key: &[u8]) {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    if key.first().is_some_and(|first| !first.is_ascii_digit()) && key.iter().all(is_word) {
        path.push('.');
        path.push_str(&String::from_utf8_lossy(key));
    } else {
        let mut quoted = Vec::new();
        write_str(&mut quoted, key);
        push_index(path, &String::from_utf8_lossy(&quoted));
    }
}

/// Extends a path by `[index]`.
pub fn push_index(path: &mut String, index: &str) {
    path.extend([if path.is_empty() { ".[" } else { "[" }, index, "]"]);
}
