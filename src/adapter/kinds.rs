//! Requests that are due no span, told by the name of their tool or by their id.

use super::Definition;
use crate::filter::{Definitions, Input, Run};
use crate::json::Value;
use crate::row::RequestKind;
use bumpalo::Bump;
use std::borrow::Cow;
use std::sync::LazyLock;

/// A name, or the start of one followed by `*`, and what a request for it is.
type Pattern<Text> = (Text, RequestKind);

const PSEUDO_TOOLS_JQ: &str = include_str!("builtin/pseudo-tools.jq");

static PSEUDO_TOOLS: LazyLock<Vec<Pattern<Vec<u8>>>> =
    LazyLock::new(|| built_in(Definition::RequestKinds.name()).unwrap_or_default());
static TOOLS_WITH_SPANS: LazyLock<Vec<Pattern<Vec<u8>>>> = LazyLock::new(|| built_in("with_spans").unwrap_or_default());
static CALL_IDS: LazyLock<Vec<Pattern<Vec<u8>>>> = LazyLock::new(|| built_in("kinds_by_call_id").unwrap_or_default());

/// The patterns of a built-in list. A test checks that it compiles.
fn built_in(list: &'static str) -> Option<Vec<Pattern<Vec<u8>>>> {
    let definitions = Definitions::default().with_builtin("pseudo-tools", PSEUDO_TOOLS_JQ).ok()?;
    let filter = definitions.get(list, Input::Value)?;
    let arena = Bump::new();
    let lists = filter.value(&Run::on_value(Value::Null, &arena)).ok()?;
    Some(patterns(lists, &arena).map(|(pattern, kind)| (pattern.to_vec(), kind)).collect())
}

/// The patterns in a value of `request_kinds`.
fn patterns<'a>(lists: Value<'a>, arena: &'a Bump) -> impl Iterator<Item = Pattern<&'a [u8]>> {
    let known = lists.members().iter().filter_map(|&(kind, names)| Some((names, read_kind(kind)?)));
    known.flat_map(move |(names, kind)| names.items().iter().map(move |name| (name.label(arena), kind)))
}

pub(super) fn read_kind(word: &[u8]) -> Option<RequestKind> {
    str::from_utf8(word).ok()?.parse().ok()
}

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        // This saves most calls of `memcmp`.
        [first, _, ..] if name.first() != Some(first) => false,
        [start @ .., b'*'] => name.starts_with(start),
        _ => name == pattern,
    }
}

/// What a request for this tool is by `lists`, a value of `request_kinds`.
pub(super) fn kind_in<'a>(lists: Value<'a>, name: &[u8], arena: &'a Bump) -> Option<RequestKind> {
    patterns(lists, arena).find(|(pattern, _)| matches(pattern, name)).map(|(_, kind)| kind)
}

/// What a request for this tool is, if its name alone says so: structured output, a hand-off or a hosted tool.
pub fn kind_by_name(name: &(impl AsRef<[u8]> + ?Sized)) -> Option<RequestKind> {
    let has_name = |(pattern, _): &&Pattern<Vec<u8>>| matches(pattern, name.as_ref());
    let (_, kind) = PSEUDO_TOOLS.iter().find(has_name)?;
    TOOLS_WITH_SPANS.iter().find(has_name).is_none().then_some(*kind)
}

/// What a request is, if its id alone says so.
pub(super) fn kind_by_call_id(id: &[u8]) -> Option<RequestKind> {
    CALL_IDS.iter().find(|(pattern, _)| matches(pattern, id)).map(|(_, kind)| *kind)
}

/// The agent that a hand-off of this name goes to. A request and its span may spell the rest differently.
pub fn handoff_target(name: &[u8]) -> Option<&[u8]> {
    let mut handoffs = PSEUDO_TOOLS.iter().filter(|(_, kind)| *kind == RequestKind::Handoff);
    handoffs.find_map(|(pattern, _)| name.strip_prefix(pattern.strip_suffix(b"*")?))
}

/// The name that the model used for a call. OpenInference names a hand-off's span after the agent instead.
pub fn requested_name(name: &str) -> Cow<'_, str> {
    let Some(agent) = name.strip_prefix("handoff to ") else { return name.into() };
    let agent = agent.replace(|letter: char| !letter.is_alphanumeric(), "_").to_ascii_lowercase();
    format!("transfer_to_{agent}").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_match_whole_or_by_their_start() {
        assert_eq!(kind_by_name("final_result_Invoice"), Some(RequestKind::Output));
        assert_eq!(kind_by_name("transfer_to_billing"), Some(RequestKind::Handoff));
        assert_eq!(kind_by_name("web_search_call"), Some(RequestKind::Provider));
        assert_eq!(kind_by_name("transfer_to_agent"), None);
        assert_eq!(kind_by_name("json_lint"), None);
        assert_eq!(kind_by_call_id(b"srvtoolu_01"), Some(RequestKind::Provider));
        assert_eq!(handoff_target(b"handoff to billing"), Some(&b"billing"[..]));
        assert_eq!(handoff_target(b"final_result_billing"), None);
    }
}
