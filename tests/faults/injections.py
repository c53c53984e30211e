"""The faults. Each method does its harm, and returns when it has undone it."""

import random
from dataclasses import dataclass

from tests.faults.cluster import LEASE_SECONDS, Cluster
from tests.faults.workload import PullOrder, Workload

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
class Strike:
    cluster: Cluster
    workload: Workload
    dice: random.Random
    agent: str
    """One that has a job, if any has."""
    aimed: bool
    """That job is held, and no other fault is about: so we can wait to see this one take effect."""

    def kill_coordinator(self):
        self._kill(self._coordinator())

    def freeze_coordinator(self):
        """Past the lease; unless aimed, at times until another has taken over its duties."""
        observer, name = self.cluster.observer, self._coordinator()
        with self.cluster.frozen(name):
            self._pause(LEASE_SECONDS * 1.25)
            if not self.aimed and self.dice.random() < 0.4:
                self._until("a change of duty", lambda: observer.on_duty() not in ([], [name]))
                self._last()

    def kill_agent(self):
        self._kill(self.agent)

    def freeze_agent(self):
        observer = self.cluster.observer
        with self.cluster.frozen(self.agent):
            self._pause(LEASE_SECONDS)
            self._until("a lease to run out", lambda: not observer.live_attempts_on(self.agent))

    def cut_connections(self):
        for _ in range(2 if self.aimed else self.dice.randint(2, 8)):
            for balancer in (self.cluster.grpc, self.cluster.http):
                balancer.cut(tell_backends=self.dice.random() < 0.7)
            self.cluster.observer.end_connections(self.dice)
            self._pause(self.dice.uniform(0.1, 0.8))

    def crash_postgres(self):
        self.cluster.postgres.stop()
        try:
            self._last()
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
            self._last()

    def take_github_down(self):
        """When it is back, it makes the next comment but loses the answer."""
        github = self.cluster.github
        with github.down(git=self.dice.random() < 0.5) as outage:
            if self.aimed:
                self.workload.open_pull(PullOrder())
                self._until("a call to GitHub", outage.reached.is_set)
            self._last()
            github.drop_next(r"POST .*/comments$")

    def _coordinator(self):
        """More often than not, the one on duty."""
        return self.dice.choice([*self.cluster.coordinators, *self.cluster.observer.on_duty() * 2])

    def _kill(self, name):
        self.cluster.kill(name)
        self._last()
        self.cluster.start(name)

    def _last(self):
        self._pause(self.dice.uniform(0, 0.5 if self.aimed else 2 * LEASE_SECONDS))

    def _pause(self, seconds):
        self.cluster.crew.pause(seconds)

    def _until(self, what, condition):
        self.cluster.crew.until(what, condition)
