"""The thread that calls the driver, so that whoever waits for an answer can give up."""

import queue
import threading
from collections.abc import Callable
from typing import Any

from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.quantities import format_duration

# Without persistence mode, the first call starts every card, which takes seconds for each.
DEADLINE_SECONDS = 60.0

_Answer = tuple[Any, Exception | None]


class DriverHungError(BenchfleetError):
    """The error of a driver that has not answered a call."""

    def __init__(self) -> None:
        waited = format_duration(DEADLINE_SECONDS)
        super().__init__(
            f"the NVIDIA driver gave no answer in {waited}; look for Xid in the kernel's log, "
            "and restart the machine"
        )


class DriverThread:
    """A thread that makes one caller's calls, one at a time. It starts with the first call."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], Any] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[_Answer] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._is_waiting = False

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return the function's result. While an earlier call is unanswered, fail at once."""
        if self._is_waiting:
            self._take_answer(0)
        if not self._thread:
            self._thread = threading.Thread(target=self._serve, name="nvml", daemon=True)
            self._thread.start()
        self._is_waiting = True
        self._calls.put(lambda: function(*arguments))
        result, error = self._take_answer(DEADLINE_SECONDS)
        if error:
            raise error
        return result

    def stop(self) -> None:
        """End the thread, unless the driver holds it."""
        if self._thread and not self._is_waiting:
            self._calls.put(None)
            self._thread.join()
            self._thread = None

    def _take_answer(self, seconds: float) -> _Answer:
        try:
            answer = self._answers.get(timeout=seconds)
        except queue.Empty:
            raise DriverHungError from None
        self._is_waiting = False
        return answer

    def _serve(self) -> None:
        while call := self._calls.get():
            try:
                self._answers.put((call(), None))
            except Exception as error:
                self._answers.put((None, error))
