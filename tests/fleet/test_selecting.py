"""`--bench` and `submodules`, and agents that are too old for them."""

import queue

import grpc

from benchfleet_shared.model.plan import MeasureOptions
from benchfleet_shared.rpc.channels import bearer
from benchfleet_shared.v1 import agent_pb2, jobs_pb2
from benchfleet_shared.v1.agent_pb2_grpc import AgentServiceStub
from tests.support.repos import Repo, values


def submit(fleet, repository, *options):
    return fleet.ctl("submit", repository, "--head=change", "--wait", "--json", *options)


def test_a_harness_without_an_adapter_learns_the_selection_from_bench_only(fleet, repo, tmp_path):
    note = f'echo $BENCH_ROUND $(cat "$BENCH_ONLY") >> {tmp_path}/$BENCH_SIDE; '
    name = fleet.add(repo.with_change(run=f"{note}bash harness.sh"))
    result = submit(fleet, name, "--bench=rend")
    assert (result.code, result.verdicts) == (0, {"render": "unchanged"})
    assert (tmp_path / "base").read_text().splitlines()[:2] == ["0", "1 render"]
    assert result.job["selection"] == ["rend"]
    assert result.json["branch"] is None  # It is no part of any history.


def test_every_pattern_must_match(fleet, repo):
    name = fleet.add(repo.with_change())
    assert len(submit(fleet, name, "--bench=parse", "--bench=r*r").verdicts) == 2
    submit(fleet, name, "--bench=parse", "--bench=rnder").refused(2, "`rnder`", "nearest: `render`")
    submit(fleet, name, "--bench= ").refused(2, "--bench is empty")


def test_a_selection_that_only_one_side_has_is_no_pass(fleet, repo):
    name = fleet.add(repo.with_change(head={"values": values(read=500, render=200)}))
    submit(fleet, name, "--bench=read").refused(3, "no benchmark works on base")
    submit(fleet, name, "--bench=parse").refused(2, "head does not run", "`parse`")


def test_a_command_that_is_timed_whole_has_nothing_to_select(fleet, repo):
    submit(fleet, fleet.add(repo.with_change(results=None)), "--bench=a").refused(2, "timed whole")


def test_submodules_that_are_left_out_are_never_fetched(fleet, repo, tmp_path):
    for name in ("inner", "outer", "gone"):
        Repo(tmp_path / name).commit({"file": name})
    outer = Repo(tmp_path / "outer")
    for name in ("inner", "gone"):
        outer.git("submodule", "add", tmp_path / name, name)
    outer.commit()
    for name in ("outer", "gone"):
        repo.git("submodule", "add", tmp_path / name, name)
    (tmp_path / "gone").rename(tmp_path / "moved")
    repo.with_change(build="cat outer/inner/file", submodules=["outer/inner", "typo"])
    result = fleet.measure(repo)
    assert result.verdicts["parse"] == "regressed"
    assert "`submodules` names typo, which head lacks." in result.job["caveats"]


def test_an_agent_of_the_first_release_gets_only_plans_that_it_understands(new_fleet, repo):
    fleet = new_fleet()
    name = fleet.add(repo.with_change())
    selecting = fleet.submit(name, options=MeasureOptions(benchmarks=("parse",)))
    plain = fleet.submit(name)
    hello = agent_pb2.Hello(min_protocol=1, max_protocol=1, executors=[jobs_pb2.EXECUTOR_PROCESS])
    outgoing = queue.SimpleQueue()
    outgoing.put(agent_pb2.AgentMessage(hello=hello))
    with grpc.insecure_channel(fleet.address) as channel:
        stub = AgentServiceStub(channel)
        join = agent_pb2.JoinRequest(name="old")
        credential = stub.Join(join, metadata=bearer(fleet.new_token("join"))).credential
        stream = stub.Attach(iter(outgoing.get, None), metadata=bearer(credential))
        assignment = next(each.assignment for each in stream if each.HasField("assignment"))
        assert assignment.run_id == plain
        assert "new enough for select-benchmarks" in fleet.job(selecting).waiting.reason
        outgoing.put(None)

    fleet.start_agent("new", "--share-machine")
    assert fleet.finished(selecting).verdicts == {"parse": "regressed"}
