"""The first line of a report: what was found, and what was not ruled out.

The line is plain text in which a benchmark's name stands between backticks.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

from benchfleet_shared.model.verdicts import JUDGED, Comparison, Finding, GateResult, Verdict
from benchfleet_shared.text.quantities import format_percent, plural
from benchfleet_shared.text.sanitize import shorten

_LARGE_CHANGE = math.log(1.1)
_MAX_NAMES = 3
_MAX_NAME_LENGTH = 60
_UNPAIRED = {Verdict.ADDED, Verdict.REMOVED, Verdict.INCOMPARABLE}


def first_line(comparison: Comparison) -> str:
    return f"{', '.join(describe_counts(comparison).values())}. {conclusion(comparison)}".rstrip()


def describe_counts(comparison: Comparison) -> dict[Verdict, str]:
    """Returns a phrase such as "2 regressed" for each verdict. Removed benchmarks are named."""
    words = {verdict: f"{n:,} {verdict}" for verdict, n in _count_findings(comparison).items()}
    if accepted := sum(bool(each.accepted) for each in comparison.findings):
        is_all = accepted == _count_findings(comparison)[Verdict.REGRESSED]
        words[Verdict.REGRESSED] += " (accepted)" if is_all else f" ({accepted:,} accepted)"
    if names := removed_benchmarks(comparison.findings):
        more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
        words[Verdict.REMOVED] += f" ({', '.join(map(_quoted, names[:_MAX_NAMES]))}{more})"
    return words


def counts_to_report(counts: Mapping[Verdict, int]) -> dict[Verdict, int]:
    """Orders counts of rows by verdict, worst first. `measured` is kept only if it is alone."""
    shown = [each for each in Verdict if each in counts and each != Verdict.MEASURED]
    return {verdict: counts[verdict] for verdict in shown or counts}


def _count_findings(comparison: Comparison) -> dict[Verdict, int]:
    return counts_to_report(Counter(each.verdict for each in comparison.findings))


def conclusion(comparison: Comparison) -> str:
    """Says whether the gate passed, and what could not be ruled out. May be empty."""
    if comparison.gate == GateResult.FAILED:
        return "The gate fails."
    if comparison.unjudged:
        return f"Could not judge: {comparison.unjudged.partition(';')[0]}."
    verdicts = _count_findings(comparison).keys()
    if verdicts <= _UNPAIRED:
        return "Nothing could be compared."
    doubts = _describe_doubts(comparison.findings)
    if doubts and Verdict.REGRESSED not in verdicts:
        return f"No regression found; {doubts}."
    if comparison.gate:
        return f"The gate passes; {doubts}." if doubts else "The gate passes."
    return ""


def remedy(comparison: Comparison) -> str:
    """Says what to do about a comparison that could not be judged. Empty for any other."""
    words = comparison.unjudged.partition("; ")[2]
    return f"{words[0].upper()}{words[1:]}." if words else ""


def leaves_doubt(comparison: Comparison) -> bool:
    """Returns whether a regression may have been missed. If so, a pass is not shown as green."""
    judged = any(each.verdict in JUDGED for each in comparison.findings)
    unpaired = _count_findings(comparison).keys() <= _UNPAIRED
    return bool(_describe_doubts(comparison.findings)) if judged else unpaired


def is_suspect(finding: Finding) -> bool:
    """Returns whether an inconclusive row looks like a large change. Reports always show those."""
    if finding.verdict != Verdict.INCONCLUSIVE:
        return False
    if finding.change is None:
        return bool(finding.difference)
    return abs(finding.log_cost(finding.change)) >= _LARGE_CHANGE


def removed_benchmarks(findings: Sequence[Finding]) -> list[str]:
    """Returns the names of the benchmarks that have no row at all on head."""
    present = {each.name for each in findings if each.verdict != Verdict.REMOVED}
    return list(dict.fromkeys(each.name for each in findings if each.name not in present))


def _describe_doubts(findings: Sequence[Finding]) -> str:
    open_rows = [each for each in findings if each.verdict == Verdict.INCONCLUSIVE]
    incomparable = {each.name for each in findings if _lacks_verdict(each)}
    if not any(each.verdict in JUDGED for each in findings):
        return ""
    doubts = [_describe_inconclusive(open_rows)] if open_rows else []
    if suspect := next(filter(_is_likely_worse, open_rows), None):
        size = math.expm1(suspect.log_cost(suspect.change or 0))
        doubts.append(f"{_quoted(suspect.name)} looks {format_percent(size)} worse")
    if incomparable:
        doubts.append(f"{plural(len(incomparable), 'benchmark')} could not be compared")
    return ", and ".join(doubts)


def _lacks_verdict(finding: Finding) -> bool:
    """Returns whether a row that should have been judged could not be."""
    lacks_direction = finding.verdict == Verdict.MEASURED and not finding.better and finding.note
    return finding.verdict in (Verdict.INCOMPARABLE, Verdict.FAILED) or bool(lacks_direction)


def _describe_inconclusive(open_rows: Sequence[Finding]) -> str:
    benchmarks = plural(len({each.name for each in open_rows}), "benchmark")
    ends = [_worst_end(each) for each in open_rows if not each.difference_interval]
    if not ends or max(ends) == math.inf:
        return f"{benchmarks} could hide a change of any size"
    percent = 100 * math.expm1(max(*ends, 0))
    rounded_up = math.ceil(percent) if percent >= 10 else math.ceil(10 * percent) / 10
    return f"{benchmarks} could hide up to {format_percent(rounded_up / 100)}"


def _is_likely_worse(finding: Finding) -> bool:
    """Returns whether an inconclusive row looks much worse, relative to its interval.

    Among many noisy rows some look large by chance, but those have much wider intervals.
    """
    cost = finding.log_cost(finding.change or 0)
    return cost >= max(_LARGE_CHANGE, _worst_end(finding) / 3)


def _worst_end(finding: Finding) -> float:
    ends = finding.interval
    return max(finding.log_cost(ends.low), finding.log_cost(ends.high)) if ends else math.inf


def _quoted(name: str) -> str:
    """Puts a name in backticks. A long one keeps its end, where names tend to differ."""
    name = name.replace("`", "'")
    return f"`{shorten(name, _MAX_NAME_LENGTH, cut='start')}`"
