"""One adapter for each harness, which finds, builds, lists and selects its benchmarks."""

from benchfleet_shared.harnesses.asv import Asv
from benchfleet_shared.harnesses.contract import Harness
from benchfleet_shared.harnesses.criterion import Criterion
from benchfleet_shared.harnesses.go import Go
from benchfleet_shared.harnesses.google_benchmark import GoogleBenchmark
from benchfleet_shared.harnesses.pytest import Pytest
from benchfleet_shared.harnesses.vitest import Vitest

PYTEST = Pytest()
HARNESSES: tuple[Harness, ...] = (PYTEST, Asv(), Go(), Criterion(), GoogleBenchmark(), Vitest())


def harness_of(format_id: str | None, script: str) -> Harness | None:
    """The adapter for a results format. With no format yet, the only one that `script` mentions."""
    if format_id:
        found = [each for each in HARNESSES if format_id in each.formats]
    else:
        found = [each for each in HARNESSES if each.command.search(script)]
    return found[0] if len(found) == 1 else None
