"""The faults. Each method injects one, and returns when it has undone it."""

import fcntl
import os
import random
from dataclasses import dataclass

from tests.faults.cluster import LEASE_SECONDS, Cluster
from tests.faults.project import HOSTED_NAME, NAME
from tests.faults.workload import PullSpec, RunSpec, Ticket, Workload

SUBJECTS = {
    "kill_coordinator": "coordinator",
    "freeze_coordinator": "coordinator",
    "kill_agent": "agent",
    "freeze_agent": "agent",
    "tear_spool": "agent",
    "cut_connections": "network",
    "lose_answer": "answers",
    "silence_git_host": "git host",
    "crash_postgres": "database",
    "fill_blob_store": "blobs",
    "take_github_down": "github",
}
"""Faults of different subjects may overlap."""
NEED_A_CURRENT_AGENT = {"tear_spool", "silence_git_host"}
"""An agent of the old release recovers from neither."""


@dataclass(frozen=True)
class FaultInjector:
    """The faults that can be injected into a cluster, a method each."""

    cluster: Cluster
    workload: Workload
    rng: random.Random
    agent: str
    """The agent to target: a busy one, if any is."""
    held: Ticket | None = None
    """The run that keeps that agent busy, if the fault is aimed."""

    @property
    def aimed(self):
        """Whether a job is held and no other fault is active, so we can wait for this one's effect."""
        return self.held is not None

    def kill_coordinator(self):
        self._kill(self._coordinator())

    def freeze_coordinator(self):
        """Freeze one past the lease; unless aimed, sometimes until another becomes the leader."""
        observer, name = self.cluster.observer, self._coordinator()
        with self.cluster.frozen(name):
            self._pause(LEASE_SECONDS * 1.25)
            if not self.aimed and self.rng.random() < 0.4:
                self._until("a change of leader", lambda: observer.leaders() not in ([], [name]))
                self._let_fault_last()

    def kill_agent(self):
        self._kill(self.agent)

    def freeze_agent(self):
        observer = self.cluster.observer
        with self.cluster.frozen(self.agent):
            self._pause(LEASE_SECONDS)
            self._until("a lease to run out", lambda: not observer.live_attempts_on(self.agent))

    def tear_spool(self):
        """Cut an agent's power, so that its spools end in zeros."""
        self.cluster.kill_with_children(self.agent)
        spools = self.cluster.spools(self.agent)
        assert spools or not self.aimed, f"{self.agent} holds a job, but has no spool"
        for path in spools:
            with path.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # Its writer may take a moment to die.
                size = file.seek(0, os.SEEK_END)
                lost = min(size, self.rng.choice([1, 7, 100, 4096, size]))
                file.seek(size - lost)
                file.write(bytes(lost))
        self._let_fault_last()
        self.cluster.start(self.agent)

    def lose_answer(self):
        """Submit a run, and lose the answer that says that it was made."""
        ticket = self.workload.new_ticket(RunSpec())
        lost = self.cluster.grpc.lose_answer(ticket.key.encode(), answer=NAME.encode())
        self.workload.send(ticket)
        assert lost.is_set(), f"the answer to {ticket.key} was not lost"

    def silence_git_host(self):
        """Silence the plain git host just before the agent, and then a coordinator, fetch from it."""
        host, workload = self.cluster.git_host, self.workload
        spec = RunSpec(self.agent, repository=HOSTED_NAME)
        queued = workload.submit(spec)
        refused = workload.new_ticket(spec)

        def agent_gave_up():
            reasons = self.cluster.observer.reasons_for_retries(queued.run_id)
            return any(host.address in each for each in reasons)

        host.is_silent = True
        try:
            if self.aimed:
                workload.release(self.held)
            self._until(
                "a coordinator to give up on the git host",
                lambda: workload.try_once(refused) or host.address in refused.refusal,
            )
            if self.aimed:
                self._until("the agent to give up on the git host", agent_gave_up)
            self._let_fault_last()
        finally:
            host.is_silent = False
        workload.send(refused)

    def cut_connections(self):
        for _ in range(2 if self.aimed else self.rng.randint(2, 8)):
            for balancer in (self.cluster.grpc, self.cluster.http):
                balancer.cut(tell_backends=self.rng.random() < 0.7)
            self.cluster.observer.end_connections(self.rng)
            self._pause(self.rng.uniform(0.1, 0.8))

    def crash_postgres(self):
        self.cluster.postgres.stop()
        try:
            self._let_fault_last()
        finally:
            self.cluster.postgres.start()

    def fill_blob_store(self):
        def refusals():
            logs = self.cluster.logs(self.cluster.agents).values()
            return sum(log.count("No space left on device") for log in logs)

        before = refusals()
        with self.cluster.blobs.full():
            if self.aimed:
                self._until("a report to be refused", lambda: refusals() > before)
            self._let_fault_last()

    def take_github_down(self):
        """Take GitHub down. Once back, it creates the next comment but loses the response."""
        github = self.cluster.github
        with github.down(git=self.rng.random() < 0.5) as outage:
            if self.aimed:
                self.workload.open_pull(PullSpec())
                self._until("a call to GitHub", outage.reached.is_set)
            self._let_fault_last()
            github.drop_next(r"POST .*/comments$")

    def _coordinator(self):
        """A random coordinator, more often than not the leader."""
        return self.rng.choice([*self.cluster.coordinators, *self.cluster.observer.leaders() * 2])

    def _kill(self, name):
        self.cluster.kill(name)
        self._let_fault_last()
        self.cluster.start(name)

    def _let_fault_last(self):
        self._pause(self.rng.uniform(0, 0.5 if self.aimed else 2 * LEASE_SECONDS))

    def _pause(self, seconds):
        self.cluster.threads.pause(seconds)

    def _until(self, what, condition):
        self.cluster.threads.until(what, condition)
