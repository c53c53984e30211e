"""Which further columns of a dated table tell its series apart, and which only describe a run."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import groupby

from benchctl.csv_files.spreadsheet import Sheet, unguarded
from benchctl.history_files.headings import Role, is_environment, is_parameter
from benchctl.history_files.layout import Layout
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.values import is_numeric
from benchfleet_shared.readers.general.headers import parse_header
from benchfleet_shared.text.sanitize import one_line

# Spreadsheets change their case.
_SWITCHES = {word.lower(): word for word in ("True", "False", "on", "off", "yes", "no")}
_APART = (Role.NAME, Role.VARIANT, Role.BRANCH, Role.SUITE, Role.HARDWARE, Role.METRIC)


@dataclass(frozen=True)
class Labels:
    names: list[str]
    variants: list[str]
    environment: list[str]
    values: list[str]


def find_labels(
    sheet: Sheet, layout: Layout, moments: Sequence[tuple[int, str]], options: ImportOptions
) -> Labels:
    """A column tells series apart if its values occur together, or take turns."""
    names, variants = list(layout.roles[Role.NAME]), list(layout.roles[Role.VARIANT])
    known = [name for role in _APART for name in layout.roles[role]]
    environment, values = [], list(layout.values)
    may_name = not options.name_columns
    countable = [name for name in values if not options.value_columns and _is_whole(sheet, name)]
    for name in [*layout.others, *countable]:
        cells = [_SWITCHES.get(cell.lower(), cell) for cell in texts(sheet, name)]
        keys = list(zip(*(texts(sheet, each) for each in known), strict=True)) or [()] * len(cells)
        timelines = _timelines(keys, moments, cells)
        together = any(len(seen) > 1 for timeline in timelines for seen in timeline)
        apart = together or (not is_environment(name) and any(map(_returns, timelines)))
        if name in values:
            # Parameters stand before the results, or take the same values in every run.
            leads = any(parse_header(each).is_quantity for each in values[values.index(name) :])
            is_swept = (together and leads) or any(map(_repeats, timelines))
            if not ((apart if is_parameter(name) else is_swept) and may_name and len(values) > 1):
                continue
            values.remove(name)
        if apart and _is_switch(cells) and not options.variant_column:
            variants.append(name)
        elif apart and may_name:
            names.append(name)
        else:
            environment.append(name)
            continue
        known.append(name)
    if not (names or options.benchmark):
        likely = [name for name in environment if _may_be_a_name(sheet, name)]
        names = [name for name in likely if len(set(sheet.columns[name])) > 1] or likely[:1]
    return Labels(names, variants, [name for name in environment if name not in names], values)


def texts(sheet: Sheet, name: str) -> list[str]:
    return sheet.column(name, lambda cell: one_line(unguarded(cell)))


def joined(sheet: Sheet, names: Sequence[str], separator: str) -> list[str]:
    """A bare `True` or `1024` says little, so it gets its heading, unless it is the name itself."""
    parts = []
    for name in names:
        cells, label = texts(sheet, name), re.sub(r"[\s-]+", "_", name.lower())
        if _is_switch(cells):
            cells = [cell and f"{label}={_SWITCHES[cell.lower()]}" for cell in cells]
        elif is_numeric(cells) and label not in ("name", "benchmark", "variant"):
            cells = [cell and f"{label}={cell}" for cell in cells]
        parts.append(cells)
    rows = zip(*parts, strict=True) if parts else [()] * len(sheet.lines)
    return [separator.join(filter(None, row)) for row in rows]


def _timelines(
    keys: Sequence[Hashable], moments: Sequence[tuple[int, str]], cells: Sequence[str]
) -> list[list[frozenset[str]]]:
    """For each series known so far, the values that the column has at each moment."""
    seen: defaultdict[Hashable, defaultdict[tuple[int, str], set[str]]]
    seen = defaultdict(lambda: defaultdict(set))
    for key, moment, cell in zip(keys, moments, cells, strict=True):
        seen[key][moment].add(cell)
    return [[frozenset(own[moment]) for moment in sorted(own)] for own in seen.values()]


def _returns(timeline: list[frozenset[str]]) -> bool:
    stretches = [seen for seen, _ in groupby(seen for seen in timeline if seen != {""})]
    return len(stretches) > len(set(stretches))


def _repeats(timeline: list[frozenset[str]]) -> bool:
    return all(len(seen) > 1 for seen in timeline) and 2 * len(set(timeline)) <= len(timeline)


def _is_switch(cells: Sequence[str]) -> bool:
    return all(cell.lower() in _SWITCHES for cell in set(cells) - {""})


def _is_whole(sheet: Sheet, name: str) -> bool:
    return not parse_header(name).is_quantity and all(map(str.isdecimal, texts(sheet, name)))


def _may_be_a_name(sheet: Sheet, name: str) -> bool:
    """A text that is new in every row is a remark on the run."""
    cells = texts(sheet, name)
    recurs = all(cells) and len(set(cells)) <= max(len(cells) / 2, 1)
    return recurs and not (is_environment(name) or _is_switch(cells))
