"""Runs, rounds, trends and scoreboards such as a coordinator would hold."""

import hashlib
import random

from google.protobuf.timestamp_pb2 import Timestamp

from benchfleet_coordinator.views.scoreboard import Figures, Score, Scoreboard
from benchfleet_shared.model.units import direction
from benchfleet_shared.model.verdicts import (
    Basis,
    Comparison,
    Finding,
    GateResult,
    Interval,
    Verdict,
)
from benchfleet_shared.rpc.convert import enum_number, to_message
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1 import history_pb2, jobs_pb2, samples_pb2, verdicts_pb2

HOSTILE = "</script><img src=x onerror=alert(1)>'\"]) + datum.x {{7*7}} a.b[0]\\ | `@me` &amp;\x1b[31m\u202e\uffff"
COMMIT_URL = "https://git.example/acme/parser/commit/"
_START, _DAY = 1_767_225_600, 86_400
_GPU = jobs_pb2.Gpu(uuid="GPU-0", model="NVIDIA L40S")
_HARDWARE = jobs_pb2.Hardware(cpu_model="AMD EPYC 7R13", cpus=16, memory_bytes=64 << 30)


def sha(seed) -> str:
    return hashlib.sha1(str(seed).encode()).hexdigest()


def finding(name, base, head, *, unit="s", metric="time", spread=0.008, **fields) -> Finding:
    """Judged as the statistics would, if it has both values."""
    better = fields.pop("better", direction(unit))
    found = {"verdict": Verdict.MEASURED, "base": base, "head": head, "rounds": 12}
    if base is not None and head is not None:
        cost = (head - base) * (-1 if better == "higher" else 1)
        found["difference"] = head - base
        found["verdict"] = Verdict.REGRESSED if cost > 0 else Verdict.IMPROVED
        found["basis"] = Basis.DISTRIBUTION_FREE
        if base > 0 and head > 0:
            ratio = head / base
            found["change"] = ratio - 1
            found["interval"] = Interval(ratio / (1 + spread) - 1, ratio * (1 + spread) - 1)
            if abs(ratio - 1) < max(spread, 0.02):
                found["verdict"] = Verdict.INCONCLUSIVE if spread > 0.02 else Verdict.UNCHANGED
    return Finding(name, metric, unit, better, **found | fields)


def job(*findings, cell=None, sides=("", "")) -> pb.Job:
    gated = not any(sides) and any(each.base is not None for each in findings)
    failing = any(each.verdict in (Verdict.REGRESSED, Verdict.FAILED) for each in findings)
    gate = (GateResult.FAILED if failing else GateResult.PASSED) if gated else None
    ordered = sorted(findings, key=lambda each: list(Verdict).index(each.verdict))
    return pb.Job(
        id=sha(cell)[:12],
        cell=cell,
        state=pb.STATE_SUCCEEDED,
        attempts=[pb.Attempt(number=1, agent="rack-3", hardware=_HARDWARE)],
        policy=verdicts_pb2.Policy(threshold=0.02, false_alarm_rate=0.01),
        comparison=to_message(Comparison("m/1", 12, tuple(ordered), gate), verdicts_pb2.Comparison),
        stop_reason=verdicts_pb2.STOP_REASON_SETTLED,
        mode=jobs_pb2.MODE_INTERLEAVED,
        gpus=[_GPU],
        base_name=sides[0],
        head_name=sides[1],
    )


def failed_job(cell=None, message="the build exited with 2", output="ld: cannot find -lcudnn"):
    failure = jobs_pb2.Failure(step=jobs_pb2.STEP_BUILD, message=message, output=output)
    return pb.Job(id=sha(cell)[:12], cell=cell, state=pb.STATE_FAILED, failure=failure)


def run(*jobs, suite="inference", number=0) -> pb.Run:
    """`number` places it in the history that `trend` makes."""
    succeeded = all(each.state == pb.STATE_SUCCEEDED for each in jobs)
    commits = any(each.comparison.gate for each in jobs)
    return pb.Run(
        id=run_id(number),
        repository="acme/parser",
        suite=suite,
        state=pb.STATE_SUCCEEDED if succeeded else pb.STATE_FAILED,
        head=pb.Commit(sha=sha(number), ref="main"),
        base=pb.Commit(sha=sha(number - 1)) if commits else None,
        finished_at=Timestamp(seconds=_START + number * _DAY),
        jobs=jobs,
        commit_url=COMMIT_URL,
    )


def run_id(number) -> str:
    return sha(f"run {number}")[:12]


def mixed_run(number=0) -> pb.Run:
    """Every common verdict, with sizes from microseconds to seconds."""
    return run(
        job(
            finding("count_words", 95.5e-6, 242.4e-6, spread=0.06, fails_gate=True),
            finding("unique_words", 1.045e-3, 48.95e-6, spread=0.1),
            finding("checksum", 213.9e-6, 214.3e-6),
            finding("tests/bench/test_loading.py::test_cold_start[large]", 2.31, 2.36, spread=0.07),
            finding("tokenize", 12.1e-3, 12.8e-3, fails_gate=True),
            finding("normalise", None, 3.2e-3, verdict=Verdict.ADDED, note="It fails on base."),
        ),
        number=number,
    )


def matrix_run(number=0) -> pb.Run:
    """Two variants in each of three cells, and a fourth cell that failed."""
    times = {"numpy": (5.4437, 5.9041), "jax": (6.7443, 7.3963), "torch": (22.0923, 23.1284)}
    jobs = [
        job(finding("example", *pair, spread=0.015), cell={"backend": name}, sides=("off", "on"))
        for name, pair in times.items()
    ]
    return run(*jobs, failed_job({"backend": "tf"}), suite="overhead", number=number)


def rounds(job, count=12, voided=(5,)) -> list[samples_pb2.Round]:
    noise = random.Random(1)
    sides = {"base": samples_pb2.SIDE_BASE, "head": samples_pb2.SIDE_HEAD}
    made = []
    for number in range(1, count + 1):
        disturbed = number in voided
        each = samples_pb2.Round(number=number, first=noise.choice(list(sides.values())))
        each.conditions.other_cores = noise.uniform(0, 0.1) + 2 * disturbed
        each.conditions.cpu_pressure = noise.uniform(0, 0.01)
        each.conditions.steal = 0
        for name, side in sides.items():
            for row in (row for row in job.comparison.findings if row.HasField(name)):
                value = getattr(row, name) * (noise.gauss(1, 0.01) + 0.2 * disturbed)
                about = {"benchmark": row.name, "metric": row.metric, "unit": row.unit}
                each.samples.add(round=number, side=side, value=value, **about)
            trace = each.gpus.add(side=side, uuid=_GPU.uuid)
            for step in range(20):
                clock = 1400 if disturbed and step == 7 else 2520
                trace.readings.add(seconds=step / 10, core_mhz=clock, celsius=55 + step // 2)
        if disturbed:
            each.disturbances.add(side=samples_pb2.SIDE_HEAD, cause="thermal slowdown")
        made.append(each)
    return made


def trend(benchmark="tokenize", levels=((20, 0.010), (15, 0.014)), *, first=0, **series):
    """`levels` are so many points about such a value, with a step between each two."""
    noise = random.Random(f"{benchmark} {levels}")
    unit = series.setdefault("unit", "s")
    about = {"metric": "time", "hardware": "AMD EPYC 7R13", "primary": True} | series
    better = enum_number(direction(unit), samples_pb2.Better)
    made = history_pb2.Trend(
        series=history_pb2.Series(benchmark=benchmark, better=better, **about),
        commit_url=COMMIT_URL,
    )
    before = None
    for count, level in levels:
        if before is not None:
            worse = (level > before) != (direction(unit) == "higher")
            verdict = Verdict.REGRESSED if worse else Verdict.IMPROVED
            made.steps.add(
                index=len(made.points),
                before=before,
                after=level,
                change=level / before - 1 if min(level, before) > 0 else None,
                verdict=enum_number(verdict if better else Verdict.MEASURED, verdicts_pb2.Verdict),
                note="The driver went from 550 to 570.",
            )
        for number in range(first + len(made.points), first + len(made.points) + count):
            made.points.add(
                value=level * noise.gauss(1, 0.015),
                measured_at=Timestamp(seconds=_START + number * _DAY),
                commit=sha(number),
                subject=f"Make change {number}",
                run_id=run_id(number),
            )
        before = level
    return made


def scoreboard(latest, *older) -> Scoreboard:
    """Each cell of `latest`, with its figures from the first of these runs that has them."""

    def score(cell):
        for each, measured in ((r, j) for r in (latest, *older) for j in r.jobs):
            if measured.cell == cell.cell and measured.state == pb.STATE_SUCCEEDED:
                figures = Figures(pb.Job(), each.id, each.head.sha)
                figures.job.CopyFrom(measured)
                figures.job.attempts.add(finished_at=each.finished_at)
                return Score(cell, figures, stale=each is not latest)
        return Score(cell, None, stale=False)

    return Scoreboard(latest.suite, latest.id, latest.commit_url, [*map(score, latest.jobs)])
