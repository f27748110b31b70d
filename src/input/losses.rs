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
    files: BTreeMap<Arc<str>, FileAccount>,
}

#[derive(Clone, Default)]
struct FileAccount {
    /// Whether it had a record of a known kind.
    has_known: bool,
    is_partial: bool,
    foreign_count: usize,
    /// Foreign records from before any known one. If none comes, one message tells of the whole file.
    untold: Vec<Damage>,
}

impl Losses {
    /// Notes that a file holds records of a known kind.
    pub fn note_known(&mut self, file: &Arc<str>) {
        self.files.entry(Arc::clone(file)).or_default().has_known = true;
    }

    /// Whether damage that is yet to be noted needs a gap row. A file gets one for all its foreign
    /// records, and one for all its partial replies.
    pub fn needs_gap(&self, damage: &Damage) -> bool {
        self.files.get(&damage.position.file).is_none_or(|file| match damage.harm {
            Harm::Foreign => file.foreign_count == 0,
            Harm::Partial => !file.is_partial,
            Harm::Torn | Harm::Refused => true,
        })
    }

    /// Notes damage, and tells the user.
    pub fn note(&mut self, damage: &Damage, notify: Notify) {
        let file = self.files.entry(Arc::clone(&damage.position.file)).or_default();
        match damage.harm {
            Harm::Partial if file.is_partial => return,
            Harm::Partial => file.is_partial = true,
            Harm::Foreign => file.foreign_count += 1,
            Harm::Refused => self.is_refused = true,
            Harm::Torn => {}
        }
        self.count += 1;
        let is_worth_telling = self.count <= MOST_MESSAGES;
        if damage.harm == Harm::Foreign && !file.has_known {
            if is_worth_telling || file.untold.is_empty() {
                file.untold.push(damage.clone());
            }
        } else if is_worth_telling || damage.harm == Harm::Refused {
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
        let mut count = self.count;
        let mut is_usable = !self.is_refused;
        for (name, file) in &self.files {
            match file.untold.first() {
                Some(Damage { position, cause, .. }) if !file.has_known => {
                    notify(&format!("{name}: holds no {expected}; line {}: {cause}", position.line));
                    count -= file.foreign_count;
                    is_usable = false;
                }
                _ => file.untold.iter().for_each(|damage| notify(&damage.to_string())),
            }
        }
        if count > 0 && self.count > MOST_MESSAGES {
            notify(&format!("{count} unreadable records in all"));
        }
        match is_usable {
            false => Outcome::Unusable,
            true if self.is_empty() => Outcome::Pass,
            true => Outcome::Hold,
        }
    }
}
