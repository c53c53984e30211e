"""Coordinators behind a balancer, on one PostgreSQL and one blob folder; their agents; GitHub."""

import contextlib
import random
import secrets
import signal

from benchctl.client.client import Client
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint
from tests.faults import processes
from tests.faults.balancer import Balancer
from tests.faults.observer import DatabaseObserver
from tests.faults.volume import Volume
from tests.support.github import FakeGitHub
from tests.support.programs import Daemon
from tests.support.services import Postgres

LEASE_SECONDS = 2
LOG_LIMIT_BYTES = 64 << 10
MAX_ATTEMPTS = 50
"""So many that no job runs out of them, which leaves each run only one right ending."""


class Cluster(contextlib.ExitStack):
    """The programs and services of one campaign."""

    def __init__(self, folder, threads, coordinators, agents):
        super().__init__()
        self.folder, self.threads = folder, threads
        self.coordinators = [f"coordinator-{number}" for number in range(1, coordinators + 1)]
        self.agents = [f"agent-{number}" for number in range(1, agents + 1)]
        self.daemons = {}

    def open(self, seed, blob_bytes):
        self.postgres = self.enter_context(Postgres())
        self.database_url = self.postgres.new_database()
        self.observer = self._closing(DatabaseObserver(self.database_url, self.threads))
        self.blobs = self._closing(Volume(self.folder / "blobs", blob_bytes))
        self.grpc = self._closing(Balancer(random.Random(f"{seed} grpc")))
        self.http = self._closing(Balancer(random.Random(f"{seed} http")))
        self.github = self.enter_context(FakeGitHub(validate=False))
        self.github.webhook_url = f"http://{self.http.address}/webhooks/github"
        self._github_env = self.github.app_env(self.folder)
        self.callback(self._end_daemons)
        token = secrets.token_hex(20)
        (self.folder / "admin.token").write_text(token)
        (self.folder / "secrets.key").write_text(secrets.token_hex(32))
        self.threads.join([self.threads.start(self.start, each) for each in self.coordinators])
        self.client = Client(Endpoint(Address.parse(self.grpc.address, "address")), token)
        self._join_token = self.client.create_token(Role.JOIN).secret
        for name in self.agents:
            self.start(name)

    def start(self, name):
        if name in self.agents:
            self._start_agent(name)
        else:
            # One refuses to start while the database is away; its supervisor would try again.
            self.threads.until(f"{name} to start", lambda: self._start_coordinator(name))

    def kill(self, name):
        self.grpc.backends.pop(name, None)
        self.http.backends.pop(name, None)
        daemon = self.daemons.pop(name)
        assert daemon.process.poll() is None, f"{name} ended by itself:\n{daemon.log[-2000:]}"
        daemon.kill()
        daemon.close()

    @contextlib.contextmanager
    def frozen(self, name):
        daemon = self.daemons[name]
        daemon.signal(signal.SIGSTOP)
        try:
            yield
        finally:
            daemon.signal(signal.SIGCONT)

    def stop(self):
        """Asks each program to end. Returns their exit codes."""
        codes = {}
        for names in (self.agents, self.coordinators):
            running = {name: self.daemons[name].process for name in names}
            for process in running.values():
                process.terminate()
            for name, process in running.items():
                self.threads.until(f"{name} to stop", lambda its=process: its.poll() is not None)
                codes[name] = process.returncode
        return codes

    def logs(self, names):
        return {name: (self.folder / f"{name}.log").read_text() for name in names}

    def spools(self):
        return list(self.folder.glob("agent-*/spools/*"))

    def _closing(self, thing):
        return self.enter_context(contextlib.closing(thing))

    def _start_coordinator(self, name):
        options = [
            f"--database-url={self.database_url}?application_name={name}",
            f"--blob-url={self.blobs.path}",
            f"--admin-token={self.folder}/admin.token",
            f"--secrets-key={self.folder}/secrets.key",
            "--grpc-listen=127.0.0.1:0",
            "--http-listen=127.0.0.1:0",
            f"--lease={LEASE_SECONDS}s",
            f"--max-attempts={MAX_ATTEMPTS}",
            f"--log-limit={LOG_LIMIT_BYTES >> 10}KiB",
        ]
        daemon = self._launch("benchfleet-coordinator", name, options, self._github_env)
        if not (ready := daemon.first_line()):
            daemon.close()
            return False
        for balancer, word in zip((self.grpc, self.http), ready.split()[1:], strict=True):
            balancer.backends[name] = int(word.rpartition(":")[2])
        return True

    def _start_agent(self, name):
        options = [
            f"--coordinator={self.grpc.address}",
            f"--name={name}",
            f"--label={name}",
            "--share-machine",
            "--executor=process",
            "--min-free-disk=16MiB",
        ]
        self._launch("benchfleet-agent", name, options, {"BENCHFLEET_JOIN_TOKEN": self._join_token})

    def _launch(self, program, name, options, env):
        env = env | {processes.OF_THE_FLEET: str(self.folder)}
        self.daemons[name] = Daemon(program, self.folder / name, options, env)
        return self.daemons[name]

    def _end_daemons(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.close()
        processes.kill_all(self.folder)
