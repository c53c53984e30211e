"""The channel to a coordinator: its token, deadlines, errors and reconnection."""

import contextlib
import copy
import secrets
import time
from collections.abc import Callable, Iterator
from typing import Protocol, Self, TypeVar

import grpc

from benchfleet_shared.errors import BenchfleetError, InputError, NoAnswerError, UnavailableError
from benchfleet_shared.rpc.channels import Endpoint, bearer
from benchfleet_shared.v1.control_pb2 import BatchRequest
from benchfleet_shared.v1.control_pb2_grpc import ControlServiceStub


class _Repeatable(Protocol):
    idempotency_key: str


_Request = TypeVar("_Request")
_RepeatableRequest = TypeVar("_RepeatableRequest", bound=_Repeatable)
_Response = TypeVar("_Response")

_CALL_SECONDS = 30
_SLOW_CALL_SECONDS = 3600
_UNEXPLAINED_WAIT_SECONDS = 5
_MAX_OUTAGE_SECONDS = 120
_RECONNECT_SECONDS = 0.5


class ControlConnection:
    """A channel to the coordinator's ControlService, on which calls raise benchfleet's errors.

    `on_outage` is called once each time that it starts to wait for a lost coordinator, and
    `on_slow_call` once for a call that seems to wait for a fetch.
    """

    def __init__(
        self,
        endpoint: Endpoint,
        token: str | None,
        on_outage: Callable[[], None] = lambda: None,
        on_slow_call: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_outage = on_outage
        self._on_slow_call = on_slow_call
        self._endpoint = endpoint
        self._metadata = bearer(token) if token else None
        self._timeout_seconds: float | None = None
        target = str(endpoint.address)
        options = endpoint.options()
        self._stub = ControlServiceStub(
            grpc.secure_channel(target, endpoint.credentials(), options)
            if endpoint.uses_tls
            else grpc.insecure_channel(target, options)
        )

    def with_timeout(self, seconds: float) -> Self:
        """Returns a copy whose calls give up after `seconds`. Streams have no deadline."""
        limited = copy.copy(self)
        limited._timeout_seconds = seconds
        return limited

    def _call(
        self,
        method: "grpc.UnaryUnaryMultiCallable[_Request, _Response]",
        request: _Request,
        *,
        slow: bool = False,
    ) -> _Response:
        """Makes one call. A `slow` one may fetch a large repository, which takes minutes."""
        timeout = self._timeout_seconds or (_SLOW_CALL_SECONDS if slow else _CALL_SECONDS)
        with self._endpoint.translate_errors():
            if not slow:
                return method(request, metadata=self._metadata, timeout=timeout)
            call = method.future(request, metadata=self._metadata, timeout=timeout)
            try:
                with contextlib.suppress(grpc.FutureTimeoutError):
                    return call.result(_UNEXPLAINED_WAIT_SECONDS)
                self._on_slow_call()
                return call.result()
            finally:
                call.cancel()

    def _call_once(
        self,
        method: "grpc.UnaryUnaryMultiCallable[_RepeatableRequest, _Response]",
        request: _RepeatableRequest,
    ) -> _Response:
        """Makes a slow call that takes effect once, though it is repeated if its answer is lost."""
        request.idempotency_key = request.idempotency_key or secrets.token_hex(16)
        lost_at = None
        while True:
            try:
                if lost_at is not None:
                    self._require_idempotency_keys()
                return self._call(method, request, slow=True)
            except UnavailableError as error:
                if lost_at is None:
                    if not isinstance(error, NoAnswerError):
                        raise
                    self._on_outage()
                    lost_at = time.monotonic()
                elif time.monotonic() - lost_at > (self._timeout_seconds or _MAX_OUTAGE_SECONDS):
                    raise NoAnswerError(
                        f"{error}. The request may have been accepted; see `benchctl runs list`"
                    ) from error
                time.sleep(_RECONNECT_SECONDS)

    def _require_idempotency_keys(self) -> None:
        """The first release ignores them. It also has no batches, which is how it is known."""
        try:
            self._call(self._stub.GetBatch, BatchRequest())
        except InputError:
            pass
        except UnavailableError:
            raise
        except BenchfleetError as error:
            raise BenchfleetError(
                "the answer was lost, and this coordinator is too old to be asked twice; "
                "see `benchctl runs list`"
            ) from error

    def _stream(
        self, method: "grpc.UnaryStreamMultiCallable[_Request, _Response]", request: _Request
    ) -> Iterator[_Response]:
        call = method(request, metadata=self._metadata)
        try:
            with self._endpoint.translate_errors():
                yield from call
        finally:
            call.cancel()

    def _reconnecting_stream(
        self,
        method: "grpc.UnaryStreamMultiCallable[_Request, _Response]",
        request: _Request,
        *,
        has_answered: bool = False,
    ) -> Iterator[_Response]:
        """Streams, and sends `request` again whenever the coordinator goes away and returns.

        It waits only for a coordinator that has answered, so that a wrong address fails at once.
        """
        lost_at = None
        while True:
            try:
                for message in self._stream(method, request):
                    has_answered = True
                    lost_at = None
                    yield message
                return
            except UnavailableError:
                if not has_answered:
                    raise
                if lost_at is None:
                    self._on_outage()
                    lost_at = time.monotonic()
                elif time.monotonic() - lost_at > _MAX_OUTAGE_SECONDS:
                    raise
                time.sleep(_RECONNECT_SECONDS)
