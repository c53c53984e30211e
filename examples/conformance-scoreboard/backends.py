"""Stand-ins for model runtimes. They differ in their numbers, and in the operators they have."""

import math
import operator
import struct

ELEMENTWISE = {
    "Abs": lambda a, _: abs(a),
    "Add": operator.add,
    "Max": max,
    "Mul": operator.mul,
    "Neg": lambda a, _: -a,
    "Sub": operator.sub,
}
OPERATORS = ELEMENTWISE | {"Exp": lambda a, _: math.exp(a), "Hypot": math.hypot}


def _packed_as(code):
    return lambda value: struct.unpack(code, struct.pack(code, value))[0]


def _bfloat16(value):
    return struct.unpack(">f", struct.pack(">f", value)[:2] + bytes(2))[0]


BACKENDS = {
    "float64": (OPERATORS, float),
    "float32": (OPERATORS, _packed_as("f")),
    "float16": (OPERATORS, _packed_as("e")),
    "bfloat16": (OPERATORS, _bfloat16),
    "fixed-point": (OPERATORS, lambda value: round(value * 1024) / 1024),
    "elementwise": (ELEMENTWISE, float),
}


def run(backend, name, a, b):
    operators, rounded = BACKENDS[backend]
    if name not in operators:
        raise NotImplementedError(name)
    return rounded(operators[name](rounded(a), rounded(b)))
