//! The calls that a list of chat messages tells of, in any of the usual dialects.
//!
//! Prompts are most of a dump's bytes, so this is native code, and no message's text is unescaped.
//! The dialects are those of the GenAI conventions, OpenAI's two APIs, Anthropic, Gemini, Bedrock, the
//! Vercel AI SDK, LangChain and Haystack. They differ in spelling alone, so one walk reads them all.
//! It never looks for messages inside arguments or results, which may hold anything.

use crate::filter::decode_embedded;
use crate::json::Value;
use crate::row::{Request, RequestKind};
use bumpalo::Bump;
use bumpalo::collections::Vec as ArenaVec;

/// Envelopes around a message, or around a refusal, that are opened.
const DEEPEST: usize = 8;

/// The calls since the user last spoke.
pub struct Turn<'a> {
    pub calls: ArenaVec<'a, MentionedCall<'a>>,
    /// Whether a message of the user opens the turn. Without one, earlier calls may have been cut.
    pub has_opening: bool,
    /// What the user said, if nothing had been answered before it.
    pub first_words: Option<Value<'a>>,
}

/// A call in a message.
#[derive(Clone, Copy)]
pub struct MentionedCall<'a> {
    pub request: Request<'a>,
    /// Null if they were not recorded.
    pub args: Value<'a>,
}

/// Reads messages, given as a value or as JSON text. Hidden or cut ones give `None`.
/// An answer that opens with one of `refusals` marks its call as refused.
pub fn last_turn<'a>(messages: Value<'a>, refusals: &[Vec<u8>], arena: &'a Bump) -> Option<Turn<'a>> {
    let turn = Turn { calls: ArenaVec::new_in(arena), has_opening: false, first_words: None };
    let mut walk =
        Walk { turn, lone_answers: ArenaVec::new_in(arena), has_message: false, is_answered: false, refusals, arena };
    walk.envelope(decode_embedded(messages, arena).or(Value::Null), DEEPEST);
    // Where the provider keeps the history, a prompt holds only the answers to the last calls.
    if walk.turn.calls.is_empty() && !walk.lone_answers.is_empty() {
        return Some(Turn { calls: walk.lone_answers, has_opening: false, first_words: None });
    }
    walk.has_message.then_some(walk.turn)
}

/// The members of a message or of one of its parts, whatever the dialect calls them.
#[derive(Default)]
struct Members<'a> {
    role: &'a [u8],
    kind: &'a [u8],
    id: Value<'a>,
    call_id: Value<'a>,
    name: Value<'a>,
    args: Value<'a>,
    content: Value<'a>,
    parts: Value<'a>,
    tool_calls: Value<'a>,
    /// Calls whose arguments are no JSON, which LangChain does not run.
    invalid_calls: Value<'a>,
    result: Value<'a>,
    /// The call or the answer, where the part is only a wrapper.
    wrapped_call: Value<'a>,
    wrapped_answer: Value<'a>,
    /// The message or the messages, where this is only an envelope.
    enclosed: Value<'a>,
    is_run_by_provider: bool,
}

impl<'a> Members<'a> {
    fn of(object: Value<'a>, arena: &'a Bump) -> Self {
        let mut members = Self::default();
        for &(key, value) in object.members().iter().filter(|(_, value)| !value.is_null()) {
            match key {
                b"role" => members.role = value.label(arena),
                b"type" => members.kind = value.label(arena),
                b"id" => members.id = value,
                b"call_id" | b"tool_call_id" | b"toolCallId" | b"tool_use_id" | b"toolUseId" => members.call_id = value,
                b"name" | b"toolName" | b"tool_name" => members.name = value,
                b"arguments" | b"args" => members.args = value,
                b"content" => members.content = value,
                b"parts" | b"contents" => members.parts = value,
                b"tool_calls" => members.tool_calls = value,
                b"invalid_tool_calls" => members.invalid_calls = value,
                b"response" | b"result" => members.result = value,
                b"input" => (members.args, members.enclosed) = (value, value),
                b"output" => (members.result, members.enclosed) = (value, value),
                b"function" | b"function_call" | b"functionCall" | b"toolUse" | b"tool_call" => {
                    members.wrapped_call = value;
                }
                b"function_response" | b"functionResponse" | b"toolResult" | b"tool_call_result" => {
                    members.wrapped_answer = value;
                }
                b"message" | b"messages" | b"choices" | b"candidates" | b"generations" | b"replies" | b"kwargs"
                | b"outputs" | b"data" => members.enclosed = value,
                b"builtin" | b"providerExecuted" => members.is_run_by_provider = value.is_truthy(),
                _ => {}
            }
        }
        members
    }

    fn speaker(&self) -> Option<Speaker> {
        match (self.role, self.kind) {
            (b"user" | b"human", _) | (b"", b"human") => Some(Speaker::User),
            (b"tool" | b"function", _) | (b"", b"tool") => Some(Speaker::Tool),
            ([_, ..], _) | (b"", b"ai" | b"AIMessageChunk" | b"system") => Some(Speaker::Other),
            _ => None,
        }
    }

    fn meaning(&self) -> Meaning {
        match self.kind {
            b"tool_call" | b"tool-call" | b"tool_use" | b"function_call" | b"custom_tool_call" => Meaning::Call,
            b"server_tool_call"
            | b"server_tool_use"
            | b"mcp_tool_use"
            | b"mcp_call"
            | b"web_search_call"
            | b"file_search_call"
            | b"code_interpreter_call"
            | b"image_generation_call" => Meaning::ProviderCall,
            b"tool_call_response"
            | b"tool-result"
            | b"tool_result"
            | b"function_call_output"
            | b"custom_tool_call_output" => Meaning::Answer,
            _ if !self.wrapped_call.is_null() => Meaning::Call,
            _ if !self.wrapped_answer.is_null() => Meaning::Answer,
            _ => Meaning::Content,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Speaker {
    User,
    Tool,
    Other,
}

/// What a part of a message is.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Call,
    ProviderCall,
    Answer,
    Content,
}

struct Walk<'w, 'a> {
    turn: Turn<'a>,
    /// Answers in the turn whose call is not in it.
    lone_answers: ArenaVec<'a, MentionedCall<'a>>,
    has_message: bool,
    /// Whether anyone else has spoken since the user first did.
    is_answered: bool,
    refusals: &'w [Vec<u8>],
    arena: &'a Bump,
}

/// The items of a list, which `unflatten` gives as an object with numbers for keys.
fn listed(list: Value) -> impl Iterator<Item = Value> {
    let numbered = list.members().iter().take_while(|(key, _)| key.first().is_some_and(u8::is_ascii_digit));
    list.items().iter().copied().chain(numbered.map(|(_, item)| *item))
}

impl<'a> Walk<'_, 'a> {
    /// Reads a message, or whatever holds messages.
    fn envelope(&mut self, value: Value<'a>, depth: usize) {
        let Some(depth) = depth.checked_sub(1) else {
            return;
        };
        listed(value).for_each(|item| self.envelope(item, depth));
        let Value::Object(_) = value else { return };
        let members = Members::of(value, self.arena);
        let is_envelope = matches!(members.enclosed, Value::Object(_)) && members.content.is_null();
        match members.speaker() {
            Some(speaker) if !is_envelope => self.message(speaker, &members),
            // OpenAI's Responses API lists calls and answers beside the messages.
            None if members.meaning() != Meaning::Content => {
                self.has_message = true;
                self.part(&members, self.turn.calls.len());
            }
            _ if let inner @ (Value::Array(_) | Value::Object(_)) =
                members.enclosed.or(members.parts).or(members.content) =>
            {
                self.envelope(inner, depth);
            }
            _ => {}
        }
    }

    fn message(&mut self, speaker: Speaker, message: &Members<'a>) {
        self.has_message = true;
        let start = self.turn.calls.len();
        let mut has_answer = false;
        for part in listed(message.parts.or(message.content)) {
            let part = Members::of(part, self.arena);
            has_answer |= part.meaning() == Meaning::Answer;
            self.part(&part, start);
        }
        let in_parts = self.turn.calls.len();
        for call in listed(message.tool_calls) {
            let call = self.call(&Members::of(call, self.arena));
            // LangChain keeps the provider's own spelling of each call in the content too.
            let repeats = |earlier: &MentionedCall| earlier.request.call_id == call.request.call_id;
            if !self.turn.calls[start..in_parts].iter().any(repeats) {
                self.turn.calls.push(call);
            }
        }
        for call in listed(message.invalid_calls) {
            let mut call = self.call(&Members::of(call, self.arena));
            call.request.kind = Some(RequestKind::Refused);
            self.turn.calls.push(call);
        }
        match speaker {
            _ if has_answer => {}
            Speaker::Tool => self.answer(message, start),
            Speaker::User if !message.call_id.is_null() => self.answer(message, start),
            Speaker::User => {
                self.turn.calls.clear();
                self.lone_answers.clear();
                self.turn.has_opening = true;
                self.turn.first_words = (!self.is_answered).then(|| message.parts.or(message.content));
            }
            Speaker::Other => self.is_answered |= self.turn.has_opening,
        }
    }

    /// `start` is where the calls of the part's own message start.
    fn part(&mut self, part: &Members<'a>, start: usize) {
        match part.meaning() {
            Meaning::Call | Meaning::ProviderCall => {
                let call = self.call(part);
                self.turn.calls.push(call);
            }
            Meaning::Answer if part.wrapped_answer.is_null() => self.answer(part, start),
            Meaning::Answer => self.answer(&Members::of(part.wrapped_answer, self.arena), start),
            Meaning::Content => {}
        }
    }

    fn call(&self, part: &Members<'a>) -> MentionedCall<'a> {
        let mut id = part.call_id.or(part.id);
        let (mut name, mut args, mut wrapped) = (part.name, part.args, part.wrapped_call);
        while let Value::Object(_) = wrapped {
            let inner = Members::of(wrapped, self.arena);
            id = id.or(inner.call_id).or(inner.id);
            name = inner.name.or(name);
            args = inner.args.or(args);
            wrapped = inner.wrapped_call;
        }
        let is_providers = part.meaning() == Meaning::ProviderCall;
        let request = Request {
            name: if is_providers && name.is_null() { part.kind } else { name.label(self.arena) },
            call_id: id.label(self.arena),
            kind: (is_providers || part.is_run_by_provider).then_some(RequestKind::Provider),
        };
        MentionedCall { request, args }
    }

    fn answer(&mut self, answer: &Members<'a>, start: usize) {
        let (call_id, name) = (answer.call_id.or(answer.id).label(self.arena), answer.name.label(self.arena));
        let is_refusal = self.is_refusal(answer.result.or(answer.content), DEEPEST / 2);
        let is_its_call = |call: &MentionedCall| match call_id {
            [] => call.request.name == name,
            _ => call.request.call_id == call_id,
        };
        match self.turn.calls.iter().rposition(is_its_call) {
            // No tool of the agent's can have run between two parts of one message.
            Some(at) if at >= start => self.turn.calls[at].request.kind = Some(RequestKind::Provider),
            Some(at) if is_refusal => self.turn.calls[at].request.kind = Some(RequestKind::Refused),
            None if !call_id.is_empty() => {
                let request = Request { name, call_id, kind: is_refusal.then_some(RequestKind::Refused) };
                self.lone_answers.push(MentionedCall { request, args: Value::Null });
            }
            _ => {}
        }
    }

    fn is_refusal(&self, answer: Value<'a>, depth: usize) -> bool {
        let is_inside = |inner: Value<'a>| depth > 0 && self.is_refusal(inner, depth - 1);
        match answer {
            Value::String(text) => self.refusals.iter().any(|opening| opens_with(text.raw(), opening)),
            Value::Array([first, ..]) => is_inside(*first),
            Value::Object(members) => members.iter().any(|(_, inner)| is_inside(*inner)),
            _ => false,
        }
    }
}

/// Whether `text` starts with `opening`, in which one `*` stands for any text.
fn opens_with(text: &[u8], opening: &[u8]) -> bool {
    let same = text.iter().zip(opening).take_while(|(own, its)| own == its && **its != b'*').count();
    match &opening[same..] {
        [] => true,
        [b'*', rest @ ..] => memchr::memmem::find(&text[same..], rest).is_some(),
        _ => false,
    }
}
