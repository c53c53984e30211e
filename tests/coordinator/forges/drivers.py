"""For each forge, a driver: it does on the forge what people do, and reads back what they would see.

To hold a new forge to the contract, write a class with the same members as `GitHubDriver`, and add
it to the fixture `driver`. The tests of the outbox's senders use the drivers too.
"""

import contextlib
from functools import partial
from typing import NamedTuple

from benchfleet_coordinator.forges.github.forge import GitHubForge
from benchfleet_coordinator.settings import GitHubSettings
from tests.support.github import FakeGitHub
from tests.support.github.records import Event
from tests.support.waiting import run_command

NAME = "acme/parser"
MAINTAINER = "maintainer"
"""May push to the repository, and does whatever no other user is named for."""
OUTSIDER = "outsider"
"""Owns the fork."""


class WebhookRequest(NamedTuple):
    """A signed webhook, as the coordinator would receive it."""

    headers: dict
    """With names in lower case."""
    body: bytes


class ShownStatus(NamedTuple):
    """What a commit's page shows under one name."""

    outcome: str
    """What a rule that requires the status makes of it: pending, passed or failed."""
    title: str
    url: str | None


class GitHubDriver(contextlib.ExitStack):
    """A fake GitHub with the private repository `NAME`, whose `main` is that of `repo`."""

    def __init__(self, folder, repo, *, app):
        super().__init__()
        self.github = self.enter_context(FakeGitHub())
        self.github.allow_pushes()
        self._add_repository = partial(self.github.add_repository, source=repo.path)
        self.remote = self._add_repository(NAME, folder / "remote.git", private=True)
        self.remote.push("main", repo.git("rev-parse", "main"))
        key_file = folder / "github-app.pem"
        key_file.write_text(self.github.private_key)
        self.clone_url = self.remote.clone_url
        self.login = self.github.app_login if app else self.github.token_login
        fetching = {"BENCHFLEET_GITHUB_FETCH_TOKEN": self.github.fetch_token}
        self.env = self.github.app_env(folder) if app else self.github.token_env() | fetching
        """A coordinator's settings for this forge."""
        self.forge = GitHubForge(
            GitHubSettings(
                api_url=self.github.api_url,
                token=None if app else self.github.token,
                fetch_token=None if app else self.github.fetch_token,
                app_id=self.github.app_id if app else None,
                app_key=key_file if app else None,
                webhook_secret=self.github.webhook_secret,
                poll_seconds=None,
            )
        )

    # What people do. Each returns the webhook that it causes.

    def open_pull_request(self, sha, *, fork=False, draft=False, labels=()):
        """Pull requests are numbered from 1, and go into `main`."""
        return self.sign(self.remote.open_pull(sha, fork=fork, draft=draft, labels=labels))

    def push_to_pull_request(self, number, sha):
        return self.sign(self.remote.push_to_pull(number, sha))

    def close_pull_request(self, number):
        return self.sign(self.remote.close_pull(number))

    def reopen_pull_request(self, number):
        return self.sign(self.remote.reopen_pull(number))

    def mark_ready(self, number):
        return self.sign(self.remote.mark_ready(number))

    def comment(self, number, body, *, author=MAINTAINER):
        return self.sign(self.remote.comment_on(number, author, body))

    def edit_comment(self, comment_id, body):
        return self.sign(self.remote.edit_comment(comment_id, body))

    def delete_comment(self, comment_id):
        return self.sign(self.remote.delete_comment(comment_id))

    def push(self, ref, sha):
        """Moves a full ref, such as refs/heads/main. A `sha` of None deletes it."""
        return self.sign(self.remote.push(ref, sha))

    def unused_webhook(self):
        """A webhook of a kind that benchfleet has no use for."""
        return self.sign(Event("star", {"action": "created", "repository": self.remote.json()}))

    def add_reader(self, login):
        self.remote.set_permission(login, "read")

    def rename_repository(self, name):
        self.remote.rename(name)

    def transfer_repository(self):
        """Gives it to `OUTSIDER`, in a way that lets benchfleet still read it."""
        self.remote.rename(NAME.replace("acme", OUTSIDER))

    def reuse_name(self, sha):
        """After a rename, makes a public repository called `NAME`, whose `main` is this commit."""
        self._add_repository(NAME, self.remote.git.path.with_name("other.git")).push("main", sha)

    # What people see.

    def comments(self, number):
        """The text of each comment on a pull request, oldest first."""
        return [each.body for each in self.remote.comments(number)]

    def commit_comments(self, sha):
        return [each.body for each in self.remote.commit_comments(sha)]

    def reaction_count(self, comment_id):
        return len(self.remote.reactions(comment_id))

    def statuses(self, sha):
        """The `ShownStatus` of each name."""
        shown = {}
        for status in self.remote.statuses(sha):
            outcome = {"pending": "pending", "success": "passed"}.get(status.state, "failed")
            shown[status.context] = ShownStatus(outcome, status.description, status.target_url)
        for check in self.remote.check_runs(sha):
            outcome = _CHECK_OUTCOMES.get(check.conclusion, "failed")
            shown[check.name] = ShownStatus(outcome, check.title, check.details_url)
        return shown

    def status_count(self, sha):
        """How many statuses the commit lists. A commit status replaces the last of its name."""
        names = {each.context for each in self.remote.statuses(sha)}
        return len(names) + len(self.remote.check_runs(sha))

    def commit_count(self, branch):
        """How many commits a branch has; 0 if there is no such branch."""
        if not (tip := self.remote.git.commit(f"refs/heads/{branch}")):
            return 0
        return int(run_command("git", "rev-list", "--count", tip, cwd=self.remote.git.path))

    # Faults.

    def outage(self):
        """A context manager, within which neither the API nor git answers."""
        return self.github.down(git=True)

    def lose_next_answer(self):
        """The next write takes effect, but its answer never arrives."""
        self.github.drop_next("(POST|PATCH) /repos/")

    def hold_answer_to_next_comment(self):
        """Returns a `Fault`: the next comment is created, but its answer waits until released."""
        return self.github.hang_next(r"POST .*/issues/\d+/comments")

    def sign(self, event):
        headers, body = self.github.signed(event)
        return WebhookRequest({name.lower(): value for name, value in headers.items()}, body)


_CHECK_OUTCOMES = {
    None: "pending",
    "action_required": "pending",
    "success": "passed",
    "neutral": "passed",
}
