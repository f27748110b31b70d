//! One line for one cause: a skipped tool moves several measures, and one of them tells it.

use super::shift::{Kind, Shift};
use foldhash::HashMap;
use indexmap::IndexMap;

/// A plainer measure speaks for its cause if it has this share of the strongest one's surprise.
const NEARLY_AS_STRONG: f64 = 0.6;

/// What shifts have in common if they tell of one thing.
#[derive(PartialEq, Eq, Hash)]
enum Cause {
    WholeRun(Kind),
    /// A renamed agent shows in each of its tools.
    Agents,
    Use(String),
    Failure(String),
    Pause(String),
    Order(String),
    Arguments(String),
}

/// One shift for each cause, the strongest first. `shifts` are in that order too.
pub fn fold(mut shifts: Vec<Shift>) -> Vec<Shift> {
    // A measure of whole runs is told only if nothing more exact explains it.
    let has = |kinds: &[Kind]| shifts.iter().any(|shift| kinds.contains(&shift.measure));
    let is_set_explained = has(&[Kind::Called, Kind::Count]);
    let is_sequence_explained = is_set_explained || has(&[Kind::ToolSet, Kind::Before]);
    shifts.retain(|shift| match shift.measure {
        Kind::ToolSet => !is_set_explained,
        Kind::Sequence => !is_sequence_explained,
        _ => true,
    });
    name_the_tools_that_moved(&mut shifts);
    let mut causes: IndexMap<Cause, Vec<Shift>> = IndexMap::new();
    for shift in shifts {
        let tool = shift.name.clone();
        let cause = match shift.measure {
            Kind::Passed | Kind::RunFailed | Kind::ToolSet | Kind::Sequence => Cause::WholeRun(shift.measure),
            Kind::Agent => Cause::Agents,
            Kind::Called | Kind::Count => Cause::Use(tool),
            Kind::Failed => Cause::Failure(tool),
            Kind::Paused => Cause::Pause(tool),
            Kind::Before => Cause::Order(tool),
            Kind::Argument | Kind::Values | Kind::Value | Kind::FirstWords | Kind::Magnitude => Cause::Arguments(tool),
        };
        causes.entry(cause).or_default().push(shift);
    }
    causes.into_values().map(plainest).collect()
}

/// A tool that moved has passed several others. Of two that swapped, the one that now comes earlier is named.
fn name_the_tools_that_moved(shifts: &mut [Shift]) {
    let mut passes: HashMap<String, usize> = HashMap::default();
    for shift in shifts.iter().filter(|shift| shift.measure == Kind::Before) {
        *passes.entry(shift.name.clone()).or_default() += 1;
        *passes.entry(shift.other.clone()).or_default() += 1;
    }
    for shift in shifts.iter_mut().filter(|shift| shift.measure == Kind::Before) {
        let is_other_earlier = shift.candidate < shift.baseline;
        if (passes[&shift.other], is_other_earlier) > (passes[&shift.name], !is_other_earlier) {
            shift.turn_round();
        }
    }
}

/// The shift that speaks for a cause, with those that add something to it.
fn plainest(mut shifts: Vec<Shift>) -> Shift {
    // The arguments as a whole say nothing once one of them is named.
    if shifts.iter().any(|shift| shift.path != ".") {
        shifts.retain(|shift| shift.path != ".");
    }
    let strong = shifts.partition_point(|shift| shift.surprise >= NEARLY_AS_STRONG * shifts[0].surprise);
    let plainest = (0..strong).min_by_key(|&place| shifts[place].measure).unwrap_or(0);
    let mut speaker = shifts.remove(plainest);
    let subject = |shift: &Shift| (shift.name.clone(), shift.path.clone(), shift.other.clone());
    let mut told = foldhash::HashSet::from_iter([subject(&speaker)]);
    for shift in shifts {
        if told.insert(subject(&shift)) {
            speaker.also.push(shift);
        }
    }
    speaker
}
