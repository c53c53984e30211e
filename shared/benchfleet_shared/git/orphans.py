"""Stops a git command whose program has been killed, and so can no longer time it out."""

import contextlib
import subprocess
from collections.abc import Iterator

# Nothing is written to its stdin, so `read` returns only when this process has ended.
_WAIT_THEN_KILL = 'read -r _; kill -s KILL -- "-$0"'


@contextlib.contextmanager
def killed_with_us(process_group: int) -> Iterator[None]:
    """If this process ends during the block, even by SIGKILL, the process group is killed too."""
    with subprocess.Popen(
        ["/bin/sh", "-c", _WAIT_THEN_KILL, str(process_group)],
        env={},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # A signal to our own group must not reach it.
    ) as watcher:
        try:
            yield
        finally:
            watcher.kill()
