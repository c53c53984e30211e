"""What a column's header says: `infer(ms)` is the metric `infer`, in milliseconds."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import direction

_BRACKETED = re.compile(r"(.*?)[(\[]([^()\[\]]*+)[)\]]")
_SEPARATORS = re.compile(r"(?:[\s_,:-]|\.(?!\d))++")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=(?:[MNU]s|Sec(?:ond)?s?|Millis|Nanos|Bytes|[KMG]i?B)$)")
_PERCENT = ("%", "percent", "pct")
_STATISTICS = ("min", "max", "avg", "mean", "median")
# As the end of a header, these are more often a minimum, a height or a second matrix.
_NOT_UNITS = ("min", "mins", "h", "b")
_PERIODS = ("s", "sec", "second")
_COUNTED = frozenset(
    {"op", "ops", "it", "iter", "iters", "items", "req", "reqs", "requests", "inf", "tok", "tokens"}
    | {"img", "images", "samples", "rows", "msg", "msgs", "frames", "kb", "mb", "gb", "mib", "gib"}
)
_HIGHER = frozenset({"throughput", "bandwidth", "speedup", "accuracy", "passed"})
_LOWER = frozenset(
    {"time", "latency", "duration", "elapsed", "runtime", "walltime", "memory", "mem", "rss"}
    | {"failed", "failures", "errors", "skipped"}
)
_UNDIRECTED = frozenset({"free", "available"})
_ASIDE = frozenset(
    {"min", "max", "std", "stdev", "stddev", "sd", "dev", "error", "iqr", "ci"}
    | {"ref", "reference", "baseline"}
)


class Heading(NamedTuple):
    metric: str
    unit: str
    hint: Better | None
    """What the words suggest, for when the unit does not tell."""
    undirected: bool
    """Free memory is in bytes, yet no better for being low."""
    aside: bool
    """A minimum, a deviation or a reference, which is not what a table is about."""

    @property
    def is_quantity(self) -> bool:
        return bool(self.hint or self.unit == "%" or direction(self.unit))


@lru_cache(maxsize=4096)
def parse_header(header: str) -> Heading:
    stem, unit = _split(_CAMEL_HUMP.sub(" ", normalize("NFKC", header)).lower().strip())
    words = set(re.findall(r"[a-z]+", stem))
    hint = Better.HIGHER if words & _HIGHER else Better.LOWER if words & _LOWER else None
    metric = "-".join(filter(None, _SEPARATORS.split(stem))) or unit or header
    return Heading(metric, unit, hint, bool(words & _UNDIRECTED), bool(words & _ASIDE))


def folded(header: str) -> str:
    """The same for `infer(ms)`, `Infer (ms)` and `infer_ms`."""
    return re.sub(r"[\W_]+", "", header.casefold().replace("μ", "u").replace("%", "percent"))


def _split(header: str) -> tuple[str, str]:
    if match := _BRACKETED.fullmatch(header):
        stem, inside = match[1].strip(), match[2].strip().removeprefix("in ")
        if inside in _STATISTICS and (inside != "min" or stem not in _LOWER):
            stem, unit = _split(stem)
            return f"{stem} {inside}", unit
        return stem, "%" if inside in _PERCENT else inside
    if header.endswith("%"):
        return header[:-1], "%"
    return _split_words(list(filter(None, _SEPARATORS.split(header))))


def _split_words(words: list[str]) -> tuple[str, str]:
    """The unit is the last word or words, as in `time_ms`, `ops_per_sec` and `tokens_s`."""
    *stem, last = words or [""]
    if len(stem) >= 2 and stem[-1] == "per" and direction(unit := f"{stem[-2]}/{last}"):
        return " ".join(stem[:-2]), unit
    if last in _PERIODS and stem and (stem[-1] in _COUNTED or _HIGHER.intersection(stem)):
        return " ".join(stem[:-1] or stem), f"{'ops' if stem[-1] in _HIGHER else stem[-1]}/s"
    if last in _PERCENT:
        return " ".join(stem), "%"
    # In `time/ms`, the slash introduces a unit and does not make a rate.
    quantity, _, unit = last.partition("/")
    if quantity in _LOWER and direction(unit) is Better.LOWER:
        return " ".join([*stem, quantity]), unit
    if direction(last) and last not in _NOT_UNITS and (stem or len(last) > 1):
        return " ".join(stem[:-1] if stem[-1:] == ["in"] else stem), last
    return " ".join(words), ""
