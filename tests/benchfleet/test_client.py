"""`benchfleet.Client`, with a real coordinator."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import benchfleet
from benchfleet_shared.reports import run_json
from tests.support.gitea.proxy import Proxy
from tests.support.waiting import within_deadline


def url_of(fleet):
    return f"http://{fleet.listeners['http']}"


@pytest.fixture
def client(fleet):
    with benchfleet.Client(url_of(fleet), fleet.new_token("submit")) as client:
        yield client


def test_a_run_has_the_fields_of_benchctls_json_and_its_outputs_can_be_read(fleet, repo, client):
    build = "echo building; mkdir out; printf data > 'out/a b#?.txt'"
    name = fleet.add(repo.with_change(build=build, artifacts=["out/*"]))
    run = client.wait(client.submit(name, "change"))

    shown = run_json.run(fleet.client.run(run.id))
    assert run == benchfleet.Run.model_validate(shown)
    assert run.model_dump().keys() == shown.keys()
    assert run.jobs[0].model_dump().keys() == shown["jobs"][0].keys()
    assert "building" in client.log(run)
    assert {client.read_artifact(run, each) for each in client.artifacts(run)} == {b"data"}
    assert [each.name for each in client.agents()] == ["worker"]

    assert client.accept(run, "It is meant.", bench="parse").gate == "passed"
    again = client.retry(run.id)
    assert [each.id for each in client.runs(name, limit=None)] == [again.id, run.id]
    assert client.runs(name, limit=0) == []


def test_a_submission_whose_answer_is_lost_makes_one_run(fleet, repo):
    name = fleet.add(repo.with_change(runs_on={"labels": "nowhere"}))
    with Proxy(url_of(fleet)) as proxy, benchfleet.Client(proxy.url, fleet.token) as client:
        lost = proxy.add("POST", 1)
        run = client.submit(name, "change")
        assert lost.reached.is_set()
        assert [each.id for each in client.runs(name)] == [run.id]

        with pytest.raises(TimeoutError, match="still queued"):
            client.wait(run, timeout=0)
        client.cancel(run)
        with pytest.raises(benchfleet.RunFailedError, match="cancelled"):
            client.wait(run)
        assert client.wait(run, check=False).gate is None


def test_waiting_lasts_through_a_restart(new_fleet, repo):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    client = benchfleet.Client(url_of(fleet), fleet.token)
    run = client.submit(fleet.add(repo.with_change()), "change")
    with ThreadPoolExecutor() as pool:
        fleet.coordinator.kill()
        waiting = pool.submit(client.wait, run)
        fleet.start_coordinator()
        fleet.start_agent("box")
        assert within_deadline(waiting.result, "the run").gate == "failed"


def test_each_error_has_its_class(fleet, repo, client):
    finished = fleet.wait(fleet.submit(repo.with_change())).id
    url = url_of(fleet)
    for call, error, words in [
        (lambda: client.run("ffffffffffff"), benchfleet.NotFoundError, "no run"),
        (lambda: client.run("../agents"), benchfleet.NotFoundError, "no such route"),
        (lambda: client.run(""), benchfleet.InputError, "empty"),
        (lambda: client.runs(state="done"), benchfleet.InputError, "`state`"),
        (lambda: client.approve(finished), benchfleet.ConflictError, "no approval"),
        (benchfleet.Client(url, "wrong").runs, benchfleet.AuthenticationError, "token"),
        (lambda: benchfleet.Client(url, fleet.new_token("read")).cancel(finished), benchfleet.ForbiddenError, "--role submit"),
        (lambda: benchfleet.Client(fleet.address), benchfleet.InputError, "dashboard"),
        (benchfleet.Client(f"{url}/runs").runs, benchfleet.InputError, "dashboard"),
        (benchfleet.Client(f"http://{fleet.address}").runs, benchfleet.UnavailableError, "dashboard"),
    ]:  # fmt: skip
        with pytest.raises(error, match=words):
            call()


def test_importing_it_loads_neither_grpc_nor_numpy():
    script = "import sys, benchfleet; assert not {'grpc', 'numpy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
