"""Series as JSON. Scripts rely on these fields: add to them, but never rename or remove."""

from typing import Any

from benchfleet_shared.reports.run_json import acceptance
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2, verdicts_pb2

Document = dict[str, Any]


def series(series: history_pb2.Series) -> Document:
    return {
        "id": series.id or None,
        **labels(series),
        "latest": point(series.latest) if series.HasField("latest") else None,
        "step": _listed_step(series.step) if series.HasField("step") else None,
        "continued_by": series.continued_by or None,
    }


def point(point: history_pb2.Point) -> Document:
    return {
        "measured_at": point.measured_at.ToJsonString() if point.HasField("measured_at") else None,
        "value": point.value,
        "commit": point.commit or None,
        "subject": point.subject or None,
        "run_id": point.run_id or None,
        "environment": dict(sorted(point.environment.items())),
        "samples": list(point.samples),
        "accepted": acceptance(point.accepted) if point.HasField("accepted") else None,
    }


def trend(trend: history_pb2.Trend) -> Document:
    return {
        "series": series(trend.series),
        "points": [point(each) for each in trend.points],
        "steps": [{"index": each.index} | _step(each) for each in trend.steps],
        "joins": [{"index": each.index, "note": each.note} for each in trend.joins],
        "has_older": trend.has_older,
    }


def one_import(found: history_pb2.Import) -> Document:
    return {
        "id": found.id,
        "repository": found.repository,
        "source": found.source or None,
        "by": found.by,
        "at": found.at.ToJsonString(),
        "points": found.points,
        "suites": list(found.suites),
    }


def _listed_step(step: history_pb2.StepChange) -> Document:
    return _step(step) | {"at": point(step.at)}


def _step(step: history_pb2.StepChange) -> Document:
    return {
        "before": step.before,
        "after": step.after,
        "change": step.change if step.HasField("change") else None,
        "verdict": enum_word(step.verdict, verdicts_pb2.Verdict),
        "same_commit": step.same_commit,
        "note": step.note or None,
    }


def labels(series: history_pb2.Series) -> Document:
    return {
        "repository": series.repository or None,
        "branch": series.branch or None,
        "suite": series.suite or None,
        "cell": dict(sorted(series.cell.items())),
        "variant": series.variant or None,
        "benchmark": series.benchmark,
        "metric": series.metric,
        "unit": series.unit,
        "mode": enum_word(series.mode, jobs_pb2.Mode),
        "hardware": series.hardware or None,
        "better": enum_word(series.better, samples_pb2.Better),
        "primary": series.primary,
        "exact": series.exact,
        "former_names": list(series.former_names),
    }
