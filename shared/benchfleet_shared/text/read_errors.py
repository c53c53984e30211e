"""Errors that point to a place in a file. The caller adds the file's name."""

import json
from collections.abc import Sequence

CUT_SHORT = "check that the benchmark ran to its end"
_MAX_LISTED = 12


class ReadError(Exception):
    """A file that cannot be read: where the problem is, what it is, and what to do about it."""

    def __init__(self, place: str, problem: str, remedy: str) -> None:
        super().__init__(f"{place}: {problem}; {remedy}" if place else f"{problem}; {remedy}")


def cut_short(line: int, expected: str) -> ReadError:
    """Returns the error for output that ends in the middle of a result."""
    return ReadError(f"line {line}", f"expected {expected}, but the output ends", CUT_SHORT)


def quote(value: object) -> str:
    """Returns a value from a file in a form that is short enough for a message."""
    if isinstance(value, dict | list):
        return "an object" if isinstance(value, dict) else "a list"
    text = repr(value[:61]) if isinstance(value, str) else json.dumps(value)
    return text if len(text) <= 62 else f"{text[:60]}…"


def quote_all(names: Sequence[str]) -> str:
    """Returns the first few `names`, quoted and separated by commas."""
    listed = ", ".join(map(quote, names[:_MAX_LISTED]))
    return f"{listed}, …" if len(names) > _MAX_LISTED else listed
