"""Takes the fleet's affairs out of what a visitor sees. The class of hardware stays."""

from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend


def redact_run(run: pb.Run) -> None:
    for field in ("submitted_by", "approved_by", "publications"):
        run.ClearField(field)
    for job in run.jobs:
        redact_job(job)
    if run.HasField("collect"):
        redact_job(run.collect)


def redact_job(job: pb.Job) -> None:
    if job.waiting.position:
        job.waiting.reason, job.waiting.unmet = "waiting for a machine", False
    for attempt in job.attempts:
        attempt.agent = "an agent"
        if attempt.lost_because:
            attempt.lost_because = "it was interrupted"
    if job.HasField("failure") and job.attempts and job.attempts[-1].lost_because:
        job.failure.message = f"gave up after attempt {len(job.attempts)}"


def redact_trend(trend: Trend) -> None:
    """A step's note names the hosts where they changed."""
    for step in trend.steps:
        old, new = (trend.points[step.index - back].environment.get("host") for back in (1, 0))
        if old != new and "host" in step.note:
            commit = "The commit stayed the same, but the" if step.same_commit else "The"
            step.note = f"{commit} machine changed here."
