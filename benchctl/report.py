"""A run as people read it, and its exit code."""

import time

from google.protobuf.timestamp_pb2 import Timestamp

from benchctl import documents
from benchctl.documents import word
from benchctl.findings import print_comparison
from benchctl.progress import describe_job
from benchctl.terminal import Styled, print_json, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.quantities import format_duration, format_percent, format_value, plural
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2
from benchfleet_shared.verdicts import Comparison
from benchfleet_shared.wire import from_message

_STOPS = {
    verdicts_pb2.STOP_REASON_SETTLED: ", until all was settled",
    verdicts_pb2.STOP_REASON_BUDGET: ", until the budget was spent",
    verdicts_pb2.STOP_REASON_MAX_ROUNDS: ", which is max-rounds",
}


def exit_code(run: pb.Run) -> ExitCode:
    if run.state != pb.STATE_SUCCEEDED:
        return ExitCode.COULD_NOT_MEASURE
    failed = any(job.comparison.gate == verdicts_pb2.GATE_RESULT_FAILED for job in run.jobs)
    return ExitCode.GATE_FAILED if failed else ExitCode.FINE


def print_run(run: pb.Run, *, as_json: bool, everything: bool = False, titled: bool = True) -> None:
    if as_json:
        print_json(documents.run(run))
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
    return word(pb.State, run.state) or "unknown"


def describe_commit(commit: pb.Commit) -> str:
    named = commit.ref and not commit.sha.startswith(commit.ref)
    return f"{commit.sha[:10]} ({commit.ref})" if named else commit.sha[:10]


def describe_hardware(hardware: jobs_pb2.Hardware) -> str:
    if not hardware.cpus:
        return ""
    memory = format_value(hardware.memory_bytes, "bytes")
    return f"{hardware.cpu_model}, {plural(hardware.cpus, 'CPU')}, {memory}"


def age(moment: Timestamp) -> str:
    return f"{format_duration(max(round(time.time() - moment.seconds), 0))} ago"


def _print_job(run: pb.Run, job: pb.Job, everything: bool) -> None:
    if job.comparison.findings:
        print_comparison(from_message(job.comparison, Comparison), everything=everything)
        say()
    elif job.state in (pb.STATE_QUEUED, pb.STATE_RUNNING):
        say(describe_job(job))
    elif job.HasField("failure") and not job.caveats and len(job.attempts) == 1:
        return
    lost = [
        f"Attempt {a.number} was lost: {a.lost_because}." for a in job.attempts if a.lost_because
    ]
    for caveat in (*run.caveats, *job.caveats, *lost):
        say(Styled("Note: ", "yellow"), caveat)
    base = f"Base {describe_commit(run.base)}, head" if run.HasField("base") else "Head"
    say(Styled(f"{base} {describe_commit(run.head)}.", "dim"))
    if job.comparison.rounds:
        say(Styled(_method(job), "dim"))


def _method(job: pb.Job) -> str:
    manner = " as a duet" if job.mode == jobs_pb2.MODE_DUET else ""
    attempt, policy = job.attempts[-1], job.policy
    return (
        f"{plural(job.comparison.rounds, 'round')}{manner}{_STOPS.get(job.stop_reason, '')}, "
        f"on {attempt.agent} ({describe_hardware(attempt.hardware)}). "
        f"Threshold {format_percent(policy.threshold)}, "
        f"false-alarm rate {format_percent(policy.false_alarm_rate)}."
    )
