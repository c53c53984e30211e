"""Numbers as programs and spreadsheets print them: `1,234.5`, `1.234,5`, `12 ms ± 1`, `N/A`."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.units import direction

NUMBER = r"\d[\d.,]*+(?:[eE][+-]?\d+)?"
"""For the patterns of harnesses, which print a decimal point and may group with commas."""

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "n/a", "n.a.", "#n/a", "na", "<na>", "nan", "-nan"}
    | {"null", "none", "nil", "skip", "skipped"}
)
FAILED = frozenset(
    {"fail", "failed", "failure", "err", "error", "crash", "crashed", "timeout", "timed out", "oom"}
    | {"inf", "+inf", "-inf", "infinity", "#div/0!", "#value!", "#num!", "✗", "❌"}
)
_QUANTITY = re.compile(
    r"([+−-]?(?:\d(?:[\d.,]|[ '\u2019_](?=\d{3}(?!\d)))*+|[.,]\d++)(?:[eE][+-]?\d++)?)"
    r" *+([^\W\d][\w/]*+|[%×]|/\w++)?+"
    r"(?: *+(?:±|\+/?-) *+[\d.,]++ *+(?:%|([^\W\d][\w/]*+))?| *+\([^()]*+\))?"
)
# Shortcuts for what nearly every program prints; they give the same answers several times faster.
_USUAL = re.compile(r"(?:[1-9]\d{0,2}(?:,\d{3})++|\d++)(?:\.\d++)?")
_USUAL_QUANTITY = re.compile(rf"({_USUAL.pattern}) ?+([a-zA-Zµ/]*+)")
_WRITTEN = {
    DecimalMark.POINT: re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    DecimalMark.COMMA: re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPING = {ord(space): None for space in " '\u2019_"} | {ord("−"): "-"}
_TO_FLOAT = {
    DecimalMark.POINT: _GROUPING | {ord(","): None},
    DecimalMark.COMMA: _GROUPING | {ord("."): None, ord(","): "."},
}


def split_quantity(cell: str) -> tuple[str, str] | None:
    """The digits and the unit, which may be empty. None for text, also for a name like `4k`."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return cell, ""
    if match := _USUAL_QUANTITY.fullmatch(cell):
        return (match[1], match[2]) if is_unit(match[2]) else None
    if not (match := _QUANTITY.fullmatch(cell)):
        return None
    unit = match[2] or match[3] or ""
    return (match[1], unit) if is_unit(unit) and possible_marks(match[1]) else None


@lru_cache(maxsize=1024)
def is_unit(text: str) -> bool:
    return text in ("", "%", "x", "×") or direction(text) is not None


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or says why there is none."""
    return split_quantity(cell) is not None or (word := cell.lower()) in MISSING or word in FAILED


def possible_marks(digits: str) -> tuple[DecimalMark, ...]:
    """Both for `12` and `1,234`; one for `0,5` and `1,234.5`; none for `1.2.3`."""
    mantissa = digits.translate(_GROUPING).lstrip("+-").lower().partition("e")[0]
    return tuple(mark for mark, written in _WRITTEN.items() if written.fullmatch(mantissa))


def evident_mark(numbers: Iterable[str]) -> DecimalMark | None:
    """The decimal mark of the first number that can be read in only one way."""
    marked = (digits for digits in numbers if "." in digits or "," in digits)
    marks = map(possible_marks, filterfalse(_EITHER.fullmatch, marked))
    return next((possible[0] for possible in marks if len(possible) == 1), None)


def to_float(digits: str, mark: DecimalMark) -> float | None:
    """None if the number is not written with that decimal mark."""
    if mark is DecimalMark.POINT and _USUAL.fullmatch(digits):
        return float(digits.replace(",", ""))
    return float(digits.translate(_TO_FLOAT[mark])) if mark in possible_marks(digits) else None


def harness_number(digits: str) -> float:
    """A match of NUMBER. A decimal comma is taken only where it cannot be a thousands separator."""
    if digits.isdecimal() or _USUAL.fullmatch(digits):
        return float(digits.replace(",", ""))
    marks = possible_marks(digits)
    return float(digits.translate(_TO_FLOAT[marks[0]])) if marks else float("nan")
