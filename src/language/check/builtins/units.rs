//! The types of unit.

use ebmc_core::graph::UnitKind;
use ebmc_core::limits::CLASSES;
use ebmc_core::wording::grouped;

use super::table::*;
use crate::check::diagnostics::Diagnostics;

type LowerUnitType = fn(&Arguments, &Diagnostics) -> Option<UnitType>;

#[derive(Clone, Copy)]
pub struct UnitType {
    pub kind: UnitKind,
    pub has_learned_variance: bool,
}

const IS_LEARNED: Choices<bool> = &[("learned", true)];

declare! {
    K: Always<usize> = ("k", takes::count(2), Required, "the number of classes");
    VARIANCE: Maybe<bool> = ("variance", takes::choice(&IS_LEARNED), Optional("1"), "`learned` gives each unit [a variance of its own](specs.md#gaussian-units)");
}

#[rustfmt::skip]
pub static UNIT_TYPES: BuiltinTable<LowerUnitType> = table("Unit types", "a unit type", &[
    builtin("spin", |_, _| plain(UnitKind::Spin), "Takes the values -1 and +1.", &[], &["units x: spin[8, 8]"]),
    builtin("binary", |_, _| plain(UnitKind::Binary), "Takes the values 0 and 1.", &[], &["units h: hidden binary[16]"]),
    builtin("categorical", categorical, "Takes one of k classes, numbered from 0. It is one-hot encoded in the energy, so it has k biases and k rows of weights.", parameters![K], &["units site: categorical(21)[50]"]),
    builtin("permutation", |_, _| plain(UnitKind::Permutation(0)), "The layer's n units hold the numbers from 0 to n - 1, each once.", &[], &["units city: permutation[20]"]),
    builtin("gaussian", gaussian, "Takes any real value, and adds x²/2 to the energy. Given the other units, it is normally distributed with its field as the mean and T as the variance.", parameters![VARIANCE], &["units v: gaussian[8, 8]"]),
]);

fn plain(kind: UnitKind) -> Option<UnitType> {
    Some(UnitType { kind, has_learned_variance: false })
}

fn gaussian(arguments: &Arguments, _: &Diagnostics) -> Option<UnitType> {
    Some(UnitType { kind: UnitKind::Gaussian, has_learned_variance: arguments.has(VARIANCE) })
}

fn categorical(arguments: &Arguments, diagnostics: &Diagnostics) -> Option<UnitType> {
    let classes = arguments.get(K);
    if classes > CLASSES {
        let message = format!("a unit has at most {} classes", grouped(CLASSES));
        return diagnostics.fail(Code::Limit, arguments.span_of(K), message, "use fewer, or a `gaussian` unit");
    }
    plain(UnitKind::Categorical(classes as u16))
}
