"""Which benchmarks a job has, and which of them `--bench` chooses."""

from collections.abc import Mapping, Set

from benchfleet_agent.errors import BadInputError
from benchfleet_agent.worker.measuring.active_sides import ActiveSides
from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_agent.worker.workspace.benchmark_files import swapping_scripts
from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.model.selection import select
from benchfleet_shared.readers import Measurement


class BenchmarkList:
    """The benchmarks of a job: those that the harness listed, and those seen in its results."""

    def __init__(self, plan: Plan, active_sides: ActiveSides) -> None:
        self._plan = plan
        self._active_sides = active_sides
        self._chosen: frozenset[str] = frozenset()
        self.known: frozenset[str] = frozenset()
        """Every name, whether `--bench` chose it or not."""
        self.measured: dict[str, Measurement] = {}
        """The primary metric of each chosen benchmark that has given a result."""
        self.vanished: frozenset[str] = frozenset()
        """Those that head lacks, and that base had until `from-head` replaced its files."""

    def ask_harness(self, runner: BenchmarkRunner, options: HarnessOptions) -> None:
        """List the benchmarks before measuring, if `--bench` or `from-head` needs their names."""
        plan, harness = self._plan, options.harness
        if not harness:
            return

        def names_on(side: Side) -> frozenset[str]:
            found = harness.list_benchmarks(
                runner.hooks, plan.benchmarks, lambda env: runner.run_listing(side, env)
            )
            return frozenset(plan.aliases.get(name, name) for name in found)

        has_base = Side.BASE in self._active_sides.sides
        base_lost_files = has_base and self._active_sides.diff.replaces_files
        may_have_vanished = base_lost_files and not harness.needs_compiling
        if not (plan.benchmarks or may_have_vanished):
            return
        if not (head := names_on(Side.HEAD)):
            return
        if may_have_vanished:
            swap, swap_back = swapping_scripts(plan.from_head, runner.checkouts[Side.BASE])
            runner.move_files(Side.BASE, swap)
            self.vanished = names_on(Side.BASE) - head
            runner.move_files(Side.BASE, swap_back)
        if plan.benchmarks:
            base = names_on(Side.BASE) if has_base else frozenset()
            self._add(head | base | self.vanished)
            self._check_selection(head, base)
            self.vanished &= self._chosen
            self.known = head | base | self.vanished
            options.narrow(self._chosen, self.known)

    def observe(self, results: Mapping[Side, SideResult]) -> dict[Side, SideResult]:
        """Learn the names in a round's results, and return the results of the chosen benchmarks.

        Results are filtered here because not every harness can be told what to leave out.
        """
        is_first = not self.measured
        seen = [each for result in results.values() for each in result.results.measurements]
        self._add(frozenset(each.name for each in seen))
        for each in seen:
            if each.name in self._chosen:
                self.measured.setdefault(each.name, each)
        if not self._plan.benchmarks:
            return dict(results)
        # If head's run failed, the benchmarks that it lacks are reported as failed instead.
        if is_first and not (results[Side.HEAD].usage.exit_code and self.measured):
            base = results[Side.BASE].names if Side.BASE in results else frozenset()
            self._check_selection(results[Side.HEAD].names, base)
        return {side: result.only(self._chosen) for side, result in results.items()}

    def _add(self, names: frozenset[str]) -> None:
        if names <= self.known:
            return
        self.known |= names
        patterns = self._plan.benchmarks
        try:
            self._chosen = select(patterns, self.known) if patterns else self.known
        except NotFoundError as error:
            raise BadInputError(str(error)) from error

    def _check_selection(self, head: Set[str], base: Set[str]) -> None:
        """Check that each side has a chosen benchmark. An empty `base` means that it is unknown."""
        if not self._chosen & head:
            raise BadInputError(
                "--bench chooses only benchmarks that head does not run, such as "
                f"`{min(self._chosen)}`; choose others, or drop it"
            )
        if base and not self._chosen & base and Side.BASE in self._active_sides.sides:
            self._active_sides.base_lacks_the_selection()
