//! Screening: one pass over a span's keys tells which filters are worth running on it.

use super::Definition;
use crate::filter::Trigger;
use crate::json::Value;
use crate::span::Span;

const SLOT_BITS: u32 = 12;

/// For each definition, one bit for each adapter whose filter is to be run.
#[derive(Clone, Copy)]
pub struct Awake([u32; Definition::ALL.len()]);

impl Awake {
    const NONE: Self = Self([0; Definition::ALL.len()]);

    #[inline]
    pub fn of(&self, definition: Definition) -> u32 {
        self.0[definition as usize]
    }

    #[inline]
    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(bits, more)| *bits |= more);
    }
}

/// What each of some strings wakes.
#[derive(Default)]
struct ByText(Vec<(&'static [u8], Awake)>);

impl ByText {
    fn entry(&mut self, text: &'static [u8]) -> &mut Awake {
        let at = self.0.iter().position(|(known, _)| *known == text).unwrap_or(self.0.len());
        self.0.resize(self.0.len().max(at + 1), (text, Awake::NONE));
        &mut self.0[at].1
    }

    #[inline]
    fn wake(&self, text: &[u8], awake: &mut Awake) {
        if let Some((_, woken)) = self.0.iter().find(|(known, _)| *known == text) {
            awake.add(woken);
        }
    }
}

/// What wakes each filter.
pub struct Screen {
    always: Awake,
    /// A key's place in `keys`, from 1. Two keys may share a slot, which costs only time.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    keys: Vec<(Awake, ByText)>,
    names: ByText,
    scopes: ByText,
}

#[inline]
fn slot_of(key: &[u8]) -> usize {
    let ends = match (key.first_chunk(), key.last_chunk()) {
        (Some(first), Some(last)) => u64::from_le_bytes(*first).rotate_left(29) ^ u64::from_le_bytes(*last),
        _ => key.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (ends.wrapping_add(key.len() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - SLOT_BITS)) as usize
}

impl Screen {
    pub fn new() -> Self {
        Self {
            always: Awake::NONE,
            slots: Box::new([0; 1 << SLOT_BITS]),
            keys: Vec::new(),
            names: ByText::default(),
            scopes: ByText::default(),
        }
    }

    /// Registers the filter of an adapter's definition. Without triggers it is always run.
    pub fn add(&mut self, definition: Definition, adapter: usize, triggers: Option<Vec<Trigger>>) {
        let wake = |awake: &mut Awake| awake.0[definition as usize] |= 1 << adapter;
        let Some(triggers) = triggers else {
            return wake(&mut self.always);
        };
        for trigger in triggers {
            wake(match trigger {
                Trigger::Key(key) => &mut self.key(key).0,
                Trigger::Attribute(key, value) => self.key(key).1.entry(value),
                Trigger::Name(name) => self.names.entry(name),
                Trigger::Scope(scope) => self.scopes.entry(scope),
            });
        }
    }

    fn key(&mut self, key: &[u8]) -> &mut (Awake, ByText) {
        let slot = &mut self.slots[slot_of(key)];
        if *slot == 0 {
            self.keys.push((Awake::NONE, ByText::default()));
            *slot = self.keys.len() as u16;
        }
        &mut self.keys[usize::from(*slot) - 1]
    }

    /// The filters to run on a span.
    #[inline]
    pub fn wake(&self, span: &Span) -> Awake {
        let mut awake = self.always;
        self.names.wake(span.name, &mut awake);
        self.scopes.wake(span.scope, &mut awake);
        for members in [span.attributes, span.resource] {
            for (key, value) in members {
                let Some((woken, by_value)) = self.keys.get(usize::from(self.slots[slot_of(key)]).wrapping_sub(1))
                else {
                    continue;
                };
                awake.add(woken);
                if let (Value::String(text), [_, ..]) = (value, &by_value.0[..]) {
                    by_value.wake(&text.to_bytes(), &mut awake);
                }
            }
        }
        awake
    }
}
