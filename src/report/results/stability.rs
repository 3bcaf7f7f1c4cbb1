//! The result of `evaluate stability`.

use ebmc_algorithms::learn::evaluate::{RowStability, Stability};
use ebmc_core::wording::{counted, grouped, significant};

use super::{Finding, Metric, Report};
use crate::report::array::Array;
use crate::report::body::Body;
use crate::report::figures::{Figure, plot};
use crate::report::grid::{Align, row};
use crate::report::record::{Record, record};

const MAX_LISTED: usize = 20;

impl Report for &Stability {
    fn title(&self) -> String {
        counted(self.rows.len(), "row")
    }

    fn body(&self) -> Body {
        let rows = &self.rows;
        let has_crosstalk = !rows[0].crosstalk.is_nan();
        let line = |(&RowStability { unstable_bits, crosstalk }, number): (&RowStability, usize)| {
            let crosstalk = if has_crosstalk { format!("{crosstalk:.3}") } else { String::new() };
            let is_fixed = if unstable_bits == 0 { "yes" } else { "no" };
            row([&number.to_string(), is_fixed, &grouped(unstable_bits), &crosstalk])
        };
        let titles =
            row(["pattern", "fixed point", "unstable bits", if has_crosstalk { "largest crosstalk" } else { "" }]);
        let table = Body::table(&[Align::Right], titles, rows.iter().zip(1..=MAX_LISTED).map(line));
        let more =
            (rows.len() > MAX_LISTED).then(|| Body::note(format!("... and {} more", grouped(rows.len() - MAX_LISTED))));
        let mut totals = vec![
            row(["fixed points", &format!("{} of {}", grouped(self.fixed_points()), grouped(rows.len()))]),
            row(["share of bits unstable", &significant(self.unstable_rate, 3)]),
        ];
        totals.extend(self.random_rate.map(|rate| row(["  for random patterns", &significant(rate, 3)])));
        table + more.unwrap_or_default() + Body::blank_line() + Body::facts(totals)
    }

    fn findings(&self) -> Vec<Finding> {
        vec![
            Finding::share("rows that are fixed points", self.fixed_points(), self.rows.len()),
            Finding::new("share of bits unstable", significant(self.unstable_rate, 3)),
        ]
    }

    fn record(&self) -> Record {
        let pattern = |row: &RowStability| {
            record! {"fixed_point": row.unstable_bits == 0, "unstable_bits": row.unstable_bits, "crosstalk": row.crosstalk}
        };
        record! {
            "rows": self.rows.len(),
            "fixed_points": self.fixed_points(),
            "unstable_rate": self.unstable_rate,
            "random_rate": self.random_rate,
            "patterns": self.rows.iter().map(pattern).collect::<Vec<_>>(),
        }
    }

    fn metrics(&self) -> Vec<Metric> {
        vec![
            Metric::without_error("fixed points", self.fixed_points() as f64),
            Metric::without_error("share of bits unstable", self.unstable_rate),
            Metric::without_error("for random patterns", self.random_rate),
        ]
    }

    fn arrays(&self) -> Vec<Array<'_>> {
        let columns = |row: &RowStability| [(row.unstable_bits == 0).into(), row.unstable_bits as f64, row.crosstalk];
        vec![Array::of_f64("values", &[self.rows.len(), 3], self.rows.iter().flat_map(columns))]
    }

    fn figures(&self) -> Vec<Figure> {
        let unstable_bits = self.rows.iter().map(|row| row.unstable_bits as f64);
        let svg = plot::histogram(["unstable bits", "share of the patterns"], unstable_bits);
        Vec::from_iter(
            svg.map(|svg| Figure::new("histogram.svg", "A pattern with no unstable bit is a fixed point.", svg)),
        )
    }
}
