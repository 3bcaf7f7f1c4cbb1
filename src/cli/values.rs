//! The names and help of the library's enums as values of flags. Listing them here keeps clap out of the library.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use ebmc_core::data::{GraphFormat, Vartype};
use ebmc_engine::EngineKind;

use crate::report::ExportFormat;

/// Each option is a value, its name and its help, which may be empty.
fn one_of<T: Copy + Send + Sync>(options: &'static [(T, &str, &str)]) -> impl TypedValueParser<Value = T> {
    let names = options.iter().map(|&(_, name, help)| match help {
        "" => PossibleValue::new(name),
        help => PossibleValue::new(name).help(help),
    });
    PossibleValuesParser::new(names).map(|given| {
        let option = options.iter().find(|(_, name, _)| name.eq_ignore_ascii_case(&given));
        option.expect("clap has checked the name").0
    })
}

pub fn engine_kind() -> impl TypedValueParser<Value = EngineKind> {
    one_of(&[(EngineKind::Dense, "dense", ""), (EngineKind::Sparse, "sparse", "")])
}

pub fn vartype() -> impl TypedValueParser<Value = Vartype> {
    one_of(&[(Vartype::Spin, "spin", "-1 and +1"), (Vartype::Binary, "binary", "0 and 1")])
}

pub fn export_format() -> impl TypedValueParser<Value = ExportFormat> {
    one_of(&[
        (ExportFormat::Coo, "coo", "dimod's, for spins or bits"),
        (ExportFormat::Qubo, "qubo", "qbsolv's, for bits"),
        (ExportFormat::Csv, "csv", "A table of i, j and value"),
    ])
}

pub fn graph_format() -> impl TypedValueParser<Value = GraphFormat> {
    one_of(&[
        (GraphFormat::Gset, "gset", "Gset and Biq Mac graphs"),
        (GraphFormat::Qubo, "qubo", "qbsolv's"),
        (GraphFormat::Coo, "coo", "dimod's"),
        (GraphFormat::Orlib, "orlib", "OR-Library's binary quadratic problems"),
        (GraphFormat::Mtx, "mtx", "Matrix Market"),
        (GraphFormat::Matrix, "matrix", "A whole square matrix Q, as a table or a .npy array, for the objective xᵀQx"),
        (GraphFormat::Dimacs, "dimacs", "DIMACS graphs, such as .col and .clq files"),
        (GraphFormat::Edgelist, "edgelist", "Lines of `i j` or `i j weight`, from node 0"),
    ])
}
