//! Which baselines a candidate is compared with: by case, and else by run id.

use crate::error::{Error, Result};
use foldhash::HashMap;

/// The id and the case of a run.
pub type Label<'r> = (&'r str, &'r str);

/// Baselines in groups, each of which is the variants for some candidates.
pub struct Pairing<'b> {
    baselines: &'b [Label<'b>],
    /// The places of the baselines, with those of one case, or of one id and no case, together.
    grouped: Vec<usize>,
    by_case: HashMap<&'b str, Group>,
    by_id: HashMap<&'b str, Group>,
    for_all: Option<Group>,
    /// Whether the user chose one baseline, and so wants to hear of no other.
    is_chosen: bool,
}

/// A stretch of the grouped baselines.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Group {
    start: u32,
    end: u32,
}

/// What the baselines of a group share.
fn subject((id, case): Label<'_>) -> Label<'_> {
    if case.is_empty() { (id, "") } else { ("", case) }
}

impl<'b> Pairing<'b> {
    pub fn new(baselines: &'b [Label<'b>], against: Option<&str>) -> Result<Self> {
        let mut grouped = Vec::from_iter(0..baselines.len());
        grouped.sort_by_key(|&at| subject(baselines[at]));
        let (mut by_case, mut by_id) = (HashMap::default(), HashMap::default());
        let mut start = 0;
        for members in grouped.chunk_by(|&a, &b| subject(baselines[a]) == subject(baselines[b])) {
            let group = Group { start, end: start + members.len() as u32 };
            match baselines[members[0]] {
                (id, "") => _ = by_id.insert(id, group),
                (_, case) => {
                    by_case.insert(case, group);
                    by_id.extend(
                        members
                            .iter()
                            .zip(start..)
                            .map(|(&at, start)| (baselines[at].0, Group { start, end: start + 1 })),
                    );
                }
            }
            start = group.end;
        }
        let unknown = |id| Error::at(format!("--against {id}"), "the baseline has no run of that id");
        let chosen = against.map(|id| by_id.get(id).copied().ok_or_else(|| unknown(id))).transpose()?;
        let only = by_id.values().next().copied().filter(|_| by_id.len() == 1 && by_case.is_empty());
        Ok(Self { baselines, grouped, by_case, by_id, for_all: chosen.or(only), is_chosen: chosen.is_some() })
    }

    /// The places of a group's baselines.
    pub fn members(&self, group: Group) -> &[usize] {
        &self.grouped[group.start as usize..group.end as usize]
    }

    /// The baselines of a candidate.
    pub fn group_of(&self, (id, case): Label) -> Option<Group> {
        // Two runs of different cases are no pair, even under one id.
        let may_pair = |group: &&Group| case.is_empty() || self.baselines[self.members(**group)[0]].1.is_empty();
        self.for_all.or_else(|| self.by_case.get(case).or_else(|| self.by_id.get(id).filter(may_pair)).copied())
    }

    /// The baselines that no candidate pairs with, and only one for each case.
    pub fn unpaired(&self, paired: impl Iterator<Item = Group>) -> Vec<usize> {
        let mut is_paired = vec![self.is_chosen; self.baselines.len()];
        paired.for_each(|group| is_paired[self.members(group)[0]] = true);
        let groups = self.grouped.chunk_by(|&a, &b| subject(self.baselines[a]) == subject(self.baselines[b]));
        let mut unpaired =
            Vec::from_iter(groups.filter(|group| !group.iter().any(|&at| is_paired[at])).map(|group| group[0]));
        unpaired.sort_unstable();
        unpaired
    }
}
