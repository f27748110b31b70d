//! Text for people: escapes that keep users' text inert, the phrases that messages and reports share, and
//! the globs that people type.

mod commands;
mod escape;
mod pattern;

pub use commands::Inert;
pub use escape::{code, plain, xml};
pub use pattern::{Pattern, nearest};

use std::borrow::Cow;

/// Such as `1 run` or `2 runs`.
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first `most` items, and the number of the rest, as in `a, b and 3 more`.
pub fn first_few<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().into()).collect();
    and_more(shown.join(", "), items.count())
}

/// A list with the number of the items that it leaves out.
pub fn and_more(list: String, left_out: usize) -> String {
    if left_out == 0 { list } else { format!("{list} and {left_out} more") }
}

/// The first `most` characters of `text`, with an ellipsis if it has more.
pub fn shortened(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}
