"""The rows that get no statistics: failed, added, removed, incomparable or merely measured."""

from collections.abc import Sequence
from dataclasses import replace

from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.stats.table import MetricRow, SampleTable

_BOTH_FAIL = "It fails on base too, so head did not break it."


def explain(shown: Finding, row: MetricRow, table: SampleTable) -> Finding:
    """The verdict on a row that is not judged, and whose benchmark did not fail on head."""
    works_on_base, works_on_head = Side.BASE in row.units, Side.HEAD in row.units
    tried_on_base = Side.BASE in row.sides or row.benchmark in table.failures
    if row.unit_clash:
        return _incomparable(shown, row, row.unit_clash)
    if Side.HEAD not in row.sides:
        return _removed(shown, row, table)
    if not works_on_head and not row.wanted:
        return replace(shown, note="Head gave no usable value.")
    if not works_on_head:
        if tried_on_base and not works_on_base:
            return replace(shown, verdict=Verdict.FAILED, note=_BOTH_FAIL)
        note = "Head gave no usable value."
        return replace(shown, verdict=Verdict.FAILED, fails_gate=_breaking_fails(table), note=note)
    if not works_on_base and Side.BASE in table.sides:
        return replace(
            shown, verdict=Verdict.ADDED, note="It fails on base." if tried_on_base else ""
        )
    if works_on_base and row.wanted:
        return replace(shown, note="Set `better` to lower or higher to have it judged.")
    return shown


def broken_benchmark(
    name: str, rows: Sequence[tuple[MetricRow, Finding]], table: SampleTable
) -> Finding:
    """The one row of a benchmark that failed on head, or of which only a failure is known."""
    failures = table.failures[name].samples
    if rows:
        _, main = min(rows, key=lambda pair: (not pair[0].primary, pair[0].metric))
        metric, unit, better, base = main.metric, main.unit, main.better, main.base
    else:
        sample = failures.get(Side.HEAD) or failures[Side.BASE]
        metric, unit, better, base = sample.metric, sample.unit, sample.better, None
    shown = Finding(name, metric, unit, better, Verdict.FAILED, base=base)
    if Side.HEAD not in failures:
        return replace(shown, verdict=Verdict.REMOVED, note="It fails on base.")

    working = {side for row, _ in rows for side in row.units}
    # A benchmark that was flaky on base and never works on head is still head's doing.
    head_is_worse = working == {Side.BASE} or table.failures[name].broken_by_head(table.rounds)[-1]
    if not head_is_worse:
        return replace(shown, note=_BOTH_FAIL)
    ignored = rule_for(name, metric, table.policy).judge is False
    return replace(
        shown,
        fails_gate=_breaking_fails(table) and not ignored,
        note="It fails on head in some rounds." if Side.HEAD in working else "It fails on head.",
    )


def _breaking_fails(table: SampleTable) -> bool:
    return bool(table.policy.gate) or table.policy.fail_broken


def _removed(shown: Finding, row: MetricRow, table: SampleTable) -> Finding:
    gate = table.policy.gate
    fails_gate = bool(gate and gate.fail_removed and row.wanted)
    return replace(shown, verdict=Verdict.REMOVED, fails_gate=fails_gate)


def _incomparable(shown: Finding, row: MetricRow, clash: tuple[str, str]) -> Finding:
    base_unit, head_unit = row.units.get(Side.BASE), row.units.get(Side.HEAD)
    if {base_unit, head_unit} == set(clash):
        note = f"Base is in {base_unit!r} and head in {head_unit!r}."
        head = shown.head
    else:
        note = f"The unit changes from {clash[0]!r} to {clash[1]!r} between rounds."
        head = None
    unit = row.unit if head_unit is None else head_unit
    return Finding(
        shown.name,
        shown.metric,
        unit,
        shown.better,
        Verdict.INCOMPARABLE,
        shown.primary,
        head=head,
        note=note,
    )
