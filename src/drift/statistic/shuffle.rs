//! Ways to deal the runs of each case to the two sides, a block of them at a time.
//!
//! A block depends only on its number, so blocks may be computed in any order.

use crate::parallel;

/// The shuffles in a block. Each is one lane: a bit of [`Sides`], and a place in [`Lanes`].
pub const LANES: usize = Sides::BITS as usize;

/// For one run, the lanes in which it is a candidate.
pub type Sides = u32;

/// A number for each shuffle of a block.
pub type Lanes = [f64; LANES];

/// A set of shuffles.
#[derive(Clone, Copy)]
pub enum Shuffles {
    /// The true sides alone.
    Observed,
    /// Every arrangement once.
    Every {
        count: usize,
    },
    Random {
        blocks: usize,
        seed: u64,
    },
}

impl Shuffles {
    /// The shuffles that scale the measures, and those that judge them. Random ones are kept apart,
    /// since a scale would fit its own shuffles better than it fits the true sides.
    pub fn plan(sizes: &[[usize; 2]], wanted: usize) -> (Self, Self) {
        let blocks = wanted.div_ceil(LANES).max(4);
        let count = arrangements(sizes);
        if count <= (2 * blocks * LANES) as f64 {
            let every = Self::Every { count: count as usize };
            return (every, every);
        }
        (Self::Random { blocks: blocks / 2, seed: 1 }, Self::Random { blocks, seed: 2 })
    }

    /// The number of shuffles.
    pub fn count(&self) -> usize {
        match *self {
            Self::Observed => 1,
            Self::Every { count } => count,
            Self::Random { blocks, .. } => blocks * LANES,
        }
    }

    /// The number of blocks.
    pub fn blocks(&self) -> usize {
        self.count().div_ceil(LANES)
    }

    /// What `work` gives for each block, in their order.
    pub fn map_blocks<R: Send>(&self, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
        parallel::map(&Vec::from_iter(0..self.blocks()), |block| work(*block))
    }

    /// The lanes of a block that count. Only the last block has others.
    pub fn lanes_in(&self, block: usize) -> usize {
        (self.count() - block * LANES).min(LANES)
    }

    /// Whether the true sides are among them for certain.
    pub fn is_exhaustive(&self) -> bool {
        matches!(self, Self::Every { .. })
    }

    /// Deals one block, case after case.
    pub fn dealer(&self, block: usize) -> Dealer {
        let source = match *self {
            Self::Observed => Source::Observed,
            Self::Every { .. } => Source::Numbered(Box::new(std::array::from_fn(|lane| block * LANES + lane))),
            Self::Random { seed, .. } => {
                let mixed = xxhash_rust::xxh3::xxh3_64_with_seed(&(block as u64).to_le_bytes(), seed);
                Source::Random(fastrand::Rng::with_seed(mixed))
            }
        };
        Dealer { source, sides: Vec::new() }
    }
}

enum Source {
    Observed,
    /// Each lane's arrangement as a number, of which every case takes one digit.
    Numbered(Box<[usize; LANES]>),
    Random(fastrand::Rng),
}

/// Deals the cases of one block.
pub struct Dealer {
    source: Source,
    sides: Vec<Sides>,
}

impl Dealer {
    /// The sides of each run of the next case.
    pub fn deal(&mut self, [baseline, candidate]: [usize; 2]) -> &[Sides] {
        let runs = baseline + candidate;
        self.sides.clear();
        self.sides.resize(runs, 0);
        match &mut self.source {
            Source::Observed => self.sides[baseline..].fill(Sides::MAX),
            Source::Numbered(numbers) => {
                let ways = choose(runs, candidate) as usize;
                for (lane, number) in numbers.iter_mut().enumerate() {
                    deal_numbered(&mut self.sides, 1 << lane, candidate, *number % ways);
                    *number /= ways;
                }
            }
            Source::Random(random) => {
                for lane in 0..LANES {
                    deal_at_random(&mut self.sides, 1 << lane, candidate, random);
                }
            }
        }
        &self.sides
    }
}

/// Floyd's sampling: one draw for each candidate, and every subset is as likely.
fn deal_at_random(sides: &mut [Sides], lane: Sides, candidates: usize, random: &mut fastrand::Rng) {
    for last in sides.len() - candidates..sides.len() {
        let drawn = random.u32(..=last as u32) as usize;
        let chosen = if sides[drawn] & lane == 0 { drawn } else { last };
        sides[chosen] |= lane;
    }
}

/// Deals the subset that has this number in the combinatorial number system.
fn deal_numbered(sides: &mut [Sides], lane: Sides, mut candidates: usize, mut number: usize) {
    for run in (0..sides.len()).rev() {
        let without_it = choose(run, candidates) as usize;
        if candidates > 0 && number >= without_it {
            sides[run] |= lane;
            number -= without_it;
            candidates -= 1;
        }
    }
}

/// The binomial coefficient: exact while it is small, and infinite once it is huge.
fn choose(all: usize, some: usize) -> f64 {
    if some > all {
        return 0.0;
    }
    (0..some.min(all - some)).fold(1.0, |ways, taken| ways * (all - taken) as f64 / (taken + 1) as f64)
}

/// The number of ways to deal all the cases.
pub fn arrangements(sizes: &[[usize; 2]]) -> f64 {
    sizes.iter().map(|[baseline, candidate]| choose(baseline + candidate, *candidate)).product()
}
