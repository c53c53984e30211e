"""What every method of the client must do. A new method needs an entry in `CASES`."""

import inspect
import socket
import typing
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from benchctl.client import connection
from benchctl.client.client import Client
from benchctl.client.history import SeriesQuery
from benchfleet_shared import errors
from benchfleet_shared.model.states import Role
from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import ANSWERED, STATUS_CODES, Endpoint
from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.waiting import within_deadline

SERVICE = pb.DESCRIPTOR.services_by_name["ControlService"]

# For each method of the client: the gRPC method that it calls, and a way to call it.
CASES = {
    "create_token": ("CreateToken", lambda call: call(Role.READ)),
    "tokens": ("ListTokens", lambda call: call()),
    "revoke_token": ("RevokeToken", lambda call: call("token")),
    "add_repository": ("AddRepository", lambda call: call("parser", "/parser")),
    "repositories": ("ListRepositories", lambda call: call()),
    "update_repository": ("UpdateRepository", lambda call: call("parser", public=True)),
    "remove_repository": ("RemoveRepository", lambda call: call("parser")),
    "set_secret": ("SetSecret", lambda call: call("parser", "NAME", "value")),
    "secrets": ("ListSecrets", lambda call: call("parser")),
    "remove_secret": ("RemoveSecret", lambda call: call("parser", "NAME")),
    "send_test_message": ("SendTestMessage", lambda call: call("parser")),
    "agents": ("ListAgents", lambda call: call()),
    "agent": ("GetAgent", lambda call: call("box")),
    "drain_agent": ("DrainAgent", lambda call: call("box")),
    "resume_agent": ("ResumeAgent", lambda call: call("box")),
    "remove_agent": ("RemoveAgent", lambda call: call("box")),
    "deliveries": ("ListDeliveries", lambda call: call()),
    "outbox": ("ListOutbox", lambda call: call()),
    "audit_log": ("ListAudit", lambda call: call(limit=1)),
    "backup": ("Backup", lambda call: call()),
    "series": ("ListSeries", lambda call: call(SeriesQuery("parser"))),
    "trend": ("GetTrend", lambda call: call("series")),
    "export_history": ("ReadHistory", lambda call: call(SeriesQuery("parser"))),
    "import_history": ("ImportHistory", lambda call: call("parser", [])),
    "imports": ("ListImports", lambda call: call("parser")),
    "undo_import": ("UndoImport", lambda call: call("import")),
    "submit": ("SubmitRun", lambda call: call("parser", "main")),
    "runs": ("ListRuns", lambda call: call()),
    "run": ("GetRun", lambda call: call("run")),
    "watch": ("WatchRun", lambda call: call("run")),
    "cancel": ("CancelRun", lambda call: call("run")),
    "approve": ("ApproveRun", lambda call: call("run")),
    "accept": ("AcceptRun", lambda call: call("run", "a reason")),
    "bisect": ("StartBisection", lambda call: call("parser", "good", "bad")),
    "backfill": ("StartBackfill", lambda call: call("parser")),
    "batch": ("GetBatch", lambda call: call("batch")),
    "watch_batch": ("WatchBatch", lambda call: call("batch")),
    "cancel_batch": ("CancelBatch", lambda call: call("batch")),
    "retry": ("RetryRun", lambda call: call("run")),
    "publish": ("PublishRun", lambda call: call("run")),
    "log": ("ReadLog", lambda call: call("run", follow=True)),
    "rounds": ("ReadRounds", lambda call: call("run")),
    "artifacts": ("ListArtifacts", lambda call: call("run")),
    "read_artifact": ("ReadArtifact", lambda call: call("job", "path")),
}


class ScriptedServer(grpc.GenericRpcHandler):
    """A gRPC server that answers every call with `respond`, to give any answer on demand."""

    def __init__(self):
        self.respond = None
        """Given a request's bytes and its context, yields the messages of the answer."""
        self.calls = []
        """The path and the Authorization header of each call."""
        self.server = grpc.server(ThreadPoolExecutor(2), handlers=[self])
        self.port = self.server.add_insecure_port("127.0.0.1:0")

    def service(self, details):
        self.calls.append((details.method, dict(details.invocation_metadata).get("authorization")))
        return grpc.unary_stream_rpc_method_handler(
            self.respond, response_serializer=lambda message: message.SerializeToString()
        )


@pytest.fixture
def server():
    scripted = ScriptedServer()
    scripted.server.start()
    yield scripted
    scripted.server.stop(None).wait()


@pytest.fixture
def closed_port():
    """A port that this test holds, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(autouse=True)
def _prints_nothing(capsys):
    """Checks Python's streams. What gRPC's C core logs is up to the program's GRPC_VERBOSITY."""
    yield
    assert capsys.readouterr() == ("", "")


@pytest.fixture(autouse=True)
def _reconnects_at_once(monkeypatch):
    monkeypatch.setattr(connection, "_RECONNECT_SECONDS", 0)


def client_of(port, token="secret", **options):
    return Client(Endpoint(Address.parse(f"127.0.0.1:{port}", "address")), token, **options)


def call(client, name):
    """Makes a method's case, and reads its stream to the end if it has one."""

    def make():
        result = CASES[name][1](getattr(client, name))
        return list(result) if isinstance(result, Iterator) else result

    return within_deadline(make, f"the client's {name} to return")


def refuse(context, error_class):
    """Ends a call as the coordinator does when it raises this error."""
    context.set_trailing_metadata([ANSWERED])
    context.abort(STATUS_CODES[error_class], "the cause; the remedy")


def test_the_client_has_one_method_for_each_call_of_the_protocol():
    public = {name for name in dir(Client) if not name.startswith("_")} - {"with_timeout"}
    assert CASES.keys() == public
    assert sorted(called for called, _ in CASES.values()) == sorted(SERVICE.methods_by_name)


@pytest.mark.parametrize("name", CASES)
def test_a_method_is_typed_and_returns_an_iterator_only_for_a_stream(name):
    method = getattr(Client, name)
    hints = typing.get_type_hints(method)
    assert hints.keys() == inspect.signature(method).parameters.keys() - {"self"} | {"return"}
    assert typing.Any not in hints.values()
    is_a_stream = SERVICE.methods_by_name[CASES[name][0]].server_streaming
    assert (typing.get_origin(hints["return"]) is Iterator) == is_a_stream


@pytest.mark.parametrize("name", CASES)
def test_a_method_makes_its_call_with_the_token_and_raises_the_refusal(name, server):
    server.respond = lambda _request, context: refuse(context, errors.ForbiddenError)
    with pytest.raises(errors.ForbiddenError, match=r"^the cause; the remedy$"):
        call(client_of(server.port), name)
    assert server.calls == [(f"/{SERVICE.full_name}/{CASES[name][0]}", "Bearer secret")]


@pytest.mark.parametrize("name", CASES)
def test_with_the_coordinator_away_a_method_says_where_it_looked(name, closed_port, monkeypatch):
    monkeypatch.setattr(connection, "_MAX_OUTAGE_SECONDS", 0)
    with pytest.raises(errors.UnavailableError, match=f"coordinator at 127.0.0.1:{closed_port};"):
        call(client_of(closed_port), name)


@pytest.mark.parametrize("name", ["run", "rounds"])
@pytest.mark.parametrize("error_class", STATUS_CODES)
def test_each_error_of_the_coordinator_arrives_as_its_own_class(name, error_class, server):
    server.respond = lambda _request, context: refuse(context, error_class)
    with pytest.raises(errors.BenchfleetError) as raised:
        call(client_of(server.port), name)
    assert type(raised.value) is error_class


def test_a_status_from_a_proxy_is_not_taken_for_the_coordinators_answer(server):
    server.respond = lambda _request, context: context.abort(grpc.StatusCode.NOT_FOUND, "no route")
    with pytest.raises(errors.BenchfleetError, match="failed with NOT_FOUND: no route") as raised:
        call(client_of(server.port), "run")
    assert type(raised.value) is errors.BenchfleetError


def test_a_log_goes_on_after_an_outage_of_which_only_the_callback_is_told(server):
    def respond(request, context):
        offset = pb.ReadLogRequest.FromString(request).offsets["attempt"]
        if len(server.calls) in (1, 4):
            yield pb.LogChunk(
                attempt_id="attempt", offset=offset, data=b"0123"[offset : offset + 2]
            )
        if len(server.calls) < 4:
            context.abort(grpc.StatusCode.UNAVAILABLE, "going away")

    server.respond = respond
    outages = []
    client = client_of(server.port, on_outage=lambda: outages.append(len(server.calls)))
    assert [chunk.data for chunk in call(client, "log")] == [b"01", b"23"]
    assert outages == [1]


@pytest.mark.parametrize("name", ["submit", "retry"])
def test_a_request_is_not_sent_again_to_a_coordinator_that_would_act_twice(name, server):
    def as_the_first_release(_request, context):
        is_first = len(server.calls) == 1
        context.abort(grpc.StatusCode["UNAVAILABLE" if is_first else "UNIMPLEMENTED"], "")

    server.respond = as_the_first_release
    with pytest.raises(errors.BenchfleetError, match="too old to be asked twice; see `benchctl"):
        call(client_of(server.port), name)
    assert [path.rpartition("/")[2] for path, _ in server.calls] == [CASES[name][0], "GetBatch"]


def test_a_real_coordinators_errors_arrive_as_the_same_classes(fleet):
    reader = fleet.client_with(fleet.new_token("read"))
    with pytest.raises(errors.NotFoundError):
        reader.run("absent")
    with pytest.raises(errors.ForbiddenError):
        list(reader.backup())
    with pytest.raises(errors.AuthenticationError):
        fleet.client_with("unknown").runs()
