"""Attaches py-spy to this process, so that it samples a benchmark's calls and nothing else."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import json
import os
import signal
import subprocess
import time
from collections.abc import Iterator
from typing import Callable  # noqa: UP035

_FOLDER = os.environ.get("BENCH_PROFILE", "")
_TRACER = "BENCH_PROFILE_TRACER"
_MOST_SECONDS = 10
"""A set-up before each call can make the calls take far longer than the agent expects."""
_PR_SET_PTRACER = 0x59616D61


def profile_calls(name: str, run: Callable[[int], object], total_calls: int | None) -> float:
    """Makes the calls that the agent has asked for. Returns the seconds for one."""
    with open(os.environ["BENCH_PROFILE_CALLS"], encoding="utf-8") as file:
        output, calls = json.load(file).get(name, (None, 1))
    if output and not total_calls:
        run(1)  # The first call is often slow.
    # With --idle, time spent waiting counts too, as it does in the rounds.
    with _sampling(output, "--idle") if output else contextlib.nullcontext():
        started, made = time.perf_counter(), 0
        while made < (total_calls or calls) and time.perf_counter() - started < _MOST_SECONDS:
            batch = total_calls or min(made + 1, calls - made)
            run(batch)
            made += batch
        return (time.perf_counter() - started) / made


def profile_until_exit(output: str) -> None:
    """Samples this process and its descendants, unless an ancestor's py-spy already does."""
    if _TRACER not in os.environ:
        stack = contextlib.ExitStack()
        os.environ[_TRACER] = str(stack.enter_context(_sampling(output, "--subprocesses")))
        atexit.register(stack.close)
    tracer = int(os.environ[_TRACER])
    _allow_tracing_by(tracer)
    os.register_at_fork(after_in_child=lambda: _allow_tracing_by(tracer))


def _allow_tracing_by(pid: int) -> None:
    """Most systems let a process trace only its descendants, and those that name it in this way."""
    ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(pid), 0, 0, 0)


@contextlib.contextmanager
def _sampling(output: str, *options: str) -> Iterator[int]:
    """Adds this process's samples to the file `output`, and py-spy's errors to `errors`."""
    pid = os.getpid()
    own_file = f"{_FOLDER}/process-{pid}"
    record = f"record --pid {pid} --rate {os.environ['BENCH_PROFILE_RATE']} --format raw".split()
    words = [*record, "--native", "--full-filenames", *options, "--output", own_file]
    with open(f"{_FOLDER}/errors", "ab") as errors:
        spy = subprocess.Popen(
            ["bash", "-c", 'read -r; exec py-spy "$@"', "bash", *words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
    assert spy.stdin
    assert spy.stdout
    _allow_tracing_by(spy.pid)
    spy.stdin.write(b"\n")
    spy.stdin.flush()
    spy.stdout.readline()  # It prints a line once it has attached.
    try:
        yield spy.pid
    finally:
        if os.getpid() == pid:  # A forked child gets here too, when it exits or clears `atexit`.
            spy.send_signal(signal.SIGINT)
            spy.communicate()
            _move_samples(own_file, f"{_FOLDER}/{output}")


def _move_samples(source: str, target: str) -> None:
    with contextlib.suppress(OSError), open(source, "rb") as samples:
        with open(target, "ab") as whole:
            whole.write(samples.read())
        os.remove(source)
