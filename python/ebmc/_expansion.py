"""dimod's expressions as polynomials of units that count from 0. Whole weights and the constant are exact."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

Number: TypeAlias = int | float | Fraction
# A product of units, by their numbers. The empty product is the constant.
Product: TypeAlias = tuple[int, ...]
# A variable's value: the whole weight of each of its units, and its lowest value as the constant.
Variable: TypeAlias = dict[Product, int]


def rounding_error(number: float) -> float:
    """How far a number may be from the one that was meant. 3 and 0.25 are exact, but 0.1 and 0.1 + 0.2 are not."""
    if number.is_integer() or Decimal(repr(number)) == Decimal(number):
        return 0
    return 2 * math.ulp(number)


def total(numbers: Iterable[Number]) -> Fraction:
    """The sum, in which the floats are rounded once and the rest not at all."""
    numbers = list(numbers)
    floats = math.fsum(number for number in numbers if isinstance(number, float))
    return Fraction(floats) + sum(number for number in numbers if not isinstance(number, float))


@dataclass
class Polynomial:
    spans: dict[int, int]
    """The highest value of each unit that is an integer. The others are bits."""
    weights: dict[Product, Number] = field(default_factory=lambda: defaultdict(int))
    errors: dict[Product, float] = field(default_factory=lambda: defaultdict(float))
    """The most by which rounding may have moved each weight, before ebmc saw it."""
    magnitude: float = 0
    """No partial sum of the expression, as dimod evaluates it, is larger."""

    @classmethod
    def of(cls, expression: Any, variables: dict[Any, Variable], spans: dict[int, int], sign: int = 1) -> "Polynomial":
        polynomial = cls(spans)
        polynomial.add(sign * expression.offset, (), 1)
        for name, weight in expression.iter_linear():
            for product, step in variables[name].items():
                polynomial.add(sign * weight, product, step)
        for first, second, weight in expression.iter_quadratic():
            for these, step in variables[first].items():
                for those, other in variables[second].items():
                    # A bit is its own square.
                    product = these if these == those and not spans.keys() & these else tuple(sorted(these + those))
                    polynomial.add(sign * weight, product, step * other)
        return polynomial

    def reach(self, product: Product) -> int:
        return math.prod(self.spans.get(unit, 1) for unit in product)

    def add(self, weight: float, product: Product, factor: int) -> None:
        weight = float(weight)
        if not math.isfinite(weight):
            raise ValueError(f"the model holds {weight}, and its numbers must be finite")
        if weight.is_integer():
            self.weights[product] += factor * int(weight)
        else:
            # Large parts of the constant may cancel.
            self.weights[product] += factor * (weight if product else Fraction(weight))
        self.magnitude += abs(factor * weight) * self.reach(product)
        if error := abs(factor) * rounding_error(weight):
            self.errors[product] += error

    def terms(self) -> dict[Product, Number]:
        """Without the constant."""
        return {product: weight for product, weight in self.weights.items() if product and weight}

    def constant(self) -> Number:
        return self.weights.get((), 0)

    def lowered(self, sign: int) -> "Polynomial":
        """The least that it may have been meant to be in each state, after it is multiplied by `sign`."""
        weights: dict[Product, Number] = {product: sign * weight for product, weight in self.weights.items()}
        for product, error in self.errors.items():
            weights[product] -= error if product else Fraction(error)
        return Polynomial(self.spans, weights)

    def range(self) -> tuple[Fraction, Fraction]:
        """Every value lies within it."""
        weights = [weight * self.reach(product) for product, weight in self.terms().items()]
        lowest = total([self.constant(), *(weight for weight in weights if weight < 0)])
        highest = total([self.constant(), *(weight for weight in weights if weight > 0)])
        return lowest, highest

    def at(self, state: list[int]) -> tuple[Fraction, float]:
        """Its value, and how far rounding may move that, here or in a sum of the terms in float64."""
        values = {product: math.prod(state[unit] for unit in product) for product in self.weights}
        terms = {product: self.weights[product] * value for product, value in values.items() if value}
        error = math.fsum(self.errors.get(product, 0) * values[product] for product in terms)
        if self.errors:
            error += len(terms) * math.ulp(sum(abs(float(term)) for product, term in terms.items() if product))
        return total(terms.values()), error

    def loses_digits(self) -> bool:
        """Whether float64 lacks one of its whole weights."""
        return any(isinstance(weight, int) and float(weight) != weight for weight in self.terms().values())
