"""Which sides take part. Base may drop out, in several ways; head may not."""

from collections.abc import Iterable, Mapping

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.benchmark_files import CommitDiff, files_of
from benchfleet_shared.model.samples import Side
from benchfleet_shared.v1 import jobs_pb2


class FromHeadFailedError(Exception):
    """Head's benchmark files do not work on base, which should start over with its own.

    Otherwise one new import would make every benchmark in its file `added`, and hide what slowed.
    """


class ActiveSides:
    def __init__(self, sides: Iterable[Side], diff: CommitDiff, reporter: Reporter) -> None:
        self.sides = list(sides)
        self.diff = diff
        self._reporter = reporter
        self.base_lacks_benchmarks = False
        """Then all of head's are `added`."""
        self.benchmarks_are_new = False
        self.failure: jobs_pb2.Failure | None = None
        """Base's: the job has failed, but head's values are still worth showing."""

    def base_is_unsupported(self) -> None:
        self.sides.remove(Side.BASE)
        self._reporter.caveat("Base fails `supported-if`, so head was measured alone.")

    def base_failed(self, error: JobFailedError, script: str | None = None) -> None:
        """Before it ever ran. `script` is given if it was the measured command that failed."""
        is_new = script is not None and self.diff.benchmarks_are_new(script, error.output)
        if self.diff.borrowed and not is_new:
            raise FromHeadFailedError
        self.sides.remove(Side.BASE)
        if is_new:
            self.base_lacks_benchmarks = self.benchmarks_are_new = True
            self._reporter.caveat("The benchmarks are new in head, and do not run on base.")
        else:
            self.failure = self._reporter.failure(f"could not compare: {error}", error.output)

    def base_lacks_the_selection(self) -> None:
        if self.diff.borrowed:
            raise FromHeadFailedError
        self.sides.remove(Side.BASE)
        self.base_lacks_benchmarks = True

    def check_first_readings(self, readings: Mapping[Side, SideResult]) -> None:
        if Side.BASE not in readings:
            return
        head, base = (
            files_of(each.name for each in readings[side].results.measurements)
            for side in (Side.HEAD, Side.BASE)
        )
        if readings[Side.BASE].usage.exit_code and (head - base) & self.diff.overwritten:
            raise FromHeadFailedError
