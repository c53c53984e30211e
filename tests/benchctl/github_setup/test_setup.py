"""`benchctl github setup`, with the test as the person's browser."""

import base64
import html
import queue
import re
import shlex
import socket
import threading
from concurrent.futures import Future

import httpx
import pytest

from benchctl.github_setup import manifest_flow
from benchfleet_coordinator.forges.github.payloads import EVENTS
from benchfleet_shared.errors import InputError, UnavailableError
from tests.support.github import FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def browser():
    with httpx.Client(verify=False) as browser:
        yield browser


class Setup:
    def __init__(self, github, folder):
        self.folder = folder
        self.lines = queue.SimpleQueue()
        self._options = dict.fromkeys(["name", "webhook_url", "organisation", "code"])
        self._options |= {"github_url": github.web_url, "folder": folder, "port": 0}

    def run(self, **options):
        manifest_flow.set_up_app(**self._options | {"open_browser": False} | options)

    def start(self, **options):
        outcome = Future()

        def run():
            try:
                outcome.set_result(self.run(**options))
            except Exception as error:
                outcome.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return outcome

    def says(self, pattern):
        while not (match := re.search(pattern, self.lines.get())):
            pass
        return match[0]

    @property
    def settings(self):
        words = shlex.split((self.folder / "github.env").read_text())
        return dict(word.removeprefix("BENCHFLEET_GITHUB_").split("=", 1) for word in words)


@pytest.fixture
def setup(github, tmp_path, monkeypatch):
    setup = Setup(github, tmp_path / "my secrets")
    monkeypatch.setattr("benchctl.output.terminal.say", lambda line, **_: setup.lines.put(line))
    return setup


def confirm(browser, page):
    """Submits the page's form. Returns where GitHub sends the browser."""
    action, manifest = map(html.unescape, re.findall(r'(?:action|value)="(.*?)"', page))
    return browser.post(action, data={"manifest": manifest}).headers["Location"]


def test_confirming_in_the_browser_leaves_the_apps_settings(setup, github, browser, monkeypatch):
    opened = queue.SimpleQueue()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr("webbrowser.open", opened.put)
    options = {"name": 'Our "bench"', "organisation": "acme", "open_browser": True}
    outcome = setup.start(webhook_url="https://bench.example.invalid/", **options)
    assert browser.get(confirm(browser, browser.get(opened.get()).text)).status_code == 200
    outcome.result()

    key = setup.folder / "github-app.pem"
    assert key.read_text() == github.private_key
    assert setup.settings == {
        "APP_ID": github.app_id,
        "APP_KEY": str(key),
        "WEBHOOK_SECRET": github.webhook_secret,
        "API_URL": github.api_url,
    }
    assert [path.stat().st_mode & 0o777 for path in setup.folder.iterdir()] == [0o600, 0o600]
    assert setup.says("/installations/new")
    assert setup.says("benchctl repos add OWNER/NAME")

    [(organisation, manifest)] = github.manifests
    assert (organisation, manifest["name"], manifest["public"]) == ("acme", 'Our "bench"', False)
    hook = {"url": "https://bench.example.invalid/webhooks/github", "active": True}
    assert manifest["hook_attributes"] == hook
    assert set(manifest["default_events"]) == set(EVENTS)
    # The client's tests pass with the fake App's permissions.
    assert manifest["default_permissions"].items() >= github.accounts.app_permissions.items()


def test_a_visit_without_the_state_gets_nothing_and_ends_nothing(setup, github, browser):
    outcome = setup.start()
    url = setup.says(r"http://\S+")
    assert browser.get(url.partition("?")[0]).status_code == 403
    back = confirm(browser, browser.get(url).text)
    assert browser.get(back.replace("state=", "state=é")).status_code == 403
    assert github.requests == []

    browser.get(back)
    outcome.result()
    assert github.manifests[0][1]["hook_attributes"]["active"] is False
    assert setup.settings["POLL"] == "1m"


def test_a_code_can_be_carried_over_by_hand_and_works_once(setup, github, browser, tmp_path):
    waiting = setup.start(folder=tmp_path / "abandoned")
    page = base64.b64decode(setup.says(r"(?<=data:text/html;base64,)\S+")).decode()
    back = confirm(browser, page)
    with github.down(), pytest.raises(UnavailableError, match=r"with --code \w+$"):
        setup.run(code=back)
    setup.run(code=back)
    assert setup.settings["APP_ID"] == github.app_id

    browser.get(back)
    with pytest.raises(InputError, match="works once"):
        waiting.result()


@pytest.mark.parametrize("name", ["github-app.pem", "github.env"])
def test_an_earlier_apps_files_are_kept_and_the_code_is_not_spent(setup, github, name):
    setup.folder.mkdir()
    (setup.folder / name).write_text("earlier")
    with pytest.raises(InputError, match="already there"):
        setup.run(code="abc")
    assert (setup.folder / name).read_text() == "earlier"
    assert github.requests == []


@pytest.mark.parametrize(
    "options",
    [
        {"github_url": "example.invalid"},
        {"webhook_url": "example.invalid/hook"},
        {"organisation": "acme/engine"},
        {"name": "x" * 35},
        {"code": "../user"},
    ],
)
def test_a_mistaken_option_is_refused_at_once(setup, options):
    with pytest.raises(InputError):
        setup.run(**options)


def test_a_port_in_use_is_named(setup):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        setup.run(port=taken.getsockname()[1])
