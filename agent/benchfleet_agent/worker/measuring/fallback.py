"""Runs rounds in the job's mode, and interleaves the benchmarks that the mode does not suit."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from benchfleet_agent.errors import JobFailedError
from benchfleet_agent.worker.measuring.harness_options import HarnessOptions
from benchfleet_agent.worker.measuring.modes import INTERLEAVED
from benchfleet_agent.worker.measuring.modes.contract import MeasuringMode, ModeFailedError
from benchfleet_agent.worker.measuring.modes.selection import fallback_caveat
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult, joined
from benchfleet_shared.model.samples import Side

RoundResults = dict[Side, SideResult]
_MAX_NAMES_IN_A_CAVEAT = 3
_FAILED_AT_ONCE = "failed while both sides were running, as with a fixed port or a lock file"


class FallbackRounds:
    """The rounds of a mode that runs both sides at once, which can itself make a benchmark fail.

    Such a benchmark is interleaved in the same round, and from then on. A failure that is really
    the benchmark's own then shows there.
    """

    def __init__(
        self,
        mode: MeasuringMode,
        runner: BenchmarkRunner,
        options: HarnessOptions,
        warm_up: Mapping[Side, SideResult],
        observe: Callable[[RoundResults], RoundResults],
    ) -> None:
        self._mode = mode
        self._runner = runner
        self._options = options
        self._observe = observe
        self._warm_up = warm_up
        self._known = frozenset.union(*(each.names for each in warm_up.values()))
        failing = frozenset.union(*(each.names - each.working for each in warm_up.values()))
        self._own = set(self._known - failing)
        """The benchmarks that the mode still measures."""
        self._reasons: defaultdict[str, list[str]] = defaultdict(list)
        self._failed_runs = 0
        self._lead = Counter[str]()
        """How many more of a benchmark's rounds were in the mode than were interleaved."""

    def run_trial(self, number: int, sides: Sequence[Side], known: frozenset[str]) -> None:
        self._run_in_mode(number, sides, frozenset(self._own), known)

    def run(
        self, number: int, sides: Sequence[Side], wanted: frozenset[str], known: frozenset[str]
    ) -> RoundResults:
        in_mode = self._run_in_mode(number, sides, wanted, known)
        interleaved = self._run_interleaved(number, sides, wanted - self._own, known)
        self._options.narrow(wanted, known)
        self._lead.update(wanted & self._own)
        self._lead.subtract(wanted - self._own)
        return {
            side: joined(
                [part[side] for part in (in_mode, interleaved) if side in part]
                or [self._warm_up[side].only(())]
            )
            for side in sides
        }

    def mostly_in_mode(self) -> set[str]:
        """The benchmarks that had most of their rounds in the mode, and so have its values."""
        return {name for name, lead in self._lead.items() if lead > 0}

    def caveats(self) -> list[str]:
        return [
            fallback_caveat(f"For {_listed(names)}, the sides", self._mode, reason)
            for reason, names in self._reasons.items()
        ]

    def _run_in_mode(
        self, number: int, sides: Sequence[Side], wanted: frozenset[str], known: frozenset[str]
    ) -> RoundResults:
        while chosen := wanted & self._own:
            self._options.narrow(chosen, known)
            env = self._options.environment(self._mode)
            request = RoundRequest(number, sides, lambda _: env, chosen, self._reject)  # noqa: B023
            try:
                results = self._observe(self._mode.run_round(self._runner, request))
            except ModeFailedError as error:
                self._note_failed_run(chosen, str(error))
                continue
            except JobFailedError:
                self._note_failed_run(chosen, f"`run` {_FAILED_AT_ONCE}")
                continue
            missing = {
                name
                for side, each in results.items()
                for name in (chosen & self._warm_up[side].working) - each.working
            }
            if missing >= chosen:
                self._note_failed_run(chosen, f"it {_FAILED_AT_ONCE}")
                continue
            for name in sorted(missing):
                self._reject(name, f"it {_FAILED_AT_ONCE}")
            # What failed only now is run again. What failed in the warm-up too must still show.
            return {
                side: replace(
                    each.only(chosen & self._own),
                    usage=replace(each.usage, exit_code=self._warm_up[side].usage.exit_code),
                )
                for side, each in results.items()
            }
        return {}

    def _run_interleaved(
        self, number: int, sides: Sequence[Side], chosen: frozenset[str], known: frozenset[str]
    ) -> RoundResults:
        # A side that has none of them would give no results, which counts as a failure.
        sides = [each for each in sides if chosen - (self._known - self._warm_up[each].names)]
        if not sides:
            return {}
        self._options.narrow(chosen, known)
        request = RoundRequest(number, sides, lambda _: self._options.environment(INTERLEAVED))
        results = self._observe(INTERLEAVED.run_round(self._runner, request))
        return {side: each.only(each.names - self._own) for side, each in results.items()}

    def _note_failed_run(self, chosen: frozenset[str], reason: str) -> None:
        """Reject them all, unless this is the first failure and the mode has named its cause."""
        self._failed_runs += 1
        if chosen <= self._own or self._failed_runs > 1:
            for name in sorted(chosen):
                self._reject(name, reason)

    def _reject(self, name: str, reason: str) -> None:
        if name in self._own:
            self._own.remove(name)
            self._reasons[reason].append(name)


def _listed(names: Sequence[str]) -> str:
    shown = [f"`{name}`" for name in names[:_MAX_NAMES_IN_A_CAVEAT]]
    if more := len(names) - len(shown):
        shown.append(f"{more} more")
    return shown[0] if len(shown) == 1 else f"{', '.join(shown[:-1])} and {shown[-1]}"
