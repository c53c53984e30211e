"""Ways for the fake to misbehave."""

import re
import threading
from dataclasses import dataclass, field

from tests.support.github.wire import Response


@dataclass
class Fault:
    """Lasts until it is used up or released. As a context manager, it is released on exit."""

    call: str
    """A regular expression, searched for in "METHOD /path"."""
    times: float
    response: Response | None = None
    """Given without doing what was asked. With none, it is done, and its answer withheld."""
    hangs: bool = False
    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.release()

    def release(self):
        self.released.set()

    def takes(self, request):
        matches = re.search(self.call, f"{request.method} {request.path}")
        if not matches or self.times <= 0 or self.released.is_set():
            return False
        self.times -= 1
        return True

    def spoil(self, response):
        """What the client gets in the end; None is a closed connection."""
        self.reached.set()
        if self.hangs:
            self.released.wait()
            return response
        return self.response
