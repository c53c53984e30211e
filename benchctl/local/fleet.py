"""A private coordinator and its agents: the same programs as in a real fleet."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchctl.client.client import Client
from benchctl.local.cache import CacheSlot
from benchctl.output.terminal import say_outage
from benchfleet_shared.errors import BenchfleetError
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint
from benchfleet_shared.text.sanitize import last_lines
from benchfleet_shared.v1 import control_pb2 as pb

_STOP_SECONDS = 30
_AGENT_OPTIONS = ["--executor=process", "--min-free-disk=16MiB"]


class PrivateFleet(contextlib.ExitStack):
    """A temporary coordinator and agents on this machine.

    Each exits when its stdin closes, so none outlives benchctl, even if benchctl is killed.
    """

    def __init__(self, folder: Path, env: Mapping[str, str]) -> None:
        super().__init__()
        self._folder = folder
        own = {name: value for name, value in env.items() if not name.startswith("BENCHFLEET_")}
        self._env = own | {"BENCHFLEET_CONFIG": os.devnull}

    def start_coordinator(self, *, dashboard: bool = False) -> Client:
        # A long lease: no other agent can take over, and a job should survive a suspended laptop.
        options = ["--grpc-listen=127.0.0.1:0", "--lease=2m"]
        options.append(f"--http-listen={'127.0.0.1:0' if dashboard else 'off'}")
        options.append("--look-every=off")  # The suite's schedules must not fire.
        process = self.enter_context(self._daemon("coordinator", "coordinator", options, {}))
        self._coordinator = process
        assert process.stdout
        ready = process.stdout.readline().decode()
        if not ready:
            raise self._failure("coordinator")
        self._listeners = dict(word.split("=") for word in ready.split()[1:])
        self._address = self._listeners["grpc"]
        token = (self._folder / "coordinator" / "admin.token").read_text()
        self._client = Client(
            Endpoint(Address.parse(self._address, "its address")), token, say_outage
        )
        return self._client

    @property
    def dashboard_url(self) -> str:
        return f"http://{self._listeners['http']}"

    def start_agents(
        self, names: Sequence[str], options: Sequence[str] = (), slot: CacheSlot | None = None
    ) -> None:
        """Starts the agents and waits until all are connected. A `slot` suits only one agent."""
        client = self._client
        token = client.create_token(Role.JOIN).secret
        processes = {
            name: self.enter_context(
                self._daemon(
                    "agent",
                    name,
                    [f"--coordinator={self._address}", f"--name={name}", *_AGENT_OPTIONS, *options],
                    {"BENCHFLEET_JOIN_TOKEN": token},
                    slot,
                )
            )
            for name in names
        }
        self._watch(processes | {"coordinator": self._coordinator})
        while sum(each.state == pb.AGENT_STATE_IDLE for each in client.agents()) < len(names):
            time.sleep(0.03)

    def _watch(self, processes: Mapping[str, subprocess.Popen[bytes]]) -> None:
        """Raises an error in the main thread as soon as one of the processes exits."""

        def check(*_: object) -> None:
            for name, process in processes.items():
                if process.poll() is not None:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    raise self._failure(name)

        self.callback(signal.signal, signal.SIGCHLD, signal.signal(signal.SIGCHLD, check))
        check()

    @contextlib.contextmanager
    def _daemon(
        self,
        program: str,
        name: str,
        options: Sequence[str],
        env: Mapping[str, str],
        slot: CacheSlot | None = None,
    ) -> Iterator[subprocess.Popen[bytes]]:
        command = [sys.executable, "-P", "-m", f"benchfleet_{program}.main", "--exit-with-stdin"]
        data_dir = slot.folder if slot else self._folder / name
        with (self._folder / f"{name}.log").open("wb") as log:
            process = subprocess.Popen(
                [*command, f"--data-dir={data_dir}", *options],
                cwd=self._folder,
                env={**self._env, **env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                # If we are killed, the slot stays taken until the agent has cleaned up.
                pass_fds=[slot.lock] if slot else [],
                # Only benchctl gets Ctrl-C, and then stops the daemons in order.
                start_new_session=True,
            )
        try:
            yield process
        finally:
            try:
                process.communicate(timeout=_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()

    def _failure(self, name: str) -> BenchfleetError:
        cause = last_lines((self._folder / f"{name}.log").read_bytes(), count=1)
        if cause.startswith("error: "):
            return BenchfleetError(cause.removeprefix("error: "))
        return BenchfleetError(f"the private {name!r} process ended; its last log line: {cause}")


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary folder, which is removed on SIGTERM and SIGHUP too."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, _frame: sys.exit(128 + number))
    with tempfile.TemporaryDirectory(prefix="benchfleet-", ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()
