"""The faults. Each method injects one, and returns when it has undone it."""

import random
from dataclasses import dataclass

from tests.faults.cluster import LEASE_SECONDS, Cluster
from tests.faults.workload import PullSpec, Workload

SUBJECTS = {
    "kill_coordinator": "coordinator",
    "freeze_coordinator": "coordinator",
    "kill_agent": "agent",
    "freeze_agent": "agent",
    "cut_connections": "network",
    "crash_postgres": "database",
    "fill_blob_store": "blobs",
    "take_github_down": "github",
}
"""Faults of different subjects may overlap."""


@dataclass(frozen=True)
class FaultInjector:
    """The faults that can be injected into a cluster, a method each."""

    cluster: Cluster
    workload: Workload
    rng: random.Random
    agent: str
    """The agent to target: a busy one, if any is."""
    aimed: bool
    """Its job is held and no other fault is active, so we can wait for this one's effect."""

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
