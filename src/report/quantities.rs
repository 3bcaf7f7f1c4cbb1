//! The quantities of a result. Each is declared once, and every view is drawn from that:
//!
//! ```text
//! all.number("entropy", entropy).unit("nats").key("entropy").scanned().headline();
//! ```
//!
//! | declared with | it is in |
//! |---|---|
//! | its label, unless it is `unlisted` | the table of the text and the page |
//! | `key` | the JSON and `scan.csv` |
//! | `scanned` | a scan's table and plots, and `scan-means.csv` |
//! | `headline` | the findings at the top of the page |
//!
//! A value of `None` does not apply to this result, and is in no view. It is declared all the same, since a scan needs
//! the same metrics of every run, in the same order.

use ebmc_core::statistics::Estimate;
use ebmc_core::statistics::binder::Moments;
use ebmc_core::wording::{fixed, grouped, number, significant};
use serde::Serialize;
use serde_json::{Value, json};

use super::body::Body;
use super::metric::{Metric, without_error};
use super::record::JsonRecord;
use super::text::{estimate_text, share_text};

/// Every view has them in the order of their declaration, apart from the keys that `order_keys` moves.
#[derive(Default)]
pub struct Quantities {
    declared: Vec<Quantity>,
    leading_keys: &'static [&'static str],
    /// Columns of `scan.csv` that are items of the JSON's lists.
    pub columns: Vec<(String, f64)>,
}

#[derive(Default)]
pub struct Quantity {
    label: String,
    unit: Option<&'static str>,
    value: Option<Estimate>,
    /// The value as the JSON has it.
    json: Value,
    text: String,
    /// What the table has in place of `text`.
    full_text: Option<String>,
    is_listed: bool,
    fields: Vec<(String, Value)>,
    metric: Option<Metric>,
    /// Whether it is one of the spec's own, which a scan shows last.
    is_measure: bool,
    headline: Option<String>,
}

pub struct Finding {
    pub label: String,
    pub text: String,
}

impl Finding {
    pub fn new(label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { label: label.into(), text: text.into() }
    }

    pub fn share(label: &str, part: usize, whole: usize) -> Self {
        Self::new(label, share_text(part, whole))
    }
}

impl Quantities {
    pub fn number(&mut self, label: &str, value: impl Into<Option<f64>>) -> &mut Quantity {
        let value = value.into();
        self.declare(label, value.map(without_error), json!(value), value.map(number))
    }

    pub fn count(&mut self, label: &str, count: usize) -> &mut Quantity {
        self.declare(label, Some(without_error(count as f64)), json!(count), Some(grouped(count)))
    }

    /// Its JSON has `mean` and `stderr`.
    pub fn estimate(&mut self, label: &str, estimate: impl Into<Option<Estimate>>) -> &mut Quantity {
        let estimate = estimate.into();
        self.declare(label, estimate, json!(estimate), estimate.map(estimate_text))
    }

    /// Words in place of a number.
    pub fn line(&mut self, label: &str, text: impl Into<String>) -> &mut Quantity {
        let text = text.into();
        self.declare(label, Some(without_error(f64::NAN)), json!(text), Some(text))
    }

    /// Only for the top of the page.
    pub fn findings(&mut self, findings: impl IntoIterator<Item = Finding>) {
        for Finding { label, text } in findings {
            self.line(&label, text).unlisted().headline();
        }
    }

    /// Only for the JSON, such as a setting or a list.
    pub fn field(&mut self, key: &str, value: impl Serialize) {
        self.declared.push(Quantity { fields: vec![(key.into(), json!(value))], ..Quantity::default() });
    }

    pub fn fields(&mut self, record: JsonRecord) {
        self.declared.push(Quantity { fields: record.into_fields().collect(), ..Quantity::default() });
    }

    /// The JSON begins with these keys, where it has them. It keeps a released order that is not the table's.
    pub fn order_keys(&mut self, keys: &'static [&'static str]) {
        self.leading_keys = keys;
    }

    fn declare(&mut self, label: &str, value: Option<Estimate>, json: Value, text: Option<String>) -> &mut Quantity {
        let index = self.declared.len();
        self.declared.push(Quantity {
            label: label.into(),
            value,
            json,
            text: text.unwrap_or_default(),
            is_listed: true,
            ..Quantity::default()
        });
        &mut self.declared[index]
    }

    fn applicable(&self) -> impl Iterator<Item = &Quantity> {
        self.declared.iter().filter(|quantity| quantity.value.is_some())
    }

    pub fn to_table(&self) -> Body {
        let row = |quantity: &Quantity| {
            let text = quantity.full_text.as_ref().unwrap_or(&quantity.text);
            vec![quantity.with_unit(&quantity.label), text.clone()]
        };
        Body::facts(self.applicable().filter(|quantity| quantity.is_listed).map(row))
    }

    pub fn to_findings(&self) -> Vec<Finding> {
        let finding =
            |quantity: &Quantity| Some(Finding::new(quantity.with_unit(quantity.headline.as_ref()?), &quantity.text));
        self.applicable().filter_map(finding).collect()
    }

    pub fn to_metrics(&self) -> Vec<Metric> {
        let mut declared = Vec::from_iter(&self.declared);
        declared.sort_by_key(|quantity| quantity.is_measure);
        declared.into_iter().filter_map(|quantity| quantity.metric.clone()).collect()
    }

    pub fn into_record(self) -> JsonRecord {
        let mut fields: Vec<_> = self.declared.into_iter().flat_map(|quantity| quantity.fields).collect();
        fields.sort_by_key(|(path, _)| {
            let outermost = path.split('.').next();
            self.leading_keys.iter().position(|&key| Some(key) == outermost).unwrap_or(usize::MAX)
        });
        JsonRecord::nested(fields)
    }
}

impl Quantity {
    pub fn unit(&mut self, unit: &'static str) -> &mut Self {
        self.unit = Some(unit);
        self
    }

    pub fn text(&mut self, text: impl Into<String>) -> &mut Self {
        self.text = text.into();
        self
    }

    pub fn digits(&mut self, digits: usize) -> &mut Self {
        self.text(significant(self.mean(), digits))
    }

    pub fn decimals(&mut self, decimals: usize) -> &mut Self {
        self.text(fixed(self.mean(), decimals))
    }

    /// The table has room for more than a headline.
    pub fn in_full(&mut self, text: String) -> &mut Self {
        self.full_text = Some(text);
        self
    }

    pub fn listed_if(&mut self, is_listed: bool) -> &mut Self {
        self.is_listed &= is_listed;
        self
    }

    pub fn unlisted(&mut self) -> &mut Self {
        self.listed_if(false)
    }

    /// `energy.best` is the key `best` within `energy`.
    pub fn key(&mut self, key: &str) -> &mut Self {
        if self.value.is_some() { self.key_or_null(key) } else { self }
    }

    /// The key is there even where the quantity does not apply.
    pub fn key_or_null(&mut self, key: &str) -> &mut Self {
        self.fields.push((key.into(), self.json.clone()));
        self
    }

    /// For an estimate whose error has a key of its own.
    pub fn keys(&mut self, mean_key: &str, stderr_key: &str) -> &mut Self {
        if let Some(Estimate { mean, stderr }) = self.value {
            self.fields.extend([(mean_key.into(), json!(mean)), (stderr_key.into(), json!(stderr))]);
        }
        self
    }

    /// `out/outputs.rs` must list the title, since a scan claims the names of its plots before it runs.
    pub fn scanned(&mut self) -> &mut Self {
        self.scanned_as(&self.label.clone())
    }

    pub fn scanned_as(&mut self, title: &str) -> &mut Self {
        self.scanned_if(true, title)
    }

    pub fn scanned_if(&mut self, is_scanned: bool, title: &str) -> &mut Self {
        self.metric = Some(Metric::new(title, self.value.filter(|_| is_scanned)));
        self
    }

    /// A scan averages the moments of a Binder cumulant, and looks for crossings of its curves.
    pub fn scanned_as_cumulant(&mut self, title: &str, moments: Option<Moments>) -> &mut Self {
        self.metric = Some(Metric { moments, ..Metric::new(title, self.value) });
        self
    }

    pub fn scanned_as_measure(&mut self) -> &mut Self {
        self.is_measure = true;
        self.scanned()
    }

    pub fn headline(&mut self) -> &mut Self {
        self.headline_as(&self.label.clone())
    }

    pub fn headline_as(&mut self, label: &str) -> &mut Self {
        self.headline = Some(label.into());
        self
    }

    fn mean(&self) -> f64 {
        self.value.map_or(f64::NAN, |value| value.mean)
    }

    fn with_unit(&self, label: &str) -> String {
        match self.unit {
            Some(unit) => format!("{label}, in {unit}"),
            None => label.into(),
        }
    }
}
