"""Lockstep for programs that follow the protocol: runs both sides, and a session beside them."""

import contextlib
import time
from collections.abc import Mapping
from dataclasses import replace

from benchfleet_agent.worker.measuring.modes.contract import ModeFailedError
from benchfleet_agent.worker.measuring.modes.lockstep.channel import Channel
from benchfleet_agent.worker.measuring.modes.lockstep.session import Session, SessionSettings
from benchfleet_agent.worker.measuring.modes.lockstep.turns import Pace
from benchfleet_agent.worker.measuring.runner import BenchmarkRunner, RoundRequest
from benchfleet_agent.worker.measuring.samples import SideResult
from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.model.plan import Plan
from benchfleet_shared.model.samples import Side

_LEAST_SECONDS, _MOST_SECONDS = 0.02, 0.1
"""The time that a benchmark gets on each side in a round."""
_LEAST_TRIAL_SECONDS, _MOST_TRIAL_SECONDS = 0.1, 1.0
_LEAST_TIMEOUT_SECONDS = 20
_NOT_PAIRED = "the sides do not reach it at the same point of their runs"
_NO_TURNS = "the program did not take turns"
_LEFT_OUT = "it did not take turns, as happens when it is not a time or has a timer of its own"


class SlicedRounds:
    """The rounds of one job whose program takes turns."""

    def __init__(self, plan: Plan, warm_up: Mapping[Side, SideResult], cpu: int) -> None:
        self._paces: dict[str, Pace] = {}
        self._start_up_seconds = 0.0
        """The part of the latest round in which no slice ran."""
        self._plan = plan
        self._order = {
            side: list(dict.fromkeys(each.name for each in result.results.measurements))
            for side, result in warm_up.items()
        }
        slowest = max(each.usage.wall_seconds for each in warm_up.values())
        self._timeout_seconds = max(_LEAST_TIMEOUT_SECONDS, 5 * slowest)
        self._cpu = cpu if plan.schedule.may_pin else None

    def run_round(self, runner: BenchmarkRunner, request: RoundRequest) -> dict[Side, SideResult]:
        assert request.reject
        dirs = {side: runner.checkouts[side].dirs for side in request.sides}

        def with_pipes(side: Side) -> HarnessEnv:
            folder = dirs[side].job_path(dirs[side].pipes)
            return request.harness_env(side) | HarnessEnv({"BENCH_LOCKSTEP": folder})

        channels = [Channel(side, each.pipes, self._timeout_seconds) for side, each in dirs.items()]
        settings = self._settings(request, runner.seed)
        session = Session(channels, settings, self._paces, request.reject)
        started = time.monotonic()
        try:
            with contextlib.closing(session):
                paired = replace(request, harness_env=with_pipes, same_addresses=True)
                results = runner.run_concurrently(paired, session)
                runner.latest_cpu = self._cpu
        finally:
            if session.broken:
                raise ModeFailedError(session.broken)
        self._start_up_seconds = time.monotonic() - started - session.seconds_in_slices
        # The caller deals with the benchmarks that failed.
        failed = {
            n for s, names in settings.benchmarks.items() for n in set(names) - results[s].working
        }
        unannounced = _LEFT_OUT if session.announced else _NO_TURNS
        for name in sorted(request.benchmarks - session.measured - failed):
            request.reject(name, _NOT_PAIRED if name in session.announced else unannounced)
        return results

    def _settings(self, request: RoundRequest, seed: int) -> SessionSettings:
        runs = len(request.sides) * len(request.benchmarks)
        # Each process has a bias of its own, so many short rounds say more than a few long ones.
        for_slices = self._start_up_seconds / 2
        seconds_each = min(max(for_slices / runs, _LEAST_SECONDS), _MOST_SECONDS)
        trial_seconds = self._plan.schedule.budget_seconds / 4 / runs
        return SessionSettings(
            benchmarks={
                side: [name for name in names if name in request.benchmarks]
                for side, names in self._order.items()
            },
            aliases=self._plan.aliases,
            seconds_each=seconds_each,
            trial_seconds=min(max(trial_seconds, _LEAST_TRIAL_SECONDS), _MOST_TRIAL_SECONDS),
            cpu=self._cpu,
            seed=seed + request.number,
        )
