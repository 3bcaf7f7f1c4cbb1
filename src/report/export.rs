//! The model as a coupling file.

use crate::data::Vartype;
use crate::formats::graphs::{coo, qubo};
use crate::formats::sheet;
use crate::graph::UnitKind;
use crate::model::PairModel;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ExportFormat {
    /// dimod's, for spins or bits
    Coo,
    /// qbsolv's, for bits
    Qubo,
    /// A table of i, j and value
    Csv,
}

pub struct Export {
    pub content: String,
    pub vartype: Vartype,
    pub constant: f64,
    /// What the values mean, and the constant that the format cannot hold.
    pub note: String,
}

/// For a model of spins and bits. Spins stay so, unless the format or some other layer needs bits.
pub fn export(model: &PairModel, format: ExportFormat, asked: Option<Vartype>) -> Export {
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
            sheet::to_text([["i", "j", "value"].map(String::from).into()].into_iter().chain(lines))
        }
    };
    Export { content, vartype, constant, note }
}
