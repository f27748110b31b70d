//! The rules under which arguments are hashed. Hashes made under different rules never compare.

use crate::error::{Error, Result};
use crate::filter::{Definitions, Fault, Filter, Input, Run, Step, parse_path};
use crate::json::{Canon, Value};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

/// The `rules` of a row.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    #[serde(skip_serializing_if = "is_default")]
    pub canon: Canon,
    /// Each is `[TOOL:]PATH`.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub normalize: Option<String>,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Rules, ready to apply.
pub struct Hasher {
    pub rules: Rules,
    /// The rules as JSON, or nothing for the default rules.
    pub json: String,
    ignored: Vec<(Option<String>, Vec<Step>)>,
    normalize: Option<Filter>,
}

impl Hasher {
    /// Checks and compiles rules.
    pub fn new(mut rules: Rules) -> Result<Arc<Self>> {
        rules.ignore.sort();
        rules.ignore.dedup();
        let compile = |code: &String| Definitions::with_name_variable().compile("--normalize", code, Input::Value);
        Ok(Arc::new(Self {
            json: if is_default(&rules) { String::new() } else { serde_json::to_string(&rules).map_err(Error::new)? },
            ignored: rules.ignore.iter().map(|rule| parse_ignore(rule)).collect::<Result<_>>()?,
            normalize: rules.normalize.as_ref().map(compile).transpose()?,
            rules,
        }))
    }

    /// The hasher that drops and rewrites nothing.
    pub fn in_form(canon: Canon) -> Arc<Self> {
        Self::new(Rules { canon, ..Rules::default() }).expect("there is no rule to compile")
    }

    /// The rules, for a message.
    pub fn describe(&self) -> &str {
        if self.json.is_empty() { "the default rules" } else { &self.json }
    }

    /// What `ignore` drops: each path, with its tool unless it is for all. The order is that of `rules.ignore`.
    pub fn ignored(&self) -> impl Iterator<Item = (Option<&str>, &[Step])> {
        self.ignored.iter().map(|(tool, path)| (tool.as_deref(), path.as_slice()))
    }

    /// The paths that are dropped from the arguments of one tool.
    pub fn dropped_from(&self, name: &str) -> impl Iterator<Item = &[Step]> {
        self.ignored().filter(move |(tool, _)| tool.is_none_or(|tool| tool == name)).map(|(_, path)| path)
    }

    /// The arguments as they are hashed.
    pub(super) fn prepare<'a>(&self, name: &'a [u8], mut args: Value<'a>, arena: &'a Bump) -> Result<Value<'a>, Fault> {
        for (tool, path) in &self.ignored {
            if tool.as_ref().is_none_or(|tool| tool.as_bytes() == name) {
                args = without(args, path, arena);
            }
        }
        match &self.normalize {
            // A filter with no output would make all calls alike, which is a false pass.
            Some(filter) => match filter.value(&Run { name: Value::text(name), ..Run::on_value(args, arena) })? {
                Value::Null => Err(Fault("gives null or nothing")),
                normalized => Ok(normalized),
            },
            None => Ok(args),
        }
    }
}

fn parse_ignore(rule: &str) -> Result<(Option<String>, Vec<Step>)> {
    let (tool, path) = match rule.find(":.") {
        Some(colon) if !rule.starts_with('.') => (Some(rule[..colon].to_owned()), &rule[colon + 1..]),
        _ => (None, rule),
    };
    let advice = "expected [TOOL:]PATH, such as .request_id, search:.page, .items[].id or '.[\"x-trace\"]'";
    let steps = if path == "." { Some(Vec::new()) } else { parse_path(path) };
    Ok((tool, steps.ok_or_else(|| Error::at(format!("--ignore {rule}"), advice))?))
}

/// Whether dropping `path` moves later items of a list up. No rule of a rules file does that, so none can stand in.
pub fn shifts_items(path: &[Step]) -> bool {
    matches!(path.last(), Some(Step::Index(_)))
}

/// `value` without what `path` leads to. A path that leads nowhere changes nothing, and `.` leaves `{}`.
pub fn without<'a>(value: Value<'a>, path: &[Step], arena: &'a Bump) -> Value<'a> {
    let Some((step, rest)) = path.split_first() else {
        return Value::Object(&[]);
    };
    let keep = |is_on_path: bool, child: Value<'a>| match is_on_path || *step == Step::Every {
        true => (!rest.is_empty()).then(|| without(child, rest, arena)),
        false => Some(child),
    };
    match value.opened(arena) {
        Value::Object(members) => {
            let kept = members.iter().filter_map(|&(key, child)| Some((key, keep(step.is_key(key), child)?)));
            Value::Object(ArenaVec::from_iter_in(kept, arena).into_bump_slice())
        }
        Value::Array(items) => {
            let kept = items.iter().enumerate().filter_map(|(index, &child)| keep(*step == Step::Index(index), child));
            Value::Array(ArenaVec::from_iter_in(kept, arena).into_bump_slice())
        }
        _ => value,
    }
}
