"""github-action-benchmark's `data.js`, and the same as plain JSON."""

import re
from decimal import Decimal
from typing import Any

from benchctl.history_files.action_tools import caveat, measurements_of
from benchctl.history_files.dates import from_epoch
from benchctl.history_files.readings import Found, Identity, Occasion, Reading, Traits, counted
from benchfleet_shared.readers.json_nodes import Node, begins_with
from benchfleet_shared.text.sanitize import one_line

_ASSIGNMENT = re.compile(r"^[ \t]*window\.BENCHMARK_DATA[ \t]*=", re.MULTILINE)


def without_assignment(text: str) -> str:
    """Spaces take its place, so that errors still give the right column."""
    return _ASSIGNMENT.sub(lambda match: " " * len(match[0]), text, count=1)


def is_action_data(value: Any) -> bool:
    if not isinstance(value, dict) or not isinstance(suites := value.get("entries"), dict):
        return False
    return "lastUpdate" in value or any(begins_with(each, "benches") for each in suites.values())


def read_action_data(documents: list[Any]) -> Found:
    readings, tools, skipped = [], set(), 0
    for suites in (Node(document).child("entries") for document in documents):
        for suite in suites.fields:
            for entry in suites.children(suite):
                occasion, tool = _occasion(entry), entry.text("tool").strip()
                tools.add(tool)
                measurements, unusable = measurements_of(tool, list(entry.children("benches")))
                skipped += unusable
                readings += [
                    Reading(
                        Identity(
                            suite=one_line(suite),
                            benchmark=each.name,
                            metric=each.metric,
                            unit=each.unit,
                        ),
                        occasion,
                        each.value,
                        each.samples,
                        Traits(each.better, each.primary, each.exact),
                    )
                    for each in measurements
                    if each.value is not None
                ]
    notes = [f"It is github-action-benchmark's data, from {', '.join(sorted(tools))}."]
    notes += filter(None, map(caveat, sorted(tools)))
    if skipped:
        notes.append(f"Skipped {counted(skipped, 'result')} that had no usable value.")
    return Found(readings, notes)


def _occasion(entry: Node) -> Occasion:
    date = Decimal(repr(entry.number("date")))
    if not date.is_finite() or (nanoseconds := from_epoch(date)) is None:
        raise entry.unexpected("milliseconds since 1970", entry.fields["date"], "date")
    commit = entry.optional_child("commit")
    subject = commit.text("message", "").strip().partition("\n")[0]
    return Occasion(nanoseconds, one_line(commit.text("id", "")), one_line(subject).strip())
