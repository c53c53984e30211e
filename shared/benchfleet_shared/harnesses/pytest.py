"""pytest, with the `benchmark` fixture of pytest-benchmark or pytest-codspeed."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from benchfleet_shared.harnesses.contract import (
    MAX_VARIABLE_BYTES,
    Harness,
    HarnessEnv,
    HarnessRequest,
    ListingRunner,
    ProfilerKind,
    lockstep_helper,
    prepend_path,
)
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.harnesses.project import Project
from benchfleet_shared.harnesses.pytest_draft import draft_pytest

_CPU_TIMER = ["--benchmark-timer=time.process_time", "--benchmark-min-time=0.0005"]


class Pytest(Harness):
    """The adapter for pytest. It uses PYTEST_ADDOPTS and the plugin in `hooks/pytest`."""

    formats = ("pytest-benchmark", "pytest-codspeed")
    command = re.compile(r"\bpy\.?test(?![\w./-])")
    needs_compiling = False
    takes_turns = True
    profiler = ProfilerKind.PY_SPY
    timing_loop = re.compile(r"/pytest_(benchmark|codspeed)/")

    def draft(self, project: Project) -> SuiteDraft | None:
        return draft_pytest(project, _listing(project.hooks))

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        listing = run(_listing(hooks))
        return listing.lines or listing.results

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        options = ["--continue-on-collection-errors"] if request.keep_collecting else []
        if request.cpu_timer and request.format != "pytest-codspeed":  # Which has no such option.
            options += _CPU_TIMER
        options += _deselect_options(request)
        env = _plugin(request.hooks)
        if request.lockstep:
            env |= lockstep_helper(request.hooks)
        if not options:
            return env
        return env | HarnessEnv(
            {"BENCH_PYTEST_OPTIONS": shlex.join(options)},
            ['PYTEST_ADDOPTS="${PYTEST_ADDOPTS-} $BENCH_PYTEST_OPTIONS"'],
        )


def _plugin(hooks: str) -> HarnessEnv:
    """Offers the plugin by an entry point, so a line that resets PYTHONPATH still runs."""
    return HarnessEnv(exports=[prepend_path("PYTHONPATH", posixpath.join(hooks, "pytest"))])


def _listing(hooks: str) -> HarnessEnv:
    return _plugin(hooks) | HarnessEnv({"BENCH_PYTEST_LIST": "1"})


def _deselect_options(request: HarnessRequest) -> list[str]:
    """Skips benchmarks even without the plugin. pytest deselects by prefix, so some must stay."""
    prefixes = {name[:end] for name in request.wanted for end in range(len(name))}
    options, room = [], MAX_VARIABLE_BYTES
    for name in sorted(set(request.skipped) - prefixes):
        option = f"--deselect={name}"
        room -= len(shlex.quote(option).encode()) + 1
        if room < 0:
            break
        options.append(option)
    return options
