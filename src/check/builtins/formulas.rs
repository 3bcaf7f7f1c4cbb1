//! The functions whose arguments may depend on the units.

use super::table::*;
use crate::check::formula::{Function, Reduction};
use crate::graph::formula::{Binary, Unary};

#[rustfmt::skip]
pub static FORMULA_FUNCTIONS: Table<Function> = {
    const X: &[Parameter] = &[parameter("x", Type::Formula, Required, "the number")];
    const ITEMS: &[Parameter] = &[parameter("items", Type::Items, Required, "such as `x`, `d[i, :]` or `x[i] for i in range(n)`")];
    const TWO: &[Parameter] = &[
        parameter("a", Type::Formula, Required, "one number or, without `b`, the items to choose among"),
        parameter("b", Type::Formula, OptionalPositional("none"), "the other number"),
    ];

    table("Functions of numbers and formulas", "a function", &[
        builtin("abs", Function::Unary(Unary::Abs), "The absolute value.", X),
        builtin("floor", Function::Unary(Unary::Floor), "The largest whole number that is not above x.", X),
        builtin("round", Function::Unary(Unary::Round), "The nearest whole number. Halves round away from zero.", X),
        builtin("sqrt", Function::Unary(Unary::Sqrt), "The square root.", X),
        builtin("ln", Function::Unary(Unary::Ln), "The natural logarithm.", X),
        builtin("exp", Function::Unary(Unary::Exp), "e to the power x.", X),
        builtin("sin", Function::Unary(Unary::Sin), "The sine of x, in radians.", X),
        builtin("cos", Function::Unary(Unary::Cos), "The cosine of x, in radians.", X),
        builtin("min", Function::Extreme(Binary::Min), "The smaller of two numbers, or the smallest of some items.", TWO),
        builtin("max", Function::Extreme(Binary::Max), "The larger of two numbers, or the largest of some items.", TWO),
        builtin("sum", Function::Reduce(Reduction::Sum), "The sum of the items.", ITEMS),
        builtin("mean", Function::Reduce(Reduction::Mean), "The mean of the items.", ITEMS),
        builtin("product", Function::Reduce(Reduction::Product), "The product of the items.", ITEMS),
        builtin("dot", Function::Dot, "The sum of a_i b_i.", &[
            parameter("a", Type::Items, Required, "the first factors"),
            parameter("b", Type::Items, Required, "as many second factors"),
        ]),
        builtin("range", Function::Range, "The whole numbers from `from` up to `to`, which is left out. `range(n)` is `range(0, n)`.", &[
            parameter("from", Type::Number, Required, "the first number or, alone, the end"),
            parameter("to", Type::Number, OptionalPositional("none"), "the end"),
            parameter("step", Type::Number, OptionalPositional("1"), "the difference between one number and the next; it needs `to`"),
        ]),
        builtin("unsatisfied", Function::Unsatisfied, "The total weight of the soft clauses that the units break. Variable k is unit k - 1. Hard clauses become constraints.", &[
            parameter("clauses", Type::Clauses, Required, "what `clauses` has read"),
            parameter("layer", Type::Layer, Required, "a spin or a bit for each variable"),
        ]),
    ])
};
