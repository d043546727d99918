//! Kubernetes' quantities, as numbers.

use serde_json::Value;

pub const MIB: i64 = 1 << 20;
pub const GIB: i64 = 1 << 30;

pub fn bytes(quantity: &Value) -> Option<i64> {
    amount(quantity).map(|amount| amount.ceil() as i64)
}

/// Unset unless it is a quantity above zero.
pub fn amount(quantity: &Value) -> Option<f64> {
    let amount = match quantity {
        Value::String(text) => parse(text.trim())?,
        other => other.as_f64()?,
    };
    (amount > 0.0 && amount.is_finite()).then_some(amount)
}

fn parse(text: &str) -> Option<f64> {
    let number = text.trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = match &text[number.len()..] {
        "" => 1.0,
        "m" => 1e-3,
        "k" => 1e3,
        "M" => 1e6,
        "G" => 1e9,
        "T" => 1e12,
        "P" => 1e15,
        "E" => 1e18,
        binary => {
            let units = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
            let index = units.iter().position(|unit| *unit == binary)?;
            (1024_i64 << (10 * index)) as f64
        }
    };
    Some(number.parse::<f64>().ok()? * unit)
}
