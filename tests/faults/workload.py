"""What people ask of the fleet during a campaign, and a record of what it accepted."""

import contextlib
import itertools
import threading
import uuid
from dataclasses import dataclass, field

from benchfleet_shared.errors import ConflictError, UnavailableError
from tests.faults.project import (
    CELLS,
    CHANGE_NANOSECONDS,
    HOSTED_NAME,
    NAME,
    HostedProject,
    MeasuredProject,
)

PAST_THE_CAP = 6000
"""A number of lines that exceeds the log limit."""
PAST_THE_PROXY = 200_000
"""A number of lines that makes an artifact larger than nginx's limit on a request."""
_CALL_SECONDS = 20


@dataclass(frozen=True)
class RunSpec:
    """A run to submit by hand."""

    suite: str = "single"
    lines: int = 100
    exit: int = 0
    held: bool = False
    """Its build goes on until it is released."""
    cancelled: bool = False
    followed: bool = False
    padding: int = 0
    """How many numbered lines its artifact ends with."""
    repository: str = NAME

    @property
    def jobs(self):
        return len(CELLS) + 1 if self.suite == "matrix" else 1


@dataclass(frozen=True)
class PullSpec:
    """A pull request to open and push to."""

    pushes: int = 1
    delivered_twice: bool = False

    @property
    def jobs(self):
        return self.pushes


@dataclass
class Ticket:
    """A numbered request for a run, which is sent until it is answered."""

    number: int
    spec: RunSpec
    run_id: str | None = None
    refusal: str = ""
    """Why its last try failed."""
    followed_logs: dict = field(default_factory=dict)
    """What a follower was sent, by attempt."""

    @property
    def key(self):
        return f"ticket-{self.number:06}"


@dataclass
class OpenedPull:
    """A pull request that the campaign opened, at its newest commit."""

    number: int
    sha: str
    nanoseconds: int
    """What its newest commit measures."""


class Workload:
    """The campaign's users, who submit, follow and cancel runs and open pull requests."""

    def __init__(self, cluster):
        self._threads = cluster.threads
        self._client = cluster.client.with_timeout(_CALL_SECONDS)
        self._github, self._observer = cluster.github, cluster.observer
        self._backlog = 2 * len(cluster.agents)
        self._holds = cluster.folder / "holds"
        self._holds.mkdir()
        self._numbers = itertools.count(1)
        self._authoring = threading.Lock()
        self._background = []
        self.tickets, self.pulls = [], []
        self.project = MeasuredProject(cluster.folder, cluster.github, cluster.agents)
        self._hosted = HostedProject(cluster.folder, cluster.hosted, cluster.agents)
        self._add_repository(NAME, self.project.remote.clone_url)
        self._add_repository(HOSTED_NAME, cluster.git_host.url(self._hosted.repo))

    def feed(self, specs):
        """Keeps the queue short, so that submissions meet faults as often as jobs do."""
        for spec in specs:
            self._threads.until(
                "the queue to move", lambda: len(self._observer.unfinished_jobs()) < self._backlog
            )
            if isinstance(spec, PullSpec):
                self.open_pull(spec)
            else:
                self.submit(spec)

    def submit(self, spec):
        return self.send(self.new_ticket(spec))

    def new_ticket(self, spec):
        self.tickets.append(ticket := Ticket(next(self._numbers), spec))
        if spec.held:
            (self._holds / str(ticket.number)).touch()
        if spec.repository == HOSTED_NAME:
            self._hosted.add_commit(ticket.number)
        return ticket

    def send(self, ticket):
        spec = ticket.spec
        ticket.run_id = self._threads.until("a run to be accepted", lambda: self.try_once(ticket))
        if spec.followed:
            self._background.append(self._threads.start(self._follow, ticket))
        if spec.cancelled:
            self._background.append(self._threads.start(self._cancel, ticket))
        return ticket

    def try_once(self, ticket):
        """Returns the run's id, or None after noting why the fleet could not take it."""
        spec = ticket.spec
        inputs = {"lines": spec.lines, "exit": spec.exit, "padding": spec.padding}
        inputs = {name: str(value) for name, value in (inputs | {"ticket": ticket.number}).items()}
        try:
            return self._client.submit(
                spec.repository,
                "change",
                suite=spec.suite,
                inputs=inputs,
                idempotency_key=ticket.key,
            ).id
        except UnavailableError as error:
            ticket.refusal = str(error)
        self._threads.pause(0.25)
        return None

    def agent_holding(self, ticket):
        [agent] = self._threads.until(
            f"run {ticket.run_id} to print", lambda: self._observer.agent_printing(ticket.run_id)
        )
        return agent

    def release(self, ticket):
        (self._holds / str(ticket.number)).unlink(missing_ok=True)

    def open_pull(self, spec):
        remote, pull = self.project.remote, None
        for push in range(spec.pushes):
            with self._authoring:
                number = pull.number if pull else len(self.pulls) + 1
                nanoseconds = CHANGE_NANOSECONDS + 1 + (2 * number + push) % 800
                sha = self.project.commit_on(pull.sha if pull else self.project.main, nanoseconds)
                if pull:
                    event = remote.push_to_pull(number, sha)
                    pull.sha, pull.nanoseconds = sha, nanoseconds
                else:
                    event = remote.open_pull(sha, branch=f"pull-{number}")
                    self.pulls.append(pull := OpenedPull(number, sha, nanoseconds))
            self._deliver(event, times=1 + spec.delivered_twice)

    def join_background(self):
        self._threads.until(
            "followers and cancels to end", lambda: not any(e.is_alive() for e in self._background)
        )

    def _add_repository(self, name, url):
        def added():
            with contextlib.suppress(UnavailableError):
                return self._client.add_repository(name, url)
            return None

        # On a busy machine, even a sound host can miss the campaign's short limit on git.
        self._threads.until(f"{name} to be added", added)

    def _cancel(self, ticket):
        def answered():
            try:
                return self._client.cancel(ticket.run_id)
            except ConflictError:
                return True
            except UnavailableError:
                return False

        if ticket.spec.held:
            self.agent_holding(ticket)
        self._threads.until("a cancel to be answered", answered)

    def _follow(self, ticket):
        for chunk in self._client.log(ticket.run_id, follow=True):
            ticket.followed_logs.setdefault(chunk.attempt_id, bytearray()).extend(chunk.data)

    def _deliver(self, event, times):
        """GitHub itself never tries again; an operator presses Redeliver."""
        guid = str(uuid.uuid4())
        for _ in range(times):
            self._threads.until(
                "a webhook to be stored", lambda: self._github.deliver(event, guid) in (200, 202)
            )
