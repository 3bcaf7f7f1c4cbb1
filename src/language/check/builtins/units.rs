//! The types of unit.

use ebmc_core::graph::UnitKind;
use ebmc_core::limits::{CLASSES, INTEGER_VALUE, REAL_VALUE};
use ebmc_core::wording::{grouped, number};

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
    LOWEST: Always<f64> = ("low", takes::FINITE, Required, "the lowest value, a whole number within ±10⁹");
    HIGHEST: Always<f64> = ("high", takes::FINITE, Required, "the highest value, likewise");
    LOW: Maybe<f64> = ("low", takes::FINITE, OptionalPositional("none"), "the lower end");
    HIGH: Maybe<f64> = ("high", takes::FINITE, OptionalPositional("none"), "the upper end");
    VARIANCE: Maybe<bool> = ("variance", takes::choice(&IS_LEARNED), Optional("1"), "`learned` gives each unit [a variance of its own](specs.md#gaussian-units)");
}

#[rustfmt::skip]
pub static UNIT_TYPES: BuiltinTable<LowerUnitType> = table("Unit types", "a unit type", &[
    builtin("spin", |_, _| plain(UnitKind::Spin), "Takes the values -1 and +1.", &[], &["units x: spin[8, 8]"]),
    builtin("binary", |_, _| plain(UnitKind::Binary), "Takes the values 0 and 1.", &[], &["units h: hidden binary[16]"]),
    builtin("categorical", categorical, "Takes one of k classes, numbered from 0. It is one-hot encoded in the energy, so it has k biases and k rows of weights.", parameters![K], &["units site: categorical(21)[50]"]),
    builtin("permutation", |_, _| plain(UnitKind::Permutation(0)), "The layer's n units hold the numbers from 0 to n - 1, each once.", &[], &["units city: permutation[20]"]),
    builtin("integer", integer, "Takes the whole numbers from `low` to `high`, both included. With over 10,000 values it is [wide](specs.md#integers-real-units-and-angles), and fewer rules take it.", parameters![LOWEST, HIGHEST], &["units s: integer(-1, 1)[8, 8]"]),
    builtin("real", real, "Takes the real numbers between two ends, of which either may be left out. It adds nothing to the energy.", parameters![LOW, HIGH], &["units x: real(0, 1)[3]"]),
    builtin("angle", |_, _| plain(UnitKind::Angle), "Takes the angles from 0 to 2π, around the circle.", &[], &["units theta: angle[8, 8]"]),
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
        return diagnostics.fail(Code::Limit, arguments.span_of(K), message, "use fewer, or an `integer` unit");
    }
    plain(UnitKind::Categorical(classes as u16))
}

fn integer(arguments: &Arguments, diagnostics: &Diagnostics) -> Option<UnitType> {
    let ends =
        [(arguments.get(LOWEST), arguments.span_of(LOWEST)), (arguments.get(HIGHEST), arguments.span_of(HIGHEST))];
    for (end, span) in ends {
        if end.fract() != 0.0 {
            let message = format!("an integer's ends are whole numbers, and this is {}", number(end));
            return diagnostics.fail(Code::Range, span, message, "use `round`, or a `real` unit");
        } else if end.abs() > INTEGER_VALUE {
            let message = format!("an integer lies within ±{}, and this is {}", grouped(INTEGER_VALUE), number(end));
            return diagnostics.fail(Code::Limit, span, message, "count in larger steps, or use a `real` unit");
        }
    }
    let ends = ends.map(|(end, _)| end);
    check_range(ends, true, arguments, diagnostics)?;
    plain(UnitKind::Integer(ends.map(|end| end as i32)))
}

fn real(arguments: &Arguments, diagnostics: &Diagnostics) -> Option<UnitType> {
    let ends =
        [arguments.optional(LOW).unwrap_or(f64::NEG_INFINITY), arguments.optional(HIGH).unwrap_or(f64::INFINITY)];
    if ends.iter().any(|end| end.is_finite() && end.abs() >= REAL_VALUE) {
        let message = format!("a real unit's ends lie within ±{REAL_VALUE:e}");
        return diagnostics.fail(Code::Limit, arguments.span, message, "leave the end out, or scale the unit");
    }
    check_range(ends, false, arguments, diagnostics)?;
    plain(UnitKind::Real(ends.map(|end| end as f32)))
}

fn check_range([low, high]: [f64; 2], is_whole: bool, arguments: &Arguments, diagnostics: &Diagnostics) -> Option<()> {
    /// A real unit has seven digits, of which at least three must be left to vary.
    const MIN_RELATIVE_WIDTH: f64 = 1e-4;
    const MIN_WIDTH: f64 = 1e-20;
    let size = low.abs().min(high.abs());
    let (fault, help) = if low > high {
        ("is empty", "write the lower end first")
    } else if low == high {
        ("has only one value", "a `param` or a `clamp` holds a value fixed")
    } else if !is_whole && high - low < MIN_WIDTH.max(MIN_RELATIVE_WIDTH * size) {
        (
            "is too narrow for a real unit, which has seven digits",
            "let the unit be the distance from one end, scaled up",
        )
    } else {
        return Some(());
    };
    diagnostics.fail(Code::Range, arguments.span, format!("the range from {low} to {high} {fault}"), help)
}
