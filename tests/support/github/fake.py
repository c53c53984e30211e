"""The fake as a test sees it."""

import base64
import contextlib
import hashlib
import hmac
import http.client
import itertools
import json
import math
import re
import secrets
import threading
import time
import traceback
import uuid
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

from tests.support.github import accounts, rest
from tests.support.github.faults import Fault
from tests.support.github.git import BareRepository, RefsOnly
from tests.support.github.openapi import reference_description
from tests.support.github.records import Delivery, Fetch
from tests.support.github.repository import FakeRepository
from tests.support.github.wire import RefusalError, Response, Server

_GIT_PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?(/info/refs|/git-\w+-pack)")
_NEW_APP_PATH = re.compile(r"(?:/organizations/([^/]+))?/settings/apps/new")
_NOT_GIT = r"^(?!.*/(info/refs|git-\w+-pack)$)"


class FakeGitHub:
    """Serves a plain token and an App at once. Closing it raises if its traffic broke the rules."""

    app_id = str(accounts.APP_ID)
    app_login = f"{accounts.APP_SLUG}[bot]"
    token_login = accounts.USER

    def __init__(self, *, now=time.time, validate=True):
        self.now = now
        self.lock = threading.RLock()
        self.accounts = accounts.Accounts(now)
        self.token = self.accounts.posting.secret
        self.fetch_token = self.accounts.fetching.secret
        self.webhook_secret = secrets.token_hex(20)
        self.webhook_url = None
        self.repositories = []
        self.requests = []
        """To the API, each with its path below `api_url`."""
        self.created_at = defaultdict(list)
        """For each account, the times of its requests that created content."""
        self.fetches = []
        self.deliveries = []
        self.manifests = []
        """(organisation or None, manifest) of each App that was created."""
        self.unconverted_manifests = {}
        self.violations = []
        self._faults = []
        self._ids = itertools.count(5_000_000_000)  # GitHub's ids have outgrown 32 bits.
        self._description = reference_description() if validate else None
        self._server = Server(self._answer)
        self.web_url = self._server.url
        self.api_url = f"{self.web_url}/api/v3"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        for fault in self._faults:
            fault.release()
        self._server.close()
        if self.violations:
            raise AssertionError("\n".join(["traffic with the fake GitHub:", *self.violations]))

    @property
    def private_key(self):
        return accounts.app_key_pem()

    def token_env(self):
        """A coordinator's settings for the plain token."""
        return self._env(TOKEN=self.token)

    def app_env(self, folder):
        """A coordinator's settings for the App, whose key is written into `folder`."""
        key = Path(folder, "github-app.pem")
        key.write_text(self.private_key)
        return self._env(APP_ID=self.app_id, APP_KEY=str(key))

    def allow_pushes(self):
        """Lets the plain token and the App write contents, as publishing needs."""
        for permissions in (self.accounts.posting.permissions, self.accounts.app_permissions):
            permissions["contents"] = "write"

    def new_id(self):
        return next(self._ids)

    def add_repository(self, full_name, bare_path=None, private=False, *, source=None):
        """`source` is a repository on disk from which pushes and pull requests take commits."""
        git = BareRepository(Path(bare_path), source) if bare_path else RefsOnly()
        self.repositories.append(FakeRepository(self, full_name, git, private))
        return self.repositories[-1]

    def find_repository(self, name):
        former = {old.lower(): each for each in self.repositories for old in each.former_names}
        present = {each.full_name.lower(): each for each in self.repositories}
        return (former | present).get(name.lower())

    def calls(self, pattern=""):
        """The requests so far with this regular expression in their "METHOD /path"."""
        return [each for each in self.requests if re.search(pattern, f"{each.method} {each.path}")]

    def installation_tokens(self):
        with self.lock:
            return [each for each in self.accounts.tokens.values() if each.is_installation]

    def revoke_installation_tokens(self):
        with self.lock:
            for token in self.installation_tokens():
                del self.accounts.tokens[token.secret]

    # Webhooks.

    def signed(self, event, guid=None):
        """The headers and the body of a delivery."""
        body = json.dumps(event.payload).encode()
        digest = hmac.digest(self.webhook_secret.encode(), body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "X-GitHub-Event": event.name,
            "X-GitHub-Delivery": guid or str(uuid.uuid4()),
            "X-Hub-Signature-256": f"sha256={digest.hex()}",
        }
        return headers, body

    def deliver(self, event, guid=None):
        """Returns the answer's status: 0 if there was none, or there is no `webhook_url`."""
        headers, body = self.signed(event, guid)
        guid = headers["X-GitHub-Delivery"]
        status = _post(self.webhook_url, headers, body) if self.webhook_url else 0
        with self.lock:
            again = any(each.guid == guid for each in self.deliveries)
            self.deliveries.append(Delivery(self.new_id(), guid, event, self.now(), status, again))
        return status

    # Faults. `call` is a regular expression, searched for in "METHOD /path".

    def down(self, *, git=False):
        """503 from the API, and from git if asked, until released."""
        outage = Response(503, b"<h1>Unicorn!</h1>")
        return self._add(Fault("" if git else _NOT_GIT, math.inf, outage))

    def rate_limit(self, call=_NOT_GIT, *, status=403, retry_after=None, reset_in=None, times=1):
        """With neither time, in seconds, only the message tells that it is a limit."""
        headers = {} if retry_after is None else {"Retry-After": retry_after}
        if reset_in is not None:
            reset = math.ceil(self.now() + reset_in)
            headers |= {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": reset}
        return self.fail_next(call, status, {"message": "API rate limit exceeded"}, headers, times)

    def fail_next(self, call, status=500, content=b"", headers=None, times=1):
        """Gives this answer, and does nothing."""
        return self._add(Fault(call, times, Response(status, content, headers or {})))

    def drop_next(self, call):
        """Does what was asked, then closes the connection."""
        return self._add(Fault(call, 1))

    def hang_next(self, call):
        """Does what was asked, then holds back the answer until released."""
        return self._add(Fault(call, 1, hangs=True))

    def _add(self, fault):
        self._faults.append(fault)
        return fault

    def _env(self, **settings):
        settings |= {"API_URL": self.api_url, "WEBHOOK_SECRET": self.webhook_secret}
        return {f"BENCHFLEET_GITHUB_{name}": value for name, value in settings.items()}

    # Serving.

    def _answer(self, request):
        is_api = request.path.startswith("/api/v3/")
        with self.lock:
            if is_api:
                request.path = self._by_name(request.path.removeprefix("/api/v3"))
                self.requests.append(request)
            fault = next((each for each in self._faults if each.takes(request)), None)
        try:
            serve = self._serve_api if is_api else self._serve_site
            response = fault.response if fault and fault.response else serve(request)
        except RefusalError as refusal:
            response = refusal.response
        except Exception:
            self.violations.append(f"{request.method} {request.path}: {traceback.format_exc()}")
            response = Response(500)
        request.status = response.status
        return fault.spoil(response) if fault else response

    def _by_name(self, path):
        names = {str(each.id): f"/repos/{each.full_name}" for each in self.repositories}
        return re.sub(r"^/repositories/(\d+)", lambda match: names.get(match[1], match[0]), path)

    def _serve_api(self, request):
        with self.lock:
            try:
                response = rest.answer(self, request)
            except RefusalError as refusal:
                response = refusal.response
        if request.method == "GET" and response.status == 200:
            # Of the body alone, as on GitHub: a page's ETag says nothing of the pages behind it.
            etag = f'W/"{hashlib.sha256(json.dumps(response.content).encode()).hexdigest()}"'
            response.headers["ETag"] = etag
            if request.headers.get("If-None-Match") == etag:
                response = Response(304, headers={"ETag": etag})
        if self._description:
            self.violations.extend(self._description.check(request, response))
        return response

    def _serve_site(self, request):
        if match := _GIT_PATH.fullmatch(request.path):
            return self._serve_git(request, *match.groups())
        if request.method == "POST" and (match := _NEW_APP_PATH.fullmatch(request.path)):
            return self._create_app(request, match[1])
        return Response(404)

    def _serve_git(self, request, name, path):
        repository, token = self.find_repository(name), None
        challenge = Response(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        if header := request.headers.get("Authorization"):
            user, _, secret = base64.b64decode(header.split()[-1]).decode().partition(":")
            with contextlib.suppress(RefusalError):
                token = self.accounts.token(secret)
            if token is None or user != "x-access-token":
                return challenge
        if repository is None or repository.private:
            if token is None:
                return challenge
            if not (repository and token.reaches(repository) and "contents" in token.permissions):
                return Response(404, b"Repository not found.", {"Content-Type": "text/plain"})
        if "git-receive-pack" in (path[1:], request.query.get("service")):
            if token is None:
                return challenge
            if not (token.reaches(repository) and token.permissions.get("contents") == "write"):
                return Response(403)
        elif request.method == "GET":
            self.fetches.append(Fetch(repository.full_name, token))
        return repository.git.serve(request, path)

    def _create_app(self, request, organisation):
        """As if the person pressed "Create GitHub App" at once."""
        manifest = json.loads(parse_qs(request.body.decode())["manifest"][0])
        if not manifest.get("url") or not manifest["hook_attributes"].get("url"):
            raise RefusalError(422, '"url" wasn\'t supplied.')
        code = secrets.token_hex(20)
        self.manifests.append((organisation, manifest))
        self.unconverted_manifests[code] = manifest
        query = urlencode({"code": code} | request.query)
        return Response(302, headers={"Location": f"{manifest['redirect_url']}?{query}"})


def _post(url, headers, body):
    parts = urlsplit(url)
    with contextlib.closing(http.client.HTTPConnection(parts.netloc, timeout=30)) as connection:
        try:
            connection.request("POST", parts.path, body, headers)
            return connection.getresponse().status
        except (OSError, http.client.HTTPException):
            return 0
