"""A suite's `history.json`. Scripts rely on these fields: add to them, but never rename."""

import json
from collections.abc import Sequence

from benchfleet_shared.history.exporting import Document, point_document, series_document
from benchfleet_shared.v1 import verdicts_pb2
from benchfleet_shared.v1.history_pb2 import StepChange, Trend
from benchfleet_shared.wire import enum_word


def history_json(trends: Sequence[Trend]) -> bytes:
    """A line for each series, which git stores and shows far better than one long line."""
    lines = ",\n".join(json.dumps(_trend(each), separators=(",", ":")) for each in trends)
    return f"[\n{lines}\n]\n".encode()


def _trend(trend: Trend) -> Document:
    return {
        "series": series_document(trend.series),
        "points": [point_document(each) for each in trend.points],
        "steps": [_step(each) for each in trend.steps],
        "has_older": trend.has_older,
    }


def _step(step: StepChange) -> Document:
    return {
        "index": step.index,
        "before": step.before,
        "after": step.after,
        "change": step.change if step.HasField("change") else None,
        "verdict": enum_word(step.verdict, verdicts_pb2.Verdict),
        "same_commit": step.same_commit,
        "note": step.note or None,
    }
