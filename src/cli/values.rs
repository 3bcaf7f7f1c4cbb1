//! The names and help of the library's enums as values of flags. Listing them here keeps clap out of the library.

use clap::ValueEnum;
use clap::builder::PossibleValue;

use crate::data::{GraphFormat, Vartype};
use crate::engine::EngineKind;
use crate::report::ExportFormat;

macro_rules! value_enum {
    ($type:ty { $($variant:ident: $name:literal $(, $help:literal)?;)* }) => {
        impl ValueEnum for $type {
            fn value_variants<'a>() -> &'a [Self] {
                &[$(Self::$variant),*]
            }

            fn to_possible_value(&self) -> Option<PossibleValue> {
                Some(match self { $(Self::$variant => PossibleValue::new($name)$(.help($help))?),* })
            }
        }
    };
}

value_enum!(EngineKind {
    Dense: "dense";
    Sparse: "sparse";
});

value_enum!(Vartype {
    Spin: "spin", "-1 and +1";
    Binary: "binary", "0 and 1";
});

value_enum!(ExportFormat {
    Coo: "coo", "dimod's, for spins or bits";
    Qubo: "qubo", "qbsolv's, for bits";
    Csv: "csv", "A table of i, j and value";
});

value_enum!(GraphFormat {
    Gset: "gset", "Gset and Biq Mac graphs";
    Qubo: "qubo", "qbsolv's";
    Coo: "coo", "dimod's";
    Orlib: "orlib", "OR-Library's binary quadratic problems";
    Mtx: "mtx", "Matrix Market";
    Matrix: "matrix", "A whole square matrix Q, as a table or a .npy array, for the objective xᵀQx";
    Dimacs: "dimacs", "DIMACS graphs, such as .col and .clq files";
    Edgelist: "edgelist", "Lines of `i j` or `i j weight`, from node 0";
});
