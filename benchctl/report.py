"""A run as people read it, and its exit code."""

import time

from google.protobuf.timestamp_pb2 import Timestamp

from benchctl.findings import print_comparison
from benchctl.progress import UNFINISHED, describe_job
from benchctl.terminal import Styled, print_json, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.quantities import format_duration
from benchfleet_shared.reports import documents, markdown, wording
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.verdicts import Comparison
from benchfleet_shared.wire import enum_word, from_message


def exit_code(run: pb.Run) -> ExitCode:
    if run.state != pb.STATE_SUCCEEDED:
        return ExitCode.COULD_NOT_MEASURE
    return ExitCode.GATE_FAILED if wording.fails_gate(run) else ExitCode.FINE


def print_run(
    run: pb.Run,
    *,
    as_json: bool,
    as_markdown: bool = False,
    everything: bool = False,
    titled: bool = True,
) -> None:
    if as_json:
        print_json(documents.run(run))
    elif as_markdown:
        print(markdown.render([markdown.Entry(run)]), end="")
    else:
        if titled:
            say(
                Styled(f"Run {run.id}", "bold"), f" of {run.repository} ({run.suite}): {state(run)}"
            )
        for job in run.jobs:
            _print_job(run, job, everything)
    print_failures(run)


def print_failures(run: pb.Run) -> None:
    for job in run.jobs:
        if job.HasField("failure"):
            for line in job.failure.output.splitlines():
                say(Styled("  | ", "dim"), line, stderr=True)
            say(Styled("error: ", "bold red"), job.failure.message, stderr=True)


def state(run: pb.Run) -> str:
    return enum_word(run.state, pb.State) or "unknown"


def age(moment: Timestamp) -> str:
    return f"{format_duration(max(round(time.time() - moment.seconds), 0))} ago"


def _print_job(run: pb.Run, job: pb.Job, everything: bool) -> None:
    if job.comparison.findings:
        print_comparison(from_message(job.comparison, Comparison), everything=everything)
        say()
    elif job.state in UNFINISHED:
        say(describe_job(job))
    elif job.HasField("failure") and not job.caveats and len(job.attempts) == 1:
        return
    for caveat in wording.caveats(run, job):
        say(Styled("Note: ", "yellow"), caveat)
    for line in filter(None, (wording.describe_commits(run), wording.describe_method(job))):
        say(Styled(line, "dim"))
