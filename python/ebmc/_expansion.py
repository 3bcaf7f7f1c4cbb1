"""dimod's expressions as polynomials of bits. Whole weights and the constant are multiplied out exactly."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

Number: TypeAlias = int | float | Fraction
# A product of bits, by their numbers. The empty product is the constant.
Product: TypeAlias = tuple[int, ...]
# A variable's value: the whole weight of each of its bits, and its lowest value as the constant.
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
    weights: dict[Product, Number] = field(default_factory=lambda: defaultdict(int))
    errors: dict[Product, float] = field(default_factory=lambda: defaultdict(float))
    """The most by which rounding may have moved each weight, before ebmc saw it."""
    magnitude: float = 0
    """No partial sum of the expression, as dimod evaluates it, is larger."""

    @classmethod
    def of(cls, expression: Any, variables: dict[Any, Variable], sign: int = 1) -> "Polynomial":
        polynomial = cls()
        polynomial.add(sign * expression.offset, (), 1)
        for name, weight in expression.iter_linear():
            for bits, step in variables[name].items():
                polynomial.add(sign * weight, bits, step)
        for first, second, weight in expression.iter_quadratic():
            for these, step in variables[first].items():
                for those, other in variables[second].items():
                    polynomial.add(sign * weight, tuple(sorted({*these, *those})), step * other)
        return polynomial

    def add(self, weight: float, bits: Product, factor: int) -> None:
        weight = float(weight)
        if not math.isfinite(weight):
            raise ValueError(f"the model holds {weight}, and its numbers must be finite")
        if weight.is_integer():
            self.weights[bits] += factor * int(weight)
        else:
            # Large parts of the constant may cancel.
            self.weights[bits] += factor * (weight if bits else Fraction(weight))
        self.magnitude += abs(factor * weight)
        if error := abs(factor) * rounding_error(weight):
            self.errors[bits] += error

    def terms(self) -> dict[Product, Number]:
        """Without the constant."""
        return {bits: weight for bits, weight in self.weights.items() if bits and weight}

    def constant(self) -> Number:
        return self.weights.get((), 0)

    def lowered(self, sign: int) -> "Polynomial":
        """The least that it may have been meant to be in each state, after it is multiplied by `sign`."""
        weights: dict[Product, Number] = {bits: sign * weight for bits, weight in self.weights.items()}
        for bits, error in self.errors.items():
            weights[bits] -= error if bits else Fraction(error)
        return Polynomial(weights)

    def range(self) -> tuple[Fraction, Fraction]:
        """Every value lies within it."""
        weights = self.terms().values()
        lowest = total([self.constant(), *(weight for weight in weights if weight < 0)])
        highest = total([self.constant(), *(weight for weight in weights if weight > 0)])
        return lowest, highest

    def at(self, state: list[int]) -> tuple[Fraction, float]:
        """Its value, and how far rounding may move that, here or in a sum of the terms in float64."""
        active = [bits for bits in self.weights if all(state[bit] for bit in bits)]
        error = math.fsum(self.errors.get(bits, 0) for bits in active)
        if self.errors:
            error += len(active) * math.ulp(sum(abs(float(self.weights[bits])) for bits in active if bits))
        return total(self.weights[bits] for bits in active), error

    def loses_digits(self) -> bool:
        """Whether float64 lacks one of its whole weights."""
        return any(isinstance(weight, int) and float(weight) != weight for weight in self.terms().values())
