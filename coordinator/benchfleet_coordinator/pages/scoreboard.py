"""The rows of a scoreboard: one benchmark and metric across all cells."""

from collections import defaultdict
from typing import NamedTuple

from benchfleet_shared.charts.labels import natural_order
from benchfleet_shared.charts.rows import findings
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb


class ScoreboardValue(NamedTuple):
    """One cell's value in a row, and whether it is the best of the row."""

    text: str
    best: bool


class ScoreboardRow(NamedTuple):
    """One metric of one benchmark, across all the cells."""

    benchmark: str
    metric: str
    values: list[ScoreboardValue]
    """One for each column of the scoreboard."""


def rows(board: pb.Scoreboard) -> list[ScoreboardRow]:
    table: defaultdict[tuple[str, str], dict[int, Finding]] = defaultdict(dict)
    for column, score in enumerate(board.scores):
        for each in findings(score.measured):
            table[each.name, each.metric][column] = each

    def order(name: tuple[str, str]) -> tuple[bool, list[str], str]:
        primary = any(each.primary for each in table[name].values())
        return not primary, natural_order(name[0]), name[1]

    return [ScoreboardRow(*name, _values(board, table[name])) for name in sorted(table, key=order)]


def _values(board: pb.Scoreboard, found: dict[int, Finding]) -> list[ScoreboardValue]:
    fresh = {
        column: each.head
        for column, each in found.items()
        if each.head is not None and not board.scores[column].stale
    }
    kinds = {(found[column].unit, found[column].better) for column in fresh}
    best = None
    if len(kinds) == 1 and len(set(fresh.values())) > 1 and (better := kinds.pop()[1]):
        best = (min if better == Better.LOWER else max)(fresh.values())
    return [
        ScoreboardValue(_text(found.get(column)), column in fresh and fresh[column] == best)
        for column in range(len(board.scores))
    ]


def _text(finding: Finding | None) -> str:
    if finding and finding.head is not None:
        return format_value(finding.head, finding.unit)
    return "failed" if finding and finding.verdict == Verdict.FAILED else "–"
