"""Prints a run's report, and chooses the exit code for its result."""

import time
from collections.abc import Sequence

from google.protobuf.timestamp_pb2 import Timestamp

from benchctl.output.changed_tests import print_changed_tests
from benchctl.output.findings import print_causes, print_comparison
from benchctl.output.progress import UNFINISHED, describe_job
from benchctl.output.publications import print_publications, warn_of_unpublished
from benchctl.output.terminal import Styled, print_json, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.model.cells import cell_label
from benchfleet_shared.model.verdicts import Comparison
from benchfleet_shared.reports import markdown, phrases, run_json
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2


def exit_code(run: pb.Run) -> ExitCode:
    if all(job.failure.bad_input for job in run.jobs):
        return ExitCode.BAD_INPUT
    if run.state != pb.STATE_SUCCEEDED:
        return ExitCode.COULD_NOT_MEASURE
    if phrases.fails_gate(run):
        return ExitCode.GATE_FAILED
    return ExitCode.COULD_NOT_MEASURE if phrases.is_unjudged(run) else ExitCode.FINE


def print_run(
    run: pb.Run,
    *,
    as_json: bool,
    as_markdown: bool = False,
    everything: bool = False,
    is_local: bool = False,
) -> None:
    if as_json:
        print_json(run_json.run(run))
        if unjudged := phrases.is_unjudged(run) and phrases.merged_comparison(run).unjudged:
            say(Styled("error: ", "bold red"), f"could not judge: {unjudged}", stderr=True)
    elif as_markdown:
        print(markdown.render([markdown.ReportedRun(run, is_local=is_local)]), end="")
    else:
        if not is_local:
            is_unpublished = any(each.error for each in run.publications)
            say(
                Styled(f"Run {run.id}", "bold"),
                f" of {run.repository} ({run.suite}): {state_name(run)}",
                Styled(", but not published" if is_unpublished else "", "bold red"),
            )
        if run.jobs[0].cell:
            _print_cells(run, everything)
        else:
            _print_job(run.jobs[0], everything, run.caveats, phrases.describe_commits(run))
        _print_what_follows(run)
    if as_json or as_markdown:
        warn_of_unpublished(run)
    print_failures(run)


def print_failures(run: pb.Run) -> None:
    for job in phrases.all_jobs(run):
        if job.HasField("failure"):
            print_failure(job.failure, cell_label(job.cell))


def print_failure(failure: jobs_pb2.Failure, subject: str) -> None:
    """Prints the failed command's output, then the error."""
    for line in failure.output.splitlines():
        say(Styled("  | ", "dim"), line, stderr=True)
    message = f"{subject}: {failure.message}" if subject else failure.message
    say(Styled("error: ", "bold red"), message, stderr=True)


def state_name(run: pb.Run) -> str:
    return enum_word(run.state, pb.State) or "unknown"


def age(moment: Timestamp) -> str:
    return f"{format_duration(max(round(time.time() - moment.seconds), 0))} ago"


def _print_cells(run: pb.Run, everything: bool) -> None:
    say(Styled(markdown.headline(run), "bold"))
    for job in run.jobs:
        say()
        say(Styled(f"[{cell_label(job.cell)}]", "bold"))
        if job.state not in (*UNFINISHED, pb.STATE_SUCCEEDED):
            say(markdown.job_headline(job))
        _print_job(job, everything)
    say()
    _print_notes(run.caveats, [phrases.describe_commits(run)])


def _print_job(
    job: pb.Job, everything: bool, caveats: Sequence[str] = (), commits: str = ""
) -> None:
    if job.comparison.findings:
        comparison = from_message(job.comparison, Comparison)
        sides = job.base_name, job.head_name
        print_comparison(comparison, everything=everything, sides=sides)
        say()
        print_changed_tests(comparison.findings, everything=everything)
        print_causes(job.explanations)
    elif job.state in UNFINISHED:
        say(describe_job(job))
    elif job.HasField("failure") and not job.caveats and len(job.attempts) == 1:
        return
    _print_notes([*caveats, *phrases.job_caveats(job)], [commits, phrases.describe_method(job)])


def _print_notes(caveats: Sequence[str], facts: Sequence[str]) -> None:
    for caveat in caveats:
        say(Styled("Note: ", "yellow"), caveat)
    for line in filter(None, facts):
        say(Styled(line, "dim"))


def _print_what_follows(run: pb.Run) -> None:
    if run.collect.state in UNFINISHED:
        say(f"Collect: {describe_job(run.collect)}")
    _print_notes(run.collect.caveats, [])
    for batch_id in run.bisections:
        say(f"A bisection was started; `benchctl runs show {batch_id}` shows it.")
    print_publications(run)
