"""The charts of a run's page, as the `chart` macro takes them."""

from collections.abc import Mapping, Sequence

from benchfleet_shared.charts import bars, changes, rows
from benchfleet_shared.charts.flame_graph import flame_graph
from benchfleet_shared.charts.rounds import by_round
from benchfleet_shared.charts.spec import Spec
from benchfleet_shared.charts.telemetry import telemetry
from benchfleet_shared.charts.theme import PAGE
from benchfleet_shared.model.stacks import read_folded
from benchfleet_shared.model.verdicts import Finding, Verdict
from benchfleet_shared.v1 import control_pb2 as pb
from benchfleet_shared.v1.jobs_pb2 import Explanation
from benchfleet_shared.v1.samples_pb2 import Round

_MAX_CHANGES = 300
_MAX_BENCHMARKS = 24


def of_run(run: pb.Run) -> dict[str, Spec]:
    """Returns the run's charts, by the stem of their files' names."""
    specs = {
        "changes": changes.changes(run, PAGE, _MAX_CHANGES),
        "overhead": changes.overhead(run, PAGE),
        "latency": bars.latency(run, PAGE),
        "throughput": bars.throughput(run, PAGE),
    }
    return {name: spec for name, spec in specs.items() if spec}


def in_brief(run: pb.Run) -> list[Spec]:
    """Returns only Changes and Latency. The other two charts repeat them."""
    specs = changes.changes(run, PAGE, _MAX_CHANGES), bars.latency(run, PAGE)
    return list(filter(None, specs))


def of_rounds(job: pb.Job, rounds: Sequence[Round], page: int = 1) -> tuple[list[Spec], int]:
    """Returns one page of charts, one for each primary or judged row, and how many rows remain."""
    found = [
        each for each in rows.findings(job) if each.primary or each.verdict != Verdict.MEASURED
    ][(page - 1) * _MAX_BENCHMARKS :]
    shown = found[:_MAX_BENCHMARKS]
    rounds = [_only_benchmarks(each, {finding.name for finding in shown}) for each in rounds]
    specs = (by_round(job, rounds, each.name, each.metric, PAGE) for each in shown)
    return list(filter(None, specs)), len(found) - len(shown)


def of_row(job: pb.Job, rounds: Sequence[Round], row: Finding) -> Spec | None:
    return by_round(job, rounds, row.name, row.metric, PAGE)


def _only_benchmarks(whole: Round, benchmarks: set[str]) -> Round:
    """Returns the round with only these benchmarks' samples, so that each chart searches fewer."""
    samples = [each for each in whole.samples if each.benchmark in benchmarks]
    return Round(number=whole.number, samples=samples, disturbances=whole.disturbances)


def of_machine(rounds: Sequence[Round]) -> list[Spec]:
    return telemetry(rounds, PAGE)


def profile_paths(job: pb.Job) -> list[str]:
    """Returns the artifacts that the job's flame graphs are drawn from."""
    return [side.path for each in job.explanations for side in (each.base, each.head) if side.path]


def of_profiles(explanation: Explanation, files: Mapping[str, bytes]) -> Spec | None:
    """Returns the flame graph, unless a side's profile is not among the files."""
    sides = (files.get(each.path, b"") for each in (explanation.base, explanation.head))
    base, head = (read_folded(each.decode(errors="replace")) for each in sides)
    has_times = explanation.base.seconds > 0 and explanation.head.seconds > 0
    return flame_graph(explanation, base, head, PAGE) if base and head and has_times else None


def untitled(spec: Spec) -> Spec:
    """Removes the title. A page shows it as text, which can wrap and be searched."""
    return {key: part for key, part in spec.items() if key != "title"} | {"padding": 2}
