"""The charts of a run's page, as the `chart` macro takes them."""

from collections.abc import Sequence

from benchfleet_shared.charts import bars, changes, rows
from benchfleet_shared.charts.rounds import by_round
from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.telemetry import telemetry
from benchfleet_shared.charts.theme import PAGE
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.samples_pb2 import Round
from benchfleet_shared.verdicts import Verdict

_MAX_CHANGES = 300
_MAX_BENCHMARKS = 24


def of_run(run: pb.Run) -> dict[str, Spec]:
    """Under the names of their files."""
    specs = {
        "changes": changes.changes(run, PAGE, _MAX_CHANGES),
        "overhead": changes.overhead(run, PAGE),
        "latency": bars.latency(run, PAGE),
        "throughput": bars.throughput(run, PAGE),
    }
    return {name: spec for name, spec in specs.items() if spec}


def of_rounds(job: pb.Job, rounds: Sequence[Round]) -> tuple[list[Spec], int]:
    """The first rows of the job's table that are primary or judged, and how many are left out."""
    found = [
        each for each in rows.findings(job) if each.primary or each.verdict != Verdict.MEASURED
    ]
    shown = found[:_MAX_BENCHMARKS]
    specs = (by_round(job, rounds, each.name, each.metric, PAGE) for each in shown)
    return list(filter(None, specs)), len(found) - len(shown)


def of_machine(rounds: Sequence[Round]) -> list[Spec]:
    return telemetry(rounds, PAGE)


def untitled(spec: Spec) -> Spec:
    """A page sets the title itself, as text that can wrap and be searched."""
    return {key: part for key, part in spec.items() if key != "title"} | {"padding": 2}
