"""A real coordinator and a real git remote, joined to a fake GitHub."""

import contextlib
import time
import uuid

from benchfleet_shared.v1 import control_pb2 as pb
from tests.support.github import FakeGitHub
from tests.support.programs import Fleet, until
from tests.support.repos import Repo

NAME = "acme/parser"


class Bridged(contextlib.ExitStack):
    """A coordinator, a fake GitHub that holds the repository `NAME`, and a clone of that."""

    def __init__(
        self,
        folder,
        *options,
        app=False,
        private=False,
        webhooks=True,
        agents_fetch=False,
        validate=True,
    ):
        super().__init__()
        self.github = self.enter_context(FakeGitHub(validate=validate))
        self.repo = Repo(folder / "clone")
        self.remote = self.github.add_repository(
            NAME, folder / "remote.git", private, source=self.repo.path
        )
        self.login = self.github.app_login if app else self.github.token_login
        env = self.github.app_env(folder) if app else self.github.token_env()
        if agents_fetch:
            env["BENCHFLEET_GITHUB_FETCH_TOKEN"] = self.github.fetch_token
        if not webhooks:
            del env["BENCHFLEET_GITHUB_WEBHOOK_SECRET"]
        self.fleet = self.enter_context(
            Fleet(folder, "--http-listen=127.0.0.1:0", *options, env=env)
        )
        self.github.webhook_url = f"http://{self.fleet.listeners['http']}/webhooks/github"

    def prepare(self, *arguments, **suite):
        """Push `main`, register the repository, and return the commit of a slower change."""
        self.repo.with_change(*arguments, **suite)
        self.remote.push("main", self.repo.git("rev-parse", "main"))
        self.fleet.client.add_repository(NAME, self.remote.clone_url)
        return self.repo.git("rev-parse", "change")

    def deliveries(self):
        return self.fleet.client.deliveries(limit=1000)

    def outbox(self):
        return self.fleet.client.outbox()

    def send(self, event):
        """Delivers an event, waits until it has been handled, and returns its outcome."""
        guid = str(uuid.uuid4())
        assert self.github.deliver(event, guid) == 202
        self.until_logged(f"event=delivery_done id={guid}")
        [outcome] = [each.outcome for each in self.deliveries() if each.id == guid]
        return outcome

    def until_logged(self, text):
        """Waits for any daemon to log this. Asking the coordinator instead would keep it busy."""
        folder = self.fleet.folder
        until(
            lambda: any(text in log.read_text() for log in folder.glob("*.log")),
            f"{text!r} to be logged",
        )

    def cancel_newest_run(self):
        """Ends a queued run, for a test that needs a finished one but no measurements."""
        self.fleet.client.cancel(self.runs()[-1].id)

    def say(self, body, login="maintainer", number=1, seconds_later=2):
        """GitHub's times are whole seconds, so by default the comment is clearly after all else."""
        event = self.remote.comment_on(number, login, body, at=time.time() + seconds_later)
        self.last_comment_id = event.payload["comment"]["id"]
        return self.send(event)

    def runs(self):
        """Oldest first."""
        return list(reversed(self.fleet.client.runs(limit=100)))

    def states(self):
        return [pb.State.Name(run.state).removeprefix("STATE_").lower() for run in self.runs()]

    def settle(self):
        until(lambda: not self.outbox())

    def ours(self, number=1):
        return self.remote.comments(number, by=self.login)

    def report(self, words="", number=1):
        """The one report, once it says `words` and nothing more is on its way."""

        def reports():
            return [c for c in self.ours(number) if c.body.endswith("<!-- benchfleet:report -->")]

        until(lambda: any(words in each.body for each in reports()))
        self.settle()
        [report] = reports()
        return report

    def reply(self):
        self.settle()
        [reply] = [c.body for c in self.ours() if f"/{self.last_comment_id} -->" in c.body]
        return reply
