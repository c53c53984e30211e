"""The driver of a real Gitea. drivers.py says what a driver is."""

import contextlib
import json
import math
import secrets

from benchfleet_coordinator.forges.gitea.forge import GiteaForge
from benchfleet_coordinator.settings import GiteaSettings
from tests.coordinator.forges.drivers import MAINTAINER, NAME, OUTSIDER, ShownStatus, WebhookRequest
from tests.support.gitea.proxy import Proxy
from tests.support.gitea.server import ADMIN
from tests.support.github.wire import Response, Server
from tests.support.waiting import until

BOT = "bench.bot"
_OWNER, _SHORT_NAME = NAME.split("/")


class GiteaDriver(contextlib.ExitStack):
    """A real Gitea with the private repository `NAME`, whose `main` is that of `repo`."""

    def __init__(self, gitea, repo):
        super().__init__()
        self.gitea, self._repo, self._name = gitea, repo, NAME
        self._heads = {}
        self._webhooks = []
        self._proxy = self.enter_context(Proxy(gitea.url))
        recorder = Server(self._record)
        self.callback(recorder.close)
        if not gitea.call(ADMIN, "GET", "/orgs"):
            gitea.call(ADMIN, "POST", "/orgs", {"username": _OWNER})
        fields = {"name": _SHORT_NAME, "private": True, "default_branch": "main"}
        gitea.call(ADMIN, "POST", f"/orgs/{_OWNER}/repos", fields)
        self.callback(self._call, "DELETE", "", by=ADMIN)
        self._members = set()
        self.set_permission(BOT, "admin")
        self.set_permission(MAINTAINER, "write")
        self.clone_url = f"{self._proxy.url}/{NAME}.git"
        self.login = BOT
        settings = GiteaSettings(
            url=self._proxy.url,
            token=gitea.token(BOT, "read:user", "write:issue", "write:repository"),
            fetch_token=gitea.token(BOT, "read:repository"),
            webhook_secret=secrets.token_hex(8),
            poll_seconds=None,
        )
        self.forge = GiteaForge(settings)
        self.env = {f"BENCHFLEET_GITEA_{k.upper()}": v for k, v in vars(settings).items() if v}
        self.add_webhook(recorder.url)
        self.push("refs/heads/main", repo.git("rev-parse", "main"))

    def add_webhook(self, url, content_type="json"):
        secret = self.env["BENCHFLEET_GITEA_WEBHOOK_SECRET"]
        config = {"url": url, "content_type": content_type, "secret": secret}
        events = ["push", "delete", "issues", "issue_comment", "pull_request"]
        hook = {"type": "gitea", "active": True, "events": events, "config": config}
        self._call("POST", "/hooks", hook, by=ADMIN)

    def set_permission(self, login, permission):
        self.gitea.add_user(login)
        self._call("PUT", f"/collaborators/{login}", {"permission": permission}, by=ADMIN)
        self._members.add(login)

    # What people do. Each returns the webhook that it causes.

    def open_pull_request(self, sha, *, fork=False, draft=False, labels=()):
        number = len(self._heads) + 1
        author, branch = OUTSIDER if fork else MAINTAINER, f"change-{number}"
        source = self._fork() if fork else self._name
        self._heads[number] = (self.gitea.git_url(author, source), f"refs/heads/{branch}")
        self._git_push(*self._heads[number], sha)
        # Gitea learns of a branch a moment after its push.
        until(lambda: branch in str(self.gitea.call(author, "GET", f"/repos/{source}/branches")))
        made = [self._call("POST", "/labels", {"name": e, "color": "#000000"}) for e in labels]
        fields = {
            "head": f"{OUTSIDER}:{branch}" if fork else branch,
            "base": "main",
            "title": "WIP: A change" if draft else "A change",
            "labels": [each["id"] for each in made],
        }
        return self._causing("pull_request.opened", self._call, "POST", "/pulls", fields, by=author)

    def open_pull_request_with_no_branch(self, sha):
        """As anybody who can read may, by AGit."""
        self.add_reader(OUTSIDER)
        url = self.gitea.git_url(OUTSIDER, self._name)
        return self._causing("pull_request.opened", self._git_push, url, "refs/for/main/a", sha)

    def push_to_pull_request(self, number, sha):
        return self._causing("pull_request.synchronized", self._git_push, *self._heads[number], sha)

    def close_pull_request(self, number):
        return self._change_pull("closed", number, {"state": "closed"})

    def reopen_pull_request(self, number):
        return self._change_pull("reopened", number, {"state": "open"})

    def mark_ready(self, number):
        return self._change_pull("edited", number, {"title": "A change"})

    def merge_pull_request(self, number):
        """Squashes it, and returns the webhooks of its end and of the push."""
        until(lambda: self._call("GET", f"/pulls/{number}")["mergeable"])
        seen = len(self._webhooks)
        self._call("POST", f"/pulls/{number}/merge", {"Do": "squash"})
        return [self._next(kind, seen) for kind in ("pull_request.closed", "push refs/heads/main")]

    def comment(self, number, body, *, author=MAINTAINER):
        if author not in self._members:
            self.add_reader(author)
        call = "POST", f"/issues/{number}/comments", {"body": body}
        return self._causing(f"issue_comment.created {author}", self._call, *call, by=author)

    def edit_comment(self, comment_id, body):
        call = "PATCH", f"/issues/comments/{comment_id}", {"body": body}
        return self._causing("issue_comment.edited", self._call, *call)

    def delete_comment(self, comment_id):
        call = "DELETE", f"/issues/comments/{comment_id}"
        return self._causing("issue_comment.deleted", self._call, *call)

    def push(self, ref, sha):
        url = self.gitea.git_url(MAINTAINER, self._name)
        return self._causing(f"push {ref}" if sha else "delete", self._git_push, url, ref, sha)

    def unused_webhook(self):
        return self._causing("issues.opened", self._call, "POST", "/issues", {"title": "An issue"})

    def add_reader(self, login):
        self.set_permission(login, "read")

    def rename_repository(self, name):
        self._call("PATCH", "", {"name": name.partition("/")[2]}, by=ADMIN)
        self._name = name

    def transfer_repository(self):
        self.gitea.add_user(OUTSIDER)
        self._call("POST", "/transfer", {"new_owner": OUTSIDER}, by=ADMIN)
        self._name = f"{OUTSIDER}/{_SHORT_NAME}"

    def reuse_name(self, sha):
        fields = {"name": _SHORT_NAME, "default_branch": "main"}
        self.gitea.call(ADMIN, "POST", f"/orgs/{_OWNER}/repos", fields)
        self.callback(self.gitea.call, ADMIN, "DELETE", f"/repos/{NAME}")
        self._git_push(self.gitea.git_url(ADMIN, NAME), "refs/heads/main", sha)

    # What people see.

    def comments(self, number):
        return [each["body"] for each in self._call("GET", f"/issues/{number}/comments")]

    def commit_comments(self, sha):
        issues = self._call("GET", "/issues?type=issues&state=all")
        about_it = [each for each in issues if sha[:10] in each["title"]]
        return [text for e in about_it for text in (e["body"], *self.comments(e["number"]))]

    def reaction_count(self, comment_id):
        return len(self._call("GET", f"/issues/comments/{comment_id}/reactions") or [])

    def statuses(self, sha):
        outcomes = {"pending": "pending", "success": "passed"}
        return {
            each["context"]: ShownStatus(
                outcomes.get(each["status"], "failed"),
                each["description"],
                each["target_url"] or None,
            )
            for each in self._call("GET", f"/commits/{sha}/status?limit=50")["statuses"] or []
        }

    def status_count(self, sha):
        return len(self.statuses(sha))

    def commit_count(self, branch):
        if not self._repo.git("ls-remote", self.gitea.git_url(MAINTAINER, self._name), branch):
            return 0
        return len(self._call("GET", f"/commits?sha={branch}&stat=false&files=false"))

    # Faults.

    def outage(self):
        return self._proxy.add("", math.inf, Response(503, b"<h1>Down</h1>"))

    def lose_next_answer(self):
        self._proxy.add("(POST|PATCH) /api/", 1)

    def hold_answer_to_next_comment(self):
        return self._proxy.add(r"POST .*/issues/\d+/comments", 1, hangs=True)

    def _call(self, method, path, body=None, by=MAINTAINER):
        return self.gitea.call(by, method, f"/repos/{self._name}{path}", body)

    def _git_push(self, url, ref, sha):
        self._repo.git("push", "--quiet", "--force", url, f"{sha or ''}:{ref}")

    def _fork(self):
        name = f"{OUTSIDER}/{_SHORT_NAME}"
        if not self._call("GET", "/forks", by=ADMIN):
            self.add_reader(OUTSIDER)
            self._call("POST", "/forks", {}, by=OUTSIDER)
            self.callback(self.gitea.call, OUTSIDER, "DELETE", f"/repos/{name}")
        return name

    def _change_pull(self, action, number, fields):
        return self._causing(
            f"pull_request.{action}", self._call, "PATCH", f"/pulls/{number}", fields
        )

    def _causing(self, kind, act, *arguments, **options):
        seen = len(self._webhooks)
        act(*arguments, **options)
        return self._next(kind, seen)

    def _next(self, kind, seen):
        def arrived():
            return next((e for kinds, e in self._webhooks[seen:] if kind in kinds), None)

        return until(arrived, f"Gitea to send the webhook {kind}")

    def _record(self, request):
        headers = {name.lower(): value for name, value in request.headers.items()}
        event, payload = headers["x-gitea-event"], json.loads(request.body)
        action = f"{event}.{payload.get('action')}"
        kinds = (
            event,
            action,
            f"{event} {payload.get('ref')}",
            f"{action} {payload['sender']['login']}",
        )
        self._webhooks.append((kinds, WebhookRequest(headers, request.body)))
        return Response(200)
