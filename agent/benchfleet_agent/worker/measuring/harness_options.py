"""Tells the suite's harness what to run: through its adapter, and in the file $BENCH_ONLY."""

from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from benchfleet_agent.worker.measuring.results import renamed
from benchfleet_agent.worker.workspace.sides import Checkout
from benchfleet_shared.harnesses import PYTEST, harness_of, hooks
from benchfleet_shared.harnesses.contract import HarnessEnv, HarnessRequest
from benchfleet_shared.model.plan import Mode, Plan
from benchfleet_shared.readers import Results


class HarnessOptions:
    """What is asked of the harness in the coming runs. Both sides are asked the same."""

    def __init__(self, plan: Plan, head: Checkout) -> None:
        self._plan = plan
        self._head = head
        self._format = plan.results.options.format if plan.results else None
        self._wanted: Collection[str] = ()
        self._skip_file = head.dirs.inputs / "skipped"
        self.skipped: Collection[str] = ()
        self.harness = harness_of(self._format, plan.run) if plan.results else None
        self.cpu_timer = plan.schedule.mode == Mode.DUET
        head.only_file.write_text("")

    @cached_property
    def hooks(self) -> str:
        """Their folder, as commands see it."""
        folder = self._head.dirs.inputs / "hooks"
        hooks.install(folder)
        return self._head.dirs.job_path(folder)

    def learn_format(self, format_id: str) -> None:
        if self._plan.results:
            self._format, self.harness = format_id, harness_of(format_id, self._plan.run)

    def narrow(self, wanted: frozenset[str], known: frozenset[str]) -> None:
        if (wanted, known - wanted) != (self._wanted, self.skipped):
            self._wanted, self.skipped = wanted, known - wanted
            self._write(self._head.only_file, self._wanted)
            self._write(self._skip_file, self.skipped)

    def environment(self) -> HarnessEnv:
        # A script may well start pytest, and pytest's controls mean nothing to other programs.
        is_unknown = self._plan.results and not self._format
        if not (harness := self.harness or (PYTEST if is_unknown else None)):
            return HarnessEnv()
        request = HarnessRequest(
            hooks=self.hooks,
            format=self._format,
            wanted=self._by_any_name(self._wanted),
            skipped=self._by_any_name(self.skipped),
            cpu_timer=self.cpu_timer,
            keep_collecting=bool(self._plan.from_head),
        )
        skipping = {"BENCH_SKIP": self._head.dirs.job_path(self._skip_file)} if self.skipped else {}
        return harness.environment(request) | HarnessEnv(skipping)

    def with_usual_names(self, results: Results) -> Results:
        if not (self.harness and self.skipped):
            return results
        names = {each.name for each in results.measurements} - {*self.skipped}
        return renamed(results, {e: self.harness.usual_name(e, self._wanted) for e in names})

    def _by_any_name(self, names: Iterable[str]) -> set[str]:
        """Base may still know a benchmark by its old name."""
        present = set(names)
        return present | {old for old, new in self._plan.aliases.items() if new in present}

    def _write(self, path: Path, names: Iterable[str]) -> None:
        path.write_text("".join(f"{name}\n" for name in sorted(self._by_any_name(names))), "utf-8")
