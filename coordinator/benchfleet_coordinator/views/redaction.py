"""Takes the fleet's affairs out of what anybody may read. The class of hardware stays."""

import re

from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Trend

# Ours, and what imported tables call it.
_HOST_KEY = re.compile(r"host(.?name)?|machine|runner", re.IGNORECASE)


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
        attempt.agent, attempt.hardware.hostname = "an agent", ""
        attempt.hardware.nvidia.ClearField("gpus")
        if attempt.lost_because:
            attempt.lost_because = "it was interrupted"
    for gpu in job.gpus:
        gpu.uuid = ""
    if job.HasField("failure") and job.attempts and job.attempts[-1].lost_because:
        job.failure.message = f"gave up after attempt {len(job.attempts)}"


def redact_trend(trend: Trend) -> None:
    keys = {key for point in trend.points for key in point.environment}
    hosts = [key for key in keys if _HOST_KEY.fullmatch(key)]
    for step in trend.steps:
        old, new = (trend.points[step.index - back].environment for back in (1, 0))
        if any(old.get(key) != new.get(key) and key in step.note for key in hosts):
            commit = "The commit stayed the same, but the" if step.same_commit else "The"
            step.note = f"{commit} machine changed here."
    for point in trend.points:
        for key in hosts:
            point.environment.pop(key, None)
