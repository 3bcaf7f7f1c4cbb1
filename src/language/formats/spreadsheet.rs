//! A table, as JSON or as CSV for a spreadsheet.

use std::io::{self, Write};

use serde_json::Value;

/// Each column's name and cells. An empty cell is `null`.
pub struct Table(Vec<(String, Vec<Value>)>);

impl Table {
    /// Each row is a list of (column name, cell). A row may lack some columns, and its cells there are empty.
    pub fn of_rows(rows: &[Vec<(String, Value)>]) -> Self {
        let mut names: Vec<&String> = Vec::new();
        for (name, _) in rows.iter().flatten() {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let column = |wanted: &String| {
            let cells =
                rows.iter().map(|row| row.iter().find(|(name, _)| name == wanted).map(|(_, cell)| cell.clone()));
            (wanted.clone(), cells.map(Option::unwrap_or_default).collect())
        };
        Self(names.into_iter().map(column).collect())
    }

    /// An object with a list for each column.
    pub fn into_json(self) -> String {
        Value::from_iter(self.0).to_string()
    }

    pub fn to_csv(&self) -> String {
        let rows = self.0.first().map_or(0, |first| first.1.len());
        let text = |cell: &Value| match cell {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        };
        let header = self.0.iter().map(|(name, _)| name.clone()).collect();
        let lines = (0..rows).map(|row| self.0.iter().map(|(_, cells)| text(&cells[row])).collect());
        let mut bytes = Vec::new();
        write_csv(&mut bytes, [header].into_iter().chain(lines)).expect("memory takes it");
        String::from_utf8(bytes).expect("cells are text")
    }
}

pub fn write_csv(out: &mut dyn Write, rows: impl Iterator<Item = Vec<String>>) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(out);
    for row in rows {
        writer.write_record(row.iter().map(|cell| escape_formula(cell)))?;
    }
    writer.flush()
}

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
fn escape_formula(cell: &str) -> String {
    let is_formula =
        cell.trim_start().starts_with(['=', '+', '-', '@']) && !cell.parse::<f64>().is_ok_and(f64::is_finite);
    if is_formula { format!("'{cell}") } else { cell.into() }
}
