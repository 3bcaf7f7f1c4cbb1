//! DIMACS CNF and WCNF: `c` comments, a line `p cnf variables clauses` or `p wcnf variables clauses [top]`, and clauses
//! that each end with 0. A WCNF clause begins with its weight, and is hard if that is at least `top`. Since 2022, a
//! WCNF file has no `p` line, and a hard clause begins with `h`.

use ebmc_core::data::{Clauses, DataError};
use ebmc_core::limits::UNITS;
use ebmc_core::wording::excerpt;

use super::cell;
use super::graphs::entries::{Line, content_lines, parse_count};

const HELP: &str = "a CNF file has a line `p cnf variables clauses`, then clauses such as `1 -3 0`; in a WCNF file, \
                    each clause begins with its weight";

struct ProblemLine<'t> {
    line: Line<'t>,
    is_weighted: bool,
    variables: usize,
    clauses: usize,
    top: Option<Weight<'t>>,
}

#[derive(Clone, Copy)]
struct Weight<'t> {
    word: &'t str,
    value: f64,
}

impl<'t> Weight<'t> {
    fn parse(word: &'t str, line: Line) -> Result<Self, DataError> {
        Ok(Self { word, value: line.rounded_value(word, HELP)? })
    }

    /// Whole numbers that round to one value are told apart by their digits.
    fn is_below(self, other: Self) -> bool {
        match cell::digits(self.word).zip(cell::digits(other.word)) {
            Some((own, others)) if self.value == other.value => (own.len(), own) < (others.len(), others),
            _ => self.value < other.value,
        }
    }
}

impl<'t> ProblemLine<'t> {
    fn parse(line: Line<'t>) -> Result<Self, DataError> {
        let refusal = || line.unexpected("`p cnf variables clauses` or `p wcnf variables clauses top`", HELP);
        let (format, counts, top) = match line.text.split_whitespace().collect::<Vec<_>>()[..] {
            ["p" | "P", format, variables, clauses] => (format, [variables, clauses], None),
            ["p" | "P", format, variables, clauses, top] => (format, [variables, clauses], Some(top)),
            _ => return Err(refusal()),
        };
        let is_weighted = match (format.to_lowercase().as_str(), top) {
            ("wcnf", _) => true,
            ("cnf", None) => false,
            _ => return Err(refusal()),
        };
        let [Some(variables @ ..=UNITS), Some(clauses)] = counts.map(parse_count) else { return Err(refusal()) };
        let top = top.map(|word| Weight::parse(word, line)).transpose()?;
        Ok(Self { line, is_weighted, variables, clauses, top })
    }
}

/// Whether the text starts with a `p` line of either kind, or with a hard clause.
pub fn are_detected(text: &str) -> bool {
    let first =
        content_lines(text, &['c', 'C']).next().map_or(String::new(), |line| line.text.chars().take(50).collect());
    matches!(first.to_lowercase().split_whitespace().collect::<Vec<_>>()[..], ["p", "cnf" | "wcnf", ..] | ["h", ..])
}

/// `ending` is that of the file's name.
pub fn read(text: &str, ending: &str) -> Result<Clauses, DataError> {
    let lines = content_lines(text, &['c', 'C']);
    // SATLIB's files end with a line `%` and a line `0`.
    let mut after_end = lines.clone().skip_while(|line| line.text != "%");
    let mut lines = lines.take_while(|line| line.text != "%").peekable();
    let header = lines.next_if(|line| line.text.starts_with(['p', 'P'])).map(ProblemLine::parse).transpose()?;
    let (is_weighted, limit, top) = match &header {
        Some(header) => (header.is_weighted, header.variables, header.top),
        None if let Some(line) = after_end.find(|line| !["%", "0"].contains(&line.text)) => {
            return Err(DataError::new(format!("line {} is below the `%` that ends the file", line.number), HELP));
        }
        None => (has_weights(lines.clone(), ending)?, UNITS, None),
    };
    let mut clauses = Vec::<Vec<i32>>::new();
    let mut weights = Vec::new();
    let mut open = None;
    for (line, word) in lines.flat_map(|line| line.text.split_whitespace().map(move |word| (line, word))) {
        if open.replace(line).is_none() {
            clauses.push(Vec::new());
            weights.push(if is_weighted { weight(line, word, top, header.is_some())? } else { Some(1.0) });
            if is_weighted {
                continue;
            }
        }
        match word.parse::<i32>() {
            Ok(0) => open = None,
            Ok(literal) if literal.unsigned_abs() as usize <= limit => clauses[weights.len() - 1].push(literal),
            Ok(literal) => {
                let message = format!("line {} names variable {}", line.number, literal.unsigned_abs());
                return Err(DataError::new(message, format!("the variables are numbered from 1 to {limit}")));
            }
            Err(_) => {
                let message =
                    format!("line {} has {}, which is not the number of a variable", line.number, excerpt(word));
                return Err(DataError::new(message, HELP));
            }
        }
    }
    if let Some(line) = open {
        let help = "the file may be cut short; if it is whole, end the clause with 0";
        return Err(DataError::new(format!("the clause on line {} has no end", line.number), help));
    }
    let highest = clauses.iter().flatten().map(|literal| literal.unsigned_abs() as usize).max();
    let variables = match (header, highest) {
        (Some(header), _) => {
            header.line.check_count(header.clauses, clauses.len(), "clause").map(|()| header.variables)?
        }
        (None, _) if clauses.is_empty() => return Err(DataError::new("it holds no clause", HELP)),
        (None, highest) => highest.unwrap_or(0),
    };
    // A layer has at least one unit, even if every clause is empty.
    Ok(Clauses { variables: variables.max(1), literals: clauses.into_iter().collect(), weights })
}

/// Whether the clauses of a file that has no `p` line begin with weights. `1 2 0` is a clause of either kind.
fn has_weights<'t>(lines: impl Iterator<Item = Line<'t>>, ending: &str) -> Result<bool, DataError> {
    if ending == "wcnf" {
        return Ok(true);
    }
    let mut highest_first = 0;
    let mut highest_other = 0;
    let mut has_negative_first = false;
    let mut is_first = true;
    for word in lines.flat_map(|line| line.text.split_whitespace()) {
        // A word that is no literal is `h` or a weight, or else is refused at its place.
        let Ok(literal) = word.parse::<i32>() else { return Ok(is_first || ending != "cnf") };
        let highest = if is_first { &mut highest_first } else { &mut highest_other };
        *highest = literal.unsigned_abs().max(*highest);
        has_negative_first |= is_first && literal < 0;
        is_first = literal == 0;
    }
    if ending == "cnf" && (has_negative_first || highest_first <= highest_other) {
        Ok(false)
    } else if has_negative_first || highest_first == 0 {
        Ok(true)
    } else {
        Err(DataError::new(
            "it has no `p` line, so the first number of each clause may be a weight or a variable",
            "if it is a weight, end the file's name in `.wcnf`; if not, add `p cnf variables clauses` at the top",
        ))
    }
}

/// `None` for a hard clause.
fn weight(line: Line, word: &str, top: Option<Weight>, has_header: bool) -> Result<Option<f64>, DataError> {
    if word.eq_ignore_ascii_case("h") {
        return Ok(None);
    }
    let weight = Weight::parse(word, line)?;
    if weight.value < 0.0 {
        let help = if has_header {
            "a weight is 0 or more"
        } else {
            "without a `p` line the file is WCNF; for CNF, add `p cnf variables clauses`"
        };
        Err(DataError::new(format!("line {} gives a clause the weight {}", line.number, weight.value), help))
    } else if top.is_some_and(|top| !weight.is_below(top)) {
        Ok(None)
    } else if cell::is_rounded(word) {
        let DataError { message, help } = cell::rounding(word, &format!("line {}", line.number));
        Err(DataError::new(message, help + ", and if the clause must hold, write `h`"))
    } else {
        Ok(Some(weight.value))
    }
}
