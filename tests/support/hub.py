"""A Hugging Face Hub on loopback, which refuses what the real one would."""

import base64
import contextlib
import fnmatch
import hashlib
import json
import re
import secrets
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import yaml

from benchfleet_coordinator.publishing.readme import END, START

_ID = r"(?P<id>[\w.-]+/[\w.-]+)"
_API = rf"/api/(?P<type>model|dataset|kernel)s/{_ID}"
_WEB = rf"/(?:(?P<type>dataset|kernel)s/)?{_ID}"
_ROUTES = {
    "info": rf"GET {_API}/revision/(?P<revision>[^/]+)",
    "resolve": rf"GET {_WEB}/resolve/(?P<revision>[^/]+)/(?P<path>.+)",
    "validate": r"POST /api/validate-yaml",
    "preupload": rf"POST {_API}/preupload/main",
    "batch": rf"POST {_WEB}\.git/info/lfs/objects/batch",
    "store": r"PUT /storage/(?P<oid>[0-9a-f]{64})",
    "commit": rf"POST {_API}/commit/main",
}


@dataclass(frozen=True)
class Commit:
    oid: str
    message: str
    files: dict[str, bytes]
    """The whole repository as of this commit."""
    written: list[str]


@dataclass
class Repository:
    id: str
    type: str
    commits: list[Commit] = field(default_factory=list)
    """Oldest first, beginning with the one that created the repository."""
    writable: bool = True

    @property
    def files(self):
        return self.commits[-1].files if self.commits else {}

    def commit(self, files, message="Somebody else's change"):
        """Moves the head. Contents are bytes or text; None deletes a file."""
        files = {path: c.encode() if isinstance(c, str) else c for path, c in files.items()}
        tree = {path: c for path, c in (self.files | files).items() if c is not None}
        self.commits.append(Commit(secrets.token_hex(20), message, tree, [*files]))
        return self.commits[-1].oid

    def at(self, revision):
        for commit in reversed(self.commits):
            if revision in ("main", commit.oid):
                return commit
        raise RefusalError(404, "Invalid rev id", "RevisionNotFound")


class RefusalError(Exception):
    def __init__(self, status, message, code=""):
        self.status, self.message, self.code = status, message, code


class FakeHub:
    def __init__(self):
        self.token = f"hf_{secrets.token_hex(17)}"
        self.down = False
        """While true, every request gets a 503."""
        self.requests = []
        """The name of each request's route, and its headers."""
        self._repositories = {}
        self._large_files = {}
        self._actions = {route: [] for route in _ROUTES}
        self._unknown = []
        self._not_shown = []
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert not self._unknown, f"the fake Hub does not serve {self._unknown}"
        assert not self._not_shown, f"the Hub would not show {self._not_shown} in a card"

    def add_repository(self, repo_id, repo_type="model", files=None):
        repository = self._repositories[repo_type, repo_id] = Repository(repo_id, repo_type)
        repository.commit(files or {}, "initial commit")
        return repository

    def before(self, route, action):
        """Calls `action` ahead of one request of that route; it may raise RefusalError."""
        self._actions[route].append(action)

    def answer(self, request, headers, body):
        for route, pattern in _ROUTES.items():
            if match := re.fullmatch(pattern, request):
                self.requests.append((route, headers))
                if self._actions[route]:
                    self._actions[route].pop(0)()
                with self._lock:
                    return self._serve(route, match.groupdict(), headers, body)
        self._unknown.append(request)
        raise RefusalError(404, "No such route")

    def _serve(self, route, parts, headers, body):
        if self.down:
            raise RefusalError(503, "Service Unavailable")
        # Storage is another host, with signed URLs, and must not be sent the token.
        if headers["Authorization"] != (None if route == "store" else f"Bearer {self.token}"):
            raise RefusalError(401, "Invalid credentials in Authorization header")
        if "id" in parts:
            repository = self._repositories.get((parts.pop("type") or "model", parts.pop("id")))
            if not repository:
                raise RefusalError(404, "Repository not found", "RepoNotFound")
            if route in ("preupload", "batch", "commit") and not repository.writable:
                raise RefusalError(403, "You have read access but not the required permissions")
            parts["repository"] = repository
        return getattr(self, f"_{route}")(body, **parts)

    def _info(self, _, repository, revision):
        return {"id": repository.id, "sha": repository.at(revision).oid}

    def _resolve(self, _, repository, revision, path):
        content = repository.at(revision).files.get(unquote(path))
        if content is None:
            raise RefusalError(404, "Entry not found", "EntryNotFound")
        return content

    def _validate(self, body):
        if front_matter := re.match(r"(?s)---\r?\n(.*?)\n---", json.loads(body)["content"]):
            try:
                yaml.safe_load(front_matter[1])
            except yaml.YAMLError:
                raise RefusalError(400, "Invalid YAML") from None
        return {}

    def _preupload(self, body, repository):
        ignored = repository.files.get(".gitignore", b"").decode().split()
        files = [
            {
                "path": file["path"],
                "uploadMode": "lfs" if _is_binary(base64.b64decode(file["sample"])) else "regular",
                "shouldIgnore": any(fnmatch.fnmatch(file["path"], glob) for glob in ignored),
                "oid": _oid(repository.files.get(file["path"])),
            }
            for file in json.loads(body)["files"]
        ]
        return {"files": files}

    def _batch(self, body, repository):
        objects = json.loads(body)["objects"]
        for each in objects:
            if each["oid"] not in self._large_files:
                each["actions"] = {"upload": {"href": f"{self.url}/storage/{each['oid']}"}}
        return {"transfer": "basic", "objects": objects}

    def _store(self, body, oid):
        if _oid(body) != oid:
            raise RefusalError(400, "The content does not match its hash")
        self._large_files[oid] = body
        return b""

    def _commit(self, body, repository):
        header, *operations = map(json.loads, body.splitlines())
        header = header["value"]
        if not header["summary"] or "\n" in header["summary"]:
            raise RefusalError(400, "The summary must be one line")
        if header.get("parentCommit") not in (None, repository.commits[-1].oid):
            raise RefusalError(412, "A commit has happened since. Please refresh and try again.")
        files = {each["value"]["path"]: self._content(**each) for each in operations}
        if any(c is None and path not in repository.files for path, c in files.items()):
            raise RefusalError(404, "A file with this name doesn't exist", "EntryNotFound")
        oid = repository.commit(files, f"{header['summary']}\n\n{header['description']}".strip())
        if "README.md" in files:
            self._not_shown += _not_shown(repository.files)
        prefix = "" if repository.type == "model" else f"{repository.type}s/"
        return {"commitOid": oid, "commitUrl": f"{self.url}/{prefix}{repository.id}/commit/{oid}"}

    def _content(self, key, value):
        if key == "deletedFile":
            return None
        if key == "lfsFile" and value["oid"] in self._large_files:
            return self._large_files[value["oid"]]
        if key == "file" and not _is_binary(content := base64.b64decode(value["content"])):
            return content
        raise RefusalError(400, f"Cannot commit {value['path']} as {key}")


def _not_shown(files):
    """What our section of the card holds that the Hub accepts, but does not draw."""
    section = files["README.md"].decode().partition(START)[2].partition(END)[0]
    faults = re.findall(r"<picture|<source", section)
    for target in re.findall(r"(?m)^!\[.*?\]\((.*?)\)", section):
        path, _, mark = target.partition("#")
        if unquote(path) not in files or mark not in (
            "",
            "hf-light-mode-only",
            "hf-dark-mode-only",
        ):
            faults.append(target)
    return faults


def _is_binary(content):
    return b"\0" in content[:512]


def _oid(content):
    if content is None:
        return None
    if _is_binary(content):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def _handle(self):
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, headers = 200, {}
        try:
            answer = self.server.hub.answer(f"{self.command} {self.path}", self.headers, body)
        except RefusalError as refusal:
            status = refusal.status
            headers = {"X-Error-Message": refusal.message, "X-Error-Code": refusal.code}
            # An outage is answered by a proxy, not by the API.
            answer = b"<html>" if status >= 500 else {"errors": [{"message": refusal.message}]}
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(name, str(value))
        with contextlib.suppress(ConnectionError):  # Tests kill clients in mid-call.
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_HEAD = do_POST = do_PUT = _handle  # noqa: N815

    def log_message(self, *_):
        pass
