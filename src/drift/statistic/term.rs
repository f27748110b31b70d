//! What one case adds to the statistic of a measure. Every term has mean zero under shuffling.
//!
//! A measure may apply to some runs only, such as those that call a tool. Its term is centred on
//! those runs, so that a change in how many there are does not show in it.
//!
//! The sums are always inlined, so that they get the vector instructions that their caller chose.

use super::shuffle::{LANES, Lanes, Sides};

/// A number that belongs to a run. Runs that are not listed have zero.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Score {
    pub run: u32,
    pub value: f32,
}

/// The runs of a case that some measures apply to, and the terms of those measures.
pub struct Group<M> {
    pub members: Box<[u32]>,
    pub terms: Box<[Term<M>]>,
}

/// One measure in one case.
pub struct Term<M> {
    pub measure: M,
    /// Its place among the tested measures.
    pub(super) slot: Option<u16>,
    form: Form,
}

enum Form {
    /// The candidates' total, less their share of everyone's.
    Total(Column),
    /// Each run is a vector of length one, with a dimension for each value. The term is the sum of
    /// squares between the sides, less its mean: it grows with agreement within sides, and falls with agreement across.
    Agreement(Box<Vectors>),
}

struct Column {
    scores: Box<[Score]>,
    total: f64,
}

struct Vectors {
    /// The values that several runs have.
    shared: Vec<Column>,
    /// For each run, the squared length of the values that it alone has.
    own: Column,
}

impl<M> Term<M> {
    /// A term for the difference in the mean of `scores`.
    pub fn total(measure: M, scores: Vec<Score>) -> Self {
        Self { measure, slot: None, form: Form::Total(Column::new(scores)) }
    }

    /// A term for the difference in which values runs have. For each value that several runs share, `shared`
    /// has their coordinates. `own` has what is left of each run's squared length, which is one.
    pub fn agreement(measure: M, shared: Vec<Vec<Score>>, own: Vec<Score>) -> Self {
        let vectors = Vectors { shared: shared.into_iter().map(Column::new).collect(), own: Column::new(own) };
        Self { measure, slot: None, form: Form::Agreement(Box::new(vectors)) }
    }

    pub(super) fn is_agreement(&self) -> bool {
        matches!(self.form, Form::Agreement(_))
    }

    /// The number of its scores.
    pub(super) fn work(&self) -> usize {
        match &self.form {
            Form::Total(column) => column.scores.len(),
            Form::Agreement(vectors) => {
                vectors.shared.iter().chain([&vectors.own]).map(|column| column.scores.len()).sum()
            }
        }
    }
}

impl<M> Group<M> {
    /// The number of scores that each shuffle adds up.
    pub(super) fn work(&self) -> usize {
        self.members.len() + self.terms.iter().map(Term::work).sum::<usize>()
    }

    /// Adds each term, under each shuffle of a block, to the sum of its measure.
    #[inline(always)]
    pub(super) fn add_to(&self, sums: &mut [Lanes], sides: &[Sides]) {
        let members = self.members.len() as f64;
        let each_member = self.members.iter().map(|&run| Score { run, value: 1.0 });
        let candidates = candidate_total(each_member, sides);
        for term in &self.terms {
            let Some(slot) = term.slot else { continue };
            let sum = &mut sums[usize::from(slot)];
            match &term.form {
                Form::Total(column) => {
                    let total = column.candidate_total(sides);
                    let mean = column.total / members;
                    for lane in 0..LANES {
                        sum[lane] += total[lane] - candidates[lane] * mean;
                    }
                }
                Form::Agreement(vectors) => vectors.add_to(sum, sides, members, &candidates),
            }
        }
    }
}

impl Column {
    fn new(scores: Vec<Score>) -> Self {
        Self { total: scores.iter().map(|score| f64::from(score.value)).sum(), scores: scores.into() }
    }

    #[inline(always)]
    fn candidate_total(&self, sides: &[Sides]) -> Lanes {
        candidate_total(self.scores.iter().copied(), sides)
    }
}

impl Vectors {
    #[inline(always)]
    fn add_to(&self, sum: &mut Lanes, sides: &[Sides], members: f64, candidates: &Lanes) {
        let shares = candidates.map(|count| count * members.recip());
        let mut squares = self.own.candidate_total(sides);
        for lane in 0..LANES {
            squares[lane] = (1.0 - 2.0 * shares[lane]) * squares[lane] + shares[lane] * shares[lane] * self.own.total;
        }
        let mut square_of_total = self.own.total;
        for column in &self.shared {
            let total = column.candidate_total(sides);
            for lane in 0..LANES {
                let excess = total[lane] - shares[lane] * column.total;
                squares[lane] += excess * excess;
            }
            square_of_total += column.total * column.total;
        }
        let mean = (members - square_of_total / members) / (members - 1.0);
        for lane in 0..LANES {
            let pairs_across = candidates[lane] * (members - candidates[lane]);
            sum[lane] += if pairs_across > 0.0 { squares[lane] * members / pairs_across - mean } else { 0.0 };
        }
    }
}

/// Each byte as eight zeros and ones, which turns the sum over lanes into vector arithmetic.
static BITS: [[f64; 8]; 256] = {
    let mut table = [[0.0; 8]; 256];
    let mut place = 0;
    while place < 256 * 8 {
        table[place / 8][place % 8] = ((place / 8) >> (place % 8) & 1) as f64;
        place += 1;
    }
    table
};

/// In each lane, the total of the scores of the runs that are candidates there.
#[inline(always)]
fn candidate_total(scores: impl Iterator<Item = Score>, sides: &[Sides]) -> Lanes {
    let mut total = [0.0; LANES];
    for Score { run, value } in scores {
        let bytes = sides[run as usize].to_le_bytes();
        for (eight, byte) in total.as_chunks_mut::<8>().0.iter_mut().zip(bytes) {
            let bits = &BITS[usize::from(byte)];
            for lane in 0..8 {
                eight[lane] += f64::from(value) * bits[lane];
            }
        }
    }
    total
}
