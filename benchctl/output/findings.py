"""Prints a comparison: the summary line, then the table, then the notes."""

import dataclasses
import os
import re
from collections.abc import Sequence

from benchctl.output.terminal import Span, Styled, print_table, say
from benchfleet_shared.model.verdicts import Comparison, Finding, GateResult, Verdict
from benchfleet_shared.reports import answer, phrases
from benchfleet_shared.text.quantities import plural

_STYLES = {
    Verdict.FAILED: "bold red",
    Verdict.REGRESSED: "bold red",
    Verdict.IMPROVED: "bold green",
    Verdict.INCONCLUSIVE: "yellow",
    Verdict.INCOMPARABLE: "yellow",
    Verdict.MEASURED: "dim",
}
_ALWAYS_SHOWN = (Verdict.FAILED, Verdict.REGRESSED, Verdict.IMPROVED)
_MAX_ROWS = 40
_MAX_NOTES = 8
_SHORTEST_PREFIX = 12


def print_comparison(
    comparison: Comparison, *, everything: bool, sides: tuple[str, str] = ("", "")
) -> None:
    prefix = common_prefix([each.name for each in comparison.findings])
    findings = [
        dataclasses.replace(each, name=each.name.removeprefix(prefix))
        for each in comparison.findings
    ]
    shown = [
        each
        for index, each in enumerate(findings)
        if everything or index < _MAX_ROWS or _is_always_shown(each)
    ]
    say(*_headline(comparison))
    if remedy := answer.remedy(comparison):
        say(remedy)
    say()
    base, head = sides[0].upper() or "BASE", sides[1].upper() or "HEAD"
    headers = ["VERDICT", "BENCHMARK", "METRIC", base, head, "CHANGE", "INTERVAL"]
    print_table(headers, map(_row, shown), right=(3, 4, 5))
    if len(shown) < len(findings):
        say(Styled(f"and {len(findings) - len(shown):,} more rows; --all shows them", "dim"))
    if prefix:
        say(Styled(f"Every name begins with {prefix.rstrip()}", "dim"))
    if notes := [*_notes(shown, everything), *phrases.footnotes(findings)]:
        say()
        for note in notes:
            say(note)


def common_prefix(names: Sequence[str]) -> str:
    """Returns the folder, file, package or class that all the names begin with, if it is long."""
    if len(set(names)) < 2:
        return ""
    shared = os.path.commonprefix(names)[: min(map(len, names)) - 1]  # noqa: RUF071
    # A dot before a digit is part of a number, and brackets hold parameters.
    parts = re.match(r"[^([]*(?:::|/| > |(?<!\d)\.)", shared)
    return parts[0] if parts and len(parts[0]) >= _SHORTEST_PREFIX else ""


def _is_always_shown(finding: Finding) -> bool:
    return finding.verdict in _ALWAYS_SHOWN or finding.fails_gate or answer.is_suspect(finding)


def _headline(comparison: Comparison) -> list[Span]:
    cells: list[Span] = []
    for verdict, words in answer.describe_counts(comparison).items():
        cells += [Styled(words, _STYLES.get(verdict, "bold")), ", "]
    is_bad = comparison.gate == GateResult.FAILED or comparison.unjudged
    conclusion = f" {answer.conclusion(comparison)}".rstrip()
    return [*cells[:-1], ".", Styled(conclusion, "bold red" if is_bad else "bold")]


def _row(finding: Finding) -> list[Span]:
    style = _STYLES.get(finding.verdict, "")
    base, head, change, interval = phrases.format_finding(finding)
    verdict = Styled(finding.verdict, style)
    return [verdict, finding.name, finding.metric, base, head, Styled(change, style), interval]


def _notes(findings: Sequence[Finding], everything: bool) -> list[str]:
    notes = [f"{names}: {note}" for names, note in phrases.notes(findings)]
    if len(notes) > _MAX_NOTES and not everything:
        notes[_MAX_NOTES:] = [f"and {plural(len(notes) - _MAX_NOTES, 'more note')}; see --all"]
    return notes
