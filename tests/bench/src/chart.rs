//! The headline figures as SVG: a panel for each, with a bar for each contender's median and a line for its spread.

use crate::report::{Figure, number, quantile};

const PANEL: (usize, usize) = (430, 104);
const BARS_AT: f64 = 130.0;
const LONGEST_BAR: f64 = 210.0;
/// In the order of the contenders.
const COLOURS: [&str; 3] = ["#0072b2", "#9aa5b1", "#cbd2d9"];

pub fn draw(figures: &[Figure]) -> String {
    let shown = Vec::from_iter(figures.iter().filter(|figure| figure.is_headline));
    let (width, height) = (2 * PANEL.0, shown.len().div_ceil(2) * PANEL.1 + 32);
    let panels: String = shown
        .iter()
        .enumerate()
        .map(|(index, figure)| panel(index, figure))
        .collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
{panels}<text x="12" y="{}" fill="#52606d">Less is better. Bars are medians; lines reach from the least run to the most.</text>
</svg>
"##,
        height - 10
    )
}

fn panel(index: usize, figure: &Figure) -> String {
    let scale = LONGEST_BAR
        / figure
            .samples
            .values()
            .flatten()
            .copied()
            .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |(row, (contender, samples)): (usize, (&crate::Contender, &Vec<f64>))| {
        let [least, median, most] =
            [0.0, 0.5, 1.0].map(|fraction| quantile(samples, fraction) * scale);
        let (colour, label) = (COLOURS[*contender as usize], number(quantile(samples, 0.5)));
        format!(
            r#"<g transform="translate({BARS_AT} {})"><text x="-6" y="12" text-anchor="end">{contender}</text><rect width="{median:.1}" height="16" fill="{colour}"/><path d="M{least:.1} 8H{most:.1}" stroke="black"/><text x="{:.1}" y="12">{label} {}</text></g>
"#,
            32 + 22 * row,
            most + 6.0,
            figure.unit
        )
    };
    format!(
        "<g transform=\"translate({} {})\">\n<text x=\"12\" y=\"22\" font-weight=\"bold\">{}</text>\n{}</g>\n",
        index % 2 * PANEL.0,
        index / 2 * PANEL.1,
        figure.title,
        figure
            .samples
            .iter()
            .enumerate()
            .map(bar)
            .collect::<String>()
    )
}
