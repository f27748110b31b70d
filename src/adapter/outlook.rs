//! What the filters of each definition will give for the spans of one layout.

use super::{Definition, FiltersByPlace, USER};
use crate::filter::{Foreseen, Knowledge, Subject};
use crate::json::{Member, Value, is_same_key};

const DEFINITIONS: usize = Definition::ALL.len();

/// A set of adapters has one bit for the place of each.
pub struct Outlook {
    /// By definition: the adapters whose filter may give something. The others would give null or false.
    candidates: [u32; DEFINITIONS],
    /// By predicate: the adapters by which it is sure to hold.
    confirmed: [u32; DEFINITIONS],
    /// By definition: an attribute that filters give as it is. If there are several, the most general adapter's.
    sources: [Source; DEFINITIONS],
}

/// An attribute, and the adapters whose filters give it.
#[derive(Clone, Copy, Default)]
struct Source {
    adapters: u32,
    key: &'static [u8],
    /// Where the first span of the layout had it, as most of the others will.
    usual_index: usize,
}

impl Outlook {
    /// `attributes` are those of a span that `known` holds for.
    pub fn new(filters: &[FiltersByPlace], known: Knowledge, attributes: &[Member]) -> Self {
        let mut outlook = Self {
            candidates: [0; DEFINITIONS],
            confirmed: [0; DEFINITIONS],
            sources: [Source::default(); DEFINITIONS],
        };
        for (&definition, by_place) in Definition::ALL.iter().zip(filters) {
            // The user's definition stands alone, but conventions still claim the spans that it selects.
            let is_overruled = by_place[USER].is_some() && !Definition::ROLES.iter().any(|(_, own)| *own == definition);
            for (place, filter) in by_place.iter().enumerate().skip(if is_overruled { USER } else { 0 }) {
                if let Some(filter) = filter {
                    outlook.add(definition, 1 << place, filter.foresee(known), attributes);
                }
            }
        }
        outlook
    }

    fn add(&mut self, definition: Definition, adapter: u32, foreseen: Option<Foreseen>, attributes: &[Member]) {
        match foreseen {
            Some(Foreseen::Is(Value::Null)) => return,
            Some(Foreseen::Is(Value::False)) if definition.is_predicate() => return,
            Some(Foreseen::Is(Value::Array([]))) if matches!(definition, Definition::Prompt | Definition::Reply) => {
                return;
            }
            Some(_) if definition.is_predicate() => self.confirmed[definition as usize] |= adapter,
            Some(Foreseen::Present { subject: Subject::Attribute(key), .. }) => {
                let usual_index = attributes.iter().position(|(own, _)| *own == key).unwrap_or(0);
                let source = &mut self.sources[definition as usize];
                let others = if source.key == key { source.adapters } else { 0 };
                *source = Source { adapters: others | adapter, key, usual_index };
            }
            _ => {}
        }
        self.candidates[definition as usize] |= adapter;
    }

    #[inline(always)]
    pub fn candidates(&self, definition: Definition) -> u32 {
        self.candidates[definition as usize]
    }

    #[inline(always)]
    pub fn confirmed(&self, predicate: Definition) -> u32 {
        self.confirmed[predicate as usize]
    }

    /// The value of a definition, if the first of `adapters` that may have one gives an attribute as it is.
    #[inline(never)]
    pub fn attribute<'a>(
        &self,
        definition: Definition,
        adapters: u32,
        attributes: &'a [Member<'a>],
    ) -> Option<&'a Value<'a>> {
        let candidates = self.candidates(definition) & adapters;
        let first = candidates & candidates.wrapping_neg();
        let source = &self.sources[definition as usize];
        let (key, value) = attributes.get(source.usual_index)?;
        (source.adapters & first != 0 && is_same_key(key, source.key)).then_some(value)
    }
}
