"""dimod's constrained quadratic models as specs over bits."""

import math
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._data import Graph

# The widest range of an integer variable. Products of two then stay exact in float64.
MAX_RANGE = 2**26

# The weight of each product of bits. The empty product is the constant.
Polynomial = dict[tuple[int, ...], float]

LINEAR = "sum(linear[k, 1] * x[linear[k, 0]] for k in range(a, b))"
QUADRATIC = "sum(products[k, 2] * x[products[k, 0]] * x[products[k, 1]] for k in range(c, d))"

# Each row of a table is a constraint: the ranges of its terms in `linear` and `products`, and its right side.
STATEMENTS = {
    "at_most": "constraint inequality = {left} <= bound for a, b, c, d, bound in at_most",
    "equal": "constraint equality = {left} == bound for a, b, c, d, bound in equal",
}
PENALTIES = {
    "soft_at_most": "max({left} - bound, 0)",
    "soft_equal": "abs({left} - bound)",
}


def may_hold(table: str, terms: Polynomial, bound: float) -> bool:
    lowest, highest = (sum(extreme(weight, 0) for weight in terms.values()) for extreme in (min, max))
    return lowest <= bound and (table == "at_most" or bound <= highest)


def tolerance(right_side: float) -> float:
    """Half of what dimod allows, so that rounding cannot make the two disagree."""
    return (1e-8 + 1e-6 * abs(right_side)) / 2


class Encoding:
    """Each variable is its lowest value plus a weighted sum of its own bits."""

    def __init__(self, cqm: Any, is_unique: bool) -> None:
        """With `is_unique`, constraints leave each value of an integer only one state of its bits."""
        self.cqm, self.bits = cqm, 0
        self.rules: list[Polynomial] = []
        self.variables: dict[Any, Polynomial] = {}
        for name in cqm.variables:
            lowest, steps = self.steps_of(name)
            self.variables[name] = {(): lowest} | {(self.bits + bit,): step for bit, step in enumerate(steps)}
            if is_unique and len(steps) > 1 and (overlap := sum(steps[:-1]) + 1 - steps[-1]):
                # The last bit is on only for a value that the others cannot reach.
                weights = [*(-step for step in steps[:-1]), overlap]
                self.rules.append({(self.bits + bit,): weight for bit, weight in enumerate(weights)})
            self.bits += len(steps)

    def steps_of(self, name: Any) -> tuple[int, list[int]]:
        vartype = self.cqm.vartype(name).name
        if vartype == "SPIN":
            return -1, [2]
        if vartype == "REAL":
            raise ValueError(f"the variable {name!r} is real; ebmc takes binary, spin and integer variables")
        lowest, highest = math.ceil(self.cqm.lower_bound(name)), math.floor(self.cqm.upper_bound(name))
        if (span := highest - lowest) > MAX_RANGE:
            raise ValueError(f"the integer {name!r} has {span + 1:,} values; bound it to at most {MAX_RANGE:,}")
        # Powers of two, and then what is left, reach every value and none beyond.
        powers = [2**power for power in range(span.bit_length() - 1)]
        return lowest, [*powers, span - sum(powers)] if span else []

    def expanded(self, expression: Any, sign: int = 1) -> Polynomial:
        terms: Polynomial = defaultdict(float, {(): sign * expression.offset})
        for name, weight in expression.iter_linear():
            for bits, step in self.variables[name].items():
                terms[bits] += sign * weight * step
        for first, second, weight in expression.iter_quadratic():
            for these, step in self.variables[first].items():
                for those, other in self.variables[second].items():
                    terms[tuple(sorted({*these, *those}))] += sign * weight * step * other
        return {bits: weight for bits, weight in terms.items() if weight or not bits}

    def model(self) -> tuple[str, dict[str, Any]]:
        """A spec without a step, and its data."""
        tables: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        # A table cannot be empty.
        linear, products = tables["linear"], tables["products"]
        linear.append((0, 0))
        products.append((0, 0, 0))

        def add(table: str, terms: Polynomial, bound: float, *more: float) -> None:
            a, c = len(linear), len(products)
            for bits, weight in terms.items():
                (linear if len(bits) == 1 else products).append((*bits, weight))
            tables[table].append((a, len(linear), c, len(products), bound, *more))

        def add_hard(table: str, terms: Polynomial, bound: float, slack: float) -> None:
            if not all(float(number).is_integer() for number in (bound, *terms.values())):
                signs = [1] if table == "at_most" else [1, -1]
                sides = [
                    ("at_most", {bits: sign * weight for bits, weight in terms.items()}, sign * bound + slack)
                    for sign in signs
                ]
            else:
                sides = [(table, terms, bound)]
            # One that can never hold would be an error in the spec. dimod marks the result as infeasible.
            for side in sides:
                if may_hold(*side):
                    add(*side)

        for rule in self.rules:
            add("at_most", rule, 0)
        for constraint in self.cqm.constraints.values():
            lhs, sign = constraint.lhs, -1 if constraint.sense.value == ">=" else 1
            terms, is_equation = self.expanded(lhs, sign), constraint.sense.value == "=="
            table, bound = "equal" if is_equation else "at_most", sign * constraint.rhs - terms.pop(())
            if terms and lhs.is_soft():
                add(f"soft_{table}", terms, bound, lhs.weight(), 1 + (lhs.penalty() == "quadratic"))
            elif terms:
                add_hard(table, terms, bound, tolerance(constraint.rhs))
        objective = self.expanded(self.cqm.objective)
        energy = ["quadratic(links)", repr(float(objective.pop(())))]
        left = f"{LINEAR} + {QUADRATIC}"
        for table in sorted(PENALTIES.keys() & tables.keys()):
            penalty = PENALTIES[table].format(left=left)
            energy.append(f"sum(weight * {penalty} ^ power for a, b, c, d, bound, weight, power in {table})")
        lines = [f"units x: binary[{self.bits}]", "connect links = edges(x, problem)", f"energy = {' + '.join(energy)}"]
        lines += [STATEMENTS[table].format(left=left) for table in sorted(STATEMENTS.keys() & tables.keys())]
        i, j = ([bits[end] for bits in objective] for end in (0, -1))
        data = {"problem": Graph(self.bits, i, j, list(objective.values()))}
        return "".join(f"{line}\n" for line in lines), data | tables if len(tables) > 2 else data

    def decoded(self, states: NDArray[Any]) -> tuple[NDArray[np.int64], list[Any]]:
        values = np.zeros((len(states), len(self.variables)), np.int64)
        for column, terms in zip(values.T, self.variables.values(), strict=True):
            for bits, step in terms.items():
                column += int(step) * states[:, bits].prod(axis=1, dtype=np.int64)
        return values, list(self.variables)
