"""The final verdicts and the gate, from every sample of a job."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchfleet_shared.policy import Gate, Policy
from benchfleet_shared.quantities import plural
from benchfleet_shared.samples import Sample, Side
from benchfleet_shared.stats import notes
from benchfleet_shared.stats.arrays import Flags, Floats, median
from benchfleet_shared.stats.evidence import Evidence, evidence_of, standing_of
from benchfleet_shared.stats.intervals import (
    Budget,
    Estimates,
    count_pairs,
    infer,
    least_spreads,
    spread_of,
)
from benchfleet_shared.stats.sizes import sizes_of
from benchfleet_shared.stats.table import Row, Table, by_round
from benchfleet_shared.stats.unjudged import broken_benchmark, explain
from benchfleet_shared.verdicts import Basis, Comparison, Finding, GateResult, Verdict

METHOD = "paired-sign-betting/1"
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}
_LARGEST_EXPONENT = 700


class _Reading(NamedTuple):
    """One judged row's figures, in cost, on the scale of its evidence."""

    has_ratio: bool
    worse: bool
    better: bool
    within: bool
    centre: float
    low: float
    high: float
    spread: float
    threshold: float
    fail_above: float


def compare(samples: Iterable[Sample], policy: Policy) -> Comparison:
    return compare_table(Table.of(by_round(samples), policy))


def compare_table(table: Table) -> Comparison:
    findings = []
    broken: defaultdict[str, list[tuple[Row, Finding]]] = defaultdict(list)
    for row, finding in zip(table.rows, _findings(table), strict=True):
        if Side.HEAD in table.failures.get(row.benchmark, ()):
            broken[row.benchmark].append((row, finding))
        else:
            findings.append(finding)
    for name in table.failures.keys() - {finding.name for finding in findings}:
        findings.append(broken_benchmark(name, broken[name], table))
    findings.sort(key=_worst_first)
    return Comparison(METHOD, table.rounds, tuple(findings), _gate(findings, table.policy.gate))


def _findings(table: Table) -> Iterator[Finding]:
    """One for each row of the table."""
    if not table.rows:
        return
    exact, noisy, has_ratio, steady = (flags[:, -1] for flags in standing_of(table))
    evidence = evidence_of(table, has_ratio)
    budget = Budget.shared(table.policy.false_alarm_rate, int(noisy.sum()))
    least_spread = least_spreads(evidence, noisy & has_ratio, table.policy.false_alarm_rate)
    estimates, near_normal = _estimate(evidence, budget, exact, noisy, least_spread)
    sizes = sizes_of(table, estimates, has_ratio, steady)
    readings = _readings(evidence, estimates, has_ratio)
    pairs = count_pairs(evidence.changes).tolist()
    tried = (~np.isnan(table.values)).any(axis=0).sum(axis=-1).tolist()

    for index, row in enumerate(table.rows):
        rounds = pairs[index] if len(row.units) == len(Side) else tried[index]
        shown = Finding(
            row.benchmark,
            row.metric,
            row.unit,
            row.better,
            Verdict.MEASURED,
            row.primary,
            rounds,
            *sizes[index],
        )
        if not (exact[index] or noisy[index]):
            yield explain(shown, row, table)
            continue
        assumed = Basis.NEAR_NORMAL if near_normal[index] else Basis.DISTRIBUTION_FREE
        basis = Basis.EXACT if exact[index] else assumed
        caveats = _caveats(row.exact and not steady[index], dropped=tried[index] - rounds)
        yield _judge(shown, row, readings[index], basis, caveats, budget, table.policy.gate)


def _estimate(
    evidence: Evidence, budget: Budget, exact: Flags, noisy: Flags, least_spread: Floats
) -> tuple[Estimates, Flags]:
    """Exact rows get an interval of no width, and rows that are not judged an endless one."""
    centre = median(evidence.changes)
    reach = np.where(exact, 0, np.inf)
    estimates = np.array([centre, centre - reach, centre + reach])
    near_normal = np.zeros_like(noisy)
    if noisy.any():
        estimates[:, noisy], near_normal[noisy] = infer(
            evidence[noisy], budget, least_spread[noisy]
        )
    return Estimates(*estimates), near_normal


def _readings(evidence: Evidence, estimates: Estimates, has_ratio: Flags) -> list[_Reading]:
    threshold = evidence.threshold
    columns = (
        has_ratio,
        estimates.worse(threshold),
        estimates.better(threshold),
        estimates.within(threshold),
        *estimates,
        spread_of(evidence.changes),
        threshold,
        evidence.fail_above,
    )
    return list(map(_Reading._make, zip(*(column.tolist() for column in columns), strict=True)))


def _judge(
    shown: Finding,
    row: Row,
    reading: _Reading,
    basis: Basis,
    caveats: list[str],
    budget: Budget,
    gate: Gate | None,
) -> Finding:
    reach = (reading.high - reading.low) / 2
    bounded = math.isfinite(reach)
    detectable = None
    if bounded and reading.has_ratio:
        detectable = max(math.expm1(min(reach, _LARGEST_EXPONENT)), row.rule.threshold)

    fails_gate = False
    if reading.worse:
        verdict = Verdict.REGRESSED
        fails_gate = row.rule.fail_above is None or reading.centre > reading.fail_above
        if (
            reading.low < reading.fail_above < reading.high
            and reading.fail_above > reading.threshold
        ):
            caveats = ["It could lie on either side of fail-above; the estimate decides.", *caveats]
    elif reading.better:
        verdict = Verdict.IMPROVED
    elif reading.within:
        verdict = Verdict.UNCHANGED
    else:
        verdict = Verdict.INCONCLUSIVE
        fails_gate = gate is not None and gate.fail_inconclusive
        caveats = [_what_would_help(row, reading, shown.rounds, detectable, budget), *caveats]
    return replace(
        shown,
        verdict=verdict,
        basis=basis if bounded or verdict is not Verdict.INCONCLUSIVE else None,
        detectable=detectable,
        fails_gate=fails_gate and gate is not None,
        note=" ".join(caveats),
    )


def _what_would_help(
    row: Row, reading: _Reading, pairs: int, detectable: float | None, budget: Budget
) -> str:
    reach = (reading.high - reading.low) / 2
    if not math.isfinite(reach):
        return notes.too_few_rounds(pairs, budget)
    if reach < reading.threshold:
        gap = max(reading.threshold - abs(reading.centre), reading.threshold / 4)
        needed = notes.rounds_to_narrow(reach, gap, reading.spread, pairs, budget)
        return notes.near_threshold(row.rule.threshold, needed)
    needed = notes.rounds_to_narrow(reach, reading.threshold, reading.spread, pairs, budget)
    if detectable is None:
        return notes.too_noisy(reach, row.unit, pairs, needed)
    return notes.too_noisy(detectable, None, pairs, needed)


def _caveats(exact_but_varies: bool, dropped: int) -> list[str]:
    caveats = []
    if exact_but_varies:
        caveats.append("It is declared exact but varies between rounds, so it is judged as noisy.")
    if dropped:
        caveats.append(f"{plural(dropped, 'round')} had a value on one side only and went unused.")
    return caveats


def _worst_first(finding: Finding) -> tuple[int, float, str, str]:
    """By verdict, then by the size of the change in cost; a change with no ratio leads."""
    if finding.change is not None and finding.change > -1:
        size = abs(math.log1p(finding.change))
    else:
        size = math.inf if finding.difference else 0
    return _RANKS[finding.verdict], -size, finding.name, finding.metric


def _gate(findings: list[Finding], gate: Gate | None) -> GateResult | None:
    if any(finding.fails_gate for finding in findings):
        return GateResult.FAILED
    compared = any(finding.difference is not None for finding in findings)
    return GateResult.PASSED if gate and compared else None
