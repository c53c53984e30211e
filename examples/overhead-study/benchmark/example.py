"""The program that is timed. It fits a line, a data point at a time."""

import sys

from check_shapes import check_shapes
from framework import vector

POINTS, STEPS = 250, 100


@check_shapes("points features", "points", "features", "")
def step(inputs, targets, weights, index):
    point = inputs[index]
    error = sum(w * x for w, x in zip(weights, point, strict=True)) - targets[index]
    return vector(w - error * x / 2 for w, x in zip(weights, point, strict=True))


def main(modifier=None):
    inputs = [vector([1, n * 77 % POINTS / POINTS]) for n in range(POINTS)]
    targets, weights = vector(3 + 2 * x for _, x in inputs), vector([0, 0])
    for index in range(STEPS):
        # Uncompiled, a framework converts its arguments anew for every call.
        weights = step(inputs, vector(targets) if modifier else targets, weights, index)
    print(f"y = {weights[0]:.1f} + {weights[1]:.1f} x")


if __name__ == "__main__":
    main(*sys.argv[1:])
