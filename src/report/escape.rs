//! Users' text stays text: in a terminal, in Markdown and in XML.

use std::borrow::Cow;
use std::fmt::Write;

/// Controls, the marks that reorder or hide what follows, and what XML forbids.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Text for a terminal, on one line.
pub fn plain(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return text.into();
    }
    text.chars()
        .map(|character| if is_unsafe(character) { character.escape_default().to_string() } else { character.into() })
        .collect()
}

fn with_entities(text: &str, needs_entity: impl Fn(char) -> bool) -> String {
    let mut out = String::new();
    for character in plain(text).chars() {
        let _infallible = if needs_entity(character) {
            write!(out, "&#{};", u32::from(character))
        } else {
            out.write_char(character)
        };
    }
    out
}

/// Text for an XML attribute or element.
pub fn xml(text: &str) -> String {
    with_entities(text, |character| matches!(character, '<' | '>' | '&' | '"' | '\''))
}

/// Text as Markdown code, which no renderer turns into a link, a mention or a table cell.
pub fn code(text: &str) -> String {
    match text {
        "" => String::new(),
        _ if text.chars().all(|character| character.is_alphanumeric() || "_-.:/, ".contains(character)) => {
            format!("`{text}`")
        }
        _ => format!(
            "<code>{}</code>",
            with_entities(text, |character| character.is_ascii_punctuation() && !".-,".contains(character))
        ),
    }
}
