//! All the runs of an input.

use super::Run;
use crate::error::Outcome;
use crate::fingerprint::Hasher;
use crate::parallel;
use compact_str::CompactString;
use foldhash::HashMap;
use rayon::prelude::*;
use std::sync::Arc;

/// All the rows of an input.
#[derive(Clone, Default)]
pub struct Runs {
    /// By id, with the groups that are no runs.
    pub runs: Vec<Run>,
    /// Rows with no run id.
    pub stray: Run,
    /// The distinct rules of the fingerprints.
    pub hashers: Vec<Arc<Hasher>>,
    /// What reading them means for the exit status.
    pub outcome: Outcome,
    /// What the user should know about dumps that could be read, such as how to record arguments.
    pub advice: Vec<String>,
    /// For each later trace of a conversation, the id of the run that it was joined to.
    pub(super) joined: HashMap<CompactString, CompactString>,
}

impl Runs {
    /// Settles each run, sorts them, and joins conversations.
    pub fn settle(&mut self) {
        // In the order of their arrival, the rows of runs follow each other in memory.
        parallel::for_each_mut(&mut self.runs, Run::settle);
        self.runs.par_sort_unstable_by(|a, b| a.id.cmp(&b.id));
        self.join_conversations();
        self.stray.settle();
        // Every run is told of these, and one of each reason says as much as a thousand.
        self.stray.gaps.dedup_by(|later, earlier| later.reason == earlier.reason);
    }

    /// Adds rows to their runs.
    pub fn absorb(&mut self, parts: Vec<Run>) {
        for mut part in parts {
            part.id = self.id_of(&part.id).into();
            self.runs.push(part);
        }
        self.runs.sort_by(|a, b| a.id.cmp(&b.id));
        self.runs.dedup_by(|later, earlier| {
            let is_same_run = later.id == earlier.id;
            if is_same_run {
                earlier.absorb(std::mem::take(later));
            }
            is_same_run
        });
        self.settle();
    }

    /// Hashes made under different rules must never meet.
    pub fn check_one_set_of_rules(&self) -> Result<(), String> {
        match self.hashers.as_slice() {
            [first, second, ..] => {
                Err(format!("some calls were hashed under {} and some under {}", first.describe(), second.describe()))
            }
            _ => Ok(()),
        }
    }

    /// The id of the run that has the rows with this `run_id`.
    pub fn id_of<'a>(&'a self, run_id: &'a str) -> &'a str {
        self.joined.get(run_id).map_or(run_id, CompactString::as_str)
    }

    /// An oracle's answers under the ids of these runs. It may name any trace of a conversation, which passed
    /// only if all of those did.
    pub fn by_run_id(&self, oracle: &HashMap<CompactString, bool>) -> HashMap<CompactString, bool> {
        let mut joined = HashMap::default();
        for (id, passed) in oracle {
            *joined.entry(self.id_of(id).into()).or_insert(true) &= passed;
        }
        joined
    }

    /// The run that has the rows with this `run_id`.
    pub fn get(&self, run_id: &str) -> Option<&Run> {
        self.place_of(run_id).map(|place| &self.runs[place])
    }

    /// The place of that run.
    pub fn place_of(&self, run_id: &str) -> Option<usize> {
        let id = self.id_of(run_id);
        self.runs.binary_search_by(|run| run.id.as_str().cmp(id)).ok().filter(|&place| self.runs[place].is_run())
    }

    /// The runs, without the groups that are none.
    pub fn real(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.is_run())
    }

    /// Every group of rows, the stray ones too.
    pub fn groups(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().chain([&self.stray])
    }
}
