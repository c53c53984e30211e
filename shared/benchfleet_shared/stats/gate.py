"""Whether a comparison passes, fails, or could not be judged."""

from collections.abc import Sequence
from typing import NamedTuple

from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.verdicts import JUDGED, Finding, GateResult, Verdict
from benchfleet_shared.stats.intervals import FEWEST_PAIRS
from benchfleet_shared.stats.notes import Advisor
from benchfleet_shared.stats.table import SampleTable


class Decision(NamedTuple):
    """The result of the gate, or why there is none."""

    gate: GateResult | None = None
    unjudged: str = ""
    """As in a Comparison."""


def decide(findings: Sequence[Finding], table: SampleTable, advisor: Advisor) -> Decision:
    """Apply the gate. A pass claims that the change was examined, so it needs a judged row."""
    if any(each.fails_gate for each in findings):
        return Decision(GateResult.FAILED)
    if not table.policy.gate or Side.BASE not in table.sides:
        return Decision()
    judged = [each for each in findings if each.verdict in JUDGED]
    if not judged:
        return Decision(unjudged=_why_nothing_was_compared(findings, table))
    if short := [each for each in judged if _lacks_rounds(each, table)]:
        return Decision(unjudged=_too_few_rounds(max(each.rounds for each in short), advisor))
    if all(_is_unbounded(each) for each in judged):
        return Decision(unjudged="every benchmark fails in most rounds; fix them")
    return Decision(GateResult.PASSED)


def _is_unbounded(finding: Finding) -> bool:
    return finding.verdict == Verdict.INCONCLUSIVE and finding.rounds < FEWEST_PAIRS


def _lacks_rounds(finding: Finding, table: SampleTable) -> bool:
    """Whether more rounds would help the row. They would not if it mostly fails."""
    failures = table.failures.get(finding.name)
    failed = len(set().union(*failures.rounds.values())) if failures else 0
    return _is_unbounded(finding) and finding.rounds >= failed


def _too_few_rounds(rounds: int, advisor: Advisor) -> str:
    wanted = advisor.fewest_rounds
    budget = advisor.budget_flag(wanted) or f"a --budget for {wanted} rounds"
    remedy = f"use {budget}, or measure fewer benchmarks with --bench"
    if advisor.max_rounds < FEWEST_PAIRS:
        remedy = f"raise `max-rounds` to at least {wanted}, with a budget to match"
    return f"a verdict needs at least {FEWEST_PAIRS} rounds, and got {rounds}; {remedy}"


def _why_nothing_was_compared(findings: Sequence[Finding], table: SampleTable) -> str:
    """The cause and the remedy; empty if the suite asks for no verdict on what was paired."""
    paired = [row for row in table.rows if len(row.units) == len(Side)]
    if clash := next((row.unit_clash for row in table.rows if row.unit_clash), None):
        return (
            f"the unit changed from {clash[0]!r} to {clash[1]!r}; list the benchmark files under "
            "`from-head` so that both sides use head's, or declare the `unit` under `results`"
        )
    if any(row.wanted and row.better is None for row in paired):
        return "no metric has a direction; set `better` to lower or higher under `results`"
    if paired and not any(row.wanted for row in table.rows):
        return ""
    added, removed = (
        {each.name for each in findings if each.verdict == verdict}
        for verdict in (Verdict.ADDED, Verdict.REMOVED)
    )
    if added & removed:
        return (
            "the sides report different metrics; list the benchmark files under `from-head` "
            "so that both sides use head's, or name the `metrics` under `results`"
        )
    if added and removed:
        return (
            "no benchmark has the same name on both sides; if they were renamed, "
            "map each old name to its new one under `aliases`"
        )
    if added:
        return (
            "no benchmark works on base; choose a base on which they run, "
            "or measure head alone with `sides: head`"
        )
    return "no benchmark works on both sides; fix them"
