"""Runs every trial."""

import dataclasses
import json
import os
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from benchfleet_agent.trials.executors import try_containers, try_sandbox
from benchfleet_agent.trials.gpus import try_gpus
from benchfleet_shared.model.checks import Check
from benchfleet_shared.model.plan import ExecutorKind


def try_machine(
    executors: Collection[ExecutorKind], engine_program: str | None, mounts: Sequence[Path]
) -> Iterator[Check]:
    """The arguments are the agent's settings. If no executor is named, all are tried."""
    executors = executors or list(ExecutorKind)
    with tempfile.TemporaryDirectory(prefix="benchfleet-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        if ExecutorKind.SANDBOX in executors:
            yield try_sandbox(folder, mounts)
        working = {}
        for check, uuid in try_gpus():
            yield check
            if check.ok and uuid:
                working[check.name] = uuid
        if ExecutorKind.CONTAINER in executors:
            yield from try_containers(folder, engine_program, mounts, working)


def print_for_benchctl(trials: Iterable[Check]) -> None:
    """Print each result as a line of JSON."""
    for check in trials:
        print(json.dumps(dataclasses.asdict(check)), flush=True)
    # A hung driver can keep this process from ending, and the reader must not wait for that.
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
