//! Screening: one pass over a span's keys gives its layout, which is all that filters can be foreseen by.
//!
//! A layout is which of the keys that filters name a span has, and which of the strings that they compare
//! those with. Spans have few layouts, so each gets its [`Outlook`] once.

use super::FiltersByPlace;
use super::outlook::Outlook;
use crate::filter::{Foreseen, Reads, Subject};
use crate::json::{Member, Value, is_same_key};
use crate::span::Span;
use bumpalo::Bump;
use foldhash::HashMap;
use std::sync::OnceLock;
use xxhash_rust::xxh3::xxh3_64_with_seed;

const SLOT_BITS: u32 = 12;
const MOST_LAYOUTS: usize = 2048;
/// The places that are tried for a layout.
const MOST_PROBES: usize = 16;
/// The most bytes that JSON takes to spell one.
const LONGEST_ESCAPE: usize = "\\u0000".len();

/// A hash that stands for something that a span may have. A layout is known by the sum of its codes.
type Code = u64;

// What a sought text may lie within, other than a key's value.
const ATTRIBUTES: Code = 1;
const RESOURCE: Code = 2;
const NAME: Code = 3;
const SCOPE: Code = 4;

/// The code of a span that has events.
const ANY_EVENT: Code = 5;

/// A key that a filter names, or a string that it compares something with.
struct Sought {
    within: Code,
    text: &'static [u8],
    code: Code,
    /// For a key: whether its value is compared with any string.
    is_compared: bool,
    /// The next of those that share its slot.
    next: Option<Box<Sought>>,
}

type KnownLayout = (Code, Box<Outlook>);

/// What filters look for, and the outlook of each layout so far.
pub struct Screen {
    /// By [`slot_of`] their text.
    sought: Box<[Option<Box<Sought>>; 1 << SLOT_BITS]>,
    /// The strings that each subject is compared with.
    compared: HashMap<Subject, Vec<&'static [u8]>>,
    /// A longer value is none of those strings however it is escaped, and so need not be unescaped.
    longest_spelling: usize,
    outlooks: Box<[OnceLock<KnownLayout>; MOST_LAYOUTS]>,
    /// For the layouts that find no room: every filter is run.
    blind: OnceLock<Outlook>,
}

/// Most keys are sought by no filter, and this much of them shows it.
#[inline(always)]
fn slot_of(within: Code, text: &[u8]) -> usize {
    let end = match text.last_chunk() {
        Some(end) => u64::from_le_bytes(*end),
        None => text.last().map_or(0, |&byte| u64::from(byte) << 8),
    };
    ((end ^ within).wrapping_add(text.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
}

impl Screen {
    pub fn new(filters: &[FiltersByPlace]) -> Self {
        let mut compared: HashMap<Subject, Vec<&'static [u8]>> = HashMap::default();
        for Reads { subjects, comparisons, .. } in filters.iter().flatten().flatten().map(|filter| filter.reads()) {
            subjects.into_iter().for_each(|subject| _ = compared.entry(subject).or_default());
            comparisons.into_iter().for_each(|(subject, text)| compared.entry(subject).or_default().push(text));
        }
        let mut sought = Box::new([const { None }; 1 << SLOT_BITS]);
        let mut add = |within, text: &'static [u8], is_compared| {
            let slot = &mut sought[slot_of(within, text)];
            let code = xxh3_64_with_seed(text, within);
            *slot = Some(Box::new(Sought { within, text, code, is_compared, next: slot.take() }));
            code
        };
        for (subject, texts) in &mut compared {
            texts.sort_unstable();
            texts.dedup();
            let within = match *subject {
                Subject::Attribute(key) => add(ATTRIBUTES, key, !texts.is_empty()),
                Subject::Resource(key) => add(RESOURCE, key, !texts.is_empty()),
                Subject::Name => NAME,
                Subject::Scope => SCOPE,
                Subject::Events => continue,
            };
            texts.iter().for_each(|text| _ = add(within, text, false));
        }
        let longest_spelling = LONGEST_ESCAPE * compared.values().flatten().map(|text| text.len()).max().unwrap_or(0);
        Self {
            sought,
            compared,
            longest_spelling,
            outlooks: Box::new([const { OnceLock::new() }; MOST_LAYOUTS]),
            blind: OnceLock::new(),
        }
    }

    #[inline(always)]
    fn find(&self, within: Code, text: &[u8]) -> Option<&Sought> {
        let mut sought = self.sought[slot_of(within, text)].as_deref()?;
        while sought.within != within || !is_same_key(sought.text, text) {
            sought = sought.next.as_deref()?;
        }
        Some(sought)
    }

    #[inline(always)]
    fn code_of(&self, within: Code, text: &[u8]) -> Code {
        self.find(within, text).map_or(0, |sought| sought.code)
    }

    /// The sum of the codes of an object's members.
    #[inline(always)]
    fn sum(&self, within: Code, members: &[Member], arena: &Bump) -> Code {
        let mut sum: Code = 0;
        for (key, value) in members {
            let Some(key) = self.find(within, key) else { continue };
            sum = sum.wrapping_add(match value {
                Value::Null | Value::False => key.code.swap_bytes(),
                _ if !key.is_compared => key.code,
                Value::String(text) if text.raw().len() > self.longest_spelling => key.code,
                Value::String(text) => self.find(key.code, text.bytes(arena)).unwrap_or(key).code,
                _ => key.code,
            });
        }
        sum
    }

    /// What `filters`, which this screen was made of, will give for a span.
    #[inline(never)]
    pub fn outlook(&self, filters: &[FiltersByPlace], span: &Span, arena: &Bump) -> &Outlook {
        let layout = (if span.events.is_empty() { 0 } else { ANY_EVENT })
            .wrapping_add(self.code_of(NAME, span.name))
            .wrapping_add(self.code_of(SCOPE, span.scope))
            .wrapping_add(self.sum(ATTRIBUTES, span.attributes, arena))
            .wrapping_add(self.sum(RESOURCE, span.resource, arena));
        for probe in 0..MOST_PROBES {
            let place = &self.outlooks[(layout as usize).wrapping_add(probe) % MOST_LAYOUTS];
            let (found, outlook) = place.get_or_init(|| (layout, Box::new(self.foresee(filters, span, arena))));
            if *found == layout {
                return outlook;
            }
        }
        self.blind.get_or_init(|| Outlook::new(filters, &|_| None, &[]))
    }

    /// The outlook of a span's layout. It must go by nothing that the codes do not tell.
    #[cold]
    fn foresee(&self, filters: &[FiltersByPlace], span: &Span, arena: &Bump) -> Outlook {
        let foreseen = |subject, value: Value| {
            let unlike = self.compared.get(&subject).map_or(&[][..], Vec::as_slice);
            let is_value = |text: &&&[u8]| matches!(value, Value::String(own) if own.bytes(arena) == **text);
            let known = unlike.iter().find(is_value).map(|text| Foreseen::Is(Value::text(text)));
            value.is_truthy().then(|| known.unwrap_or(Foreseen::Present { subject, unlike }))
        };
        let mut known = HashMap::default();
        let mut note = |subject, value| {
            // The codes do not tell which of a repeated key's values is the last.
            known.entry(subject).and_modify(|known| *known = None).or_insert_with(|| foreseen(subject, value));
        };
        note(Subject::Name, Value::text(span.name));
        note(Subject::Scope, Value::text(span.scope));
        if !span.events.is_empty() {
            note(Subject::Events, Value::Array(span.events));
        }
        for &(key, value) in span.attributes {
            self.find(ATTRIBUTES, key).inspect(|key| note(Subject::Attribute(key.text), value));
        }
        for &(key, value) in span.resource {
            self.find(RESOURCE, key).inspect(|key| note(Subject::Resource(key.text), value));
        }
        let absent = |subject| Foreseen::Is(if subject == Subject::Events { Value::Array(&[]) } else { Value::Null });
        Outlook::new(filters, &|subject| known.get(&subject).copied().unwrap_or(Some(absent(subject))), span.attributes)
    }
}

#[cfg(test)]
mod tests {
    use crate::adapter::{Adapter, Choices, Definition, Reading, Role};
    use crate::json::{Text, Value, to_vec};
    use crate::span::Span;
    use bumpalo::Bump;
    use fastrand::Rng;

    #[test]
    fn a_value_is_known_with_every_letter_escaped() {
        let escaped = String::from_iter("chat".bytes().map(|letter| format!("\\u{letter:04x}")));
        let attributes = [(&b"gen_ai.operation.name"[..], Value::String(Text::new(escaped.as_bytes(), true)))];
        let (span, arena) = (Span { attributes: &attributes, ..Span::EMPTY }, Bump::new());
        let adapter = Adapter::new(&Choices::default()).unwrap();
        let mut reading = Reading::new(&adapter, &span, &arena);
        reading.find_role().unwrap();
        assert_eq!(reading.role, Role::Model);
    }

    /// Keys repeat and change places, and there are more layouts than find room.
    #[test]
    fn a_span_reads_the_same_whichever_spans_came_before_it() {
        let keys = ["gen_ai.operation.name", "gen_ai.tool.name", "gen_ai.tool.call.id", "run.id", "run_id", "other"];
        let more_keys = ["session.id", "agent.name", "tool.seq", "case.id"];
        let values = [Value::text(b"execute_tool"), Value::text(b"chat"), Value::text(b"x"), Value::Null, Value::False];
        let adapter = Adapter::new(&Choices::default()).unwrap();
        let mut rng = Rng::with_seed(1);
        for round in 0..2 * super::MOST_LAYOUTS {
            let keys = if round < 1000 { keys.to_vec() } else { [&keys[..], &more_keys].concat() };
            let attribute = |_| (keys[rng.usize(..keys.len())].as_bytes(), rng.choice(values).unwrap());
            let attributes = Vec::from_iter((0..2 + round / 1000 * 2).map(attribute));
            let (span, arena) = (Span { attributes: &attributes, ..Span::EMPTY }, Bump::new());
            let mut reading = Reading::new(&adapter, &span, &arena);
            reading.find_role().unwrap();

            let get = |key: &str| Value::Object(&attributes).get(key);
            let either = |first, second| if get(first).is_truthy() { get(first) } else { get(second) };
            let run_id = reading.value(Definition::RunId).unwrap();
            assert_eq!(to_vec(run_id), to_vec(either("run.id", "run_id")), "{attributes:?}");
            let operation = get("gen_ai.operation.name").label(&arena);
            assert_eq!(reading.role == Role::Model, operation == b"chat", "{attributes:?}");
            if operation == b"execute_tool" {
                let is_named = !either("gen_ai.tool.name", "").is_null() || get("gen_ai.tool.call.id").is_truthy();
                assert_eq!(reading.role == Role::Tool, is_named, "{attributes:?}");
            }
        }
        assert!(adapter.screen.blind.get().is_some());
    }
}
