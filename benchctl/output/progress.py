"""Shows a run's progress on stderr while benchctl waits for it, and prints its log."""

import codecs
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from rich.live import Live
from rich.text import Text

from benchctl.client.client import Client
from benchctl.output.terminal import Styled, as_text, console, say
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_duration
from benchfleet_shared.text.sanitize import one_line, without_controls
from benchfleet_shared.v1 import control_pb2 as pb

UNFINISHED = (pb.STATE_AWAITING_APPROVAL, pb.STATE_QUEUED, pb.STATE_RUNNING)
# The time between progress lines when stderr is not a terminal.
_MIN_REMINDER_SECONDS = 5
_MAX_REMINDER_SECONDS = 30


def describe_job(job: pb.Job, seconds_since: float = 0) -> str:
    """Says what a job is doing. `seconds_since` is the age of its last update."""
    details = phrases.describe_rounds(job.progress, seconds_since)
    return _phase(job) + (f": {', '.join(details)}" if details else "")


def _phase(job: pb.Job) -> str:
    if job.state == pb.STATE_AWAITING_APPROVAL:
        return "Waiting for approval; see `benchctl runs approve`"
    if job.state == pb.STATE_QUEUED:
        place = f" at position {job.waiting.position}" if job.waiting.position else ""
        return f"Queued{place}: {job.waiting.reason}"
    if job.state != pb.STATE_RUNNING:
        return f"Job {enum_word(job.state, pb.State)}"
    if job.cancelling:
        return "Cancelling…"
    step = phrases.describe_step(job.progress)
    attempt = job.attempts[-1]
    retry = f" (attempt {attempt.number})" if attempt.number > 1 else ""
    return f"{step[0].upper()}{step[1:]} on {attempt.agent}{retry}"


def wait_for(client: Client, run_id: str, *, verbose: bool = False) -> pb.Run:
    """Shows the run's progress, or with `verbose` its log, and returns the finished run."""
    if verbose:
        run = client.run(run_id)
        write_log(client.log(run.id, follow=True), sys.stderr.buffer, run)
        return client.run(run_id)
    updates = client.watch(run_id)
    return _redraw_updates(updates) if sys.stderr.isatty() else _print_updates(updates)


def _jobs_to_show(run: pb.Run) -> list[tuple[str, pb.Job]]:
    """Returns the jobs that run or are stuck, or else the next one, each with its line's prefix."""
    jobs = phrases.all_jobs(run)
    shown = [job for job in jobs if job.state == pb.STATE_RUNNING or job.waiting.unmet]
    shown = shown or [job for job in jobs if job.state in UNFINISHED][:1]
    return [(f"{name}: " if (name := phrases.job_name(run, job)) else "", job) for job in shown]


def _print_updates(updates: Iterator[pb.Run]) -> pb.Run:
    """Prints a line for each new phase, and reminders in between so that none looks stuck."""
    started = updated_at = time.monotonic()
    run = pb.Run()
    printed: list[str] = []
    finished = threading.Event()

    def remind() -> None:
        while not finished.wait(_reminder_seconds(time.monotonic() - started)):
            now = time.monotonic()
            for name, job in _jobs_to_show(run):
                if job.state == pb.STATE_RUNNING:
                    clock = f"[{format_duration(round(now - started))}] "
                    say(clock, name, describe_job(job, now - updated_at), stderr=True)

    reminders = threading.Thread(target=remind, daemon=True)
    reminders.start()
    try:
        for run in updates:
            updated_at = time.monotonic()
            jobs = [] if run.HasField("finished_at") else _jobs_to_show(run)
            for name, job in jobs:
                if name + _phase(job) not in printed:
                    say(name, describe_job(job), stderr=True)
            printed = [name + _phase(job) for name, job in jobs]
    finally:
        finished.set()
        reminders.join()
    return run


def _reminder_seconds(waited_seconds: float) -> float:
    return min(max(waited_seconds / 4, _MIN_REMINDER_SECONDS), _MAX_REMINDER_SECONDS)


def _redraw_updates(updates: Iterator[pb.Run]) -> pb.Run:
    started = updated_at = time.monotonic()
    run = next(updates)

    def draw() -> Text:
        now = time.monotonic()
        clock = Styled(f"[{format_duration(round(now - started))}] ", "dim")
        jobs = _jobs_to_show(run)
        return Text("\n").join(
            as_text(clock, n, describe_job(job, now - updated_at)) for n, job in jobs
        )

    # Only once a second, because drawing disturbs a measurement on this machine.
    live = Live(
        console=console(stderr=True), get_renderable=draw, refresh_per_second=1, transient=True
    )
    with live:
        for run in updates:  # noqa: B007
            updated_at = time.monotonic()
    return run


def write_log(chunks: Iterable[pb.LogChunk], stream: BinaryIO, run: pb.Run) -> None:
    """Writes a log: its exact bytes to a file or pipe, but only text and colours to a terminal."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace") if stream.isatty() else None
    names = {job.id: phrases.job_name(run, job) for job in phrases.all_jobs(run)}
    attempts: dict[str, str] = {}
    job_id = None
    for chunk in chunks:
        if chunk.job_id != job_id and (name := names.get(chunk.job_id, "collect")):
            separator = "\n" if job_id else ""
            stream.write(f"{separator}==> [{one_line(name)}]\n".encode())
        if attempts.get(chunk.job_id) not in (None, chunk.attempt_id):
            stream.write(b"\n==> Another attempt begins.\n")
        job_id = chunk.job_id
        attempts[job_id] = chunk.attempt_id
        data = chunk.data
        if decoder:
            data = without_controls(decoder.decode(data), keep_colours=True).encode()
        stream.write(data)
        stream.flush()
    if decoder:
        stream.write(b"\x1b[0m")
        stream.flush()
