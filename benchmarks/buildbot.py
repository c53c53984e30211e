"""A Buildbot master and its workers on loopback, for benchmarks/load.py to measure against."""

import contextlib
import subprocess
import sys
from pathlib import Path

import httpx

from tests.support.programs import until
from tests.support.services import free_ports

VENV = Path(sys.prefix, "buildbot")
PACKAGES = [f"{name}==4.3.*" for name in ("buildbot", "buildbot-worker", "buildbot-www")]
CONFIG = """\
from buildbot.plugins import schedulers, steps, util, worker

names = [f"w{{n}}" for n in range({workers})]
commands = {commands!r}
BuildmasterConfig = dict(
    buildbotNetUsageData=None,
    buildbotURL="http://127.0.0.1:{http}/",
    protocols=dict(pb=dict(port="tcp:{pb}:interface=127.0.0.1")),
    www=dict(port="tcp:{http}:interface=127.0.0.1"),
    db=dict(db_url="sqlite:///state.sqlite"),
    collapseRequests=False,
    workers=[worker.Worker(name, "password") for name in names],
    schedulers=[schedulers.ForceScheduler(name="force", builderNames=list(commands))],
    builders=[
        util.BuilderConfig(
            name=name,
            workernames=names,
            factory=util.BuildFactory([steps.ShellCommand(command=["bash", "-c", command])]),
        )
        for name, command in commands.items()
    ],
)
"""


class Buildbot(contextlib.ExitStack):
    def __init__(self, folder: Path, workers: int, commands: dict[str, str]) -> None:
        """Each command is a builder of one step, with no checkout."""
        super().__init__()
        if not (VENV / "bin/buildbot-worker").exists():
            subprocess.run([sys.executable, "-m", "venv", VENV], check=True)
            subprocess.run([VENV / "bin/pip", "install", "--quiet", *PACKAGES], check=True)
        pb, http = free_ports(2)
        self._api = httpx.Client(
            base_url=f"http://127.0.0.1:{http}/api/v2", trust_env=False, timeout=600
        )
        master = folder / "master"
        master.mkdir(parents=True)
        config = CONFIG.format(workers=workers, commands=commands, pb=pb, http=http)
        (master / "master.cfg").write_text(config)
        self._run("buildbot", "create-master", master)
        self._start("buildbot", master)
        until(self._is_up)
        for name in (f"w{n}" for n in range(workers)):
            self._run(
                "buildbot-worker",
                "create-worker",
                folder / name,
                f"127.0.0.1:{pb}",
                name,
                "password",
            )
            self._start("buildbot-worker", folder / name)
        until(lambda: sum(bool(each["connected_to"]) for each in self._get("workers")) == workers)
        self._builders = {each["name"]: each["builderid"] for each in self._get("builders")}

    def submit(self, builder: str) -> int:
        call = {"jsonrpc": "2.0", "id": 1, "method": "force"}
        params = {"builderid": self._builders[builder]}
        answer = self._api.post("forceschedulers/force", json=call | {"params": params}).json()
        [request] = answer["result"][1].values()
        return request

    def wait(self, request: int) -> None:
        until(lambda: self._get(f"buildrequests/{request}", "buildrequests")[0]["complete"])

    def read_log(self, request: int) -> int:
        """Returns its size, once all of it is stored and read."""
        self.wait(request)
        [build] = self._get(f"buildrequests/{request}/builds", "builds")
        step = self._get(f"builds/{build['buildid']}/steps", "steps")[-1]
        return len(self._api.get(f"steps/{step['stepid']}/logs/stdio/raw").content)

    def _is_up(self) -> bool:
        with contextlib.suppress(httpx.TransportError, KeyError):
            return bool(self._get("builders"))
        return False

    def _get(self, path: str, key: str | None = None) -> list[dict]:
        return self._api.get(path).json()[key or path]

    def _run(self, program: str, *arguments: object) -> None:
        subprocess.run(
            [VENV / "bin" / program, *map(str, arguments)], check=True, capture_output=True
        )

    def _start(self, program: str, folder: Path) -> None:
        command = [VENV / "bin" / program, "start", "--nodaemon", folder]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.callback(self.enter_context(subprocess.Popen(command, **quiet)).kill)
