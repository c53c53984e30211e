"""Calls to the coordinator, with our errors in place of gRPC's."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

import grpc

from benchfleet_shared.errors import UnavailableError
from benchfleet_shared.rpc.addresses import DEFAULT_GRPC, Address
from benchfleet_shared.rpc.channels import Endpoint, bearer
from benchfleet_shared.runtime.cli import default_data_dir
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceStub

Request = TypeVar("Request")
Response = TypeVar("Response")

# A call that fetches a large repository for the first time may take minutes.
FETCH_SECONDS = 1800
_OUTAGE_SECONDS = 120


class Client:
    def __init__(
        self, endpoint: Endpoint, token: str | None, on_outage: Callable[[], None] = lambda: None
    ) -> None:
        self._on_outage = on_outage
        self._endpoint = endpoint
        self._metadata = bearer(token) if token else None
        self._timeout_seconds = 30.0
        target, options = str(endpoint.address), endpoint.options()
        self.stub = ControlServiceStub(
            grpc.secure_channel(target, endpoint.credentials(), options)
            if endpoint.uses_tls
            else grpc.insecure_channel(target, options)
        )

    @classmethod
    def from_options(
        cls,
        coordinator: str,
        token: str | None,
        tls: bool | None,
        tls_ca: Path | None,
        on_outage: Callable[[], None] = lambda: None,
        **_: Any,
    ) -> Self:
        if not token and coordinator == DEFAULT_GRPC:
            # The user who started a coordinator here with no configuration needs none either.
            with contextlib.suppress(OSError):
                token = (default_data_dir("coordinator") / "admin.token").read_text()
        address = Address.parse(coordinator, "BENCHFLEET_COORDINATOR")
        return cls(Endpoint(address, tls, tls_ca and Path(tls_ca)), token, on_outage)

    def hurried(self) -> Self:
        """For shell completion, which must not hang the prompt."""
        self._timeout_seconds = 1
        return self

    def call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[Request, Response]",
        request: Request,
        timeout_seconds: float | None = None,
    ) -> Response:
        with self._endpoint.translate_errors():
            timeout = timeout_seconds or self._timeout_seconds
            return method(request, metadata=self._metadata, timeout=timeout)

    def stream(
        self, method: "grpc.UnaryStreamMultiCallable[Request, Response]", request: Request
    ) -> Iterator[Response]:
        call = method(request, metadata=self._metadata)
        try:
            with self._endpoint.translate_errors():
                yield from call
        finally:
            call.cancel()

    def runs(self, **filters: Any) -> Sequence[pb.Run]:
        return self.call(self.stub.ListRuns, pb.ListRunsRequest(**filters)).runs

    def run(self, run_id: str) -> pb.Run:
        return self.call(self.stub.GetRun, pb.RunRequest(run_id=run_id))

    def repositories(self) -> Sequence[pb.Repository]:
        return self.call(self.stub.ListRepositories, pb.ListRepositoriesRequest()).repositories

    def agents(self) -> Sequence[pb.Agent]:
        return self.call(self.stub.ListAgents, pb.ListAgentsRequest()).agents

    def watch(self, run_id: str) -> Iterator[pb.Run]:
        """The run after each change, until it has finished."""
        return self._resuming(lambda: self.stream(self.stub.WatchRun, pb.RunRequest(run_id=run_id)))

    def log(self, run_id: str, *, follow: bool, job_id: str | None = None) -> Iterator[pb.LogChunk]:
        """For a run that has just been read, which shows that the coordinator was there."""
        request = pb.ReadLogRequest(run_id=run_id, follow=follow, job_id=job_id)
        for chunk in self._resuming(lambda: self.stream(self.stub.ReadLog, request), answered=True):
            request.offsets[chunk.attempt_id] = chunk.offset + len(chunk.data)
            yield chunk

    def _resuming(
        self, start: Callable[[], Iterator[Response]], answered: bool = False
    ) -> Iterator[Response]:
        """Outlasts a restart of a coordinator that has answered once."""
        lost_at = None
        while True:
            try:
                for message in start():
                    answered, lost_at = True, None
                    yield message
                return
            except UnavailableError:
                if not answered or (lost_at and time.monotonic() - lost_at > _OUTAGE_SECONDS):
                    raise
                if lost_at is None:
                    self._on_outage()
                    lost_at = time.monotonic()
                time.sleep(0.5)
