"""Runs as GitHub's Markdown, for a comment, a check or a job summary. The answer comes first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.verdicts import Comparison, Finding, Verdict
from benchfleet_shared.reports import answer, batches, phrases
from benchfleet_shared.reports import markdown_tables as tables
from benchfleet_shared.reports.escaping import block, code, text
from benchfleet_shared.reports.links import RunLinks
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.text.quantities import plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2, verdicts_pb2

MAX_BYTES = 65_000
"""Under GitHub's limits for a comment, in characters, and for a check's summary, in bytes."""
_MAX_FACTS = 13
_MAX_OPEN_ROWS = 30
_FOLDED_VERDICTS = (Verdict.UNCHANGED, Verdict.MEASURED, Verdict.INCONCLUSIVE)
_QUIET_RANK = 3
_CELL_BYTES = 6000


@dataclass(frozen=True)
class ReportedRun:
    """A run to include in a report."""

    run: pb.Run
    outdated: bool = False
    """The pull request has a newer commit."""
    links: RunLinks = field(default_factory=RunLinks)
    is_local: bool = False
    """Its coordinator was a private one, so no command can look the run up afterwards."""


def headline(run: pb.Run) -> str:
    """Returns the run's result in one line of plain text, with benchmarks' names in backticks."""
    jobs = phrases.all_jobs(run)
    if len(jobs) == 1 or run.state == pb.STATE_AWAITING_APPROVAL:
        return job_headline(jobs[0])
    if run.state == pb.STATE_QUEUED:
        return job_headline(min(run.jobs, key=lambda job: job.waiting.position))
    if run.state == pb.STATE_CANCELLED:
        return "Cancelled."
    if any(job.cancelling for job in jobs):
        return "Cancelling…"
    cells = plural(len(run.jobs), "cell")
    if run.state == pb.STATE_RUNNING:
        ended = sum(job.state not in (pb.STATE_QUEUED, pb.STATE_RUNNING) for job in run.jobs)
        return f"Running: {ended} of {cells} finished."
    broken = sum(job.state != pb.STATE_SUCCEEDED for job in run.jobs)
    sentences = [
        _comparison_headline(phrases.merged_comparison(run)) if broken < len(run.jobs) else "",
        f"Could not measure {broken} of {cells}." if broken else "",
        "The `collect` step failed." if run.collect.HasField("failure") else "",
    ]
    return " ".join(filter(None, sentences))


def job_headline(job: pb.Job) -> str:
    match job.state:
        case pb.STATE_AWAITING_APPROVAL:
            return "Waiting for a maintainer's approval."
        case pb.STATE_QUEUED:
            position = job.waiting.position
            return f"Queued, at position {position}." if position else "Queued."
        case pb.STATE_RUNNING:
            return "Cancelling…" if job.cancelling else "Running."
        case pb.STATE_CANCELLED:
            return "Cancelled."
        case pb.STATE_TIMED_OUT:
            return f"Could not measure: timed out{_failure_place(job.failure)}."
        case pb.STATE_FAILED:
            verb = "compare" if job.failure.side == samples_pb2.SIDE_BASE else "measure"
            return f"Could not {verb}: failed{_failure_place(job.failure)}."
    return _comparison_headline(from_message(job.comparison, Comparison))


def _comparison_headline(comparison: Comparison) -> str:
    alone = all(each.base is None and each.head is not None for each in comparison.findings)
    return f"{'Only head was measured: ' if alone else ''}{answer.first_line(comparison)}"


def render(
    entries: Sequence[ReportedRun], problem: str | None = None, max_bytes: int = MAX_BYTES
) -> str:
    """Returns one report for all the runs, worst first, in at most `max_bytes`.

    `problem` is the error in the suite file, if that kept the newest commit from being run.
    """
    entries = sorted(
        entries, key=lambda entry: (entry.outdated, _run_rank(entry.run), entry.run.suite)
    )
    several = len(entries) + bool(problem) > 1
    lines = ["Could not start: the suite file has an error."] if problem else []
    lines += [_title(entry, several) for entry in entries]
    parts = [f"### {' · '.join(lines[:3])}{' · …' if len(lines) > 3 else ''}"]
    if problem:
        parts.append(block(problem[:2000]))
    for index, entry in enumerate(entries):
        left = max_bytes - _size_bytes(parts) - 100
        section = [f"#### {_title(entry, True)}"] if several else []
        section += _links_line(entry)
        section += _run_section(entry, left // (len(entries) - index) - _size_bytes(section))
        if _size_bytes(section) > left:
            parts.append(f"{plural(len(entries) - index, 'more suite')} left out.")
            break
        parts += section
    return "\n\n".join(parts) + "\n"


def render_culprit(batch: pb.Batch, sha: str, url: str) -> str:
    """Returns the comment for a commit that a bisection has found. `url` is that of its page."""
    culprits = (e for e in batches.answers(batch) if e.origin.kind == pb.ORIGIN_KIND_CULPRIT)
    found = next(each for each in culprits if each.origin.after == sha)
    names = phrases.list_in_brief(
        [f"`{each.name}`" for each in found.findings if each.verdict == Verdict.REGRESSED]
    )
    cell = f" in {code(cell_label(batch.bisection.cell))}" if batch.bisection.cell else ""
    steps = f"[its steps]({url})" if url else code(f"benchctl runs show {batch.id}")
    parts = [
        f"### {code(batch.suite)}{cell}: {text(f'This commit made {names} worse.')}",
        f"A bisection of {plural(batch.bisection.commits, 'commit')} found it, and confirmed it "
        f"against its parent. See {steps}.",
        *tables.results(pb.Job(), found.findings, MAX_BYTES // 2)[0],
        *tables.changed_tests(found.findings, MAX_BYTES // 8, steps),
        *tables.function_changes(found.explanations),
        _footer([batches.describe_ends(batch), *phrases.footnotes(found.findings)]),
    ]
    return "\n\n".join(parts) + "\n"


def _run_rank(run: pb.Run) -> int:
    if phrases.fails_gate(run):
        return 0
    if phrases.is_unjudged(run):
        return 1
    return {pb.STATE_FAILED: 1, pb.STATE_TIMED_OUT: 1, pb.STATE_SUCCEEDED: 3}.get(run.state, 2)


def _title(entry: ReportedRun, with_suite: bool) -> str:
    suite = f"{code(entry.run.suite)}: " if with_suite else ""
    if entry.run.jobs[0].selection:
        suite += "Selected benchmarks: "
    older = "For an older commit: " if entry.outdated else ""
    return f"{suite}{older}{text(headline(entry.run))}"


def _failure_place(failure: jobs_pb2.Failure) -> str:
    step, side = enum_word(failure.step, jobs_pb2.Step), enum_word(failure.side, samples_pb2.Side)
    return (f" at the {step} step" if step else "") + (f" of {side}" if side else "")


def _size_bytes(parts: Sequence[str]) -> int:
    return sum(len(part.encode()) + 2 for part in parts)


def _links_line(entry: ReportedRun) -> list[str]:
    urls = {entry.links.page_label: entry.links.page, "The log": entry.run.log_url}
    links = [f"[{label}]({url})" for label, url in urls.items() if url]
    return [" · ".join(links)] if links else []


def _run_section(entry: ReportedRun, room: int) -> list[str]:
    run = entry.run
    jobs = [*run.jobs, *([run.collect] if run.collect.HasField("failure") else [])]
    facts = [
        phrases.describe_commits(run),
        "" if entry.is_local else f"Run {run.id}.",
        *run.caveats,
    ]
    if run.state == pb.STATE_AWAITING_APPROVAL or not (len(jobs) > 1 or jobs[0].cell):
        facts.insert(1, phrases.describe_method(jobs[0]))
        return _job_section(entry, jobs[0], facts, room)
    parts: list[str] = []
    footer = _footer(facts)
    for index, job in enumerate(sorted(jobs, key=_job_rank)):
        left = room - _size_bytes([*parts, footer]) - 200
        name = phrases.job_name(run, job)
        title = f"**{code(name) + ': ' if name else ''}{text(job_headline(job))}**"
        # The worst come first, and may take more than their share.
        share = min(left, max(left // (len(jobs) - index), _CELL_BYTES))
        body = _job_section(entry, job, [phrases.describe_method(job)], share)
        is_open = _job_rank(job) < _QUIET_RANK or job.state != pb.STATE_SUCCEEDED
        section = [title, *(body if is_open else _folded("Details", body))]
        if _size_bytes(section) > left:
            parts.append(f"{plural(len(jobs) - index, 'more cell')} left out to fit.")
            break
        parts += section
    return [*parts, footer]


def _job_rank(job: pb.Job) -> int:
    if job.comparison.gate == verdicts_pb2.GATE_RESULT_FAILED:
        return 0
    if job.HasField("failure") or job.comparison.unjudged:
        return 1
    findings = from_message(job.comparison, Comparison).findings
    return 2 if any(map(_needs_attention, findings)) else _QUIET_RANK


def _needs_attention(finding: Finding) -> bool:
    return finding.verdict not in _FOLDED_VERDICTS or answer.is_suspect(finding)


def _job_section(entry: ReportedRun, job: pb.Job, facts: Sequence[str], room: int) -> list[str]:
    """Renders one job in `room` bytes. Status and notes always fit; rows and raw output are cut."""
    findings = from_message(job.comparison, Comparison).findings
    changed, rest = _open_and_folded(findings)
    opening = _opening(entry, job)
    prefix = tables.left_out_prefix(job)
    naming = prefix and f"Every name begins with `{prefix.rstrip()}`."
    footer = [_footer([naming, *facts, *phrases.job_caveats(job)])]
    notes, folded_notes = tables.notes(changed, prefix), tables.notes(rest, prefix)
    raw = _raw_output(job)
    room -= _size_bytes([*opening, *notes, *folded_notes, *footer]) + 600
    command = code(f"benchctl runs show {entry.run.id} --all")
    whole = "the HTML report" if entry.is_local else command
    tests = tables.changed_tests(findings, room // 2, whole)
    room -= _size_bytes(tests)
    if _size_bytes(raw) > room // 3:
        raw = []
    room -= _size_bytes(raw)
    explained = tables.function_changes(job.explanations, prefix)
    if _size_bytes(explained) > room // 2:
        explained = []
    room -= _size_bytes(explained)
    table, shown = tables.results(job, changed, room, entry.links.jobs.get(job.id))
    folded, also_shown = (
        tables.results(job, rest, room - _size_bytes(table)) if shown == len(changed) else ([], 0)
    )
    if folded:
        summary = plural(also_shown, "more row" if changed else "row")
        folded = _folded(summary, [*folded, *folded_notes])
    if left_out := len(findings) - shown - also_shown:
        folded.append(f"{plural(left_out, 'row')} left out to fit; {whole} shows them all.")
    parts = [*opening, *table, *notes, *tests, *explained, *folded, *raw, *footer]
    return [*filter(None, parts)]


def _open_and_folded(findings: Sequence[Finding]) -> tuple[Sequence[Finding], Sequence[Finding]]:
    """Splits rows into those to show and those to fold. If none is judged, the first are shown."""
    if all(each.verdict == Verdict.MEASURED for each in findings):
        return findings[:_MAX_OPEN_ROWS], findings[_MAX_OPEN_ROWS:]
    return (
        [each for each in findings if _needs_attention(each)],
        [each for each in findings if not _needs_attention(each)],
    )


def _log_reference(entry: ReportedRun) -> str:
    run = entry.run
    if run.log_url:
        return f"[The log]({run.log_url})"
    if entry.links.page:
        return f"[{entry.links.page_label}]({entry.links.page})"
    if entry.is_local:
        return code("benchctl compare --verbose")
    return code(f"benchctl logs {run.id} --follow")


def _opening(entry: ReportedRun, job: pb.Job) -> list[str]:
    run, log = entry.run, _log_reference(entry)
    if job.state == pb.STATE_AWAITING_APPROVAL:
        ways = [f"run {code(f'benchctl runs approve {run.id}')}"]
        if run.trigger.command:
            ways.insert(0, f"comment {code(f'{run.trigger.command} approve {run.head.sha}')}")
        return [f"Nothing runs until then. To approve only this commit, {' or '.join(ways)}."]
    if job.state == pb.STATE_QUEUED:
        return [text(f"{job.waiting.reason[:1].upper()}{job.waiting.reason[1:]}.")]
    if job.state == pb.STATE_RUNNING:
        return [f"On {code(job.attempts[-1].agent)}. {log} shows its progress."]
    if not job.HasField("failure"):
        return [text(answer.remedy(from_message(job.comparison, Comparison)))]
    output = [block(job.failure.output)] if job.failure.output else []
    return [f"**Cause:** {text(job.failure.message)}.", *output, f"{log} has the full output."]


def _raw_output(job: pb.Job) -> list[str]:
    parts = [
        part
        for each in job.outputs
        for part in (f"{enum_word(each.side, samples_pb2.Side)}:", block(each.text))
    ]
    return _folded("Raw output of one round", parts) if parts else []


def _folded(summary: str, parts: Sequence[str]) -> list[str]:
    return [f"<details><summary>{summary}</summary>", *parts, "</details>"]


def _footer(facts: Sequence[str]) -> str:
    sentences = [each for each in facts if each][:_MAX_FACTS]
    return f"<sub>{' '.join(map(text, sentences))}</sub>" if sentences else ""
