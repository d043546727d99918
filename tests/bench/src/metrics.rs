//! Reads Prometheus' text format.

/// The sum of a metric's series that have all these labels, each given as `name="value"`.
pub fn sum(metrics: &str, name: &str, wanted: &[&str]) -> f64 {
    metrics
        .lines()
        .filter_map(|line| value_in(line, name, wanted))
        .sum()
}

/// The same, for a count.
pub fn total(metrics: &str, name: &str, wanted: &[&str]) -> u64 {
    sum(metrics, name, wanted) as u64
}

fn value_in(line: &str, name: &str, wanted: &[&str]) -> Option<f64> {
    let series = line.strip_prefix(name)?.strip_prefix('{')?;
    let (labels, value) = series.split_once("} ")?;
    if !wanted
        .iter()
        .all(|label| labels.split(',').any(|other| other == *label))
    {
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
        assert_eq!(super::total(METRICS, "m", &[r#"b="x""#]), 1002);
    }
}
