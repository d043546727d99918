//! The headline figures as SVG: a panel for each, with a bar for each contender's median and a line
//! for its spread.

use crate::contender::Contender;
use crate::report::{Figure, number, quantile};

const COLUMNS: usize = 2;
const PANEL_WIDTH: usize = 430;
const PANEL_HEIGHT: usize = 104;
const BARS_AT: f64 = 130.0;
const LONGEST_BAR: f64 = 210.0;
const CAPTION: &str =
    "Less is better. Bars are medians; lines reach from the least run to the most.";

pub fn draw(figures: &[Figure]) -> String {
    let shown: Vec<_> = figures.iter().filter(|figure| figure.is_headline).collect();
    let width = COLUMNS * PANEL_WIDTH;
    let height = shown.len().div_ceil(COLUMNS) * PANEL_HEIGHT + 32;
    let caption_y = height - 10;
    let mut panels = String::new();
    for (index, figure) in shown.iter().enumerate() {
        panels += &panel(index, figure);
    }
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}"
 font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{panels}<text x="12" y="{caption_y}" fill="#52606d">{CAPTION}</text>
</svg>
"##
    )
}

fn panel(index: usize, figure: &Figure) -> String {
    let x = index % COLUMNS * PANEL_WIDTH;
    let y = index / COLUMNS * PANEL_HEIGHT;
    let title = &figure.title;
    let all_samples = figure.samples.values().flatten().copied();
    let scale = LONGEST_BAR / all_samples.fold(f64::MIN_POSITIVE, f64::max);
    let mut bars = String::new();
    for (row, (contender, samples)) in figure.samples.iter().enumerate() {
        bars += &bar(row, *contender, samples, scale, figure.unit);
    }
    format!(
        r#"<g transform="translate({x} {y})">
<text x="12" y="22" font-weight="bold">{title}</text>
{bars}</g>
"#
    )
}

fn bar(row: usize, contender: Contender, samples: &[f64], scale: f64, unit: &str) -> String {
    let y = 32 + 22 * row;
    let least = quantile(samples, 0.0) * scale;
    let median = quantile(samples, 0.5) * scale;
    let most = quantile(samples, 1.0) * scale;
    let label = number(quantile(samples, 0.5));
    let label_x = most + 6.0;
    let colour = match contender {
        Contender::Oarlock => "#0072b2",
        Contender::ControllerRuntime => "#9aa5b1",
        Contender::KubeRs => "#cbd2d9",
    };
    format!(
        r#"<g transform="translate({BARS_AT} {y})">
<text x="-6" y="12" text-anchor="end">{contender}</text>
<rect width="{median:.1}" height="16" fill="{colour}"/>
<path d="M{least:.1} 8H{most:.1}" stroke="black"/>
<text x="{label_x:.1}" y="12">{label} {unit}</text>
</g>
"#
    )
}
