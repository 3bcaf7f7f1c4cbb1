//! Which of a file's columns become cells.

use ebmc_core::data::{Column, DataError, TableOptions};
use ebmc_core::wording::{counted, excerpt, suggestion};

pub struct ChosenColumns {
    /// Those that `columns` picks, or else all but the labels and the weights.
    pub cells: Vec<usize>,
    pub label: Option<usize>,
    pub weight: Option<usize>,
}

/// `names` is empty if the file has no header.
pub fn chosen(options: &TableOptions, names: &[String], width: usize) -> Result<ChosenColumns, DataError> {
    let find = |column: &Column| match column {
        Column::Number(number) if *number <= width => Ok(number - 1),
        Column::Number(number) => Err(DataError::new(
            format!("it has {}, and no column {number}", counted(width, "column")),
            "columns are numbered from 1",
        )),
        Column::Name(name) => {
            let is_exact = names.contains(name);
            let is_named =
                |other: &String| if is_exact { other == name } else { other.to_lowercase() == name.to_lowercase() };
            let mut matches = (0..names.len()).filter(|&index| is_named(&names[index]));
            let known: Vec<&str> = names.iter().map(String::as_str).collect();
            let (fault, help) = match (matches.next(), matches.next()) {
                (Some(index), None) => return Ok(index),
                (Some(_), _) => ("several columns are", "give the column's number, from 1".into()),
                _ if known.is_empty() => {
                    ("it has no header, and no file or column is", "give the column's number, from 1".into())
                }
                _ => ("no column is", suggestion(name, &known, "name")),
            };
            Err(DataError::new(format!("{fault} named {}", excerpt(name)), help))
        }
    };
    let label = options.label_column.as_ref().map(find).transpose()?;
    let weight = options.weight_column.as_ref().map(find).transpose()?;
    if label.is_some() && label == weight {
        return Err(DataError::new("one column is named for both the labels and the weights", "give each its own"));
    }
    let cells = match &options.columns {
        Some(columns) => columns.iter().map(find).collect::<Result<Vec<_>, _>>()?,
        None => (0..width).filter(|&column| ![label, weight].contains(&Some(column))).collect(),
    };
    for (column, what) in [(label, "labels"), (weight, "weights")] {
        if column.is_some_and(|column| cells.is_empty() || cells.contains(&column)) {
            let message = format!("the {what}' column is among those chosen, or is the only one");
            return Err(DataError::new(message, format!("keep the {what} apart from the cells")));
        }
    }
    Ok(ChosenColumns { cells, label, weight })
}
