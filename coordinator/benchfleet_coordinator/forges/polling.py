"""Learns by asking what webhooks would tell. Each finding is stored as a delivery like any other.

Requests are conditional, so a repository in which nothing happens costs none of the rate limit.
"""

import contextlib
import hashlib
import json
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from sqlmodel import Session

from benchfleet_coordinator.forges.commands import command_lines
from benchfleet_coordinator.forges.errors import ForgeNotFoundError
from benchfleet_coordinator.forges.github import payloads
from benchfleet_coordinator.forges.github.api import RepositoryApi
from benchfleet_coordinator.store import deliveries, triggered
from benchfleet_coordinator.store.database import Database, now
from benchfleet_coordinator.store.tables.core import Repository
from benchfleet_coordinator.store.tables.forge import Pull, WebhookDelivery

Finding = tuple[str, str, dict[str, Any]]
"""A key that is the same each time it is found, the event's name, and its payload."""

# Less than deliveries are kept for, so that nothing old is found as new a second time.
_LOOK_BACK = timedelta(days=7)


async def poll(
    database: Database, api: RepositoryApi, ours: Repository, tips: dict[str, str]
) -> None:
    """`tips` holds each branch's commit as of now."""
    theirs = await api.get()
    known = await database.read(triggered.pulls, ours.id)
    # Registering a repository does not measure all its open pull requests at once.
    since = max(ours.created_at.replace(microsecond=0), now() - _LOOK_BACK)
    pulls = await api.open_pulls()
    closed = {n for n, row in known.items() if row.is_open} - {pull.number for pull in pulls}
    findings: list[Finding] = []
    for number in sorted(closed):
        try:
            pulls.append(await api.pull(number))
        except ForgeNotFoundError:
            pulls.append(_vanished(known[number]))
    for pull in pulls:
        if pull.updated_at >= since or pull.number in closed:
            findings.append(_of_pull(pull, known.get(pull.number)))
            with contextlib.suppress(ForgeNotFoundError):
                findings += _of_comments(pull, await api.comments(pull.number), since)
    findings += _of_pushes(ours.polled_tips, tips)
    about = {"repository": theirs.model_dump(mode="json")}
    found = [
        WebhookDelivery(
            id=f"poll:{theirs.id}:{key}",
            event=f"{event}.{payload['action']}" if "action" in payload else event,
            repository=theirs.full_name,
            payload=json.dumps(about | payload).encode(),
            received_at=now(),
            due_at=now(),
        )
        for key, event, payload in findings
    ]

    def store(session: Session) -> None:
        deliveries.receive(session, found)
        session.get_one(Repository, ours.id).polled_tips = tips

    await database.write(store)


def _vanished(known: Pull) -> payloads.PullRequest:
    """One that GitHub has taken down, as it does spam, is as good as closed."""
    end = payloads.Branch(ref=known.base_ref, sha=known.head_sha)
    return payloads.PullRequest(number=known.number, state="closed", head=end, base=end)


def _of_pull(pull: payloads.PullRequest, known: Pull | None) -> Finding:
    action = "synchronize" if known else "opened"
    if pull.state != "open" or (known and not known.is_open):
        action = "reopened" if pull.state == "open" else "closed"
    fields = pull.model_dump(mode="json")
    key = f"pull:{pull.number}:{_digest(fields)}"
    return key, "pull_request", {"action": action, "pull_request": fields, "sender": fields["user"]}


def _of_comments(
    pull: payloads.PullRequest, comments: list[payloads.Comment], since: datetime
) -> Iterator[Finding]:
    for comment in comments:
        # We never saw an edited comment as it was written, and an edit gives no command.
        is_new = since <= comment.created_at == comment.updated_at
        if is_new and command_lines(comment.body):
            fields = comment.model_dump(mode="json")
            issue = {"number": pull.number, "pull_request": {}}
            payload = {
                "action": "created",
                "issue": issue,
                "comment": fields,
                "sender": fields["user"],
            }
            yield f"comment:{comment.id}", "issue_comment", payload


def _of_pushes(before: dict[str, str] | None, tips: dict[str, str]) -> Iterator[Finding]:
    for branch, sha in tips.items():
        if before is not None and before.get(branch) != sha:
            old = before.get(branch, payloads.NO_COMMIT)
            yield (
                f"push:{_digest(branch, old, sha)}",
                "push",
                {"ref": f"refs/heads/{branch}", "before": old, "after": sha},
            )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
