//! Figures for each side, averaged over cases so that a case with more trials on one side tilts neither.

use super::statistic;
use super::trial::{BASELINE, CANDIDATE};

/// A weighted mean for each side. Both sides give a case the same weight: the one that the test gives it.
#[derive(Debug, Clone, Copy, Default)]
pub struct Figures {
    weight: f64,
    weighted: [f64; 2],
}

impl Figures {
    /// One case, from the mean and the number of the runs on each side. It counts only if both have some.
    pub fn of_case(means: [f64; 2], sizes: [usize; 2]) -> Self {
        let weight = statistic::weight(sizes);
        if weight == 0.0 { Self::default() } else { Self { weight, weighted: means.map(|mean| mean * weight) } }
    }

    /// One case, from each side's total.
    pub fn of_totals(totals: [f64; 2], sizes: [usize; 2]) -> Self {
        Self::of_case([BASELINE, CANDIDATE].map(|side| totals[side] / sizes[side] as f64), sizes)
    }

    /// Takes in more cases.
    pub fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.weighted[BASELINE] += other.weighted[BASELINE];
        self.weighted[CANDIDATE] += other.weighted[CANDIDATE];
    }

    /// The figure on each side, unless no case had both.
    pub fn means(self) -> Option<[f64; 2]> {
        (self.weight > 0.0).then(|| self.weighted.map(|sum| sum / self.weight))
    }

    /// The candidate's excess, weighted: what these cases add to a shift.
    pub fn pull(self) -> f64 {
        self.weighted[CANDIDATE] - self.weighted[BASELINE]
    }
}

/// A figure for output, to four significant digits or a whole number.
pub fn rounded(figure: f64) -> f64 {
    if figure == 0.0 {
        return 0.0;
    }
    let scale = 10f64.powi((3 - figure.abs().log10().floor() as i32).clamp(0, 9));
    (figure * scale).round() / scale
}
