"""The `@operation` decorator, and the registry of what it has decorated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Concatenate, Generic, ParamSpec, TypeVar

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.services import Services
from benchfleet_shared.errors import ForbiddenError
from benchfleet_shared.model.states import Role

P = ParamSpec("P")
R = TypeVar("R")
ADMINS = (Role.ADMIN,)


@dataclass(frozen=True)
class Operation(Generic[P, R]):
    """A function that only some actors may call. Any other is refused before it starts."""

    function: Callable[Concatenate[Services, Actor, P], R]
    roles: tuple[Role, ...]
    """The least powerful comes first, since a refusal suggests it."""
    visitors: bool
    refusal: str | None

    @property
    def name(self) -> str:
        return self.function.__name__

    def allows(self, actor: Actor) -> bool:
        return actor.token.role in self.roles if actor.token else self.visitors

    def require(self, actor: Actor) -> None:
        """Raise unless the actor may call it."""
        if not self.allows(actor):
            role = actor.require_token().role
            raise ForbiddenError(self.refusal or wrong_role_message(role, self.name, self.roles))

    def __call__(self, services: Services, actor: Actor, /, *args: P.args, **kwargs: P.kwargs) -> R:
        self.require(actor)
        return self.function(services, actor, *args, **kwargs)


OPERATIONS: dict[str, Operation[..., Any]] = {}
"""The operations of the modules that have been imported, by name."""


def operation(
    *, roles: tuple[Role, ...], visitors: bool = False, refusal: str | None = None
) -> Callable[[Callable[Concatenate[Services, Actor, P], R]], Operation[P, R]]:
    """Make an async function or generator an operation for tokens with one of `roles`.

    With `visitors`, a caller without a token is let in too, so the function must find and show
    its rows through the `Actor`. `refusal` replaces the usual message for a wrong role.
    """

    def register(function: Callable[Concatenate[Services, Actor, P], R]) -> Operation[P, R]:
        registered = Operation(function, roles, visitors, refusal)
        if registered.name in OPERATIONS:
            raise TypeError(f"two operations are named {registered.name}; rename one")
        OPERATIONS[registered.name] = registered
        return registered

    return register


def wrong_role_message(role: Role, called: str, allowed: Sequence[Role]) -> str:
    return (
        f"a token with the role {role} may not call {called}; "
        f"use one from `benchctl tokens create --role {allowed[0]}`"
    )
