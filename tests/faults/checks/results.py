"""No result is lost or doubled."""

from collections import Counter

from benchfleet_coordinator.results import verdicts
from tests.faults.evidence import by_id, grouped
from tests.faults.project import CELLS, CHANGE_NANOSECONDS, ROUNDS, stamp

_NUMBERS = range(1, ROUNDS + 1)


def _measured(evidence):
    return [
        (run, job, attempt)
        for run, job, attempt in evidence.concluded()
        if job.state == "succeeded" and not job.collects
    ]


def rounds_and_results(evidence):
    results = grouped(evidence.db.results, "job_id")
    for job in evidence.db.jobs:
        if len(results[job.id]) != (job.state != "cancelled"):
            yield f"job {job.id} is {job.state}, with {len(results[job.id])} results"
    rounds = grouped(evidence.db.rounds, "attempt_id")
    for run, job, attempt in _measured(evidence):
        samples = verdicts.valid_samples([each.content for each in rounds[attempt.id]])
        found = [
            (each.round, str(each.side), round(each.value * 1e9))
            for each in samples
            if each.benchmark == "stamp" and each.primary
        ]
        ticket = int(run.inputs["ticket"])
        if sorted(found) != [(n, s, stamp(ticket, n)) for n in _NUMBERS for s in ("base", "head")]:
            yield f"attempt {attempt.id} of ticket {ticket} has the samples {found}"
        if [each.rounds for each in results[job.id]] != [ROUNDS]:
            yield f"job {job.id} was not judged on its {ROUNDS} rounds"


def series_points(evidence):
    """One for each benchmark of each job that measured a branch, and no other."""
    entries, series = by_id(evidence.db.entries), by_id(evidence.db.series)
    found = Counter(
        (
            entries[point.entry_id].run_id,
            series[point.series_id].cell.get("cell"),
            series[point.series_id].benchmark,
            tuple(round(value * 1e9) for value in point.samples),
        )
        for point in evidence.db.points
        if series[point.series_id].primary
    )
    expected = Counter()
    for run, job, _ in _measured(evidence):
        if ticket := int(run.inputs["ticket"]):
            place = run.id, job.cell.get("cell")
            expected[*place, "parse", (CHANGE_NANOSECONDS,) * ROUNDS] += 1
            expected[*place, "stamp", tuple(stamp(ticket, n) for n in _NUMBERS)] += 1
    yield from (f"the point {each} is missing" for each in expected - found)
    yield from (f"the point {each} is one too many" for each in found - expected)


def artifacts(evidence):
    """Each cell's own, and all of them again as `collect` was given them."""
    for run, job, attempt in evidence.concluded():
        if job.state == "succeeded":
            path = "head/tickets.txt" if job.collects else "head/ticket.txt"
            cells = CELLS if job.collects else [job.cell.get("cell", "")]
            expected = "".join(f"{run.inputs['ticket']} {cell}\n" for cell in cells)
            expected += "".join(f"{n + 1}\n" for n in range(int(run.inputs["padding"])))
            if (found := evidence.file(attempt, path)) != expected.encode():
                yield (
                    f"{path} of attempt {attempt.id} holds {len(found)} bytes, {found[:60]!r},"
                    f" and not {len(expected)}, {expected[:60]!r}"
                )
