//! The ratio of two quantities that were measured in pairs.
//!
//! A machine's speed drifts by more than the differences that matter here. The two runs of a pair
//! follow each other, so they share that drift, and their ratio loses it.

use crate::report::number;
use std::fmt;

/// Student's t for 95% on both sides, by degrees of freedom from one.
const T: [f64; 12] = [
    12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228, 2.201, 2.179,
];

#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    pub value: f64,
    /// The 95% confidence interval, if there is one.
    interval: Option<(f64, f64)>,
}

impl From<f64> for Estimate {
    fn from(value: f64) -> Self {
        Self {
            value,
            interval: None,
        }
    }
}

/// The geometric mean of the pairs' ratios.
pub fn of_pairs(ours: &[f64], theirs: &[f64]) -> Estimate {
    let pairs = ours.iter().zip(theirs);
    let logarithms = Vec::from_iter(pairs.map(|(ours, theirs)| (ours / theirs).ln()));
    let count = logarithms.len() as f64;
    let mean = logarithms.iter().sum::<f64>() / count;
    if logarithms.len() < 2 {
        return mean.exp().into();
    }
    let squares: f64 = logarithms.iter().map(|each| (each - mean).powi(2)).sum();
    let standard_error = (squares / (count - 1.0) / count).sqrt();
    let t = T[(logarithms.len() - 2).min(T.len() - 1)];
    let margin = t * standard_error;
    Estimate {
        value: mean.exp(),
        interval: Some(((mean - margin).exp(), (mean + margin).exp())),
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&number(self.value))?;
        match self.interval {
            Some((low, high)) => write!(f, " ({}–{})", number(low), number(high)),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_that_a_pair_shares_cancels() {
        let ratio = of_pairs(&[150.0, 600.0, 300.0], &[100.0, 400.0, 200.0]);
        assert_eq!(ratio.to_string(), "1.50 (1.50–1.50)");
    }

    #[test]
    fn the_interval_is_students() {
        // The logarithms are 0, 0.1 and 0.2, so the margin is 4.303 * 0.1 / sqrt(3).
        let ours = [0.0, 0.1, 0.2].map(f64::exp);
        assert_eq!(of_pairs(&ours, &[1.0; 3]).to_string(), "1.11 (0.862–1.42)");
    }
}
