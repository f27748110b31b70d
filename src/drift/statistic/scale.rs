//! Puts measures on one scale, so that the largest of them means something.
//!
//! Dividing by the spread is not enough. Between sides of unequal size a rare tool is often many
//! spreads from its mean, and a few such tools would drown every real shift. So the tail is taken
//! from a distribution with the same spread and skew, by its Chernoff exponent. A poor fit costs
//! power, and never validity.

use super::shuffle::{Lanes, Shuffles};

/// A variance below this is rounding, and the measure is constant.
const LEAST_VARIANCE: f64 = 1e-9;
/// A skew that changes the tail by less than this share is left out, since the formulas divide by it.
const LEAST_LEAN: f64 = 1e-3;

/// How a measure's statistic varies under shuffling. Its mean is zero.
#[derive(Clone, Copy, Default)]
pub struct Scale {
    variance: f64,
    third_moment: f64,
}

impl Scale {
    #[cfg(test)]
    pub fn with_moments(variance: f64, third_moment: f64) -> Self {
        Self { variance, third_moment }
    }

    /// The scale of each measure, from its `sums` in each block of shuffles.
    pub fn estimate(measures: usize, shuffles: &Shuffles, sums: impl Fn(usize) -> Vec<Lanes> + Sync) -> Vec<Self> {
        let of_block = |block: usize| -> Vec<Self> {
            let moments = |lanes: &Lanes| {
                let lanes = &lanes[..shuffles.lanes_in(block)];
                Self {
                    variance: lanes.iter().map(|sum| sum * sum).sum(),
                    third_moment: lanes.iter().map(|sum| sum * sum * sum).sum(),
                }
            };
            sums(block).iter().map(moments).collect()
        };
        // Blocks are added in order, so that rounding does not depend on threads.
        let blocks: Vec<Vec<Self>> = shuffles.map_blocks(of_block);
        let mut scales = vec![Self::default(); measures];
        for block in blocks {
            for (scale, part) in scales.iter_mut().zip(block) {
                scale.variance += part.variance / shuffles.count() as f64;
                scale.third_moment += part.third_moment / shuffles.count() as f64;
            }
        }
        scales
    }

    /// The surprise of `sum` if there were no skew.
    pub fn normal_surprise(&self, sum: f64) -> f64 {
        if self.variance < LEAST_VARIANCE { 0.0 } else { sum * sum / (2.0 * self.variance) }
    }

    /// About minus the logarithm of the chance of a sum so far out. Sides that agree across more
    /// than within are no surprise.
    pub fn surprise(&self, sum: f64, is_agreement: bool) -> f64 {
        let normal = self.normal_surprise(sum);
        if normal == 0.0 || is_agreement && sum < 0.0 {
            return 0.0;
        }
        let lean = sum * self.third_moment / (self.variance * self.variance);
        if lean < LEAST_LEAN {
            return normal;
        }
        // Squares have the tail of a gamma distribution, and rare events that of a Poisson one.
        let exponent =
            if is_agreement { 4.0 * (lean / 2.0 - (lean / 2.0).ln_1p()) } else { (1.0 + lean) * lean.ln_1p() - lean };
        normal * 2.0 * exponent / (lean * lean)
    }
}
