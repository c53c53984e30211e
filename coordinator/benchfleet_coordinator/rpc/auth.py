"""Checks the token of every gRPC call, and turns our errors into status codes."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
import structlog
from prometheus_client import Counter

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.authentication import (
    actor_of_bearer,
    require_unrevoked,
    until_revoked,
)
from benchfleet_coordinator.operations.registry import ADMINS, wrong_role_message
from benchfleet_coordinator.rpc.methods import access_of
from benchfleet_coordinator.store.database import Database
from benchfleet_shared.errors import BenchfleetError, ForbiddenError
from benchfleet_shared.model.states import READERS, Role
from benchfleet_shared.rpc.channels import ANSWERED, STATUS_CODES

log = structlog.get_logger()
_Context = grpc.aio.ServicerContext[Any, Any]

_CALLS = Counter("benchfleet_calls", "Calls to this coordinator.", ["method", "code"])
# Health probes carry no token, and learn only that the coordinator is up.
_HEALTH = "/grpc.health.v1.Health/"
# For the methods that libraries serve. Any other method that declares no roles is for admins.
_LIBRARY_ROLES = {"ServerReflectionInfo": READERS}
_HANDLER_KINDS = ("unary_unary", "unary_stream", "stream_stream")


class AuthInterceptor(grpc.aio.ServerInterceptor):
    """The interceptor that refuses a wrong token or role before a call's request is read."""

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
        name = handler_call_details.method.rpartition("/")[2]
        kind = next(each for each in _HANDLER_KINDS if getattr(handler, each))
        method = getattr(handler, kind)
        access = access_of(method)
        roles = access.roles if access else _LIBRARY_ROLES.get(name, ADMINS)
        try:
            actor = await self._admit(name, roles, dict(handler_call_details.invocation_metadata))
        except BenchfleetError as error:
            return _refusing_handler(name, error)
        token = actor.require_token()

        def call(request: Any, context: _Context) -> Any:
            return method(request, actor if access else context)

        async def respond_once(request: Any, context: _Context) -> Any:
            async with _translate_errors(name, context):
                # The request may arrive long after the token was checked. An agent needs no
                # second check, since revoking its credential also ends its attempt.
                if token.role != Role.AGENT:
                    await require_unrevoked(self._database, token)
                return await call(request, context)

        async def respond_with_stream(request: Any, context: _Context) -> None:
            async with (
                _translate_errors(name, context),
                until_revoked(self._database, token),
                contextlib.aclosing(call(request, context)) as messages,
            ):
                async for message in messages:
                    await context.write(message)

        respond = respond_with_stream if handler.response_streaming else respond_once
        return handler._replace(**{kind: respond})

    async def _admit(self, name: str, roles: tuple[Role, ...], metadata: dict[str, Any]) -> Actor:
        actor = await actor_of_bearer(self._database, metadata.get("authorization", ""))
        role = actor.require_token().role
        if role not in roles:
            raise ForbiddenError(wrong_role_message(role, name, roles))
        return actor


def _refusing_handler(name: str, error: BenchfleetError) -> Any:
    """Make a handler that fails without reading the request, which may be large."""

    async def refuse(_requests: Any, context: _Context) -> None:
        await _abort(name, context, error)

    return grpc.stream_stream_rpc_method_handler(refuse)


@contextlib.asynccontextmanager
async def _translate_errors(name: str, context: _Context) -> AsyncIterator[None]:
    """End the call with the status code of any error in the block, and count the call."""
    try:
        yield
        _CALLS.labels(name, "OK").inc()
    except BenchfleetError as error:
        await _abort(name, context, error)
    except grpc.aio.BaseError:
        raise  # The client has disconnected.
    except Exception:
        log.exception("call_failed", method=name)
        _CALLS.labels(name, "INTERNAL").inc()
        await context.abort(grpc.StatusCode.INTERNAL, f"{name} met an unexpected error")


async def _abort(name: str, context: _Context, error: BenchfleetError) -> None:
    code = next(code for cls, code in STATUS_CODES.items() if isinstance(error, cls))
    _CALLS.labels(name, code.name).inc()
    # The status travels as a header, and clients drop those over 8 KiB.
    await context.abort(code, str(error)[:800], (ANSWERED,))
