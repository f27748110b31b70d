//! Screening: one pass over a span's keys tells which filters are worth running on it.
//!
//! A filter that is screened out would have given null or false. One that is let through may too.

use super::Definition;
use crate::filter::{Filter, Nothing, Trigger};
use crate::json::Value;
use crate::span::Span;

const SLOT_BITS: u32 = 12;

/// The filters to run on a span: for each definition, one bit for each adapter.
#[derive(Clone, Copy)]
pub struct Candidates([u32; Definition::ALL.len()]);

/// The filters that one trigger lets through: a definition, and a bit for each adapter.
type Triggered = Vec<(Definition, u32)>;

impl Candidates {
    #[inline]
    pub fn of(&self, definition: Definition) -> u32 {
        self.0[definition as usize]
    }

    #[inline]
    fn add(&mut self, triggered: &Triggered) {
        for &(definition, adapters) in triggered {
            self.0[definition as usize] |= adapters;
        }
    }
}

/// What each of some strings triggers.
#[derive(Default)]
struct ByText {
    texts: Vec<(&'static [u8], Triggered)>,
    /// One bit for the [`sign_of`] each text, so that most others need no search.
    signs: u128,
}

#[inline]
fn sign_of(text: &[u8]) -> u128 {
    1 << ((text.len() * 11 + usize::from(text.first().copied().unwrap_or(0))) % u128::BITS as usize)
}

impl ByText {
    fn entry(&mut self, text: &'static [u8]) -> &mut Triggered {
        let at = self.texts.iter().position(|(known, _)| *known == text).unwrap_or(self.texts.len());
        if at == self.texts.len() {
            self.texts.push((text, Triggered::new()));
            self.signs |= sign_of(text);
        }
        &mut self.texts[at].1
    }

    #[inline]
    fn trigger(&self, text: &[u8], candidates: &mut Candidates) {
        if self.signs & sign_of(text) != 0
            && let Some((_, triggered)) = self.texts.iter().find(|(known, _)| *known == text)
        {
            candidates.add(triggered);
        }
    }
}

/// What an attribute's key triggers.
#[derive(Default)]
struct ByKey {
    with_any_value: Triggered,
    by_value: ByText,
}

/// What triggers each filter.
pub struct Screen {
    always: Candidates,
    /// A key's place in `keys`, from 1. Two keys may share a slot, which costs only time.
    slots: Box<[u16; 1 << SLOT_BITS]>,
    keys: Vec<ByKey>,
    names: ByText,
    scopes: ByText,
    by_any_event: Triggered,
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
            always: Candidates([0; Definition::ALL.len()]),
            slots: Box::new([0; 1 << SLOT_BITS]),
            keys: Vec::new(),
            names: ByText::default(),
            scopes: ByText::default(),
            by_any_event: Triggered::new(),
        }
    }

    /// Registers the filter of an adapter's definition. Without triggers it is always run.
    pub fn add(&mut self, definition: Definition, adapter: usize, filter: &Filter) {
        let nothing = match definition {
            Definition::Prompt | Definition::Reply => Nothing::EmptyList,
            _ if definition.is_predicate() => Nothing::False,
            _ => Nothing::Null,
        };
        let Some(triggers) = filter.triggers(nothing) else {
            self.always.0[definition as usize] |= 1 << adapter;
            return;
        };
        for trigger in triggers {
            let triggered = match trigger {
                Trigger::Key(key) => &mut self.key(key).with_any_value,
                Trigger::Attribute(key, value) => self.key(key).by_value.entry(value),
                Trigger::Name(name) => self.names.entry(name),
                Trigger::Scope(scope) => self.scopes.entry(scope),
                Trigger::Event => &mut self.by_any_event,
            };
            match triggered.iter_mut().find(|(known, _)| *known == definition) {
                Some((_, adapters)) => *adapters |= 1 << adapter,
                None => triggered.push((definition, 1 << adapter)),
            }
        }
    }

    fn key(&mut self, key: &[u8]) -> &mut ByKey {
        let slot = &mut self.slots[slot_of(key)];
        if *slot == 0 {
            self.keys.push(ByKey::default());
            *slot = self.keys.len() as u16;
        }
        &mut self.keys[usize::from(*slot) - 1]
    }

    /// The filters to run on a span.
    #[inline]
    pub fn candidates(&self, span: &Span) -> Candidates {
        let mut candidates = self.always;
        self.names.trigger(span.name, &mut candidates);
        self.scopes.trigger(span.scope, &mut candidates);
        if !span.events.is_empty() {
            candidates.add(&self.by_any_event);
        }
        for members in [span.attributes, span.resource] {
            for (key, value) in members {
                let Some(by_key) = self.keys.get(usize::from(self.slots[slot_of(key)]).wrapping_sub(1)) else {
                    continue;
                };
                candidates.add(&by_key.with_any_value);
                if let (Value::String(text), [_, ..]) = (value, &by_key.by_value.texts[..]) {
                    by_key.by_value.trigger(&text.to_bytes(), &mut candidates);
                }
            }
        }
        candidates
    }
}
