"""The webhooks that only GitHub sends, and the table of all that we read from it."""

import re

from pydantic import AliasPath, Field

from benchfleet_coordinator.forges.common.payloads import (
    EventBase,
    Id,
    IssueCommentEvent,
    PullRequestEvent,
    PushEvent,
    RepositoryPayload,
    Sha,
    Text,
    is_fork,
    read_event,
)


class MergeGroupEvent(EventBase):
    """The `merge_group` webhook."""

    action: str
    head_sha: Sha = Field(validation_alias=AliasPath("merge_group", "head_sha"))
    head_ref: Text = Field(default="", validation_alias=AliasPath("merge_group", "head_ref"))
    base_sha: Sha = Field(validation_alias=AliasPath("merge_group", "base_sha"))
    base_ref: str = Field(validation_alias=AliasPath("merge_group", "base_ref"))

    @property
    def base_branch(self) -> str:
        return self.base_ref.removeprefix("refs/heads/")

    @property
    def pull_number(self) -> int | None:
        found = re.search(r"/pr-(\d{1,9})-[0-9a-f]+$", self.head_ref)
        return int(found[1]) if found else None


class WorkflowRunEvent(EventBase):
    """The `workflow_run` webhook."""

    action: str
    id: Id = Field(validation_alias=AliasPath("workflow_run", "id"))
    attempt: int = Field(default=1, validation_alias=AliasPath("workflow_run", "run_attempt"))
    name: Text = Field(default="", validation_alias=AliasPath("workflow_run", "name"))
    workflow_name: Text = Field(default="", validation_alias=AliasPath("workflow", "name"))
    """The run's own `name` is usually the same, but may be empty."""
    display_title: Text = Field(
        default="", validation_alias=AliasPath("workflow_run", "display_title")
    )
    conclusion: str | None = Field(
        default=None, validation_alias=AliasPath("workflow_run", "conclusion")
    )
    event: Text = Field(default="", validation_alias=AliasPath("workflow_run", "event"))
    head_sha: Sha = Field(validation_alias=AliasPath("workflow_run", "head_sha"))
    head_repository: RepositoryPayload | None = Field(
        default=None, validation_alias=AliasPath("workflow_run", "head_repository")
    )

    @property
    def is_fork(self) -> bool:
        return is_fork(self.head_repository, self.repository)


class CheckRunEvent(EventBase):
    """The `check_run` webhook."""

    action: str
    external_id: Text = Field(default="", validation_alias=AliasPath("check_run", "external_id"))
    head_sha: Sha = Field(validation_alias=AliasPath("check_run", "head_sha"))
    identifier: str | None = Field(
        default=None, validation_alias=AliasPath("requested_action", "identifier")
    )
    """The identifier of the button that was pressed."""


class CheckSuiteEvent(EventBase):
    """The `check_suite` webhook."""

    action: str
    head_sha: Sha = Field(validation_alias=AliasPath("check_suite", "head_sha"))


EventPayload = (
    PullRequestEvent
    | IssueCommentEvent
    | PushEvent
    | MergeGroupEvent
    | WorkflowRunEvent
    | CheckRunEvent
    | CheckSuiteEvent
)

EVENTS: dict[str, type[EventPayload]] = {
    "pull_request": PullRequestEvent,
    "issue_comment": IssueCommentEvent,
    "push": PushEvent,
    "merge_group": MergeGroupEvent,
    "workflow_run": WorkflowRunEvent,
    "check_run": CheckRunEvent,
    "check_suite": CheckSuiteEvent,
}


def parse_payload(name: str, payload: bytes) -> EventPayload | None:
    """Read the payload of the webhook with this name. None for a kind that we do not use."""
    return read_event(EVENTS[name], name, payload) if name in EVENTS else None
