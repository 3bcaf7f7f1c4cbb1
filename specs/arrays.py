"""Give a model NumPy arrays, and get arrays back: the best way to fill a knapsack."""

import numpy as np

import ebmc

SPEC = """
param capacity = 45
units take: binary[size(value)]
constraint fits = dot(weight, take) <= capacity
energy = -dot(value, take)
simulate minimize
"""

value = np.array([31, 24, 47, 12, 38, 9, 27, 20])
weight = np.array([14, 9, 22, 7, 19, 3, 11, 10])

program = ebmc.compile(SPEC, data={"value": value, "weight": weight})
best = program.simulate(out="run")["minimize"].best
print(f"take items {np.flatnonzero(best)}, of value {value @ best} and weight {weight @ best}")
