"""A `CommitStatus` as the JSON of a commit status."""

import re

from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_shared.model.states import State
from benchfleet_shared.text.sanitize import one_line, shorten

_BY_WARNING = {
    StatusWarning.GATE_FAILED: "failure",
    StatusWarning.UNJUDGED: "error",
    StatusWarning.INCONCLUSIVE: "success",
}


def commit_status_fields(status: CommitStatus) -> dict[str, str]:
    # GitHub refuses a null, and a description with a character of four bytes, such as most emoji.
    description = re.sub("[\U00010000-\U0010ffff]", "\ufffd", status.title)
    return {
        "state": _state(status),
        "context": status.name,
        "description": shorten(one_line(description), 140),
    } | ({"target_url": status.url} if status.url else {})


def _state(status: CommitStatus) -> str:
    if status.warning:
        return _BY_WARNING[status.warning]
    if not status.state.is_final:
        return "pending"
    return "success" if status.state == State.SUCCEEDED else "error"
