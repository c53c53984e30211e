"""Which sides are still measured. Base may drop out for several reasons; head never does."""

from collections.abc import Iterable, Mapping

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_agent.worker.reporting.reporter import Reporter
from benchfleet_agent.worker.workspace.benchmark_files import CommitDiff, files_of
from benchfleet_shared.model.samples import Side
from benchfleet_shared.v1 import jobs_pb2


class FromHeadFailedError(Exception):
    """The signal that head's benchmark files fail on base, which must start over with its own.

    Otherwise one new import would make every benchmark in its file `added`, and hide a slowdown.
    """


class ActiveSides:
    """The sides that are still measured, and why base dropped out if it did."""

    def __init__(self, sides: Iterable[Side], diff: CommitDiff, reporter: Reporter) -> None:
        self.sides = list(sides)
        self.diff = diff
        self._reporter = reporter
        self.base_lacks_benchmarks = False
        """If so, all of head's benchmarks are reported as `added`."""
        self.benchmarks_are_new = False
        self.failure: jobs_pb2.Failure | None = None
        """Why base failed. The job then fails too, but head's values are still worth showing."""

    def base_is_unsupported(self) -> None:
        self.sides.remove(Side.BASE)
        self._reporter.caveat("Base fails `supported-if`, so head was measured alone.")

    def base_failed(self, error: JobFailedError, script: str | None = None) -> None:
        """Drop a base whose build or first run failed. For a run, `script` is the `run` command."""
        is_new = script is not None and self.diff.benchmarks_are_new(script, error.output)
        if self.diff.changes_copied_files and not is_new:
            raise FromHeadFailedError
        self.sides.remove(Side.BASE)
        if is_new:
            self.base_lacks_benchmarks = self.benchmarks_are_new = True
            self._reporter.caveat("The benchmarks are new in head, and do not run on base.")
        else:
            self.failure = self._reporter.failure(f"could not compare: {error}", error.output)

    def base_lacks_the_selection(self) -> None:
        """Drop a base that has none of the benchmarks that `--bench` chose."""
        if self.diff.changes_copied_files:
            raise FromHeadFailedError
        self.sides.remove(Side.BASE)
        self.base_lacks_benchmarks = True

    def check_first_results(self, results: Mapping[Side, SideResult]) -> None:
        """Raise if base gave no result from a benchmark file that head's version replaced."""
        if Side.BASE not in results:
            return
        missing = files_of(results[Side.HEAD].names) - files_of(results[Side.BASE].names)
        if results[Side.BASE].usage.exit_code and missing & self.diff.overwritten:
            raise FromHeadFailedError
