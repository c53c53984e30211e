"""The executors that an agent offers, and what each needs to know of the machine."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import structlog

from benchfleet_agent.executors import sandbox
from benchfleet_agent.executors.engine import ContainerEngine, EngineError
from benchfleet_shared.errors import InputError
from benchfleet_shared.model.plan import ExecutorKind

log = structlog.get_logger()


@dataclass(frozen=True)
class Offer:
    executors: Sequence[ExecutorKind]
    engine: ContainerEngine | None

    @classmethod
    def here(
        cls, wanted: Collection[ExecutorKind], engine_program: str | None, process_tag: str
    ) -> "Offer":
        """Those that are `wanted`, which must work; with none wanted, all that work."""
        engine, obstacles = None, {}
        if (not wanted or ExecutorKind.SANDBOX in wanted) and (
            obstacle := sandbox.unavailable_reason()
        ):
            obstacles[ExecutorKind.SANDBOX] = obstacle
        if not wanted or ExecutorKind.CONTAINER in wanted:
            try:
                engine = ContainerEngine.find(
                    [engine_program] if engine_program else ["podman", "docker"], process_tag
                )
            except EngineError as error:
                obstacles[ExecutorKind.CONTAINER] = str(error)
        for executor, obstacle in obstacles.items():
            if wanted or (executor == ExecutorKind.CONTAINER and engine_program):
                raise InputError(f"{obstacle}; mend that, or run without the {executor} executor")
            log.info("executor_not_offered", executor=executor, cause=obstacle)
        return cls([each for each in wanted or ExecutorKind if each not in obstacles], engine)
