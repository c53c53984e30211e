"""A `CommitStatus` as the JSON of a check run, for an App, or of a commit status, for a token."""

import re
from typing import NamedTuple

from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_shared.model.states import State
from benchfleet_shared.text.sanitize import one_line, shorten

APPROVE_BUTTON = "approve"
_APPROVE_ACTION = {
    "label": "Approve and run",
    "description": "Run this commit, and no later one",
    "identifier": APPROVE_BUTTON,
}


class _Result(NamedTuple):
    check_conclusion: str | None
    status_state: str


_BY_STATE = {
    State.AWAITING_APPROVAL: _Result("action_required", "pending"),
    State.QUEUED: _Result(None, "pending"),
    State.RUNNING: _Result(None, "pending"),
    State.SUCCEEDED: _Result("success", "success"),
    State.FAILED: _Result("failure", "error"),
    State.TIMED_OUT: _Result("timed_out", "error"),
    State.CANCELLED: _Result("cancelled", "error"),
}
_BY_WARNING = {
    StatusWarning.GATE_FAILED: _Result("failure", "failure"),
    StatusWarning.UNJUDGED: _Result("failure", "error"),
    StatusWarning.INCONCLUSIVE: _Result("neutral", "success"),
}
# A check that awaits approval counts as completed, since only those show their buttons.
_UNFINISHED_CHECKS = {State.QUEUED: "queued", State.RUNNING: "in_progress"}


def check_run_fields(status: CommitStatus) -> dict[str, object]:
    return {
        "name": status.name,
        "external_id": status.key,
        "status": _UNFINISHED_CHECKS.get(status.state, "completed"),
        "output": {"title": _shortened(status.title, 255), "summary": status.summary},
        # Sent even when empty, to remove the button of an earlier state.
        "actions": [_APPROVE_ACTION] if status.state == State.AWAITING_APPROVAL else [],
        **_without_nulls(conclusion=_result(status).check_conclusion, details_url=status.url),
    }


def commit_status_fields(status: CommitStatus) -> dict[str, str]:
    # GitHub refuses a description with a character of four bytes, such as most emoji.
    description = re.sub("[\U00010000-\U0010ffff]", "\ufffd", status.title)
    return {
        "state": _result(status).status_state,
        "context": status.name,
        "description": _shortened(description, 140),
        **_without_nulls(target_url=status.url),
    }


def _result(status: CommitStatus) -> _Result:
    return _BY_WARNING[status.warning] if status.warning else _BY_STATE[status.state]


def _without_nulls(**fields: str | None) -> dict[str, str]:
    """Leave out the empty fields, since GitHub refuses a null."""
    return {name: value for name, value in fields.items() if value}


def _shortened(text: str, characters: int) -> str:
    return shorten(one_line(text), characters)
