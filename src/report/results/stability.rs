//! The result of `evaluate stability`.

use ebmc_algorithms::learn::evaluate::{RowStability, Stability};
use ebmc_core::wording::{counted, grouped};

use super::Report;
use crate::report::array::LazyArray;
use crate::report::body::{Align, Body, row};
use crate::report::figures::{Figure, plot};
use crate::report::quantities::Quantities;
use crate::report::record::record;
use crate::report::text::share_text;

const MAX_LISTED: usize = 20;

impl Report for &Stability {
    fn title(&self) -> String {
        counted(self.rows.len(), "row")
    }

    fn quantities(&self) -> Quantities {
        let mut all = Quantities::default();
        all.field("rows", self.rows.len());
        all.count("fixed points", self.fixed_points())
            .text(share_text(self.fixed_points(), self.rows.len()))
            .key("fixed_points")
            .scanned()
            .headline_as("rows that are fixed points");
        all.number("share of bits unstable", self.unstable_rate).digits(3).key("unstable_rate").scanned().headline();
        all.number("  for random patterns", self.random_rate)
            .digits(3)
            .key_or_null("random_rate")
            .scanned_as("for random patterns");
        let pattern = |row: &RowStability| {
            record! {"fixed_point": row.unstable_bits == 0, "unstable_bits": row.unstable_bits, "crosstalk": row.crosstalk}
        };
        all.field("patterns", Vec::from_iter(self.rows.iter().map(pattern)));
        all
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
        table + Body::more(rows.len(), MAX_LISTED) + Body::blank_line() + self.quantities().to_table()
    }

    fn arrays(&self) -> Vec<LazyArray<'_>> {
        let columns = |row: &RowStability| [(row.unstable_bits == 0).into(), row.unstable_bits as f64, row.crosstalk];
        vec![LazyArray::of_f64("values", &[self.rows.len(), 3], self.rows.iter().flat_map(columns))]
    }

    fn figures(&self) -> Vec<Figure> {
        let unstable_bits = self.rows.iter().map(|row| row.unstable_bits as f64);
        let svg = plot::histogram(["unstable bits", "share of the patterns"], unstable_bits);
        Vec::from_iter(
            svg.map(|svg| Figure::new("histogram.svg", "A pattern with no unstable bit is a fixed point.", svg)),
        )
    }
}
