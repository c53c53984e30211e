"""Translates GitHub's payloads into the events that every forge shares."""

from typing import assert_never

from benchfleet_coordinator.forges import events
from benchfleet_coordinator.forges.common import translation
from benchfleet_coordinator.forges.common.payloads import (
    IssueCommentEvent,
    PullRequestEvent,
    PushEvent,
)
from benchfleet_coordinator.forges.github import payloads
from benchfleet_coordinator.forges.github.check_runs import APPROVE_BUTTON

# A workflow run that one of these starts takes its title from an outsider's text.
_PUBLIC_CAUSES = ("issue", "discussion", "pull_request_")


def to_event(payload: payloads.EventPayload) -> events.ForgeEvent:
    match payload:
        case PullRequestEvent():
            return translation.from_pull_request(payload)
        case IssueCommentEvent():
            return translation.from_comment(payload)
        case PushEvent():
            return translation.from_push(payload)
        case payloads.MergeGroupEvent():
            return _from_merge_group(payload)
        case payloads.WorkflowRunEvent():
            return _from_workflow_run(payload)
        case payloads.CheckRunEvent() | payloads.CheckSuiteEvent():
            return _from_check(payload)
        case _:
            assert_never(payload)


def _from_merge_group(payload: payloads.MergeGroupEvent) -> events.ForgeEvent:
    if payload.action == "destroyed":
        return events.MergeGroupRemoved(*translation.origin(payload), payload.head_sha)
    return events.MergeGroupCreated(
        *translation.origin(payload),
        payload.head_sha,
        payload.base_sha,
        payload.base_branch,
        payload.pull_number,
    )


def _from_workflow_run(payload: payloads.WorkflowRunEvent) -> events.ForgeEvent:
    if payload.action != "completed" or payload.conclusion != "success":
        return events.OtherEvent(*translation.origin(payload), "the workflow run is not a success")
    return events.WorkflowSucceeded(
        *translation.origin(payload),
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
        return events.OtherEvent(
            *translation.origin(payload), f"the action {payload.action} starts nothing"
        )
    run_id = check.external_id if check else None
    return events.ButtonPressed(*translation.origin(payload), button, payload.head_sha, run_id)
