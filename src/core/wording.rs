//! Numbers and lists as they appear in messages and reports.

use unicode_normalization::UnicodeNormalization;

/// The same for names that a file system may take for one, as a Mac's does if they differ in case or in how an accent
/// is encoded. Upper case comes first, since that joins σ and ς.
pub fn caseless(name: &str) -> String {
    name.to_uppercase().to_lowercase().nfc().collect()
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    const MAX_BYTES: usize = 64;
    let word = word.to_lowercase();
    let distances = candidates.into_iter().filter(|other| word.len().max(other.len()) <= MAX_BYTES).map(|other| {
        let is_abbreviation = word.len().min(other.len()) >= 3 && (other.starts_with(&word) || word.starts_with(other));
        let distance = strsim::damerau_levenshtein(&word, &other.to_lowercase());
        (if is_abbreviation { distance.min(1) } else { distance }, other)
    });
    let (distance, best) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= (word.chars().count() + 1) / 3).then_some(best)
}

/// "did you mean `x`?", or else the choices, after `lead`.
pub fn suggestion(word: &str, candidates: &[&str], lead: &str) -> String {
    match closest(word, candidates.iter().copied()) {
        Some(best) => format!("did you mean `{best}`?"),
        None => format!("{lead} {}", alternatives(candidates.iter().map(|candidate| format!("`{candidate}`")))),
    }
}

/// "a, b or c"
pub fn alternatives(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<String> = items.into_iter().collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} or {last}", items.join(", ")) }
}

/// "1,234"
pub fn grouped(count: impl ToString) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// "1 row", "1,234 rows"
pub fn counted(count: impl ToString, noun: &str) -> String {
    let count = grouped(count);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

pub fn bytes(count: f64) -> String {
    let thousands = (count.max(1.0).log10() / 3.0).floor().min(6.0);
    let unit = ["bytes", "kB", "MB", "GB", "TB", "PB", "EB"][thousands as usize];
    format!("{} {unit}", significant(count / 1000f64.powf(thousands), 3))
}

/// A number to six significant digits.
pub fn number(value: f64) -> String {
    significant(value, 6)
}

/// A number to `places` decimal places, or with an exponent if it is huge.
pub fn fixed(value: f64, places: usize) -> String {
    let text = if value.abs() < 1e9 { format!("{value:.places$}") } else { format!("{value:.6e}") };
    // A tiny negative number would round to -0.
    if text.chars().all(|c| "-0.".contains(c)) { text.replace('-', "") } else { text }
}

/// A number to `digits` significant digits, without trailing zeros. Digits before the point are all kept.
pub fn significant(value: f64, digits: usize) -> String {
    if value == 0.0 || !value.is_finite() {
        return (value + 0.0).to_string();
    }
    let exponent = value.abs().log10().floor() as i32;
    if !(-5..16).contains(&exponent) {
        let rounded: f64 = format!("{value:.*e}", digits - 1).parse().unwrap_or(value);
        return format!("{rounded:e}");
    }
    let text = format!("{value:.*}", (digits as i32 - 1 - exponent).max(0) as usize);
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

/// An estimate of a count, such as 120,000 or 4.5e8.
pub fn roughly(count: f64) -> String {
    let text = format!("{count:.1e}");
    text.parse::<f64>().ok().filter(|&rounded| rounded < 1e6).map_or_else(|| text.replace(".0e", "e"), grouped)
}

/// Text from a user's file, cut short and with control characters spelled out.
pub fn excerpt(text: &str) -> String {
    format!("`{}`", printable(text))
}

/// The same without the quotes.
pub fn printable(text: &str) -> String {
    const MAX_CHARS: usize = 40;
    let shown =
        text.chars().take(MAX_CHARS).map(|c| if c.is_control() { c.escape_debug().to_string() } else { c.into() });
    format!("{}{}", shown.collect::<String>(), if text.chars().nth(MAX_CHARS).is_some() { "..." } else { "" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        let texts = [-0.0, 0.1 + 0.2, -11624.0, 12345678.9, 1.0 / 3.0, 2.5e-9, f64::INFINITY].map(number);
        assert_eq!(texts, ["0", "0.3", "-11624", "12345679", "0.333333", "2.5e-9", "inf"]);
        assert_eq!([bytes(8e12), bytes(1234.0), counted(1234567, "row")], ["8 TB", "1.23 kB", "1,234,567 rows"]);
    }

    #[test]
    fn only_near_words_are_suggested() {
        let words = ["temperature", "sweeps", "x"];
        assert_eq!(
            ["temp", "sweps", "Sweeps", "y", "rate"].map(|word| closest(word, words)),
            [Some("temperature"), Some("sweeps"), Some("sweeps"), None, None]
        );
    }
}
