"""Two kernels over 8-bit values, each beside the plain code that it must agree with."""

from itertools import accumulate
from operator import sub

WINDOW = 64
_RECTIFIED = bytes(value if value < 128 else 0 for value in range(256))


def relu(data):
    return data.translate(_RECTIFIED)


def relu_reference(data):
    return bytes(max(value - 256 * (value >> 7), 0) for value in data)


def pooling(data):
    sums = [0, *accumulate(data)]
    return list(map(sub, sums[WINDOW:], sums))


def pooling_reference(data):
    starts = range(len(data) - WINDOW + 1)
    return [sum(data[start + offset] for offset in range(WINDOW)) for start in starts]


KERNELS = {"relu": (relu, relu_reference), "pooling": (pooling, pooling_reference)}
