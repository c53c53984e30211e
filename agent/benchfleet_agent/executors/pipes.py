"""The pipes that carry a command's output."""

import contextlib
import fcntl
import os

PIPE_BYTES = 1 << 20


def widen(descriptor: int) -> None:
    """Make a pipe large and non-blocking, so that neither end waits for the other."""
    os.set_blocking(descriptor, False)
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
