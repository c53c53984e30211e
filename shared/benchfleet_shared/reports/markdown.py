"""Runs as GitHub's Markdown, for a comment, a check or a job summary. The answer comes first."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchfleet_shared.quantities import plural
from benchfleet_shared.reports import wording
from benchfleet_shared.reports.escaping import block, code, code_cell, text
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2
from benchfleet_shared.verdicts import Basis, Comparison, Finding, Verdict
from benchfleet_shared.wire import enum_word, from_message

MAX_BYTES = 65_000
"""Under GitHub's limits for a comment, in characters, and for a check's summary, in bytes."""
_MAX_NOTES, _MAX_OPEN_ROWS = 6, 30
_QUIET = (Verdict.UNCHANGED, Verdict.MEASURED, Verdict.INCONCLUSIVE)
_TABLE_HEAD = (
    "| Verdict | Benchmark | Metric | Base | Head | Change | Interval |\n"
    "|:--|:--|:--|--:|--:|--:|:--|"
)


@dataclass(frozen=True)
class Entry:
    run: pb.Run
    outdated: bool = False
    """The pull request has a newer commit."""


def headline(run: pb.Run) -> str:
    """The answer in one line of plain text, with nothing of the user's in it."""
    job = run.jobs[0]
    match run.state:
        case pb.STATE_AWAITING_APPROVAL:
            return "Waiting for a maintainer's approval."
        case pb.STATE_QUEUED:
            return f"Queued, at position {job.waiting.position}."
        case pb.STATE_RUNNING:
            return "Running."
        case pb.STATE_CANCELLED:
            return "Cancelled."
        case pb.STATE_TIMED_OUT:
            return f"Could not measure: timed out{_place(job.failure)}."
        case pb.STATE_FAILED:
            verb = "compare" if job.failure.side == samples_pb2.SIDE_BASE else "measure"
            return f"Could not {verb}: failed{_place(job.failure)}."
    comparison = from_message(job.comparison, Comparison)
    counts = ", ".join(f"{n:,} {verdict}" for verdict, n in wording.tally(comparison).items())
    if all(each.base is None and each.head is not None for each in comparison.findings):
        counts = f"Head alone: {counts}"
    return f"{counts}. {wording.conclusion(comparison)}".rstrip()


def render(entries: Sequence[Entry], problem: str | None = None, max_bytes: int = MAX_BYTES) -> str:
    """`problem` is why nothing could be started for the newest commit."""
    entries = sorted(entries, key=lambda entry: (entry.outdated, _rank(entry.run), entry.run.suite))
    several = len(entries) + bool(problem) > 1
    lines = ["Could not start: the suite file needs mending."] if problem else []
    lines += [_titled(entry, several) for entry in entries]
    parts = [f"### {' · '.join(lines[:3])}{' · …' if lines[3:] else ''}"]
    if problem:
        parts.append(block(problem[:2000]))
    for index, entry in enumerate(entries):
        left = max_bytes - _size(parts) - 100
        section = [f"#### {_titled(entry, True)}"] if several else []
        section += _section(entry, left // (len(entries) - index) - _size(section))
        if _size(section) > left:
            parts.append(f"{plural(len(entries) - index, 'more suite')} left out.")
            break
        parts += section
    return "\n\n".join(parts) + "\n"


def _rank(run: pb.Run) -> int:
    if wording.fails_gate(run):
        return 0
    return {pb.STATE_FAILED: 1, pb.STATE_TIMED_OUT: 1, pb.STATE_SUCCEEDED: 3}.get(run.state, 2)


def _titled(entry: Entry, with_suite: bool) -> str:
    suite = f"{code(entry.run.suite)}: " if with_suite else ""
    return f"{suite}{'For an older commit: ' if entry.outdated else ''}{headline(entry.run)}"


def _place(failure: jobs_pb2.Failure) -> str:
    step, side = enum_word(failure.step, jobs_pb2.Step), enum_word(failure.side, samples_pb2.Side)
    return (f" at the {step} step" if step else "") + (f" of {side}" if side else "")


def _size(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _section(entry: Entry, room: int) -> list[str]:
    """What must be said comes first in the budget; rows, then raw output, take what is left."""
    run = entry.run
    job = run.jobs[0]
    findings = from_message(job.comparison, Comparison).findings
    opening, footer = _status(run, job), [_footer(run, job)]
    notes = _notes(findings)
    raw = _raw_output(job)
    room -= _size([*opening, *notes, *footer]) + 600
    if _size(raw) > room // 3:
        raw = []
    room -= _size(raw)
    changed, rest = _split(findings)
    table, shown = _table(changed, room)
    folded, also_shown = _table(rest, room - _size(table)) if shown == len(changed) else ([], 0)
    if folded:
        folded = _folded(plural(also_shown, "more row" if changed else "row"), folded)
    if left_out := len(findings) - shown - also_shown:
        whole = code(f"benchctl runs show {run.id} --all")
        folded.append(f"{plural(left_out, 'row')} left out to fit; {whole} has them all.")
    return [*opening, *table, *notes, *folded, *raw, *footer]


def _split(findings: Sequence[Finding]) -> tuple[Sequence[Finding], Sequence[Finding]]:
    """The rows to show, and those to fold away. With nothing judged, the values are the news."""
    if all(each.verdict == Verdict.MEASURED for each in findings):
        return findings[:_MAX_OPEN_ROWS], findings[_MAX_OPEN_ROWS:]
    return (
        [each for each in findings if each.verdict not in _QUIET],
        [each for each in findings if each.verdict in _QUIET],
    )


def _status(run: pb.Run, job: pb.Job) -> list[str]:
    log = f"[The log]({run.log_url})" if run.log_url else code(f"benchctl logs {run.id} --follow")
    if run.state == pb.STATE_AWAITING_APPROVAL:
        ways = [f"run {code(f'benchctl runs approve {run.id}')}"]
        if run.trigger.command:
            ways.insert(0, f"comment {code(f'{run.trigger.command} approve {run.head.sha}')}")
        return [
            f"Nothing of it runs until then. To approve this commit alone, {' or '.join(ways)}."
        ]
    if run.state == pb.STATE_QUEUED:
        return [text(f"{job.waiting.reason[:1].upper()}{job.waiting.reason[1:]}.")]
    if run.state == pb.STATE_RUNNING:
        return [f"On {code(job.attempts[-1].agent)}. {log} shows how far it has come."]
    if not job.HasField("failure"):
        return []
    output = [block(job.failure.output)] if job.failure.output else []
    return [f"**Cause:** {text(job.failure.message)}.", *output, f"{log} has the rest."]


def _table(findings: Sequence[Finding], room: int) -> tuple[list[str], int]:
    """As many rows as fit, and their number."""
    rows = []
    room -= len(_TABLE_HEAD)
    for each in findings:
        verdict = f"**{each.verdict}**" if each.fails_gate else each.verdict
        cells = [verdict, code_cell(each.name), *map(_cell, (each.metric, *wording.figures(each)))]
        row = f"| {' | '.join(cells)} |"
        room -= len(row.encode()) + 1
        if room < 0:
            break
        rows.append(row)
    return (["\n".join([_TABLE_HEAD, *rows])] if rows else []), len(rows)


def _cell(words: str) -> str:
    return text(words.replace("`", "'"), 80)


def _notes(findings: Sequence[Finding]) -> list[str]:
    notes = wording.notes(findings)
    lines = [f"- {code(names)}: {text(note)}" for names, note in notes[:_MAX_NOTES]]
    if notes[_MAX_NOTES:]:
        lines.append(f"- And {plural(len(notes) - _MAX_NOTES, 'more note')}.")
    assumes = any(each.basis == Basis.NEAR_NORMAL for each in findings)
    return ["\n".join(lines)] * bool(lines) + [text(wording.NEAR_NORMAL)] * assumes


def _raw_output(job: pb.Job) -> list[str]:
    parts = [
        part
        for each in job.outputs
        for part in (f"{enum_word(each.side, samples_pb2.Side)}:", block(each.text))
    ]
    return _folded("Raw output of one round", parts) if parts else []


def _folded(summary: str, parts: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *parts, "</details>"]


def _footer(run: pb.Run, job: pb.Job) -> str:
    facts = [wording.describe_commits(run), wording.describe_method(job), f"Run {run.id}."]
    sentences = [*filter(None, facts), *wording.caveats(run, job)[:10]]
    return f"<sub>{' '.join(map(text, sentences))}</sub>"
