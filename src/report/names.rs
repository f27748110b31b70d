//! What a report calls its runs: their cases, and ids only where there is no case.

use super::page::{Block, Markup, list};
use foldhash::HashMap;
use indexmap::IndexMap;

/// The name of a run.
pub fn name<'r>(case: &'r str, run_id: &'r str) -> &'r str {
    if case.is_empty() { run_id } else { case }
}

/// How many runs of a report have each name.
pub struct Trials<'r>(HashMap<&'r str, usize>);

/// The runs of one section, by name.
pub struct Named {
    /// The name of the first run, which is the section's example, and the number of other names.
    pub lead: String,
    /// The other names.
    pub others: Option<Block>,
}

impl<'r> Trials<'r> {
    pub fn count(names: impl IntoIterator<Item = &'r str>) -> Self {
        let mut counts = HashMap::default();
        for name in names {
            *counts.entry(name).or_default() += 1;
        }
        Self(counts)
    }

    /// Names some of the runs. A case says how many of its trials are among them, unless all are.
    pub fn name<'n>(&self, names: impl IntoIterator<Item = &'n str>, markup: Markup) -> Named {
        let mut counts: IndexMap<&str, usize> = IndexMap::new();
        for name in names {
            *counts.entry(name).or_default() += 1;
        }
        let show = |(name, count): (&&str, &usize)| match self.0.get(name) {
            Some(total) if total > count => format!("{} ({count} of {total} runs)", markup.quote(name)),
            _ => markup.quote(name),
        };
        let first = counts.first().map(show).unwrap_or_default();
        match counts.len() {
            0 | 1 => Named { lead: first, others: None },
            distinct => Named {
                lead: format!("{first} and {} more", distinct - 1),
                others: Some(Block::Line(format!("also in {}", list(counts.iter().skip(1), show)))),
            },
        }
    }
}
