//! The answers that the runs of one case gave to one question, and the measures that are made of them.

use super::census::Census;
use super::question::{Aspect, Interviewer, Key, Question, answer_key};
use super::statistic::{Group, Score, Stratum, Term};
use super::trial::Case;
use foldhash::HashMap;

/// One number that is compared between the sides.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Measure {
    pub question: Key,
    /// How often this answer is given. With none, how far runs agree in their answers.
    pub answer: Option<Key>,
}

/// That a run gave an answer, once.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reply {
    pub answer: Key,
    pub run: u32,
}

/// One question in one case.
pub struct Sheet {
    pub aspect: Aspect,
    /// The runs that were asked, in order.
    pub members: Vec<u32>,
    /// How often each of them was asked.
    times_asked: Vec<u32>,
    /// Sorted.
    replies: Vec<Reply>,
}

/// The sheets of the questions that `is_wanted` picks.
pub fn gather(case: &Case, is_wanted: impl Fn(Key) -> bool) -> HashMap<Key, Sheet> {
    let mut sheets: HashMap<Key, Sheet> = HashMap::default();
    let mut interviewer = Interviewer::default();
    for (run, trial) in (0..).zip(&case.trials) {
        interviewer.ask(trial, &mut |question: Question, answers: &[&[u8]]| {
            let key = question.key();
            if is_wanted(key) {
                sheets.entry(key).or_insert_with(|| Sheet::new(question.aspect, case)).note(run, answers);
            }
        });
    }
    sheets.values_mut().for_each(|sheet| sheet.replies.sort_unstable());
    sheets
}

/// What a case gives to the test.
pub fn stratum(case: &Case, census: &Census) -> Stratum<Measure> {
    let sheets = gather(case, |question| census.has_question(question));
    let mut groups: Vec<_> =
        sheets.into_iter().filter_map(|(question, sheet)| sheet.into_group(question, census)).collect();
    groups.shrink_to_fit();
    Stratum { sizes: case.sizes, groups }
}

impl Sheet {
    fn new(aspect: Aspect, case: &Case) -> Self {
        /// Small cases are many, and growing their sheets would cost more than filling them.
        const ROOM: usize = 16;
        let runs = case.trials.len().min(ROOM);
        Self {
            aspect,
            members: Vec::with_capacity(runs),
            times_asked: Vec::with_capacity(runs),
            replies: Vec::with_capacity(runs),
        }
    }

    fn note(&mut self, run: u32, answers: &[&[u8]]) {
        match self.times_asked.last_mut() {
            Some(times) if self.members.last() == Some(&run) => *times += 1,
            _ => {
                self.members.push(run);
                self.times_asked.push(1);
            }
        }
        self.replies.extend(answers.iter().map(|answer| Reply { answer: answer_key(answer), run }));
    }

    /// The place of a run among the members.
    fn place_of(&self, run: u32) -> usize {
        // Mostly every run is a member.
        let is_in_place = self.members.get(run as usize) == Some(&run);
        if is_in_place { run as usize } else { self.members.partition_point(|member| *member < run) }
    }

    /// The replies, answer by answer.
    pub fn by_answer(&self) -> impl Iterator<Item = &[Reply]> {
        self.replies.chunk_by(|a, b| a.answer == b.answer)
    }

    /// The replies that gave one answer.
    pub fn replies_with(&self, answer: Key) -> &[Reply] {
        let from_there = &self.replies[self.replies.partition_point(|reply| reply.answer < answer)..];
        &from_there[..from_there.partition_point(|reply| reply.answer == answer)]
    }

    /// For each run that gave the answer of `replies`: one, its number of calls, or the share of its calls.
    pub fn scores(&self, replies: &[Reply]) -> Vec<Score> {
        let score = |of_run: &[Reply]| {
            let run = of_run[0].run;
            let value = match self.aspect {
                Aspect::Called => 1.0,
                _ => (of_run.len() as f32) / self.times_asked[self.place_of(run)] as f32,
            };
            Score { run, value }
        };
        replies.chunk_by(|a, b| a.run == b.run).map(score).collect()
    }

    /// Each run as a vector of length one over its distinct answers, answer by answer.
    pub fn coordinates(&self) -> impl Iterator<Item = (Key, Vec<Score>)> {
        let mut distinct = vec![0u32; self.members.len()];
        for same in self.replies.chunk_by(|a, b| a == b) {
            distinct[self.place_of(same[0].run)] += 1;
        }
        self.by_answer().map(move |replies| {
            let coordinate = |of_run: &[Reply]| {
                let run = of_run[0].run;
                Score { run, value: (distinct[self.place_of(run)] as f32).sqrt().recip() }
            };
            (replies[0].answer, replies.chunk_by(|a, b| a.run == b.run).map(coordinate).collect())
        })
    }

    /// Whether every member has the same score, so that no shuffle changes anything.
    fn is_constant(&self, scores: &[Score]) -> bool {
        scores.len() == self.members.len() && scores.iter().all(|score| score.value == scores[0].value)
    }

    fn into_group(self, question: Key, census: &Census) -> Option<Group<Measure>> {
        if self.members.len() < 2 {
            return None;
        }
        let mut terms = Vec::from_iter(self.agreement_term(question));
        for replies in self.by_answer().filter(|replies| census.has_answer(self.aspect, question, replies[0].answer)) {
            let mut scores = self.scores(replies);
            if self.is_constant(&scores) {
                continue;
            }
            if self.aspect == Aspect::Count {
                // Otherwise one run that loops would outweigh all the rest.
                for score in &mut scores {
                    score.value = score.value.ln_1p();
                }
            }
            terms.push(Term::total(Measure { question, answer: Some(replies[0].answer) }, scores));
        }
        (!terms.is_empty()).then(|| Group { members: self.members.into(), terms: terms.into() })
    }

    fn agreement_term(&self, question: Key) -> Option<Term<Measure>> {
        let has_agreement =
            matches!(self.aspect, Aspect::ToolSet | Aspect::Sequence | Aspect::Value | Aspect::Fingerprint);
        let is_shared = |replies: &[Reply]| replies[0].run != replies[replies.len() - 1].run;
        // Two runs agree as much however they are dealt.
        if !has_agreement || self.members.len() < 3 || !self.by_answer().any(is_shared) {
            return None;
        }
        let mut own: Vec<Score> = self.members.iter().map(|&run| Score { run, value: 0.0 }).collect();
        let mut shared = Vec::new();
        for (_, scores) in self.coordinates() {
            match scores[..] {
                [only] => own[self.place_of(only.run)].value += only.value * only.value,
                _ => shared.push(scores),
            }
        }
        own.retain(|score| score.value > 0.0);
        let do_all_agree = own.is_empty() && shared.iter().all(|scores| self.is_constant(scores));
        (!do_all_agree).then(|| Term::agreement(Measure { question, answer: None }, shared, own))
    }
}
