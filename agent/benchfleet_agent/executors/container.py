"""Runs a side's commands in one container, which lasts from its build to its last round."""

import contextlib
import json
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchfleet_agent.errors import InterruptedAttemptError, JobFailedError
from benchfleet_agent.executors.container_launcher import SCRIPT, ContainerLauncher
from benchfleet_agent.executors.contract import Command, RunningCommand
from benchfleet_agent.executors.engine import ContainerEngine, EngineError, SilentEngineError
from benchfleet_agent.executors.launcher_client import LEFTOVER_GRACE_SECONDS
from benchfleet_agent.executors.side_dirs import LAUNCHER_DIR, Mount, SideDirs
from benchfleet_agent.processes import GRACE_SECONDS


@dataclass
class _Container:
    name: str
    launcher: ContainerLauncher
    networks: Sequence[str] = ()


class ContainerExecutor:
    """The executor that gives each side one container, through Podman or Docker."""

    def __init__(
        self,
        engine: ContainerEngine,
        images: Mapping[SideDirs, str],
        user: str | None = None,
        gpu_uuids: Sequence[str] = (),
        mounts: Sequence[Path] = (),
    ) -> None:
        """`images` must have a side's image by the time of its first command."""
        self._engine = engine
        self._images = images
        self._user = user
        self._options = [
            *engine.without_proxies,
            *engine.limits,
            *engine.gpu_options(gpu_uuids),
            *(f"--volume={path}:{path}:ro" for path in mounts),
        ]
        self._containers: dict[SideDirs, _Container] = {}
        self.can_pin = user is None or os.geteuid() == 0

    def start(self, command: Command) -> RunningCommand:
        container = self._containers.get(command.dirs) or self._create(
            command.dirs, command.network
        )
        if not command.network:
            for network in container.networks:
                self._engine.run("network", "disconnect", network, container.name)
            container.networks = ()
        container.launcher.start(command)
        return container.launcher

    def release(self, dirs: SideDirs) -> None:
        container = self._containers.pop(dirs, None)
        if container is None:
            return
        if container.launcher.busy:
            with contextlib.suppress(EngineError):
                self._engine.run("stop", "-t", str(GRACE_SECONDS + 1), container.name)
        container.launcher.close()
        self._engine.run("rm", "--force", "--volumes", container.name)
        if self._user:
            own = [each for each in dirs.mounts() if each.writable]
            options = ["--rm", "--user=0:0", "--network=none", "--entrypoint=chown"]
            handed_back = ["-hR", self._engine.agent_user, *(str(each.target) for each in own)]
            self._run(options, own, dirs, handed_back)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # Releases each side even if another fails.
            for dirs in self._containers:
                stack.callback(self.release, dirs)

    def _create(self, dirs: SideDirs, network: bool) -> _Container:
        control = dirs.root / "control"
        container = _Container(f"benchfleet-{secrets.token_hex(6)}", ContainerLauncher(control))
        options = [
            *("--detach", f"--name={container.name}", "--init=false", "--entrypoint=bash"),
            *("--stop-signal=TERM", "--shm-size=8g", *self._options),
            f"--network={'bridge' if network else 'none'}",
            *self._engine.user_options(self._user or self._engine.agent_user),
            # A suite names a user to get that user's powers, as for installing packages.
            *([] if self._user else ["--cap-drop=ALL", "--security-opt=no-new-privileges"]),
        ]
        if self._user:
            _open_to_all(dirs)
        umask = "000" if self._user else "022"
        graces = GRACE_SECONDS, LEFTOVER_GRACE_SECONDS
        argv = [str(LAUNCHER_DIR / SCRIPT), umask, *map(str, graces), container.name]
        try:
            self._run(options, [*dirs.mounts(), Mount(control, LAUNCHER_DIR)], dirs, argv)
            [state] = json.loads(self._engine.run("container", "inspect", container.name))
            self._check_is_here(state["State"]["Pid"], container.name)
        except EngineError as error:
            container.launcher.close()
            with contextlib.suppress(EngineError):
                self._engine.run("rm", "--force", "--volumes", container.name)
            remedy = error.remedy(otherwise="check that its image has bash")
            message = f"the container did not start: {error}; {remedy}"
            if isinstance(error, SilentEngineError):
                raise InterruptedAttemptError(message) from error
            raise JobFailedError(message) from error
        self._containers[dirs] = container
        container.launcher.attach(state["State"]["Pid"])
        container.networks = list(state["NetworkSettings"]["Networks"]) if network else []
        return container

    def _check_is_here(self, pid: int, name: str) -> None:
        with contextlib.suppress(psutil.Error):
            if pid and name in psutil.Process(pid).cmdline():
                return
        if pid:
            raise EngineError("the agent cannot see its processes, as they are on another host")
        raise EngineError(self._engine.run("logs", "--tail=1", name) or "it ended at once")

    def _run(
        self, options: list[str], mounts: list[Mount], dirs: SideDirs, argv: list[str]
    ) -> None:
        # The z option lets containers use these folders under SELinux.
        volumes = [
            f"--volume={e.source}:{e.target}:{'rw' if e.writable else 'ro'},z" for e in mounts
        ]
        fixed = ["--pull=never", f"--label={self._engine.label}"]
        self._engine.run("run", *fixed, *options, *volumes, self._images[dirs], *argv)


def _open_to_all(dirs: SideDirs) -> None:
    """Let any user write the side's files. The data directory still keeps the host's users out."""
    for top in (dirs.checkout, dirs.scratch):
        for path in (top, *top.rglob("*")):
            if not path.is_symlink():
                path.chmod(path.stat().st_mode | (0o777 if path.is_dir() else 0o666))
