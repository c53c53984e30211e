"""The rows of a scoreboard: one benchmark and metric across all cells."""

from collections import defaultdict
from typing import NamedTuple

from benchfleet_coordinator.views.scoreboard import Score, Scoreboard
from benchfleet_shared.charts.labels import natural_order
from benchfleet_shared.charts.rows import findings
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.pages.facts import state_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1.verdicts_pb2 import GATE_RESULT_FAILED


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


class CellState(NamedTuple):
    """What became of a cell on the newest commit."""

    text: str
    tone: str
    """The class that colours it: good, bad or none."""


def cell_state(score: Score) -> CellState:
    word = state_word(score.job.state)
    if score.figures and not score.stale and score.figures.job.id == score.job.id:
        if score.figures.job.comparison.gate == GATE_RESULT_FAILED:
            return CellState("gate failed", "bad")
        return CellState(word if word == "succeeded" else "head only", "good")
    return CellState(word, "bad" if score.job.HasField("failure") else "")


def rows(board: Scoreboard) -> list[ScoreboardRow]:
    table: defaultdict[tuple[str, str], dict[int, Finding]] = defaultdict(dict)
    for column, score in enumerate(board.scores):
        for each in findings(score.figures.job) if score.figures else ():
            # A count of changed tests describes one run, so cells cannot be ranked by it.
            if not each.tests_digest:
                table[each.name, each.metric][column] = each

    def order(name: tuple[str, str]) -> tuple[bool, list[str], str]:
        primary = any(each.primary for each in table[name].values())
        return not primary, natural_order(name[0]), name[1]

    comparable = _comparable(board)
    return [
        ScoreboardRow(*name, _values(board, table[name], comparable))
        for name in sorted(table, key=order)
    ]


def _comparable(board: Scoreboard) -> set[int]:
    """The columns that compete for "best": the fresh ones, or until then those of one commit."""
    if fresh := {i for i, each in enumerate(board.scores) if each.figures and not each.stale}:
        return fresh
    waiting = {
        column: each.figures.commit
        for column, each in enumerate(board.scores)
        if each.figures and not each.job.HasField("failure")
    }
    return set(waiting) if len(set(waiting.values())) == 1 else set()


def _values(
    board: Scoreboard, found: dict[int, Finding], comparable: set[int]
) -> list[ScoreboardValue]:
    fresh = {
        column: each.head
        for column, each in found.items()
        if each.head is not None and column in comparable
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
