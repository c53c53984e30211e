"""Stands before every call: checks its token, and turns our errors into status codes."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from typing import Any

import grpc
import structlog

from benchfleet_coordinator.store import tokens
from benchfleet_coordinator.store.database import Database
from benchfleet_coordinator.store.tables import Token
from benchfleet_coordinator.store.wakeups import token_topic
from benchfleet_shared.channels import STATUS_CODES
from benchfleet_shared.errors import AuthenticationError, BenchfleetError, ForbiddenError
from benchfleet_shared.states import Role

log = structlog.get_logger()
caller: ContextVar[Token] = ContextVar("caller")
Context = grpc.aio.ServicerContext[Any, Any]

_READERS = (Role.READ, Role.SUBMIT, Role.ADMIN)
_SUBMITTERS = (Role.SUBMIT, Role.ADMIN)
# A method that is not listed is for admins.
_ROLES: dict[str, tuple[Role, ...]] = {
    "Join": (Role.JOIN,),
    **dict.fromkeys(["Attach", "Report", "GetFetchToken", "FetchCells"], (Role.AGENT,)),
    **dict.fromkeys(
        ["SubmitRun", "CancelRun", "RetryRun", "ApproveRun", "PublishRun"], _SUBMITTERS
    ),
    **dict.fromkeys(["ListRepositories", "ListAgents", "GetAgent"], _READERS),
    **dict.fromkeys(["ListDeliveries", "ListOutbox"], _READERS),
    **dict.fromkeys(["ListRuns", "GetRun", "WatchRun", "ReadLog", "ReadRounds"], _READERS),
    **dict.fromkeys(["ListSeries", "GetTrend", "ReadHistory"], _READERS),
    **dict.fromkeys(["ListArtifacts", "ReadArtifact", "ServerReflectionInfo"], _READERS),
}
# Probes carry no token, and learn only that we are up.
_HEALTH = "/grpc.health.v1.Health/"


class Guard(grpc.aio.ServerInterceptor):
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
            return _refusal(error)

        async def answer(request: Any, context: Context) -> Any:
            async with _answering(method, token, context):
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
        scheme, _, secret = metadata.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not secret:
            raise AuthenticationError("the call has no token; set BENCHFLEET_TOKEN")
        token = await self._database.read(tokens.authenticate, secret)
        allowed = _ROLES.get(method, (Role.ADMIN,))
        if token.role not in allowed:
            raise ForbiddenError(
                f"a token with the role {token.role} may not call {method}; "
                f"use one from `benchctl tokens create --role {allowed[0]}`"
            )
        return token

    @contextlib.asynccontextmanager
    async def _until_revoked(self, token: Token) -> AsyncIterator[None]:
        scope = asyncio.timeout(None)

        def end() -> None:
            if not scope.expired():
                scope.reschedule(0)

        try:
            async with scope:
                with self._database.wakeups.calling(end, token_topic(token.id)):
                    yield
        except TimeoutError as error:
            raise tokens.revoked() from error


_SHAPES = ("unary_unary", "unary_stream", "stream_stream")


def _refusal(error: BenchfleetError) -> Any:
    """A handler that fails without reading the request, which may be large."""

    async def refuse(_requests: Any, context: Context) -> None:
        await _abort(context, error)

    return grpc.stream_stream_rpc_method_handler(refuse)


@contextlib.asynccontextmanager
async def _answering(method: str, token: Token, context: Context) -> AsyncIterator[None]:
    caller.set(token)
    try:
        yield
    except BenchfleetError as error:
        await _abort(context, error)
    except grpc.aio.BaseError:
        raise  # The client has gone.
    except Exception:
        log.exception("call_failed", method=method)
        await context.abort(grpc.StatusCode.INTERNAL, f"{method} met an unexpected error")


async def _abort(context: Context, error: BenchfleetError) -> None:
    code = next(code for cls, code in STATUS_CODES.items() if isinstance(error, cls))
    # The status travels as a header, and clients drop those over 8 KiB.
    await context.abort(code, str(error)[:800])
