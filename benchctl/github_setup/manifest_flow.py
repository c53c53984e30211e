"""Creating the GitHub App from a manifest, so that nobody fills in its settings by hand.

A page of ours posts the manifest to GitHub. The person confirms there and is sent back with a
code, which buys the App's ID, key and webhook secret, once and within an hour.
"""

import base64
import html
import json
import os
import queue
import re
import secrets
import shlex
import socketserver
import sys
import threading
import webbrowser
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx
from pydantic import BaseModel, Field, ValidationError

from benchctl.output.terminal import say
from benchfleet_shared.errors import InputError, UnavailableError

KEY_FILE = "github-app.pem"
ENV_FILE = "github.env"
MAX_NAME_CHARACTERS = 34

PERMISSIONS = {
    "actions": "read",  # Other workflows' runs.
    "checks": "write",
    "contents": "read",  # Fetching, pushes and, by GitHub's documentation, commit comments.
    "issues": "read",  # Comments on pull requests arrive as comments on issues.
    "merge_queues": "read",
    "metadata": "read",
    "pull_requests": "write",
    "statuses": "write",
}
EVENTS = [
    "check_run",
    "check_suite",
    "issue_comment",
    "merge_group",
    "pull_request",
    "push",
    "workflow_run",
]


class _App(BaseModel):
    id: int
    slug: str
    html_url: str
    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)


def set_up_app(
    *,
    name: str | None,
    webhook_url: str | None,
    organisation: str | None,
    github_url: str,
    folder: Path,
    port: int,
    code: str | None,
    open_browser: bool,
    may_push: bool = False,
) -> None:
    """With `code`, or the address that holds it, only finish what an earlier call began."""
    site = _web_address(github_url, "GitHub's URL").rstrip("/").removesuffix("/api/v3")
    folder = folder.expanduser().resolve()
    # Before GitHub is asked, because it hands over the key only once.
    _prepare(folder)
    if code is None:
        form_url = _form_url(site, organisation)
        manifest = _manifest(name, webhook_url, site, may_push)
        code = _ask_in_browser(form_url, manifest, port, open_browser)
    api_url = _api_url(site)
    app = _convert(api_url, _code_in(code))
    _save(app, folder, api_url)
    _say(
        f"Created the App {app.slug}. Its key and settings are in {folder}. Next:",
        f"  1. Install it on your repositories: {app.html_url}/installations/new",
        "  2. Restart the coordinator with those settings in its environment:",
        f"       set -a; . {shlex.quote(str(folder / ENV_FILE))}; set +a",
        f"  3. benchctl repos add OWNER/NAME {site}/OWNER/NAME.git",
    )


def _say(*lines: str) -> None:
    for line in lines:
        say(line, stderr=True)


def _web_address(url: str, what: str) -> str:
    if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/\S*)?", url, re.ASCII):
        raise InputError(f"{what} is {url!r}; give a whole URL, starting with https://")
    return url


def _api_url(site: str) -> str:
    host = urlsplit(site).netloc.lower().removeprefix("www.")
    hosted_by_github = host == "github.com" or host.endswith(".ghe.com")
    return f"https://api.{host}" if hosted_by_github else f"{site}/api/v3"


def _form_url(site: str, organisation: str | None) -> str:
    if organisation is None:
        return f"{site}/settings/apps/new"
    if not re.fullmatch(r"[\w-]+", organisation, re.ASCII):
        raise InputError(f"{organisation!r} is no organisation's name; give the one in its URL")
    return f"{site}/organizations/{organisation}/settings/apps/new"


def _manifest(
    name: str | None, webhook_url: str | None, site: str, may_push: bool
) -> dict[str, object]:
    if name and len(name) > MAX_NAME_CHARACTERS:
        raise InputError(f"an App's name has at most {MAX_NAME_CHARACTERS} characters; shorten it")
    # GitHub wants a URL even for a hook that is switched off.
    hook = _web_address(webhook_url or "https://example.com", "the webhook URL")
    if not urlsplit(hook).path.strip("/"):
        hook = f"{hook.rstrip('/')}/webhooks/github"
    return {
        "name": name or f"benchfleet-{secrets.token_hex(3)}",  # No two Apps may share one.
        "description": "Tells you whether a change made your code slower.",
        "url": site,
        "public": False,
        "hook_attributes": {"url": hook, "active": bool(webhook_url)},
        "default_permissions": PERMISSIONS | ({"contents": "write"} if may_push else {}),
        "default_events": EVENTS,
    }


class _Pages(socketserver.ThreadingTCPServer):
    """Serves the form, then takes the code. Both need `state`, which only the terminal shows."""

    allow_reuse_address = True
    daemon_threads = True  # Browsers open connections that they never use.

    def __init__(self, port: int, form_url: str, manifest: dict[str, object]) -> None:
        super().__init__(("127.0.0.1", port), _Visit)
        self.port = self.server_address[1]
        self.state = secrets.token_urlsafe(24)
        self.codes: queue.SimpleQueue[str] = queue.SimpleQueue()
        self.url = f"http://127.0.0.1:{self.port}/?state={self.state}"
        manifest = manifest | {"redirect_url": f"http://127.0.0.1:{self.port}/created"}
        self.form = (
            f'<form method="post" action="{html.escape(form_url)}?state={self.state}">'
            f'<input type="hidden" name="manifest" value="{html.escape(json.dumps(manifest))}">'
            "<button>Continue to GitHub</button></form><script>document.forms[0].submit()</script>"
        )


class _Visit(BaseHTTPRequestHandler):
    server: _Pages

    def do_GET(self) -> None:
        query = dict(parse_qsl(self.path.partition("?")[2]))
        if not secrets.compare_digest(query.get("state", "").encode(), self.server.state.encode()):
            self._show(403, "This is not the link that benchctl printed.")
        elif "code" not in query:
            self._show(200, self.server.form)
        else:
            try:
                self._show(200, "Almost done. Go back to the terminal.")
            finally:
                self.server.codes.put(query["code"])

    def log_message(self, *_: object) -> None:
        """Silent: a request's line holds the code."""

    def _show(self, status: int, body: str) -> None:
        page = f"<!doctype html><title>benchfleet</title>{body}".encode()
        self.send_response(status)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(page)


def _ask_in_browser(
    form_url: str, manifest: dict[str, object], port: int, open_browser: bool
) -> str:
    try:
        pages = _Pages(port, form_url, manifest)
    except (OSError, OverflowError) as error:
        raise InputError(f"cannot listen on port {port}: {error}; choose another --port") from error
    _say("Open this page, and confirm on GitHub:", f"  {pages.url}")
    if open_browser and _has_desktop():
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[pages.url], daemon=True).start()
    else:
        _say(
            "If your browser is on another machine, first run this there:",
            f"  ssh -N -L {pages.port}:127.0.0.1:{pages.port} THIS-MACHINE",
            "Or paste this into its address bar:",
            f"  data:text/html;base64,{base64.b64encode(pages.form.encode()).decode()}",
            "GitHub then sends you to a page that does not load. Copy that page's address, press",
            "Ctrl-C here, and within an hour repeat this command with --code 'THAT ADDRESS'.",
        )
    with pages:
        threading.Thread(target=pages.serve_forever, args=[0.1], daemon=True).start()
        try:
            return pages.codes.get()
        finally:
            pages.shutdown()


def _has_desktop() -> bool:
    """Without one, a text browser would take over the terminal."""
    signs = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    return sys.platform == "darwin" or any(map(os.environ.get, signs))


def _code_in(text: str) -> str:
    match = re.fullmatch(r"(?:.*[?&]code=)?([\w-]+)(?:&.*)?", text.strip(), re.ASCII)
    if match is None:
        raise InputError("that is no code; give the address that GitHub sent the browser to")
    return match[1]


def _convert(api_url: str, code: str) -> _App:
    headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    again = f"within an hour, repeat this command with --code {code}"
    try:
        url = f"{api_url}/app-manifests/{code}/conversions"
        response = httpx.post(url, headers=headers, timeout=30)
    except httpx.HTTPError as error:
        raise UnavailableError(f"no answer from {api_url}: {error}; {again}") from error
    if response.status_code in (404, 422):
        raise InputError(
            f"{api_url} does not know this code, which works once and for an hour; "
            "delete the App in GitHub's settings if it is there, and start again"
        )
    try:
        return _App.model_validate_json(response.content)
    except ValidationError:
        # Not chained: pydantic quotes the answer, which may hold the key.
        raise UnavailableError(
            f"{api_url} answered {response.status_code} without an App; {again}"
        ) from None


def _prepare(folder: Path) -> None:
    for path in (folder / KEY_FILE, folder / ENV_FILE):
        if os.path.lexists(path):
            raise InputError(f"{path} is already there; move it, or choose another folder")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise PermissionError(0, "it is not writable")
    except OSError as error:
        raise InputError(f"cannot use {folder}: {error.strerror}; choose another folder") from error


def _save(app: _App, folder: Path, api_url: str) -> None:
    settings = {
        "APP_ID": str(app.id),
        "APP_KEY": str(folder / KEY_FILE),
        "WEBHOOK_SECRET": app.webhook_secret,
        "API_URL": None if api_url == "https://api.github.com" else api_url,
    }
    lines = [
        f"BENCHFLEET_GITHUB_{name}={shlex.quote(value)}\n"
        for name, value in settings.items()
        if value
    ]
    for name, text in {KEY_FILE: app.pem, ENV_FILE: "".join(lines)}.items():
        descriptor = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
