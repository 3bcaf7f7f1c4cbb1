//! One cell of a text table.

use crate::data::Decimal;

const UNKNOWN: [&str; 8] = ["", "?", "nan", "na", "n/a", "#n/a", "null", "none"];

/// A finite number, or NaN for an unknown cell. `None` if the text is neither.
pub fn parse(cell: &str, decimal: Decimal) -> Option<f64> {
    if let Ok(whole) = cell.parse::<i32>() {
        return Some(whole.into());
    }
    let is = |word: &str| cell.eq_ignore_ascii_case(word);
    match cell.parse::<f64>() {
        Ok(value) if decimal == Decimal::Point && value.is_finite() => Some(value),
        _ if UNKNOWN.into_iter().any(is) => Some(f64::NAN),
        _ if is("true") || is("false") => Some(is("true").into()),
        _ => formatted(cell, decimal).filter(|value| value.is_finite()),
    }
}

/// A number as a spreadsheet may show it: with either decimal mark, thousands set apart, or a typographic minus.
fn formatted(cell: &str, decimal: Decimal) -> Option<f64> {
    let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let cell = cell.replace('−', "-");
    let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
    let groups: Vec<&str> = whole.split([other, '\'', '’', '\u{a0}', '\u{202f}']).collect();
    let leading = groups[0].trim_start_matches(['-', '+']);
    let is_grouped = (1..=3).contains(&leading.len())
        && !leading.starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || is_grouped).then(|| groups.concat() + &fraction.replacen(mark, ".", 1))?.parse().ok()
}
