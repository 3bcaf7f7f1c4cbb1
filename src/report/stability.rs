//! How well patterns are held.

use serde_json::{Value, json};

use super::grid::{Align, grid, row};
use crate::graph::StorageRule;
use crate::learn::evaluate::{RowStability, Stability, StorageResult};
use crate::model::Model;
use crate::wording::{counted, grouped, significant};

const MOST_LISTED: usize = 20;

pub fn text(stability: &Stability) -> String {
    let rows = &stability.rows;
    let has_crosstalk = !rows[0].crosstalk.is_nan();
    let line = |(index, row_stability): (usize, &RowStability)| {
        let RowStability { unstable_bits, crosstalk } = *row_stability;
        let crosstalk = if has_crosstalk { format!("{crosstalk:.3}") } else { String::new() };
        row([
            &(index + 1).to_string(),
            if unstable_bits == 0 { "yes" } else { "no" },
            &grouped(unstable_bits),
            &crosstalk,
        ])
    };
    let titles = row(["pattern", "fixed point", "unstable bits", if has_crosstalk { "largest crosstalk" } else { "" }]);
    let mut text =
        grid(&[Align::Right], [titles].into_iter().chain(rows.iter().enumerate().take(MOST_LISTED).map(line)));
    if rows.len() > MOST_LISTED {
        text += &format!("  ... and {} more\n", grouped(rows.len() - MOST_LISTED));
    }
    let mut totals = vec![
        row(["fixed points", &format!("{} of {}", grouped(stability.fixed_points()), grouped(rows.len()))]),
        row(["share of bits unstable", &significant(stability.unstable_rate, 3)]),
    ];
    totals.extend(stability.random_rate.map(|rate| row(["  for random patterns", &significant(rate, 3)])));
    text + "\n" + &grid(&[Align::Left], totals)
}

pub fn json(stability: &Stability) -> Value {
    let each = |RowStability { unstable_bits, crosstalk }: &RowStability| json!({"fixed_point": *unstable_bits == 0, "unstable_bits": unstable_bits, "crosstalk": crosstalk});
    json!({
        "rows": stability.rows.len(),
        "fixed_points": stability.fixed_points(),
        "unstable_rate": stability.unstable_rate,
        "random_rate": stability.random_rate,
        "patterns": stability.rows.iter().map(each).collect::<Value>(),
    })
}

/// Says why some of the stored patterns are not fixed points, and what would hold them.
pub fn warning(model: &Model, StorageResult { stability, rms_overlap }: &StorageResult) -> Option<String> {
    let (patterns, tested) = (model.patterns()?, stability.rows.len());
    let (stored, units, lost) = (patterns.rows.rows(), model.units(), tested - stability.fixed_points());
    if model.is_flat() {
        return Some("the patterns cancel or span every direction, so each weight is zero and every state is a fixed point; store fewer".into());
    }
    let (chance, is_full) = (1.0 / (units as f64).sqrt(), model.graph().is_fully_connected());
    let cause = if *rms_overlap > 2.0 * chance {
        let [seen, random] = [*rms_overlap, chance].map(|overlap| significant(overlap, 2));
        format!("they are too alike, with a typical overlap of {seen} where random ones have {random}")
    } else if is_full {
        let [load, share] =
            [stored as f64 / units as f64, 100.0 * stability.unstable_rate].map(|value| significant(value, 3));
        format!("at a load of {load}, crosstalk overturns {share}% of their bits")
    } else {
        "the units have too few neighbours for so many".into()
    };
    let remedy = match (stored < units && patterns.rule != StorageRule::Projection, is_full) {
        (true, true) => "`learn projection` would hold them all",
        (true, false) => "`learn projection` on a `full` connection would hold them all",
        (false, _) => "store fewer; `learn projection` holds any set that is smaller than the number of units",
    };
    let which =
        format!("{}{}", counted(tested, "stored pattern"), if tested < stored { " that were tested" } else { "" });
    let verb = if lost == 1 { "is not a fixed point" } else { "are not fixed points" };
    (lost > 0).then(|| format!("{} of the {which} {verb}: {cause}; {remedy}", grouped(lost)))
}
