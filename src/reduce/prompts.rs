//! Prompts that are kept unread, in case no later one repeats them.
//!
//! Prompts are most of a dump's bytes, and nearly each is the one before it with a step added. So
//! workers read only those that may close a turn, and hand the others over as text. A prompt is
//! dropped once a later one of its trace extends it, and read only if it is still here when its row is due.
//! All of that happens in input order, so threads and the ends of chunks change nothing.

use super::keys::ByKey;
use crate::adapter::PromptReader;
use crate::input::Chunk;
use crate::json::{Text, Value};
use crate::row::{Ids, Kind, ModelRow, Request, Row};
use bumpalo::Bump;
use indexmap::IndexMap;
use std::ops::Range;
use std::sync::Arc;

/// How many of a trace's prompts a new one is compared with: agents that work side by side take turns.
const COMPARED: usize = 8;
const BRACKET_BYTES: usize = 4;
const SAMPLE_BYTES: usize = 256;
/// No call with its answer is shorter.
const LEAST_STEP_BYTES: usize = 64;

/// A prompt as a worker found it.
#[derive(Clone, Copy)]
pub struct Prompt<'a> {
    pub text: Text<'a>,
    /// What would read it. `None` if the worker has, so that it only serves to drop an earlier one.
    pub reader: Option<PromptReader>,
}

/// The prompts of one chunk, in the order of their facts.
#[derive(Default)]
pub struct ChunkPrompts {
    /// The chunk's own bytes, in which most prompts lie.
    block: Option<Arc<Vec<u8>>>,
    /// The prompts that do not.
    copies: Vec<u8>,
    prompts: Vec<Located>,
}

struct Located {
    range: Range<usize>,
    is_in_block: bool,
    has_escapes: bool,
    reader: Option<PromptReader>,
}

impl ChunkPrompts {
    /// Adds a prompt of `chunk`.
    #[inline]
    pub fn push(&mut self, Prompt { text, reader }: Prompt, chunk: &Chunk) {
        let raw = text.raw();
        let in_block = chunk.block.and_then(|block| Some((block, block.element_offset(raw.first()?)?)));
        let start = match in_block {
            Some((block, offset)) => {
                self.block.get_or_insert_with(|| Arc::clone(block));
                offset
            }
            None => {
                self.copies.extend_from_slice(raw);
                self.copies.len() - raw.len()
            }
        };
        let range = start..start + raw.len();
        self.prompts.push(Located { range, is_in_block: in_block.is_some(), has_escapes: text.has_escapes(), reader });
    }

    pub fn iter(&self) -> impl Iterator<Item = Prompt<'_>> {
        self.prompts.iter().map(|prompt| {
            let bytes = self.block.as_deref().filter(|_| prompt.is_in_block).unwrap_or(&self.copies);
            Prompt { text: Text::new(&bytes[prompt.range.clone()], prompt.has_escapes), reader: prompt.reader }
        })
    }
}

/// A prompt that waits for its row.
pub enum Kept {
    Unread {
        text: Vec<u8>,
        has_escapes: bool,
        reader: PromptReader,
        /// A later prompt extends it. Only a trace's first is kept even so, for a turn that was resumed.
        is_repeated: bool,
    },
    /// Read to save memory: a packed row with its history.
    Read(Vec<u8>),
}

impl Kept {
    pub fn is_repeated(&self) -> bool {
        matches!(self, Self::Unread { is_repeated: true, .. })
    }

    /// The calls of the current turn that it lists.
    pub fn history<'a>(&'a self, arena: &'a Bump) -> &'a [Request<'a>] {
        match self {
            Self::Unread { text, has_escapes, reader, .. } => {
                reader.history(Value::String(Text::new(text, *has_escapes)), arena).unwrap_or_default().calls
            }
            Self::Read(packed) => match Row::unpack(&mut &packed[..], arena).kind {
                Kind::Model(model) => model.history,
                _ => &[],
            },
        }
    }

    /// The memory that reading it would free.
    fn unread_bytes(&self) -> usize {
        match self {
            Self::Unread { text, .. } => text.capacity(),
            Self::Read(_) => 0,
        }
    }
}

/// The prompts of one trace whose rows are not yet due.
#[derive(Default)]
pub struct TracePrompts {
    /// By the key of their span.
    kept: IndexMap<u64, Kept, ByKey>,
    first: Option<u64>,
    unread_bytes: usize,
}

impl TracePrompts {
    /// The memory that reading them all would free.
    pub fn unread_bytes(&self) -> usize {
        self.unread_bytes
    }

    /// Takes the prompt of a span.
    pub fn add(&mut self, span: u64, prompt: Prompt) {
        let new = prompt.text.raw();
        let (mut text, shared) = self.take_extended(new).unwrap_or_default();
        self.unread_bytes -= text.capacity();
        let Some(reader) = prompt.reader else {
            return;
        };
        text.truncate(shared);
        text.extend_from_slice(&new[shared..]);
        self.unread_bytes += text.capacity();
        self.first.get_or_insert(span);
        let kept = Kept::Unread { text, has_escapes: prompt.text.has_escapes(), reader, is_repeated: false };
        self.unread_bytes -= self.kept.insert(span, kept).map_or(0, |copy| copy.unread_bytes());
    }

    /// Drops the prompt that `new` extends. Returns its buffer, and how much of that starts `new` too.
    fn take_extended(&mut self, new: &[u8]) -> Option<(Vec<u8>, usize)> {
        for at in (0..self.kept.len()).rev().take(COMPARED) {
            let (&span, Kept::Unread { text, is_repeated: is_repeated @ false, .. }) = self.kept.get_index_mut(at)?
            else {
                continue;
            };
            let Some(shared) = start_of_insertion(text, new) else { continue };
            if self.first == Some(span) {
                *is_repeated = true;
                return None;
            }
            let text = std::mem::take(text);
            self.kept.shift_remove_index(at);
            return Some((text, shared));
        }
        None
    }

    /// Takes out the prompt of a span whose row is due.
    pub fn take(&mut self, span: u64) -> Option<Kept> {
        let kept = self.kept.swap_remove(&span)?;
        self.unread_bytes -= kept.unread_bytes();
        Some(kept)
    }

    /// Reads every prompt, which leaves a small part of each.
    pub fn read_all(&mut self, arena: &mut Bump) {
        for kept in self.kept.values_mut().filter(|kept| matches!(kept, Kept::Unread { .. })) {
            arena.reset();
            let mut packed = Vec::new();
            let model = ModelRow { history: kept.history(arena), ..ModelRow::default() };
            Row::new(Ids::default(), Kind::Model(model)).pack(&mut packed);
            *kept = Kept::Read(packed);
        }
        self.unread_bytes = 0;
    }
}

/// Where text was put into `old` to make `new`, if that is all that happened to it.
fn start_of_insertion(old: &[u8], new: &[u8]) -> Option<usize> {
    let new_start = new.get(..old.len())?;
    // Usually a step is added before the closing brackets. Trimming would have moved the text before
    // them, so that text is sample enough, and the rest of a kept prompt can stay out of the cache.
    let before_brackets = old.len().saturating_sub(BRACKET_BYTES);
    let sample = before_brackets.saturating_sub(SAMPLE_BYTES)..before_brackets;
    let has_grown_at_end = new.len() >= old.len() + LEAST_STEP_BYTES && old[sample.clone()] == new[sample];
    let known = if has_grown_at_end {
        before_brackets
    } else {
        let blocks = old.chunks_exact(SAMPLE_BYTES).zip(new_start.chunks_exact(SAMPLE_BYTES));
        SAMPLE_BYTES * blocks.take_while(|(left, right)| left == right).count()
    };
    let shared = known + old[known..].iter().zip(&new[known..]).take_while(|(left, right)| left == right).count();
    new.ends_with(&old[shared..]).then_some(shared)
}

#[cfg(test)]
mod tests {
    use super::start_of_insertion;

    #[test]
    fn only_an_insertion_extends_a_prompt() {
        let long = "x".repeat(1500);
        let insertion = |old: &str, new: &str| {
            start_of_insertion(format!("{long}{old}").as_bytes(), format!("{long}{new}").as_bytes()).map(|at| at - 1500)
        };
        assert_eq!(insertion("[a]", "[a,b]"), Some(2));
        assert_eq!(insertion("[a],tools:[t]", "[a,b],tools:[t]"), Some(2));
        assert_eq!(insertion("[a]", &format!("[a,{long}]")), Some(2));
        assert_eq!(insertion("[a,b,c,d]", &format!("[b,c,d,{long}]")), None);
        assert_eq!(insertion("[a]", "[a]"), Some(3));
        assert_eq!(insertion("[a,b]", "[b,c,d]"), None);
        assert_eq!(insertion("[a,b]", "[a]"), None);
    }
}
