"""Runs and agents as tables."""

from collections import Counter
from collections.abc import Iterable

from benchctl.output.progress import UNFINISHED, describe_job
from benchctl.output.report import age, state_name
from benchctl.output.terminal import Styled, print_table, say
from benchfleet_shared.reports.phrases import (
    describe_commit,
    describe_hardware,
    fails_gate,
    is_unjudged,
)
from benchfleet_shared.rpc.convert import enum_word
from benchfleet_shared.text.quantities import format_value
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import jobs_pb2, verdicts_pb2


def print_runs(runs: Iterable[pb.Run]) -> None:
    rows = (
        [
            run.id,
            run.repository,
            run.suite,
            describe_commit(run.head),
            age(run.created_at),
            _state(run),
            _matrix_summary(run) if len(run.jobs) > 1 else _job_summary(run.jobs[0]),
        ]
        for run in runs
    )
    print_table(["RUN", "REPOSITORY", "SUITE", "HEAD", "SUBMITTED", "STATE", "DETAIL"], rows)


def _state(run: pb.Run) -> str:
    is_stuck = any(job.waiting.unmet for job in run.jobs)
    if any(each.error for each in run.publications):
        return f"{state_name(run)} (not published)"
    return state_name(run) + (" (stuck)" if is_stuck else "")


def _matrix_summary(run: pb.Run) -> str:
    states = Counter(enum_word(job.state, pb.State) for job in run.jobs)
    cells = ", ".join(f"{count} {state}" for state, count in states.items())
    if fails_gate(run):
        return f"cells: {cells}; gate failed"
    return f"cells: {cells}; not judged" if is_unjudged(run) else f"cells: {cells}"


def _job_summary(job: pb.Job) -> str:
    if job.state in UNFINISHED:
        return describe_job(job)
    if job.comparison.unjudged:
        return f"not judged: {job.comparison.unjudged.partition(';')[0][:80]}"
    gate = enum_word(job.comparison.gate, verdicts_pb2.GateResult)
    return f"gate {gate}" if gate else job.failure.message.partition(";")[0][:80]


def print_agents(agents: Iterable[pb.Agent]) -> None:
    rows = (
        [
            each.name,
            enum_word(each.state, pb.AgentState) or "",
            each.run_id,
            ", ".join(each.labels),
            describe_hardware(each.hardware, each.hardware.nvidia.gpus),
        ]
        for each in agents
    )
    print_table(["AGENT", "STATE", "RUN", "LABELS", "HARDWARE"], rows)


def print_agent(agent: pb.Agent) -> None:
    facts = {
        "Name": f"{agent.name} ({agent.id})",
        "State": f"{enum_word(agent.state, pb.AgentState)}, last seen {age(agent.last_seen_at)}",
        "Run": agent.run_id or "none",
        "Labels": ", ".join(agent.labels),
        "Hardware": describe_hardware(agent.hardware, []),
        "Host": f"{agent.hardware.hostname}, {agent.hardware.os}",
        "Version": agent.version,
        "Serves": ", ".join(agent.repositories) or "all repositories",
        "Executors": ", ".join(enum_word(e, jobs_pb2.Executor) or "" for e in agent.executors),
        "Features": ", ".join(agent.features) or "none",
        "Untrusted": "may run without isolation"
        if agent.allow_untrusted
        else "runs only in isolation",
    }
    if agent.hardware.disk_fault:
        facts["Disk"] = agent.hardware.disk_fault
    nvidia = agent.hardware.nvidia
    if nvidia.driver or nvidia.fault:
        facts["Driver"] = nvidia.fault or f"{nvidia.driver}, for CUDA up to {nvidia.cuda}"
    for number, gpu in enumerate(nvidia.gpus):
        memory = format_value(gpu.memory_bytes, "bytes")
        details = (
            f"out of service: {gpu.fault}" if gpu.fault else f"compute {gpu.compute_capability}"
        )
        facts[f"GPU {number}"] = f"{gpu.model}, {memory}, {gpu.uuid}, {details}"
    for name, value in facts.items():
        say(Styled(f"{name:10}", "bold"), value)
