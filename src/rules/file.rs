//! Reading a rules file. Every mistake is an error with its line: a rule that is misread checks nothing.

use super::{ArgPath, Expectation, FromRule, Order, Table};
use crate::error::{Error, Result};
use crate::text::{Pattern, nearest};
use std::ops::Range;
use toml::Spanned;
use toml::de::{DeString, DeTable, DeValue};

const RULE_KEYS: [&str; 10] = [
    "optional",
    "any_order",
    "ignore",
    "ignore_null",
    "from",
    "ignore_failed",
    "after",
    "at_most",
    "at_least",
    "agent",
];

type Key<'t> = Spanned<DeString<'t>>;
type Item<'t> = Spanned<DeValue<'t>>;

/// The tables of a rules file, in the order in which they stand.
pub fn parse(file: &str, text: &str) -> Result<Vec<Table>> {
    let reader = Reader { file, text, line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect() };
    let document = DeTable::parse(text).map_err(|error| reader.syntax_error(&error))?;
    let mut tables = Vec::new();
    for (key, item) in document.get_ref() {
        match key.get_ref().as_ref() {
            "tool" => reader.tools(None, item, &mut tables)?,
            "case" => reader.cases(item, &mut tables)?,
            _ => return Err(reader.unknown_key(key, &["tool", "case"])),
        }
    }
    tables.sort_by(|a, b| a.place.cmp(&b.place));
    Ok(tables)
}

struct Reader<'t> {
    file: &'t str,
    text: &'t str,
    line_ends: Vec<usize>,
}

impl Reader<'_> {
    fn line(&self, span: Range<usize>) -> usize {
        1 + self.line_ends.partition_point(|&end| end < span.start)
    }

    fn error(&self, span: Range<usize>, cause: impl std::fmt::Display) -> Error {
        Error::at(format!("{}:{}", self.file, self.line(span)), cause)
    }

    fn syntax_error(&self, error: &toml::de::Error) -> Error {
        let span = error.span().unwrap_or_default();
        let line = self.text.lines().nth(self.line(span.clone()) - 1).unwrap_or_default().trim_start();
        let advice = if line.contains(['“', '”', '‘', '’']) {
            "; quotes must be straight ones"
        } else if error.message().contains("duplicate") {
            "; give each table, and each key in it, once"
        } else if line.contains('\u{a0}') {
            "; the line has a non-breaking space"
        } else if line.starts_with('[') && !line.contains('\r') {
            "; a glob or an unusual name needs quotes, as in [tool.\"get_*\"]"
        } else {
            ""
        };
        self.error(span, format!("{}{advice}", error.message().trim_end()))
    }

    fn unknown_key(&self, key: &Key, known: &[&str]) -> Error {
        let typed = key.get_ref();
        let advice = match nearest(typed, known.iter().copied()) {
            Some(right) => format!("did you mean {right}?"),
            None if RULE_KEYS.contains(&typed.as_ref()) => "a rule stands under a line such as [tool.NAME]".into(),
            None => format!("expected {}", known.join(", ")),
        };
        self.error(key.span(), format!("unknown key {typed:?}; {advice}"))
    }

    fn table<'i, 't>(&self, item: &'i Item<'t>, example: &str) -> Result<&'i DeTable<'t>> {
        item.get_ref().as_table().ok_or_else(|| self.error(item.span(), format!("expected a table, as in {example}")))
    }

    fn cases(&self, cases: &Item, tables: &mut Vec<Table>) -> Result<()> {
        const EXAMPLE: &str = "[case.\"*refund*\".tool.NAME]";
        for (name, case) in self.table(cases, EXAMPLE)? {
            let pattern = Pattern::for_case(name.get_ref()).map_err(|cause| self.error(name.span(), cause))?;
            for (key, tools) in self.table(case, EXAMPLE)? {
                if key.get_ref() != "tool" {
                    return Err(self.unknown_key(key, &["tool"]));
                }
                self.tools(Some(&pattern), tools, tables)?;
            }
        }
        Ok(())
    }

    fn tools(&self, case: Option<&Pattern>, tools: &Item, tables: &mut Vec<Table>) -> Result<()> {
        for (name, rules) in self.table(tools, "[tool.NAME]")? {
            let tool = Pattern::for_tool(name.get_ref()).map_err(|cause| self.error(name.span(), cause))?;
            let mut table =
                Table { place: Some((self.file.into(), self.line(name.span()))), ..Table::new(case.cloned(), tool) };
            for (key, item) in self.table(rules, "[tool.NAME]")? {
                self.rule(key, item, &mut table)?;
            }
            let expected = || table.expectations.iter().map(|(expectation, _)| expectation);
            if expected().any(|a| expected().any(|b| a.contradicts(b))) {
                return Err(self.error(name.span(), "at_least is more than at_most, so no run can pass"));
            }
            tables.push(table);
        }
        Ok(())
    }

    fn rule(&self, key: &Key, item: &Item, table: &mut Table) -> Result<()> {
        let line = self.line(key.span());
        let mut expect = |expectation| table.expectations.push((expectation, line));
        match key.get_ref().as_ref() {
            "after" => expect(Expectation::After(self.list(key, item, Pattern::for_tool)?)),
            "at_most" => expect(Expectation::AtMost(self.count(key, item)?)),
            "at_least" => expect(Expectation::AtLeast(self.count(key, item)?)),
            "agent" => expect(Expectation::Agent(self.some(key, item)?)),
            "optional" => table.optional = Some(self.switch(key, item)?),
            "any_order" => table.any_order = Some(self.order(key, item)?),
            "ignore_failed" => table.ignore_failed = Some(self.switch(key, item)?),
            "ignore" => table.ignore = self.list(key, item, ArgPath::parse)?,
            "ignore_null" => table.ignore_null = self.list(key, item, ArgPath::parse)?,
            "from" => {
                for (path, tools) in self.table(item, "from = { \".ticket_id\" = \"create_ticket\" }")? {
                    let parsed = ArgPath::parse(path.get_ref()).map_err(|cause| self.error(path.span(), cause))?;
                    table.from.push(FromRule::new(parsed, self.some(path, tools)?));
                }
            }
            rest if item.get_ref().is_table() && nearest(rest, RULE_KEYS).is_none() => {
                let name = format!("{}.{rest}", table.tool.text());
                return Err(self.error(key.span(), format!("a name with a dot needs quotes: [tool.{name:?}]")));
            }
            _ => return Err(self.unknown_key(key, &RULE_KEYS)),
        }
        Ok(())
    }

    fn switch(&self, key: &Key, item: &Item) -> Result<bool> {
        let cause = || format!("{} must be true or false, without quotes", key.get_ref());
        item.get_ref().as_bool().ok_or_else(|| self.error(item.span(), cause()))
    }

    fn order(&self, key: &Key, item: &Item) -> Result<Order> {
        // A quoted "false" must not become a group, which would allow what it meant to forbid.
        let is_switch = |text: &str| ["", "true", "false", "yes", "no", "on", "off"].contains(&&*text.to_lowercase());
        match item.get_ref().as_str() {
            Some(group) if !is_switch(group) => Ok(Order::Free(group.into())),
            _ => Ok(if self.switch(key, item)? { Order::Free(String::new()) } else { Order::Fixed }),
        }
    }

    fn count(&self, key: &Key, item: &Item) -> Result<usize> {
        let integer = item.get_ref().as_integer();
        let count = integer.and_then(|integer| usize::from_str_radix(integer.as_str(), integer.radix()).ok());
        count.ok_or_else(|| self.error(item.span(), format!("{} must be a whole number, 0 or more", key.get_ref())))
    }

    /// One string, or a list of them.
    fn list<T>(&self, key: &Key, item: &Item, read: fn(&str) -> Result<T, String>) -> Result<Vec<T>> {
        let items = item.get_ref().as_array().map_or(std::slice::from_ref(item), |items| items);
        let read_one = |item: &Item| {
            let text = item
                .get_ref()
                .as_str()
                .ok_or_else(|| format!("{} takes a string, or a list of strings", key.get_ref()));
            text.and_then(read).map_err(|cause| self.error(item.span(), cause))
        };
        items.iter().map(read_one).collect()
    }

    /// One name or more.
    fn some(&self, key: &Key, item: &Item) -> Result<Vec<Pattern>> {
        let names = self.list(key, item, Pattern::for_tool)?;
        if names.is_empty() {
            Err(self.error(item.span(), format!("{} needs a name", key.get_ref())))
        } else {
            Ok(names)
        }
    }
}
