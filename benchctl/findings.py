"""A comparison as people read it: the answer, then the table, then the notes."""

from collections import Counter
from collections.abc import Sequence

from benchctl.terminal import Cell, Styled, print_table, say
from benchfleet_shared.quantities import format_percent, format_value
from benchfleet_shared.verdicts import Basis, Comparison, Finding, GateResult, Verdict

_STYLES = {
    Verdict.FAILED: "bold red",
    Verdict.REGRESSED: "bold red",
    Verdict.IMPROVED: "bold green",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.INCOMPARABLE: "yellow",
    Verdict.MEASURED: "dim",
}
_NEVER_FOLDED = (Verdict.FAILED, Verdict.REGRESSED, Verdict.IMPROVED)
_MAX_ROWS, _MAX_NOTES = 40, 8


def print_comparison(comparison: Comparison, *, everything: bool) -> None:
    findings = comparison.findings
    shown = [
        each
        for index, each in enumerate(findings)
        if everything or index < _MAX_ROWS or each.verdict in _NEVER_FOLDED
    ]
    say(*_headline(comparison))
    say()
    headers = ["VERDICT", "BENCHMARK", "METRIC", "BASE", "HEAD", "CHANGE", "INTERVAL"]
    print_table(headers, map(_row, shown), right=(3, 4, 5))
    if len(shown) < len(findings):
        say(Styled(f"and {len(findings) - len(shown):,} more rows; --all shows them", "dim"))
    if notes := _notes(shown, everything):
        say()
        for note in notes:
            say(note)


def _headline(comparison: Comparison) -> list[Cell]:
    counts = Counter(each.verdict for each in comparison.findings)
    if len(counts) > 1:
        del counts[Verdict.MEASURED]
    cells: list[Cell] = []
    for verdict in filter(counts.__contains__, Verdict):
        cells += [Styled(f"{counts[verdict]:,} {verdict}", _STYLES.get(verdict, "bold")), ", "]
    gate = {
        GateResult.FAILED: Styled(". The gate fails.", "bold red"),
        GateResult.PASSED: Styled(". The gate passes.", "bold"),
    }
    return [*cells[:-1], gate[comparison.gate] if comparison.gate else "."]


def _row(finding: Finding) -> list[Cell]:
    def value(number: float | None) -> str:
        return "-" if number is None else format_value(number, finding.unit)

    def difference(number: float) -> str:
        return f"{'+' if number > 0 else ''}{value(number)}"

    def percent(fraction: float) -> str:
        return format_percent(fraction, signed=True)

    change = interval = ""
    if finding.change is not None:
        change = percent(finding.change)
    elif finding.difference is not None:
        change = difference(finding.difference)
    if finding.basis == Basis.EXACT:
        interval = "exact"
    elif ends := finding.interval:
        interval = f"{percent(ends.low)} to {percent(ends.high)}"
    elif ends := finding.difference_interval:
        interval = f"{difference(ends.low)} to {difference(ends.high)}"
    if finding.basis == Basis.NEAR_NORMAL:
        interval += " *"
    style = _STYLES.get(finding.verdict, "")
    return [
        Styled(finding.verdict, style),
        finding.name,
        finding.metric,
        value(finding.base),
        value(finding.head),
        Styled(change, style),
        interval,
    ]


def _notes(findings: Sequence[Finding], everything: bool) -> list[str]:
    """Rows that have the same note share it."""
    names: dict[str, list[str]] = {}
    for each in findings:
        if each.note:
            label = each.name if each.primary else f"{each.name} ({each.metric})"
            names.setdefault(each.note, []).append(label)
    notes = [
        f"{', '.join(which[:2])}{f' and {len(which) - 2:,} more' if which[2:] else ''}: {note}"
        for note, which in names.items()
    ]
    if len(notes) > _MAX_NOTES and not everything:
        notes[_MAX_NOTES:] = [f"and {len(notes) - _MAX_NOTES:,} more notes; --all shows them"]
    if any(each.basis == Basis.NEAR_NORMAL for each in findings):
        notes.append("* assumes near-normal noise; the other intervals assume nothing of it.")
    return notes
