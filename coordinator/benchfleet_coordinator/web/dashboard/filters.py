"""The dashboard's own wording, for its templates."""

from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup

from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store.database import now
from benchfleet_shared.pages.facts import state_word
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2

_PRIORITIES = {Priority.BRANCH: "pushes", Priority.SCHEDULED: "scheduled runs"}


def ago(time: datetime | Timestamp) -> Markup:
    moment = time.ToDatetime(UTC) if isinstance(time, Timestamp) else time
    minutes = int((now() - moment).total_seconds() // 60)
    if minutes < 60:
        words = f"{minutes} min ago" if minutes > 0 else "just now"
    elif minutes < 24 * 60:
        words = f"{minutes // 60} h ago"
    else:
        words = f"{moment:%Y-%m-%d}"
    return Markup('<time datetime="{}" title="{}">{}</time>').format(
        moment.isoformat(timespec="seconds"), f"{moment:%Y-%m-%d %H:%M} UTC", words
    )


def doing(progress: jobs_pb2.Progress | None) -> str:
    progress = progress or jobs_pb2.Progress()
    return ", ".join([phrases.describe_step(progress), *phrases.describe_rounds(progress)])


def activity(job: pb.Job) -> str:
    """What an unfinished job does, or waits for; otherwise empty."""
    if job.state == pb.STATE_RUNNING:
        attempt = job.attempts[-1]
        again = f" (attempt {attempt.number})" * (attempt.number > 1)
        return f"on {attempt.agent}{again}: {doing(job.progress)}"
    return job.waiting.reason


def needs(wanted: AgentRequirements) -> str:
    """What sets a queue apart from its repository's others."""
    parts = [
        *(f"label {each}" for each in wanted.labels),
        str(wanted.gpus or ""),
        *(f"feature {each}" for each in wanted.features),
        "containers" * wanted.container,
        "untrusted commits" * (not wanted.trusted),
        _PRIORITIES.get(Priority(wanted.priority), ""),
    ]
    return " · ".join(filter(None, parts))


def origin(run: pb.Run) -> str:
    if run.trigger.pull_number:
        return f"pull request #{run.trigger.pull_number}"
    return (enum_word(run.trigger.cause, pb.Cause) or "").replace("-", " ") or run.submitted_by


def job_state(job: pb.Job) -> str:
    if job.comparison.gate == verdicts_pb2.GATE_RESULT_FAILED:
        return "gate failed"
    return "not judged" if job.comparison.unjudged else state_word(job.state)


def agent_state(agent: pb.Agent) -> str:
    return enum_word(agent.state, pb.AgentState) or "unknown"


def executors(agent: pb.Agent) -> str:
    return ", ".join(enum_word(each, jobs_pb2.Executor) or "unknown" for each in agent.executors)


def publication_state(publication: pb.Publication) -> str:
    return (enum_word(publication.state, pb.PublicationState) or "unknown").replace("-", " ")


def may_change(run: pb.Run) -> bool:
    pending = any(each.state == pb.PUBLICATION_STATE_PENDING for each in run.publications)
    return pending or not run.HasField("finished_at")


def is_duet(mode: int) -> bool:
    return mode == jobs_pb2.MODE_DUET
