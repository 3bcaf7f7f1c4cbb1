//! What one `--scan` flag asks for.

use std::str::FromStr;

use ebmc_core::limits::SCAN_POINTS;
use ebmc_core::wording::{grouped, significant};

#[derive(Clone, Debug)]
pub struct ScanAxis {
    pub name: String,
    /// Each as `--set` would take it.
    pub values: Vec<String>,
    /// As it was typed.
    pub text: String,
}

impl FromStr for ScanAxis {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "write NAME=FROM:TO:COUNT or NAME=8,16,32";
        let (name, values) = text.split_once('=').filter(|(name, _)| !name.trim().is_empty()).ok_or(FORMS)?;
        let ends: Option<Vec<f64>> = values.split(':').map(|part| part.trim().parse().ok()).collect();
        let values = match ends.as_deref() {
            Some(&[from, to, count]) => range(from, to, count)?,
            Some([_, _, ..]) => return Err(FORMS.into()),
            _ => list(values),
        };
        if values.iter().any(String::is_empty) {
            return Err(format!("a value is missing; {FORMS}"));
        }
        Ok(Self { text: text.into(), ..Self::new(name.trim(), values)? })
    }
}

impl ScanAxis {
    pub fn new(name: &str, values: Vec<String>) -> Result<Self, String> {
        let is_seed = |value: &&String| name != "seed" || value.parse::<u64>().is_ok();
        if let Some(value) = values.iter().find(|value| !is_seed(value)) {
            return Err(format!("{value} is no seed; seeds are whole numbers from 0, as in seed=1:10:10"));
        } else if values.is_empty() {
            return Err("give it one value or more".into());
        }
        Ok(Self { name: name.into(), text: format!("{name}={}", values.join(",")), values })
    }
}

/// Both ends are included, and each value is the short decimal that was meant.
fn range(from: f64, to: f64, count: f64) -> Result<Vec<String>, String> {
    if !(to - from).is_finite() {
        return Err("the ends of a range are finite; a list may hold inf".into());
    }
    let min_count = if from == to { 1.0 } else { 2.0 };
    if count.fract() != 0.0 || !(min_count..=SCAN_POINTS as f64).contains(&count) {
        return Err(format!(
            "the last number is a count of values, not a step: a whole number from 2 to {}",
            grouped(SCAN_POINTS)
        ));
    }
    let value = |index: usize| (from * (count - 1.0 - index as f64) + to * index as f64) / (count - 1.0);
    let tidy = |value: f64| significant(if value.abs() < 1e-14 * (to - from).abs() { 0.0 } else { value }, 14);
    Ok((0..count as usize).map(|index| tidy(if index == 0 { from } else { value(index) })).collect())
}

/// A comma inside brackets or quotes belongs to its value.
fn list(text: &str) -> Vec<String> {
    let mut depth = 0i64;
    let mut is_quoted = false;
    let is_separator = |character| {
        is_quoted ^= character == '"';
        depth += i64::from(!is_quoted && "[(".contains(character)) - i64::from(!is_quoted && "])".contains(character));
        character == ',' && depth == 0 && !is_quoted
    };
    text.split(is_separator).map(|value| value.trim().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(text: &str) -> Result<String, String> {
        text.parse::<ScanAxis>().map(|axis| axis.values.join(" | "))
    }

    #[test]
    fn ranges_and_lists_give_the_values_meant() {
        assert_eq!(values("a=0.05:0.25:5").unwrap(), "0.05 | 0.1 | 0.15 | 0.2 | 0.25");
        assert_eq!(values("h=0.1:-0.2:4").unwrap(), "0.1 | 0 | -0.1 | -0.2");
        assert_eq!(values("x = [1, 2], C:\\a.txt ,\"b,c\"").unwrap(), "[1, 2] | C:\\a.txt | \"b,c\"");
        for bad in ["T", "T=", "T=1:2", "T=1:2:0.1", "T=1:2:1", "T=1:inf:3", "T=1,,2", "seed=0:1:3", "T=0:1:1e9"] {
            assert!(values(bad).is_err(), "{bad}");
        }
    }
}
