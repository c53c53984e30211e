"""Interprets a column's heading: `infer(ms)` is the metric `infer`, in milliseconds."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.units import direction

_BRACKETED = re.compile(r"(.*?)[(\[]([^()\[\]]*+)[)\]]")
_SEPARATORS = re.compile(r"(?:[\s_,:-]++|\.(?!\d))+")
_CAMEL_HUMP = re.compile(
    r"(?<=[a-z]{2})(?=(?:[MNU]s|Sec(?:ond)?s?|Millis|Nanos|Bytes|[KMG]i?B)$|Per(?:S|Sec|Second|Day)$)"
    r"|(?<=[a-z]Per)(?=(?:S|Day)$)"
)
_STATED_DIRECTION = re.compile(r"(lower|higher) is better|(↓)|↑")
_PERCENT = ("%", "percent", "pct")
_STATISTICS = ("min", "max", "avg", "mean", "median")
# At the end of a heading, these more often mean a minimum, a height or a matrix B than a unit.
_NOT_UNITS = ("min", "mins", "h", "b")
_PERIODS = ("s", "sec", "second")
_COUNTED = frozenset(
    {"op", "ops", "it", "iter", "iters", "items", "req", "reqs", "requests", "inf", "tok", "tokens"}
    | {"img", "images", "samples", "rows", "msg", "msgs", "frames", "kb", "mb", "gb", "mib", "gib"}
    | {"toks", "imgs", "iterations", "steps", "evals", "queries", "events", "messages", "packets"}
    | {"records", "batches", "elements", "words", "sentences", "txns", "transactions", "bytes"}
    | {"calls", "reads", "writes", "lines", "nodes", "keys", "flop", "gflop", "tflop", "tb"}
    | {"flops", "gflops", "tflops", "pixels", "pix", "mpix", "mpixels", "rays", "mrays", "cells"}
    | {"examples", "seq", "seqs", "sequences", "pairs", "updates", "docs", "documents", "chars"}
    | {"hashes", "points", "particles", "edges", "prompts", "episodes", "graphs", "vectors"}
)
_UNDIRECTED_UNITS = re.compile(
    r"x|×|points|pts|count|ratio|[mk]?w|watts|[umk]?j|joules|k?wh|°?c|db|[kmg]hz|tokens|[kmg]"
    r"|[kmgt]?(?:bits?|flop)|(?:kilo|mega|giga)bytes|\w+/[\w/]+"
)
_HIGHER = frozenset({"throughput", "bandwidth", "speedup", "accuracy", "passed"})
_COUNTS_OF_COSTS = frozenset({"failed", "failures", "errors", "skipped"})
_LOWER = frozenset(
    {"time", "latency", "duration", "elapsed", "runtime", "walltime", "memory", "mem", "rss"}
    | _COUNTS_OF_COSTS
)
_UNDIRECTED = frozenset({"free", "available", "largest", "params", "parameters"})
_SECONDARY = frozenset(
    {"min", "max", "std", "stdev", "stddev", "sd", "dev", "error", "iqr", "ci"}
    | {"err", "sem", "variance", "cv", "rsd", "margin"}
    | {"ref", "reference", "baseline"}
)

_NO_STATISTIC = re.compile(r"std::|\b(?:min|max)[ _-]?(?:pool|cut|flow|heap|reduc)")
_BIT_RATE = re.compile(r"\b[kKMG]b/s")
_PLURAL_THEN_SECONDS = re.compile(r"(?i)[a-z]{2}[^siu\W]s[ _](?:s|sec)$")


class Heading(NamedTuple):
    """What a column's heading says about the numbers under it."""

    metric: str
    unit: str
    implied_better: Better | None
    """The direction that the words suggest. It is used if the unit has none."""
    undirected: bool
    """Whether the unit's direction does not apply, as with free memory."""
    is_secondary: bool
    """Whether this is a minimum, a deviation or a reference, and so not the main result."""

    @property
    def is_quantity(self) -> bool:
        return bool(self.implied_better or self.unit == "%" or direction(self.unit))


@lru_cache(maxsize=4096)
def parse_heading(heading: str) -> Heading:
    text = _CAMEL_HUMP.sub(" ", normalize("NFKC", heading)).lower().strip()
    stated = _STATED_DIRECTION.search(text)
    stem, unit = _split(_STATED_DIRECTION.sub("", text).strip() if stated else text)
    unit = bits[0] if (bits := _BIT_RATE.search(heading)) else unit
    words = set(re.findall(r"[a-z]+", stem))
    implied_better = None
    if stated:
        implied_better = Better.LOWER if stated[1] == "lower" or stated[2] else Better.HIGHER
    elif words & _HIGHER:
        implied_better = Better.HIGHER
    elif words & _LOWER:
        implied_better = Better.LOWER
    metric = "-".join(filter(None, _SEPARATORS.split(stem))) or unit or heading
    is_rate_of_costs = unit.partition("/")[0] in _LOWER
    undirected = bool(words & _UNDIRECTED or is_rate_of_costs)
    is_secondary = bool(words & _SECONDARY) and not _NO_STATISTIC.search(text)
    return Heading(metric, unit, implied_better, undirected, is_secondary)


def may_be_a_rate(heading: str) -> bool:
    """Whether a heading such as `widgets_s`, which is read as seconds, may mean per second."""
    parsed = parse_heading(heading)
    is_time = direction(parsed.unit) is Better.LOWER and not parsed.implied_better
    return is_time and bool(_PLURAL_THEN_SECONDS.search(heading))


def heading_key(heading: str) -> str:
    """Returns the same key for `infer(ms)`, `Infer (ms)` and `infer_ms`."""
    return re.sub(r"[\W_]+", "", heading.casefold().replace("μ", "u").replace("%", "percent"))


def column_name(heading: str) -> str:
    """Returns a heading as benchfleet's own files spell it: `Measured At` is `measured_at`."""
    return "_".join(heading.lower().split())


def find_column(header: Sequence[str], wanted: str) -> int | None:
    """Finds a heading exactly, then ignoring case and punctuation, then ignoring its unit too."""
    if wanted in header:
        return header.index(wanted)
    for names in (header, [parse_heading(text).metric for text in header]):
        if (key := heading_key(wanted)) in (keys := list(map(heading_key, names))):
            return keys.index(key)
    return None


def _split(heading: str) -> tuple[str, str]:
    if match := _BRACKETED.fullmatch(heading):
        stem, inside = match[1].strip(), match[2].strip().removeprefix("in ")
        if inside in _STATISTICS and (inside != "min" or stem not in _LOWER):
            stem, unit = _split(stem)
            return f"{stem} {inside}", unit
        if inside in _PERCENT or direction(inside) or _UNDIRECTED_UNITS.fullmatch(inside):
            return stem, "%" if inside in _PERCENT else inside
        # Other words belong to the metric's name, as in `time (forward)` and `time (avg ms)`.
        words, unit = _split_words(_words_of(inside), may_stand_alone=True)
        stem, own_unit = (stem, "") if unit else _split(stem)
        return f"{stem} {words}", unit or own_unit
    if heading.endswith("%"):
        return heading[:-1], "%"
    return _split_words(_words_of(heading))


def _words_of(text: str) -> list[str]:
    return list(filter(None, _SEPARATORS.split(text)))


def _split_words(words: list[str], may_stand_alone: bool = False) -> tuple[str, str]:
    """Splits off a unit that is the last word or words, as in `time_ms` and `ops_per_sec`."""
    *stem, last = words or [""]
    if last in _STATISTICS and "per" in stem:
        name, unit = _split_words(stem)
        if direction(unit) is Better.HIGHER:
            return f"{name} {last}", unit
    start = words.index("per") if "per" in words else len(words)
    if set(words[start::2]) == {"per"} and len(words[start:]) % 2 == 0:
        unit = "/".join([words[start - 1] if start else "", *words[start + 1 :: 2]])
        if direction(unit):
            return " ".join(words[: max(start - 1, 0)]), unit
    is_rate = stem and (stem[-1] in _COUNTED or _HIGHER.intersection(stem))
    if last in _PERIODS and is_rate and _LOWER.isdisjoint(stem) and "per" not in stem:
        return " ".join(stem[:-1] or stem), f"{'ops' if stem[-1] in _HIGHER else stem[-1]}/s"
    if last == "day" and stem[-1:] == ["ns"]:
        return " ".join(stem[:-1]), "ns/day"
    if last in _PERCENT:
        return " ".join(stem), "%"
    # In `time/ms`, the slash introduces a unit and does not make a rate.
    quantity, _, unit = last.partition("/")
    if quantity in _LOWER - _COUNTS_OF_COSTS and direction(unit) is Better.LOWER:
        return " ".join([*stem, quantity]), unit
    if direction(last) and last not in _NOT_UNITS and (stem or len(last) > 1 or may_stand_alone):
        return " ".join(stem[:-1] if stem[-1:] == ["in"] else stem), last
    return " ".join(words), ""
