"""Translates the common payloads into the events that every forge shares."""

from benchfleet_coordinator.forges import events
from benchfleet_coordinator.forges.common import payloads
from benchfleet_coordinator.git import dependabot

_PULL_REQUEST_ACTIONS = (
    "opened",
    "reopened",
    "synchronize",
    "ready_for_review",
    "labeled",
    "edited",
    "closed",
    # Gitea's names.
    "synchronized",
    "label_updated",
)


def to_repository(payload: payloads.RepositoryPayload) -> events.HostedRepository:
    return events.HostedRepository(payload.id, payload.full_name, payload.default_branch)


def to_pull_request(payload: payloads.PullRequestPayload) -> events.PullRequest:
    return events.PullRequest(
        number=payload.number,
        is_open=payload.state == "open",
        head_sha=payload.head.sha,
        base_branch=payload.base.ref,
        is_fork=payload.is_fork,
        updated_at=payload.updated_at,
        is_draft=payload.draft,
        labels=payload.labels,
        author=payload.user.login,
        dependabot_branch=payload.head.ref if payload.user.login == dependabot.LOGIN else None,
        merge_commit=None if payload.state == "open" else payload.merge_commit_sha or None,
    )


def to_comment(payload: payloads.CommentPayload) -> events.Comment:
    return events.Comment(
        id=payload.id,
        body=payload.body,
        author=payload.user.login,
        by_bot=payload.user.is_bot,
        created_at=payload.created_at,
        updated_at=payload.updated_at,
    )


def origin(payload: payloads.EventBase) -> tuple[events.HostedRepository, str]:
    """The repository and the sender, with which every event starts."""
    return to_repository(payload.repository), payload.sender.login


def from_pull_request(payload: payloads.PullRequestEvent) -> events.ForgeEvent:
    if payload.action not in _PULL_REQUEST_ACTIONS:
        return events.OtherEvent(*origin(payload), f"the action {payload.action} starts nothing")
    pull = payload.pull_request
    if payload.action == "closed":
        pull = pull.model_copy(update={"state": "closed"})
    return events.PullRequestChanged(
        *origin(payload), to_pull_request(pull), reopened=payload.action == "reopened"
    )


def from_comment(payload: payloads.IssueCommentEvent) -> events.ForgeEvent:
    if not payload.on_pull_request:
        return events.OtherEvent(*origin(payload), "the comment is not on a pull request")
    if payload.action == "deleted":
        return events.CommentDeleted(*origin(payload), payload.number, payload.comment.id)
    if payload.action != "created":
        return events.OtherEvent(*origin(payload), "an edit gives no command")
    return events.CommentCreated(*origin(payload), payload.number, to_comment(payload.comment))


def from_push(payload: payloads.PushEvent) -> events.ForgeEvent:
    if not payload.branch:
        return events.OtherEvent(*origin(payload), "it pushed a tag")
    if payload.deleted:
        return events.OtherEvent(*origin(payload), "it deleted a branch")
    before = payload.before if payload.before.strip("0") else None
    return events.BranchPushed(*origin(payload), payload.branch, before, payload.after)
