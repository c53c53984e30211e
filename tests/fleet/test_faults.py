"""Agents and coordinators that die, freeze and come back."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess

import psutil

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.programs import BIN, is_running, until
from tests.support.repos import Repo

# Long enough that a healthy agent on a busy machine never misses it.
SHORT_LEASE = "--lease=4s"


def agents_tried(result):
    return [attempt["agent"] for attempt in result.job["attempt_history"]]


def test_a_killed_agents_job_is_restarted_whole_on_another(new_fleet, repo, latch):
    fleet = new_fleet(SHORT_LEASE)
    first = fleet.start_agent("first")
    hold = f"[ $BENCH_ROUND != 3 ] || {{ {latch.script}; }}; bash harness.sh"
    run_id = fleet.submit(repo.with_change(run=hold))
    command = latch.reached()
    fleet.start_agent("second")

    first.kill()
    until(lambda: not is_running(command))
    latch.open()

    result = fleet.finished(run_id)
    assert (agents_tried(result), result.verdicts["parse"]) == (["first", "second"], "regressed")
    assert "first stopped answering" in result.job["attempt_history"][0]["lost_because"]
    rounds = fleet.ctl("runs", "samples", run_id, "--json").json
    assert [each["round"] for each in rounds] == list(range(1, result.job["rounds"] + 1))


def test_a_job_that_kills_its_workers_runs_out_of_attempts(new_fleet, repo, latch):
    fleet = new_fleet("--max-attempts=2")
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    for attempt in (1, 2):
        latch.reached(attempt)
        psutil.Process(agent.process.pid).children()[0].children()[0].kill()

    result = fleet.finished(run_id)
    result.refused(3, "gave up after attempt 2")
    assert (result.json["state"], result.job["attempts"]) == ("failed", 2)
    assert not any(map(is_running, latch.arrivals()))
    latch.open()
    assert fleet.ctl("runs", "retry", run_id, "--wait").code == 1


def test_a_frozen_agent_that_wakes_cannot_touch_the_result(new_fleet, repo, latch):
    fleet = new_fleet(SHORT_LEASE)
    sleeper = fleet.start_agent("sleeper", env={"COST": "900"})
    run_id = fleet.submit(repo.with_change(build=f"{latch.script}; echo parse $COST > values"))
    latch.reached()
    sleeper.signal(signal.SIGSTOP)
    latch.open()
    fleet.start_agent("other", env={"COST": "100"})
    before = fleet.finished(run_id)

    sleeper.signal(signal.SIGCONT)
    until(lambda: "attempt_finished" in sleeper.log)

    assert fleet.finished(run_id).json == before.json
    assert before.job["benchmarks"][0]["head"] == 100e-9
    assert agents_tried(before) == ["sleeper", "other"]
    fleet.ctl("agents", "drain", "other")
    assert agents_tried(fleet.ctl("runs", "retry", run_id, "--wait", "--json")) == ["sleeper"]


def has_finished_measuring(agent):
    spools = list((agent.data_dir / "spools").iterdir())
    return spools and b"Finished measuring" in spools[0].read_bytes()


def test_an_agent_works_on_while_the_coordinator_is_away(new_fleet, repo, latch):
    fleet = new_fleet()
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=f"seq 1 100; {latch.script}; seq 101 200"))
    command = [BIN / "benchctl", "logs", run_id, "--follow"]
    with subprocess.Popen(command, env=os.environ | fleet.env, stdout=subprocess.PIPE) as follower:
        followed = b""
        while not followed.endswith(b"\n100\n"):
            followed += follower.stdout.readline()

        fleet.coordinator.kill()
        latch.open()
        until(lambda: has_finished_measuring(agent))
        fleet.start_coordinator()
        followed += follower.stdout.read()

    result = fleet.finished(run_id)
    assert (result.job["attempts"], result.verdicts["parse"]) == (1, "regressed")
    assert followed == fleet.ctl("logs", run_id).raw
    assert [int(line) for line in followed.splitlines() if line.isdigit()] == [*range(1, 201)] * 2


def test_a_lease_survives_an_outage_longer_than_itself(new_fleet, repo, latch):
    fleet = new_fleet("--lease=8s")
    fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    latch.reached()
    fleet.coordinator.kill()
    with sqlite3.connect(fleet.coordinator.data_dir / "benchfleet.db") as database:
        database.execute("UPDATE attempts SET lease_expires_at = '2001-01-01 00:00:00.000000'")
    fleet.start_coordinator()
    latch.open()
    assert fleet.finished(run_id).job["attempts"] == 1


def test_a_finished_result_survives_the_restart_of_both(new_fleet, repo, latch):
    fleet = new_fleet()
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    latch.reached()
    [nursery] = psutil.Process(agent.process.pid).children()
    [worker] = nursery.children()
    fleet.coordinator.kill()
    latch.open()
    until(lambda: not is_running(worker.pid))
    agent.kill()

    fleet.start_coordinator()
    fleet.start_agent("only", token="not needed again")

    result = fleet.finished(run_id)
    assert (result.job["attempts"], result.verdicts["parse"]) == (1, "regressed")


def test_a_restarted_agent_gives_its_job_back_without_waiting_for_the_lease(new_fleet, repo, latch):
    fleet = new_fleet("--lease=1h")
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    latch.reached()
    agent.kill()
    fleet.start_agent("only")
    latch.reached(2)
    latch.open()
    assert agents_tried(fleet.finished(run_id)) == ["only", "only"]


def test_the_first_signal_drains_an_agent(new_fleet, repo, latch):
    fleet = new_fleet()
    agent = fleet.start_agent("only")
    running, waiting = (fleet.submit(repo.with_change(build=latch.script)) for _ in range(2))
    latch.reached()

    agent.signal(signal.SIGTERM)
    until(lambda: fleet.client.agents()[0].state == pb.AGENT_STATE_DRAINING)
    latch.open()

    assert agent.process.wait() == 0
    assert fleet.job(running).state == pb.STATE_SUCCEEDED
    assert (fleet.job(waiting).state, len(fleet.job(waiting).attempts)) == (pb.STATE_QUEUED, 0)


def test_the_second_signal_gives_the_job_back(new_fleet, repo, latch):
    fleet = new_fleet("--lease=1h")
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    command = latch.reached()

    agent.signal(signal.SIGINT)
    until(lambda: "draining" in agent.log)
    agent.signal(signal.SIGINT)

    assert agent.process.wait() == 0
    assert not is_running(command)
    until(lambda: fleet.job(run_id).state == pb.STATE_QUEUED)
    assert len(fleet.job(run_id).attempts) == 1


def test_a_failed_fetch_is_retried_and_then_explained(new_fleet, repo):
    fleet = new_fleet("--max-attempts=2")
    run_id = fleet.submit(repo.with_change())
    shutil.rmtree(repo.path)
    fleet.start_agent("only")
    result = fleet.finished(run_id)
    result.refused(3, "cannot fetch", "the agent may read it")
    assert result.job["attempts"] == 2


def test_damaged_mirrors_are_made_again(new_fleet, repo):
    fleet = new_fleet()
    agent = fleet.start_agent("only")
    name = fleet.add(repo.with_change())
    fleet.measure(name)
    for daemon in (agent, fleet.coordinator):
        [mirror] = (daemon.data_dir / "mirrors").iterdir()
        shutil.rmtree(mirror / "objects")
    assert fleet.measure(name).verdicts["parse"] == "regressed"


def test_a_broken_agent_leaves_a_job_to_a_healthy_one_that_is_busy(
    new_fleet, repo, latch, tmp_path
):
    fleet = new_fleet()
    fleet.start_agent("good")
    fleet.submit(Repo(tmp_path / "long").with_change(build=latch.script))
    latch.reached()
    nowhere = {"COUNT": "1", "KEY_0": "url./nowhere.insteadOf", "VALUE_0": "file://"}
    fleet.start_agent(
        "bad", "--share-machine", env={f"GIT_CONFIG_{k}": v for k, v in nowhere.items()}
    )
    fleet.ctl("repos", "add", "r", f"file://{repo.with_change().path}")
    run_id = fleet.submit("r")
    until(lambda: any(each.lost_because for each in fleet.job(run_id).attempts))
    latch.open()
    assert agents_tried(fleet.finished(run_id)) == ["bad", "good"]


def test_after_a_power_cut_the_job_returns_even_if_the_spool_lost_what_was_sent(
    new_fleet, repo, latch
):
    fleet = new_fleet("--lease=1h")
    agent = fleet.start_agent("only")
    run_id = fleet.submit(repo.with_change(build=f"echo building; {latch.script}"))
    until(lambda: "building" in fleet.log(run_id))
    for process in [
        psutil.Process(agent.process.pid),
        *psutil.Process(agent.process.pid).children(True),
    ]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
    agent.process.wait()
    [spool] = (agent.data_dir / "spools").iterdir()
    spool.write_bytes(spool.read_bytes()[:20].ljust(spool.stat().st_size, b"\0"))
    latch.open()
    fleet.start_agent("only")
    [job] = fleet.wait(run_id).jobs
    assert [each.lost_because for each in job.attempts] == ["the agent was restarted", ""]
