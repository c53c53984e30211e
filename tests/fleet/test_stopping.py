"""Cancel and timeout leave no process behind."""

import pytest

from tests.support.programs import is_running, until


@pytest.fixture
def stubborn(tmp_path):
    """A command whose children leave its session and ignore TERM; and a way to get their ids."""
    pids = tmp_path / "pids"
    pids.touch()
    child = f"bash -c 'trap \"\" TERM; echo $$ >> {pids}; while :; do sleep 1; done'"
    started = (
        f"(setsid {child} &); {child} & until [ $(wc -l < {pids}) -ge 2 ]; do sleep 0.02; done"
    )

    def ids():
        until(lambda: len(pids.read_text().split()) >= 2)
        return [int(pid) for pid in pids.read_text().split()]

    return started, ids


def test_cancel_returns_when_every_process_is_gone(fleet, repo, stubborn, bystander):
    started, ids = stubborn
    run_id = fleet.submit(repo.with_change(run=f"{started}; wait"))
    pids = ids()

    assert fleet.ctl("runs", "cancel", run_id, "--json").json["state"] == "cancelled"

    assert not any(map(is_running, pids))
    assert bystander.poll() is None
    assert not (fleet.agent.data_dir / "work").exists()
    assert (fleet.finished(run_id).code, fleet.finished(run_id).job["attempts"]) == (3, 1)


def test_a_timeout_ends_every_process(fleet, repo, stubborn):
    started, ids = stubborn
    result = fleet.measure(
        repo.with_change(build=f"{started}; echo still linking; wait", timeout="15s")
    )
    result.refused(3, "timeout of 15s", "raise `timeout`")
    assert (result.json["state"], result.job["attempts"]) == ("timed-out", 1)
    assert "still linking" in result.stderr
    assert not any(map(is_running, ids()))


def test_term_comes_before_kill(fleet, repo, latch, tmp_path):
    run_id = fleet.submit(
        repo.with_change(build=f"trap 'touch {tmp_path}/tidied; exit' TERM; {latch.script}")
    )
    latch.reached()
    fleet.ctl("runs", "cancel", run_id)
    assert (tmp_path / "tidied").exists()


def test_what_a_build_leaves_running_is_gone_before_the_rounds(fleet, repo, stubborn, latch):
    started, ids = stubborn
    run_id = fleet.submit(
        repo.with_change(build=started, run=f"{latch.script}; bash harness.sh", sides="head")
    )
    latch.reached()
    assert not any(map(is_running, ids()))
    latch.open()
    assert any("left processes" in caveat for caveat in fleet.finished(run_id).job["caveats"])


def test_a_queued_run_is_cancelled_at_once_and_a_finished_one_is_left_alone(fleet, repo):
    finished = fleet.measure(repo.with_change())
    fleet.ctl("runs", "cancel", finished.json["id"]).refused(2, "already ended")

    queued = fleet.submit(repo.with_change(runs_on={"labels": ["absent"]}))
    fleet.ctl("runs", "retry", queued).refused(2, "still queued")
    cancelled = fleet.ctl("runs", "cancel", queued, "--json")
    assert (cancelled.json["state"], cancelled.job["attempts"]) == ("cancelled", 0)
