//! Whether the calls of one run lie in another in their order.
//!
//! Two calls may be in opposite orders if they may swap on either side. The likely pairings are
//! tried first, in linear time. Only calls that are alike and partly overlap need a search.

use super::side::{Key, Side};
use crate::rules::Group;
use foldhash::HashMap;

/// Pairs tried while searching for an order that overlaps allow, beyond the first attempt.
const SEARCH_BUDGET: usize = 1 << 20;

/// Whether each call of `small` has a partner in `large`, in an order that both allow.
/// `partners` gives a largest matching.
pub fn embeds<'m>(
    small: &Side,
    large: &Side,
    fits: impl Fn(usize, usize) -> bool,
    partners: impl FnOnce() -> &'m [Option<usize>],
) -> bool {
    if small.len() > large.len() {
        return false;
    }
    // Where nothing swaps, the earliest partner is always the best.
    let mut rest = 0..large.len();
    let spare = large.len() - small.len();
    if (0..small.len()).all(|index| rest.by_ref().take_while(|at| *at <= index + spare).any(|at| fits(index, at))) {
        return true;
    }
    if !small.has_freedom() && !large.has_freedom() || spare == 0 && differ_before_a_common_break(small, large) {
        return false;
    }
    let Some(partners) = partners().iter().copied().collect::<Option<Vec<usize>>>() else {
        return false;
    };
    let search = Search::new(small, large);
    search.allows(&partners) || search.run(&fits)
}

/// Whether two runs of one length have other calls before a place that no call can pass in either. That rules
/// out most orders far sooner than a matching does.
fn differ_before_a_common_break(a: &Side, b: &Side) -> bool {
    if a.is_vague || b.is_vague {
        return false;
    }
    let mut furthest = 0;
    let mut difference = 0u64;
    // A call of a group may pass others of it at any distance.
    (0..a.len()).take_while(|&at| a.group(at).or(b.group(at)).is_none()).any(|at| {
        furthest = a.reach[at].max(b.reach[at]).max(furthest);
        difference = difference.wrapping_add(a.keys[at].content()).wrapping_sub(b.keys[at].content());
        furthest == at && difference != 0
    })
}

/// The latest partner of the calls that have ended, which no later call may come strictly before.
/// A call passes those of its own group, so the latest of any other is kept too.
#[derive(Debug, Clone, Copy, Default)]
struct Floor {
    latest: usize,
    group: Option<Group>,
    of_others: usize,
}

impl Floor {
    fn raised(self, partner: usize, group: Option<Group>) -> Self {
        let is_same_group = group.is_some() && group == self.group;
        match (is_same_group, partner >= self.latest) {
            (true, _) => Self { latest: self.latest.max(partner), ..self },
            (false, true) => Self { latest: partner, group, of_others: self.latest },
            (false, false) => Self { of_others: self.of_others.max(partner), ..self },
        }
    }

    fn for_group(self, group: Option<Group>) -> usize {
        if group.is_some() && group == self.group { self.of_others } else { self.latest }
    }
}

struct Search<'s> {
    small: &'s Side<'s>,
    large: &'s Side<'s>,
    /// The calls of `small` by their reach, and for each index how many of them end before it.
    by_end: Vec<usize>,
    ended: Vec<usize>,
}

/// The calls of `large` that are alike, and how many at the start of them are taken.
#[derive(Default)]
struct Alike {
    calls: Vec<usize>,
    taken: usize,
}

impl<'s> Search<'s> {
    fn new(small: &'s Side, large: &'s Side) -> Self {
        let mut by_end = Vec::from_iter(0..small.len());
        by_end.sort_by_key(|&index| small.reach[index]);
        let ended = (0..small.len()).map(|index| by_end.partition_point(|&other| small.reach[other] < index)).collect();
        Self { small, large, by_end, ended }
    }

    /// The floor for a call, from the floor for the one before.
    fn floor(&self, index: usize, before: Floor, partner_of: impl Fn(usize) -> usize) -> Floor {
        let newly_ended = &self.by_end[self.ended[index.saturating_sub(1)]..self.ended[index]];
        newly_ended.iter().fold(before, |floor, &earlier| floor.raised(partner_of(earlier), self.small.group(earlier)))
    }

    fn is_above(&self, partner: usize, floor: Floor, group: Option<Group>) -> bool {
        self.large.reach[partner] >= floor.for_group(group)
    }

    /// Whether these partners are in an order that both sides allow.
    fn allows(&self, partners: &[usize]) -> bool {
        let mut floor = Floor::default();
        (0..partners.len()).all(|index| {
            floor = self.floor(index, floor, |earlier| partners[earlier]);
            self.is_above(partners[index], floor, self.small.group(index))
        })
    }

    /// Gives each call its earliest partner that the order allows, and backtracks within a budget.
    fn run(&self, fits: &impl Fn(usize, usize) -> bool) -> bool {
        let small = self.small;
        let large = self.large;
        let class = |key: &Key| if small.is_vague || large.is_vague { key.name } else { key.content() };
        let mut classes: HashMap<u64, Alike> = HashMap::default();
        for (at, key) in large.keys.iter().enumerate() {
            classes.entry(class(key)).or_default().calls.push(at);
        }
        let mut furthest = large.reach.clone();
        for at in 1..furthest.len() {
            furthest[at] = furthest[at].max(furthest[at - 1]);
        }
        // For each call so far: its partner, that partner's place among those alike, and its floor.
        let mut chosen: Vec<(usize, usize, Floor)> = Vec::with_capacity(small.len());
        let mut is_used = vec![false; large.len() + 1];
        let mut first_unused = 0;
        let mut from = 0;
        let mut is_retry = false;
        let mut budget = SEARCH_BUDGET;
        while chosen.len() < small.len() {
            let index = chosen.len();
            let group = small.group(index);
            let floor = self.floor(index, chosen.last().map_or_else(Floor::default, |last| last.2), |at| chosen[at].0);
            let alike = classes.entry(class(&small.keys[index])).or_default();
            let too_early = alike.calls.partition_point(|&at| furthest[at] < floor.for_group(group));
            let start = from.max(alike.taken).max(too_early);
            let is_stranded =
                small.len() == large.len() && !self.is_above(first_unused, floor, large.group(first_unused));
            let is_open = |at: usize| !is_used[at] && self.is_above(at, floor, group) && fits(index, at);
            let found =
                (start..alike.calls.len()).take_while(|_| !is_stranded).find(|&place| is_open(alike.calls[place]));
            is_retry |= found.is_none();
            if is_retry {
                let tried = found.unwrap_or(alike.calls.len()).saturating_sub(start);
                let Some(left) = budget.checked_sub(1 + tried) else { return false };
                budget = left;
            }
            if let Some(place) = found {
                chosen.push((alike.calls[place], place, floor));
                is_used[alike.calls[place]] = true;
                alike.taken += alike.calls[alike.taken..].iter().take_while(|&&at| is_used[at]).count();
                first_unused += is_used[first_unused..].iter().take_while(|&&is_used| is_used).count();
                from = 0;
            } else {
                let Some((partner, place, _)) = chosen.pop() else { return false };
                is_used[partner] = false;
                classes.entry(class(&large.keys[partner])).and_modify(|alike| alike.taken = alike.taken.min(place));
                first_unused = first_unused.min(partner);
                from = place + 1;
            }
        }
        true
    }
}
