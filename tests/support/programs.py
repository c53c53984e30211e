"""The three programs, as real processes."""

import contextlib
import json
import os
import secrets
import select
import signal
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import grpc
import psutil
import sqlalchemy as sa

from benchctl.client.client import Client
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceStub
from benchfleet_shared.v1.verdicts_pb2 import Verdict
from tests.support import waiting
from tests.support.waiting import DeadlineError, until, within_deadline

BIN = Path(sys.executable).parent
# The same on every machine, whatever it has installed; a test's own flags go over these.
_AGENT_DEFAULTS = {"BENCHFLEET_EXECUTOR": "process", "BENCHFLEET_MIN_FREE_DISK": "16MiB"}


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@dataclass
class Outcome:
    code: int
    raw: bytes
    stderr: str

    @property
    def stdout(self):
        return self.raw.decode(errors="replace")

    @property
    def json(self):
        assert self.raw, self.stderr
        return json.loads(self.raw)

    @property
    def job(self):
        [job] = self.json["jobs"]
        return job

    @property
    def verdicts(self):
        return {row["name"]: row["verdict"] for row in self.job["benchmarks"] if row["primary"]}

    def refused(self, code, *words):
        """It failed with this code, and one last line that holds these words."""
        assert self.code == code, self.stderr
        assert self.stderr.count("error: ") == 1, self.stderr
        for word in words:
            assert word in self.stderr.splitlines()[-1]


forker = None
"""Set for the tests, and not for benchmarks."""


class Process:
    """A started program: as much of a Popen as the tests use, with a deadline on `wait`."""

    def __init__(self, process, command):
        self._process = process
        self._command = command
        self.pid = process.pid
        self.poll = process.poll
        self.send_signal = process.send_signal
        self.terminate = process.terminate
        self.kill = process.kill

    @property
    def returncode(self):
        return self._process.returncode

    def wait(self, timeout=None):
        """Returns the exit code. With a `timeout` of the caller's, fails as Popen does."""
        if timeout is not None:
            return self._process.wait(timeout)
        try:
            return self._process.wait(waiting.limit_seconds)
        except subprocess.TimeoutExpired:
            raise DeadlineError(f"`{' '.join(self._command)}` to exit") from None


def start(program, arguments, env, streams, cwd=None):
    """From its own file if a variable is given that Python reads only as it starts."""
    arguments, env = [*map(str, arguments)], env or {}
    # In a test of benchctl, PYTHONPATH is meant for the programs that it starts.
    own = env.keys() - {"PYTHONPATH"} if program == "benchctl" else env
    if forker and not any(name.startswith(("PYTHON", "LANG", "LC_")) for name in own):
        descriptors = [each.fileno() for each in streams]
        process = forker.start(program, arguments, os.environ | env, cwd, descriptors)
    else:
        named = dict(zip(("stdin", "stdout", "stderr"), streams, strict=True))
        command = [BIN / program, *arguments]
        process = subprocess.Popen(command, env=os.environ | env, cwd=cwd, **named)
    return Process(process, [program, *arguments])


def run(program, *arguments, env=None, cwd=None, stdin=b""):
    with contextlib.ExitStack() as stack:
        streams = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(3)]
        streams[0].write(stdin)
        streams[0].seek(0)
        process = start(program, arguments, env, streams, cwd)
        stack.callback(process.kill)
        try:
            code = process.wait()
        except DeadlineError as error:
            error.add_note(f"The end of its stderr:\n{tail(_read_all(streams[2]))}")
            raise
        out, errors = _read_all(streams[1]), _read_all(streams[2])
    assert b"Traceback" not in errors.replace(b"| Traceback", b""), errors.decode()
    return Outcome(code, out, errors.decode(errors="replace"))


def _read_all(file):
    file.seek(0)
    return file.read()


def tail(output):
    """The last lines of a program's output, as text."""
    return "\n".join(output[-8000:].decode(errors="replace").splitlines()[-30:])


def benchctl(*arguments, **options):
    return run("benchctl", *arguments, **options)


daemons = []
"""The daemons whose logs a failed test shows: its own, and those that outlive a test."""


class Daemon:
    """A coordinator or an agent, which logs to a file and exits when its stdin is closed."""

    def __init__(self, program, data_dir, arguments, env=None):
        self.data_dir = data_dir
        self.log_path = data_dir.with_suffix(".log")
        (its_in, to_it), (from_it, its_out) = os.pipe(), os.pipe()
        arguments = [f"--data-dir={data_dir}", "--exit-with-stdin", *arguments]
        with (
            os.fdopen(its_in) as stdin,
            os.fdopen(its_out, "w") as stdout,
            self.log_path.open("ab") as log,
        ):
            self.process = start(program, arguments, env, [stdin, stdout, log])
        self.process.stdin, self.process.stdout = os.fdopen(to_it, "w"), os.fdopen(from_it)
        daemons.append(self)

    def first_line(self):
        """Returns the first line of its stdout, or "" if it exits without printing one."""
        if not select.select([self.process.stdout], [], [], waiting.limit_seconds)[0]:
            raise DeadlineError(f"{self.data_dir.name} to print its first line")
        return self.process.stdout.readline()

    @property
    def log(self):
        return self.log_path.read_text()

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.signal(signal.SIGCONT)
        self.process.stdin.close()
        try:
            self.process.wait()
        finally:
            self.process.kill()
            self.process.stdout.close()


class Fleet(contextlib.ExitStack):
    def __init__(self, folder, *options, env=None, name="coordinator"):
        super().__init__()
        self.folder, self._name = folder, name
        self._options, self._env = options, env
        self.coordinator, self.listeners = None, {"grpc": "127.0.0.1:0", "http": "off"}
        self.start_coordinator()
        token_file = self._setting("admin-token", self.coordinator.data_dir / "admin.token")
        self.token = Path(token_file).read_text().strip()
        self.env = {"BENCHFLEET_COORDINATOR": self.address, "BENCHFLEET_TOKEN": self.token}
        self.client = self.client_with(self.token)

    def _setting(self, flag, default):
        given = (e.partition("=")[2] for e in self._options if e.startswith(f"--{flag}="))
        return next(given, default)

    def client_with(self, token):
        return Client(Endpoint(Address.parse(self.address, "address")), token).with_timeout(30)

    def raw_stub(self):
        """Returns gRPC's own stub, for what `Client` does not do. It sends no token."""
        return ControlServiceStub(self.enter_context(grpc.insecure_channel(self.address)))

    def start_coordinator(self):
        """On the same ports and data as before, if there was one."""
        listeners = [f"--{kind}-listen={address}" for kind, address in self.listeners.items()]
        options = (
            [*listeners, *self._options]
            if self.coordinator is None
            else [*self._options, *listeners]
        )
        self.coordinator = self._start("benchfleet-coordinator", self._name, options, self._env)
        ready = self.coordinator.first_line()
        assert ready.startswith("listening"), self.coordinator.log
        self.listeners |= dict(word.split("=") for word in ready.split()[1:])
        self.address = self.listeners["grpc"]

    def restart_with(self, *options):
        """As `start_coordinator`, with more options from now on."""
        self._options += options
        self.start_coordinator()

    def new_token(self, role, **fields):
        return self.client.create_token(Role(role), **fields).secret

    def start_agent(self, name, *options, token=None, env=None):
        connections = self.coordinator.log.count(f"event=agent_connected agent={name}\n")
        agent = self._start(
            "benchfleet-agent",
            name,
            [f"--coordinator={self.address}", f"--name={name}", *options],
            _AGENT_DEFAULTS
            | {"BENCHFLEET_JOIN_TOKEN": token or self.new_token("join")}
            | (env or {}),
        )

        def connected():
            assert agent.process.poll() is None, agent.log
            return self.coordinator.log.count(f"event=agent_connected agent={name}\n") > connections

        until(connected, f"the agent {name} to connect")
        return agent

    def ctl(self, *arguments, **env):
        return benchctl(*arguments, env=self.env | env)

    def add(self, repo):
        name = f"repo-{secrets.token_hex(4)}"
        return self.client.add_repository(name, str(repo.path)).name

    def submit(self, repo, head="change", **fields):
        """Returns the run's id."""
        name = repo if isinstance(repo, str) else self.add(repo)
        return self.client.submit(name, head, **fields).id

    def finished(self, run_id):
        return self.ctl("runs", "show", run_id, "--wait", "--json")

    def measure(self, repo, **fields):
        return self.finished(self.submit(repo, **fields))

    def wait(self, run_id):
        """As `finished`, but a message, and without the cost of starting benchctl."""
        states = within_deadline(lambda: list(self.client.watch(run_id)), f"run {run_id} to finish")
        return states[-1]

    def log(self, run_id):
        return b"".join(each.data for each in self.client.log(run_id, follow=False)).decode()

    def set_secret(self, repository, name, value):
        self.client.set_secret(repository, name, value)

    def sql(self, statement, **values):
        url = self._setting("database-url", f"sqlite:///{self.coordinator.data_dir}/benchfleet.db")
        engine = sa.create_engine(
            url.replace("postgresql:", "postgresql+psycopg:"), poolclass=sa.NullPool
        )
        with engine.begin() as connection:
            result = connection.execute(sa.text(statement), values)
            return result.all() if result.returns_rows else None

    def make_schedules_due(self, name, wake=True):
        """As if their time had come long ago."""
        its_id = "(SELECT id FROM repositories WHERE name = :name)"
        until(
            lambda: self.sql(f"SELECT 1 FROM schedules WHERE repository_id = {its_id}", name=name)
        )
        past = "'2020-01-01 00:00:00.000000'"
        self.sql(f"UPDATE schedules SET due_at = {past} WHERE repository_id = {its_id}", name=name)
        self.sql(f"UPDATE repositories SET next_look_at = {past} WHERE name = :name", name=name)
        if wake:
            [url] = [each.url for each in self.client.repositories() if each.name == name]
            self.client.add_repository(name, url)

    def published(self, run_id):
        """The run, once each of its publications has arrived."""

        def arrived():
            run = self.client.run(run_id)
            assert not any(each.error for each in run.publications), run.publications
            states = {each.state for each in run.publications}
            return run if states == {pb.PUBLICATION_STATE_PUBLISHED} else None

        assert self.wait(run_id).publications
        return until(arrived, f"run {run_id} to be published")

    def job(self, run_id):
        return self.client.run(run_id).jobs[0]

    def _start(self, program, name, arguments, env=None):
        daemon = Daemon(program, self.folder / name, arguments, env)
        self.callback(daemon.close)
        return daemon


def verdicts_of(job):
    words = {each.name: enum_word(each.verdict, Verdict) for each in job.comparison.findings}
    assert words, job.failure
    return words


class Latch:
    """Holds a job's command until the test lets it go on, and tells the test its process ids."""

    def __init__(self, folder):
        self._arrivals, self._open = folder / "arrivals", folder / "open"
        self._arrivals.touch()
        self.script = f"echo $$ >> {self._arrivals}; until [ -e {self._open} ]; do sleep 0.02; done"

    def arrivals(self):
        return [int(line) for line in self._arrivals.read_text().split()]

    def reached(self, times=1):
        until(lambda: len(self.arrivals()) >= times, f"{times} commands to reach the latch")
        return self.arrivals()[times - 1]

    def open(self):
        self._open.touch()
