//! Figures, the targets that they are held to, and both as Markdown.

use crate::contender::Contender;
use crate::ratio::{self, Estimate};
use clap::ValueEnum;
use std::collections::BTreeMap;
use std::fmt;

/// One quantity, with a sample per contender and run. Less is better.
pub struct Figure {
    pub title: String,
    pub unit: &'static str,
    pub samples: BTreeMap<Contender, Vec<f64>>,
    /// Whether the chart shows it.
    pub is_headline: bool,
}

impl Figure {
    pub fn new(title: impl Into<String>, unit: &'static str) -> Self {
        Self {
            title: title.into(),
            unit,
            samples: BTreeMap::new(),
            is_headline: false,
        }
    }

    pub fn headline(title: impl Into<String>, unit: &'static str) -> Self {
        Self {
            is_headline: true,
            ..Self::new(title, unit)
        }
    }

    pub fn add(&mut self, contender: Contender, sample: f64) {
        self.samples.entry(contender).or_default().push(sample);
    }

    /// Oarlock's median.
    pub fn ours(&self) -> Option<f64> {
        self.quantile(Contender::Oarlock, 0.5)
    }

    /// Oarlock's samples over a peer's, run by run.
    pub fn against(&self, peer: Contender) -> Option<Estimate> {
        self.against_that_of(peer, self)
    }

    /// Oarlock's samples here over its samples there.
    pub fn over(&self, other: &Self) -> Option<Estimate> {
        self.against_that_of(Contender::Oarlock, other)
    }

    /// Oarlock's samples here over a contender's there.
    pub fn against_that_of(&self, peer: Contender, other: &Self) -> Option<Estimate> {
        let ours = self.samples.get(&Contender::Oarlock)?;
        Some(ratio::of_pairs(ours, other.samples.get(&peer)?))
    }

    pub fn most(&self, contender: Contender) -> Option<f64> {
        self.quantile(contender, 1.0)
    }

    /// From Oarlock's least sample to its most, as a part of its median.
    pub fn spread(&self) -> Option<f64> {
        let least = self.quantile(Contender::Oarlock, 0.0)?;
        Some((self.most(Contender::Oarlock)? - least) / self.ours()?)
    }

    fn quantile(&self, contender: Contender, fraction: f64) -> Option<f64> {
        Some(quantile(self.samples.get(&contender)?, fraction))
    }
}

/// By nearest rank, so it is always one of the samples.
pub fn quantile(samples: &[f64], fraction: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    let rank = (fraction * sorted.len() as f64).ceil() as usize;
    sorted
        .get(rank.saturating_sub(1))
        .copied()
        .unwrap_or(f64::NAN)
}

/// With three significant digits, or as a whole number.
pub fn number(value: f64) -> String {
    if value >= 1000.0 {
        return grouped(value.round() as usize);
    }
    let decimals = if value.fract() == 0.0 {
        0.0
    } else {
        2.0 - value.abs().log10().floor()
    };
    format!("{value:.*}", decimals as usize)
}

/// With commas between the thousands.
pub fn grouped(count: usize) -> String {
    if count < 1000 {
        count.to_string()
    } else {
        format!("{},{:03}", grouped(count / 1000), count % 1000)
    }
}

#[derive(Default)]
pub struct Report {
    pub figures: Vec<Figure>,
    targets: Vec<Target>,
}

struct Target {
    title: String,
    measured: Estimate,
    most: f64,
}

impl Report {
    /// A target whose contenders did not run is left out.
    pub fn target(
        &mut self,
        title: impl Into<String>,
        measured: Option<impl Into<Estimate>>,
        most: f64,
    ) {
        if let Some(measured) = measured {
            self.targets.push(Target {
                title: title.into(),
                measured: measured.into(),
                most,
            });
        }
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let contenders = Contender::value_variants();
        let heads: String = contenders
            .iter()
            .map(|contender| format!(" {contender} |"))
            .collect();
        writeln!(
            f,
            "| Median (least–most) |{heads}\n|---|{}",
            "--:|".repeat(contenders.len())
        )?;
        for figure in &self.figures {
            if !figure.samples.is_empty() {
                write_row(f, figure)?;
            }
        }
        writeln!(
            f,
            "\n| Target | Measured (95% interval) | At most | |\n|---|--:|--:|---|"
        )?;
        for Target {
            title,
            measured,
            most,
        } in &self.targets
        {
            let verdict = if measured.value <= *most {
                "met"
            } else {
                "**missed**"
            };
            writeln!(
                f,
                "| {title} | {measured} | {} | {verdict} |",
                number(*most)
            )?;
        }
        Ok(())
    }
}

fn write_row(f: &mut fmt::Formatter<'_>, figure: &Figure) -> fmt::Result {
    match figure.unit {
        "" => write!(f, "| {} |", figure.title)?,
        unit => write!(f, "| {}, {unit} |", figure.title)?,
    }
    for contender in Contender::value_variants() {
        let Some(samples) = figure.samples.get(contender) else {
            write!(f, " |")?;
            continue;
        };
        let least = number(quantile(samples, 0.0));
        let median = number(quantile(samples, 0.5));
        let most = number(quantile(samples, 1.0));
        if least == most {
            write!(f, " {median} |")?;
        } else {
            write!(f, " {median} ({least}–{most}) |")?;
        }
    }
    writeln!(f)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_are_by_nearest_rank() {
        let samples = Vec::from_iter((1..=200).rev().map(f64::from));
        assert_eq!(
            [0.0, 0.5, 0.99, 1.0].map(|fraction| quantile(&samples, fraction)),
            [1.0, 100.0, 198.0, 200.0]
        );
        assert_eq!(quantile(&[9.0, 1.0, 5.0], 0.5), 5.0);
    }

    #[test]
    fn a_report_gives_medians_and_marks_a_missed_target() {
        let mut report = Report::default();
        let mut figure = Figure::new("Time", "ms");
        for sample in [1234.4, 0.012345, 30.0] {
            figure.add(Contender::Oarlock, sample);
        }
        figure.add(Contender::KubeRs, 20.0);
        report.target("Native", figure.against(Contender::KubeRs), 1.2);
        report.target("Absent", figure.against(Contender::ControllerRuntime), 1.0);
        report.figures.push(figure);
        let text = report.to_string();
        assert!(
            text.contains("| Time, ms | 30 (0.0123–1,234) | | 20 |\n"),
            "{text}"
        );
        assert!(
            text.ends_with("| Native | 61.7 | 1.20 | **missed** |\n"),
            "{text}"
        );
    }
}
