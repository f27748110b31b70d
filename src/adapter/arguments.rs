//! A call's bodies: decoded, unwrapped, and never mistaken for known when they are not.

use super::{Definition, Filtered, Reading, repr};
use crate::filter::{Embedded, Fault, decode_body};
use crate::json::{self, Canon, Value};
use crate::row::ArgsState;
use bumpalo::Bump;

/// Whether a call's arguments were written, or why not.
pub type Arguments = Result<(), ArgsState>;

impl<'a> Reading<'_, 'a> {
    /// Appends the arguments to `out` as JSON and returns them, if they are known. With `canon`, they get that form.
    pub fn write_args(
        &self,
        out: &mut Vec<u8>,
        canon: Option<Canon>,
    ) -> Filtered<'static, Result<Value<'a>, ArgsState>> {
        self.write_decoded_args(out, canon, self.label(Definition::ArgsState)?, || self.value(Definition::Args))
    }

    /// The same for arguments that are not the span's. A `state` overrules them.
    #[inline]
    pub fn write_given_args(
        &self,
        out: &mut Vec<u8>,
        state: &[u8],
        args: impl FnOnce() -> Filtered<'static, Value<'a>>,
    ) -> Filtered<'static, Arguments> {
        Ok(self.write_decoded_args(out, None, state, args)?.map(drop))
    }

    #[inline]
    fn write_decoded_args(
        &self,
        out: &mut Vec<u8>,
        canon: Option<Canon>,
        state: &[u8],
        args: impl FnOnce() -> Filtered<'static, Value<'a>>,
    ) -> Filtered<'static, Result<Value<'a>, ArgsState>> {
        if !state.is_empty() {
            let fault = Definition::ArgsState.failed(Fault("gives none of absent, redacted and unparsed"));
            return String::from_utf8_lossy(state).parse().map(Err).map_err(|_| fault);
        }
        let captured = args()?;
        Ok(match self.unwrapped(captured, Definition::UnwrapArgs, decode_args)? {
            Embedded::Value(Value::Null) => Err(ArgsState::Absent),
            Embedded::Value(Value::String(text)) if text.raw().is_empty() => Err(ArgsState::Absent),
            Embedded::Value(args) => self.write_in_form(out, args, canon).map(|()| args),
            Embedded::Broken if self.is_placeholder(captured) => Err(ArgsState::Redacted),
            Embedded::Broken => Err(ArgsState::Unparsed),
        })
    }

    /// Appends the result to `out` as JSON, and tells whether there was one.
    pub fn write_result(&self, out: &mut Vec<u8>) -> Filtered<'static, bool> {
        self.write_given_result(out, self.value(Definition::Result)?)
    }

    /// The same for a result that is not the span's.
    pub fn write_given_result(&self, out: &mut Vec<u8>, captured: Value<'a>) -> Filtered<'static, bool> {
        // Results are free text more often than not, so one that opens like JSON is kept as it is.
        let result = self.unwrapped(captured, Definition::UnwrapResult, decode_body)?.or(captured);
        Ok(!result.is_null() && self.write_body(out, result).is_ok())
    }

    /// Appends a body that JSON holds exactly and that has no placeholder in it.
    pub fn write_body(&self, out: &mut Vec<u8>, body: Value) -> Arguments {
        self.write_in_form(out, body, None)
    }

    fn write_in_form(&self, out: &mut Vec<u8>, body: Value, canon: Option<Canon>) -> Arguments {
        let start = out.len();
        let written = match canon {
            Some(canon) => json::write_canonical(out, body, canon, self.run.arena),
            None => json::write_value(out, body),
        };
        let outcome = match written {
            Err(_) => Err(ArgsState::Unparsed),
            Ok(()) if self.adapter.placeholders.is_match(&out[start..]) => Err(ArgsState::Redacted),
            Ok(()) => Ok(()),
        };
        outcome.inspect_err(|_| out.truncate(start))
    }

    /// Whether text starts with a placeholder, such as `[REDACTED]`, that only looks like cut JSON.
    fn is_placeholder(&self, text: Value<'a>) -> bool {
        self.adapter.placeholders.find(text.label(self.run.arena)).is_some_and(|found| found.start() == 0)
    }

    fn unwrapped(
        &self,
        captured: Value<'a>,
        unwrap: Definition,
        decode: fn(Value<'a>, &'a Bump) -> Embedded<'a>,
    ) -> Filtered<'static, Embedded<'a>> {
        Ok(match decode(captured, self.run.arena) {
            Embedded::Value(wrapper @ Value::Object(_)) if self.may_have(unwrap) => {
                decode(self.value_of(unwrap, wrapper)?, self.run.arena)
            }
            decoded => decoded,
        })
    }
}

/// Decodes arguments that are JSON or a Python repr. A result that is a repr stays text, as it was
/// when its fingerprint was stored.
fn decode_args<'a>(captured: Value<'a>, arena: &'a Bump) -> Embedded<'a> {
    let decoded = decode_body(captured, arena);
    if let Embedded::Value(_) = decoded {
        return decoded;
    }
    // Some producers quote every attribute as JSON.
    let unquoted = json::parse(captured.label(arena), arena).unwrap_or(captured);
    repr::parse(unquoted.label(arena), arena).map_or(Embedded::Broken, Embedded::Value)
}
