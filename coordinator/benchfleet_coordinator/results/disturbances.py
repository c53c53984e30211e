"""What happened on a job's GPUs, and what that means for its verdicts."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

from benchfleet_shared.model.gpus import POWER_CAP
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.verdicts import JUDGED, Comparison, Finding, GateResult, Verdict
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_percent, plural
from benchfleet_shared.v1 import samples_pb2

_SIDES = (samples_pb2.SIDE_HEAD, samples_pb2.SIDE_BASE)
_VOIDED = "too many rounds were voided; run it again on a GPU that is free and cool"


def describe_gpus(rounds: Sequence[samples_pb2.Round]) -> list[str]:
    """Caveats on voided rounds and power caps. They name the side, as head may be the cause."""
    notes = []
    if voided := [each for each in rounds if each.disturbances]:
        counts = Counter((d.side, d.cause) for each in voided for d in each.disturbances)
        causes = "; ".join(
            f"{cause} while {_side_name(side)} ran, {plural(count, 'time')}"
            for (side, cause), count in counts.most_common(4)
        )
        notes.append(f"{plural(len(voided), 'round')} of {len(rounds)} did not count: {causes}.")
    capped = {side: _share_at_power_cap(rounds, side) for side in _SIDES}
    if any(capped.values()):
        shares = " and ".join(
            f"{format_percent(round(s, 2))} of {_side_name(k)}'s" for k, s in capped.items()
        )
        notes.append(f"The GPU was at its power cap for {shares} time; such rounds count.")
    return notes


def _share_at_power_cap(rounds: Sequence[samples_pb2.Round], side: int) -> float:
    readings = [r for each in rounds for t in each.gpus if t.side == side for r in t.readings]
    return sum(bool(each.clock_reasons & POWER_CAP) for each in readings) / max(len(readings), 1)


def _side_name(side: int) -> str | None:
    return enum_word(side, samples_pb2.Side)


def all_inconclusive(comparison: Comparison, policy: Policy) -> Comparison:
    """The result of a job whose every round was voided.

    `comparison` is of the voided rounds, and supplies only the rows' names.
    """
    strict = bool(policy.gate and policy.gate.fail_inconclusive)
    findings = tuple(
        Finding(
            e.name, e.metric, e.unit, e.better, Verdict.INCONCLUSIVE, e.primary, fails_gate=strict
        )
        if e.verdict in JUDGED or (e.verdict == Verdict.MEASURED and e.primary)
        else e
        for e in comparison.findings
        if e.primary or e.verdict != Verdict.MEASURED
    )
    if any(each.fails_gate for each in findings):
        return Comparison(comparison.method, 0, findings, GateResult.FAILED)
    has_gate = comparison.gate or comparison.unjudged
    return Comparison(comparison.method, 0, findings, None, _VOIDED if has_gate else "")


def with_cause(comparison: Comparison, cause: str) -> Comparison:
    """The comparison, with each inconclusive row's note naming what voided the rounds."""
    note = f"Rounds kept being voided by {cause}; run it again on a GPU that is free and cool."
    findings = tuple(
        dataclasses.replace(each, note=note) if each.verdict == Verdict.INCONCLUSIVE else each
        for each in comparison.findings
    )
    lacks_rounds = comparison.unjudged and any(e.verdict == Verdict.INCONCLUSIVE for e in findings)
    unjudged = _VOIDED if lacks_rounds else comparison.unjudged
    return dataclasses.replace(comparison, findings=findings, unjudged=unjudged)
