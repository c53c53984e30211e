"""Makes the `benchmark` fixtures of pytest-benchmark and pytest-codspeed take turns.

Only the timing loop is replaced. The fixture, its names and its report remain the plugin's own.
"""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from benchfleet_lockstep import Stopwatch, can_announce, measure, take_turns


def install(config: Any) -> None:
    if getattr(config.option, "codspeed", False):
        _patch_codspeed(import_module("pytest_codspeed.instruments.walltime"))
    elif "pytest_benchmark.fixture" in sys.modules:
        _patch_pytest_benchmark(sys.modules["pytest_benchmark.fixture"].BenchmarkFixture)


def _pedantic(name: str, one_round: Any, rounds: int, warmup_rounds: int) -> tuple[float, Any]:
    """Runs exactly the rounds that were asked for. Returns a round's time and the last result."""
    last = [None]
    for _ in range(warmup_rounds):
        one_round(Stopwatch())

    def run(calls: int, stopwatch: Stopwatch) -> None:
        for _ in range(calls):
            last[0] = one_round(stopwatch)

    return take_turns(name, run, total_calls=rounds), last[0]


def _untimed(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Calls a set-up or a teardown, if there is one. Profiles leave out stacks with this frame."""
    return function and function(*args, **kwargs)


@contextlib.contextmanager
def _untraced() -> Iterator[None]:
    """Keeps coverage from slowing the timed calls, as pytest-benchmark does."""
    tracer = sys.gettrace()
    sys.settrace(None)
    try:
        yield
    finally:
        sys.settrace(tracer)


def _patch_pytest_benchmark(fixture_class: Any) -> None:
    own_call, own_pedantic = fixture_class._raw, fixture_class._raw_pedantic

    def takes_turns(fixture: Any) -> bool:
        is_timed = not (fixture.disabled or fixture.cprofile)
        return is_timed and fixture._timer is time.perf_counter and can_announce(fixture.fullname)

    def call(self: Any, function_to_benchmark: Any, *args: Any, **kwargs: Any) -> Any:
        if not takes_turns(self):
            return own_call(self, function_to_benchmark, *args, **kwargs)
        runner = self._make_runner(function_to_benchmark, args, kwargs)
        with _untraced():
            seconds = take_turns(self.fullname, lambda calls, by: runner(range(calls), by.timer))
        self._make_stats(1).update(seconds)
        return function_to_benchmark(*args, **kwargs)

    def pedantic(self: Any, target: Any, **options: Any) -> Any:
        if not takes_turns(self):
            return own_pedantic(self, target, **options)
        setup, teardown = options["setup"], options.get("teardown")
        iterations = options["iterations"]
        loops = range(iterations) if iterations > 1 else None

        def one_round(stopwatch: Stopwatch, loops: range | None = loops) -> Any:
            args, kwargs = _untimed(setup) or (options["args"], options["kwargs"] or {})
            with _untraced():
                timed = self._make_runner(target, args, kwargs)(loops, stopwatch.timer)
            _untimed(teardown, *args, **kwargs)
            return None if loops else timed[1]

        rounds = options["rounds"], options["warmup_rounds"]
        seconds, result = _pedantic(self.fullname, one_round, *rounds)
        stats = self._make_stats(iterations)
        for _ in range(options["rounds"]):  # A test may work out a rate from their total.
            stats.update(seconds)
        return one_round(Stopwatch(), None) if loops else result

    fixture_class._raw, fixture_class._raw_pedantic = call, pedantic


def _patch_codspeed(walltime: Any) -> None:
    def record(instrument: Any, marker: Any, name: str, uri: str, seconds: float) -> None:
        config = walltime.BenchmarkConfig.from_codspeed_config_and_marker_data(
            instrument.config, marker
        )
        stats = walltime.BenchmarkStats.from_list(
            [seconds * 1e9], rounds=1, iter_per_round=1, warmup_iters=0, total_time=seconds
        )
        instrument.benchmarks.append(walltime.Benchmark(name, uri, config, stats))

    def call(self: Any, marker: Any, name: str, uri: str, fn: Any, *args: Any, **kw: Any) -> Any:
        result = fn(*args, **kw)
        record(self, marker, name, uri, measure(uri, lambda: fn(*args, **kw)))
        return result

    def pedantic(self: Any, marker: Any, options: Any, name: str, uri: str) -> Any:
        def one_round(stopwatch: Stopwatch, iterations: int = options.iterations) -> Any:
            args, kwargs = _untimed(options.setup_and_get_args_kwargs)
            with stopwatch:
                for _ in range(iterations):
                    result = options.target(*args, **kwargs)
            _untimed(options.teardown, *args, **kwargs)
            return result

        seconds, _ = _pedantic(uri, one_round, options.rounds, options.warmup_rounds)
        record(self, marker, name, uri, seconds / options.iterations)
        return one_round(Stopwatch(), 1)

    walltime.WallTimeInstrument.measure = call
    walltime.WallTimeInstrument.measure_pedantic = pedantic
