"""Waits that are bounded, and threads whose first failure ends them all."""

import threading
import time

PATIENCE_SECONDS = 120
"""Only a fleet that is stuck takes this long over one step."""


class StuckError(Exception):
    pass


class Crew:
    def __init__(self):
        self._failures = []
        self._dismissed = threading.Event()

    def until(self, what, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := condition()):
            if time.monotonic() > deadline:
                raise StuckError(f"waited {PATIENCE_SECONDS} s for {what}")
            self.pause(0.05)
        return result

    def pause(self, seconds):
        if self._dismissed.wait(seconds):
            raise self._failures[0] if self._failures else StuckError("the campaign has ended")

    def start(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self._failures.append(error)
                self.dismiss()

        thread = threading.Thread(target=guarded, daemon=True)
        thread.start()
        return thread

    def join(self, threads):
        """For threads whose own waits are bounded."""
        for thread in threads:
            thread.join()
        self.pause(0)

    def dismiss(self):
        self._dismissed.set()
