"""Seeded pretend machines, and runs on them."""

import numpy as np

from benchfleet_shared.model.order import first_sides
from benchfleet_shared.model.samples import Sample, Side

# Each gives the logarithm of a process's time, by round, turn within the round, and benchmark.


def steady(random, shape):
    return random.normal(0, 0.003, shape)


def normal(random, shape):
    return random.normal(0, 0.03, shape)


def heavy_tailed(random, shape):
    return np.minimum(0.01 * np.abs(random.standard_cauchy(shape)), 5)


def drifting(random, shape):
    rounds, turns, benchmarks = shape
    walk = random.normal(0.002, 0.02, (rounds * turns, benchmarks)).cumsum(axis=0)
    return walk.reshape(shape)


def two_peaked(random, shape):
    return steady(random, shape) + 0.3 * (random.random(shape) < 0.5)


def partly_two_peaked(random, shape):
    """Two benchmarks in five, so that the median one is quiet."""
    affected = np.arange(shape[-1]) % 5 < 2
    return np.where(affected, two_peaked(random, shape), steady(random, shape))


def first_is_slower(random, shape):
    return steady(random, shape) + np.array([[0.1], [0]])


NOISES = (normal, heavy_tailed, drifting, two_peaked, first_is_slower)


def simulate(noise, rounds, benchmarks=10, slowdown=0.0, seed=0):
    """Benchmarks are named b0, b1 and so on; `slowdown` is b0's, or a list with one for each."""
    times = np.exp(noise(np.random.default_rng(seed), (rounds, 2, benchmarks)))
    factors = np.ones(benchmarks)
    factors[: np.size(slowdown)] += slowdown
    samples = []
    for number, (turns, first) in enumerate(zip(times, first_sides(seed), strict=False), 1):
        base, head = turns if first is Side.BASE else turns[::-1]
        for side, values in ((Side.BASE, base), (Side.HEAD, head * factors)):
            samples += [
                Sample(number, side, f"b{index}", "time", "s", value)
                for index, value in enumerate(values.tolist())
            ]
    return samples


def series(base, head, benchmark="b", metric="time", unit="s", **traits):
    """Samples with these values, a round each; None leaves a side out of its round."""
    return [
        Sample(number, side, benchmark, metric, unit, value, **traits)
        for side, values in ((Side.BASE, base), (Side.HEAD, head))
        for number, value in enumerate(values, 1)
        if value is not None
    ]


def failure(side, number=1, benchmark="b"):
    return Sample(number, side, benchmark, "guessed", "", float("nan"), failed=True)


def finding(comparison, name="b0"):
    (found,) = (row for row in comparison.findings if row.name == name)
    return found
