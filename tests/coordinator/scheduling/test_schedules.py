"""Schedules, and pruning."""

import contextlib
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from benchfleet_shared.suite.triggers import next_firing
from benchfleet_shared.v1 import control_pb2 as pb
from tests.coordinator.web.visiting import Visitor
from tests.support.programs import Fleet, until
from tests.support.repos import ONCE, suite_file

RARELY = {"schedule": ["0 0 29 2 *", "1 0 29 2 *"]}


def test_a_schedule_is_in_utc():
    evening_in_tokyo = datetime.fromisoformat("2024-10-21T19:00:00+09:00")
    assert next_firing("17 10 * * 1", evening_in_tokyo) == datetime(
        2024, 10, 21, 10, 17, tzinfo=UTC
    )


def test_a_schedule_fires_once_after_downtime_however_many_coordinators_run(
    new_fleet, repo, tmp_path
):
    fleet = new_fleet()
    name = fleet.add(repo.with_change(triggers=RARELY, measure=ONCE))
    fleet.make_schedules_due(name, wake=False)
    fleet.coordinator.close()
    assert not fleet.sql("SELECT * FROM runs")

    (tmp_path / "other").mkdir()
    shared = f"--database-url=sqlite:///{fleet.coordinator.data_dir}/benchfleet.db"
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        second = pool.submit(Fleet, tmp_path / "other", shared)
        fleet.start_coordinator()
        stack.enter_context(second.result())
        until(lambda: fleet.sql("SELECT * FROM runs"))
    fleet.client = fleet.client_with(fleet.token)
    fleet.start_agent("box")

    [run] = fleet.client.runs()
    run = fleet.wait(run.id)
    assert (run.state, run.trigger.cause, run.branch) == (
        pb.STATE_SUCCEEDED,
        pb.CAUSE_SCHEDULE,
        "main",
    )
    assert (run.head.sha, run.HasField("base")) == (repo.git("rev-parse", "main"), False)
    assert len(fleet.client.runs()) == 1
    assert fleet.ctl("github", "outbox", "--json").json == []

    repo.git("checkout", "--quiet", "main")
    repo.commit({".benchfleet.yml": suite_file()})
    fleet.make_schedules_due(name)
    until(lambda: not fleet.sql("SELECT * FROM schedules"))
    assert len(fleet.client.runs()) == 1


def test_firings_do_not_pile_up_behind_one_that_waits(fleet, repo):
    name = fleet.add(repo.with_change(triggers=RARELY, runs_on={"labels": "absent"}))
    fleet.make_schedules_due(name)
    [waiting] = until(lambda: fleet.client.runs(repository=name))
    fleet.make_schedules_due(name)
    until(lambda: f"run {waiting.id} has yet to start" in fleet.coordinator.log)
    assert len(fleet.client.runs(repository=name)) == 1
    fleet.ctl("runs", "cancel", waiting.id)


def test_logs_and_artifacts_are_pruned_but_never_results(new_fleet, repo):
    fleet = new_fleet("--keep-logs=1s", "--keep-artifacts=1s", "--http-listen=127.0.0.1:0")
    fleet.start_agent("box")
    name = fleet.add(repo.with_change(artifacts="values"))
    run_id = fleet.wait(fleet.submit(name)).id

    until(lambda: not fleet.sql("SELECT * FROM chunks"))

    assert not [
        path for path in (fleet.coordinator.data_dir / "blobs").rglob("*") if path.is_file()
    ]
    result = fleet.finished(run_id)
    assert result.verdicts == {"parse": "regressed", "render": "unchanged"}
    assert sum("pruned" in each for each in result.job["caveats"]) == 2
    for command in (["logs"], ["runs", "artifacts"]):
        refused = fleet.ctl(*command, run_id)
        assert refused.code
        assert re.search(r"pruned on \d{4}-\d\d-\d\d", refused.stderr)
    with Visitor(fleet) as visitor:
        page = visitor.signed_in(fleet.token).read(f"/runs/{run_id}")
        assert "The log was pruned on" in page
        assert "The artifacts were pruned on" in page
        for file in ("log.txt", "artifacts/head/values"):
            answer = visitor.get(f"/runs/{run_id}/jobs/{result.job['id']}/{file}")
            assert (answer.status_code, "pruned on" in answer.text) == (404, True)
    assert "parse" in fleet.ctl("runs", "samples", run_id).stdout
    assert "parse" in fleet.ctl("export", name).stdout
