"""Removes the names of agents, hosts and tokens from a message that anybody may read.

The models of the CPU and the GPUs stay, since results mean little without them.
"""

import re

from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.history_pb2 import Point, Trend
from benchfleet_shared.v1.samples_pb2 import Round
from benchfleet_shared.v1.verdicts_pb2 import Finding

# A point's environment names its machine under "host". Imported tables use the other keys.
_HOST_KEY = re.compile(r"host(.?name)?|machine|runner", re.IGNORECASE)


def redact_run(run: pb.Run) -> None:
    for field in ("submitted_by", "approved_by", "cancelled_by", "publications"):
        run.ClearField(field)
    for job in run.jobs:
        redact_job(job)
    if run.HasField("collect"):
        redact_job(run.collect)


def redact_batch(batch: pb.Batch) -> None:
    batch.ClearField("submitted_by")
    for run in batch.runs:
        redact_run(run)
    if batch.bisection.HasField("failure") and batch.runs[0].jobs[0].HasField("failure"):
        batch.bisection.failure.CopyFrom(batch.runs[0].jobs[0].failure)


def redact_job(job: pb.Job) -> None:
    """Redact a job, including the reasons for waiting and for failing, which may name agents."""
    if job.waiting.position:
        job.waiting.reason = "waiting for a machine"
        job.waiting.unmet = False
    for attempt in job.attempts:
        attempt.agent = "an agent"
        attempt.hardware.hostname = ""
        attempt.hardware.nvidia.ClearField("gpus")
        if attempt.lost_because:
            attempt.lost_because = "it was interrupted"
    for finding in job.comparison.findings:
        _redact_acceptance(finding)
    for gpu in job.gpus:
        gpu.uuid = ""
    if job.HasField("failure") and job.attempts and job.attempts[-1].lost_because:
        job.failure.message = f"gave up after attempt {len(job.attempts)}"


def redact_round(each: Round) -> None:
    for trace in each.gpus:
        trace.uuid = ""


def redact_trend(trend: Trend) -> None:
    """Remove hosts from a trend's points, and from the notes that blame a step on a new host."""
    keys = {key for point in trend.points for key in point.environment}
    host_keys = [key for key in keys if _HOST_KEY.fullmatch(key)]
    for step in trend.steps:
        before = trend.points[step.index - 1].environment
        after = trend.points[step.index].environment
        if any(before.get(key) != after.get(key) and key in step.note for key in host_keys):
            step.note = (
                "The commit stayed the same, but the machine changed here."
                if step.same_commit
                else "The machine changed here."
            )
    for point in trend.points:
        _redact_acceptance(point)
        for key in host_keys:
            point.environment.pop(key, None)


def _redact_acceptance(holder: Finding | Point) -> None:
    if holder.HasField("accepted"):
        holder.accepted.by = "a maintainer"
