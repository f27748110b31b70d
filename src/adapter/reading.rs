//! One span as an adapter reads it.
//!
//! A definition that the user gives stands alone, and its failure is an error. Any other comes from
//! the first convention that claims the span and has a value for it, and a built-in filter that
//! fails gives null: one odd attribute must not cost a dump.

use super::outlook::Outlook;
use super::{Adapter, COMMON, Definition, Filtered, Role, USER, each_item};
use crate::filter::{Fault, Filter, Run};
use crate::json::Value;
use crate::span::Span;
use bumpalo::Bump;

/// A span, with what it turned out to be.
pub struct Reading<'r, 'a> {
    pub(super) adapter: &'r Adapter,
    pub run: Run<'r, 'a>,
    pub role: Role,
    /// Whether the user's predicate gave the role.
    pub is_users: bool,
    /// One bit for each adapter that speaks for the span.
    claims: u32,
    outlook: &'r Outlook,
}

/// The places of the bits that are set, lowest first.
#[inline]
fn places(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let place = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        place
    })
}

impl<'r, 'a> Reading<'r, 'a> {
    /// Starts to read a span. Until [`Reading::find_role`], it is of no convention.
    #[inline]
    pub fn new(adapter: &'r Adapter, span: &'r Span<'a>, arena: &'a Bump) -> Self {
        let run = Run::on_span(span, arena);
        let outlook = adapter.screen.outlook(&adapter.filters, span, arena);
        Self { adapter, run, role: Role::Other, is_users: false, claims: 1 << COMMON | 1 << USER, outlook }
    }

    /// Finds out what the span is, and which conventions speak for it.
    #[inline]
    pub fn find_role(&mut self) -> Filtered<'static, ()> {
        for (role, predicate) in Definition::ROLES {
            if self.outlook.candidates(predicate) == 0 {
                continue;
            }
            let is_users = self.is_users_own(predicate);
            if is_users && !self.holds(predicate)? {
                continue;
            }
            let claims = self.claimants(predicate);
            if claims == 0 && !is_users {
                continue;
            }
            if !self.holds(Definition::IsIgnored)? {
                (self.role, self.is_users) = (role, is_users);
                self.claims |= if claims == 0 { self.adapter.generic } else { claims };
            }
            break;
        }
        Ok(())
    }

    /// The place of the first convention that speaks for the span.
    pub fn convention(&self) -> usize {
        self.claims.trailing_zeros() as usize
    }

    /// The built-in conventions by which a predicate holds.
    #[inline]
    fn claimants(&self, predicate: Definition) -> u32 {
        let holds = |place: &usize| {
            self.adapter.filter(predicate, *place).is_some_and(|filter| filter.holds(&self.run) == Ok(true))
        };
        let confirmed = self.outlook.confirmed(predicate) & !(1 << USER);
        let undecided = self.outlook.candidates(predicate) & !(1 << USER | confirmed);
        places(undecided).filter(holds).fold(confirmed, |all, place| all | 1 << place)
    }

    /// Whether any filter may have a value for the span.
    #[inline]
    pub fn may_have(&self, definition: Definition) -> bool {
        self.outlook.candidates(definition) & self.claims != 0
    }

    #[inline]
    fn builtin(&self, definition: Definition) -> impl Iterator<Item = &'r Filter> {
        let adapter = self.adapter;
        places(self.outlook.candidates(definition) & self.claims)
            .filter_map(move |place| adapter.filter(definition, place))
    }

    /// Whether the user gave this definition.
    #[inline]
    pub fn is_users_own(&self, definition: Definition) -> bool {
        self.adapter.filter(definition, USER).is_some()
    }

    /// Whether a predicate holds by the user's definition, or else by any convention's.
    #[inline(always)]
    pub fn holds(&self, predicate: Definition) -> Filtered<'static, bool> {
        if self.outlook.candidates(predicate) == 0 { Ok(false) } else { self.run_predicate(predicate) }
    }

    fn run_predicate(&self, predicate: Definition) -> Filtered<'static, bool> {
        match self.adapter.filter(predicate, USER) {
            Some(_) if self.outlook.candidates(predicate) & 1 << USER == 0 => Ok(false),
            Some(filter) => filter.holds(&self.run).map_err(|fault| predicate.failed(fault)),
            None => Ok(self.claimants(predicate) != 0),
        }
    }

    /// The value of a definition.
    #[inline(always)]
    pub fn value(&self, definition: Definition) -> Filtered<'static, Value<'a>> {
        if !self.may_have(definition) {
            return Ok(Value::Null);
        }
        match self.attribute(definition) {
            Some(value) => Ok(*value),
            None => self.value_in(definition, &self.run),
        }
    }

    /// The value of a definition, if no filter need be run for it.
    #[inline(always)]
    fn attribute(&self, definition: Definition) -> Option<&'a Value<'a>> {
        self.outlook.attribute(definition, self.claims, self.run.span.attributes)
    }

    /// Whether a call's result reports a failure.
    #[inline]
    pub fn has_failed_result(&self) -> Filtered<'static, bool> {
        match self.value(Definition::Result)? {
            Value::Null => Ok(false),
            result => Ok(self.value_of(Definition::IsFailure, result)?.is_truthy()),
        }
    }

    /// The value of a definition that takes `input` and not the span.
    pub fn value_of(&self, definition: Definition, input: Value<'a>) -> Filtered<'static, Value<'a>> {
        if !self.may_have(definition) {
            return Ok(Value::Null);
        }
        self.value_in(definition, &Run::on_value(input, self.run.arena))
    }

    fn value_in(&self, definition: Definition, run: &Run<'_, 'a>) -> Filtered<'static, Value<'a>> {
        if let Some(filter) = self.adapter.filter(definition, USER) {
            return filter.value(run).map_err(|fault| definition.failed(fault));
        }
        for filter in self.builtin(definition) {
            match filter.value(run) {
                Ok(Value::Null) | Err(_) => {}
                Ok(value) => return Ok(value),
            }
        }
        Ok(Value::Null)
    }

    /// The first thing that `read` makes of a definition's values, of which each convention has one.
    #[inline]
    pub(super) fn find_map<T>(
        &self,
        definition: Definition,
        read: impl Fn(Value<'a>) -> Option<T>,
    ) -> Filtered<'static, Option<T>> {
        if !self.may_have(definition) {
            return Ok(None);
        }
        if self.is_users_own(definition) {
            return self.value(definition).map(read);
        }
        let attribute = self.attribute(definition).copied();
        let others = self.builtin(definition).skip(usize::from(attribute.is_some()));
        let values = attribute.into_iter().chain(others.filter_map(|filter| filter.value(&self.run).ok()));
        Ok(values.filter(|value| !matches!(value, Value::Null | Value::Array([]) | Value::Object([]))).find_map(read))
    }

    /// The text of a definition that names something. It is empty for null.
    #[inline(always)]
    pub fn label(&self, definition: Definition) -> Filtered<'static, &'a [u8]> {
        if !self.may_have(definition) {
            return Ok(&[]);
        }
        match self.attribute(definition) {
            Some(Value::String(text)) => Ok(text.bytes(self.run.arena)),
            _ => self.run_label(definition),
        }
    }

    fn run_label(&self, definition: Definition) -> Filtered<'static, &'a [u8]> {
        match self.value_in(definition, &self.run)? {
            Value::True | Value::Array(_) | Value::Object(_) if self.is_users_own(definition) => {
                Err(definition.failed(Fault("gives neither a string nor a number")))
            }
            value => Ok(value.label(self.run.arena)),
        }
    }

    /// Calls `out` with each call that a model span asked for.
    pub(super) fn each_requested(&self, mut out: impl FnMut(Value<'a>)) -> Filtered<'static, ()> {
        if !self.may_have(Definition::Requested) {
            return Ok(());
        }
        if let Some(filter) = self.adapter.filter(Definition::Requested, USER) {
            return each_item(filter, &self.run, out).map_err(|fault| Definition::Requested.failed(fault));
        }
        let mut has_any = false;
        for filter in self.builtin(Definition::Requested) {
            let _odd_attribute = each_item(filter, &self.run, |call| {
                has_any = true;
                out(call);
            });
            if has_any {
                break;
            }
        }
        Ok(())
    }
}
