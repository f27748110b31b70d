//! `from`: values that an earlier call returned, and the marks that stand in for them.

use super::Pattern;
use crate::json::{self, Value};
use bumpalo::Bump;
use foldhash::HashSet;
use xxhash_rust::xxh3::xxh3_64;

const MARK_OPENING: &str = "<from ";
/// A shorter word of a text, or start of a path, turns up by chance.
const SHORTEST_PART: usize = 4;

/// The text that stands for any value that one of `tools` returned.
pub fn mark_of(tools: &[Pattern]) -> String {
    format!("{MARK_OPENING}{}>", Vec::from_iter(tools.iter().map(Pattern::text)).join(" or "))
}

/// Whether a value starts with a mark.
pub fn has_mark(text: &[u8]) -> bool {
    text.starts_with(MARK_OPENING.as_bytes())
}

/// What follows a mark that names only some of `tools`. A rule may have gained tools since it was made.
pub fn rest_after_mark<'t>(text: &'t [u8], tools: &[Pattern]) -> Option<&'t [u8]> {
    let (names, rest) = str::from_utf8(text).ok()?.strip_prefix(MARK_OPENING)?.split_once('>')?;
    names.split(" or ").all(|name| tools.iter().any(|tool| tool.matches(name))).then_some(rest.as_bytes())
}

/// Whether a value is a mark and nothing more.
pub fn is_bare_mark(text: &[u8]) -> bool {
    has_mark(text) && memchr::memchr(b'>', text) == Some(text.len() - 1)
}

fn without_end<'w>(word: &'w [u8], punctuation: &[u8]) -> &'w [u8] {
    &word[..word.iter().rposition(|byte| !punctuation.contains(byte)).map_or(0, |last| last + 1)]
}

/// The strings and numbers that some calls returned, as hashes.
#[derive(Default)]
pub struct Returned(HashSet<u64>);

impl Returned {
    /// Takes in a result, as JSON text.
    pub fn add(&mut self, result: &[u8], arena: &Bump) {
        self.add_value(json::parse(result, arena).unwrap_or_default(), arena);
    }

    fn add_value<'a>(&mut self, value: Value<'a>, arena: &'a Bump) {
        for &(key, child) in value.members() {
            self.add_id(key);
            self.add_value(child, arena);
        }
        value.items().iter().for_each(|&item| self.add_value(item, arena));
        let text = value.label(arena);
        if text.is_empty() {
            return;
        }
        self.0.insert(xxh3_64(text));
        match matches!(text, [b'{' | b'[', ..]).then(|| json::parse(text, arena)) {
            Some(Ok(inner)) => self.add_value(inner, arena),
            _ => self.add_words(text),
        }
    }

    /// A tool may answer in prose, as in `Opened ticket TCK-1042.`, or with a printed object, as in `{'id': 'x'}`.
    fn add_words(&mut self, text: &[u8]) {
        for word in text.split(|byte| byte.is_ascii_whitespace() || b",;()[]{}<>=".contains(byte)) {
            let word = without_end(word, b".!?");
            if let [open @ (b'\'' | b'"' | b'`'), quoted @ .., close] = word
                && open == close
                && !quoted.is_empty()
            {
                self.0.insert(xxh3_64(quoted));
            }
            for part in word.split(|byte| b"'\"`".contains(byte)) {
                self.add_id(without_end(part, b".:"));
                part.split(|byte| b":#/".contains(byte)).for_each(|piece| self.add_id(piece));
            }
        }
    }

    /// Of words and keys, only numbers and those that look generated count as values.
    fn add_id(&mut self, word: &[u8]) {
        let is_number = !word.is_empty() && word.iter().all(u8::is_ascii_digit);
        let has_sign = word.iter().any(|byte| byte.is_ascii_digit() || b"/@".contains(byte));
        let has_capitals = word.iter().filter(|byte| byte.is_ascii_uppercase()).count() > 1;
        if is_number || word.len() >= SHORTEST_PART && (has_sign || has_capitals) {
            self.0.insert(xxh3_64(word));
        }
    }

    /// If `text` was returned, or lies in a folder that was: the rest of it, which is still compared.
    pub fn rest_of<'t>(&self, text: &'t [u8]) -> Option<&'t [u8]> {
        let folders = memchr::memrchr_iter(b'/', text).flat_map(|slash| [slash + 1, slash]);
        let mut ends = [text.len()].into_iter().chain(folders.filter(|end| *end >= SHORTEST_PART));
        ends.find(|&end| self.0.contains(&xxh3_64(&text[..end]))).map(|end| &text[end..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_objects_and_prose_have_values_too() {
        let arena = Bump::new();
        let mut returned = Returned::default();
        returned.add(br#"["{'ticket_id': 'abc', 'n': 42}", "Ticket(code='xyz')", "Booked QKXZPW as #7."]"#, &arena);
        for (text, was_returned) in [
            ("abc", true),
            ("42", true),
            ("xyz", true),
            ("QKXZPW", true),
            ("7", true),
            ("ticket_id", false),
            ("Booked", false),
            ("4", false),
        ] {
            assert_eq!(returned.rest_of(text.as_bytes()).is_some(), was_returned, "{text}");
        }
    }

    #[test]
    fn only_whole_values_were_returned() {
        let arena = Bump::new();
        let mut returned = Returned::default();
        returned
            .add(br#"{"n":7,"dir":"/tmp/a1","text":"Opened TCK-1042.","inner":"{\"id\":\"x\"}","none":""}"#, &arena);
        for whole in ["7", "TCK-1042", "x", "/tmp/a1"] {
            assert_eq!(returned.rest_of(whole.as_bytes()), Some(&b""[..]), "{whole}");
        }
        assert_eq!(returned.rest_of(b"/tmp/a1/b.pdf"), Some(&b"/b.pdf"[..]));
        for other in ["TCK-104", "1042", "Opened", "text", "", "/tmp/a12/b.pdf", "/tmp/b.pdf"] {
            assert_eq!(returned.rest_of(other.as_bytes()), None, "{other}");
        }
    }
}
