"""Stands before every call: checks its token, and turns our errors into status codes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from typing import Any

import grpc
import structlog
from prometheus_client import Counter

from benchfleet_coordinator.loops import surviving_failure
from benchfleet_coordinator.store import tokens
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables.core import Token
from benchfleet_coordinator.store.wakeups import token_topic
from benchfleet_shared.errors import BenchfleetError, ForbiddenError
from benchfleet_shared.model.states import READERS, SUBMITTERS, Role
from benchfleet_shared.rpc.channels import ANSWERED, STATUS_CODES

log = structlog.get_logger()
caller: ContextVar[Token] = ContextVar("caller")
Context = grpc.aio.ServicerContext[Any, Any]

_CALLS = Counter("benchfleet_calls", "Calls to this coordinator.", ["method", "code"])
# A method that is not listed is for admins.
_ROLES: dict[str, tuple[Role, ...]] = {
    "Join": (Role.JOIN,),
    **dict.fromkeys(["Leave", "Attach", "Report", "GetFetchToken", "FetchCells"], (Role.AGENT,)),
    **dict.fromkeys(["SubmitRun", "CancelRun", "RetryRun", "ApproveRun", "PublishRun"], SUBMITTERS),
    **dict.fromkeys(["ListRepositories", "ListAgents", "GetAgent"], READERS),
    **dict.fromkeys(["ListDeliveries", "ListOutbox"], READERS),
    **dict.fromkeys(["ListRuns", "GetRun", "WatchRun", "ReadLog", "ReadRounds"], READERS),
    **dict.fromkeys(["ListSeries", "GetTrend", "ReadHistory"], READERS),
    **dict.fromkeys(["ListArtifacts", "ReadArtifact", "ServerReflectionInfo"], READERS),
}
# Probes carry no token, and learn only that we are up.
_HEALTH = "/grpc.health.v1.Health/"


class AuthInterceptor(grpc.aio.ServerInterceptor):
    def __init__(self, database: Database) -> None:
        self._database = database

    async def intercept_service(
        self,
        continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]],
        handler_call_details: grpc.HandlerCallDetails,
    ) -> Any:
        handler = await continuation(handler_call_details)
        if handler is None or handler_call_details.method.startswith(_HEALTH):
            return handler
        method = handler_call_details.method.rpartition("/")[2]
        try:
            token = await self._admit(method, dict(handler_call_details.invocation_metadata))
        except BenchfleetError as error:
            return _refusal(method, error)

        async def answer(request: Any, context: Context) -> Any:
            async with _answering(method, token, context):
                # A request can come long after its token. An agent's attempt has ended by then.
                if token.role != Role.AGENT:
                    await self._require_unrevoked(token)
                return await handler.unary_unary(request, context)

        async def stream(request: Any, context: Context) -> None:
            behaviour = handler.unary_stream or handler.stream_stream
            async with (
                _answering(method, token, context),
                self._until_revoked(token),
                contextlib.aclosing(behaviour(request, context)) as messages,
            ):
                async for message in messages:
                    await context.write(message)

        shape = next(each for each in _SHAPES if getattr(handler, each))
        return handler._replace(**{shape: stream if handler.response_streaming else answer})

    async def _admit(self, method: str, metadata: dict[str, Any]) -> Token:
        token = await self._database.read(tokens.bearer, metadata.get("authorization", ""))
        allowed = _ROLES.get(method, (Role.ADMIN,))
        if token.role not in allowed:
            raise ForbiddenError(
                f"a token with the role {token.role} may not call {method}; "
                f"use one from `benchctl tokens create --role {allowed[0]}`"
            )
        return token

    async def _require_unrevoked(self, token: Token) -> None:
        if await self._database.read(tokens.is_revoked, token.id):
            raise tokens.revoked()

    @contextlib.asynccontextmanager
    async def _until_revoked(self, token: Token) -> AsyncIterator[None]:
        scope = asyncio.timeout(None)

        looks: set[asyncio.Task[None]] = set()

        async def look() -> None:
            revoked = None
            while revoked is None:  # Nothing would wake us a second time.
                async with surviving_failure():
                    revoked = await self._database.read(tokens.is_revoked, token.id)
            if revoked and not scope.expired():
                scope.reschedule(0)

        def woken() -> None:
            looks.add(task := asyncio.create_task(look()))
            task.add_done_callback(looks.discard)

        try:
            async with scope:
                with self._database.wakeups.listening(woken, token_topic(token.id)):
                    await self._require_unrevoked(token)
                    yield
        except TimeoutError as error:
            raise tokens.revoked() from error
        finally:
            for task in looks:
                task.cancel()


_SHAPES = ("unary_unary", "unary_stream", "stream_stream")


def _refusal(method: str, error: BenchfleetError) -> Any:
    """A handler that fails without reading the request, which may be large."""

    async def refuse(_requests: Any, context: Context) -> None:
        await _abort(method, context, error)

    return grpc.stream_stream_rpc_method_handler(refuse)


@contextlib.asynccontextmanager
async def _answering(method: str, token: Token, context: Context) -> AsyncIterator[None]:
    caller.set(token)
    try:
        yield
        _CALLS.labels(method, "OK").inc()
    except BenchfleetError as error:
        await _abort(method, context, error)
    except grpc.aio.BaseError:
        raise  # The client has gone.
    except Exception:
        log.exception("call_failed", method=method)
        _CALLS.labels(method, "INTERNAL").inc()
        await context.abort(grpc.StatusCode.INTERNAL, f"{method} met an unexpected error")


async def _abort(method: str, context: Context, error: BenchfleetError) -> None:
    code = next(code for cls, code in STATUS_CODES.items() if isinstance(error, cls))
    _CALLS.labels(method, code.name).inc()
    # The status travels as a header, and clients drop those over 8 KiB.
    await context.abort(code, str(error)[:800], (ANSWERED,))
