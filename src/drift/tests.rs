//! Simulated agents: one agent against itself raises no more alarms than `alpha`, and a changed one is seen.

use super::trial::{Arguments, Sample, Step, Trial};
use super::*;
use fastrand::Rng;

/// Makes the calls of one run of a case.
type Agent = fn(&mut Rng, usize) -> Vec<Step>;

const RARE_TOOLS: [&str; 12] = ["r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11"];

fn call(tool: &'static str, value: usize) -> Step {
    let body = Some(format!(r#"{{"id":{value}}}"#).into_bytes().into());
    Step { tool, arguments: Arguments::Known { digest: value as u64, body }, ..Step::default() }
}

/// Its habits depend on the case, so that ignoring cases would raise alarms.
fn noisy(random: &mut Rng, case: usize) -> Vec<Step> {
    let mut steps = vec![call("look", case + random.usize(..2))];
    if random.usize(..4) <= case % 4 {
        steps.push(Step { has_failed: random.u8(..4) == 0, ..call("search", random.usize(..50)) });
    }
    random.shuffle(&mut steps);
    steps
}

fn nearly_constant(random: &mut Rng, _: usize) -> Vec<Step> {
    vec![call("look", usize::from(random.u8(..6) == 0))]
}

fn with_rare_tools(random: &mut Rng, _: usize) -> Vec<Step> {
    let rare = RARE_TOOLS.iter().filter(|_| random.u8(..50) == 0);
    rare.map(|&tool| Step { tool, ..Step::default() }).chain([call("look", 0)]).collect()
}

fn side(random: &mut Rng, agent: Agent, trials: &[usize]) -> Sample {
    let mut sample = Sample::default();
    for (case, trials) in trials.iter().enumerate() {
        for _ in 0..*trials {
            sample.trials.push(Trial { case: case.to_string().into(), steps: agent(random, case), ..Trial::default() });
        }
    }
    sample
}

fn shifts(random: &mut Rng, agents: [Agent; 2], trials: [&[usize]; 2], alpha: f64) -> Vec<Shift> {
    let settings = Settings { alpha, min_shift: Some(0.0), tolerated: 0.0, has_oracle: false, shows_values: false };
    let [baseline, candidate] = [0, 1].map(|at| side(random, agents[at], trials[at]));
    compare([&baseline, &candidate], &settings).shifts
}

/// A large `alpha` needs few shuffles, and few rounds to be measured.
#[track_caller]
fn assert_alarms_within_alpha(agent: Agent, trials: [&[usize]; 2]) {
    let (alpha, rounds) = (0.2, 150);
    let mut random = Rng::with_seed(7);
    let alarms = (0..rounds).filter(|_| !shifts(&mut random, [agent; 2], trials, alpha).is_empty()).count();
    // 30 are expected at most, with a standard deviation of 5.
    assert!((1..=40).contains(&alarms), "{alarms} alarms in {rounds}");
}

#[test]
fn unequal_trials_keep_alarms_within_alpha() {
    assert_alarms_within_alpha(noisy, [&[6, 1, 2, 1], &[1, 2, 1, 6]]);
}

#[test]
fn one_trial_a_side_keeps_alarms_within_alpha() {
    assert_alarms_within_alpha(noisy, [&[1; 14], &[1; 14]]);
}

#[test]
fn one_case_keeps_alarms_within_alpha() {
    assert_alarms_within_alpha(noisy, [&[12], &[8]]);
}

#[test]
fn ties_keep_alarms_within_alpha() {
    assert_alarms_within_alpha(nearly_constant, [&[3; 5], &[3; 5]]);
}

#[test]
fn rare_tools_keep_alarms_within_alpha() {
    assert_alarms_within_alpha(with_rare_tools, [&[40], &[4]]);
}

#[test]
fn rare_tools_do_not_drown_a_shift_between_unequal_sides() {
    let sometimes: Agent = |random, case| {
        let mut steps = with_rare_tools(random, case);
        steps.extend(random.bool().then(|| call("verify", 0)));
        steps
    };
    let found = shifts(&mut Rng::with_seed(1), [sometimes, with_rare_tools], [&[200], &[20]], 0.01);
    assert_eq!((found.len(), found[0].name.as_str(), found[0].measure), (1, "verify", Kind::Called));
}

#[test]
fn tools_that_trade_places_between_cases_are_seen() {
    let old: Agent = |_, case| vec![Step { tool: ["a", "b"][case % 2], ..Step::default() }];
    let new: Agent = |_, case| vec![Step { tool: ["b", "a"][case % 2], ..Step::default() }];
    let found = shifts(&mut Rng::with_seed(1), [old, new], [&[2; 10], &[2; 10]], 0.01);
    assert_eq!((found.len(), found[0].measure, found[0].baseline, found[0].candidate), (1, Kind::ToolSet, 1.0, 0.0));
}
