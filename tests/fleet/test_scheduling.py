"""Which agent gets a job, and what a waiting job says."""

import grpc
import psutil

from benchfleet_shared.rpc.channels import bearer
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.agent_pb2 import JoinRequest
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceStub
from tests.support.programs import Daemon, until
from tests.support.repos import Repo


def reason(fleet, run_id):
    return fleet.job(run_id).waiting.reason


def test_an_agent_reports_its_labels_and_hardware(fleet):
    agent = fleet.ctl("agents", "show", "worker", "--json").json
    assert {"fast", "linux"} <= set(agent["labels"])
    assert agent["hardware"]["cpus"] == psutil.cpu_count()
    assert agent["hardware"]["memory_bytes"] == psutil.virtual_memory().total
    assert agent["hardware"]["cpu_model"] in fleet.ctl("agents", "list").stdout
    fleet.ctl("agents", "show", "wroker").refused(2, "did you mean 'worker'")


def test_a_waiting_job_names_what_is_unmet_until_an_agent_meets_it(new_fleet, repo):
    fleet = new_fleet("--lease=1h")  # So that no periodic check can be what hands out the work.
    name = fleet.add(repo.with_change(runs_on={"labels": ["big", "l40s"]}))
    submitted = fleet.ctl("submit", name, "--head=change")
    run_id = submitted.stdout.strip()
    assert "no agent has joined" in submitted.stderr

    with grpc.insecure_channel(fleet.address) as channel:
        metadata = bearer(fleet.new_token("join"))
        AgentServiceStub(channel).Join(JoinRequest(name="new"), metadata=metadata)
    assert "new has joined, but has not connected" in fleet.job(run_id).waiting.reason

    fleet.start_agent("plain", "--label=big")
    assert "has the label 'l40s'; the nearest is plain" in fleet.ctl("runs", "show", run_id).stdout
    assert "l40s" in fleet.ctl("runs", "list", "--state=queued").stdout

    gpu = fleet.start_agent("gpu", "--label=big", "--label=L40S")
    assert fleet.finished(run_id).job["agent"] == "gpu"

    fleet.ctl("agents", "drain", "gpu")
    second = fleet.submit(name)
    assert "drained (gpu)" in reason(fleet, second)
    fleet.ctl("agents", "resume", "gpu")
    fleet.finished(second)

    gpu.close()
    until(lambda: fleet.client.agents()[0].state == pb.AGENT_STATE_OFFLINE)
    assert "offline (gpu)" in reason(fleet, fleet.submit(name))


def test_jobs_run_oldest_first_and_one_that_cannot_run_blocks_none(new_fleet, repo, tmp_path):
    fleet = new_fleet()
    fleet.submit(Repo(tmp_path / "stuck").with_change(runs_on={"labels": ["absent"]}))
    name = fleet.add(repo.with_change(inputs={"n": ""}, build=f"echo $INPUT_N >> {tmp_path}/order"))
    runs = [fleet.submit(name, inputs={"n": n}) for n in "123"]
    assert [fleet.job(run_id).waiting.position for run_id in runs] == [1, 2, 3]
    fleet.start_agent("only")
    fleet.finished(runs[-1])
    assert (tmp_path / "order").read_text().split() == list("112233")


def test_a_machine_measures_one_job_at_a_time_unless_an_agent_opts_out(new_fleet, repo, latch):
    fleet = new_fleet()
    fleet.start_agent("one")
    fleet.start_agent("two")
    name = fleet.add(repo.with_change(build=latch.script))
    fleet.submit(name)
    second = fleet.submit(name)
    latch.reached()
    fleet.start_agent("three", "--share-machine")
    latch.reached(2)
    assert fleet.job(second).attempts[0].agent == "three"


def test_a_join_token_can_be_limited_to_repositories(new_fleet, repo, tmp_path):
    fleet = new_fleet()
    allowed, other = (
        fleet.add(repo.with_change()),
        fleet.add(Repo(tmp_path / "other").with_change()),
    )
    token = fleet.ctl("tokens", "create", "--role=join", "--repo", allowed).stdout.strip()
    fleet.start_agent("limited", token=token)
    refused = fleet.submit(other)
    assert fleet.measure(allowed).json["state"] == "succeeded"
    assert f"token good for '{other}'" in reason(fleet, refused)


def test_a_commit_on_no_branch_waits_for_an_agent_that_opted_in(new_fleet, repo):
    fleet = new_fleet()
    fleet.start_agent("careful")
    repo.with_change().git("update-ref", "refs/pull/7/head", "change")
    repo.git("checkout", "main")
    repo.git("branch", "-D", "change")
    run_id = fleet.submit(repo, head="refs/pull/7/head")
    assert "--allow-untrusted" in reason(fleet, run_id)

    fleet.start_agent("willing", "--allow-untrusted")
    result = fleet.finished(run_id)
    assert (result.json["trusted"], result.job["agent"], result.code) == (False, "willing", 1)


def test_a_removed_agent_stops_its_job_and_exits(new_fleet, repo, latch):
    fleet = new_fleet("--lease=1h")
    agent = fleet.start_agent("old")
    run_id = fleet.submit(repo.with_change(build=latch.script))
    command = latch.reached()

    fleet.ctl("agents", "remove", "old")

    assert agent.process.wait() == 2
    assert "to join again" in agent.log
    assert not psutil.pid_exists(command)
    assert fleet.job(run_id).state == pb.STATE_QUEUED
    assert fleet.ctl("agents", "list", "--json").json == []


def test_a_taken_name_gets_a_number(new_fleet, tmp_path):
    fleet = new_fleet()
    fleet.start_agent("box")
    options = [
        f"--coordinator={fleet.address}",
        "--name=box",
        f"--join-token={fleet.new_token('join')}",
    ]
    fleet.callback(Daemon("benchfleet-agent", tmp_path / "twin", options).close)
    until(lambda: len(fleet.client.agents()) == 2)
    assert [each.name for each in fleet.client.agents()] == ["box", "box-2"]
