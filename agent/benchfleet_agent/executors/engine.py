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
    """The engine's own words for what went wrong."""


@dataclass(frozen=True)
class ContainerEngine:
    program: str
    is_podman: bool
    rootless: bool
    label: str
    """On all that this agent makes, so that it can find them again."""

    @classmethod
    def find(cls, programs: Sequence[str], process_tag: str) -> "ContainerEngine":
        """The first that works."""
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
        """Whom a container must run as for its files to be the agent's."""
        return "0:0" if self.rootless else f"{os.geteuid()}:{os.getegid()}"

    @property
    def without_proxies(self) -> list[str]:
        """Podman would pass on the agent's proxy variables, and any password in them."""
        return ["--http-proxy=false"] * self.is_podman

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
        """Those of ours that a newer build has replaced."""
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
    return (done.stdout or done.stderr * (argv[1] == "logs")).decode(errors="replace").strip()
