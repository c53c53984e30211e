"""A bisection's search, which docs/bisect.md describes. It does no I/O.

The search keeps no state. Each time, it starts again from the steps that have been made, and runs
until it needs one more. So a restart loses nothing.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from benchfleet_coordinator.batches.commit_graph import CommitGraph
from benchfleet_coordinator.batches.steps import (
    Change,
    Origin,
    OriginKind,
    Purpose,
    Question,
    Row,
    Step,
)
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.verdicts import CHANGED, JUDGED, Finding

MAX_STEPS = 60
_EFFORTS = (1, 2, 4)
_DRIFT_SHARE = 0.2
"""Halving towards the larger part keeps a step whole, but leaves less than this of a drift."""
_DRIFT_COMMITS = 3
"""What is left of a drift is also no more than this many average commits hold."""
_LEAST_OTHER_SHARE = 0.05
"""A change that is smaller than this share of the largest gets no step of its own."""
_ALWAYS_SEARCHED = math.log(1.1)
_MOST = 0.75


@dataclass
class Progress:
    """What the steps so far have shown, and the next step if one is needed."""

    origins: list[Origin] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    inconclusive: list[Finding] = field(default_factory=list)
    unsearched: list[str] = field(default_factory=list)
    """The benchmarks that may hold a change which is too small beside the others."""
    question: Question | None = None
    thresholds: dict[Row, float] = field(default_factory=dict)
    """The rows that the next step is for, each with the change that it must tell from none."""


def search(graph: CommitGraph, policy: Policy, steps: Sequence[Step]) -> Progress:
    """Go on from these steps, of which the first has compared the ends."""
    progress = Progress()
    needs: dict[Question, dict[Row, _StepNeededError]] = {}
    path, ends = graph.main_path(), steps[0].findings
    for row, finding in ends.items():
        if finding.verdict in JUDGED:
            threshold = math.log1p(rule_for(*row, policy).threshold)
            try:
                _RowSearch(graph, steps, row, threshold, progress).run(path)
            except _StepNeededError as needed:
                needs.setdefault(needed.question, {})[row] = needed
    # Rows that need the same step share it. The largest change goes first.
    stakes = {question: max(e.size for e in rows.values()) for question, rows in needs.items()}
    changes = (abs(Change.of(each, "").size) for each in ends.values() if each.verdict in CHANGED)
    least = min(_LEAST_OTHER_SHARE * max(changes, default=0), _ALWAYS_SEARCHED)
    if needs and stakes[question := max(stakes, key=stakes.__getitem__)] >= least:
        progress.question = question
        progress.thresholds = {row: math.expm1(e.threshold) for row, e in needs[question].items()}
    else:
        progress.unsearched = sorted({row.benchmark for rows in needs.values() for row in rows})
    progress.origins.sort(key=lambda each: -abs(Change.of(each.finding, "").size))
    return progress


def false_alarm_share(step_number: int) -> float:
    """The share of the search's false-alarm rate that a step gets. All of them add up to one."""
    return 0.5 if step_number == 1 else 4 / ((step_number + 6) * (step_number + 7))


class _StepNeededError(Exception):
    """The signal that a row's search needs a step which has not been made yet."""

    def __init__(self, question: Question, threshold: float, size: float) -> None:
        """`size` is that of the change which the step is to prove or to locate."""
        self.question, self.threshold, self.size = question, threshold, size


@dataclass
class _RowSearch:
    """The search for one row's changes."""

    graph: CommitGraph
    steps: Sequence[Step]
    row: Row
    threshold: float
    progress: Progress
    _used: Counter[tuple[str, str]] = field(default_factory=Counter)
    _skipped: set[str] = field(default_factory=set)
    _origins: list[Origin] = field(default_factory=list)
    _size: float = 0
    """Of the change that is being followed."""

    def run(self, path: Sequence[str]) -> None:
        self._size = abs(Change.of(self.steps[0].findings[self.row], "").size)
        change = self._check(path, Purpose.ENDS, self.threshold)
        is_open = change and not (
            change.reaches(self.threshold) or change.is_within(self.threshold)
        )
        if is_open and not any(each.verdict in CHANGED for each in self.steps[0].findings.values()):
            # Before the whole search is given up, a row gets more rounds even if it looks flat.
            change = self._check(path, Purpose.ENDS, self.threshold) or change
        if change and change.reaches(self.threshold):
            try:
                self._locate(path, change, merge="")
            finally:
                # While a step is still needed, these are what has been found so far.
                self.progress.origins += _without_undone(self._origins, self.threshold)
        elif not (change and change.is_within(self.threshold)):
            finding = change.finding if change else self.steps[0].findings[self.row]
            self.progress.inconclusive.append(finding)

    def _locate(self, path: Sequence[str], whole: Change, merge: str) -> None:
        """Find where `whole`, the change from the path's first commit to its last, comes from."""
        self._size = total = abs(whole.size)
        levels = {0: 0.0, len(path) - 1: total}
        low, high = 0, len(path) - 1
        base = 0  # It stays while the level does, so that its build can be used again.
        while (middle := self._middle(path, low, high)) is not None:
            size = min(levels[high], total) - levels[base]
            is_small = size < _DRIFT_SHARE * total
            if is_small and size < max(
                2 * self.threshold, _DRIFT_COMMITS * total / (len(path) - 1)
            ):
                self._found(OriginKind.DRIFT, path, whole, merge)
                return
            change = self._halve(path[base], path[middle], whole, size)
            if change is None and path[middle] in self._skipped:
                continue
            if change is None and is_small:
                self._found(OriginKind.DRIFT, path, whole, merge)
                return
            if change is None:
                self._found(OriginKind.UNDECIDED, path[low : high + 1], whole, merge)
                return
            levels[middle] = levels[base] + change.size
            if change.size >= size / 2:
                high = middle
            else:
                low = middle
                base = middle if change.size > (1 - _MOST) * size else base
        kind = self._confirm(path, low, high, whole, merge)
        if kind in (OriginKind.CULPRIT, OriginKind.RANGE):
            rests = {(0, low): levels[low], (high, len(path) - 1): total - levels[high]}
            for (start, end), rest in rests.items():
                if abs(rest) >= max(self.threshold, _LEAST_OTHER_SHARE * total):
                    self._look_into(path[start : end + 1], abs(rest), merge)

    def _confirm(
        self, path: Sequence[str], low: int, high: int, whole: Change, merge: str
    ) -> OriginKind:
        """Compare the commits that are left with each other, and record what that shows."""
        suspects = path[low : high + 1]
        needed = min(self.threshold, abs(whole.size) / 2)
        change: Change | None = whole
        if len(suspects) < len(path):
            tries = self._tries(suspects, Purpose.CONFIRM, needed)
            settled = (each for each in tries if each.reaches(needed) or each.is_within(needed))
            change = next(settled, None)
        if change is None:
            return self._found(OriginKind.UNDECIDED, suspects, whole, merge)
        if not (change.reaches(needed) and change.towards(whole).size > 0):
            return self._found(OriginKind.DRIFT, path, whole, merge)
        if len(suspects) > 2:
            return self._found(OriginKind.RANGE, suspects, change, merge)
        for branch in self.graph.merged_paths(*suspects):
            needed = abs(change.size) / 2
            own = self._check(branch, Purpose.BRANCH, needed)
            if own and own.reaches(needed) and own.towards(whole).size > 0:
                self._locate(branch, own, merge or suspects[-1])
                return OriginKind.CULPRIT
        return self._found(OriginKind.CULPRIT, suspects, change, merge)

    def _look_into(self, path: Sequence[str], expected: float, merge: str) -> None:
        self._size, needed = expected, max(self.threshold, expected / 2)
        change = self._check(path, Purpose.REST, needed)
        if change and change.reaches(self.threshold):
            self._locate(path, change, merge)

    def _check(self, path: Sequence[str], purpose: Purpose, needed: float) -> Change | None:
        """Compare a path's ends, with more rounds while a change is likely but not proven."""
        change = None
        for change in self._tries(path, purpose, needed):
            if change.reaches(needed) or not change.might_reach(needed):
                break
        return change

    def _halve(self, base: str, head: str, whole: Change, size: float) -> Change | None:
        """Compare until it is proven that some of `size` lies on the side that holds more of it."""
        for each in self._tries([base, head], Purpose.NARROW, size / 2):
            change = each.towards(whole)
            is_proven = change.low > 0 if change.size >= size / 2 else change.high < _MOST * size
            if is_proven:
                return change
        return None

    def _tries(self, path: Sequence[str], purpose: Purpose, threshold: float) -> Iterator[Change]:
        """Comparisons of a path's ends that have not been used yet, each longer than the last."""
        pair = path[0], path[-1]
        made = [
            each
            for each in self.steps
            if (each.base, each.head) == pair
            and (each.broken or each.rows is None or self.row in each.rows)
        ]
        for effort in _EFFORTS[self._used[pair] if purpose == Purpose.ENDS else 0 :]:
            if self._used[pair] == len(made):
                if len(self.steps) >= MAX_STEPS:
                    return
                raise _StepNeededError(Question(*pair, purpose, effort), threshold, self._size)
            step = made[self._used[pair]]
            self._used[pair] += 1
            finding = step.findings.get(self.row)
            if step.broken == step.base and effort != _EFFORTS[-1]:
                continue  # Base has nearly always worked in an earlier step.
            if step.broken or not finding or finding.verdict not in JUDGED:
                self._skip(step)
                return
            yield Change.of(finding, step.run_id)

    def _skip(self, step: Step) -> None:
        commit = step.broken or step.head
        self._skipped.add(commit)
        if commit not in self.progress.skipped:
            self.progress.skipped.append(commit)

    def _middle(self, path: Sequence[str], low: int, high: int) -> int | None:
        """The middle of the longest stretch between two indexes that has no skipped commit."""
        groups = groupby(range(low + 1, high), key=lambda index: path[index] in self._skipped)
        stretches = [list(indexes) for is_skipped, indexes in groups if not is_skipped]
        longest = max(stretches, key=len, default=None)
        return longest[len(longest) // 2] if longest else None

    def _found(
        self, kind: OriginKind, path: Sequence[str], change: Change, merge: str
    ) -> OriginKind:
        self._origins.append(
            Origin(kind, path[0], path[-1], tuple(path[1:]), change.finding, change.run_id, merge)
        )
        return kind


def _without_undone(origins: Sequence[Origin], threshold: float) -> list[Origin]:
    """Leave out each pair of changes that cancel out, since the ends do not differ by them."""
    kept: list[Origin] = []
    for origin in origins:
        size = Change.of(origin.finding, "").size
        limit = min(max(threshold, abs(size) / 10), abs(size) / 2)
        opposite = [each for each in kept if abs(size + Change.of(each.finding, "").size) <= limit]
        if opposite:
            kept.remove(opposite[0])
        else:
            kept.append(origin)
    return kept
