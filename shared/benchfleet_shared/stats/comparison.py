"""The final verdicts and the gate, from every sample of a job."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchfleet_shared.model.policy import Gate, Policy
from benchfleet_shared.model.samples import Sample, Side
from benchfleet_shared.model.verdicts import JUDGED, Basis, Comparison, Finding, Verdict
from benchfleet_shared.stats import notes, outliers
from benchfleet_shared.stats.arrays import Flags, Floats, median
from benchfleet_shared.stats.evidence import Evidence, RowStatus, evidence_of, status_of
from benchfleet_shared.stats.gate import decide
from benchfleet_shared.stats.intervals import (
    AlphaBudget,
    Estimates,
    Inference,
    count_pairs,
    infer,
    min_stdevs,
    stdev_of,
)
from benchfleet_shared.stats.sizes import sizes_of
from benchfleet_shared.stats.table import MetricRow, SampleTable, by_round
from benchfleet_shared.stats.unjudged import broken_benchmark, explain
from benchfleet_shared.text.quantities import format_percent, format_value, plural

METHOD = "paired-sign-betting/2"
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}
_LARGEST_EXPONENT = 700
_FEWEST_PAIRS_FOR_A_CHANGE = 3
"""The ratio of one or two noisy rounds can be anything, so it is not shown."""


class _RowFigures(NamedTuple):
    """One judged row's figures, in cost, on the scale of its evidence."""

    has_ratio: bool
    worse: bool
    better: bool
    within: bool
    centre: float
    low: float
    high: float
    stdev: float
    threshold: float
    fail_above: float


def compare(
    samples: Iterable[Sample], policy: Policy, seconds_per_round: float | None = None
) -> Comparison:
    """Judge a job's samples. With `seconds_per_round`, advice names a time budget too."""
    return compare_table(SampleTable.of(by_round(samples), policy), seconds_per_round)


def compare_table(table: SampleTable, seconds_per_round: float | None = None) -> Comparison:
    policy = table.policy
    status = RowStatus(*(flags[:, -1] for flags in status_of(table))) if table.rows else None
    budget = AlphaBudget.shared(policy.false_alarm_rate, int(status.noisy.sum()) if status else 0)
    advisor = notes.Advisor(budget, policy.max_rounds, seconds_per_round)
    findings = _with_failures(table, list(_findings(table, status, advisor)) if status else [])
    findings.sort(key=_worst_first)
    return Comparison(METHOD, table.rounds, tuple(findings), *decide(findings, table, advisor))


def _with_failures(table: SampleTable, by_row: list[Finding]) -> list[Finding]:
    """The findings, with one row for each benchmark that failed on head and was not judged."""
    judged = {each.name for each in by_row if each.verdict in JUDGED}
    findings = []
    broken: defaultdict[str, list[tuple[MetricRow, Finding]]] = defaultdict(list)
    for row, finding in zip(table.rows, by_row, strict=True):
        failures = table.failures.get(row.benchmark)
        if failures and Side.HEAD in failures.samples and row.benchmark not in judged:
            broken[row.benchmark].append((row, finding))
        else:
            findings.append(finding)
    for name in table.failures.keys() - {finding.name for finding in findings}:
        findings.append(broken_benchmark(name, broken[name], table))
    return findings


def _findings(table: SampleTable, status: RowStatus, advisor: notes.Advisor) -> Iterator[Finding]:
    """A finding for each row of the table."""
    exact, noisy, has_ratio, steady = status
    evidence = evidence_of(table, has_ratio)
    # A count that never moves, such as allocations, says nothing of how noisy its neighbours are.
    constant_count = steady & ~np.array([row.primary for row in table.rows])
    peers = noisy & has_ratio & ~constant_count
    min_stdev = min_stdevs(evidence, peers, table.policy.false_alarm_rate)
    estimates, near_normal, by_outliers = _estimate(
        evidence, advisor.budget, exact, noisy, min_stdev
    )
    sizes = sizes_of(table, estimates, has_ratio, steady)
    figures = _row_figures(evidence, estimates)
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
        if rounds < _FEWEST_PAIRS_FOR_A_CHANGE and not (row.exact and steady[index]):
            shown = replace(shown, change=None, difference=None)
        if not (exact[index] or noisy[index]):
            yield explain(shown, row, table)
            continue
        assumed = Basis.NEAR_NORMAL if near_normal[index] else Basis.DISTRIBUTION_FREE
        basis = Basis.EXACT if exact[index] else assumed
        caveats = _caveats(row, table, steady[index], dropped=tried[index] - rounds)
        if by_outliers[index]:
            caveats.append(
                notes.outliers(*outliers.count_outliers(evidence.changes[index]), rounds)
            )
        yield _judge(shown, row, figures[index], basis, caveats, advisor, table.policy.gate)


def _estimate(
    evidence: Evidence, budget: AlphaBudget, exact: Flags, noisy: Flags, min_stdev: Floats
) -> Inference:
    """Each row's interval: of zero width for an exact row, and infinite for one not judged."""
    centre = median(evidence.changes)
    half_width = np.where(exact, 0, np.inf)
    estimates = np.array([centre, centre - half_width, centre + half_width])
    near_normal, by_outliers = np.zeros_like(noisy), np.zeros_like(noisy)
    if noisy.any():
        estimates[:, noisy], near_normal[noisy], by_outliers[noisy] = infer(
            evidence[noisy], budget, min_stdev[noisy]
        )
    return Inference(Estimates(*estimates), near_normal, by_outliers)


def _row_figures(evidence: Evidence, estimates: Estimates) -> list[_RowFigures]:
    threshold = evidence.threshold
    columns = (
        evidence.has_ratio,
        estimates.worse(threshold),
        estimates.better(threshold),
        estimates.within(threshold),
        *estimates,
        stdev_of(evidence.changes),
        threshold,
        evidence.fail_above,
    )
    return list(map(_RowFigures._make, zip(*(column.tolist() for column in columns), strict=True)))


def _judge(
    shown: Finding,
    row: MetricRow,
    figures: _RowFigures,
    basis: Basis,
    caveats: list[str],
    advisor: notes.Advisor,
    gate: Gate | None,
) -> Finding:
    half_width = (figures.high - figures.low) / 2
    bounded = math.isfinite(half_width)
    detectable = share = None
    if bounded and figures.has_ratio:
        detectable = max(math.expm1(min(half_width, _LARGEST_EXPONENT)), row.rule.threshold)
    if detectable is not None and basis != Basis.EXACT:
        share = outliers.detectable_share(shown.rounds, figures.threshold)

    fails_gate = False
    if figures.worse:
        verdict = Verdict.REGRESSED
        fails_gate = row.rule.fail_above is None or figures.centre > figures.fail_above
        if (
            figures.low < figures.fail_above < figures.high
            and figures.fail_above > figures.threshold
        ):
            caveats = ["It could lie on either side of fail-above; the estimate decides.", *caveats]
    elif figures.better:
        verdict = Verdict.IMPROVED
    elif figures.within:
        verdict = Verdict.UNCHANGED
    else:
        verdict = Verdict.INCONCLUSIVE
        fails_gate = gate is not None and gate.fail_inconclusive
        caveats = [_what_would_help(row, figures, shown.rounds, detectable, advisor), *caveats]
    return replace(
        shown,
        verdict=verdict,
        basis=basis if bounded or verdict is not Verdict.INCONCLUSIVE else None,
        detectable=detectable,
        detectable_share=share,
        fails_gate=fails_gate and gate is not None,
        note=" ".join(caveats),
    )


def _what_would_help(
    row: MetricRow,
    figures: _RowFigures,
    pairs: int,
    detectable: float | None,
    advisor: notes.Advisor,
) -> str:
    half_width = (figures.high - figures.low) / 2
    if not math.isfinite(half_width):
        return advisor.too_few_rounds(pairs)
    # A change is settled once its interval clears either zero or the threshold.
    size = abs(figures.centre)
    if size >= figures.threshold:
        target = size
    else:
        target = max(figures.threshold - size, figures.threshold / 4)
    one_round = advisor.half_width_of_one_round(half_width, figures.stdev, pairs)
    remedy = advisor.remedy(one_round, target, pairs, size if figures.has_ratio else None)
    if half_width < figures.threshold:
        threshold = format_percent(row.rule.threshold)
        return f"The change could lie on either side of the {threshold} threshold; {remedy}"
    seen = format_value(half_width, row.unit) if detectable is None else format_percent(detectable)
    return f"{plural(pairs, 'round')} could only show a change of {seen} or more; {remedy}"


def _caveats(row: MetricRow, table: SampleTable, steady: bool, dropped: int) -> list[str]:
    caveats = []
    if row.exact and not steady:
        caveats.append("It is declared exact but varies between rounds, so it is judged as noisy.")
    if failures := table.failures.get(row.benchmark):
        caveats.append(notes.flaky(*(len(failures.rounds[side]) for side in Side)))
    elif dropped:
        caveats.append(f"{plural(dropped, 'round')} had a value on one side only and went unused.")
    return caveats


def _worst_first(finding: Finding) -> tuple[int, float, str, str]:
    """A sort key: by verdict, then by the size of the change. A change with no ratio leads."""
    if finding.change is not None and finding.change > -1:
        size = abs(math.log1p(finding.change))
    else:
        size = math.inf if finding.difference else 0
    return _RANKS[finding.verdict], -size, finding.name, finding.metric
