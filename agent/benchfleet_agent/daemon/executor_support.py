"""Finds out which executors work on this machine."""

import shutil
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import structlog

from benchfleet_agent.executors import sandbox
from benchfleet_agent.executors.engine import (
    CHECK_THE_ENGINE,
    PROGRAMS,
    ContainerEngine,
    EngineError,
)
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import ExecutorKind

log = structlog.get_logger()


@dataclass(frozen=True)
class ExecutorSupport:
    """The executors that the agent offers, and the engine for its containers."""

    executors: Sequence[ExecutorKind]
    engine: ContainerEngine | None


def detect_executors(
    wanted: Collection[ExecutorKind], engine_program: str | None, process_tag: str
) -> ExecutorSupport:
    """Check that the `wanted` executors work. If none is named, offer all that do."""
    candidates = wanted or list(ExecutorKind)
    engine = None
    problems = {}
    if ExecutorKind.SANDBOX in candidates and (reason := sandbox.unavailable_reason()):
        problems[ExecutorKind.SANDBOX] = str(reason)
    if ExecutorKind.CONTAINER in candidates:
        programs = [engine_program] if engine_program else PROGRAMS
        try:
            engine = ContainerEngine.find(programs, process_tag)
        except EngineError as error:
            problems[ExecutorKind.CONTAINER] = f"{error}; {error.remedy(CHECK_THE_ENGINE)}"
    for executor, problem in problems.items():
        if wanted or (executor == ExecutorKind.CONTAINER and engine_program):
            raise InputError(f"{problem}; or else run without the {executor} executor")
        # Whoever installed bubblewrap expects the jobs of forks to run here.
        is_surprise = executor == ExecutorKind.SANDBOX and shutil.which("bwrap")
        (log.warning if is_surprise else log.info)(
            "executor_not_offered", executor=executor, cause=problem
        )
    return ExecutorSupport([each for each in candidates if each not in problems], engine)
