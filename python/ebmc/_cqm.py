"""dimod's constrained quadratic models as specs."""

import math
import reprlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._data import Graph
from ._expansion import Number, Polynomial, Product, Variable

# The widest range of an integer variable. Products of two then stay exact in float64.
MAX_RANGE = 2**26

# Up to this range, an integer variable is one integer unit. A wider one is several bits, which every method of
# `minimize` can search, where a wide unit would have only one.
MAX_UNIT_RANGE = 9999

# Up to here, float64 holds every whole number.
MAX_WHOLE = 2**53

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


@dataclass
class Constraint:
    """Its polynomial is to be 0 or, unless it is an equation, below 0."""

    polynomial: Polynomial
    is_equation: bool
    penalty: tuple[float, int] | None = None
    """The weight and the power, if it is soft."""

    @classmethod
    def of(cls, comparison: Any, variables: dict[Any, Variable], spans: dict[int, int]) -> "Constraint":
        lhs, sense = comparison.lhs, comparison.sense.value
        sign = -1 if sense == ">=" else 1
        polynomial = Polynomial.of(lhs, variables, spans, sign)
        polynomial.add(-sign * comparison.rhs, (), 1)
        penalty = (lhs.weight(), 2 if lhs.penalty() == "quadratic" else 1) if lhs.is_soft() else None
        return cls(polynomial, sense == "==", penalty)

    def widened(self) -> list["Constraint"]:
        """The same, with room for what rounding may have done to its numbers."""
        if not self.polynomial.errors:
            return [self]
        return [Constraint(self.polynomial.lowered(sign), False) for sign in ([1, -1] if self.is_equation else [1])]

    def may_hold(self) -> bool:
        lowest, highest = self.polynomial.range()
        return lowest <= 0 and (not self.is_equation or highest >= 0)

    def excess(self, state: list[int]) -> float:
        """By how much the state breaks it. It is 0 if rounding can account for that."""
        value, error = self.polynomial.at(state)
        excess = -value if self.is_equation and value < 0 else value
        return float(excess) if excess > error else 0


def powers_up_to(span: int) -> list[int]:
    """Powers of two, and then what is left. Their sums reach every number up to `span`, and none beyond."""
    powers = [2**power for power in range(span.bit_length() - 1)]
    return [*powers, span - sum(powers)] if span else []


class Encoding:
    """Each variable is its lowest value plus a weighted sum of its own units. The bits come before the integers."""

    def __init__(self, cqm: Any, is_unique: bool) -> None:
        """With `is_unique`, constraints leave each value of a wide integer only one state of its bits."""
        self.cqm, self.units = cqm, 0
        self.variables: dict[Any, Variable] = {name: {} for name in cqm.variables}
        self.spans: dict[int, int] = {}
        self.hard: list[Constraint] = []
        ranges = {name: self.range_of(name) for name in cqm.variables}
        integers = {name: span for name, (_, span, _) in ranges.items() if 1 < span <= MAX_UNIT_RANGE}
        for name, (lowest, span, step) in ranges.items():
            if name not in integers:
                self.add_bits(name, [step * power for power in powers_up_to(span)], is_unique)
            if lowest:
                self.variables[name][()] = lowest
        self.bits = self.units
        # For each layer of integers: its highest value, and its number of units.
        self.layers: list[tuple[int, int]] = []
        by_span = sorted(integers.items(), key=lambda item: item[1])
        for _, alike in groupby(by_span, key=lambda item: item[1].bit_length()):
            self.add_integers(dict(alike))
        self.objective = Polynomial.of(cqm.objective, self.variables, self.spans)
        self.constraints = {
            label: Constraint.of(given, self.variables, self.spans) for label, given in cqm.constraints.items()
        }
        self.hard += [side for given in self.constraints.values() if not given.penalty for side in given.widened()]

    def range_of(self, name: Any) -> tuple[int, int, int]:
        """Its lowest value, the number of steps to its highest, and the size of a step."""
        vartype = self.cqm.vartype(name).name
        if vartype == "SPIN":
            return -1, 1, 2
        if vartype == "REAL":
            raise ValueError(f"the variable {name!r} is real; ebmc takes binary, spin and integer variables")
        lowest, highest = math.ceil(self.cqm.lower_bound(name)), math.floor(self.cqm.upper_bound(name))
        if (span := highest - lowest) > MAX_RANGE:
            raise ValueError(f"the integer {name!r} has {span + 1:,} values; bound it to at most {MAX_RANGE:,}")
        return lowest, span, 1

    def add_bits(self, name: Any, steps: list[int], is_unique: bool) -> None:
        self.variables[name] |= {(self.units + bit,): step for bit, step in enumerate(steps)}
        if is_unique and len(steps) > 1 and (overlap := sum(steps[:-1]) + 1 - steps[-1]):
            # The last bit is on only for a value that the others cannot reach.
            weights = [*(-step for step in steps[:-1]), overlap]
            rule = Polynomial(self.spans, {(self.units + bit,): weight for bit, weight in enumerate(weights)})
            self.hard.append(Constraint(rule, False))
        self.units += len(steps)

    def add_integers(self, spans: dict[Any, int]) -> None:
        """They share a layer, so those with fewer values than it has get a constraint."""
        highest = max(spans.values())
        self.layers.append((highest, len(spans)))
        for name, span in spans.items():
            self.variables[name][self.units,] = 1
            self.spans[self.units] = span
            if span < highest:
                self.hard.append(Constraint(Polynomial(self.spans, {(self.units,): 1, (): -span}), False))
            self.units += 1

    def declarations(self) -> list[str]:
        """The layers, after which `x[i]` is the unit numbered i."""
        if not self.layers:
            return [f"units x: binary[{self.bits}]"]
        kinds = [("binary", self.bits)] if self.bits else []
        kinds += [(f"integer(0, {highest})", count) for highest, count in self.layers]
        lines, choices, first = [], [], 0
        for layer, (kind, count) in enumerate(kinds):
            lines.append(f"units x{layer}: {kind}[{count}]")
            choices.append(f"x{layer}[i - {first}] if i < {first + count} else ")
            first += count
        return [*lines, f"let x[i] = {''.join(choices)}0 for i in range({self.units})"]

    def is_impossible(self) -> bool:
        """Whether some constraint holds in no state."""
        return not all(constraint.may_hold() for constraint in self.hard)

    def loses_digits(self) -> bool:
        """Whether the spec is only near the model, since float64 lacks some of its whole weights."""
        polynomials = [self.objective, *(constraint.polynomial for constraint in self.constraints.values())]
        return any(polynomial.loses_digits() for polynomial in polynomials)

    def model(self) -> tuple[str, dict[str, Any]]:
        """A spec without a step, and its data. Its energy leaves out the objective's constant."""
        tables: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        # A table cannot be empty.
        linear, products = tables["linear"], tables["products"]
        linear.append((0, 0))
        products.append((0, 0, 0))

        def append(terms: dict[Product, Number]) -> tuple[int, int, int, int]:
            """Gives their ranges in the two tables."""
            a, c = len(linear), len(products)
            for units, weight in terms.items():
                (linear if len(units) == 1 else products).append((*units, float(weight)))
            return a, len(linear), c, len(products)

        # One that can never hold would be an error in the spec. The results are checked against it afterwards.
        possible = [constraint for constraint in self.hard if constraint.may_hold()]
        for constraint in [*possible, *(given for given in self.constraints.values() if given.penalty)]:
            if terms := constraint.polynomial.terms():
                table = ("soft_" if constraint.penalty else "") + ("equal" if constraint.is_equation else "at_most")
                bound = -float(constraint.polynomial.constant())
                tables[table].append((*append(terms), bound, *(constraint.penalty or ())))
        left = f"{LINEAR} + {QUADRATIC}"
        lines, data = self.declarations(), {}
        objective = self.objective.terms()
        if self.layers:
            tables["objective"].append(append(objective))
            energy = [f"sum({left} for a, b, c, d in objective)"]
            # A variable may be in no term, and that should give no warning.
            energy += [f"bias(x{layer}, values = 0)" for layer in range(bool(self.bits) + len(self.layers))]
        else:
            lines.append("connect links = edges(x, problem)")
            i, j = ([units[end] for units in objective] for end in (0, -1))
            data["problem"] = Graph(self.bits, i, j, [float(weight) for weight in objective.values()])
            energy = ["quadratic(links)"]
        for table in sorted(PENALTIES.keys() & tables.keys()):
            penalty = PENALTIES[table].format(left=left)
            energy.append(f"sum(weight * {penalty} ^ power for a, b, c, d, bound, weight, power in {table})")
        lines.append(f"energy = {' + '.join(energy)}")
        lines += [STATEMENTS[table].format(left=left) for table in sorted(STATEMENTS.keys() & tables.keys())]
        return "".join(f"{line}\n" for line in lines), data | tables if len(tables) > 2 else data

    def decoded(self, states: NDArray[Any]) -> tuple[NDArray[np.int64], list[Any]]:
        values = np.zeros((len(states), len(self.variables)), np.int64)
        for column, terms in zip(values.T, self.variables.values(), strict=True):
            for units, step in terms.items():
                column += step * states[:, units].prod(axis=1, dtype=np.int64)
        return values, list(self.variables)

    def judge(self, samples: Any, states: NDArray[Any]) -> None:
        """Sets `is_satisfied` and `is_feasible`. dimod has found them in float64, with no tolerance."""
        record, constraints = samples.record, [self.constraints[label] for label in samples.info["constraint_labels"]]
        for column, constraint in zip(record.is_satisfied.T, constraints, strict=True):
            is_doubtful = ~column | (constraint.polynomial.magnitude >= MAX_WHOLE)
            for row in np.flatnonzero(is_doubtful):
                column[row] = not constraint.excess(states[row].tolist())
        is_hard = np.array([not constraint.penalty for constraint in constraints], bool)
        record.is_feasible[:] = record.is_satisfied[:, is_hard].all(axis=1)


def restated(summary: dict[str, Any], encoding: Encoding, samples: Any, states: NDArray[Any]) -> dict[str, Any]:
    """The summary of `minimize`, for the model and not its spec, which lacks the constants and the labels."""
    feasible = samples.filter(lambda row: row.is_feasible)
    is_confirmed = summary.get("feasible", len(feasible) > 0) == (len(feasible) > 0) and not encoding.loses_digits()
    restated = {key: value for key, value in summary.items() if key not in ("broken", "broken_count", "best_objective")}
    restated["energies"] = sorted(feasible.record.energy.tolist())
    restated["energy"] = {"best": min(restated["energies"], default=None)}
    restated["feasible"] = len(feasible) > 0
    restated["proved"] = encoding.is_impossible() or (summary["proved"] and is_confirmed)
    if restated["feasible"]:
        restated["best_objective"] = float(encoding.cqm.objective.energy(feasible.first.sample))
        return restated
    hard = {label: constraint for label, constraint in encoding.constraints.items() if not constraint.penalty}
    excesses = {label: constraint.excess(states[0].tolist()) for label, constraint in hard.items()}
    broken = {label: excess for label, excess in excesses.items() if excess}
    restated["broken"] = [{"name": label, "at": {}, "by": excess} for label, excess in broken.items()]
    restated["broken_count"] = len(broken)
    verdict = "no state is feasible" if restated["proved"] else "no feasible state was found"
    # It takes the place of the step's own, which speak of a search among feasible states, or of the spec's constraints.
    restated["warnings"] = [f"{verdict}; the nearest breaks {reprlib.repr(list(broken))}"]
    return restated
