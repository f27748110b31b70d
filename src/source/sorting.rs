//! Whether an input holds rows or a dump. Its first whole record decides for all of it.

use super::builtin_adapter;
use crate::input::{Chunk, Documents, Encoding, envelope};
use crate::json::{Syntax, Value};
use crate::reduce::is_known_document;
use bumpalo::Bump;
use std::sync::Arc;

/// What an input holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Rows,
    Dump,
}

/// Sorts chunks, which it must see in input order.
pub struct Sorter {
    /// The last input that showed what it holds.
    last: Option<(Arc<str>, Content)>,
    /// What an input of no known shape is taken for.
    unknown: Content,
}

impl Sorter {
    pub fn new(unknown: Content) -> Self {
        Self { last: None, unknown }
    }

    /// What the input of `chunk` holds. Damage before the first record counts as a dump's, since
    /// a torn request still has whole spans.
    pub fn content_of(&mut self, chunk: &Chunk) -> Content {
        if let Some((file, content)) = &self.last
            && Arc::ptr_eq(file, &chunk.start.file)
        {
            return *content;
        }
        let content =
            if chunk.encoding == Encoding::Json { by_first_record(chunk, self.unknown) } else { Some(Content::Dump) };
        self.last = content.map(|content| (Arc::clone(&chunk.start.file), content));
        content.unwrap_or(Content::Dump)
    }
}

fn by_first_record(chunk: &Chunk, unknown: Content) -> Option<Content> {
    let arena = Bump::new();
    let mut documents = Documents::new(chunk, false);
    let mut content = None;
    while content.is_none() {
        let damage = documents.read_to_damage(|cursor| {
            // A request is large, and its first key says enough.
            content = Some(match cursor.first_key() {
                Some(key) if envelope::is_request(key) || envelope::is_other_signal(key) => Content::Dump,
                _ => of_record(cursor.body(&arena)?, &arena).unwrap_or(unknown),
            });
            // Any fault ends the pass, and one record is all that is wanted.
            Err(Syntax::Misshapen)
        });
        damage?;
    }
    content
}

fn of_record(record: Value, arena: &Bump) -> Option<Content> {
    let has = |key: &str| !record.get(key).is_null();
    let has_key_of_row = ["kind", "name", "tool", "closed"].into_iter().any(has);
    // This is settled first, so that rows need no adapter compiled.
    let is_surely_row = has_key_of_row && (has("run_id") || has("args"));
    if is_surely_row {
        Some(Content::Rows)
    } else if is_known_document(builtin_adapter(), record, arena) {
        Some(Content::Dump)
    } else {
        (has_key_of_row || has("run_id") || !matches!(record, Value::Object(_))).then_some(Content::Rows)
    }
}
