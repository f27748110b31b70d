//! Arguments that a producer recorded with Python's `repr`, such as `{'exact': True}`.
//!
//! A repr is read only if `json.dumps` of the value has one spelling: no sets, bytes, objects or keys
//! that are not strings. It differs from JSON in its tokens alone, so they are respelt and the JSON
//! parser judges the rest. That keeps numbers exact and time linear.

use crate::json::{self, Value, write_str};
use bumpalo::Bump;
use std::ops::Range;

/// The value of a repr of a dict or a list. One that is cut, or that JSON cannot hold, gives `None`.
pub(super) fn parse<'a>(text: &[u8], arena: &'a Bump) -> Option<Value<'a>> {
    let mut out = Vec::with_capacity(text.len() + text.len() / 8);
    let mut rest = text;
    let mut open_brackets = Vec::new();
    while let Some(&first) = rest.first() {
        let mut length = 1;
        match first {
            b'\'' | b'"' => {
                length = string_length(rest)?;
                write_string(&mut out, &rest[..length])?;
            }
            b'{' | b'[' | b'(' => {
                open_brackets.push(Bracket { byte: first, has_comma: false });
                out.push(if first == b'{' { b'{' } else { b'[' });
            }
            b',' => {
                open_brackets.last_mut()?.has_comma = true;
                // The comma that marks a tuple of one.
                if !rest.starts_with(b",)") {
                    out.push(b',');
                }
            }
            b'}' | b']' | b')' => {
                let is_empty = out.ends_with(b"[");
                out.push(open_brackets.pop()?.close(first, is_empty)?);
            }
            b':' | b' ' | b'\n' => out.push(first),
            _ => {
                length = rest.iter().position(|byte| b",:}]) \n".contains(byte))?;
                out.extend_from_slice(respell(&rest[..length])?);
            }
        }
        rest = &rest[length..];
    }
    json::parse(arena.alloc_slice_copy(&out), arena).ok()
}

struct Bracket {
    byte: u8,
    has_comma: bool,
}

impl Bracket {
    /// The bracket of JSON that `closer` stands for, if it closes this one.
    fn close(&self, closer: u8, is_empty: bool) -> Option<u8> {
        match (self.byte, closer) {
            (b'{', b'}') | (b'[', b']') => Some(closer),
            // Parentheses around one value make no tuple.
            (b'(', b')') if self.has_comma || is_empty => Some(b']'),
            _ => None,
        }
    }
}

/// The length of the string that `text` starts with, quotes included.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr2(text[0], b'\\', text.get(at..)?)?;
        if text[at] != b'\\' {
            return Some(at + 1);
        }
        at += 2;
    }
}

fn write_string(out: &mut Vec<u8>, quoted: &[u8]) -> Option<()> {
    let mut rest = str::from_utf8(&quoted[1..quoted.len() - 1]).ok()?;
    if !rest.contains('\\') {
        write_str(out, rest.as_bytes());
        return Some(());
    }
    let mut text = String::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (character, length) = unescape(escape)?;
        text.push_str(plain);
        text.extend(character);
        rest = &escape[length..];
    }
    text.push_str(rest);
    write_str(out, text.as_bytes());
    Some(())
}

/// What Python reads where a backslash comes before `text`, and how many bytes of `text` that takes.
fn unescape(text: &str) -> Option<(Option<char>, usize)> {
    let code = |digits: Range<usize>, radix: u32| {
        let character = char::from_u32(u32::from_str_radix(text.get(digits.clone())?, radix).ok()?)?;
        Some((Some(character), digits.end))
    };
    let is_hex = |digits| text.as_bytes().get(digits).is_some_and(|it: &[u8]| it.iter().all(u8::is_ascii_hexdigit));
    let letter = |character: char| Some((Some(character), 1));
    let first = text.chars().next()?;
    match first {
        'x' if is_hex(1..3) => code(1..3, 16),
        'u' if is_hex(1..5) => code(1..5, 16),
        'U' if is_hex(1..9) => code(1..9, 16),
        '0'..='7' => code(0..text.chars().take(3).take_while(|digit| digit.is_digit(8)).count(), 8),
        // A character by its Unicode name.
        'N' if text.starts_with("N{") => None,
        '\n' => Some((None, 1)),
        '\\' | '\'' | '"' => letter(first),
        'a' => letter('\x07'),
        'b' => letter('\x08'),
        'f' => letter('\x0c'),
        'n' => letter('\n'),
        'r' => letter('\r'),
        't' => letter('\t'),
        'v' => letter('\x0b'),
        // Any other backslash stands for itself.
        _ => Some((Some('\\'), 0)),
    }
}

/// A constant or a number as JSON spells it.
fn respell(word: &[u8]) -> Option<&[u8]> {
    match word {
        b"True" => Some(b"true"),
        b"False" => Some(b"false"),
        b"None" => Some(b"null"),
        [.., b'0'..=b'9'] if json::is_number(word) => Some(word),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn as_json(repr: &str) -> Option<String> {
        let (arena, mut out) = (Bump::new(), Vec::new());
        json::write_value(&mut out, parse(repr.as_bytes(), &arena)?).unwrap();
        Some(String::from_utf8(out).unwrap())
    }

    #[test]
    fn a_repr_gives_what_json_dumps_would() {
        for (repr, json) in [
            (
                r#"{'q': "it's", 'exact': True, 'off': False, 'n': None}"#,
                r#"{"q":"it's","exact":true,"off":false,"n":null}"#,
            ),
            (
                "[123456789012345678901234567890, -0.0, 1e-07, 1e+16]",
                "[123456789012345678901234567890,-0.0,1e-07,1e+16]",
            ),
            ("{'a': (), 'b': (1,), 'c': ((1, 2), [])}", r#"{"a":[],"b":[1],"c":[[1,2],[]]}"#),
            (r#"["\"\u00e9\t\users\101\0\xe9"]"#, r#"["\"é\t\\usersA\u0000é"]"#),
            (r"['\'\x41\\n\n\U0001f680', 'True, (é)']", r#"["'A\\n\n🚀","True, (é)"]"#),
        ] {
            assert_eq!(as_json(repr).as_deref(), Some(json));
        }
    }

    #[test]
    fn what_is_cut_or_ambiguous_stays_unknown() {
        let whole = r"{'a': [1, 'b\'', (None,)], 'c': 2.5}";
        assert!(as_json(whole).is_some());
        for end in 0..whole.len() {
            assert_eq!(as_json(&whole[..end]), None, "cut at {end}");
        }
        for repr in [
            "{1: 'a'}",
            "{'a', 'b'}",
            "[1, 2, ...]",
            "[b'a']",
            "[nan]",
            "[NaN]",
            "[1+2j]",
            "[(1)]",
            "[(1, 2]]",
            "['a' 'b']",
            "{'a': true}",
            "[datetime.date(2024, 1, 2)]",
            "[<object at 0x7f>]",
            r"['\ud800']",
            "['a'] and more",
        ] {
            assert_eq!(as_json(repr), None, "{repr}");
        }
    }

    #[test]
    fn depth_is_bounded_like_that_of_json() {
        let nested = |depth| format!("{}None{}", "[".repeat(depth), "]".repeat(depth));
        let on_a_worker = crate::parallel::thread_pool(1).build().unwrap();
        assert!(on_a_worker.install(|| as_json(&nested(100))).is_some());
        assert_eq!(on_a_worker.install(|| as_json(&nested(100_000))), None);
    }
}
