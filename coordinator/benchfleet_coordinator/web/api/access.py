"""Finds out who is calling a route, and refuses those whom its operation would refuse."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from benchfleet_coordinator.operations.access import VISITOR, Actor
from benchfleet_coordinator.operations.authentication import actor_of_bearer
from benchfleet_coordinator.operations.registry import Operation
from benchfleet_coordinator.operations.services import Services
from benchfleet_shared.errors import AuthenticationError

_BEARER = HTTPBearer(auto_error=False, description="A token from `benchctl tokens create`.")


class Call(NamedTuple):
    """The first two arguments of every operation."""

    services: Services
    actor: Actor


@dataclass(frozen=True)
class RouteAccess:
    """A route's dependency that admits the callers of one operation, before any parameter is read.

    Cookies are never read, so another site cannot make a browser call the API as its user.
    """

    operation: Operation[..., Any]

    async def __call__(self, request: Request, bearer: Annotated[object, Depends(_BEARER)]) -> Call:
        services: Services = request.app.state.services
        header = request.headers.get("authorization")
        if not bearer and (header or not self.operation.visitors):
            raise AuthenticationError(
                "the request has no token; send the header `Authorization: Bearer TOKEN`, or for "
                "the Python client set BENCHFLEET_TOKEN"
            )
        actor = await actor_of_bearer(services.database, header) if header else VISITOR
        request.state.has_token = not actor.is_visitor
        self.operation.require(actor)
        return Call(services, actor)


def calls(operation: Operation[..., Any]) -> Any:
    """Declare the operation that a route calls, as the metadata of its `Call` parameter."""
    return Depends(RouteAccess(operation))
