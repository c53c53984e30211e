"""What people ask of the fleet during a campaign, and a record of what it accepted."""

import contextlib
import itertools
import threading
import uuid
from dataclasses import dataclass, field

from benchfleet_shared.errors import ConflictError, UnavailableError
from tests.faults.project import CELLS, CHANGE_NANOSECONDS, NAME, Project

PAST_THE_CAP = 6000
"""Lines."""
_CALL_SECONDS = 20


@dataclass(frozen=True)
class Order:
    """A run to submit by hand."""

    suite: str = "single"
    lines: int = 100
    exit: int = 0
    held: bool = False
    """Its build goes on until it is released."""
    cancelled: bool = False
    followed: bool = False

    @property
    def jobs(self):
        return len(CELLS) + 1 if self.suite == "matrix" else 1


@dataclass(frozen=True)
class PullOrder:
    pushes: int = 1
    delivered_twice: bool = False

    @property
    def jobs(self):
        return self.pushes


@dataclass
class Ticket:
    """One try at submitting an order. With no answer, the run may or may not exist."""

    number: int
    order: Order
    run_id: str | None = None
    followed_logs: dict = field(default_factory=dict)
    """What a follower was sent, by attempt."""


@dataclass
class Pull:
    number: int
    sha: str
    nanoseconds: int
    """What its newest commit measures."""


class Workload:
    def __init__(self, cluster):
        self._crew = cluster.crew
        self._client = cluster.client.with_timeout(_CALL_SECONDS)
        self._github, self._observer = cluster.github, cluster.observer
        self._backlog = 2 * len(cluster.agents)
        self._holds = cluster.folder / "holds"
        self._holds.mkdir()
        self._numbers = itertools.count(1)
        self._authoring = threading.Lock()
        self._errands = []
        self.tickets, self.pulls = [], []
        self.project = Project(cluster.folder, cluster.github, cluster.agents)
        cluster.client.add_repository(NAME, self.project.remote.clone_url)

    def feed(self, orders):
        """Keeps the queue short, so that submissions meet faults as often as jobs do."""
        for order in orders:
            self._crew.until(
                "the queue to move", lambda: len(self._observer.unfinished_jobs()) < self._backlog
            )
            if isinstance(order, PullOrder):
                self.open_pull(order)
            else:
                self.submit(order)

    def submit(self, order):
        ticket = self._crew.until("a submission to be accepted", lambda: self._try(order))
        if order.followed:
            self._errands.append(self._crew.start(self._follow, ticket))
        if order.cancelled:
            self._errands.append(self._crew.start(self._cancel, ticket))
        return ticket

    def agent_holding(self, ticket):
        [agent] = self._crew.until(
            f"run {ticket.run_id} to print", lambda: self._observer.agent_printing(ticket.run_id)
        )
        return agent

    def release(self, ticket):
        (self._holds / str(ticket.number)).unlink(missing_ok=True)

    def open_pull(self, order):
        remote, pull = self.project.remote, None
        for push in range(order.pushes):
            with self._authoring:
                number = pull.number if pull else len(self.pulls) + 1
                nanoseconds = CHANGE_NANOSECONDS + 1 + (2 * number + push) % 800
                sha = self.project.commit_on(pull.sha if pull else self.project.main, nanoseconds)
                if pull:
                    event = remote.push_to_pull(number, sha)
                    pull.sha, pull.nanoseconds = sha, nanoseconds
                else:
                    event = remote.open_pull(sha, branch=f"pull-{number}")
                    self.pulls.append(pull := Pull(number, sha, nanoseconds))
            self._deliver(event, times=1 + order.delivered_twice)

    def finish_errands(self):
        self._crew.until(
            "followers and cancels to end", lambda: not any(e.is_alive() for e in self._errands)
        )

    def _try(self, order):
        self.tickets.append(ticket := Ticket(next(self._numbers), order))
        if order.held:
            (self._holds / str(ticket.number)).touch()
        inputs = {"ticket": ticket.number, "lines": order.lines, "exit": order.exit}
        inputs = {name: str(value) for name, value in inputs.items()}
        with contextlib.suppress(UnavailableError):
            ticket.run_id = self._client.submit(NAME, "change", suite=order.suite, inputs=inputs).id
            return ticket
        self.release(ticket)
        self._crew.pause(0.25)
        return None

    def _cancel(self, ticket):
        def answered():
            try:
                return self._client.cancel(ticket.run_id)
            except ConflictError:
                return True
            except UnavailableError:
                return False

        if ticket.order.held:
            self.agent_holding(ticket)
        self._crew.until("a cancel to be answered", answered)

    def _follow(self, ticket):
        for chunk in self._client.log(ticket.run_id, follow=True):
            ticket.followed_logs.setdefault(chunk.attempt_id, bytearray()).extend(chunk.data)

    def _deliver(self, event, times):
        """GitHub itself never tries again; an operator presses Redeliver."""
        guid = str(uuid.uuid4())
        for _ in range(times):
            self._crew.until(
                "a webhook to be stored", lambda: self._github.deliver(event, guid) in (200, 202)
            )
