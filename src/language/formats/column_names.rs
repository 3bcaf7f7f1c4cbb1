//! What the name of a column says about its cells.

/// In lower case, and without marks or spaces: `Node_1` is `node1`.
pub fn plain(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether it is no name, or one that pandas, readr or Arrow gives to a column that had none.
pub fn is_unnamed(name: &str) -> bool {
    let numbered = |prefix: &str| name.strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_numeric));
    name.is_empty() || ["Unnamed: ", "...", "__index_level_"].into_iter().any(numbered)
}

/// Whether a word is more like a mistyped number than a name, as `about 1` and `1*` are.
pub fn is_spoiled_number(word: &str) -> bool {
    let is_numeral = |part: &str| part.contains(char::is_numeric) && !part.contains(char::is_alphabetic);
    !is_unnamed(word) && word.split_whitespace().any(is_numeral)
}

/// Whether the column identifies its rows, and measures nothing.
pub fn is_identifier(name: &str) -> bool {
    const NAMES: [&str; 8] = ["id", "index", "idx", "rowid", "rowname", "rownames", "rownumber", "uid"];
    NAMES.contains(&&*plain(name))
}

/// Whether a row or a column of this name is a spreadsheet's sum of the others.
pub fn is_total(name: &str) -> bool {
    const NAMES: [&str; 16] = [
        "total",
        "totals",
        "grandtotal",
        "subtotal",
        "sum",
        "all",
        "summe",
        "gesamt",
        "gesamtergebnis",
        "totale",
        "totaal",
        "somme",
        "suma",
        "итого",
        "合计",
        "合計",
    ];
    NAMES.contains(&&*plain(name))
}

/// Whether a word is a usual name for the column of labels.
pub fn names_labels(word: &str) -> bool {
    ["label", "labels", "class", "target", "category"].iter().any(|name| word.eq_ignore_ascii_case(name))
}
