//! What the user has waived. Every judging tool takes the same waivers.
//!
//! Checks know nothing of waivers. They report all that they find, and [`Waivers::sift`] is the one place
//! where a finding is let go.

use crate::error::{Error, Result};
use crate::finding::{Finding, Reason};
use crate::parallel;
use crate::run::{Attempts, RootKey, Run, Runs};
use crate::text::Pattern;
use compact_str::CompactString;
use foldhash::{HashMap, HashSet};
use std::collections::BTreeSet;
use std::sync::Mutex;

/// The waivers.
#[derive(Default)]
pub struct Waivers {
    allowed: Vec<Reason>,
    attempts: Option<Attempts>,
    /// The globs as they were given, sorted.
    pub ignored_globs: Vec<CompactString>,
    pub ignored_tools: Vec<Pattern>,
}

/// Findings, parted by the waivers.
#[derive(Default)]
pub struct Sifted {
    /// Those that still hold the run.
    pub findings: Vec<Finding>,
    /// The reasons that were found and allowed.
    pub allowed: BTreeSet<Reason>,
    /// Whether some were about ignored tools.
    pub has_ignored: bool,
}

/// The roots of the earlier attempts, by run id.
pub type DroppedAttempts = HashMap<CompactString, HashSet<RootKey>>;

impl Waivers {
    /// Checks the globs.
    pub fn new(allowed: Vec<Reason>, attempts: Option<Attempts>, ignored_tools: &[String]) -> Result<Self> {
        let ignored_globs = Vec::from_iter(BTreeSet::from_iter(ignored_tools.iter().map(CompactString::new)));
        let patterns: Result<_, _> = ignored_globs.iter().map(|glob| Pattern::for_tool(glob)).collect();
        let ignored_tools = patterns.map_err(|cause| Error::at("--ignore-tool", cause))?;
        Ok(Self { allowed, attempts, ignored_globs, ignored_tools })
    }

    /// Whether a tool is left out. No name is no tool.
    pub fn ignores(&self, tool: &str) -> bool {
        !tool.is_empty() && self.ignored_tools.iter().any(|pattern| pattern.matches(tool))
    }

    /// Lets go of the findings that are about an ignored tool, or that the user or an earlier gate allowed.
    pub fn sift(&self, findings: Vec<Finding>, run: &Run) -> Sifted {
        let mut sifted = Sifted::default();
        for finding in findings {
            if self.ignores(&finding.name) {
                sifted.has_ignored = true;
            } else if self.allows(finding.reason, run) {
                sifted.allowed.insert(finding.reason);
            } else {
                sifted.findings.push(finding);
            }
        }
        sifted
    }

    pub(super) fn allows(&self, reason: Reason, run: &Run) -> bool {
        let mut claims = run.roots.iter().map(|root| root.claims.as_ref());
        let is_carried =
            !run.roots.is_empty() && claims.all(|claims| claims.is_some_and(|it| it.allowed.contains(&reason)));
        self.allowed.contains(&reason) || reason == Reason::DuplicateRun && self.attempts.is_some() || is_carried
    }

    /// Drops earlier attempts, if that was asked for.
    pub fn drop_attempts(&self, all: &mut Runs) -> DroppedAttempts {
        if self.attempts != Some(Attempts::Last) {
            return DroppedAttempts::default();
        }
        let dropped = Mutex::new(DroppedAttempts::default());
        parallel::for_each_mut(&mut all.runs, |run| {
            let roots = run.keep_last_attempt();
            if !roots.is_empty() {
                parallel::lock(&dropped).insert(run.id.clone(), roots);
            }
        });
        dropped.into_inner().unwrap_or_default()
    }
}
