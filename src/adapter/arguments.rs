//! A call's bodies: decoded, unwrapped, and never mistaken for known when they are not.

use super::{Definition, Filtered, Reading, repr};
use crate::filter::{Embedded, Fault, decode_body};
use crate::json::{self, Canon, Inexact, Value};
use crate::row::ArgsState;
use bumpalo::Bump;

/// Whether a call's arguments were written, or why not.
pub type Arguments = Result<(), ArgsState>;

impl<'a> Reading<'_, 'a> {
    /// The span's arguments, decoded. They are known only once they can be written.
    pub fn args(&self) -> Filtered<'static, Result<Value<'a>, ArgsState>> {
        self.decoded_args(self.label(Definition::ArgsState)?, || self.value(Definition::Args))
    }

    /// Appends arguments that are not the span's to `out` as JSON, if they are known. A `state` overrules them.
    #[inline]
    pub fn write_given_args(
        &self,
        out: &mut Vec<u8>,
        state: &[u8],
        args: impl FnOnce() -> Filtered<'static, Value<'a>>,
    ) -> Filtered<'static, Arguments> {
        Ok(self.decoded_args(state, args)?.and_then(|args| self.write_body(out, args)))
    }

    #[inline]
    fn decoded_args(
        &self,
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
            Embedded::Value(args) => Ok(args),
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
        self.keep_if_known(out, |out| json::write_value(out, body))
    }

    /// Appends the canonical form of a body, and tells whether it did. If so, [`Reading::write_body`] would have too.
    pub fn write_canonical_body(&self, out: &mut Vec<u8>, body: Value, canon: Canon) -> bool {
        self.keep_if_known(out, |out| json::write_canonical_whole(out, body, canon, self.run.arena)).is_ok()
    }

    #[inline]
    fn keep_if_known(&self, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>) -> Result<(), Inexact>) -> Arguments {
        let start = out.len();
        let outcome = match write(out) {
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
