//! The types of unit.

use ebmc_core::graph::UnitKind;
use ebmc_core::limits::CLASSES;
use ebmc_core::wording::grouped;

use super::table::*;
use crate::check::diagnostics::Diagnostics;

type LowerUnitType = fn(&Arguments, &Diagnostics) -> Option<UnitKind>;

declare! {
    K: Always<usize> = ("k", takes::count(2), Required, "the number of classes");
}

#[rustfmt::skip]
pub static UNIT_TYPES: BuiltinTable<LowerUnitType> = table("Unit types", "a unit type", &[
    builtin("spin", |_, _| Some(UnitKind::Spin), "Takes the values -1 and +1.", &[], &["units x: spin[8, 8]"]),
    builtin("binary", |_, _| Some(UnitKind::Binary), "Takes the values 0 and 1.", &[], &["units h: hidden binary[16]"]),
    builtin("categorical", categorical, "Takes one of k classes, numbered from 0. It is one-hot encoded in the energy, so it has k biases and k rows of weights.", parameters![K], &["units site: categorical(21)[50]"]),
    builtin("permutation", |_, _| Some(UnitKind::Permutation(0)), "The layer's n units hold the numbers from 0 to n - 1, each once.", &[], &["units city: permutation[20]"]),
    builtin("gaussian", |_, _| Some(UnitKind::Gaussian), "Takes any real value, and adds x²/2 to the energy. Given the other units, it is normally distributed with its field as the mean and T as the variance.", &[], &["units v: gaussian[8, 8]"]),
]);

fn categorical(arguments: &Arguments, diagnostics: &Diagnostics) -> Option<UnitKind> {
    let classes = arguments.get(K);
    if classes > CLASSES {
        let message = format!("a unit has at most {} classes", grouped(CLASSES));
        return diagnostics.fail(Code::Limit, arguments.span_of(K), message, "use fewer, or a `gaussian` unit");
    }
    Some(UnitKind::Categorical(classes as u16))
}
