"""Numbers in a harness's console output."""

import math

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.tables.numbers import to_float

NUMBER = r"\d[\d.,]*+(?:[eE][+-]?\d+)?"
"""A pattern for a number. Most harnesses print a decimal point, and some group with commas."""


def harness_number(digits: str) -> float:
    """Converts a match of NUMBER. A comma is a decimal mark only if it cannot group thousands."""
    if digits.isdecimal():
        return float(digits)
    value = to_float(digits, DecimalMark.POINT)
    if value is None:
        value = to_float(digits, DecimalMark.COMMA)
    return math.nan if value is None else value
