//! The words behind the digests of a question and an answer, which a run that gave the answer still has.

use super::effect::Example;
use super::question::{Aspect, Interviewer, Key, Question, answer_key};
use super::trial::Trial;
use foldhash::HashMap;

/// A question and an answer, spelt out.
pub struct Words {
    pub aspect: Aspect,
    pub tool: String,
    pub detail: String,
    pub answer: String,
    /// Whether the answer is a credential, or part of one.
    pub is_secret: bool,
}

/// By question and answer.
type OfTrial = HashMap<(Key, Key), Option<Words>>;

/// The words of some examples. Each run is read for all of its own at once.
pub struct Glossary(HashMap<*const Trial, OfTrial>);

impl Glossary {
    /// Spells out examples, each with the question that it answers.
    pub fn new<'t>(examples: impl Iterator<Item = (Key, Example<'t>)>) -> Self {
        let mut wanted: HashMap<*const Trial, (&Trial, OfTrial)> = HashMap::default();
        for (question, Example { trial, answer }) in examples {
            wanted.entry(trial).or_insert((trial, OfTrial::default())).1.insert((question, answer), None);
        }
        let spell_out = |(address, (trial, mut words))| {
            fill_in(&mut words, trial, Interviewer::discreet(), false);
            // What a discreet interview does not hear of is a credential.
            if words.values().any(Option::is_none) {
                fill_in(&mut words, trial, Interviewer::default(), true);
            }
            (address, words)
        };
        Self(wanted.into_iter().map(spell_out).collect())
    }

    pub fn get(&self, question: Key, example: Example) -> Option<&Words> {
        self.0.get(&std::ptr::from_ref(example.trial))?.get(&(question, example.answer))?.as_ref()
    }
}

fn fill_in(wanted: &mut OfTrial, trial: &Trial, mut interviewer: Interviewer, is_secret: bool) {
    interviewer.ask(trial, &mut |question: Question, answers: &[&[u8]]| {
        let asked = question.key();
        for answer in answers {
            if let Some(words @ None) = wanted.get_mut(&(asked, answer_key(answer))) {
                *words = Some(Words {
                    aspect: question.aspect,
                    tool: question.tool.into(),
                    detail: question.detail.into(),
                    answer: String::from_utf8_lossy(answer).into(),
                    is_secret,
                });
            }
        }
    });
}
