//! Fitting text into a terminal's columns.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// As many of `characters` as fit beside an ellipsis.
fn that_fit(characters: impl Iterator<Item = char>, room: usize) -> Vec<char> {
    let mut kept = Vec::new();
    let mut used = 1;
    for character in characters {
        used += character.width().unwrap_or(0);
        if used > room {
            break;
        }
        kept.push(character);
    }
    kept
}

/// The start of `text`, in at most `room` columns.
pub fn cut(text: &str, room: usize) -> String {
    match room {
        _ if text.width() <= room => text.into(),
        0 => String::new(),
        _ => that_fit(text.chars(), room).into_iter().chain(['…']).collect(),
    }
}

/// The end of `text`. That of a test's name is what tells it from the others.
pub fn cut_start(text: &str, room: usize) -> String {
    if text.width() <= room {
        text.into()
    } else {
        that_fit(text.chars().rev(), room).into_iter().chain(['…']).rev().collect()
    }
}

/// Joins `parts` into lines of at most `room` columns.
pub fn wrap(parts: &[String], between: &str, room: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut() {
            Some(line) if line.width() + between.len() + part.width() <= room => *line += &format!("{between}{part}"),
            _ => lines.push(cut(part, room)),
        }
    }
    lines
}
