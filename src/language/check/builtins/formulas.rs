//! The functions whose arguments may depend on the units.

use ebmc_core::graph::formula::{Binary, Unary};

use super::table::*;

#[derive(Clone, Copy, PartialEq)]
pub enum Function {
    Unary(Unary),
    /// `min` or `max`, of two numbers or of many.
    Extreme(Binary),
    Reduce(Reduction),
    Dot,
    AllDifferent,
    Range,
    Unsatisfied,
    LogPotential,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Reduction {
    Sum,
    Mean,
    Product,
}

#[rustfmt::skip]
pub static FORMULA_FUNCTIONS: BuiltinTable<Function> = {
    const X: &[Parameter] = &[parameter("x", Type::Formula, Required, "the number")];
    const ITEMS: &[Parameter] = &[parameter("items", Type::Items, Required, "such as `x`, `d[i, :]` or `x[i] for i in range(n)`")];
    const TWO: &[Parameter] = &[
        parameter("a", Type::Formula, Required, "one number or, without `b`, the items to choose among"),
        parameter("b", Type::Formula, OptionalPositional("none"), "the other number"),
    ];

    table("Functions of numbers and formulas", "a function", &[
        builtin("abs", Function::Unary(Unary::Abs), "The absolute value.", X, &[SPINS, "measure order = abs(mean(x))"]),
        builtin("floor", Function::Unary(Unary::Floor), "The largest whole number that is not above x.", X, &[BITS, "constraint half = sum(x) == floor(size(x) / 2)"]),
        builtin("round", Function::Unary(Unary::Round), "The nearest whole number. Halves round away from zero.", X, &["param patterns = round(0.138 * 1000)"]),
        builtin("sqrt", Function::Unary(Unary::Sqrt), "The square root.", X, &[NETWORK, "energy = -coupling(w, weights = normal(0, 1 / sqrt(size(x))))"]),
        builtin("ln", Function::Unary(Unary::Ln), "The natural logarithm.", X, &["param critical = 2 / ln(1 + sqrt(2))"]),
        builtin("exp", Function::Unary(Unary::Exp), "e to the power x.", X, &[SPINS, "energy = -exp(mean(x))"]),
        builtin("sin", Function::Unary(Unary::Sin), "The sine of x, in radians.", X, &[BITS, "energy = sum(sin(i + 1) * x[i] for i in range(6))"]),
        builtin("cos", Function::Unary(Unary::Cos), "The cosine of x, in radians.", X, &["units clock: categorical(6)[8]", "energy = -sum(cos(pi / 3 * (clock[i] - clock[i + 1])) for i in range(7))"]),
        builtin("min", Function::Extreme(Binary::Min), "The smaller of two numbers, or the smallest of some items.", TWO, &[SPINS, "measure lowest = min(sum(x[i, :]) for i in range(4))"]),
        builtin("max", Function::Extreme(Binary::Max), "The larger of two numbers, or the largest of some items.", TWO, &[BITS, "energy = max(sum(x) - 3, 0)"]),
        builtin("sum", Function::Reduce(Reduction::Sum), "The sum of the items.", ITEMS, &[BITS, "energy = -sum(x[i] * x[i + 1] for i in range(5))"]),
        builtin("mean", Function::Reduce(Reduction::Mean), "The mean of the items.", ITEMS, &[SPINS, "measure m = mean(x)"]),
        builtin("product", Function::Reduce(Reduction::Product), "The product of the items.", ITEMS, &[SPINS, "energy = -sum(product(x[i, :]) for i in range(4))"]),
        builtin("dot", Function::Dot, "The sum of a_i b_i.", &[
            parameter("a", Type::Items, Required, "the first factors"),
            parameter("b", Type::Items, Required, "as many second factors"),
        ], &[BITS, "constraint fits = dot([4, 3, 5, 1, 7, 2], x) <= 12"]),
        builtin("all_different", Function::AllDifferent, "1 if no two of the items are equal, and otherwise 0.", ITEMS, &["units x: categorical(4)[4, 4]", "constraint rows = all_different(x[i, :]) for i in range(4)"]),
        builtin("range", Function::Range, "The whole numbers from `from` up to `to`, which is left out. `range(n)` is `range(0, n)`.", &[
            parameter("from", Type::Number, Required, "the first number or, alone, the end"),
            parameter("to", Type::Number, OptionalPositional("none"), "the end"),
            parameter("step", Type::Number, OptionalPositional("1"), "the difference between one number and the next; it needs `to`"),
        ], &[BITS, "measure even = sum(x[i] for i in range(0, 6, 2))"]),
        builtin("unsatisfied", Function::Unsatisfied, "The total weight of the soft clauses that the units break. Variable k is unit k - 1. Hard clauses become constraints.", &[
            parameter("clauses", Type::Clauses, Required, "what `clauses` has read"),
            parameter("layer", Type::Layer, Required, "a spin or a bit for each variable"),
        ], &["data f = clauses(\"problem.cnf\")\nunits x: binary[size(f)]", "energy = unsatisfied(f, x)"]),
        builtin("log_potential", Function::LogPotential, "The sum of the natural logarithms of a factor graph's tables. Variable k is unit k. An entry of 0, a class that a variable lacks and anything against the evidence are infeasible.", &[
            parameter("factors", Type::Factors, Required, "what `factors` has read"),
            parameter("layer", Type::Layer, Required, "a categorical unit or a bit for each variable"),
        ], &["data f = factors(\"network.uai\")\nunits x: categorical(classes(f))[size(f)]", "energy = -log_potential(f, x)"]),
    ])
};
