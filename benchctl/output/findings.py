"""Prints a comparison: the summary line, then the table, then the notes."""

import dataclasses
from collections.abc import Iterable, Sequence

from benchctl.output.terminal import Span, Styled, print_table, say
from benchfleet_shared.model.verdicts import Comparison, Finding, GateResult, Verdict
from benchfleet_shared.reports import answer, causes, phrases
from benchfleet_shared.text.metrics import metric_label
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1.jobs_pb2 import Explanation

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


def print_comparison(
    comparison: Comparison, *, everything: bool, sides: tuple[str, str] = ("", "")
) -> None:
    prefix = phrases.common_prefix([each.name for each in comparison.findings])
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
    print_rows(shown, sides)
    if len(shown) < len(findings):
        say(Styled(f"and {len(findings) - len(shown):,} more rows; --all shows them", "dim"))
    if prefix:
        say(Styled(f"Every name begins with {prefix.rstrip()}", "dim"))
    if notes := [*_notes(shown, everything), *phrases.footnotes(findings)]:
        say()
        for note in notes:
            say(note)


def print_rows(findings: Sequence[Finding], sides: tuple[str, str] = ("", "")) -> None:
    base, head = sides[0].upper() or "BASE", sides[1].upper() or "HEAD"
    headers = ["VERDICT", "BENCHMARK", "METRIC", base, head, "CHANGE", "INTERVAL"]
    rows = [_row(each) for each in findings]
    if any(metric_label(each.metric) for each in findings):
        print_table(headers, rows, right=(3, 4, 5))
    else:
        print_table(headers[:2] + headers[3:], (e[:2] + e[3:] for e in rows), right=(2, 3, 4))


def print_causes(explanations: Sequence[Explanation]) -> None:
    """Prints the functions whose time changed, and then an empty line; or else nothing."""
    prefix = phrases.common_prefix([each.benchmark for each in explanations])
    if rows := causes.rows(explanations):
        say(Styled(f"{causes.TITLE}:", "bold"))
        cells: Iterable[Sequence[Span]] = (
            [
                each.benchmark.removeprefix(prefix),
                Styled(each.function, "bold"),
                each.place,
                each.base,
                each.head,
                each.change,
                ", ".join(filter(None, [causes.IN_DIFF if each.in_diff else "", each.callee])),
            ]
            for each in rows
        )
        headers = ["BENCHMARK", "FUNCTION", "WHERE", "BASE", "HEAD", "CHANGE", ""]
        print_table(headers, cells, right=(3, 4, 5))
        say(Styled(causes.FOOTNOTE, "dim"))
    for names, note in causes.notes(explanations, prefix):
        say(f"{names}: {note}")
    if explanations:
        say()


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
    metric = metric_label(finding.metric)
    return [verdict, finding.name, metric, base, head, Styled(change, style), interval]


def _notes(findings: Sequence[Finding], everything: bool) -> list[str]:
    notes = [f"{names}: {note}" for names, note in phrases.notes(findings)]
    if len(notes) > _MAX_NOTES and not everything:
        notes[_MAX_NOTES:] = [f"and {plural(len(notes) - _MAX_NOTES, 'more note')}; see --all"]
    return notes
