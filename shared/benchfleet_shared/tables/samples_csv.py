"""Writes samples as CSV, with a row for each value."""

import math
from collections.abc import Iterable
from functools import cache

from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.rpc.convert import enum_member, from_message
from benchfleet_shared.tables.spreadsheet import escape_formula, quote_cell
from benchfleet_shared.v1 import samples_pb2
from benchfleet_shared.v1.control_pb2 import JobRound

HEADER = "job,round,side,order,benchmark,metric,unit,value,better,primary,exact,status"


def write_rounds(rounds: Iterable[JobRound]) -> str:
    """Returns the samples of the rounds that were not voided."""
    return write_samples(
        (
            each.job_id,
            enum_member(each.round.first, Side, samples_pb2.Side),
            from_message(s, Sample),
        )
        for each in rounds
        if not each.round.disturbances
        for s in each.round.samples
    )


def write_samples(rows: Iterable[tuple[str, Side | None, Sample]]) -> str:
    """Each of `rows` has a job's id, the side that ran first in the round if any, and a sample."""
    text = cache(lambda text: quote_cell(escape_formula(text)))
    lines = [HEADER]
    for job, first, sample in rows:
        cells = (
            text(job),
            str(sample.round),
            sample.side,
            _order(sample.side, first),
            text(sample.benchmark),
            text(sample.metric),
            text(sample.unit),
            "'-inf" if sample.value == -math.inf else repr(float(sample.value)),
            sample.better or "none",
            "true" if sample.primary else "false",
            "true" if sample.exact else "false",
            "failed" if sample.failed else "ok",
        )
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


def _order(side: Side, first: Side | None) -> str:
    if first is None:
        return ""
    return "first" if side is first else "second"
