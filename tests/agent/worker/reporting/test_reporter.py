"""What the reporter writes, and when it stops an attempt."""

import select
import socket
from dataclasses import replace

import pytest

from benchfleet_agent.errors import InterruptedAttemptError, TimedOutError
from benchfleet_agent.worker.reporting.daemon_link import DaemonLink
from benchfleet_agent.worker.reporting.reporter import AttemptLimits, Reporter
from benchfleet_shared.v1 import jobs_pb2
from benchfleet_shared.v1.agent_pb2 import AttemptEvent, Outcome


class Worker:
    """A reporter, with the daemon's end of its socket and the time in the test's hands."""

    def __init__(self, folder, own_end, daemon):
        self.now, self.events, self.daemon = 0, [], daemon
        limits = AttemptLimits(60, 60, 1 << 20, folder, min_free_bytes=0)
        link = DaemonLink(own_end.fileno())
        self.reporter = Reporter(self.events.append, link, limits, ["hunter2"], lambda: self.now)

    def upload_requests(self):
        return len(self.daemon.recv(100)) if select.select([self.daemon], [], [], 0)[0] else 0


@pytest.fixture
def worker(tmp_path):
    own_end, daemon = socket.socketpair()
    with own_end, daemon:
        yield Worker(tmp_path, own_end, daemon)


def test_a_flush_at_the_very_start_is_put_off_but_not_lost(worker):
    worker.reporter.start_step(jobs_pb2.STEP_BUILD, None, "Building")
    assert (worker.events, worker.upload_requests()) == ([], 0)
    worker.now = 1
    worker.reporter.raise_if_cancelled()
    log, progress = worker.events
    assert (log.log, progress.progress.step) == (b"==> Building\n", jobs_pb2.STEP_BUILD)
    assert worker.upload_requests() == 1


def test_flushes_keep_their_distance(worker):
    for worker.now in (1, 2, 3, 4, 5):
        worker.reporter.flush(every_seconds=2)
    assert worker.upload_requests() == 3


def test_a_caveat_is_given_once_and_no_event_holds_a_secret(worker):
    worker.now = 1
    for _ in range(2):
        worker.reporter.caveat("The key hunter2 is old.")
    worker.reporter.flush()
    worker.reporter.record(AttemptEvent(outcome=Outcome(caveats=worker.reporter.caveats)))
    log, outcome = worker.events
    assert (log.log, outcome.outcome.caveats) == (
        b"==> The key *** is old.\n",
        ["The key *** is old."],
    )


def test_an_answer_from_the_daemon_is_no_cancel_but_its_closing_is(worker):
    worker.daemon.send(b".")
    worker.reporter.raise_if_cancelled()
    worker.daemon.close()
    with pytest.raises(InterruptedAttemptError, match="the agent was stopped"):
        worker.reporter.raise_if_cancelled()


def test_the_deadline_and_a_full_disk_end_the_attempt(worker):
    worker.now = 59.9
    worker.reporter.raise_if_cancelled()
    worker.reporter.limits = replace(worker.reporter.limits, min_free_bytes=1 << 70)
    with pytest.raises(InterruptedAttemptError, match="disk filled up"):
        worker.reporter.raise_if_cancelled()
    worker.now = 60
    with pytest.raises(TimedOutError, match="timeout of 1m"):
        worker.reporter.raise_if_cancelled()
