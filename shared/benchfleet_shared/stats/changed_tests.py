"""Which tests changed between two sides, as rows of a comparison."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from benchfleet_shared.model.digests import short_digest
from benchfleet_shared.model.named_tests import NamedTests
from benchfleet_shared.model.policy import Policy
from benchfleet_shared.model.rules import rule_for
from benchfleet_shared.model.samples import Better
from benchfleet_shared.model.verdicts import (
    Basis,
    ChangeOfTest,
    Comparison,
    Finding,
    GateResult,
    Verdict,
)

MAX_NAMES = 1000
"""For each row. Every page and message that shows a run carries the names of all its cells."""
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}


def changes_between(base: NamedTests, head: NamedTests) -> dict[ChangeOfTest, list[str]]:
    """The sorted names of the tests with each kind of change, worst kind first."""
    before, after = ([Counter(names) for names in side] for side in (base, head))
    found = defaultdict(list)
    for name in {*base.names(), *head.names()}:
        was, now = ([times.get(name, 0) for times in side] for side in (before, after))
        if was != now and (change := _change(was, now)):
            found[change].append(name)
    return {change: sorted(found[change]) for change in ChangeOfTest if change in found}


def _change(was: Sequence[int], now: Sequence[int]) -> ChangeOfTest | None:
    """How a name changed, from the times that it passed, failed and was skipped on each side.

    Tests may share a name, and one of them must not hide the loss of another.
    """
    (passed_before, failed_before, skipped_before), (passed, failed, skipped) = was, now
    if not any(now):
        return ChangeOfTest.VANISHED
    if not any(was):
        return ChangeOfTest.ADDED_FAILING if failed else None
    if failed and not failed_before:
        return ChangeOfTest.NEWLY_FAILING
    if passed < passed_before and (failed > failed_before or (failed and not passed)):
        return ChangeOfTest.NEWLY_FAILING
    if passed < passed_before and skipped > skipped_before:
        return ChangeOfTest.NEWLY_SKIPPED
    if passed and failed < failed_before and (passed > passed_before or not failed):
        return ChangeOfTest.NEWLY_PASSING
    if passed > passed_before and skipped < skipped_before:
        return ChangeOfTest.NEWLY_PASSING
    return None


def with_changed_tests(
    comparison: Comparison,
    benchmark: str,
    changes: Mapping[ChangeOfTest, Sequence[str]],
    policy: Policy,
) -> Comparison:
    """The comparison with a row for each kind of change. No threshold applies to these rows."""
    rows = [_row(benchmark, change, names, policy) for change, names in changes.items()]
    findings = sorted([*rows, *comparison.findings], key=lambda each: _RANKS[each.verdict])
    comparison = replace(comparison, findings=tuple(findings))
    if any(each.fails_gate for each in rows):
        return replace(comparison, gate=GateResult.FAILED, unjudged="")
    return comparison


def _row(benchmark: str, change: ChangeOfTest, names: Sequence[str], policy: Policy) -> Finding:
    is_gain = change == ChangeOfTest.NEWLY_PASSING
    if rule_for(benchmark, change, policy).judge is False:
        verdict = Verdict.MEASURED
    elif not names:
        verdict = Verdict.UNCHANGED
    elif change == ChangeOfTest.VANISHED and not (policy.gate and policy.gate.fail_removed):
        verdict = Verdict.REMOVED
    else:
        verdict = Verdict.IMPROVED if is_gain else Verdict.REGRESSED
    return Finding(
        benchmark,
        change.value,
        "",
        Better.HIGHER if is_gain else Better.LOWER,
        verdict,
        primary=False,
        rounds=1,
        base=0,
        head=len(names),
        difference=len(names),
        basis=Basis.EXACT,
        fails_gate=verdict == Verdict.REGRESSED and policy.gate is not None,
        tests=tuple(names[:MAX_NAMES]),
        tests_digest=short_digest("\n".join(names).encode()),
    )
