"""Decorators that say who may call a gRPC method.

`AuthInterceptor` enforces what they declare, and passes the method an `Actor` in place of gRPC's
context.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.registry import Operation
from benchfleet_shared.model.states import Role

Service = TypeVar("Service")
Request = TypeVar("Request")
Response = TypeVar("Response")


@dataclass(frozen=True)
class MethodAccess:
    """The roles that may call a gRPC method, and the operations that they were derived from."""

    roles: tuple[Role, ...]
    operations: tuple[Operation[..., Any], ...] = ()

    def __call__(
        self, method: Callable[[Service, Request, Actor], Response]
    ) -> Callable[[Service, Request, Any], Response]:
        vars(method)["access"] = self
        return method


def calls(*operations: Operation[..., Any]) -> MethodAccess:
    """Declare a method that calls one of these operations, and so is open to their roles."""
    roles = dict.fromkeys(role for each in operations for role in each.roles)
    return MethodAccess(tuple(roles), operations)


def allows(role: Role) -> MethodAccess:
    """Declare a method of the agents' protocol, which has no operations."""
    return MethodAccess((role,))


def access_of(method: Callable[..., Any]) -> MethodAccess | None:
    return getattr(method, "access", None)
