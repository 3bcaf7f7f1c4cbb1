//! Pieces of MathML, which know when they need brackets.

use ebmc_core::wording::significant;
use maud::{Markup, html};

#[rustfmt::skip]
const GREEK: [(&str, &str); 18] = [
    ("alpha", "α"), ("beta", "β"), ("gamma", "γ"), ("delta", "δ"), ("epsilon", "ε"), ("eta", "η"), ("theta", "θ"),
    ("kappa", "κ"), ("lambda", "λ"), ("mu", "μ"), ("nu", "ν"), ("xi", "ξ"), ("pi", "π"), ("rho", "ρ"), ("sigma", "σ"),
    ("tau", "τ"), ("phi", "φ"), ("omega", "ω"),
];

/// Loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Precedence {
    Or,
    And,
    Comparison,
    Sum,
    Negation,
    /// It ends in a Σ or the like, which takes in every factor after it.
    Reduction,
    Product,
    Power,
    Atom,
}

#[derive(Clone)]
pub struct Math {
    pub markup: Markup,
    pub precedence: Precedence,
    begins_with_digit: bool,
}

impl Math {
    pub fn new(precedence: Precedence, markup: Markup) -> Self {
        Self { markup: html! { mrow { (markup) } }, precedence, begins_with_digit: false }
    }

    /// The name of a Greek letter stands for that letter.
    pub fn name(name: &str) -> Self {
        let name = GREEK.iter().find(|(spelled, _)| *spelled == name).map_or(name, |(_, letter)| letter);
        Self { markup: html! { mi { (name) } }, precedence: Precedence::Atom, begins_with_digit: false }
    }

    pub fn number(value: f64) -> Self {
        let digits = if value.is_infinite() { "∞".into() } else { significant(value.abs(), 15) };
        let plain = |digits: &str| Self {
            markup: html! { mn { (digits.replace('-', "−")) } },
            precedence: Precedence::Atom,
            begins_with_digit: true,
        };
        let size = match digits.split_once('e') {
            Some(("1", exponent)) => plain("10").raised(plain(exponent)),
            Some((mantissa, exponent)) => plain(mantissa).times(plain("10").raised(plain(exponent))),
            None => plain(&digits),
        };
        if value < 0.0 { size.negated() } else { size }
    }

    /// In round brackets, unless it binds at least this tightly.
    pub fn at_least(self, precedence: Precedence) -> Self {
        if self.precedence >= precedence { self } else { self.fenced("(", ")") }
    }

    pub fn fenced(self, opener: &str, closer: &str) -> Self {
        // A bracket that may stretch is drawn wide, even around a single line.
        let is_tall = ["<munderover", "<mfrac"].iter().any(|tag| self.markup.0.contains(tag));
        Self::new(
            Precedence::Atom,
            html! { mo stretchy=(is_tall) { (opener) } (self.markup) mo stretchy=(is_tall) { (closer) } },
        )
    }

    pub fn negated(self) -> Self {
        Self::new(Precedence::Negation, html! { mo { "−" } (self.at_least(Precedence::Reduction).markup) })
    }

    pub fn subscripted(self, subscript: Self) -> Self {
        Self::new(Precedence::Atom, html! { msub { (self.markup) (subscript.markup) } })
    }

    pub fn applied_to(self, arguments: Self) -> Self {
        Self::new(Precedence::Atom, html! { (self.markup) (arguments.fenced("(", ")").markup) })
    }

    pub fn raised(self, exponent: Self) -> Self {
        let base = self.at_least(Precedence::Atom);
        Self { markup: html! { msup { (base.markup) (exponent.markup) } }, precedence: Precedence::Power, ..base }
    }

    pub fn over(self, divisor: Self) -> Self {
        let markup = html! { mfrac { (self.markup) (divisor.markup) } };
        Self { markup, precedence: Precedence::Power, begins_with_digit: true }
    }

    /// The factors stand side by side, with a dot only before a digit.
    pub fn times(self, factor: Self) -> Self {
        let left = self.at_least(Precedence::Product);
        let right = factor.at_least(Precedence::Reduction);
        let sign = if right.begins_with_digit {
            html! { mo { "⋅" } }
        } else {
            html! { mspace width="0.2em" {} }
        };
        let precedence =
            if right.precedence == Precedence::Reduction { Precedence::Reduction } else { Precedence::Product };
        Self { markup: html! { mrow { (left.markup) (sign) (right.markup) } }, precedence, ..left }
    }

    /// The operands must have their brackets already.
    pub fn joined(precedence: Precedence, first: Self, rest: impl IntoIterator<Item = (&'static str, Self)>) -> Self {
        let markup =
            html! { mrow { (first.markup) @for (sign, operand) in rest { (operator(sign)) (operand.markup) } } };
        Self { markup, precedence, ..first }
    }

    pub fn listed(items: impl IntoIterator<Item = Self>) -> Self {
        Self::new(
            Precedence::Or,
            html! { @for (index, item) in items.into_iter().enumerate() { @if index > 0 { mo { "," } } (item.markup) } },
        )
    }

    /// A Σ or the like, with the lines under it and any limit above it.
    pub fn reduction(symbol: &str, under: Vec<Self>, over: Option<Self>, body: Self) -> Self {
        let under = html! { mtable { @for line in under { mtr { mtd { (line.markup) } } } } };
        let markup = html! {
            munderover { mo movablelimits="false" { (symbol) } (under) mrow { @if let Some(over) = over { (over.markup) } } }
            (body.at_least(Precedence::Reduction).markup)
        };
        Self::new(Precedence::Reduction, markup)
    }
}

/// A word needs the space around it that a sign has by default.
pub fn operator(sign: &str) -> Markup {
    let space = if sign.is_ascii() && sign.len() > 1 { Some("0.25em") } else { None };
    html! { mo form="infix" lspace=[space] rspace=[space] { (sign) } }
}
