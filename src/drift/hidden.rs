//! Tools whose arguments one side hides and the other records. A change in them could not be seen.

use super::trial::{Arguments, Case};
use foldhash::HashMap;

/// With fewer calls, a side may have lost their arguments by chance, as to a limit on length.
const LEAST_CALLS: usize = 3;

#[derive(Clone, Copy, Default)]
struct Calls {
    known: usize,
    unknown: usize,
}

/// For each side, the tools whose arguments it nearly always hides, though the other mostly has them.
pub fn hidden_tools(cases: &[Case]) -> [Vec<&'static str>; 2] {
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
    let mut hidden = [Vec::new(), Vec::new()];
    for (tool, sides) in tools {
        for (side, own) in sides.iter().enumerate() {
            let other = sides[1 - side];
            if own.unknown >= LEAST_CALLS.max(9 * own.known) && other.known > other.unknown {
                hidden[side].push(tool);
            }
        }
    }
    hidden.iter_mut().for_each(|tools| tools.sort_unstable());
    hidden
}
