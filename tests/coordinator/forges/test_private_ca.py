"""Every HTTP client trusts an authority that only the system's store knows."""

import asyncio
import contextlib
import ssl

import pytest
import trustme
from huggingface_hub import close_session

import benchfleet
from benchctl.action.comments import open_github
from benchctl.github_setup.credentials import exchange_code
from benchfleet_coordinator.forges.gitea.forge import GiteaForge
from benchfleet_coordinator.forges.github.forge import GitHubForge
from benchfleet_coordinator.notifications.delivery import _post_json
from benchfleet_coordinator.notifications.messages import Message
from benchfleet_coordinator.publishing import hub
from benchfleet_coordinator.settings import GiteaSettings, GitHubSettings
from benchfleet_shared.errors import BenchfleetError
from tests.support.github.wire import Response, Server


class TlsServer(Server):
    def __init__(self, answer, authority):
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("127.0.0.1").configure_cert(self._context)
        super().__init__(answer)
        self.url = self.url.replace("http:", "https:")

    def get_request(self):
        connection, address = super().get_request()
        return self._context.wrap_socket(connection, server_side=True), address


def ask_forge(forge):
    async def ask():
        try:
            await forge.login()
        finally:
            await forge.close()

    asyncio.run(ask())


def ask_as_action(url):
    with open_github(url, "token") as client:
        client.get("/user")


def ask_as_python_client(url):
    with benchfleet.Client(url, "token") as client:
        client.run("abc")


def publish_to_hub(url):
    close_session()  # The client keeps one for the whole process.
    try:
        hub.upload("acme/fast", "model", "token", {}, "", "Results", endpoint=url)
    finally:
        close_session()


CLIENTS = {
    "hub": publish_to_hub,
    "github": lambda url: ask_forge(
        GitHubForge(GitHubSettings(url, "t", None, None, None, "s", None))
    ),
    "gitea": lambda url: ask_forge(GiteaForge(GiteaSettings(url, "t", None, "s", None))),
    "action": ask_as_action,
    "setup": lambda url: exchange_code(url, "code"),
    "python": ask_as_python_client,
    "webhook": lambda url: _post_json(url, Message(title="", body="", level="info")),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_a_request_reaches_a_server_with_a_private_authority(client, monkeypatch):
    authority, requests = trustme.CA(), []
    # httpx reads these by itself, so they cannot stand for the system's store.
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(
        ssl.SSLContext, "load_default_certs", lambda context, _: authority.configure_trust(context)
    )

    def answer(request):
        requests.append(request)
        return Response(404)

    with (
        contextlib.closing(TlsServer(answer, authority)) as server,
        contextlib.suppress(BenchfleetError),
    ):
        CLIENTS[client](server.url)
    assert requests


@pytest.mark.parametrize("client", ["github", "gitea"])
def test_an_unknown_authority_is_refused_with_the_remedy(client):
    with (
        contextlib.closing(TlsServer(lambda _: Response(404), trustme.CA())) as server,
        pytest.raises(BenchfleetError, match="SSL_CERT_FILE"),
    ):
        CLIENTS[client](server.url)
