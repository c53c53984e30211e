"""Functions that the dashboard's templates call, as `filters.NAME`."""

from collections.abc import Sequence
from datetime import UTC, datetime

from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup

from benchfleet_coordinator.scheduling.requirements import AgentRequirements, Priority
from benchfleet_coordinator.store.database import now
from benchfleet_shared.model.verdicts import Finding
from benchfleet_shared.pages.facts import state_word
from benchfleet_shared.reports import phrases
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2
from benchfleet_shared.v1.samples_pb2 import SIDE_BASE, SIDE_HEAD, Round

_PRIORITIES = {
    Priority.BRANCH: "pushes",
    Priority.SCHEDULED: "scheduled runs",
    Priority.BISECTION: "bisections",
    Priority.BACKFILL: "backfills",
}


def ago(time: datetime | Timestamp) -> Markup:
    """Return a `<time>` element that says how long ago this was, or its date after a day."""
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


def as_run(job: pb.Job) -> pb.Run:
    """Return a run of only this job, since the shared macros and charts draw whole runs."""
    return pb.Run(jobs=[job], state=job.state)


def describe_progress(progress: jobs_pb2.Progress | None) -> str:
    progress = progress or jobs_pb2.Progress()
    return ", ".join([phrases.describe_step(progress), *phrases.describe_rounds(progress)])


def activity(job: pb.Job) -> str:
    """Say what a job is doing or waiting for. A finished job gives an empty string."""
    if job.cancelling:
        return f"waiting for {job.attempts[-1].agent} to stop the job's processes"
    if job.state == pb.STATE_RUNNING:
        attempt = job.attempts[-1]
        again = f" (attempt {attempt.number})" if attempt.number > 1 else ""
        return f"on {attempt.agent}{again}: {describe_progress(job.progress)}"
    return job.waiting.reason


def describe_requirements(needs: AgentRequirements) -> str:
    """List what tells a queue from the other queues of its repository."""
    parts = [
        *(f"label {each}" for each in needs.labels),
        str(needs.gpus or ""),
        *(f"feature {each}" for each in needs.features),
        "containers" if needs.container else "",
        "" if needs.trusted else "untrusted commits",
        _PRIORITIES.get(Priority(needs.priority), ""),
    ]
    return " · ".join(filter(None, parts))


def values_by_round(rounds: Sequence[Round], row: Finding) -> list[tuple[Round, str, str]]:
    """Return each round that measured the row, with base's and head's value as text."""
    found = []
    for each in rounds:
        texts = {
            sample.side: "failed" if sample.failed else format_value(sample.value, sample.unit)
            for sample in each.samples
            if sample.benchmark == row.name and sample.metric == row.metric
        }
        if texts:
            found.append((each, texts.get(SIDE_BASE, "-"), texts.get(SIDE_HEAD, "-")))
    return found


def started_by(run: pb.Run) -> str:
    if run.trigger.pull_number:
        return f"pull request #{run.trigger.pull_number}"
    return (enum_word(run.trigger.cause, pb.Cause) or "").replace("-", " ") or run.submitted_by


def job_state(job: pb.Job) -> str:
    if job.cancelling:
        return "cancelling"
    if job.waiting.unmet:
        return "stuck"
    if job.comparison.gate == verdicts_pb2.GATE_RESULT_FAILED:
        return "gate failed"
    return "not judged" if job.comparison.unjudged else state_word(job.state)


def agent_state(agent: pb.Agent) -> str:
    return enum_word(agent.state, pb.AgentState) or "unknown"


def executors(agent: pb.Agent) -> str:
    return ", ".join(enum_word(each, jobs_pb2.Executor) or "unknown" for each in agent.executors)


def publication_state(publication: pb.Publication) -> str:
    return (enum_word(publication.state, pb.PublicationState) or "unknown").replace("-", " ")


def is_culprit(origin: pb.Origin) -> bool:
    return origin.kind == pb.ORIGIN_KIND_CULPRIT


def may_change(run: pb.Run) -> bool:
    """Whether the run is unfinished or is still being published."""
    pending = any(each.state == pb.PUBLICATION_STATE_PENDING for each in run.publications)
    return pending or not run.HasField("finished_at")


def mode_label(mode: int) -> str:
    """Name a measuring mode. The default mode needs no label, and gives an empty string."""
    if mode == jobs_pb2.MODE_INTERLEAVED:
        return ""
    return enum_word(mode, jobs_pb2.Mode) or ""
