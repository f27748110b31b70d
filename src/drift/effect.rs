//! What lies behind a measure that the test found: its figures, and the cases that it shows in.
//!
//! The test keeps only digests and scores, so the runs are read once more for the few measures that need it.

use super::figures::Figures;
use super::question::{Aspect, Key, answer_key};
use super::sheet::{Measure, Sheet, gather};
use super::statistic::Score;
use super::trial::{BASELINE, CANDIDATE, Case, Step, Trial};
use crate::parallel;
use foldhash::HashSet;

/// The cases that are kept for a shift.
const MOST_CASES: usize = 100;
/// The runs of a side among which an example is sought.
const MOST_CONTRASTED: usize = 5000;
/// Cases are summed in this many parts whatever the threads, so that rounding is the same.
const PARTS: usize = 64;
/// A difference below this is rounding.
const LEAST_PULL: f64 = 1e-6;

/// A run that gave an answer.
#[derive(Clone, Copy)]
pub struct Example<'t> {
    pub trial: &'t Trial,
    pub answer: Key,
}

/// One measure in one case.
#[derive(Clone, Copy)]
pub struct InCase<'t> {
    pub case: &'t Case<'t>,
    pub figures: Figures,
    /// For each side, a run with the answer. For agreement, with the answer most typical of that side.
    pub examples: [Option<Example<'t>>; 2],
    /// A run of each side, between which the difference shows well.
    pub contrast: [Option<&'t Trial>; 2],
}

/// One measure in all cases.
#[derive(Clone, Default)]
pub struct Effect<'t> {
    pub overall: Figures,
    /// Over the cases in which the sides differ at all.
    pub where_it_differs: Figures,
    /// The cases in which it fell most, and those in which it rose most.
    extremes: [Vec<InCase<'t>>; 2],
    /// The number of cases in which it fell, and in which it rose.
    moved: [usize; 2],
    /// Whether a case in which it differs has a run, on this side, that may have lost calls unseen.
    pub may_have_lost: [bool; 2],
}

impl<'t> Effect<'t> {
    /// The effect of each of `measures`.
    pub fn find(cases: &'t [Case<'t>], measures: &[Measure]) -> Vec<Self> {
        if measures.is_empty() {
            return Vec::new();
        }
        let questions: HashSet<Key> = measures.iter().map(|measure| measure.question).collect();
        let of_part = |cases: &'t [Case<'t>]| {
            let mut found = vec![Self::default(); measures.len()];
            for case in cases {
                let sheets = gather(case, |question| questions.contains(&question));
                for (effect, measure) in found.iter_mut().zip(measures) {
                    if let Some(sheet) = sheets.get(&measure.question) {
                        let in_case = InCase::new(case, sheet, measure.answer);
                        effect.add_case(in_case, sheet.aspect);
                    }
                }
            }
            found
        };
        let parts = parallel::map(&Vec::from_iter(cases.chunks(cases.len().div_ceil(PARTS))), |part| of_part(part));
        let mut all = vec![Self::default(); measures.len()];
        for part in parts {
            for (effect, more) in all.iter_mut().zip(part) {
                effect.absorb(more);
            }
        }
        all
    }

    /// The cases that add most to the shift, the first most.
    pub fn most_affected(&self) -> &[InCase<'t>] {
        &self.extremes[usize::from(self.overall.pull() > 0.0)]
    }

    /// The number of cases that moved as the whole did.
    pub fn affected(&self) -> usize {
        self.moved[usize::from(self.overall.pull() > 0.0)]
    }

    fn add_case(&mut self, in_case: InCase<'t>, aspect: Aspect) {
        self.overall.add(in_case.figures);
        if in_case.figures.pull().abs() > LEAST_PULL {
            self.where_it_differs.add(in_case.figures);
            self.note_loss([BASELINE, CANDIDATE].map(|side| in_case.may_have_lost(side, aspect)));
            self.moved[usize::from(in_case.figures.pull() > 0.0)] += 1;
            self.rank(in_case);
        }
    }

    fn absorb(&mut self, other: Self) {
        self.overall.add(other.overall);
        self.where_it_differs.add(other.where_it_differs);
        self.note_loss(other.may_have_lost);
        self.moved = [self.moved[0] + other.moved[0], self.moved[1] + other.moved[1]];
        for in_case in other.extremes.into_iter().flatten() {
            self.rank(in_case);
        }
    }

    fn note_loss(&mut self, may_have_lost: [bool; 2]) {
        self.may_have_lost[BASELINE] |= may_have_lost[BASELINE];
        self.may_have_lost[CANDIDATE] |= may_have_lost[CANDIDATE];
    }

    fn rank(&mut self, in_case: InCase<'t>) {
        let pull = in_case.figures.pull();
        let ranked = &mut self.extremes[usize::from(pull > 0.0)];
        ranked.insert(ranked.partition_point(|other| other.figures.pull().abs() >= pull.abs()), in_case);
        ranked.truncate(MOST_CASES);
    }
}

impl<'t> InCase<'t> {
    fn new(case: &'t Case<'t>, sheet: &Sheet, answer: Option<Key>) -> Self {
        let in_baseline = sheet.members.partition_point(|run| case.side_of(*run) == BASELINE);
        let sizes = [in_baseline, sheet.members.len() - in_baseline];
        match answer {
            Some(answer) => {
                let scores = sheet.scores(sheet.replies_with(answer));
                let figures = Figures::of_totals(totals(case, &scores), sizes);
                let contrast = contrast(case, sheet, &scores, figures.pull() > 0.0);
                Self { case, figures, examples: examples(case, &scores, answer), contrast }
            }
            None => Self::agreement(case, sheet, sizes),
        }
    }

    /// Whether a run of `side` may have lost calls that the measure is about, and that the other side's example has.
    fn may_have_lost(&self, side: usize, aspect: Aspect) -> bool {
        let Some(Example { trial: other, answer }) = self.examples[1 - side] else { return false };
        let is_measured = |step: &&Step| match aspect {
            Aspect::Called | Aspect::Count => answer_key(step.tool.as_bytes()) == answer,
            Aspect::ToolSet | Aspect::Sequence => true,
            _ => false,
        };
        let steps = Vec::from_iter(other.steps.iter().filter(is_measured));
        !steps.is_empty() && self.case.side(side).iter().any(|trial| trial.may_have_lost_any(&steps, other))
    }

    /// The figures are how far two runs of one side agree, and how far two of different sides do.
    fn agreement(case: &'t Case<'t>, sheet: &Sheet, sizes: [usize; 2]) -> Self {
        let [baseline, candidate] = sizes.map(|size| size as f64);
        let pairs_within = baseline * (baseline - 1.0) + candidate * (candidate - 1.0);
        if pairs_within == 0.0 || sizes.contains(&0) {
            return Self { case, figures: Figures::default(), examples: [None; 2], contrast: [None; 2] };
        }
        // Each run agrees with itself, and that is no pair.
        let mut within = -(baseline + candidate);
        let mut across = 0.0;
        let mut typical: [Option<Example>; 2] = [None; 2];
        let mut largest_lead = [0.0; 2];
        for (answer, scores) in sheet.coordinates() {
            let [old, new] = totals(case, &scores);
            within += old * old + new * new;
            across += old * new;
            let rise = new / candidate - old / baseline;
            let side = if rise > 0.0 { CANDIDATE } else { BASELINE };
            if rise.abs() > largest_lead[side] {
                largest_lead[side] = rise.abs();
                typical[side] = examples(case, &scores, answer)[side];
            }
        }
        let means = [within / pairs_within, across / (baseline * candidate)].map(|mean| mean.clamp(0.0, 1.0));
        let contrast = typical.map(|example| example.map(|example| example.trial));
        Self { case, figures: Figures::of_case(means, sizes), examples: typical, contrast }
    }
}

fn totals(case: &Case, scores: &[Score]) -> [f64; 2] {
    let mut totals = [0.0; 2];
    for score in scores {
        totals[case.side_of(score.run)] += f64::from(score.value);
    }
    totals
}

fn examples<'t>(case: &Case<'t>, scores: &[Score], answer: Key) -> [Option<Example<'t>>; 2] {
    [BASELINE, CANDIDATE].map(|side| {
        let score = scores.iter().find(|score| case.side_of(score.run) == side)?;
        Some(Example { trial: case.trials[score.run as usize], answer })
    })
}

/// The run with the highest score on the higher side, and the one with the lowest on the other.
fn contrast<'t>(case: &Case<'t>, sheet: &Sheet, scores: &[Score], has_risen: bool) -> [Option<&'t Trial>; 2] {
    let score = |run: u32| scores.binary_search_by_key(&run, |score| score.run).map_or(0.0, |at| scores[at].value);
    let by_score = |a: &u32, b: &u32| score(*a).total_cmp(&score(*b));
    [BASELINE, CANDIDATE].map(|side| {
        let runs = sheet.members.iter().copied().filter(|run| case.side_of(*run) == side).take(MOST_CONTRASTED);
        let is_higher = (side == CANDIDATE) == has_risen;
        let run = if is_higher { runs.max_by(by_score) } else { runs.min_by(by_score) };
        run.map(|run| case.trials[run as usize])
    })
}
