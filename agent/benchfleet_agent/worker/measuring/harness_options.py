"""Tells the suite's harness what to run: through its adapter, and in the file $BENCH_ONLY."""

from collections.abc import Collection, Iterable
from pathlib import Path

from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode
from benchfleet_agent.worker.measuring.results import renamed
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner
from benchfleet_shared.harnesses import PYTEST, harness_of
from benchfleet_shared.harnesses.contract import HarnessEnv, HarnessRequest, lockstep_helper
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side
from benchfleet_shared.readers import Results


class HarnessOptions:
    """What the harness is asked to do in the coming runs. Both sides are asked the same."""

    def __init__(self, plan: Plan, runner: BenchmarkRunner) -> None:
        head = runner.checkouts[Side.HEAD]
        self._runner = runner
        self._plan = plan
        self._head = head
        self._format = plan.results.options.format if plan.results else None
        self._wanted: Collection[str] = ()
        self._skip_file = head.dirs.inputs / "skipped"
        self.skipped: Collection[str] = ()
        self.harness = harness_of(self._format, plan.run) if plan.results else None
        head.only_file.write_text("")

    def learn_format(self, format_id: str) -> None:
        """Take the harness from the format of its results, which is surer than the `run` line."""
        if self._plan.results:
            self._format = format_id
            self.harness = harness_of(format_id, self._plan.run)

    def narrow(self, wanted: frozenset[str], known: frozenset[str]) -> None:
        """From now on, run only the `wanted` benchmarks, and skip the other `known` ones."""
        if (wanted, known - wanted) != (self._wanted, self.skipped):
            self._wanted, self.skipped = wanted, known - wanted
            self._write(self._head.only_file, self._wanted)
            self._write(self._skip_file, self.skipped)

    def environment(self, mode: MeasuringMode) -> HarnessEnv:
        harness = self.harness
        env = HarnessEnv()
        if not harness and self._plan.results:
            env = lockstep_helper(self._runner.hooks)
            # An unknown script may well start pytest, and other programs ignore its variables.
            harness = None if self._format else PYTEST
        if not harness:
            return env
        request = HarnessRequest(
            hooks=self._runner.hooks,
            format=self._format,
            wanted=self._with_old_names(self._wanted),
            skipped=self._with_old_names(self.skipped),
            keep_collecting=bool(self._plan.from_head),
        )
        skipping = {"BENCH_SKIP": self._head.dirs.job_path(self._skip_file)} if self.skipped else {}
        return env | harness.environment(mode.adjust(request)) | HarnessEnv(skipping)

    def with_usual_names(self, results: Results) -> Results:
        """Give the benchmarks of a narrowed run the names that they have in a whole run."""
        if not (self.harness and self.skipped):
            return results
        names = {each.name for each in results.measurements} - set(self.skipped)
        usual = {name: self.harness.usual_name(name, self._wanted) for name in names}
        return renamed(results, usual)

    def _with_old_names(self, names: Iterable[str]) -> set[str]:
        """Add the names that these benchmarks had before a rename, which base may still use."""
        present = set(names)
        return present | {old for old, new in self._plan.aliases.items() if new in present}

    def _write(self, path: Path, names: Iterable[str]) -> None:
        lines = (f"{name}\n" for name in sorted(self._with_old_names(names)))
        path.write_text("".join(lines), "utf-8")
