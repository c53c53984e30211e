"""Trials of a sandbox and of containers, through the executors that run jobs."""

import contextlib
import os
import secrets
import select
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchfleet_agent.errors import AttemptError
from benchfleet_agent.executors import sandbox
from benchfleet_agent.executors.container import ContainerExecutor
from benchfleet_agent.executors.contract import Command, Executor
from benchfleet_agent.executors.engine import (
    CHECK_THE_ENGINE,
    PROGRAMS,
    ContainerEngine,
    EngineError,
)
from benchfleet_agent.executors.side_dirs import SideDirs
from benchfleet_agent.trials.image import trial_image
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.model.checks import Check
from benchfleet_shared.text.sanitize import last_lines

_TIMEOUT_SECONDS = 60
_WRITE = ": >>written"
# Docker's hook puts the driver in /usr/lib64 unless the image is Debian's.
_LIST_GPUS = "PATH=/usr/bin:/bin:/usr/local/bin LD_LIBRARY_PATH=/usr/lib64 nvidia-smi -L"
_FAILURES = (AttemptError, BenchfleetError, OSError)
_CHECK_THE_TOOLKIT = (
    "set up the NVIDIA Container Toolkit for this engine; with Podman, generate its CDI file again "
    "after each change of driver or GPUs"
)


def try_sandbox(folder: Path, mounts: Sequence[Path]) -> Check:
    if problem := sandbox.unavailable_reason():
        return Check("sandbox", False, problem.cause, _as_sentence(problem.remedy))
    executor = sandbox.SandboxExecutor(sandbox.SandboxMounts(mounts))
    try:
        _run(executor, _side(folder / "sandbox"), _WRITE)
    except _FAILURES as error:
        remedy = "Check that the agent's user can read its Python, bash and each --mount."
        return Check("sandbox", False, str(error), remedy)
    return Check("sandbox", True, "bubblewrap ran a command")


def try_containers(
    folder: Path, program: str | None, mounts: Sequence[Path], gpus: Mapping[str, str]
) -> Iterator[Check]:
    """Try a container, and then one with each GPU. `gpus` has their UUIDs by name."""
    dirs = _side(folder / "container")
    with contextlib.ExitStack() as stack:
        try:
            # With a label of its own, so that no agent takes these containers for its leftovers.
            engine = ContainerEngine.find([program] if program else PROGRAMS, secrets.token_hex(8))
            images = {dirs: stack.enter_context(trial_image(engine, folder))}
            _run(ContainerExecutor(engine, images, mounts=mounts), dirs, _WRITE)
        except _FAILURES as error:
            yield _failed("container", error)
            return
        user = "rootless" if engine.rootless else "with root's rights"
        yield Check("container", True, f"{Path(engine.program).name} ran a command, {user}")
        for gpu, uuid in gpus.items():
            name = f"container-{gpu}"
            try:
                listed = _run(ContainerExecutor(engine, images, gpu_uuids=[uuid]), dirs, _LIST_GPUS)
            except _FAILURES as error:
                yield _failed(name, error, _CHECK_THE_TOOLKIT)
                continue
            if uuid in listed:
                yield Check(name, True, "nvidia-smi lists it in a container")
            else:
                finding = "nvidia-smi does not list it in a container"
                yield Check(name, False, finding, _as_sentence(_CHECK_THE_TOOLKIT))


def _side(root: Path) -> SideDirs:
    dirs = SideDirs(root / "head", root / "given", isolated=True)
    dirs.make()
    dirs.checkout.mkdir()
    return dirs


def _run(executor: Executor, dirs: SideDirs, script: str) -> str:
    """Run a script with a network and then without, as a job's are run. Returns what it printed."""
    output = b""
    with contextlib.closing(executor):
        for network in (True, False):
            command = Command(script, dirs, {}, merge_output=True, network=network)
            running = executor.start(command)
            if not select.select([running.done], [], [], _TIMEOUT_SECONDS)[0]:
                raise BenchfleetError(f"a command did not end in {_TIMEOUT_SECONDS} s")
            code = running.finish().exit_code
            with contextlib.suppress(BlockingIOError):
                output += os.read(running.stdout, 1 << 16)
            if code:
                raise BenchfleetError(f"a command exited with {code}: {last_lines(output, 1)}")
    return output.decode(errors="replace")


def _failed(name: str, error: Exception, otherwise: str = CHECK_THE_ENGINE) -> Check:
    # The executor's own advice is about a suite's image.
    cause = error.__cause__ if isinstance(error.__cause__, EngineError) else error
    remedy = cause.remedy(otherwise) if isinstance(cause, EngineError) else otherwise
    return Check(name, False, str(cause).removeprefix("Error: "), _as_sentence(remedy))


def _as_sentence(remedy: str) -> str:
    return f"{remedy[0].upper()}{remedy[1:]}."
