"""Finds out which executors work on this machine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import structlog

from benchfleet_agent.executors import sandbox
from benchfleet_agent.executors.engine import ContainerEngine, EngineError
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
        problems[ExecutorKind.SANDBOX] = reason
    if ExecutorKind.CONTAINER in candidates:
        programs = [engine_program] if engine_program else ["podman", "docker"]
        try:
            engine = ContainerEngine.find(programs, process_tag)
        except EngineError as error:
            problems[ExecutorKind.CONTAINER] = str(error)
    for executor, problem in problems.items():
        if wanted or (executor == ExecutorKind.CONTAINER and engine_program):
            raise InputError(f"{problem}; fix that, or run without the {executor} executor")
        log.info("executor_not_offered", executor=executor, cause=problem)
    return ExecutorSupport([each for each in candidates if each not in problems], engine)
