"""A comparison as people read it: the answer, then the table, then the notes."""

from collections.abc import Sequence

from benchctl.terminal import Cell, Styled, print_table, say
from benchfleet_shared.reports import wording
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


def print_comparison(
    comparison: Comparison, *, everything: bool, sides: tuple[str, str] = ("", "")
) -> None:
    findings = comparison.findings
    shown = [
        each
        for index, each in enumerate(findings)
        if everything or index < _MAX_ROWS or each.verdict in _NEVER_FOLDED
    ]
    say(*_headline(comparison))
    say()
    base, head = sides[0].upper() or "BASE", sides[1].upper() or "HEAD"
    headers = ["VERDICT", "BENCHMARK", "METRIC", base, head, "CHANGE", "INTERVAL"]
    print_table(headers, map(_row, shown), right=(3, 4, 5))
    if len(shown) < len(findings):
        say(Styled(f"and {len(findings) - len(shown):,} more rows; --all shows them", "dim"))
    if notes := _notes(shown, everything):
        say()
        for note in notes:
            say(note)


def _headline(comparison: Comparison) -> list[Cell]:
    cells: list[Cell] = []
    for verdict, count in wording.tally(comparison).items():
        cells += [Styled(f"{count:,} {verdict}", _STYLES.get(verdict, "bold")), ", "]
    style = "bold red" if comparison.gate == GateResult.FAILED else "bold"
    return [*cells[:-1], ".", Styled(f" {wording.conclusion(comparison)}".rstrip(), style)]


def _row(finding: Finding) -> list[Cell]:
    style = _STYLES.get(finding.verdict, "")
    base, head, change, interval = wording.figures(finding)
    verdict = Styled(finding.verdict, style)
    return [verdict, finding.name, finding.metric, base, head, Styled(change, style), interval]


def _notes(findings: Sequence[Finding], everything: bool) -> list[str]:
    notes = [f"{names}: {note}" for names, note in wording.notes(findings)]
    if len(notes) > _MAX_NOTES and not everything:
        notes[_MAX_NOTES:] = [f"and {len(notes) - _MAX_NOTES:,} more notes; --all shows them"]
    if any(each.basis == Basis.NEAR_NORMAL for each in findings):
        notes.append(wording.NEAR_NORMAL)
    return notes
