//! Texts that have parts which a path can name: JSON, a URL or an absolute path.
//!
//! A credential that shows in the whole text still shows in its part, so it is still hashed.

use crate::json::{self, Value};
use crate::sensitive::is_field_name;
use bumpalo::Bump;

/// The value that a JSON text spells, or the list of the parts of an address.
pub fn parts_of<'a>(value: Value<'a>, arena: &'a Bump) -> Option<Value<'a>> {
    let Value::String(text) = value else { return None };
    let text = text.bytes(arena);
    if matches!(text.trim_ascii_start(), [b'{' | b'[', ..]) {
        return json::parse_body(text, arena).ok();
    }
    let (origin, rest) = text.split_at(origin_length(text)?);
    if rest.is_empty() {
        return None;
    }
    // A value in a query may have slashes, and a credential must stay in one piece with its name.
    let (path, query) = rest.split_at(memchr::memchr2(b'?', b'#', rest).unwrap_or(rest.len()));
    let segments = path.split(|byte| *byte == b'/').skip(1);
    let parameters = query.get(1..).into_iter().flat_map(|query| query.split(|byte| *byte == b'&'));
    let parts = Vec::from_iter([origin].into_iter().chain(segments).chain(parameters).map(Value::text));
    Some(Value::Array(arena.alloc_slice_copy(&parts)))
}

/// The name of an item such as `page=2`. Unlike an index, it cannot stand for a segment of the path.
pub fn parameter_name(item: Value<'_>) -> Option<&[u8]> {
    let Value::String(text) = item else { return None };
    let (name, rest) = text.raw().split_at(memchr::memchr(b'=', text.raw())?);
    let is_base64_padding = matches!(rest, b"=" | b"==");
    (is_field_name(name) && !is_base64_padding).then_some(name)
}

/// The length of the scheme and the host, which a path lacks. None if `text` is no address.
fn origin_length(text: &[u8]) -> Option<usize> {
    let scheme = text.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'+').count();
    let length = match text[scheme..].strip_prefix(b"://") {
        Some(rest) => text.len() - rest.len() + rest.iter().take_while(|byte| !b"/?#".contains(byte)).count(),
        None if text.starts_with(b"/") => 0,
        None => return None,
    };
    (!text.iter().any(u8::is_ascii_whitespace)).then_some(length)
}
