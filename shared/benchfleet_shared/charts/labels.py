"""Names and numbers, formatted for charts."""

import os
import re
from collections.abc import Iterable, Sequence

from benchfleet_shared.model.units import parse_unit
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.text.sanitize import one_line, shorten
from benchfleet_shared.v1 import control_pb2 as pb


def label(text: str, length: int = 300) -> str:
    """Returns `text` as one line that XML can hold, cut in the middle if it is too long."""
    if not text.isprintable():
        text = re.sub("[\ufffe\uffff]", "\ufffd", one_line(text))
    return shorten(text, length, cut="middle")


def common_ends(texts: Sequence[str]) -> tuple[int, int]:
    """Returns the lengths of the whole words with which all the texts begin, and end."""

    def shared(each: list[str]) -> int:
        return max(map(os.path.commonprefix(each).rfind, " ,")) + 1  # noqa: RUF071

    start = shared(list(texts))
    return start, shared([each[start:][::-1] for each in texts])


def distinct_labels(texts: Sequence[str], length: int) -> list[str]:
    """Returns labels of at most `length`, which lose what all have in common before the rest."""
    if max(map(len, texts)) > length:
        start, end = common_ends(texts)
        texts = [
            ("…" if start else "") + each[start : len(each) - end] + ("…" if end else "")
            for each in texts
        ]
    return [label(each, length) for each in texts]


def joined(parts: Iterable[str]) -> str:
    return " · ".join(filter(None, parts))


def natural_order(text: str) -> list[str]:
    """Returns a sort key that puts `sort[20]` before `sort[100]`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def side_names(job: pb.Job) -> tuple[str, str]:
    return label(job.base_name) or "base", label(job.head_name) or "head"


def signed_value(value: float, unit: str) -> str:
    return f"{'+' if value > 0 else ''}{format_value(value, unit)}"


def format_factor(ratio: float) -> str:
    """Formats a ratio or its inverse, whichever is at least 1, such as `1.72×`."""
    size = max(ratio, 1 / ratio)
    return f"{size:,.{2 if size < 10 else 1 if size < 100 else 0}f}×"


def describe_speedup(speedup: float) -> str:
    if format_factor(speedup) == format_factor(1):
        return "as fast"
    return f"{format_factor(speedup)} {'faster' if speedup > 1 else 'slower'}"


def axis_unit(values: Iterable[float], unit: str) -> tuple[float, str]:
    """Returns the size and name of the multiple of `unit` that suits these values."""
    name = format_value(max(map(abs, values)), unit).partition(" ")[2]
    return (1.0, unit) if name == unit.rstrip() else (parse_unit(name).convert(1), name)
