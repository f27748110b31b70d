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
    let mut note = |tool: &'static str, sides: [Calls; 2]| {
        for (side, own) in sides.iter().enumerate() {
            let other = sides[1 - side];
            if own.unknown >= LEAST_CALLS.max(9 * own.known) && other.known > other.unknown {
                hidden[side].insert(tool);
            }
        }
    };
    let mut pooled: HashMap<&str, [Calls; 2]> = HashMap::default();
    for (tool, sides) in cases.iter().flat_map(count_calls) {
        note(tool, sides);
        for (all, own) in pooled.entry(tool).or_default().iter_mut().zip(sides) {
            all.known += own.known;
            all.unknown += own.unknown;
        }
    }
    pooled.into_iter().for_each(|(tool, sides)| note(tool, sides));
    hidden.map(Vec::from_iter)
}

fn count_calls(case: &Case) -> HashMap<&'static str, [Calls; 2]> {
    let mut tools: HashMap<&str, [Calls; 2]> = HashMap::default();
    for (run, trial) in (0..).zip(&case.trials) {
        for step in &trial.steps {
            let calls = &mut tools.entry(step.tool).or_default()[case.side_of(run)];
            calls.known += usize::from(matches!(step.arguments, Arguments::Known { .. }));
            calls.unknown += usize::from(matches!(step.arguments, Arguments::Unknown));
        }
    }
    tools
}
