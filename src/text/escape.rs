//! Users' text stays text: in a terminal, in a CI log, in Markdown and in XML.

use super::commands::without_markers;
use std::borrow::Cow;
use std::fmt::Write;

/// Controls, the marks that reorder or hide what follows, and what XML forbids.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61C}' | '\u{200B}' | '\u{200E}' | '\u{200F}' | '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Text for a terminal or a CI log, on one line.
pub fn plain(text: &str) -> Cow<'_, str> {
    // A line that starts with `::` is a command to GitHub Actions, and a report may add the second colon.
    let leading_colon =
        text.find(|character: char| !character.is_whitespace()).filter(|at| text[*at..].starts_with(':'));
    if leading_colon.is_none() && !text.contains(is_unsafe) {
        return without_markers(text.into());
    }
    let mut escaped = String::new();
    for (at, character) in text.char_indices() {
        if is_unsafe(character) {
            escaped.extend(character.escape_default());
        } else if Some(at) == leading_colon {
            escaped.extend(character.escape_unicode());
        } else {
            escaped.push(character);
        }
    }
    without_markers(escaped.into())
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
    // Backticks are the more readable in a log, but renderers differ on what some characters do inside them.
    let suits_backticks =
        plain(text) == text && !text.contains(['`', '|', '<', '>', '&', '\\']) && !text.contains("](");
    if text.is_empty() {
        String::new()
    } else if suits_backticks {
        format!("`{text}`")
    } else {
        let is_markup = |character: char| character.is_ascii_punctuation() && !".-,".contains(character);
        format!("<code>{}</code>", with_entities(text, is_markup))
    }
}
