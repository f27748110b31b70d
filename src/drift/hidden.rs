//! Tools whose arguments one side hides and the other records. A change in them could not be seen.

use super::trial::{Arguments, Case};
use foldhash::HashMap;
use std::collections::BTreeSet;

/// With fewer calls, a side may have lost their arguments by chance, as to a limit on length.
const LEAST_CALLS: usize = 3;

#[derive(Clone, Copy, Default)]
struct Calls {
    known: usize,
    unknown: usize,
}

/// For each side, the tools whose arguments it nearly always hides, though the other mostly has them:
/// in all cases together, or in a single one.
pub fn hidden_tools(cases: &[Case]) -> [Vec<&'static str>; 2] {
    let mut hidden = [BTreeSet::new(), BTreeSet::new()];
    for group in cases.chunks(1).chain([cases]) {
        for (tool, sides) in count_calls(group) {
            for (side, own) in sides.iter().enumerate() {
                let other = sides[1 - side];
                if own.unknown >= LEAST_CALLS.max(9 * own.known) && other.known > other.unknown {
                    hidden[side].insert(tool);
                }
            }
        }
    }
    hidden.map(Vec::from_iter)
}

fn count_calls(cases: &[Case]) -> HashMap<&'static str, [Calls; 2]> {
    let mut tools: HashMap<&str, [Calls; 2]> = HashMap::default();
    for case in cases {
        for (run, trial) in (0..).zip(&case.trials) {
            for step in &trial.steps {
                let calls = &mut tools.entry(step.tool).or_default()[case.side_of(run)];
                calls.known += usize::from(matches!(step.arguments, Arguments::Known { .. }));
                calls.unknown += usize::from(matches!(step.arguments, Arguments::Unknown));
            }
        }
    }
    tools
}
