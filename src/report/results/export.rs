//! The model as a coupling file.

use ebmc_core::data::Vartype;
use ebmc_core::graph::UnitKind;
use ebmc_core::model::PairModel;
use ebmc_language::formats::graphs::{coo, note, qubo};

use crate::report::record::{JsonRecord, record};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    Coo,
    Qubo,
    Csv,
}

impl ExportFormat {
    pub fn name(self) -> &'static str {
        match self {
            Self::Coo => "coo",
            Self::Qubo => "qubo",
            Self::Csv => "csv",
        }
    }
}

pub struct Export {
    pub content: String,
    pub vartype: Vartype,
    pub constant: f64,
    /// What the values mean, and the constant.
    pub note: String,
}

impl Export {
    /// The model has only spins and bits. By default spins stay spins, unless the format or another layer needs bits.
    pub fn new(model: &PairModel, format: ExportFormat, asked: Option<Vartype>) -> Self {
        let has_bits = format == ExportFormat::Qubo || model.graph.kinds().any(|kind| kind == UnitKind::Binary);
        let vartype = asked.unwrap_or(if has_bits { Vartype::Binary } else { Vartype::Spin });
        let list = model.objective(vartype);
        let content = match format {
            ExportFormat::Coo => coo::write(&list),
            ExportFormat::Qubo => qubo::write(&list),
            ExportFormat::Csv => coo::write_csv(&list),
        };
        Self { content, vartype, constant: list.constant, note: note::write(&list) }
    }

    pub fn record(&self) -> JsonRecord {
        record! {"vartype": UnitKind::from(self.vartype).name(), "constant": self.constant, "content": self.content}
    }
}
