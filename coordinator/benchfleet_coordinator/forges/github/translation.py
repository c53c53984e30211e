"""Translates GitHub's payloads into the events that every forge shares."""

from typing import assert_never

from benchfleet_coordinator.forges import events
from benchfleet_coordinator.forges.github import payloads
from benchfleet_coordinator.forges.github.statuses import APPROVE_BUTTON

_PULL_REQUEST_ACTIONS = (
    "opened",
    "reopened",
    "synchronize",
    "ready_for_review",
    "labeled",
    "edited",
    "closed",
)
# A workflow run that one of these starts takes its title from an outsider's text.
_PUBLIC_CAUSES = ("issue", "discussion", "pull_request_")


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


def to_event(payload: payloads.EventPayload) -> events.ForgeEvent:
    match payload:
        case payloads.PullRequestEvent():
            return _from_pull_request(payload)
        case payloads.IssueCommentEvent():
            return _from_comment(payload)
        case payloads.PushEvent():
            return _from_push(payload)
        case payloads.MergeGroupEvent():
            return _from_merge_group(payload)
        case payloads.WorkflowRunEvent():
            return _from_workflow_run(payload)
        case payloads.CheckRunEvent() | payloads.CheckSuiteEvent():
            return _from_check(payload)
        case _:
            assert_never(payload)


def _origin(payload: payloads.EventPayload) -> tuple[events.HostedRepository, str]:
    """The repository and the sender, with which every event starts."""
    return to_repository(payload.repository), payload.sender.login


def _from_pull_request(payload: payloads.PullRequestEvent) -> events.ForgeEvent:
    if payload.action not in _PULL_REQUEST_ACTIONS:
        return events.OtherEvent(*_origin(payload), f"the action {payload.action} starts nothing")
    pull = payload.pull_request
    if payload.action == "closed":
        pull = pull.model_copy(update={"state": "closed"})
    return events.PullRequestChanged(
        *_origin(payload), to_pull_request(pull), reopened=payload.action == "reopened"
    )


def _from_comment(payload: payloads.IssueCommentEvent) -> events.ForgeEvent:
    if not payload.on_pull_request:
        return events.OtherEvent(*_origin(payload), "the comment is not on a pull request")
    if payload.action == "deleted":
        return events.CommentDeleted(*_origin(payload), payload.number, payload.comment.id)
    if payload.action != "created":
        return events.OtherEvent(*_origin(payload), "an edit gives no command")
    return events.CommentCreated(*_origin(payload), payload.number, to_comment(payload.comment))


def _from_push(payload: payloads.PushEvent) -> events.ForgeEvent:
    if not payload.branch:
        return events.OtherEvent(*_origin(payload), "it pushed a tag")
    if payload.deleted:
        return events.OtherEvent(*_origin(payload), "it deleted a branch")
    before = payload.before if payload.before.strip("0") else None
    return events.BranchPushed(*_origin(payload), payload.branch, before, payload.after)


def _from_merge_group(payload: payloads.MergeGroupEvent) -> events.ForgeEvent:
    if payload.action == "destroyed":
        return events.MergeGroupRemoved(*_origin(payload), payload.head_sha)
    return events.MergeGroupCreated(
        *_origin(payload),
        payload.head_sha,
        payload.base_sha,
        payload.base_branch,
        payload.pull_number,
    )


def _from_workflow_run(payload: payloads.WorkflowRunEvent) -> events.ForgeEvent:
    if payload.action != "completed" or payload.conclusion != "success":
        return events.OtherEvent(*_origin(payload), "the workflow run is not a success")
    return events.WorkflowSucceeded(
        *_origin(payload),
        key=f"{payload.id}:{payload.attempt}",
        workflow_name=payload.workflow_name,
        run_name=payload.name,
        title=payload.display_title,
        head_sha=payload.head_sha,
        is_fork=payload.is_fork,
        public_cause=payload.event if payload.event.startswith(_PUBLIC_CAUSES) else None,
    )


def _from_check(payload: payloads.CheckRunEvent | payloads.CheckSuiteEvent) -> events.ForgeEvent:
    check = payload if isinstance(payload, payloads.CheckRunEvent) else None
    if check and check.identifier == APPROVE_BUTTON:
        button = events.Button.APPROVE
    elif payload.action == "rerequested":
        button = events.Button.RERUN
    else:
        return events.OtherEvent(*_origin(payload), f"the action {payload.action} starts nothing")
    run_id = check.external_id if check else None
    return events.ButtonPressed(*_origin(payload), button, payload.head_sha, run_id)
