"""Podman or Docker, through its command line."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.sanitize import last_lines

_TIMEOUT_SECONDS = 100


class EngineError(BenchfleetError):
    """A failure of the container engine, in its own words."""


@dataclass(frozen=True)
class ContainerEngine:
    """A Podman or Docker command that works on this machine."""

    program: str
    is_podman: bool
    rootless: bool
    label: str
    """The label on this agent's containers and images, by which it finds them again."""

    @classmethod
    def find(cls, programs: Sequence[str], process_tag: str) -> "ContainerEngine":
        """The first of these programs that works."""
        problem = f"{' or '.join(programs)} is not installed"
        for program in filter(None, map(shutil.which, programs)):
            try:
                # A `docker` may be Podman under another name.
                is_podman = "podman" in _run(program, "--version").lower()
                asked = (
                    ["ps", "--quiet"] if is_podman else ["info", "--format={{.SecurityOptions}}"]
                )
                answer = _run(program, *asked)
            except EngineError as error:
                problem = f"{Path(program).name} does not work ({error})"
                continue
            rootless = os.geteuid() != 0 if is_podman else "rootless" in answer
            return cls(program, is_podman, rootless, f"benchfleet.agent={process_tag}")
        raise EngineError(problem)

    @property
    def agent_user(self) -> str:
        """The user that a container must run as, so that the agent owns the files it writes."""
        return "0:0" if self.rootless else f"{os.geteuid()}:{os.getegid()}"

    @property
    def without_proxies(self) -> list[str]:
        """Options that stop Podman from passing on proxy variables, which may hold a password."""
        return ["--http-proxy=false"] if self.is_podman else []

    def gpu_options(self, uuids: Sequence[str]) -> list[str]:
        if not uuids:
            # NVIDIA's images ask for all GPUs, and its runtime may be the engine's default.
            return ["--env=NVIDIA_VISIBLE_DEVICES=void"]
        if self.is_podman:
            return [f"--device=nvidia.com/gpu={uuid}" for uuid in uuids]
        return [f'--gpus="device={",".join(uuids)}"']

    def run(self, *arguments: str) -> str:
        return _run(self.program, *arguments)

    def remove_containers(self) -> None:
        if left := self.run("ps", "--all", "--quiet", f"--filter=label={self.label}").split():
            with contextlib.suppress(EngineError):  # Some have ended.
                self.run("kill", *left)
            self.run("rm", "--force", "--volumes", *left)

    def prune_images(self) -> None:
        """Delete this agent's images that a newer build has replaced."""
        self.run("image", "prune", "--force", f"--filter=label={self.label}")


def _run(*argv: str) -> str:
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIMEOUT_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise EngineError(f"{Path(argv[0]).name} {argv[1]} gave no answer") from error
    if done.returncode:
        lines = last_lines(done.stderr, width=600).splitlines() or [f"exit {done.returncode}"]
        # Podman may log harmless errors first, and Docker ends with a pointer to its help.
        telling = [line for line in lines if line.startswith(("Error", "docker: "))]
        raise EngineError((telling or lines)[-1])
    # `logs` passes a container's stderr on as its own.
    output = done.stdout or (done.stderr if argv[1] == "logs" else b"")
    return output.decode(errors="replace").strip()
