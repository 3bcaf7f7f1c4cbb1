//! CSV for a spreadsheet.

/// Each row is a list of (column name, cell). A row may lack some columns.
pub fn write(rows: Vec<Vec<(String, String)>>) -> String {
    let mut names: Vec<&str> = Vec::new();
    for (name, _) in rows.iter().flatten() {
        if !names.contains(&name.as_str()) {
            names.push(name);
        }
    }
    let cell = |row: &[(String, String)], wanted: &str| {
        row.iter().find(|(name, _)| name == wanted).map(|(_, cell)| escape_formula(cell))
    };
    let lines = rows.iter().map(|row| names.iter().map(|name| cell(row, name).unwrap_or_default()).collect());
    to_text([names.iter().map(|name| escape_formula(name)).collect()].into_iter().chain(lines))
}

fn to_text(lines: impl Iterator<Item = Vec<String>>) -> String {
    let mut writer = csv::Writer::from_writer(Vec::new());
    lines.for_each(|line| writer.write_record(line).expect("lines are of one length, and memory takes them"));
    String::from_utf8(writer.into_inner().expect("memory takes it")).expect("cells are text")
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(cell: &str) -> String {
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse::<f64>().is_ok_and(f64::is_finite);
    if is_formula { format!("'{cell}") } else { cell.into() }
}
