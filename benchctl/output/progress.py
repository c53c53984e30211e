"""Shows on stderr what a run is doing, while we wait for it."""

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
_REMINDER_SECONDS = 5, 30
"""The least and the most between two lines on a pipe."""


def describe_job(job: pb.Job, seconds_since: float = 0) -> str:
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
    doing = phrases.describe_step(job.progress)
    attempt = job.attempts[-1]
    return f"{doing[0].upper()}{doing[1:]} on {attempt.agent}" + (
        f" (attempt {attempt.number})" * (attempt.number > 1)
    )


def wait_for(client: Client, run_id: str, *, verbose: bool = False) -> pb.Run:
    """The run once it has finished."""
    if verbose:
        run = client.run(run_id)
        write_log(client.log(run.id, follow=True), sys.stderr.buffer, run)
        return client.run(run_id)
    updates = client.watch(run_id)
    return _redrawing(updates) if sys.stderr.isatty() else _line_by_line(updates)


def _worth_a_line(run: pb.Run) -> list[tuple[str, pb.Job]]:
    """The jobs that run, and of those that wait only the next; each after its name."""
    jobs = phrases.all_jobs(run)
    shown = [job for job in jobs if job.state == pb.STATE_RUNNING or job.waiting.unmet]
    shown = shown or [job for job in jobs if job.state in UNFINISHED][:1]
    return [(f"{name}: " if (name := phrases.job_name(run, job)) else "", job) for job in shown]


def _line_by_line(updates: Iterator[pb.Run]) -> pb.Run:
    """A line for each new phase, and reminders in between, so that a long one never looks stuck."""
    started = heard = time.monotonic()
    run, said, finished = pb.Run(), list[str](), threading.Event()

    def remind() -> None:
        least, most = _REMINDER_SECONDS
        while not finished.wait(min(max((time.monotonic() - started) / 4, least), most)):
            now = time.monotonic()
            for name, job in _worth_a_line(run):
                if job.state == pb.STATE_RUNNING:
                    clock = f"[{format_duration(round(now - started))}] "
                    say(clock, name, describe_job(job, now - heard), stderr=True)

    reminders = threading.Thread(target=remind, daemon=True)
    reminders.start()
    try:
        for run in updates:
            heard = time.monotonic()
            jobs = [] if run.HasField("finished_at") else _worth_a_line(run)
            for name, job in jobs:
                if name + _phase(job) not in said:
                    say(name, describe_job(job), stderr=True)
            said = [name + _phase(job) for name, job in jobs]
    finally:
        finished.set()
        reminders.join()
    return run


def _redrawing(updates: Iterator[pb.Run]) -> pb.Run:
    started = heard = time.monotonic()
    run = next(updates)

    def draw() -> Text:
        now = time.monotonic()
        clock = Styled(f"[{format_duration(round(now - started))}] ", "dim")
        jobs = _worth_a_line(run)
        return Text("\n").join(as_text(clock, n, describe_job(job, now - heard)) for n, job in jobs)

    # Once a second: on the machine that measures, even drawing is noise.
    live = Live(
        console=console(stderr=True), get_renderable=draw, refresh_per_second=1, transient=True
    )
    with live:
        for run in updates:  # noqa: B007
            heard = time.monotonic()
    return run


def write_log(chunks: Iterable[pb.LogChunk], stream: BinaryIO, run: pb.Run) -> None:
    """A file or a pipe gets the exact bytes; a terminal gets text and colours alone."""
    decoder = codecs.getincrementaldecoder("utf-8")("replace") if stream.isatty() else None
    names = {job.id: phrases.job_name(run, job) for job in phrases.all_jobs(run)}
    attempts: dict[str, str] = {}
    job_id = None
    for chunk in chunks:
        if chunk.job_id != job_id and (name := names.get(chunk.job_id, "collect")):
            stream.write(b"\n" * bool(job_id) + f"==> [{one_line(name)}]\n".encode())
        if attempts.get(chunk.job_id) not in (None, chunk.attempt_id):
            stream.write(b"\n==> Another attempt begins.\n")
        job_id, attempts[chunk.job_id], data = chunk.job_id, chunk.attempt_id, chunk.data
        if decoder:
            data = without_controls(decoder.decode(data), keep_colours=True).encode()
        stream.write(data)
        stream.flush()
    if decoder:
        stream.write(b"\x1b[0m")
        stream.flush()
