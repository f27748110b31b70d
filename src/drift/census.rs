//! Chooses which questions and answers are worth measuring, so that their number is bounded.
//!
//! The choice looks at both sides together and never at which is which, as the test requires.

use super::question::{Aspect, Interviewer, Key, Question, answer_key};
use super::trial::{Case, Trial};
use crate::parallel;
use foldhash::HashMap;
use std::cmp::Reverse;

/// The calls that the census reads. What is too rare to show among them is not measured, unless it is a tool.
const SAMPLE_CALLS: usize = 60_000;
const LEAST_SAMPLE_RUNS: usize = 32;
/// The questions of one aspect that are kept.
const MOST_QUESTIONS: usize = 2000;

/// The questions that are measured, each with its commonest answers.
pub struct Census {
    common_answers: HashMap<Key, Vec<Key>>,
}

/// How many of a question's answers get a measure of their own. None is all of them.
fn most_answers(aspect: Aspect) -> Option<usize> {
    match aspect {
        Aspect::Passed
        | Aspect::RunFailed
        | Aspect::Called
        | Aspect::Count
        | Aspect::Failed
        | Aspect::Paused
        | Aspect::Before => None,
        Aspect::ToolSet | Aspect::Sequence => Some(0),
        Aspect::Argument => Some(64),
        Aspect::Agent | Aspect::Value | Aspect::FirstWords | Aspect::Magnitude | Aspect::Fingerprint => Some(8),
    }
}

/// That a run was asked a question, or that it gave an answer.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Sighting {
    question: Key,
    answer: Option<Key>,
    case: u32,
    aspect: Aspect,
}

impl Census {
    /// Reads a sample of the trials.
    pub fn take(cases: &[Case]) -> Self {
        let of_trial =
            |interviewer: &mut Interviewer, &(case, trial): &(u32, &Trial)| sightings(interviewer, case, trial);
        let mut seen = parallel::map_with(&sample(cases), Interviewer::default, of_trial).concat();
        seen.sort_unstable();

        let mut questions: Vec<(Aspect, Reverse<usize>, &[Sighting])> = Vec::new();
        for of_question in seen.chunk_by(|a, b| a.question == b.question) {
            let runs = of_question.partition_point(|sighting| sighting.answer.is_none());
            questions.push((of_question[0].aspect, Reverse(runs), of_question));
        }
        questions.sort_by_key(|(aspect, runs, _)| (*aspect, *runs));
        let kept = questions.chunk_by(|a, b| a.0 == b.0).flat_map(|of_aspect| of_aspect.iter().take(MOST_QUESTIONS));
        Self { common_answers: kept.map(|(_, _, seen)| (seen[0].question, commonest_answers(seen))).collect() }
    }

    /// Whether a question is measured.
    pub fn has_question(&self, question: Key) -> bool {
        self.common_answers.contains_key(&question)
    }

    /// Whether an answer to a measured question gets a measure of its own.
    pub fn has_answer(&self, aspect: Aspect, question: Key, answer: Key) -> bool {
        most_answers(aspect).is_none() || self.common_answers[&question].contains(&answer)
    }
}

/// Trials with the number of their case. They are drawn by a digest of their id, which ignores their side.
fn sample<'t>(cases: &[Case<'t>]) -> Vec<(u32, &'t Trial)> {
    let mut trials: Vec<(u32, &Trial)> = Vec::new();
    for (number, case) in (0..).zip(cases) {
        trials.extend(case.trials.iter().map(|trial| (number, *trial)));
    }
    let calls: usize = trials.iter().map(|(_, trial)| trial.steps.len()).sum();
    if calls > SAMPLE_CALLS {
        trials.sort_by_cached_key(|(_, trial)| answer_key(trial.id.as_bytes()));
        trials.truncate((trials.len() * SAMPLE_CALLS / calls).max(LEAST_SAMPLE_RUNS));
    }
    trials
}

fn sightings(interviewer: &mut Interviewer, case: u32, trial: &Trial) -> Vec<Sighting> {
    let mut seen = Vec::new();
    interviewer.ask(trial, &mut |question: Question, answers: &[&[u8]]| {
        let key = question.key();
        let aspect = question.aspect;
        seen.push(Sighting { question: key, answer: None, case, aspect });
        if most_answers(aspect).is_some() {
            let sighting = |answer: &&[u8]| Sighting { question: key, answer: Some(answer_key(answer)), case, aspect };
            seen.extend(answers.iter().map(sighting));
        }
    });
    seen.sort_unstable();
    seen.dedup();
    seen
}

/// Answers that many cases give come first: one that belongs to its case, like an order's id, says little alone.
fn commonest_answers(of_question: &[Sighting]) -> Vec<Key> {
    let mut answers = Vec::new();
    for runs in of_question.chunk_by(|a, b| a.answer == b.answer) {
        if let (Some(answer), 2..) = (runs[0].answer, runs.len()) {
            let cases = runs.chunk_by(|a, b| a.case == b.case).count();
            answers.push((Reverse(cases), Reverse(runs.len()), answer));
        }
    }
    answers.sort_unstable();
    let most = most_answers(of_question[0].aspect).unwrap_or(0);
    answers.into_iter().take(most).map(|(_, _, answer)| answer).collect()
}
