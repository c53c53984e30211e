"""The pipes that carry a command's output."""

import contextlib
import fcntl
import os

PIPE_BYTES = 1 << 20


def widen(descriptor: int) -> None:
    """So that a command can print without waiting for us, and we never wait for it."""
    os.set_blocking(descriptor, False)
    with contextlib.suppress(AttributeError, OSError):
        fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
