"""Waits that fail at a deadline, and say what they waited for."""

import concurrent.futures
import inspect
import subprocess
import threading
import time

SCALE_VARIABLE = "TEST_TIME_SCALE"

limit_seconds = 24 * 3600
"""How long one wait may take. conftest.py sets it for each test; benchmarks keep this value."""


class DeadlineError(AssertionError):
    """What a test waited for did not happen in time."""

    def __init__(self, what):
        super().__init__(
            f"waited {limit_seconds:g} s for {what}\n"
            f"On a slow machine, set {SCALE_VARIABLE}=3 to wait three times as long."
        )


def until(condition, what=None):
    """Calls `condition` until it returns something true, and returns that."""
    __tracebackhide__ = True
    started = time.monotonic()
    while not (result := condition()):
        if time.monotonic() - started > limit_seconds:
            raise DeadlineError(what or _describe(condition))
        time.sleep(0.02)
    return result


def within_deadline(blocking_call, what):
    """Returns the result of a call that has no timeout of its own, by running it in a thread."""
    __tracebackhide__ = True
    future = concurrent.futures.Future()

    def call():
        try:
            future.set_result(blocking_call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    if not concurrent.futures.wait([future], limit_seconds).done:
        raise DeadlineError(what)
    return future.result()


def run_command(*command, **options):
    """Runs a command that must succeed, and returns its stdout."""
    __tracebackhide__ = True
    words = list(map(str, command))
    try:
        done = subprocess.run(
            words, capture_output=True, text=True, timeout=limit_seconds, **options
        )
    except subprocess.TimeoutExpired as expired:
        raise DeadlineError(f"`{' '.join(words)}` to exit; its stderr: {expired.stderr}") from None
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _describe(condition):
    if inspect.isfunction(condition):
        return f"this to be true:\n{inspect.getsource(condition).rstrip()}"
    return f"{condition!r} to be true"
