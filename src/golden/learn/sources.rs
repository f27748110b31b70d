//! The tools whose results held the values of an argument, by a sample of its uses.

use super::Trials;
use crate::json;
use crate::rules::{ArgPath, Entry, Returned};
use bumpalo::Bump;
use foldhash::HashMap;
use indexmap::IndexSet;
use std::sync::OnceLock;

/// Calls whose values are sought in earlier results: in all, and of one run.
const USES_SEARCHED: usize = 128;
const USES_OF_A_RUN: usize = 3;

/// The tools whose results held an argument's value.
pub struct Sources<'r> {
    /// The one that returned it first comes first: later ones often only repeat it.
    pub tools: Vec<&'r str>,
    /// Whether calls came before it, and none had a result.
    pub lacks_results: bool,
}

/// A run, and what each of its calls returned once that was asked for.
struct Searched<'r> {
    calls: &'r [Entry<'r>],
    returned: OnceLock<Vec<Option<Returned>>>,
}

impl Searched<'_> {
    fn returned(&self) -> &[Option<Returned>] {
        let read = |result: &[u8]| {
            let mut returned = Returned::default();
            returned.add(result, &Bump::new());
            returned
        };
        self.returned.get_or_init(|| self.calls.iter().map(|call| call.result.map(read)).collect())
    }
}

/// The results of all runs. Each is read once, however many arguments are sought in it.
pub struct Results<'r> {
    runs: Vec<Searched<'r>>,
    /// For each tool, the run and the place of its sampled uses: the last ones in the first run of each case.
    uses: HashMap<&'r str, Vec<(usize, usize)>>,
}

impl<'r> Results<'r> {
    pub fn new(cases: &[&Trials<'r>]) -> Self {
        let mut results = Self { runs: Vec::new(), uses: HashMap::default() };
        for trials in cases {
            let first_of_case = results.runs.len();
            for (run, outline) in (first_of_case..).zip(trials.runs) {
                results.runs.push(Searched { calls: &outline.calls, returned: OnceLock::new() });
                for (at, call) in outline.calls.iter().enumerate().rev().filter(|(_, call)| !call.has_failed) {
                    let uses = results.uses.entry(call.name).or_default();
                    let of_case = &uses[uses.partition_point(|(other, _)| *other < first_of_case)..];
                    let is_wanted = of_case.len() < USES_OF_A_RUN && of_case.iter().all(|(other, _)| *other == run);
                    if is_wanted && uses.len() < USES_SEARCHED {
                        uses.push((run, at));
                    }
                }
            }
        }
        results
    }

    pub fn sources_of(&self, tool: &str, path: &ArgPath) -> Sources<'r> {
        let mut tools = IndexSet::new();
        let mut has_earlier = false;
        let mut has_result = false;
        for &(run, at) in self.uses.get(tool).into_iter().flatten() {
            let (run, arena) = (&self.runs[run], Bump::new());
            let earlier = &run.calls[..at];
            has_earlier |= at > 0;
            has_result = has_result || earlier.iter().any(|call| call.result.is_some());
            let args = json::parse_body(run.calls[at].args.body().unwrap_or_default(), &arena).unwrap_or_default();
            let mut values = Vec::new();
            path.map_leaves(args, &arena, |value| {
                values.push(value.label(&arena));
                value
            });
            if values.is_empty() {
                continue;
            }
            let has_any = |returned: &Returned| values.iter().any(|value| returned.rest_of(value).is_some());
            let sources =
                earlier.iter().zip(run.returned()).filter(|(_, returned)| returned.as_ref().is_some_and(has_any));
            tools.extend(sources.map(|(call, _)| call.name));
        }
        Sources { tools: tools.into_iter().collect(), lacks_results: has_earlier && !has_result }
    }
}
