"""Finds the JSON among an output's log lines: one document, several, or JSON Lines."""

import json
import re
from array import array
from itertools import accumulate
from typing import Any, NamedTuple

from benchfleet_shared.readers.limits import MAX_DEPTH
from benchfleet_shared.text.read_errors import CUT_SHORT, ReadError, cut_short

# Narrow enough to pass over `[INFO]`, `[1/3]`, `[0.5]` and a printed Python dict.
_OPENING = r'(\{\s*+(?:["}]|\Z)|\[\s*+(?:\{|\[\s*+[\[{"\d-]|\]\s*+\Z|\Z))'
_NEXT = re.compile(rf"\s*+{_OPENING}")
_ON_A_LATER_LINE = re.compile(rf"\n{_OPENING}")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


class JsonScan(NamedTuple):
    """The JSON values that were found in an output."""

    values: list[Any]
    lines: list[int]
    """The line on which each value begins."""
    error: ReadError | None
    """It is not raised at once, since the log of a text format may hold broken JSON."""
    is_only_json: bool = False


def scan_json(text: str) -> JsonScan:
    decoder = json.JSONDecoder(strict=False)
    values: list[Any] = []
    lines: list[int] = []
    start = end = 0
    line = 1
    is_only_json = True
    while match := _NEXT.match(text, end) or _ON_A_LATER_LINE.search(text, end):
        is_only_json &= match.re is _NEXT
        line += text.count("\n", start, match.start(1))
        start = match.start(1)
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            return JsonScan(values, lines, _syntax_error(error))
        except RecursionError:
            return JsonScan(values, lines, _too_deep(line))
        except ValueError:
            problem = "expected a number, found one with thousands of digits"
            return JsonScan(values, lines, ReadError(f"line {line}", problem, "round it"))
        if _nests_too_deep(text[start:end]):
            return JsonScan(values, lines, _too_deep(line))
        values.append(value)
        lines.append(line)
    return JsonScan(values, lines, None, is_only_json and not text[end:].strip())


def _syntax_error(error: json.JSONDecodeError) -> ReadError:
    rest = error.doc[error.pos :].strip()
    if error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]*", rest):
        return cut_short(error.doc.rstrip().count("\n") + 1, "the rest of the JSON")
    return ReadError(
        f"line {error.lineno}, column {error.colno}",
        f"expected valid JSON ({error.msg[0].lower()}{error.msg[1:].removesuffix(' at')})",
        f"{CUT_SHORT} and that nothing else writes to its output",
    )


def _too_deep(line: int) -> ReadError:
    problem = f"expected JSON nested at most {MAX_DEPTH} deep"
    return ReadError(f"line {line}", problem, "write the results as a flat list")


def _nests_too_deep(document: str) -> bool:
    """Counts brackets outside strings, which is ten times faster than walking the values."""
    if len(document) <= 2 * MAX_DEPTH:
        return False
    data = document.encode(errors="replace")
    if b"\\" in data:
        data = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    pieces = data.translate(_DEPTH_STEPS, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')
    return max(accumulate(array("b", b"".join(pieces[::2])))) > MAX_DEPTH
