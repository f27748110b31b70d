//! What a report calls its runs: their cases, and ids only where there is no case.

use super::page::{Block, MOST_LISTED, Markup};
use crate::text::{and_more, first_few};
use foldhash::HashMap;
use indexmap::IndexMap;

/// How many runs of a report have each name.
pub struct RunCounts<'r>(HashMap<&'r str, usize>);

/// The runs of one section, by name.
pub struct Named {
    /// The name of the first run, which is the section's example, and the number of other names.
    pub lead: String,
    /// The other names.
    pub others: Option<Block>,
}

impl<'r> RunCounts<'r> {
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
        let others = first_few(counts.iter().skip(1).map(show), MOST_LISTED);
        Named {
            lead: and_more(first, counts.len().saturating_sub(1)),
            others: (counts.len() > 1).then(|| Block::Line(format!("also in {others}"))),
        }
    }
}
