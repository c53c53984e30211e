"""Has the agent's own program try a sandbox, a container and each GPU, with its own settings."""

import contextlib
import json
import os
import select
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchfleet_shared.model.checks import Check
from benchfleet_shared.text.sanitize import last_lines

# Each trial has shorter deadlines of its own.
_SILENCE_SECONDS = 600
_EXIT_SECONDS = 5


def run_trials() -> Iterator[Check]:
    with tempfile.TemporaryFile() as errors:
        agent = subprocess.Popen(
            [sys.executable, "-P", "-m", "benchfleet_agent.main", "--trials"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
        )
        assert agent.stdout
        with agent.stdout as results:
            unread = b""
            while select.select([results], [], [], _SILENCE_SECONDS)[0]:
                if not (data := os.read(results.fileno(), 1 << 16)):
                    break
                *lines, unread = (unread + data).split(b"\n")
                yield from (Check(**json.loads(line)) for line in lines)
            else:
                agent.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            agent.wait(_EXIT_SECONDS)
        if agent.returncode:
            errors.seek(0)
            said = last_lines(errors.read(), 1) or f"it ended with code {agent.returncode}"
            remedy = "Check the agent's settings, and see `benchfleet-agent --help`."
            yield Check("agent", False, f"its trials did not finish: {said}", remedy)
