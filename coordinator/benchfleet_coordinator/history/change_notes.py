"""Notes on what changed at a change point: the commit, the machine, or the software on it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from benchfleet_coordinator.store.series import SeriesPoint
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import history_pb2, samples_pb2, verdicts_pb2

if TYPE_CHECKING:
    from benchfleet_coordinator.history.change_points import ChangePoint

# Similar machines take turns at a series. So a fact such as the host counts as changed only if
# the few points before a step share no value of it with the few points after.
_POINTS_PER_SIDE = 3
_MAX_FACTS = 4


def explain(
    steps: Sequence[ChangePoint], points: Sequence[SeriesPoint], better: int
) -> Iterator[history_pb2.StepChange]:
    """Each change point as a message, with its verdict and a note on what changed there."""
    borders = [0, *(step.index for step in steps), len(points)]
    for step, start, end in zip(steps, borders, borders[2:], strict=False):
        before, after = points[start : step.index][-_POINTS_PER_SIDE:], points[step.index : end]
        same_commit = _same_commit(before[-1], after[0])
        has_ratio = step.before > 0 and step.after > 0
        yield history_pb2.StepChange(
            index=step.index,
            before=step.before,
            after=step.after,
            change=step.after / step.before - 1 if has_ratio else None,
            verdict=_verdict(step, better),
            same_commit=same_commit,
            note=_note(
                before[-1],
                after[0],
                same_commit,
                _environment_changes(before, after[:_POINTS_PER_SIDE]),
            ),
        )


def _verdict(step: ChangePoint, better: int) -> verdicts_pb2.Verdict.ValueType:
    if not better:
        return verdicts_pb2.VERDICT_MEASURED
    gained = (step.after > step.before) == (better == samples_pb2.BETTER_HIGHER)
    return verdicts_pb2.VERDICT_IMPROVED if gained else verdicts_pb2.VERDICT_REGRESSED


def _same_commit(one: SeriesPoint, other: SeriesPoint) -> bool:
    """Whether two points measured the same code. A point with no commit is matched by depth."""
    return one.sha == other.sha if one.sha and other.sha else 0 < one.depth == other.depth


def _environment_changes(before: Sequence[SeriesPoint], after: Sequence[SeriesPoint]) -> list[str]:
    old, new = before[-1].environment, after[0].environment
    return [
        f"{name} went from {old[name]} to {new[name]}"
        for name in sorted(old.keys() & new.keys())
        if not {e.environment.get(name) for e in before} & {e.environment.get(name) for e in after}
    ]


def _note(last: SeriesPoint, first: SeriesPoint, same_commit: bool, changes: list[str]) -> str:
    shown = changes[:_MAX_FACTS]
    if len(changes) > _MAX_FACTS:
        shown.append(f"{plural(len(changes) - _MAX_FACTS, 'more thing')} changed")
    facts = ", and ".join(shown)
    if same_commit:
        stayed = "The commit stayed the same" if first.sha else "The branch had no commit meanwhile"
        return (
            f"{stayed}, but {facts}." if facts else f"{stayed}, so the cause is outside the code."
        )
    if not (last.sha and first.sha):
        return f"No commit is recorded; {facts}." if facts else ""
    commits = f"The commit went from {last.sha[:10]} to {first.sha[:10]}"
    return f"{commits}; also, {facts}." if facts else f"{commits}."
