"""One request, with who made it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Concatenate, ParamSpec, TypeVar

from fastapi import Depends, Query, Request
from fastapi.responses import HTMLResponse
from sqlmodel import Session

from benchfleet_coordinator.store import logins
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.web.dashboard import forms, urls
from benchfleet_coordinator.web.dashboard.app_state import AppState
from benchfleet_coordinator.web.dashboard.viewer import Viewer

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class RequestContext:
    request: Request
    site: AppState
    secret: str
    """The cookie's; empty if there is none."""
    viewer: Viewer

    @property
    def database(self) -> Database:
        return self.site.services.database

    @property
    def address(self) -> str:
        """This page's, from its path on."""
        return urls.of_request(self.request)

    @property
    def form_key(self) -> str:
        return forms.key_for(self.secret)

    def changed(self, **parameters: str | int) -> str:
        """This page's address, with these in place of its own."""
        return urls.of_request(self.request, **parameters)

    async def read(
        self, query: Callable[Concatenate[Session, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        async with self.site.turns:
            return await self.database.read(query, *args, **kwargs)

    async def submitted_form(self) -> dict[str, str]:
        """The form of somebody who may start and change runs."""
        self.viewer.require_submitter()
        return await forms.read_keyed(self.request, self.secret)

    async def page(self, template: str, status: int = 200, /, **context: object) -> HTMLResponse:
        def render() -> HTMLResponse:
            found = self.site.templates.get_template(template)
            return HTMLResponse(found.render(context, visit=self, viewer=self.viewer), status)

        async with self.site.turns:
            return await asyncio.to_thread(render)


async def begin_visit(request: Request) -> RequestContext:
    site: AppState = request.app.state.site
    secret = request.cookies.get(site.cookie, "")
    token = await site.services.database.read(logins.token_of, secret, now()) if secret else None
    return RequestContext(request, site, secret, Viewer(token))


Visiting = Annotated[RequestContext, Depends(begin_visit)]
PageNumber = Annotated[int, Query(ge=1, le=100_000)]
