//! The library's enums as values of flags, with their help. Listing them here keeps clap out of the library.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use ebmc_core::data::{GraphFormat, Vartype};
use ebmc_engine::EngineKind;

use crate::report::ExportFormat;

/// Each option is a value and its help, which may be empty.
fn one_of<T: Copy + Send + Sync>(
    name_of: fn(T) -> &'static str,
    options: &'static [(T, &str)],
) -> impl TypedValueParser<Value = T> {
    let names = options.iter().map(|&(value, help)| match help {
        "" => PossibleValue::new(name_of(value)),
        help => PossibleValue::new(name_of(value)).help(help),
    });
    PossibleValuesParser::new(names).map(move |given| {
        let option = options.iter().find(|&&(value, _)| name_of(value).eq_ignore_ascii_case(&given));
        option.expect("clap has checked the name").0
    })
}

pub fn engine_kind() -> impl TypedValueParser<Value = EngineKind> {
    one_of(EngineKind::name, &[(EngineKind::Dense, ""), (EngineKind::Sparse, "")])
}

pub fn vartype() -> impl TypedValueParser<Value = Vartype> {
    let name_of = |vartype| match vartype {
        Vartype::Spin => "spin",
        Vartype::Binary => "binary",
    };
    one_of(name_of, &[(Vartype::Spin, "-1 and +1"), (Vartype::Binary, "0 and 1")])
}

pub fn export_format() -> impl TypedValueParser<Value = ExportFormat> {
    let options = &[
        (ExportFormat::Coo, "dimod's, for spins or bits"),
        (ExportFormat::Qubo, "qbsolv's, for bits"),
        (ExportFormat::Csv, "A table of i, j and value"),
    ];
    one_of(ExportFormat::name, options)
}

pub fn graph_format() -> impl TypedValueParser<Value = GraphFormat> {
    let options = &[
        (GraphFormat::Gset, "Gset and Biq Mac graphs"),
        (GraphFormat::Qubo, "qbsolv's"),
        (GraphFormat::Coo, "dimod's"),
        (GraphFormat::Orlib, "OR-Library's binary quadratic problems"),
        (GraphFormat::Mtx, "Matrix Market"),
        (GraphFormat::Matrix, "A whole square matrix Q, as a table or a .npy array, for the objective xᵀQx"),
        (GraphFormat::Dimacs, "DIMACS graphs, such as .col and .clq files"),
        (GraphFormat::Edgelist, "Lines of `i j` or `i j weight`, from node 0"),
    ];
    one_of(GraphFormat::name, options)
}
