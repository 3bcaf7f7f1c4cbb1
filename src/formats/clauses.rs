//! DIMACS CNF and WCNF: `c` comments, a line `p cnf variables clauses` or `p wcnf variables clauses [top]`, and clauses
//! that each end with 0. A WCNF clause begins with its weight, and is hard if that is at least `top`. Since 2022, a
//! WCNF file has no `p` line, and a hard clause begins with `h`.

use super::graphs::entries::{Line, content_lines, parse_count};
use crate::data::{Clauses, DataError};
use crate::limits::UNITS;
use crate::wording::excerpt;

const HELP: &str = "a CNF file has a line `p cnf variables clauses`, then clauses such as `1 -3 0`; in a WCNF file, \
                    each clause begins with its weight";

struct Header<'t> {
    line: Line<'t>,
    is_weighted: bool,
    variables: usize,
    clauses: usize,
    top: f64,
}

impl<'t> Header<'t> {
    fn parse(line: Line<'t>) -> Result<Self, DataError> {
        let text = line.text.to_lowercase();
        let refusal = || line.unexpected("`p cnf variables clauses` or `p wcnf variables clauses top`", HELP);
        let (is_weighted, counts, top) = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["p", format @ ("cnf" | "wcnf"), variables, clauses] => {
                (format == "wcnf", [variables, clauses], f64::INFINITY)
            }
            ["p", "wcnf", variables, clauses, top] => (true, [variables, clauses], line.value(top, HELP)?),
            _ => return Err(refusal()),
        };
        let [Some(variables @ 1..=UNITS), Some(clauses)] = counts.map(parse_count) else { return Err(refusal()) };
        Ok(Self { line, is_weighted, variables, clauses, top })
    }
}

/// Whether the text starts with a `p` line of either kind, or with a hard clause.
pub fn are_detected(text: &str) -> bool {
    let first =
        content_lines(text, &['c', 'C']).next().map_or(String::new(), |line| line.text.chars().take(50).collect());
    matches!(first.to_lowercase().split_whitespace().collect::<Vec<_>>()[..], ["p", "cnf" | "wcnf", ..] | ["h", ..])
}

pub fn read(text: &str) -> Result<Clauses, DataError> {
    // SATLIB's files end with a line `%` and a line `0`.
    let mut lines = content_lines(text, &['c', 'C']).take_while(|line| line.text != "%").peekable();
    let header = lines.next_if(|line| line.text.starts_with(['p', 'P'])).map(Header::parse).transpose()?;
    let (is_weighted, limit, top) = header
        .as_ref()
        .map_or((true, UNITS, f64::INFINITY), |header| (header.is_weighted, header.variables, header.top));
    let (mut clauses, mut weights, mut open) = (Vec::<Vec<i32>>::new(), Vec::new(), None);
    for (line, word) in lines.flat_map(|line| line.text.split_whitespace().map(move |word| (line, word))) {
        if open.replace(line).is_none() {
            clauses.push(Vec::new());
            weights.push(if is_weighted {
                weight(line, word, header.is_some())?.filter(|&weight| weight < top)
            } else {
                Some(1.0)
            });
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
        (None, Some(highest)) => highest,
        (None, None) => return Err(DataError::new("it holds no clause", HELP)),
    };
    Ok(Clauses { variables, literals: clauses.into_iter().collect(), weights })
}

/// `None` for `h`.
fn weight(line: Line, word: &str, has_header: bool) -> Result<Option<f64>, DataError> {
    if word.eq_ignore_ascii_case("h") {
        return Ok(None);
    }
    match line.value(word, HELP)? {
        weight if weight >= 0.0 => Ok(Some(weight)),
        weight => Err(DataError::new(
            format!("line {} gives a clause the weight {weight}", line.number),
            if has_header {
                "a weight is 0 or more"
            } else {
                "without a `p` line the file is WCNF; for CNF, add `p cnf variables clauses`"
            },
        )),
    }
}
