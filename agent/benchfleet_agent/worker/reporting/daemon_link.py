"""The socket between a worker and the daemon.

Events do not cross it: they go to the spool on disk. The worker sends a byte when the spool has new
events, and the daemon answers with a byte once it has uploaded them. When the daemon closes its
end, whether to cancel the job or because it crashed, the worker must stop.
"""

import contextlib
import os
import select
from dataclasses import dataclass


@dataclass(frozen=True)
class DaemonLink:
    """The worker's end of the socket."""

    descriptor: int

    def fileno(self) -> int:
        return self.descriptor

    def is_closed(self) -> bool:
        """Never waits. It also discards the answers that have arrived."""
        if not select.select([self], [], [], 0)[0]:
            return False
        with contextlib.suppress(ConnectionError):
            return not os.read(self.descriptor, 4096)
        return True

    def request_upload(self) -> None:
        with contextlib.suppress(ConnectionError):
            os.write(self.descriptor, b".")

    def wait_for_upload(self, seconds: float) -> None:
        select.select([self], [], [], seconds)
