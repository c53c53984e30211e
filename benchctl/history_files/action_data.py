"""Reads github-action-benchmark's `data.js`, and the same data as plain JSON."""

import re
from decimal import Decimal
from typing import Any

from benchctl.history_files.action_tools import caveat, measurements_of
from benchctl.history_files.dates import from_epoch
from benchctl.history_files.options import ImportOptions
from benchctl.history_files.records import (
    FileContents,
    ImportedValue,
    PointContext,
    SeriesKey,
    SeriesTraits,
)
from benchfleet_shared.readers.json_objects import JsonObject, first_item_has
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.text.sanitize import one_line

_ASSIGNMENT = re.compile(r"^[ \t]*window\.BENCHMARK_DATA[ \t]*=", re.MULTILINE)


def without_assignment(text: str) -> str:
    """Replaces `window.BENCHMARK_DATA =` with spaces, so that errors give the right column."""
    return _ASSIGNMENT.sub(lambda match: " " * len(match[0]), text, count=1)


def is_action_data(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(suites := value.get("entries"), dict):
        return False
    return "lastUpdate" in value or any(first_item_has(each, "benches") for each in suites.values())


def read_action_data(documents: list[Any], options: ImportOptions) -> FileContents:
    imported = []
    tools = set()
    skipped = 0
    for suites in (JsonObject(document).child("entries") for document in documents):
        for suite in suites.fields:
            for entry in suites.children(suite):
                context = _point_context(entry)
                tool = entry.text("tool").strip()
                tools.add(tool)
                benches = list(entry.children("benches"))
                place = f"commit {context.commit[:10]}" if context.commit else ""
                measurements, unusable = measurements_of(tool, benches, options.repeats, place)
                skipped += unusable
                imported += [
                    ImportedValue(
                        SeriesKey(
                            suite=one_line(suite),
                            benchmark=each.name,
                            metric=each.metric,
                            unit=each.unit,
                        ),
                        context,
                        each.value,
                        each.samples,
                        SeriesTraits(each.better, each.primary, each.exact),
                    )
                    for each in measurements
                    if each.value is not None
                ]
    notes = [f"It is github-action-benchmark's data, from {', '.join(sorted(tools))}."]
    notes += filter(None, map(caveat, sorted(tools)))
    if skipped:
        notes.append(f"Skipped {plural(skipped, 'result')} that had no usable value.")
    return FileContents(imported, notes)


def _point_context(entry: JsonObject) -> PointContext:
    date = Decimal(repr(entry.number("date")))
    if not date.is_finite() or (nanoseconds := from_epoch(date)) is None:
        raise entry.unexpected("milliseconds since 1970", entry.fields["date"], "date")
    commit = entry.optional_child("commit")
    subject = commit.text("message", "").strip().partition("\n")[0]
    return PointContext(nanoseconds, one_line(commit.text("id", "")), one_line(subject).strip())
