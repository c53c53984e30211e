"""Parses numbers as people and programs write them: `1,234.5`, `1.234,5`, `12 ms ± 1`, `N/A`."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import filterfalse

from benchfleet_shared.model.reader_options import DecimalMark
from benchfleet_shared.model.units import direction

MISSING = frozenset(
    {"", "-", "--", "---", "–", "—", "?", "n/a", "n.a.", "#n/a", "na", "<na>", "nan", "-nan"}
    | {"null", "none", "nil", "skip", "skipped"}
)
"""Words that mean there is no value."""
INFINITE = frozenset({"inf", "+inf", "-inf", "infinity"})
FAILED = INFINITE.union(
    {"fail", "failed", "failure", "err", "error", "crash", "crashed", "timeout", "timed out", "oom"}
    | {"#div/0!", "#value!", "#num!", "✗", "❌"}
)
"""Words that mean the benchmark failed."""
_FAILURE = re.compile(
    r"(?:fail(?:ed|ure)?|error|crash(?:ed)?|timeout|timed out|oom)(?:[:!]| [(:-])"
    r"|(?:cuda |hip |gpu )?out.?of.?memory|segfault|segmentation fault|failed_|cuda[ _]error"
    r"|[\w.]*(?:runtime|memory|value|assertion|implemented)error|[\w.]+(?:error|exception):"
    r"|(?:unsupported|not supported|killed|aborted)(?:$|[ :])"
)
_QUANTITY = re.compile(
    r"([+−-]?(?:\d(?>(?:[\d.,]++|[ '\u2019_](?=\d{3}(?!\d)))*)|[.,]\d++)(?:[eE][+-]?\d++)?)"
    r" *+(?>([^\W\d][\w/]*+|[%×]|/\w++)?)"
    r"(?: *+(?:±|\+/?-) *+[\d.,]++ *+(?:%|([^\W\d][\w/]*+))?| *+\([^()]*+\))?"
)
# These match what nearly every program prints, and give the same answers several times faster.
_USUAL = re.compile(r"(?:[1-9]\d{0,2}(?>(?:,\d{3})+)|\d++)(?:\.\d++)?")
_USUAL_QUANTITY = re.compile(rf"({_USUAL.pattern}) ?+([a-zA-Zµ/]*+)")
_DURATION = re.compile(r"(?:(\d{1,9})h ?)?(\d{1,9})m(?:in)? ?(\d\d?)([.,]\d++)? ?s")
_VALID_WITH = {
    DecimalMark.POINT: re.compile(r"(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?"),
    DecimalMark.COMMA: re.compile(r"(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?"),
}
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_GROUPING = {ord(space): None for space in " '\u2019_"} | {ord("−"): "-"}
_TO_FLOAT = {
    DecimalMark.POINT: _GROUPING | {ord(","): None},
    DecimalMark.COMMA: _GROUPING | {ord("."): None, ord(","): "."},
}


def split_quantity(cell: str) -> tuple[str, str] | None:
    """Splits a cell into digits and a unit, which may be empty. None for text, including `4k`."""
    if cell.isascii() and cell.replace(".", "", 1).isdigit():
        return cell, ""
    if match := _USUAL_QUANTITY.fullmatch(cell):
        return (match[1], match[2]) if is_unit(match[2]) else None
    if not (match := _QUANTITY.fullmatch(cell)):
        return None
    unit = match[2] or match[3] or ""
    return (match[1], unit) if is_unit(unit) and _possible_marks(match[1]) else None


def split_duration(cell: str) -> tuple[str, str] | None:
    """As `split_quantity`, for a time with minutes, such as Go's `1m30s` or bash's `0m1.500s`.

    It is only for a column that is known to hold values. Otherwise the three lines of bash's `time`
    would be taken for a table, and a parameter such as `5m0s` for a metric.
    """
    if not (match := _DURATION.fullmatch(cell)):
        return None
    hours, minutes, seconds, fraction = match.groups(default="")
    whole = int(hours or 0) * 3600 + int(minutes) * 60 + int(seconds)
    # With a fourth decimal, the mark cannot be taken for a separator of thousands.
    return f"{whole}{fraction and fraction.ljust(5, '0')}", "s"


@lru_cache(maxsize=1024)
def is_unit(text: str) -> bool:
    return text in ("", "%", "x", "×") or direction(text) is not None


def is_failure(cell: str) -> bool:
    """Whether a cell is a word such as `FAILED`, alone or with its cause."""
    return (word := cell.lower()) in FAILED or _FAILURE.match(word) is not None


def is_value(cell: str) -> bool:
    """Whether a cell is a number, or a word such as `N/A` or `FAILED`."""
    return split_quantity(cell) is not None or cell.lower() in MISSING or is_failure(cell)


def without_apostrophe(cell: str) -> str:
    """Strips a cell of spaces, and of the apostrophe that makes it text in a spreadsheet."""
    return cell.strip().removeprefix("'")


def is_number(cell: str) -> bool:
    """Whether a cell holds a number, with or without a unit."""
    return split_quantity(without_apostrophe(cell)) is not None


def is_absent(cell: str) -> bool:
    """Whether a cell is blank, or holds a word such as `N/A` or `FAILED` in place of a number."""
    word = without_apostrophe(cell).lower()
    return word in MISSING or is_failure(word)


def is_mostly_numbers(cells: Iterable[str], *, count_failures: bool = False) -> bool:
    """Whether at least half of the cells that have a value are numbers.

    Half is enough, so that a mistyped number is reported and does not make its column text.
    """
    numbers = texts = failures = 0
    for cell, count in Counter(cells).items():
        if is_absent(cell):
            failures += count * (count_failures and is_failure(cell))
        elif is_number(cell):
            numbers += count
        else:
            texts += count
    # A column of PASS and FAIL has failures, but no number.
    return numbers + failures >= texts and bool(numbers or (failures and not texts))


def _possible_marks(digits: str) -> tuple[DecimalMark, ...]:
    """Returns both marks for `12` and `1,234`, one for `0,5` and `1,234.5`, none for `1.2.3`."""
    mantissa = digits.translate(_GROUPING).lstrip("+-").lower().partition("e")[0]
    return tuple(mark for mark, pattern in _VALID_WITH.items() if pattern.fullmatch(mantissa))


def unambiguous_mark(numbers: Iterable[str]) -> DecimalMark | None:
    """Returns the decimal mark of the first number that can be read in only one way."""
    marked = (digits for digits in numbers if "." in digits or "," in digits)
    marks = map(_possible_marks, filterfalse(_AMBIGUOUS.fullmatch, marked))
    return next((possible[0] for possible in marks if len(possible) == 1), None)


def to_float(digits: str, mark: DecimalMark) -> float | None:
    """Returns the number, or None if it is not valid with that decimal mark."""
    if mark is DecimalMark.POINT and _USUAL.fullmatch(digits):
        return float(digits.replace(",", ""))
    return float(digits.translate(_TO_FLOAT[mark])) if mark in _possible_marks(digits) else None
