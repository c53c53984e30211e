"""What --json prints. Scripts rely on these fields: add to them, but never rename or remove."""

import math
from collections.abc import Iterable
from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from benchfleet_shared.model.samples import Sample
from benchfleet_shared.model.verdicts import Acceptance, Comparison, Finding, Interval
from benchfleet_shared.rpc.convert import enum_word, from_message
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, samples_pb2, verdicts_pb2

Document = dict[str, Any]


def time(moment: Timestamp) -> str | None:
    return moment.ToJsonString() if moment.seconds else None


def run(run: pb.Run) -> Document:
    return {
        "id": run.id,
        "state": enum_word(run.state, pb.State),
        "repository": run.repository,
        "suite": run.suite,
        "base": {"sha": run.base.sha, "ref": run.base.ref} if run.HasField("base") else None,
        "head": {"sha": run.head.sha, "ref": run.head.ref},
        "trusted": run.trusted,
        "inputs": dict(run.inputs),
        "trigger": enum_word(run.trigger.cause, pb.Cause) or "manual",
        "pull_request": run.trigger.pull_number or None,
        "approved_by": run.approved_by or None,
        "submitted_by": run.submitted_by,
        "created_at": time(run.created_at),
        "finished_at": time(run.finished_at),
        "caveats": list(run.caveats),
        "jobs": [job(each) for each in run.jobs],
        "collect": job(run.collect) if run.HasField("collect") else None,
        "branch": run.branch or None,
        "batch": run.batch_id or None,
        "bisections": list(run.bisections),
        "retry_of": run.retry_of or None,
        "retries": list(run.retries),
        "cancelled_by": run.cancelled_by or None,
        "publications": [
            {
                "target": e.target,
                "address": e.address or None,
                "state": enum_word(e.state, pb.PublicationState),
                "error": e.error or None,
            }
            for e in run.publications
        ],
    }


def job(job: pb.Job) -> Document:
    waiting = job.waiting
    progress = job.progress
    failure = job.failure
    return {
        "id": job.id,
        "cell": dict(job.cell),
        "selection": list(job.selection),
        "state": enum_word(job.state, pb.State),
        "attempts": len(job.attempts),
        "agent": job.attempts[-1].agent if job.attempts else None,
        "gpus": [_gpu(each) for each in job.gpus],
        "executor": enum_word(job.executor, jobs_pb2.Executor),
        "variants": {"base": job.base_name, "head": job.head_name} if job.base_name else None,
        "mode": enum_word(job.mode, jobs_pb2.Mode),
        "interleaved_benchmarks": list(job.interleaved_benchmarks),
        "stop_reason": enum_word(job.stop_reason, verdicts_pb2.StopReason),
        "threshold": job.policy.threshold,
        "false_alarm_rate": job.policy.false_alarm_rate,
        **comparison(from_message(job.comparison, Comparison), job.explanations),
        "caveats": list(job.caveats),
        "waiting": {"position": waiting.position, "reason": waiting.reason, "unmet": waiting.unmet}
        if job.HasField("waiting")
        else None,
        "progress": {**_step_and_side(progress), "round": progress.round}
        if job.HasField("progress")
        else None,
        "failure": {**_step_and_side(failure), "message": failure.message, "output": failure.output}
        if job.HasField("failure")
        else None,
        "attempt_history": [_attempt(each) for each in job.attempts],
    }


def comparison(
    comparison: Comparison, explanations: Iterable[jobs_pb2.Explanation] = ()
) -> Document:
    return {
        "method": comparison.method or None,
        "gate": comparison.gate,
        "unjudged": comparison.unjudged or None,
        "rounds": comparison.rounds,
        "benchmarks": rows(comparison.findings, explanations),
    }


def rows(
    findings: Iterable[Finding], explanations: Iterable[jobs_pb2.Explanation] = ()
) -> list[Document]:
    explained = {(each.benchmark, each.metric): _explanation(each) for each in explanations}
    return [_finding(each) | explained.get((each.name, each.metric), {}) for each in findings]


def _explanation(explanation: jobs_pb2.Explanation) -> Document:
    return {
        "causes": [
            {
                "function": each.function,
                "file": each.file or None,
                "line": each.line or None,
                "base": each.base,
                "head": each.head,
                "in_diff": each.in_diff,
                "callee": each.callee or None,
            }
            for each in explanation.causes
        ],
        "profile": {
            "profiler": explanation.profiler or None,
            "base": explanation.base.path or None,
            "head": explanation.head.path or None,
            "note": explanation.note or None,
        },
    }


def acceptance(accepted: Acceptance | verdicts_pb2.Acceptance) -> Document:
    return {"by": accepted.by, "reason": accepted.reason}


def _finding(finding: Finding) -> Document:
    def ends(interval: Interval | None) -> list[float] | None:
        return [interval.low, interval.high] if interval else None

    return {
        "name": finding.name,
        "metric": finding.metric,
        "unit": finding.unit,
        "better": finding.better,
        "base": finding.base,
        "head": finding.head,
        "change": finding.change,
        "interval": ends(finding.interval),
        "verdict": finding.verdict,
        "primary": finding.primary,
        "rounds": finding.rounds,
        "difference": finding.difference,
        "difference_interval": ends(finding.difference_interval),
        "basis": finding.basis,
        "detectable": finding.detectable,
        "detectable_share": finding.detectable_share,
        "fails_gate": finding.fails_gate,
        "note": finding.note or None,
        "accepted": acceptance(finding.accepted) if finding.accepted else None,
    } | ({"tests": list(finding.tests)} if finding.tests else {})


def _step_and_side(message: jobs_pb2.Progress | jobs_pb2.Failure) -> Document:
    return {
        "step": enum_word(message.step, jobs_pb2.Step),
        "side": enum_word(message.side, samples_pb2.Side),
    }


def _attempt(attempt: pb.Attempt) -> Document:
    return {
        "number": attempt.number,
        "agent": attempt.agent,
        "hardware": _hardware(attempt.hardware),
        "seed": attempt.seed,
        "started_at": time(attempt.started_at),
        "finished_at": time(attempt.finished_at),
        "lost_because": attempt.lost_because or None,
    }


def _hardware(hardware: jobs_pb2.Hardware) -> Document:
    return {
        "hostname": hardware.hostname,
        "os": hardware.os,
        "architecture": hardware.architecture,
        "cpu_model": hardware.cpu_model,
        "cpus": hardware.cpus,
        "memory_bytes": hardware.memory_bytes,
        "gpus": [_gpu(each) for each in hardware.nvidia.gpus],
        "gpu_driver": hardware.nvidia.driver or None,
        "cuda": hardware.nvidia.cuda or None,
        "gpu_fault": hardware.nvidia.fault or None,
    }


def _gpu(gpu: jobs_pb2.Gpu) -> Document:
    return {
        "uuid": gpu.uuid,
        "model": gpu.model,
        "memory_bytes": gpu.memory_bytes,
        "compute_capability": gpu.compute_capability,
        "mig": gpu.mig,
        "fault": gpu.fault or None,
    }


def _set_fields(message: Message) -> Document:
    return {field.name: value for field, value in message.ListFields()}


def agent(agent: pb.Agent) -> Document:
    return {
        "id": agent.id,
        "name": agent.name,
        "state": enum_word(agent.state, pb.AgentState),
        "labels": list(agent.labels),
        "hardware": _hardware(agent.hardware),
        "version": agent.version,
        "repositories": list(agent.repositories),
        "share_machine": agent.share_machine,
        "allow_untrusted": agent.allow_untrusted,
        "executors": [enum_word(each, jobs_pb2.Executor) for each in agent.executors],
        "features": list(agent.features),
        "disk_fault": agent.hardware.disk_fault or None,
        "run": agent.run_id or None,
        "last_seen_at": time(agent.last_seen_at),
    }


def token(token: pb.Token) -> Document:
    return {
        "id": token.id,
        "name": token.name,
        "role": enum_word(token.role, pb.Role),
        "repositories": list(token.repositories),
        "created_at": time(token.created_at),
        "revoked_at": time(token.revoked_at),
    }


def repository(repository: pb.Repository) -> Document:
    return {
        "name": repository.name,
        "url": repository.url,
        "public": repository.public,
        "created_at": time(repository.created_at),
    }


def secret(secret: pb.Secret) -> Document:
    return {
        "name": secret.name,
        "updated_at": time(secret.updated_at),
        "unreadable": secret.unreadable,
    }


def job_round(each: pb.JobRound) -> Document:
    samples = (from_message(sample, Sample) for sample in each.round.samples)
    return {
        "job": each.job_id,
        "round": each.round.number,
        "first": enum_word(each.round.first, samples_pb2.Side),
        "conditions": _set_fields(each.round.conditions),
        "voided_by": [
            {"side": enum_word(one.side, samples_pb2.Side), "cause": one.cause}
            for one in each.round.disturbances
        ],
        "gpus": [
            {
                "side": enum_word(trace.side, samples_pb2.Side),
                "uuid": trace.uuid,
                "readings": [
                    {"seconds": 0, "clock_reasons": 0} | _set_fields(one) for one in trace.readings
                ],
            }
            for trace in each.round.gpus
        ],
        "samples": [
            sample._asdict() | {"value": sample.value if math.isfinite(sample.value) else None}
            for sample in samples
        ],
    }


def artifact(artifact: pb.Artifact) -> Document:
    return {
        "job": artifact.job_id,
        "folder": artifact.folder,
        "path": artifact.path,
        "size_bytes": artifact.size_bytes,
    }


def delivery(delivery: pb.Delivery) -> Document:
    return {
        "id": delivery.id,
        "event": delivery.event,
        "repository": delivery.repository,
        "received_at": time(delivery.received_at),
        "pending": delivery.pending,
        "outcome": delivery.outcome or None,
    }


def outbox_message(message: pb.OutboxMessage) -> Document:
    return {
        "repository": message.repository,
        "post": message.post,
        "subject": message.subject,
        "wanted_at": time(message.wanted_at),
        "tries": message.tries,
        "error": message.error or None,
        "given_up": message.given_up,
    }


def audit_entry(entry: pb.AuditEntry) -> Document:
    return {"at": time(entry.at), "by": entry.by, "action": entry.action, "subject": entry.subject}
