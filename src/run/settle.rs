//! Putting a run's rows straight: repeats are dropped, rows that differ become gaps, and all is put in order.

use super::{Gap, Run};
use crate::finding::Reason;
use compact_str::CompactString;
use thin_vec::ThinVec;

impl Run {
    /// Makes the run independent of the order of its rows.
    pub fn settle(&mut self) {
        let conflicts = self.drop_repeated_rows();
        self.gaps.extend(conflicts.into_iter().map(|span_id| Gap { span_id, ..Gap::new(Reason::Conflict) }));
        self.gaps.sort();
        self.gaps.dedup();
        self.roots.sort_by_key(|root| (root.time, root.key));
        if self.models.iter().all(|model| model.time.is_some()) {
            self.models.sort_by_key(|model| (model.time, model.span));
        }
        if self.calls.iter().all(|call| call.time.is_some()) {
            self.calls.sort_by(|a, b| a.time.cmp(&b.time).then_with(|| a.span_id.text().cmp(&b.span_id.text())));
        }
        // Hosts share no clock, so a producer's own counter wins.
        if self.calls.iter().all(|call| call.seq().is_some()) {
            self.calls.sort_by_key(|call| call.seq());
        }
    }

    /// Returns the span id of each repeat that differs, or no text where the id is not kept.
    fn drop_repeated_rows(&mut self) -> Vec<CompactString> {
        let mut conflicts = Vec::new();
        drop_repeats(
            &mut self.calls,
            |call| Some((call.span_key()?, call.root.trace)),
            |kept, again| {
                if !kept.agrees_with(again) {
                    conflicts.push(kept.span_id.text());
                }
                kept.agent = kept.agent.or(again.agent);
            },
        );
        drop_repeats(
            &mut self.models,
            |model| Some((model.span?, model.root.trace)),
            |kept, again| {
                if !kept.agrees_with(again) {
                    conflicts.push("".into());
                } else if (again.history.len(), again.is_closing) > (kept.history.len(), kept.is_closing) {
                    kept.clone_from(again);
                }
            },
        );
        drop_repeats(
            &mut self.roots,
            |root| Some((root.key.span?, root.key.trace)),
            |kept, again| {
                if (kept.name, kept.status) != (again.name, again.status) {
                    conflicts.push("".into());
                }
                kept.claims = kept.claims.take().max(again.claims.clone());
                kept.conversation = kept.conversation.or(again.conversation);
            },
        );
        self.receipts.dedup();
        if self.receipts.len() > 1 {
            conflicts.push("".into());
        }
        conflicts
    }
}

/// Keeps the first row of each id, and shows it each repeat. Rows without an id all stay.
fn drop_repeats<T, Id: Ord + Copy>(
    rows: &mut ThinVec<T>,
    id: impl Fn(&T) -> Option<Id>,
    mut repeat: impl FnMut(&mut T, &T),
) {
    if rows.len() < 2 {
        return;
    }
    let mut ids: Vec<(Id, usize)> = Vec::with_capacity(rows.len());
    ids.extend(rows.iter().zip(0..).filter_map(|(row, index)| Some((id(row)?, index))));
    ids.sort_unstable();
    let mut repeats = Vec::new();
    for group in ids.chunk_by(|a, b| a.0 == b.0) {
        let first = group[0].1;
        for &(_, index) in &group[1..] {
            let (earlier, later) = rows.split_at_mut(index);
            repeat(&mut earlier[first], &later[0]);
            repeats.push(index);
        }
    }
    if !repeats.is_empty() {
        repeats.sort_unstable();
        let mut indices = 0..;
        rows.retain(|_| indices.next().is_some_and(|index| repeats.binary_search(&index).is_err()));
    }
}
