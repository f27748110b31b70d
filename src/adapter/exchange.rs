//! What a model span says of calls: those that its reply asks for, and those that its prompt lists.
//!
//! What may have been hidden, cut or dropped is never taken as known: such a prompt is not whole,
//! and such a list of tools shows no tool to be invented.

use super::kinds::{kind_by_call_id, kind_by_name, kind_in, read_kind};
use super::messages::{MentionedCall, last_turn};
use super::{Definition, Filtered, Reading};
use crate::filter::{Embedded, decode_embedded, mentions};
use crate::json::{Text, Value};
use crate::row::{Request, RequestKind};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// A call that a reply asks for.
#[derive(Clone, Copy)]
pub struct Asked<'a> {
    pub request: Request<'a>,
    /// Null if the reply does not show them.
    pub args: Value<'a>,
    /// The arguments that the call's own span leaves out, if the reply shows them.
    pub omitted_args: Value<'a>,
    /// The reply shows that it has no arguments, for which some producers record nothing on its span.
    pub has_no_args: bool,
}

/// A model's reply.
pub struct Reply<'a> {
    pub asked: &'a [Asked<'a>],
    /// Whether `asked` is known to be all that it asks for.
    pub is_known: bool,
    /// It ended for tool use, and what it asks for is not known.
    pub awaits_tools: bool,
}

/// The calls of the current user turn that a prompt lists.
#[derive(Default)]
pub struct History<'a> {
    pub calls: &'a [Request<'a>],
    /// Whether these are known to be all the calls of the turn so far.
    pub is_whole: bool,
    /// On a conversation's first turn, a digest of what the user said.
    pub opening: Option<u16>,
}

/// Reads prompts apart from their spans.
#[derive(Clone, Copy)]
pub struct PromptReader {
    pub(super) refusals: &'static [Vec<u8>],
}

impl PromptReader {
    /// The history in messages, unless they are hidden or cut.
    pub fn history<'a>(self, messages: Value<'a>, arena: &'a Bump) -> Option<History<'a>> {
        let turn = last_turn(messages, self.refusals, arena)?;
        let calls = arena.alloc_slice_fill_iter(turn.calls.iter().map(|call| call.request));
        Some(History {
            calls,
            is_whole: turn.has_opening,
            opening: turn.first_words.map(|words| digest(words, 0) as u16),
        })
    }
}

impl<'a> Reading<'_, 'a> {
    /// The reply of a model span.
    pub fn reply(&self) -> Filtered<'static, Reply<'a>> {
        let arena = self.run.arena;
        let mut asked = ArenaVec::new_in(arena);
        self.each_requested(|call| {
            let request = Request {
                name: call.get("name").or(call).label(arena),
                call_id: call.get("call_id").label(arena),
                kind: read_kind(call.get("kind").label(arena)),
            };
            asked.push(Asked {
                request,
                args: call.get("args"),
                omitted_args: call.get("omitted_args"),
                has_no_args: is_empty(call.get("args")),
            });
        })?;
        let mut is_known = !asked.is_empty();
        if !is_known && let Some(turn) = self.find_map(Definition::Reply, |reply| last_turn(reply, &[], arena))? {
            // The user's own filter decides what is asked for, but a reply with calls in it closes no turn.
            let is_overruled = self.is_users_own(Definition::Requested);
            is_known = !is_overruled || turn.calls.is_empty();
            if !is_overruled {
                for MentionedCall { request, args } in turn.calls {
                    let omitted_args = self.value_of(Definition::OmittedArgs, args)?;
                    asked.push(Asked { request, args, omitted_args, has_no_args: is_empty(args) });
                }
            }
        }
        asked.retain(|call| !call.request.name.is_empty() || !call.request.call_id.is_empty());
        if !asked.is_empty() {
            self.find_kinds(&mut asked)?;
        }
        // Where replies are the only record of calls, one that is not known may hide any.
        let may_hide_calls = !is_known && self.holds(Definition::RequestsAreCalls)?;
        let awaits_tools = asked.is_empty() && (may_hide_calls || self.holds(Definition::AwaitsTools)?);
        Ok(Reply { asked: asked.into_bump_slice(), is_known: is_known && !awaits_tools, awaits_tools })
    }

    /// The prompt of a model span, if it is one text that nothing has decoded.
    pub fn prompt_text(&self) -> Filtered<'static, Option<Text<'a>>> {
        Ok(match self.find_map(Definition::Prompt, Some)? {
            Some(Value::String(text)) => Some(text),
            _ => None,
        })
    }

    /// The history in the prompt of a model span.
    pub fn history(&self) -> Filtered<'static, History<'a>> {
        let has_lost_attributes = self.run.span.dropped_attributes > 0;
        let history = self.find_map(Definition::Prompt, |messages| match messages {
            // The user's last message may be among them, and the calls before it would pass for this turn's.
            Value::Object(_) if has_lost_attributes => None,
            _ => self.adapter.prompt_reader.history(messages, self.run.arena),
        })?;
        let Some(History { calls, is_whole, opening }) = history else {
            return Ok(History::default());
        };
        let may_omit_calls = has_lost_attributes
            || self.holds(Definition::IsPartialPrompt)?
            || calls.is_empty() && self.holds(Definition::CallsInText)?;
        Ok(History { calls, is_whole: is_whole && !may_omit_calls, opening })
    }

    /// The calls of the last turn that an agent's span lists.
    pub fn transcript(&self) -> Filtered<'static, &'a [Request<'a>]> {
        let arena = self.run.arena;
        let history =
            self.find_map(Definition::Transcript, |messages| self.adapter.prompt_reader.history(messages, arena))?;
        // Some put all steps in one message, where every call looks as if the provider had answered it.
        let is_trusted = |kind: &RequestKind| *kind != RequestKind::Provider;
        let calls = history.unwrap_or_default().calls.iter();
        Ok(arena.alloc_slice_fill_iter(calls.map(|call| Request { kind: call.kind.filter(is_trusted), ..*call })))
    }

    /// The calls of the last turn in the messages that a span was given.
    pub fn earlier_calls(&self) -> Filtered<'static, &'a [Request<'a>]> {
        let read = |messages| self.adapter.prompt_reader.history(messages, self.run.arena);
        Ok(self.find_map(Definition::EarlierMessages, read)?.unwrap_or_default().calls)
    }

    fn find_kinds(&self, asked: &mut [Asked<'a>]) -> Filtered<'static, ()> {
        let stated = self.value(Definition::RequestKinds)?;
        let offered =
            if self.run.span.dropped_attributes == 0 { self.value(Definition::Offered)? } else { Value::Null };
        for Asked { request, .. } in asked.iter_mut().filter(|call| call.request.kind.is_none()) {
            request.kind = kind_in(stated, request.name, self.run.arena).or_else(|| kind_by_call_id(request.call_id));
            if request.kind.is_none() && self.is_invented(request.name, offered) {
                request.kind = Some(RequestKind::Refused);
            }
        }
        Ok(())
    }

    /// Whether the tools that were offered are all known, and none of them has this name.
    fn is_invented(&self, name: &[u8], offered: Value<'a>) -> bool {
        let arena = self.run.arena;
        if offered.is_null() || name.is_empty() || has_string(offered, name) || kind_by_name(name).is_some() {
            return false;
        }
        let decoded = |value| match decode_embedded(value, arena) {
            Embedded::Value(whole @ (Value::Array([_, ..]) | Value::Object([_, ..]))) => Some(whole),
            _ => None,
        };
        let is_other_tool = |tool: Value<'a>| {
            // An entry of another type, such as a namespace or a server, may stand for any tools.
            let is_one_tool = matches!(tool.get("type").label(arena), b"" | b"function" | b"custom");
            is_one_tool && mentions(tool, b"name", arena) && !has_respelling(tool, name)
        };
        match decoded(offered) {
            Some(Value::Array(tools)) => tools.iter().all(|tool| decoded(*tool).is_some_and(is_other_tool)),
            _ => false,
        }
    }
}

/// A digest of the texts in a value. Rows keep 16 bits of it: enough to tell two messages apart, and too few to
/// confirm a guess.
fn digest(value: Value, seed: u64) -> u64 {
    match value {
        Value::String(text) => xxhash_rust::xxh3::xxh3_64_with_seed(text.raw(), seed),
        Value::Array(items) => items.iter().fold(seed, |seed, item| digest(*item, seed)),
        Value::Object(members) => members.iter().fold(seed, |seed, (_, inner)| digest(*inner, seed)),
        _ => seed,
    }
}

fn is_empty(args: Value) -> bool {
    match args {
        Value::Object(members) => members.is_empty(),
        Value::String(text) => text.raw() == b"{}",
        _ => false,
    }
}

/// Whether `value` holds `name` as a string, but for case and punctuation: `Read File` is offered as `read_file`.
fn has_respelling(value: Value, name: &[u8]) -> bool {
    fn letters(text: &[u8]) -> impl Iterator<Item = u8> {
        text.iter().filter(|byte| !b" _-.".contains(byte)).map(u8::to_ascii_lowercase)
    }
    match value {
        Value::String(text) => letters(&text.to_bytes()).eq(letters(name)) || has_string(value, name),
        Value::Array(items) => items.iter().any(|item| has_respelling(*item, name)),
        Value::Object(members) => members.iter().any(|(_, inner)| has_respelling(*inner, name)),
        _ => false,
    }
}

/// Whether `value` holds `text` as a string, or between quotes in a string of JSON that it does not decode.
fn has_string(value: Value, text: &[u8]) -> bool {
    match value {
        Value::String(string) => {
            let raw = string.raw();
            let is_quoted =
                |at: usize| raw[..at].ends_with(b"\"") && matches!(raw[at + text.len()..], [b'"' | b'\\', ..]);
            raw == text
                || memchr::memmem::find_iter(raw, text).any(is_quoted)
                || !text.is_ascii() && *string.to_bytes() == *text
        }
        Value::Array(items) => items.iter().any(|item| has_string(*item, text)),
        Value::Object(members) => members.iter().any(|(_, inner)| has_string(*inner, text)),
        _ => false,
    }
}
