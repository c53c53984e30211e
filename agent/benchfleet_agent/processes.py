"""Ending every process that a job started."""

import contextlib
import signal
import time

import psutil

GRACE_SECONDS = 5


def stop_descendants(ancestor: int, grace_seconds: float = GRACE_SECONDS) -> None:
    """TERM, then KILL for whatever is left after the grace time.

    The ancestor must have called `adopt_orphans`: then neither setsid nor a double fork hides one.
    """
    deadline = time.monotonic() + grace_seconds
    told: set[psutil.Process] = set()
    # A process in uninterruptible sleep outlasts KILL, and must not hold us for ever.
    while (alive := _running(ancestor)) and time.monotonic() < deadline + GRACE_SECONDS:
        for process in alive:
            with contextlib.suppress(psutil.Error):
                if time.monotonic() >= deadline:
                    process.kill()
                elif process not in told:
                    told.add(process)
                    process.terminate()
                    process.send_signal(signal.SIGCONT)
        time.sleep(0.005)


def _running(ancestor: int) -> list[psutil.Process]:
    running = []
    for process in psutil.Process(ancestor).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            # A zombie's other threads may still run.
            if process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                running.append(process)
    return running
