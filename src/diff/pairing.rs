//! Which baselines a candidate is compared with: by case, and else by run id.

use super::Baseline;
use crate::error::{Error, Result};
use crate::run::RunName;
use foldhash::HashMap;
use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

/// Baselines in groups, each of which is the variants for some candidates.
pub struct Pairing<'b> {
    baselines: Baseline<'b>,
    /// The places of the baselines, with those of one case, or of one id and no case, together.
    grouped: Vec<u32>,
    by_case: HashMap<&'b str, Group>,
    /// The group that each id stands for, by the hash of the id. A map would hold each id again.
    by_id: HashTable<Group>,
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
fn subject(RunName { id, case }: RunName<'_>) -> (&str, &str) {
    if case.is_empty() { (id, "") } else { ("", case) }
}

impl<'b> Pairing<'b> {
    pub(super) fn new(baselines: Baseline<'b>, against: Option<&str>) -> Result<Self> {
        let name = |at: u32| baselines.name(at as usize);
        let mut grouped = Vec::from_iter(0..baselines.len() as u32);
        grouped.sort_by_cached_key(|&at| subject(name(at)));
        let mut by_case = HashMap::default();
        let mut by_id = HashTable::with_capacity(baselines.len());
        let hash = |group: &Group| xxh3_64(name(grouped[group.start as usize]).id.as_bytes());
        let mut add_id = |group: Group| _ = by_id.insert_unique(hash(&group), group, hash);
        let mut start = 0;
        for members in grouped.chunk_by(|&a, &b| subject(name(a)) == subject(name(b))) {
            let group = Group { start, end: start + members.len() as u32 };
            match name(members[0]).case {
                "" => add_id(group),
                case => {
                    by_case.insert(case, group);
                    (group.start..group.end).for_each(|start| add_id(Group { start, end: start + 1 }));
                }
            }
            start = group.end;
        }
        let for_all = by_id.iter().next().copied().filter(|_| by_id.len() == 1 && by_case.is_empty());
        let mut pairing = Self { baselines, grouped, by_case, by_id, for_all, is_chosen: against.is_some() };
        if let Some(id) = against {
            let unknown = || Error::at(format!("--against {id}"), "the baseline has no run of that id");
            pairing.for_all = Some(pairing.of_id(id).ok_or_else(unknown)?);
        }
        Ok(pairing)
    }

    fn first_of(&self, group: Group) -> usize {
        self.grouped[group.start as usize] as usize
    }

    fn name(&self, group: Group) -> RunName<'b> {
        self.baselines.name(self.first_of(group))
    }

    fn of_id(&self, id: &str) -> Option<Group> {
        self.by_id.find(xxh3_64(id.as_bytes()), |group| self.name(*group).id == id).copied()
    }

    /// The places of a group's baselines.
    pub fn members(&self, group: Group) -> impl Iterator<Item = usize> {
        self.grouped[group.start as usize..group.end as usize].iter().map(|&at| at as usize)
    }

    /// The baselines of a candidate.
    pub fn group_of(&self, RunName { id, case }: RunName) -> Option<Group> {
        // Two runs of different cases are no pair, even under one id.
        let may_pair = |group: &Group| case.is_empty() || self.name(*group).case.is_empty();
        self.for_all.or_else(|| self.by_case.get(case).copied()).or_else(|| self.of_id(id).filter(may_pair))
    }

    /// The baselines that no candidate pairs with, and only one for each case.
    pub fn unpaired(&self, paired: impl Iterator<Item = Group>) -> Vec<usize> {
        let mut is_paired = vec![self.is_chosen; self.baselines.len()];
        for group in paired {
            is_paired[self.first_of(group)] = true;
        }
        let subject_at = |at: u32| subject(self.baselines.name(at as usize));
        let groups = self.grouped.chunk_by(|&a, &b| subject_at(a) == subject_at(b));
        let mut unpaired = Vec::from_iter(
            groups.filter(|group| !group.iter().any(|&at| is_paired[at as usize])).map(|group| group[0] as usize),
        );
        unpaired.sort_unstable();
        unpaired
    }
}
