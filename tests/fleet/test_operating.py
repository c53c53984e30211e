"""What an operator and a cluster's scheduler see: probes, metrics, the audit trail, --once."""

import json
import signal
import socket

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchfleet_shared.errors import InputError
from benchfleet_shared.model.limits import MAX_REQUEST_BYTES
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.bridge import Bridged
from tests.support.programs import run, until
from tests.support.repos import ONCE, suite_file
from tests.support.services import HAS_POSTGRES, Postgres


def get(fleet, path, token=None):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    return httpx.get(f"http://{fleet.listeners['http']}{path}", headers=headers, trust_env=False)


def test_the_queues_depth_is_a_metric_for_each_requirement(fleet, repo):
    matrix = {"n": [1, 2, 3], "include": [{"n": 3, "runs-on": {"labels": ["b", "a"]}}]}
    name = fleet.add(
        repo.with_change(matrix=matrix, runs_on={"gpus": {"count": 2, "model": "H100"}})
    )
    run_id, token = fleet.submit(name), fleet.new_token("read")

    def scrape():
        families = text_string_to_metric_families(get(fleet, "/metrics", token).text)
        return {family.name: family.samples for family in families}

    def depths():
        own = (e for e in scrape()["benchfleet_queued_jobs"] if e.labels["repository"] == name)
        return {(e.labels["labels"], e.labels["gpus"], e.labels["gpu_model"]): e.value for e in own}

    assert depths() == {("", "2", "H100"): 2, ("a,b", "0", ""): 1}
    fleet.client.cancel(run_id)
    assert list(depths().values()) == [0, 0]
    assert sum(each.value for each in scrape()["benchfleet_agents"]) == 1
    assert {"method": "SubmitRun", "code": "OK"} in [e.labels for e in scrape()["benchfleet_calls"]]
    refusals = (get(fleet, "/metrics", each) for each in (None, "wrong", fleet.new_token("join")))
    assert [each.status_code for each in refusals] == [401, 401, 403]


def test_without_its_database_a_coordinator_is_alive_but_not_ready(new_fleet, needs):
    needs(HAS_POSTGRES, "PostgreSQL")
    with Postgres() as postgres:
        unforked = {"PYTHONUNBUFFERED": "1"}  # So that Python's own exit is part of the test.
        url = f"--database-url={postgres.new_database()}"
        fleet = new_fleet(url, "--http-listen=127.0.0.1:0", "--log-format=json", env=unforked)
        assert get(fleet, "/readyz").status_code == 200
        postgres.stop()
        assert [get(fleet, path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        fleet.ctl("runs", "list").refused(3, "the database is unavailable")
        postgres.start()
        until(lambda: get(fleet, "/readyz").status_code == 200)
        with pytest.raises(InputError, match="cannot hold that value"):
            fleet.new_token("read", name="a\0b")
        assert get(fleet, "/runs/%00/log").status_code == 404
        with socket.create_connection(fleet.listeners["http"].split(":")) as stranger:
            stranger.sendall(b"not HTTP\r\n\r\n")
            assert b"400" in stranger.recv(100)

        fleet.coordinator.signal(signal.SIGTERM)
        assert fleet.coordinator.process.wait() == 0
    events = [json.loads(line)["event"] for line in fleet.coordinator.log.splitlines()]
    assert ("database_line_lost" in events, events[-1]) == (True, "stopped")


def test_admins_actions_are_audited_and_refused_ones_are_not(fleet, repo):
    name = fleet.add(repo.with_change())
    fleet.set_secret(name, "TOKEN", "never in the trail")
    fleet.ctl("repos", "set", name, "--public")
    own = fleet.submit(name, suite_file=suite_file(measure=ONCE).encode())
    fleet.ctl("agents", "remove", "nobody").refused(2, "no agent")

    entries = fleet.ctl("audit", "--limit=4", "--json").json
    assert [(each["action"], each["subject"]) for each in entries] == [
        ("run-own-suite", f"{own}, on {name}"),
        ("make-public", name),
        ("set-secret", f"TOKEN of {name}"),
        ("add-repository", f"{name} at {repo.path}"),
    ]
    assert entries[0]["by"].startswith("admin (token ")


def test_an_agent_takes_one_job_and_leaves(new_fleet, repo, tmp_path):
    fleet = new_fleet()
    name = fleet.add(repo.with_change(measure=ONCE, runs_on={"labels": "batch"}))
    first, second = fleet.submit(name), fleet.submit(name)
    env = fleet.env | {
        "BENCHFLEET_JOIN_TOKEN": fleet.new_token("join"),
        "BENCHFLEET_MIN_FREE_DISK": "1",
    }
    agent = ["benchfleet-agent", f"--data-dir={tmp_path}/batch", "--executor=process", "--once"]

    assert run(*agent, "--label=batch", env=env).code == 0
    assert run(*agent, "--wait-for-job=1ms", env=env).code == 0

    assert [fleet.client.run(e).state for e in (first, second)] == [
        pb.STATE_SUCCEEDED,
        pb.STATE_QUEUED,
    ]
    assert not fleet.client.agents()
    assert not (tmp_path / "batch/credential").exists()


def test_an_oversized_webhook_is_refused_with_the_limit(tmp_path):
    with Bridged(tmp_path) as bridge:
        for body in (bytes(26 << 20), (bytes(1 << 20) for _ in range(26))):
            answer = httpx.post(
                bridge.github.webhook_url, content=body, trust_env=False, timeout=60
            )
            assert (answer.status_code, "25 MiB" in answer.text) == (413, True)


def test_an_oversized_suite_file_is_refused_with_the_limit(fleet, repo):
    name = fleet.add(repo.with_change(head={".benchfleet.yml": "#" * (2 << 20)}))
    fleet.ctl("submit", name, "--head=change").refused(2, "over 256 KiB")


def test_an_oversized_request_is_refused_with_the_limit(fleet):
    with pytest.raises(InputError, match="a request may be up to 80 MiB"):
        fleet.client.submit("any", "main", suite_file=bytes(MAX_REQUEST_BYTES))
