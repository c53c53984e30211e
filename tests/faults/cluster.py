"""Coordinators behind nginx, on one PostgreSQL and one blob folder; their agents; two git hosts."""

import contextlib
import os
import random
import secrets
import signal

import psutil

from benchctl.client.client import Client
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint
from tests.compatibility.releases import extract_source
from tests.faults import processes
from tests.faults.balancer import Balancer
from tests.faults.observer import DatabaseObserver
from tests.faults.volume import Volume
from tests.support.git_host import GitHost
from tests.support.github import FakeGitHub
from tests.support.programs import Daemon
from tests.support.services import Nginx, Postgres

LEASE_SECONDS = 2
LOG_LIMIT_BYTES = 64 << 10
MAX_ATTEMPTS = 50
"""So many that no job runs out of them, which leaves each run only one right ending."""
GIT_SILENCE_SECONDS = 2
OLD_RELEASE = "2e71649"
"""The commit of release 0.1.0."""
CURRENT = "current"
"""The label of the agents that are not of the old release."""


class Cluster(contextlib.ExitStack):
    """The programs and services of one campaign."""

    def __init__(self, folder, threads, coordinators, agents):
        super().__init__()
        self.folder, self.threads = folder, threads
        self.coordinators = [f"coordinator-{number}" for number in range(1, coordinators + 1)]
        self.agents = [f"agent-{number}" for number in range(1, agents + 1)]
        self.old_agents = []
        """Those of the old release: the last agent, or none in a clone that lacks its commit."""
        self.daemons = {}
        self._old_source = folder / "old-release"

    @property
    def current_agents(self):
        return [name for name in self.agents if name not in self.old_agents]

    def open(self, seed, blob_bytes):
        self.postgres = self.enter_context(Postgres())
        self.database_url = self.postgres.new_database()
        self.observer = self._closing(DatabaseObserver(self.database_url, self.threads))
        self.blobs = self._closing(Volume(self.folder / "blobs", blob_bytes))
        self.grpc = self._closing(Balancer(random.Random(f"{seed} grpc")))
        # nginx cannot follow a restarted coordinator to its new port, so the balancer does.
        self.nginx = self.enter_context(Nginx(self.folder / "nginx", self.grpc.address))
        self.hosted = self.folder / "hosted"
        self.git_host = self.enter_context(GitHost(self.hosted))
        if extract_source(OLD_RELEASE, self._old_source):
            self.old_agents = self.agents[-1:]
        self.http = self._closing(Balancer(random.Random(f"{seed} http")))
        self.github = self.enter_context(FakeGitHub(validate=False))
        self.github.webhook_url = f"http://{self.http.address}/webhooks/github"
        self._github_env = self.github.app_env(self.folder)
        self.callback(self._end_daemons)
        token = secrets.token_hex(20)
        (self.folder / "admin.token").write_text(token)
        (self.folder / "secrets.key").write_text(secrets.token_hex(32))
        self.threads.join([self.threads.start(self.start, each) for each in self.coordinators])
        self.client = Client(Endpoint(Address.parse(self.nginx.address, "address")), token)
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

    def kill_with_children(self, name):
        """Kill a program and all that it has started, as a power cut would."""
        self.daemons[name].signal(signal.SIGSTOP)
        children = psutil.Process(self.daemons[name].process.pid).children(recursive=True)
        for child in children:
            with contextlib.suppress(psutil.Error):
                child.kill()
        self.kill(name)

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

    def spools(self, agent="agent-*"):
        return list(self.folder.glob(f"{agent}/spools/*"))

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
            f"--git-timeout={GIT_SILENCE_SECONDS}s",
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
            f"--name={name}",
            f"--label={name}",
            "--share-machine",
            "--executor=process",
            "--min-free-disk=16MiB",
        ]
        env = {"BENCHFLEET_JOIN_TOKEN": self._join_token}
        if name in self.old_agents:
            # Its requests can exceed nginx's default limit.
            options.append(f"--coordinator={self.grpc.address}")
            packages = (str(self._old_source / each) for each in ("agent", "shared"))
            env |= {"PYTHONPATH": os.pathsep.join(packages), "PYTHONDONTWRITEBYTECODE": ""}
        else:
            options += [
                f"--coordinator={self.nginx.address}",
                f"--label={CURRENT}",
                f"--git-timeout={GIT_SILENCE_SECONDS}s",
            ]
        self._launch("benchfleet-agent", name, options, env)

    def _launch(self, program, name, options, env):
        env = env | {processes.OF_THE_FLEET: str(self.folder)}
        self.daemons[name] = Daemon(program, self.folder / name, options, env)
        return self.daemons[name]

    def _end_daemons(self):
        for daemon in self.daemons.values():
            daemon.kill()
            daemon.close()
        processes.kill_all(self.folder)
