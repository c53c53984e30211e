"""A repository on the fake: what people do in it, and what a test can see of it.

Each thing that a person does returns its webhook event, to deliver now, late, twice or never.
"""

from functools import wraps

from tests.support.github.accounts import INSTALLATION_ID
from tests.support.github.records import Comment, Event, Pull, timestamp, user_json

NO_COMMIT = "0" * 40
MAINTAINER = "maintainer"
"""Has write permission from the start, and does whatever nobody else is named for."""
OUTSIDER = "outsider"


def _locked(method):
    @wraps(method)
    def call(self, *arguments, **options):
        with self._github.lock:
            return method(self, *arguments, **options)

    return call


class FakeRepository:
    def __init__(self, github, full_name, git, private):
        self._github = github
        self.id = github.new_id()
        self.full_name = full_name
        self.former_names = []
        self.git = git
        self.private = private
        self.default_branch = "main"
        self.app_installed = True
        self.installation_id = INSTALLATION_ID
        self.permissions = {MAINTAINER: "write"}
        self.pulls = {}
        self._merge_commits = {}
        self.comments_by_id = {}
        self.checks_by_id = {}
        self.status_log = []

    @property
    def clone_url(self):
        return f"{self._github.web_url}/{self.full_name}.git"

    # What a test can see. Each list is oldest first.

    @_locked
    def comments(self, number, by=None):
        found = [each for each in self.comments_by_id.values() if each.on == number]
        return [each for each in found if by in (None, each.login)]

    def commit_comments(self, sha):
        return self.comments(sha)

    def reactions(self, comment_id):
        return list(self.comments_by_id[comment_id].reactions)

    @_locked
    def check_runs(self, sha=None):
        return [each for each in self.checks_by_id.values() if sha in (None, each.head_sha)]

    @_locked
    def statuses(self, sha=None):
        return [each for each in self.status_log if sha in (None, each.sha)]

    # What people do.

    def set_permission(self, login, level):
        """admin, maintain, write, triage, read or none."""
        self.permissions[login] = level

    @_locked
    def rename(self, full_name):
        self.former_names.append(self.full_name)
        self.full_name = full_name

    @_locked
    def open_pull(
        self,
        sha,
        *,
        branch="change",
        base="main",
        fork=False,
        author=None,
        title="A change",
        draft=False,
        labels=(),
    ):
        """Pull requests are numbered from 1. A fork's commit is on none of our branches."""
        author = author or (OUTSIDER if fork else MAINTAINER)
        number = len(self.pulls) + 1
        base_sha = self.git.commit(f"refs/heads/{base}")
        assert base_sha, f"{self.full_name} has no branch {base}; push it first"
        head = self._fork_json(author) if fork else None
        pull = Pull(number, author, title, branch, sha, base, base_sha, head, draft, list(labels))
        self._move_head(pull, sha)
        self.pulls[number] = pull
        return self._pull_event("opened", pull, author)

    @_locked
    def push_to_pull(self, number, sha):
        pull = self.pulls[number]
        before = pull.sha
        self._move_head(pull, sha)
        return self._pull_event("synchronize", pull, pull.author, before=before, after=sha)

    @_locked
    def close_pull(self, number, *, by=MAINTAINER, merged_as=None):
        self.pulls[number].state = "closed"
        self._merge_commits[number] = merged_as
        return self._pull_event("closed", self.pulls[number], by)

    @_locked
    def reopen_pull(self, number, *, by=MAINTAINER):
        self.pulls[number].state = "open"
        return self._pull_event("reopened", self.pulls[number], by)

    @_locked
    def mark_ready(self, number, *, by=MAINTAINER):
        self.pulls[number].draft = False
        return self._pull_event("ready_for_review", self.pulls[number], by)

    @_locked
    def label(self, number, name, *, by=MAINTAINER):
        self.pulls[number].labels.append(name)
        return self._pull_event("labeled", self.pulls[number], by, label={"name": name})

    @_locked
    def unlabel(self, number, name, *, by=MAINTAINER):
        self.pulls[number].labels.remove(name)
        return self._pull_event("unlabeled", self.pulls[number], by, label={"name": name})

    @_locked
    def comment_on(self, number, login, body, *, at=None):
        """A number that is no pull request's is an issue's. GitHub shows `at` in whole seconds."""
        return self._comment_event("created", self.add_comment(number, login, body, at), login)

    @_locked
    def edit_comment(self, comment_id, body):
        comment = self.comments_by_id[comment_id]
        comment.history.append(body)
        comment.updated_at = self._github.now()
        return self._comment_event("edited", comment, comment.login)

    @_locked
    def delete_comment(self, comment_id, *, by=MAINTAINER):
        return self._comment_event("deleted", self.comments_by_id.pop(comment_id), by)

    @_locked
    def push(self, branch, sha, *, by=MAINTAINER):
        """Moves a branch, or a full ref such as a tag's. None deletes it."""
        ref = branch if branch.startswith("refs/") else f"refs/heads/{branch}"
        before = self.git.commit(ref) or NO_COMMIT
        self.git.set_ref(ref, sha)
        after = sha or NO_COMMIT
        return self._event("push", by, ref=ref, before=before, after=after, deleted=not sha)

    @_locked
    def merge_group(self, sha, *, base="main", number=1, action="checks_requested"):
        base_sha = self.git.commit(f"refs/heads/{base}")
        ref = f"refs/heads/gh-readonly-queue/{base}/pr-{number}-{base_sha}"
        self.git.set_ref(ref, None if action == "destroyed" else sha)
        group = {"head_sha": sha, "head_ref": ref, "base_sha": base_sha}
        group["base_ref"] = f"refs/heads/{base}"
        return self._event("merge_group", MAINTAINER, action=action, merge_group=group)

    def workflow_run(
        self,
        name,
        title,
        *,
        branch="main",
        sha=None,
        conclusion="success",
        event="push",
        fork=False,
    ):
        run = {
            "id": self._github.new_id(),
            "name": name,
            "display_title": title,
            "conclusion": conclusion,
            "event": event,
            "head_branch": branch,
            "head_sha": sha or self.git.commit(f"refs/heads/{branch}"),
            "head_repository": self._fork_json(OUTSIDER) if fork else self.json(),
        }
        fields = {"action": "completed", "workflow_run": run, "workflow": {"name": name}}
        return self._event("workflow_run", MAINTAINER, **fields)

    def rerun_check(self, check, *, by=MAINTAINER):
        return self._event("check_run", by, action="rerequested", check_run=check.json())

    def press_button(self, check, identifier, *, by=MAINTAINER):
        fields = {"check_run": check.json(), "requested_action": {"identifier": identifier}}
        return self._event("check_run", by, action="requested_action", **fields)

    def rerun_all_checks(self, sha, *, by=MAINTAINER):
        return self._event("check_suite", by, action="rerequested", check_suite={"head_sha": sha})

    # What the API shares with the events.

    def add_comment(self, on, login, body, at=None):
        at = at or self._github.now()
        comment = Comment(self._github.new_id(), on, login, [body], at, at)
        self.comments_by_id[comment.id] = comment
        if on in self.pulls:
            self._touch(self.pulls[on])
        return comment

    def json(self):
        return self._repository_json(self.id, self.full_name)

    def pull_json(self, pull):
        return {
            "number": pull.number,
            "state": pull.state,
            "draft": pull.draft,
            "merge_commit_sha": self._merge_commits.get(pull.number),
            "title": pull.title,
            "user": user_json(pull.author),
            "updated_at": timestamp(pull.updated_at),
            "labels": [{"name": name} for name in pull.labels],
            "head": {"ref": pull.branch, "sha": pull.sha, "repo": pull.fork or self.json()},
            # As on GitHub, this SHA lags behind its branch.
            "base": {"ref": pull.base, "sha": pull.base_sha, "repo": self.json()},
        }

    def _repository_json(self, repository_id, full_name):
        owner, name = full_name.split("/")
        return {
            "id": repository_id,
            "name": name,
            "full_name": full_name,
            "owner": user_json(owner),
            "private": self.private,
            "default_branch": self.default_branch,
            "html_url": f"{self._github.web_url}/{full_name}",
            "clone_url": f"{self._github.web_url}/{full_name}.git",
        }

    def _fork_json(self, owner):
        name = self.full_name.partition("/")[2]
        return self._repository_json(self._github.new_id(), f"{owner}/{name}")

    def _move_head(self, pull, sha):
        self.git.set_ref(f"refs/pull/{pull.number}/head", sha)
        if not pull.fork:
            self.git.set_ref(f"refs/heads/{pull.branch}", sha)
        pull.sha = sha

    def _touch(self, pull):
        # Always later than before, although tests act many times a second.
        pull.updated_at = max(int(self._github.now()), pull.updated_at + 1)

    def _pull_event(self, action, pull, sender, **fields):
        self._touch(pull)
        fields |= {"action": action, "number": pull.number, "pull_request": self.pull_json(pull)}
        return self._event("pull_request", sender, **fields)

    def _comment_event(self, action, comment, sender):
        issue = {"number": comment.on}
        if comment.on in self.pulls:
            issue["pull_request"] = {"html_url": f"{self.json()['html_url']}/pull/{comment.on}"}
        fields = {"action": action, "issue": issue, "comment": comment.json()}
        return self._event("issue_comment", sender, **fields)

    def _event(self, name, sender, **fields):
        return Event(name, fields | {"repository": self.json(), "sender": user_json(sender)})
