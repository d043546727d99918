//! Reads Prometheus' text format.

/// The sum of a metric's series that have a label, which is given as `name="value"`.
pub fn total(metrics: &str, name: &str, label: &str) -> u64 {
    let sum: f64 = metrics
        .lines()
        .filter_map(|line| value_in(line, name, label))
        .sum();
    sum as u64
}

fn value_in(line: &str, name: &str, label: &str) -> Option<f64> {
    let series = line.strip_prefix(name)?.strip_prefix('{')?;
    let (labels, value) = series.split_once("} ")?;
    if !labels.split(',').any(|other| other == label) {
        return None;
    }
    value.parse().ok()
}

#[cfg(test)]
mod tests {
    const METRICS: &str = r#"# HELP m
m{a="1",b="x"} 2
m{b="x"} 1e+03
m{sub_b="x"} 8
m_more{b="x"} 16
"#;

    #[test]
    fn only_series_of_that_name_and_label_count() {
        assert_eq!(super::total(METRICS, "m", r#"b="x""#), 1002);
    }
}
