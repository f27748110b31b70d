//! The account of what could not be read, which every tool keeps in the same way.

use crate::error::{Damage, Harm, Outcome};
use std::collections::BTreeMap;
use std::sync::Arc;

/// Damage that is told one by one. The rest is counted.
const MOST_MESSAGES: usize = 20;

/// Takes a message for the user. The library never prints.
pub type Notify<'n> = &'n (dyn Fn(&str) + Sync);

/// What was lost so far, and what that means for the exit status.
#[derive(Clone, Default)]
pub struct Losses {
    count: usize,
    is_refused: bool,
    /// For each file: whether it had a record of a known kind, and whether it had anything foreign.
    files: BTreeMap<Arc<str>, (bool, bool)>,
}

impl Losses {
    /// Notes that a file holds records of a known kind.
    pub fn note_known(&mut self, file: &Arc<str>) {
        self.files.entry(Arc::clone(file)).or_default().0 = true;
    }

    /// Notes damage, and tells the user.
    pub fn note(&mut self, damage: &Damage, notify: Notify) {
        self.count += 1;
        self.is_refused |= damage.harm == Harm::Refused;
        self.files.entry(Arc::clone(&damage.position.file)).or_default().1 |= damage.harm == Harm::Foreign;
        if self.count <= MOST_MESSAGES || damage.harm == Harm::Refused {
            notify(&damage.to_string());
        }
    }

    /// Whether some input was unusable.
    pub fn is_refused(&self) -> bool {
        self.is_refused
    }

    /// Whether nothing was lost.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Closes the account. `expected` names what the files should have held.
    pub fn close(&self, expected: &str, notify: Notify) -> Outcome {
        if self.count > MOST_MESSAGES {
            notify(&format!("{} unreadable records in all", self.count));
        }
        let foreign = self.files.iter().filter(|(_, (has_known, has_foreign))| *has_foreign && !has_known);
        match foreign.inspect(|(file, _)| notify(&format!("{file}: holds no {expected}"))).count() {
            0 if self.is_empty() => Outcome::Pass,
            0 if !self.is_refused => Outcome::Hold,
            _ => Outcome::Unusable,
        }
    }
}
