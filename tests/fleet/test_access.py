"""Tokens, roles and TLS."""

import contextlib
import http.client
import queue
import ssl

import grpc
import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from benchfleet_shared.errors import AuthenticationError, ForbiddenError
from benchfleet_shared.rpc.channels import bearer
from benchfleet_shared.v1 import agent_pb2
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.programs import run

METHODS = {
    method.name: f"/{service.full_name}/{method.name}"
    for file in (agent_pb2, pb)
    for service in file.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
READS = {name for name in METHODS if name.startswith(("Get", "List", "Read", "Watch"))} - {
    "ListTokens",
    "ListSecrets",
    "ListAudit",
    "GetFetchToken",
}
ALLOWED = {
    "read": READS,
    "submit": READS
    | {"SubmitRun", "CancelRun", "RetryRun", "ApproveRun", "PublishRun"}
    | {"AcceptRun", "StartBisection", "StartBackfill", "CancelBatch"},
    "join": {"Join"},
    "admin": METHODS.keys() - {"Join", "Leave", "Attach", "Report", "GetFetchToken", "FetchCells"},
}


def status_of(fleet, path, token):
    """Of a call with an empty request."""
    with grpc.insecure_channel(fleet.address) as channel:
        call = channel.stream_stream(path)(iter([b""]), metadata=bearer(token) if token else None)
        with contextlib.suppress(grpc.RpcError):
            list(call)
        return call.code()


@pytest.mark.parametrize("token", [None, "bf_admin_wrong"])
def test_every_call_needs_a_token(fleet, token):
    statuses = {status_of(fleet, path, token) for path in METHODS.values()}
    assert statuses == {grpc.StatusCode.UNAUTHENTICATED}


@pytest.mark.parametrize("role", ALLOWED)
def test_a_role_may_make_its_own_calls_and_no_others(fleet, role):
    token = fleet.new_token(role)
    statuses = {name: status_of(fleet, path, token) for name, path in METHODS.items()}
    assert {
        n for n, code in statuses.items() if code != grpc.StatusCode.PERMISSION_DENIED
    } == ALLOWED[role]
    assert grpc.StatusCode.INTERNAL not in statuses.values()


def test_an_agents_credential_opens_nothing_of_the_control_service(fleet):
    credential = (fleet.agent.data_dir / "credential").read_text()
    statuses = {status_of(fleet, METHODS[name], credential) for name in ALLOWED["admin"]}
    assert statuses == {grpc.StatusCode.PERMISSION_DENIED}


def test_only_an_admin_may_send_commands_of_their_own(fleet, repo):
    client = fleet.client_with(fleet.new_token("submit"))
    name = fleet.add(repo.with_change())
    with pytest.raises(ForbiddenError):
        client.submit(name, "change", suite_file=b"x")


def test_secrets_are_private_and_never_stored(fleet):
    token = fleet.ctl("tokens", "create", "--role", "read", "--name", "grafana").stdout
    assert token.count("\n") == 1
    assert fleet.ctl("runs", "list", BENCHFLEET_TOKEN=token.strip()).code == 0
    stored = b"".join(
        path.read_bytes() for path in fleet.coordinator.data_dir.glob("benchfleet.db*")
    )
    assert token.strip().encode() not in stored
    assert token.strip() not in fleet.ctl("tokens", "list", "--json").stdout + fleet.coordinator.log
    for path in (fleet.coordinator.data_dir / "admin.token", fleet.agent.data_dir / "credential"):
        assert path.stat().st_mode & 0o777 == 0o600


def test_revoking_a_token_ends_its_streams(fleet, repo):
    token = fleet.new_token("read", name="leaver")
    run_id = fleet.submit(repo.with_change(runs_on={"labels": ["absent"]}))
    updates = fleet.client_with(token).watch(run_id)
    next(updates)

    assert fleet.ctl("tokens", "revoke", "leaver").code == 0

    with pytest.raises(AuthenticationError):
        list(updates)
    fleet.ctl("runs", "list", BENCHFLEET_TOKEN=token).refused(2, "revoked")


@pytest.mark.parametrize("method", ["ListAudit", "Backup"])
def test_a_request_that_is_held_back_does_not_outlive_its_token(fleet, method):
    token, requests = fleet.new_token("admin"), queue.Queue()
    with grpc.insecure_channel(fleet.address) as channel:
        held = channel.stream_stream(METHODS[method])(iter(requests.get, None), 60, bearer(token))
        channel.unary_unary(METHODS["ListTokens"])(b"", 60, bearer(token))
        assert fleet.ctl("tokens", "revoke", token).code == 0
        requests.put(b"")
        requests.put(None)
        with pytest.raises(grpc.RpcError, match="was revoked"):
            next(held)


def test_wrong_tokens_get_a_remedy(fleet, tmp_path):
    fleet.ctl("runs", "list", BENCHFLEET_TOKEN="nonsense").refused(2, "does not know the token")
    fleet.ctl("runs", "list", BENCHFLEET_TOKEN="").refused(2, "BENCHFLEET_TOKEN")
    fleet.ctl("runs", "list", BENCHFLEET_TOKEN="“quoted”").refused(2, "copy it again")
    fleet.ctl("tokens", "list", BENCHFLEET_TOKEN=fleet.new_token("read")).refused(2, "--role admin")
    agent = ["benchfleet-agent", "--coordinator", fleet.address, "--data-dir", tmp_path]
    run(*agent).refused(2, "BENCHFLEET_JOIN_TOKEN")
    run(*agent, env={"BENCHFLEET_JOIN_TOKEN": "nonsense"}).refused(2, "does not know the token")
    run(*agent, env={"BENCHFLEET_JOIN_TOKEN": fleet.token}).refused(2, "--role join")


def test_health_is_open_and_reflection_needs_a_token(fleet):
    listing = [reflection_pb2.ServerReflectionRequest(list_services="")]
    with grpc.insecure_channel(fleet.address) as channel:
        health = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
        reflect = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo
        [answer] = reflect(iter(listing), metadata=bearer(fleet.token))
        assert reflect(iter(listing)).code() == grpc.StatusCode.UNAUTHENTICATED
    assert health.status == health.SERVING
    assert "benchfleet.v1.ControlService" in {s.name for s in answer.list_services_response.service}


def test_a_fleet_works_over_tls(new_fleet, repo, tmp_path):
    authority, ca, pem = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    fleet = new_fleet(f"--tls-cert={pem}", f"--tls-key={pem}", "--http-listen=127.0.0.1:0")
    fleet.ctl("runs", "list").refused(3, "--tls")
    fleet.ctl("--tls", "runs", "list").refused(3, "--tls-ca")

    fleet.env["BENCHFLEET_TLS_CA"] = str(ca)
    join = fleet.ctl("tokens", "create", "--role=join").stdout.strip()
    fleet.start_agent("secure", f"--tls-ca={ca}", token=join)
    fleet.ctl("repos", "add", "r", repo.with_change().path)

    assert fleet.ctl("submit", "r", "--head=change", "--wait").code == 1
    connection = http.client.HTTPSConnection(
        fleet.listeners["http"], context=ssl.create_default_context(cafile=ca)
    )
    connection.request("GET", "/healthz")
    assert connection.getresponse().status == 200
