"""A `CommitStatus` as the JSON of a check run, which only an App can write."""

from benchfleet_coordinator.forges.contract import CommitStatus, StatusWarning
from benchfleet_shared.model.states import State
from benchfleet_shared.text.sanitize import one_line, shorten

APPROVE_BUTTON = "approve"
_APPROVE_ACTION = {
    "label": "Approve and run",
    "description": "Run this commit, and no later one",
    "identifier": APPROVE_BUTTON,
}
_BY_STATE = {
    State.AWAITING_APPROVAL: "action_required",
    State.SUCCEEDED: "success",
    State.FAILED: "failure",
    State.TIMED_OUT: "timed_out",
    State.CANCELLED: "cancelled",
}
_BY_WARNING = {
    StatusWarning.GATE_FAILED: "failure",
    StatusWarning.UNJUDGED: "failure",
    StatusWarning.INCONCLUSIVE: "neutral",
}
# A check that awaits approval counts as completed, since only those show their buttons.
_UNFINISHED_CHECKS = {State.QUEUED: "queued", State.RUNNING: "in_progress"}


def check_run_fields(status: CommitStatus) -> dict[str, object]:
    conclusion = _BY_WARNING[status.warning] if status.warning else _BY_STATE.get(status.state)
    optional = {"conclusion": conclusion, "details_url": status.url}
    return {
        "name": status.name,
        "external_id": status.key,
        "status": _UNFINISHED_CHECKS.get(status.state, "completed"),
        "output": {"title": shorten(one_line(status.title), 255), "summary": status.summary},
        # Sent even when empty, to remove the button of an earlier state.
        "actions": [_APPROVE_ACTION] if status.state == State.AWAITING_APPROVAL else [],
        # GitHub refuses a null.
        **{name: value for name, value in optional.items() if value},
    }
