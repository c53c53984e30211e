"""The tables and lists of a Markdown report: results, their notes, and their causes."""

from collections.abc import Sequence
from dataclasses import replace

from benchfleet_shared.model.verdicts import Finding
from benchfleet_shared.reports import causes, phrases
from benchfleet_shared.reports.escaping import code, code_cell, text
from benchfleet_shared.reports.links import JobLinks
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2

_MAX_NOTES = 6
_MAX_CAUSES = 15
_MAX_TESTS = 20


def left_out_prefix(job: pb.Job) -> str:
    """Returns the start of all the job's names, which its tables leave out so as to fit."""
    return phrases.common_prefix([each.name for each in job.comparison.findings])


def results(
    job: pb.Job, findings: Sequence[Finding], room: int, links: JobLinks | None = None
) -> tuple[list[str], int]:
    """Returns a table of as many rows as fit in `room` bytes, and the number of them."""
    base, head = _cell(job.base_name or "Base"), _cell(job.head_name or "Head")
    lines = [
        f"| Verdict | Benchmark | Metric | {base} | {head} | Change | Interval |",
        "|:--|:--|:--|--:|--:|--:|:--|",
    ]
    room -= sum(map(len, lines))
    prefix = left_out_prefix(job)
    for each in findings:
        # Below the name, since a forge would scroll one more column out of sight.
        its_links = links.of_row((each.name, each.metric)) if links else ""
        cells = [
            f"**{each.verdict}**" if each.fails_gate else each.verdict,
            code_cell(each.name.removeprefix(prefix)) + (its_links and f"<br>{its_links}"),
            *map(_cell, (each.metric, *phrases.format_finding(each))),
        ]
        row = f"| {' | '.join(cells)} |"
        room -= len(row.encode()) + 1
        if room < 0:
            break
        lines.append(row)
    count = len(lines) - 2
    return (["\n".join(lines)] if count else []), count


def notes(findings: Sequence[Finding], prefix: str = "") -> list[str]:
    """Returns the notes and footnotes that belong below a table of these rows."""
    found = phrases.notes([replace(each, name=each.name.removeprefix(prefix)) for each in findings])
    lines = [f"- {code(names)}: {text(note)}" for names, note in found[:_MAX_NOTES]]
    if len(found) > _MAX_NOTES:
        lines.append(f"- And {plural(len(found) - _MAX_NOTES, 'more note')}.")
    return [*filter(None, ["\n".join(lines)]), *map(text, phrases.footnotes(findings))]


def changed_tests(findings: Sequence[Finding], room: int, elsewhere: str) -> list[str]:
    """Returns lists of the tests that changed, in about `room` bytes. `elsewhere` shows more."""
    rows = [each for each in findings if each.tests]
    parts = []
    for index, each in enumerate(rows):
        lines = []
        # The worst kind comes first, and may take more than its share.
        share = room if index == len(rows) - 1 else room * 2 // 3
        for name in each.tests[:_MAX_TESTS]:
            line = f"- {code(name)}"
            if (size := len(line.encode()) + 1) > share:
                break
            lines.append(line)
            share, room = share - size, room - size
        if left_out := len(each.tests) + each.unnamed_tests - len(lines):
            lines.append(f"- {left_out:,} left out to fit; see {elsewhere}.")
        parts += [f"**{text(phrases.describe_tests(each))}:**", "\n".join(lines)]
    return parts


def function_changes(explanations: Sequence[jobs_pb2.Explanation], prefix: str = "") -> list[str]:
    """Returns the table of the functions whose time changed, and its notes."""
    lines = ["| Benchmark | Function | Where | Base | Head | Change |", "|:--|:--|:--|--:|--:|--:|"]
    rows = causes.rows(explanations)
    for each in rows[:_MAX_CAUSES]:
        function = f"{code_cell(each.function)} {_cell(each.callee)}".rstrip()
        mark = f" **{causes.IN_DIFF}**" if each.in_diff else ""
        names = [
            each.benchmark and code_cell(each.benchmark.removeprefix(prefix)),
            function,
            each.place and code_cell(each.place) + mark,
        ]
        lines.append(f"| {' | '.join([*names, each.base, each.head, each.change])} |")
    remarks = [
        f"- {code(names)}: {text(note)}" for names, note in causes.notes(explanations, prefix)
    ]
    if len(rows) > _MAX_CAUSES:
        remarks.insert(0, f"- {plural(len(rows) - _MAX_CAUSES, 'more function')} left out.")
    table = [f"**{causes.TITLE}.** {causes.FOOTNOTE}", "\n".join(lines)] if rows else []
    return [*table, *filter(None, ["\n".join(remarks[:_MAX_NOTES])])]


def _cell(words: str) -> str:
    return text(words.replace("`", "'"), 80)
