//! Keeps output from being a command to a CI system.
//!
//! GitHub Actions, Azure Pipelines and TeamCity obey a marker such as `##[` anywhere in a line of a
//! job's log. Its bracket is written as `\u005b`, which in JSON leaves the value as it was. GitHub's
//! other marker, `::`, counts only at the start of a line, where `escape::plain` sees to it.

use std::borrow::Cow;
use std::io::{self, Write};

/// What stands between `##` and `[`.
const MARKER_WORDS: [&[u8]; 3] = [b"", b"vso", b"teamcity"];
const LONGEST_PREFIX: usize = "##teamcity".len();
const ESCAPED_BRACKET: &str = "\\u005b";

/// The positions of the brackets that end a marker.
fn marker_brackets(bytes: &[u8]) -> Vec<usize> {
    let mut brackets = Vec::new();
    for sign in memchr::memchr_iter(b'#', bytes).filter(|sign| bytes.get(sign + 1) == Some(&b'#')) {
        let word_start = sign + 2;
        let rest = &bytes[word_start..];
        let word = MARKER_WORDS
            .iter()
            .find(|word| rest.get(word.len()) == Some(&b'[') && rest[..word.len()].eq_ignore_ascii_case(word));
        brackets.extend(word.map(|word| word_start + word.len()));
    }
    brackets
}

/// The text with its markers escaped.
pub(super) fn without_markers(text: Cow<'_, str>) -> Cow<'_, str> {
    let mut escaped = String::new();
    let mut from = 0;
    for bracket in marker_brackets(text.as_bytes()) {
        escaped.extend([&text[from..bracket], ESCAPED_BRACKET]);
        from = bracket + 1;
    }
    if from == 0 { text } else { (escaped + &text[from..]).into() }
}

/// A stream of JSON that holds no marker, wherever its writes are cut.
pub struct Inert<W> {
    out: W,
    /// The last bytes written, in which a marker may have begun.
    tail: Vec<u8>,
}

impl<W: Write> Inert<W> {
    /// Wraps a stream.
    pub fn new(out: W) -> Self {
        Self { out, tail: Vec::new() }
    }

    /// The brackets in `bytes` that end a marker, even one that began in an earlier write.
    fn brackets(&self, bytes: &[u8]) -> Vec<usize> {
        let head = &bytes[..bytes.len().min(LONGEST_PREFIX)];
        let across = marker_brackets(&[&self.tail, head].concat());
        let mut brackets: Vec<usize> = across.iter().filter_map(|at| at.checked_sub(self.tail.len())).collect();
        brackets.extend(marker_brackets(bytes).into_iter().filter(|at| *at >= head.len()));
        brackets
    }
}

impl<W: Write> Write for Inert<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut from = 0;
        for bracket in self.brackets(bytes) {
            self.out.write_all(&bytes[from..bracket])?;
            self.out.write_all(ESCAPED_BRACKET.as_bytes())?;
            from = bracket + 1;
        }
        self.out.write_all(&bytes[from..])?;
        self.tail.extend(&bytes[bytes.len().saturating_sub(LONGEST_PREFIX)..]);
        self.tail.drain(..self.tail.len().saturating_sub(LONGEST_PREFIX));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_escaped_wherever_writes_are_cut() {
        let json = "[\"##[error] ###vso[task] ##TeamCity[x] #[a] ##other[b] ##[##[\"]";
        let expected =
            "[\"##\\u005berror] ###vso\\u005btask] ##TeamCity\\u005bx] #[a] ##other[b] ##\\u005b##\\u005b\"]";
        assert_eq!(without_markers(json.into()), expected);
        for size in 1..=json.len() {
            let mut stream = Inert::new(Vec::new());
            json.as_bytes().chunks(size).for_each(|part| stream.write_all(part).unwrap());
            assert_eq!(stream.out, expected.as_bytes(), "writes of {size}");
        }
        let value = |text| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(value(json), value(expected));
    }
}
