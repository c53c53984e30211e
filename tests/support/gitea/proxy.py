"""A proxy in front of Gitea, which can fail as a network does."""

import contextlib

import httpx

from tests.support.github.faults import Fault
from tests.support.github.wire import Response, Server

_OF_ONE_CONNECTION = {"host", "content-length", "transfer-encoding", "connection", "date"}


class Proxy(contextlib.ExitStack):
    def __init__(self, target_url):
        super().__init__()
        self._faults = []
        self._http = self.enter_context(httpx.Client(base_url=target_url, timeout=120))
        server = Server(self._answer)
        self.callback(server.close)
        self.url = server.url

    def add(self, *arguments, **options):
        """Adds a `Fault`, and returns it."""
        self._faults.append(Fault(*arguments, **options))
        self.callback(self._faults[-1].release)
        return self._faults[-1]

    def _answer(self, request):
        fault = next((each for each in self._faults if each.takes(request)), None)
        response = fault.response if fault and fault.response else self._forward(request)
        return fault.spoil(response) if fault else response

    def _forward(self, request):
        headers = {k: v for k, v in request.headers.items() if k.lower() not in _OF_ONE_CONNECTION}
        answer = self._http.request(
            request.method,
            request.path,
            params=request.query,
            headers=headers,
            content=request.body,
        )
        self._http.cookies.clear()
        dropped = _OF_ONE_CONNECTION | {"content-encoding"}
        kept = {k: v for k, v in answer.headers.items() if k not in dropped}
        return Response(answer.status_code, answer.content, kept)
