//! Pictures drawn in text: `#` on, `.` off, `?` unknown, and a blank line between two.

use ebmc_core::data::{Cells, DataError, Dataset};
use ebmc_core::wording::{counted, excerpt};

use super::text::numbered_lines;

const HELP: &str = "draw with `#` for on, `.` for off and `?` for unknown, and leave a blank line between two pictures";

pub fn read(text: &str) -> Result<Dataset, DataError> {
    let lines: Vec<(usize, &str)> = numbered_lines(text).collect();
    let pictures = lines.split(|(_, line)| line.trim().is_empty()).filter(|picture| !picture.is_empty());
    let mut cells = Cells::default();
    let mut first_width = None;
    let mut first_height = None;
    for picture in pictures {
        for &(number, line) in picture {
            let before = cells.len();
            for (column, mark) in line.chars().enumerate().filter(|(_, mark)| !mark.is_whitespace()) {
                match mark {
                    '#' => cells.push(1.0),
                    '.' => cells.push(-1.0),
                    '?' => cells.push(f64::NAN),
                    // Word processors turn three dots into one character.
                    '…' => {
                        for _ in 0..3 {
                            cells.push(-1.0);
                        }
                    }
                    _ => {
                        let message =
                            format!("line {number}, column {} holds {}", column + 1, excerpt(&mark.to_string()));
                        return Err(DataError::new(message, HELP));
                    }
                }
            }
            let width = cells.len() - before;
            let expected = *first_width.get_or_insert(width);
            if width != expected {
                let message = format!("line {number} has {}, and the first has {expected}", counted(width, "cell"));
                return Err(DataError::new(
                    message,
                    "make every line equally long; a cell that is off is `.`, not a space",
                ));
            }
        }
        let expected = *first_height.get_or_insert(picture.len());
        if picture.len() != expected {
            let lines = counted(picture.len(), "line");
            return Err(DataError::new(
                format!("the picture at line {} has {lines}, and the first has {expected}", picture[0].0),
                HELP,
            ));
        }
    }
    let (height, width) = first_height.zip(first_width).ok_or_else(|| DataError::new("it holds no picture", HELP))?;
    let mut rows = Dataset::new(cells, height * width);
    rows.picture = Some([height, width]);
    Ok(rows)
}
