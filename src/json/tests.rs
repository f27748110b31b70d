//! The reader and the writers against serde_json, on seeded text that is valid and text that is not,
//! and each vector width against a reading byte by byte.

use super::blocks::{BLOCK, Block, count_lines, string_stop};
use super::escape::write_any_text;
use super::text::{unescape, unescape_one};
use super::{Canon, Text, Value, parse, parse_body, write_canonical, write_value};
use bumpalo::Bump;
use fastrand::Rng;
use fearless_simd::{Level, Simd, dispatch};
use serde_json::Value as Reference;

const NUMBERS: [&str; 9] = ["0", "-0", "7", "-12", "1.5", "2e3", "1E-2", "0.1e+1", "18446744073709551615"];
const STRING_PARTS: [&str; 14] = [
    "a",
    "twenty plain letters",
    "é",
    "数据",
    "😀",
    "\u{7f}",
    r"\\",
    r#"\""#,
    r"\n",
    r"\/",
    r"\u00e9",
    r"\u0001",
    r"\ud83d\ude00",
    "{[,:]}",
];

fn space(rng: &mut Rng, out: &mut String) {
    out.push_str(["", "", "", " ", "\n    ", "\t\r"][rng.usize(..6)]);
}

/// Strings are long enough for escapes to fall on every edge of a block.
fn string(rng: &mut Rng, out: &mut String) {
    let most_parts = [3, 12, 80][rng.usize(..3)];
    out.push('"');
    (0..rng.usize(..most_parts)).for_each(|_| out.push_str(STRING_PARTS[rng.usize(..STRING_PARTS.len())]));
    out.push('"');
}

fn value(rng: &mut Rng, depth: usize, out: &mut String) {
    space(rng, out);
    match rng.usize(..if depth == 0 { 4 } else { 7 }) {
        0 => out.push_str(["null", "true", "false"][rng.usize(..3)]),
        1 => out.push_str(NUMBERS[rng.usize(..NUMBERS.len())]),
        2 | 3 => string(rng, out),
        shape => {
            let is_object = shape > 4;
            out.push(if is_object { '{' } else { '[' });
            for index in 0..rng.usize(..5) {
                out.push_str(if index > 0 { "," } else { "" });
                if is_object {
                    string(rng, out);
                    space(rng, out);
                    out.push(':');
                }
                value(rng, depth - 1, out);
            }
            out.push(if is_object { '}' } else { ']' });
        }
    }
    space(rng, out);
}

fn document(rng: &mut Rng) -> Vec<u8> {
    let mut text = String::new();
    value(rng, 3, &mut text);
    text.into()
}

fn to_reference(value: Value, arena: &Bump) -> Reference {
    let text = |bytes: &[u8]| String::from_utf8(bytes.into()).unwrap();
    match value {
        Value::Null => Reference::Null,
        Value::True | Value::False => value.is_truthy().into(),
        Value::Number(spelling) => serde_json::from_slice(spelling).unwrap(),
        Value::String(string) => text(string.bytes(arena)).into(),
        Value::Array(items) => items.iter().map(|item| to_reference(*item, arena)).collect(),
        Value::LongArray(text) => serde_json::from_slice(text).unwrap(),
        Value::Object(members) => members.iter().map(|(key, item)| (text(key), to_reference(*item, arena))).collect(),
    }
}

#[test]
fn valid_text_is_read_and_written_as_serde_json_reads_it() {
    for seed in 0..1500 {
        let (text, arena) = (document(&mut Rng::with_seed(seed)), Bump::new());
        let expected: Reference = serde_json::from_slice(&text).unwrap();
        let value = parse(&text, &arena).unwrap();
        assert_eq!(to_reference(value, &arena), expected, "seed {seed}");
        let (mut written, mut canonical) = (Vec::new(), Vec::new());
        write_value(&mut written, value).unwrap();
        assert_eq!(serde_json::from_slice::<Reference>(&written).unwrap(), expected, "seed {seed}");
        write_canonical(&mut canonical, value, Canon::Python, &arena).unwrap();
        assert!(canonical.is_ascii());
        // The canonical form spells minus zero as zero.
        if !text.windows(2).any(|pair| pair == b"-0") {
            assert_eq!(serde_json::from_slice::<Reference>(&canonical).unwrap(), expected, "seed {seed}");
        }
    }
}

#[test]
fn damaged_text_is_refused_where_serde_json_refuses_it() {
    let mut refused = 0;
    for seed in 0..4000 {
        let mut rng = Rng::with_seed(seed);
        let (mut text, arena) = (document(&mut rng), Bump::new());
        let at = rng.usize(..text.len());
        match rng.usize(..3) {
            0 => text.truncate(at),
            1 => _ = text.remove(at),
            _ => text[at] = *rng.choice(b"\"\\{}[],:0-.e \n\x01").unwrap(),
        }
        match (parse(&text, &arena), serde_json::from_slice::<Reference>(&text)) {
            (Ok(value), Ok(expected)) => assert_eq!(to_reference(value, &arena), expected, "seed {seed}"),
            (Err(_), Err(_)) => refused += 1,
            (Err(syntax), Ok(_)) => panic!("seed {seed}: {syntax}"),
            // A fault inside a string, or a huge number, costs that value alone.
            (Ok(_), Err(error)) => {
                let is_in_a_value = ["escape", "unicode", "surrogate", "out of range"];
                assert!(is_in_a_value.iter().any(|word| error.to_string().contains(word)), "seed {seed}: {error}");
            }
        }
    }
    assert!(refused > 1000);
}

/// Every level that this processor can run.
fn levels() -> Vec<Level> {
    let mut levels = vec![Level::baseline(), Level::new()];
    #[cfg(target_arch = "x86_64")]
    levels
        .extend([Level::new().as_sse4_2().map(Simd::level), Level::new().as_avx2().map(Simd::level)].iter().flatten());
    levels
}

/// Text of any bytes, dense with escapes, good and bad.
fn odd_text(rng: &mut Rng) -> Vec<u8> {
    let usual: [&[u8]; 6] = [b"a", b"n", b"plain letters", br"\\", br#"\""#, br"\n"];
    let odd: [&[u8]; 12] = [
        b"\\",
        b"\"",
        b"\n",
        br"\t",
        br"\/",
        br"\u00e9",
        br"\ud83d",
        b"\xC3\xA9",
        b"\xC2\x85",
        b"\xE0\xA4\x85",
        b"\xFF",
        b"\xE6\x95",
    ];
    let odd_share = [0, 1, 30][rng.usize(..3)];
    let mut text = Vec::new();
    for _ in 0..rng.usize(..120) {
        let parts = if rng.u8(..100) < odd_share { &odd[..] } else { &usual[..] };
        text.extend_from_slice(parts[rng.usize(..parts.len())]);
        // A run of backslashes that fills a whole block takes its parity from the block before.
        if rng.u8(..) == 0 {
            text.extend(std::iter::repeat_n(b'\\', rng.usize(BLOCK..3 * BLOCK)));
        }
    }
    text
}

fn plain_string_stop(text: &[u8]) -> (usize, bool) {
    let mut at = 0;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'"' && byte >= 0x20) {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    let at = at.min(text.len());
    (at, text[..at].contains(&b'\\'))
}

fn plain_unescape(mut raw: &[u8]) -> Vec<u8> {
    let (mut out, mut bytes) = (Vec::new(), [0; 4]);
    while !raw.is_empty() {
        let (read, written) = unescape_one(raw, &mut bytes);
        out.extend_from_slice(&bytes[..written]);
        raw = &raw[read.min(raw.len())..];
    }
    out
}

#[test]
fn every_vector_width_agrees_with_a_plain_reading() {
    let written = |level, text: Text, ascii_only| {
        let mut out = Vec::new();
        (write_any_text(level, &mut out, text, ascii_only), out)
    };
    for seed in 0..1500 {
        let text = odd_text(&mut Rng::with_seed(seed));
        let string = &text[..plain_string_stop(&text).0];
        let unescaped = plain_unescape(string);
        for level in levels() {
            assert_eq!(count_lines(level, &text), text.iter().filter(|&&byte| byte == b'\n').count() as u64);
            let stop = dispatch!(level, simd => string_stop(simd, &text));
            assert_eq!(stop, plain_string_stop(&text), "seed {seed}, {level:?}");
            let (stops, digits) = dispatch!(level, simd => {
                let block = Block::at(simd, &text, 0);
                (block.plain_stops(), block.digits_length())
            });
            let is_stop = |at: usize| text.get(at).is_some_and(|byte| matches!(byte, b'"' | b'\\' | ..0x20));
            assert_eq!(stops, (0..BLOCK).map(|at| u64::from(is_stop(at)) << at).sum::<u64>(), "seed {seed}, {level:?}");
            assert_eq!(digits, text.iter().take(BLOCK).take_while(|byte| byte.is_ascii_digit()).count());
            let mut out = vec![0; string.len() + BLOCK];
            let length = unescape(level, string, &mut out);
            assert_eq!(out[..length], unescaped, "seed {seed}, {level:?}");
            for ascii_only in [false, true] {
                let expected = written(Level::baseline(), Text::plain(&unescaped), ascii_only);
                assert_eq!(written(level, Text::new(string, true), ascii_only), expected, "seed {seed}, {level:?}");
            }
        }
    }
}

#[test]
fn a_long_array_stays_text_and_is_written_like_any_other() {
    let items = r#"{"b": 1.0, "a": ["\u00e9", null]}, "#.repeat(super::cursor::MOST_VALUES / 4);
    let (text, arena) = (format!(r#"{{"z": [[{items} 7]], "y": [1]}}"#), Bump::new());
    let body = parse_body(text.as_bytes(), &arena).unwrap();
    assert!(matches!(body.get("z"), Value::Array([Value::LongArray(_)])));
    let written = |value| {
        let mut out = Vec::new();
        write_value(&mut out, value).and(write_canonical(&mut out, value, Canon::Default, &arena)).unwrap();
        out
    };
    assert!(written(body) == written(parse(text.as_bytes(), &arena).unwrap()));
    assert!(parse_body(text.replace("7]", "7,]").as_bytes(), &arena).is_err());
}
