"""A pytest plugin that lists benchmarks, and cuts from a round whatever is not measuring.

The warm-up does all that its command says. $BENCH_ONLY is empty until then.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import zlib
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

_FIXTURES = {"benchmark", "codspeed_benchmark"}
# Many short processes say more than a few long ones. The command's own options win over these.
_DEFAULTS = {
    "benchmark_max_time": ["--benchmark-max-time=0.1"],
    "codspeed_max_time": ["--codspeed-max-time=0.1", "--codspeed-warmup-time=0.05"],
    # pytest-randomly must shuffle both sides alike. They share this seed in each round.
    "randomly_seed": [f"--randomly-seed={zlib.crc32(os.environb.get(b'PYTHONHASHSEED', b''))}"],
}
_NOTHING_COLLECTED = 5
_IN_A_SESSION = "BENCH_PYTEST_SESSION"
_SHORTEST_CPU_BATCH, _COLD_CALL_SECONDS = "0.0005", 0.05


def _names_in(variable: str) -> set[str]:
    path = Path(os.environ.get(variable, ""))
    return set(path.read_text("utf-8").splitlines()) if path.is_file() else set()


_WANTED, _SKIPPED = _names_in("BENCH_ONLY"), _names_in("BENCH_SKIP")
_LISTING = bool(os.environ.get("BENCH_PYTEST_LIST"))
_OUTPUT = os.environ.get("BENCH_OUTPUT")


def _load_saved(name: str) -> Any:
    path = Path(_OUTPUT).with_name(f"pytest-{name}.json") if _OUTPUT else None
    return json.loads(path.read_text("utf-8")) if path and path.is_file() else {}


def _save(name: str, value: Any) -> None:
    if _OUTPUT:
        text = json.dumps(value, default=str)
        Path(_OUTPUT).with_name(f"pytest-{name}.json").write_text(text, "utf-8")


_FILES: dict[str, list[str]] = _load_saved("files") if _WANTED and not _LISTING else {}
"""The benchmarks of each file that was collected."""

# As it loads, pytest-benchmark would start git a dozen times to describe the same commit again.
if _WANTED and (_COMMIT := _load_saved("commit")) and find_spec("pytest_benchmark"):
    _utils: Any = import_module("pytest_benchmark.utils")
    _utils.get_commit_info = lambda *_: dict(_COMMIT)
    _utils.get_project_name = lambda: _COMMIT.get("project")


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> None:
    if _IN_A_SESSION in os.environ:  # A benchmark has started pytest, and measures all it does.
        early_config.pluginmanager.unregister(sys.modules[__name__])
        return
    os.environ[_IN_A_SESSION] = "1"
    early_config.add_cleanup(lambda: os.environ.pop(_IN_A_SESSION, None))
    for option, defaults in _DEFAULTS.items():
        if hasattr(early_config.known_args_namespace, option):
            args[:0] = defaults
    if _LISTING:
        args[:0] = ["--collect-only", "--continue-on-collection-errors"]


def pytest_configure(config: Any) -> None:
    if os.environ.get("BENCH_LOCKSTEP"):
        import_module("benchfleet_lockstep_pytest").install(config)
    if "process_time" in str(getattr(config.option, "benchmark_timer", "")):
        # A CPU timer takes over a microsecond to read, so short calls must be timed in batches.
        seconds = config.option.benchmark_min_time
        config.option.benchmark_min_time = max(seconds, type(seconds)(_SHORTEST_CPU_BATCH))
        _calibrate_on_a_warm_call()


def _calibrate_on_a_warm_call() -> None:
    """A slow first call makes pytest-benchmark time calls singly, the CPU timer's cost included."""
    fixture_class = import_module("pytest_benchmark.fixture").BenchmarkFixture
    calibrate = fixture_class._calibrate_timer

    def calibrate_again_if_cold(fixture: Any, runner: Any) -> Any:
        found = calibrate(fixture, runner)
        seconds, calls = found[:2]
        return calibrate(fixture, runner) if calls == 1 and seconds < _COLD_CALL_SECONDS else found

    fixture_class._calibrate_timer = calibrate_again_if_cold


if int(pytest.__version__.partition(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: Path) -> bool | None:
        """None leaves the choice to pytest."""
        names = _FILES.get(str(collection_path))
        return True if names is not None and _SKIPPED.issuperset(names) else None


@pytest.hookimpl(hookwrapper=True)
def pytest_collection_modifyitems(config: Any, items: list[Any]) -> Any:
    files: dict[str, list[str]] = {}
    for item in items:
        names = files.setdefault(str(item.fspath), [])
        # A test may ask for the fixture as it runs, and then only its results show what it is.
        if _is_benchmark(item, config) or _name(item, config) in _WANTED:
            names.append(_name(item, config))
    if _WANTED and not _LISTING and files.keys() - _FILES.keys():
        _save("files", {**files, **_FILES})
    yield
    benchmarks = {name for names in files.values() for name in names}
    if _LISTING:
        with Path(os.environ["BENCH_LIST"]).open("a", encoding="utf-8") as file:
            file.writelines(f"{n}\n" for n in (_name(i, config) for i in items) if n in benchmarks)
    elif _WANTED or getattr(config.option, "benchmark_only", False):
        running = benchmarks - _SKIPPED
        config.hook.pytest_deselected(items=[e for e in items if _name(e, config) not in running])
        items[:] = [each for each in items if _name(each, config) in running]


def _is_codspeed(config: Any) -> bool:
    return bool(getattr(config.option, "codspeed", False))


def _is_benchmark(item: Any, config: Any) -> bool:
    marked = _is_codspeed(config) and any(map(item.get_closest_marker, _FIXTURES))
    return marked or not _FIXTURES.isdisjoint(getattr(item, "fixturenames", ()))


def _name(item: Any, config: Any) -> str:
    """The test's name in the results. CodSpeed's paths start at the repository's root."""
    if not (_is_codspeed(config) and "::" in item.nodeid):
        return str(item.nodeid)
    from pytest_codspeed.utils import get_git_relative_uri_and_name

    return str(get_git_relative_uri_and_name(item.nodeid, config.rootpath)[0])


def pytest_sessionfinish(session: Any, exitstatus: int) -> None:
    # A `run` line may start pytest twice, and all that is wanted may be in the other.
    if exitstatus == _NOTHING_COLLECTED and _SKIPPED:
        session.exitstatus = 0
    if _WANTED:
        gc.freeze()  # On their way out, pytest and Python search the whole heap for garbage.


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_generate_machine_info() -> Any:
    """Asking for the CPU's details takes a second."""
    return _load_saved("machine") or None


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_update_machine_info(machine_info: Any) -> None:
    _save("machine", machine_info)


@pytest.hookimpl(tryfirst=True, optionalhook=True)
def pytest_benchmark_update_commit_info(commit_info: Any) -> None:
    if {"id", "dirty"} <= commit_info.keys():  # A project's own hook may give anything.
        _save("commit", commit_info)
