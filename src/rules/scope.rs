//! The rules that hold in a case, worked out once for each tool.

use super::expect::{self, Breach, InForce};
use super::{ArgPath, Entry, FromRule, Group, Order, Table, Usage};
use foldhash::HashMap;
use std::rc::Rc;
use xxhash_rust::xxh3::xxh3_64;

/// What the rules say of one tool in one case. Paths come with the place of their table.
#[derive(Default)]
pub(super) struct Treatment<'b> {
    pub is_optional: bool,
    pub ignores_failed: bool,
    pub group: Option<Group>,
    pub ignore: Vec<(usize, &'b ArgPath)>,
    pub ignore_null: Vec<&'b ArgPath>,
    pub from: Vec<(usize, &'b FromRule)>,
    /// The places of its expectations among those of the scope.
    expectations: Vec<usize>,
}

/// The tables that hold in some cases, and what they say of each tool so far.
pub(super) struct Scope<'b> {
    tables: Vec<(usize, &'b Table)>,
    expectations: Vec<InForce<'b>>,
    usage: Option<&'b Usage>,
    tools: HashMap<Box<str>, Rc<Treatment<'b>>>,
}

impl<'b> Scope<'b> {
    /// `tables` come with their places in the rulebook, from the weakest to the strongest.
    pub fn new(tables: Vec<(usize, &'b Table)>, usage: Option<&'b Usage>) -> Self {
        Self { expectations: expect::in_force(&tables), tables, usage, tools: HashMap::default() }
    }

    pub fn treatments(&mut self, calls: &[Entry]) -> Vec<Rc<Treatment<'b>>> {
        calls.iter().map(|call| self.treatment(call.name)).collect()
    }

    pub fn breaches(&mut self, calls: &[Entry]) -> Vec<Breach<'b>> {
        let treatments = self.treatments(calls);
        let mut own_calls: HashMap<usize, Vec<usize>> = HashMap::default();
        for (at, rules) in treatments.iter().enumerate() {
            rules.expectations.iter().for_each(|place| own_calls.entry(*place).or_default().push(at));
        }
        let counts = |at: usize| !(calls[at].has_failed && treatments[at].ignores_failed);
        let mut breaches = Vec::new();
        for (place, rule) in self.expectations.iter().enumerate() {
            let own = own_calls.get(&place).map_or(&[][..], Vec::as_slice);
            if !own.is_empty() || rule.demands_a_call() {
                breaches.extend(rule.breaches(calls, own, &counts));
            }
        }
        breaches
    }

    fn treatment(&mut self, tool: &str) -> Rc<Treatment<'b>> {
        if let Some(known) = self.tools.get(tool) {
            return Rc::clone(known);
        }
        let expectations = (0..self.expectations.len()).filter(|&at| self.expectations[at].is_for_tool(tool));
        let mut rules = Treatment { expectations: expectations.collect(), ..Treatment::default() };
        self.usage.inspect(|usage| usage.note_tool(tool));
        for &(at, table) in self.tables.iter().filter(|(_, table)| table.tool.matches(tool)) {
            self.usage.inspect(|usage| usage.note_table(at));
            rules.is_optional = table.optional.unwrap_or(rules.is_optional);
            rules.ignores_failed = table.ignore_failed.unwrap_or(rules.ignores_failed);
            rules.group = match &table.any_order {
                Some(Order::Free(name)) => Group::new(xxh3_64(name.as_bytes()) as u32 | 1),
                Some(Order::Fixed) => None,
                None => rules.group,
            };
            rules.ignore.extend(table.ignore.iter().map(|path| (at, path)));
            rules.ignore_null.extend(&table.ignore_null);
            rules.from.extend(table.from.iter().map(|source| (at, source)));
        }
        Rc::clone(self.tools.entry(tool.into()).or_insert(Rc::new(rules)))
    }
}
