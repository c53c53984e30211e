"""That a test which waits in vain fails soon, and shows why."""

import sys
import threading
from pathlib import Path

import pytest

from tests.support import waiting
from tests.support.waiting import DeadlineError, run_command, until, within_deadline

ROOT = Path(__file__).parents[2]


@pytest.fixture
def short_deadline(monkeypatch):
    monkeypatch.setattr(waiting, "limit_seconds", 0.05)


def test_a_condition_that_stays_false_is_quoted(short_deadline):
    arrivals = []
    with pytest.raises(DeadlineError, match=r"len\(arrivals\) == 2"):
        until(lambda: len(arrivals) == 2)


def test_a_call_that_blocks_is_named(short_deadline):
    event = threading.Event()
    with pytest.raises(DeadlineError, match="for the event"):
        within_deadline(event.wait, "the event")
    event.set()


def test_a_command_that_does_not_exit_is_named(short_deadline):
    with pytest.raises(DeadlineError, match="`sleep 600` to exit"):
        run_command("sleep", 600)


def test_a_missed_deadline_shows_the_log_of_the_coordinator(tmp_path):
    (tmp_path / "test_stuck.py").write_text("""
from tests.support import waiting

def test_with_no_agent(new_fleet, repo, monkeypatch):
    fleet = new_fleet()
    run = fleet.submit(repo.with_change())
    monkeypatch.setattr(waiting, "limit_seconds", 0.05)
    fleet.wait(run)
""")
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "-c", "pyproject.toml"]
    with pytest.raises(AssertionError) as failure:
        run_command(*command, f"--basetemp={tmp_path}/t", tmp_path / "test_stuck.py", cwd=ROOT)
    failure.match(r"waited 0.05 s for run \w+ to finish")
    failure.match(r"End of \S+coordinator.log -+\n.*event=")
