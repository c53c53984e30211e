"""What each service is sent. Apprise makes the real requests, to servers on loopback."""

import json
import re

import pytest
import requests

from benchfleet_coordinator.notifications import delivery
from benchfleet_coordinator.notifications.messages import Fact, News, compose
from benchfleet_shared.errors import InputError
from benchfleet_shared.suite.load import load_suite_file
from benchfleet_shared.suite.notifications import NotifyEvent
from tests.coordinator.notifications.receivers import Mailbox
from tests.support.repos import suite_file

HOSTILE = "@everyone <!channel> <@U1> <b>x</b> [a](https://evil.example) www.evil.example\n# h"
ADDRESSES = {
    "Slack": "https://hooks.slack.com/services/T1/B1/abc",
    "Discord": f"https://discord.com/api/webhooks/1234/{'a' * 64}",
    "Power Automate / Workflows (for MSTeams)": "https://prod-1.westus.logic.azure.com:443/workflows"
    "/abcdef/triggers/manual/paths/invoke?api-version=2016-06-01&sp=%2Ftriggers&sv=1.0&sig=abc",
}


def a_message(rows=1):
    line = f"{HOSTILE} test_a_b +5.0%" + " and so on" * (rows > 1) * 50
    facts = [Fact(NotifyEvent.REGRESSION, "s", str(n), line) for n in range(rows)]
    news = News(f"acme/parser on {HOSTILE}", context=HOSTILE * 9, path=f"/runs/{'0' * 12}")
    return compose(news, facts, "https://bench.example/")


@pytest.fixture
def redirected(monkeypatch, webhook):
    """Every request goes to the webhook, which is told the host that it was meant for."""
    send = requests.Session.send

    def send_to_webhook(session, request, **options):
        request.url = f"{webhook.url}/{request.url.partition('://')[2]}"
        return send(session, request, **options | {"proxies": {}})

    monkeypatch.setattr(requests.Session, "send", send_to_webhook)
    return webhook


@pytest.mark.parametrize("service", ADDRESSES)
def test_each_service_gets_one_request_in_which_users_text_is_inert(service, redirected):
    assert delivery.send(ADDRESSES[service], a_message()) == service
    [request] = redirected.requests
    assert request.path[1:].startswith(re.split("[/:]", ADDRESSES[service])[2])
    sent = json.dumps(json.loads(request.body), ensure_ascii=False).replace("\\\\", "")
    assert "test_a_b +5.0%" in sent
    assert f"https://bench.example/runs/{'0' * 12}" in sent
    assert not re.search(r"@everyone|<[!@b]|://evil|www\.evil|caronc", sent)


def test_a_plain_webhook_gets_inert_text_at_its_exact_url(webhook):
    assert delivery.send(f"{webhook.url}/a//b;v=1/?sig=a%2525b", a_message()) == "JSON"
    [request] = webhook.requests
    assert (request.path, request.query) == ("/a//b;v=1/", {"sig": "a%25b"})
    assert not re.search(r"@everyone|<[!@b]|://evil", json.loads(request.body)["message"])


def test_mail_arrives():
    with Mailbox() as box:
        address = f"mailto://127.0.0.1:{box.port}?from=bench@example.com&to=team@example.com"
        assert delivery.send(address, a_message()) == "E-Mail"
    [mail] = box.mails
    assert (mail["To"], mail["Subject"][:27]) == ("team@example.com", "1 regression in acme/parser")
    assert "test_a_b +5.0%" in mail.get_body(("plain",)).get_content()


def test_the_longest_message_fits_the_strictest_service():
    message = a_message(rows=5000)
    assert len(message.body) <= 1000
    assert len(message.title) <= 250
    assert "And 4,995 more." in message.body


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"notify": {"secret": "A", "on": ["regresion"]}}, "'regression'"),
        ({"notify": {"secret": "https://hooks.example/a"}}, "a variable's name"),
        ({"notify": {"secret": "A"}, "secrets": ["A"]}, "drop it from `secrets`"),
    ],
)
def test_a_mistake_under_notify_is_named(keys, words):
    with pytest.raises(InputError, match=words):
        load_suite_file(suite_file(**keys).encode())
