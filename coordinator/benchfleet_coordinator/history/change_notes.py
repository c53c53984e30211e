"""Notes on what changed at a change point: the commit, the machine, or the software on it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from benchfleet_coordinator.history.messages import point_message
from benchfleet_coordinator.store.series import DescribedPoint, SeriesPoint
from benchfleet_shared.model.samples import Better
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import history_pb2, verdicts_pb2

if TYPE_CHECKING:
    from benchfleet_coordinator.history.change_points import ChangePoint

# Similar machines take turns at a series. So a fact such as the host counts as changed only if
# the few points before a step share no value of it with the few points after.
POINTS_PER_SIDE = 3
_MAX_FACTS = 6


def explain(
    step: ChangePoint,
    before: Sequence[DescribedPoint],
    after: Sequence[DescribedPoint],
    better: Better | None,
) -> history_pb2.StepChange:
    """A change point as a message, given the few points on each side of it."""
    last, first = before[-1].point, after[0].point
    same_commit = _same_commit(last, first)
    changes = _changes(*([each.point.environment for each in side] for side in (before, after)))
    changes += _changes(*([each.packages for each in side] for side in (before, after)))
    message = history_pb2.StepChange(
        before=step.before,
        after=step.after,
        change=step.after / step.before - 1 if step.before > 0 and step.after > 0 else None,
        verdict=_verdict(step, better),
        same_commit=same_commit,
        note=_note(last, first, same_commit, changes),
        at=point_message(first),
    )
    message.at.ClearField("environment")
    return message


def _verdict(step: ChangePoint, better: Better | None) -> verdicts_pb2.Verdict.ValueType:
    if not better:
        return verdicts_pb2.VERDICT_MEASURED
    gained = (step.after > step.before) == (better is Better.HIGHER)
    return verdicts_pb2.VERDICT_IMPROVED if gained else verdicts_pb2.VERDICT_REGRESSED


def _same_commit(one: SeriesPoint, other: SeriesPoint) -> bool:
    """Whether two points measured the same code. A point with no commit is matched by depth."""
    return one.sha == other.sha if one.sha and other.sha else 0 < one.depth == other.depth


def _changes(before: Sequence[Mapping[str, str]], after: Sequence[Mapping[str, str]]) -> list[str]:
    old, new = before[-1], after[0]
    return [
        f"{name} went from {old[name]} to {new[name]}"
        for name in sorted(old.keys() & new.keys())
        if not {each.get(name) for each in before} & {each.get(name) for each in after}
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
