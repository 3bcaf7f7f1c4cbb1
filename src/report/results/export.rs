//! The model as a coupling file.

use crate::data::Vartype;
use crate::formats::graphs::{coo, qubo};
use crate::formats::spreadsheet;
use crate::graph::UnitKind;
use crate::model::PairModel;
use crate::report::record::{Record, record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Coo,
    Qubo,
    Csv,
}

pub struct Export {
    pub content: String,
    pub vartype: Vartype,
    pub constant: f64,
    /// What the values mean, and the constant that the format cannot hold.
    pub note: String,
}

impl Export {
    /// The model has only spins and bits. By default spins stay spins, unless the format or another layer needs bits.
    pub fn new(model: &PairModel, format: ExportFormat, asked: Option<Vartype>) -> Self {
        let has_bits = format == ExportFormat::Qubo || model.graph.kinds().any(|kind| kind == UnitKind::Binary);
        let vartype = asked.unwrap_or(if has_bits { Vartype::Binary } else { Vartype::Spin });
        let (list, constant) = model.objective(vartype);
        let states = if vartype == Vartype::Spin { "-1 and +1" } else { "0 and 1" };
        let note = format!("for units of {states}, the energy is the sum of these terms plus the constant {constant}");
        let content = match format {
            ExportFormat::Coo => coo::write(&list, &note),
            ExportFormat::Qubo => qubo::write(&list, &note),
            ExportFormat::Csv => {
                let lines = list.entries().map(|([i, j], value)| vec![i.to_string(), j.to_string(), value.to_string()]);
                spreadsheet::to_text([["i", "j", "value"].map(String::from).into()].into_iter().chain(lines))
            }
        };
        Self { content, vartype, constant, note }
    }

    pub fn record(&self) -> Record {
        record! {"vartype": UnitKind::from(self.vartype).name(), "constant": self.constant, "content": self.content}
    }
}
