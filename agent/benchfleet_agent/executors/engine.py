"""Podman or Docker, through its command line."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchfleet_agent.executors.limits import limit_options
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.text.sanitize import last_lines

PROGRAMS = ("podman", "docker")
TIMEOUT_SECONDS = 100.0
CHECK_THE_ENGINE = "start a container by hand as the agent's user, and see the engine's log"
_CDI = (
    "install the NVIDIA Container Toolkit and Podman 4.1 or newer, and run `sudo nvidia-ctk cdi "
    "generate --output=/etc/cdi/nvidia.yaml`; for Podman 4 with toolkit 1.19.1 or newer, add "
    "`--feature-flag no-additional-gids-for-device-nodes`"
)
_SUBORDINATE_IDS = "install uidmap, and give the agent's user ranges in /etc/subuid and /etc/subgid"
# By the engine's own words, in lower case. The first that matches wins.
_REMEDIES = {
    "cdi devices": _CDI,
    "stat nvidia.com/gpu": _CDI,
    "could not select device driver": "install the NVIDIA Container Toolkit, and restart Docker",
    "permission denied while trying to connect": "add the agent's user to the group docker",
    "connect to the docker": "start Docker's daemon, or install Podman",
    "newuidmap": _SUBORDINATE_IDS,
    "subuid": _SUBORDINATE_IDS,
    "cannot chdir to": "change to a folder that this user may enter, and try again",
    "cannot resolve /": "give this user a home folder that exists, and set HOME to it",
    "/dev/net/tun": "let this user open /dev/net/tun, which a rootless container's network needs",
    "slirp4netns": "install slirp4netns",
    "could not find pasta": "install passt",
    "on another host": "run the agent on the engine's own machine",
    "error setting rlimit": "lower `default_ulimits` in containers.conf to the agent's own limits",
    "gave no answer": "restart the engine, and see its log",
    "is not installed": "install Podman or Docker, or name one with --container-engine",
}


class EngineError(BenchfleetError):
    """A failure of the container engine, in its own words."""

    def remedy(self, otherwise: str) -> str:
        """What to do about it, if it is a known fault of the machine's set-up."""
        words = str(self).lower()
        return next((remedy for sign, remedy in _REMEDIES.items() if sign in words), otherwise)


class SilentEngineError(EngineError):
    """The error of an engine that did not answer in time."""


@dataclass(frozen=True)
class ContainerEngine:
    """A Podman or Docker command that works on this machine."""

    program: str
    is_podman: bool
    rootless: bool
    label: str
    """The label on this agent's containers and images, by which it finds them again."""
    limits: tuple[str, ...] = ()
    """Options that give a container the agent's own limits. Docker's are outside its cgroup."""

    @classmethod
    def find(cls, programs: Sequence[str], process_tag: str) -> "ContainerEngine":
        """The first of these programs that works."""
        problems = []
        for program in filter(None, map(shutil.which, programs)):
            try:
                # A `docker` may be Podman under another name.
                is_podman = "podman" in _run(program, "--version").lower()
                # `info` is no test: in Docker 24 to 28.0 it exits with 0 when there is no daemon.
                _run(program, "ps", "--quiet")
                answer = "" if is_podman else _run(program, "info", "--format={{.SecurityOptions}}")
            except EngineError as error:
                problems.append(f"{Path(program).name} does not work ({error})")
                continue
            rootless = os.geteuid() != 0 if is_podman else "rootless" in answer
            limits = () if is_podman else limit_options()
            return cls(program, is_podman, rootless, f"benchfleet.agent={process_tag}", limits)
        raise EngineError(", and ".join(problems) or f"{' or '.join(programs)} is not installed")

    @property
    def agent_user(self) -> str:
        """The user that a container must run as, so that the agent owns the files it writes."""
        return "0:0" if self.rootless else f"{os.geteuid()}:{os.getegid()}"

    @property
    def without_proxies(self) -> list[str]:
        """Options that stop Podman from passing on proxy variables, which may hold a password."""
        return ["--http-proxy=false"] if self.is_podman else []

    def user_options(self, user: str) -> list[str]:
        """Options to run as `user`. Docker gives a number no name, without which PyTorch fails."""
        number = user.partition(":")[0]
        is_nameless = not self.is_podman and number.isdecimal() and int(number) != 0
        return [f"--user={user}", *(["--env=USER=benchfleet"] if is_nameless else [])]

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
            argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired as error:
        message = f"`{Path(argv[0]).name} {argv[1]}` gave no answer in {TIMEOUT_SECONDS:g} s"
        raise SilentEngineError(message) from error
    except OSError as error:
        raise EngineError(f"{argv[0]} cannot be run: {error.strerror}") from error
    if done.returncode:
        lines = last_lines(done.stderr, width=600).splitlines() or [f"exit {done.returncode}"]
        # Podman may log harmless errors first, and Docker ends with a pointer to its help.
        telling = [line for line in lines if line.startswith(("Error", "docker: "))]
        raise EngineError((telling or lines)[-1])
    # `logs` passes a container's stderr on as its own.
    output = done.stdout or (done.stderr if argv[1] == "logs" else b"")
    return output.decode(errors="replace").strip()
