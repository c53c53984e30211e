"""What a route knows about its request, and how it reads and renders."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from sqlmodel import Session

from benchfleet_coordinator.operations.access import Actor
from benchfleet_coordinator.operations.authentication import actor_of_login
from benchfleet_coordinator.operations.registry import Operation
from benchfleet_coordinator.operations.runs import submit_run
from benchfleet_coordinator.operations.services import Services
from benchfleet_coordinator.web.dashboard import forms, urls
from benchfleet_coordinator.web.dashboard.app_state import AppState
from benchfleet_shared.errors import ForbiddenError

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class RequestContext:
    """One request to the dashboard, with the actor who made it."""

    request: Request
    app: AppState
    login_secret: str
    """From the cookie; empty if there is none."""
    actor: Actor

    @property
    def services(self) -> Services:
        return self.app.services

    @property
    def csrf_key(self) -> str:
        return forms.csrf_key(self.login_secret)

    @property
    def nonce(self) -> str:
        """A new value for a form's hidden field, which a double click sends twice."""
        return secrets.token_hex(8)

    @property
    def may_submit(self) -> bool:
        """Whether pages should offer the controls that start and change runs."""
        return submit_run.allows(self.actor)

    def url(self, **parameters: str | int) -> str:
        """Return this page's path and query, with these parameters in place of its own."""
        return urls.of_request(self.request, **parameters)

    async def read(
        self, operation: Operation[P, Coroutine[Any, Any, T]], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Call an operation that only reads, within the dashboard's limit on concurrent reads."""
        async with self.app.limiter:
            return await operation(self.services, self.actor, *args, **kwargs)

    async def query(
        self, query: Callable[Concatenate[Session, Actor, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a function of `queries/`, which must find its rows through the actor."""
        async with self.app.limiter:
            return await self.services.database.read(query, self.actor, *args, **kwargs)

    def require_role_for(self, operation: Operation[..., Any]) -> None:
        """Refuse an actor whom `operation` would refuse, in words that suit a browser."""
        if not operation.allows(self.actor):
            raise ForbiddenError(
                f"this token may only {self.actor.require_token().role}; "
                f"sign in with one from `benchctl tokens create --role {operation.roles[0]}`"
            )

    async def read_form_for(self, operation: Operation[..., Any]) -> dict[str, str]:
        """Read the form that asks for `operation`, after checking the actor's role."""
        self.require_role_for(operation)
        return await forms.read_with_key(self.request, self.login_secret)

    async def render(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        def render() -> HTMLResponse:
            found = self.app.templates.get_template(template)
            return HTMLResponse(found.render(values, context=self, actor=self.actor), status)

        async with self.app.limiter:
            return await asyncio.to_thread(render)


async def authenticate(request: Request) -> RequestContext:
    """Make a request's context from its cookie."""
    app: AppState = request.app.state.dashboard
    login_secret = request.cookies.get(app.cookie_name, "")
    actor = await actor_of_login(app.services.database, login_secret)
    return RequestContext(request, app, login_secret, actor)


CurrentRequest = Annotated[RequestContext, Depends(authenticate)]
PageNumber = Annotated[int, Query(ge=1, le=100_000)]
