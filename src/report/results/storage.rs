//! The result of a rule that stores patterns.

use ebmc_algorithms::learn::evaluate::StorageResult;
use ebmc_core::graph::StorageRule;
use ebmc_core::model::Model;
use ebmc_core::wording::{counted, grouped, significant};

use super::Report;
use crate::report::body::Body;
use crate::report::figures::{Figure, weights};
use crate::report::quantities::{Finding, Quantities};
use crate::report::text::weight_table;

pub struct StorageReport<'r> {
    pub model: &'r Model,
    pub storage: &'r StorageResult,
}

impl StorageReport<'_> {
    fn patterns(&self) -> usize {
        self.model.patterns().map_or(0, |patterns| patterns.rows.rows())
    }
}

impl Report for StorageReport<'_> {
    fn title(&self) -> String {
        let load = significant(self.patterns() as f64 / self.model.units() as f64, 3);
        format!("stored {}, a load of {load} for each unit", counted(self.patterns(), "pattern"))
    }

    fn quantities(&self) -> Quantities {
        let stability = &self.storage.stability;
        let tested = stability.rows.len();
        let mut all = Quantities::default();
        all.count("patterns stored", self.patterns()).unlisted().key("patterns").headline();
        let label = if tested < self.patterns() { "fixed points among those tested" } else { "fixed points" };
        all.findings([Finding::share(label, stability.fixed_points(), tested)]);
        all
    }

    fn body(&self) -> Body {
        self.quantities().to_table() + weight_table(self.model)
    }

    fn warnings(&self) -> Vec<String> {
        lost_patterns(self.model, self.storage).into_iter().collect()
    }

    fn figures(&self) -> Vec<Figure> {
        weights::patterns(self.model).into_iter().chain(weights::matrix(self.model)).collect()
    }
}

/// Says why some of the stored patterns are not fixed points, and what would hold them.
fn lost_patterns(model: &Model, StorageResult { stability, rms_overlap }: &StorageResult) -> Option<String> {
    let patterns = model.patterns()?;
    if model.is_flat() {
        return Some("the patterns cancel or span every direction, so each weight is zero and every state is a fixed point; store fewer".into());
    }
    let tested = stability.rows.len();
    let lost = tested - stability.fixed_points();
    if lost == 0 {
        return None;
    }
    let stored = patterns.rows.rows();
    let units = model.units();
    let random_overlap = 1.0 / (units as f64).sqrt();
    let is_full = model.graph().is_fully_connected();
    let which =
        format!("{}{}", counted(tested, "stored pattern"), if tested < stored { " that were tested" } else { "" });
    let verb = if lost == 1 { "is not a fixed point" } else { "are not fixed points" };
    if model.pairs().is_some_and(|model| model.bias.iter().any(|&bias| bias != 0.0)) {
        let cause = "the spec's biases pull on them, and no storage rule allows for that; weaken the biases";
        return Some(format!("{} of the {which} {verb}: {cause}", grouped(lost)));
    }
    let cause = if *rms_overlap > 2.0 * random_overlap {
        let [typical, random] = [*rms_overlap, random_overlap].map(|overlap| significant(overlap, 2));
        format!("they are too alike, with a typical overlap of {typical} where random ones have {random}")
    } else if is_full {
        let load = significant(stored as f64 / units as f64, 3);
        let percent = significant(100.0 * stability.unstable_rate, 3);
        format!("at a load of {load}, crosstalk overturns {percent}% of their bits")
    } else {
        "the units have too few neighbours for so many".into()
    };
    let remedy = match (stored < units && patterns.rule != StorageRule::Projection, is_full) {
        (true, true) => "`learn projection` would hold them all",
        (true, false) => "`learn projection` on a `full` connection would hold them all",
        (false, _) => "store fewer; `learn projection` holds any set that is smaller than the number of units",
    };
    Some(format!("{} of the {which} {verb}: {cause}; {remedy}", grouped(lost)))
}
