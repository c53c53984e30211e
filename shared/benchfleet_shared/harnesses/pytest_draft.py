"""Drafts a suite for a project's pytest benchmarks, by asking pytest what it collects."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace

from benchfleet_shared.harnesses.contract import HarnessEnv
from benchfleet_shared.harnesses.draft import SuiteDraft, benchmark_folders
from benchfleet_shared.harnesses.project import Project, ToolOutput, folder_of
from benchfleet_shared.harnesses.python_environment import (
    VENV,
    WHY_VENV,
    VirtualEnvironment,
    bytecode_env,
    missing_modules,
    read_ini,
)

_FIXTURE = r"def \w+\([^)]*\b(codspeed_)?benchmark\b|fixturevalue\(.benchmark"
_MARKER = r"\bmark\.(codspeed_)?benchmark\b"
_FINDABLE = re.compile(r"(^|/)test_[^/]*$|_test\.py$")
_CONFIGS = ("pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
# What in a project's own `addopts` would spoil timing: the option that undoes it, and its plugin.
_ADDOPTS_OVERRIDES: Sequence[tuple[str, list[str], list[str]]] = (
    (r"--benchmark-disable\b(?!-)", ["--benchmark-enable"], []),
    (r"--cov\b", ["--no-cov"], ["pytest-cov"]),
    (r"--numprocesses|(^| )-n", ["-n0"], ["pytest-xdist"]),
    (r"(^| )-m", ["-m", ""], []),
)
_PYTEST = f"{VENV}/bin/python -m pytest -q"


def draft_pytest(project: Project, listing: HarnessEnv) -> SuiteDraft | None:
    files = _likely_files(project)
    if not files:
        return None
    addopts, root_folder = _configuration(project, files[0])
    overrides = [each[1:] for each in _ADDOPTS_OVERRIDES if re.search(each[0], addopts)]
    options = [word for words, _ in overrides for word in words]
    environment = VirtualEnvironment.around(project, files[0])
    codspeed = _needs_codspeed(project, files, environment)
    plugins = [plugin for _, plugins in overrides for plugin in plugins]
    harness = "pytest-codspeed" if codspeed else "pytest-benchmark"
    environment = environment.for_harness("pytest", *plugins, harness)
    if codspeed:
        options = [*(each for each in options if each != "--benchmark-enable"), "--codspeed"]

    left_out: dict[str, str] = {}
    if project.may_install:
        collection = _Collection(project, listing, options, files)
        if working := environment.install_until_working(project, collection.run):
            if collection.is_empty:
                return None
            environment, left_out = working, collection.lacking
            files = collection.files(root_folder) or files
    options += [f"--deselect={name}" for name in left_out]
    folders = benchmark_folders(files)
    # pytest finds only test_*.py in a folder, but takes any file that it is given.
    targets = folders if all(map(_FINDABLE.search, files)) else files
    draft = SuiteDraft(
        name="pytest",
        found=harness,
        build=environment.build,
        build_comments=[WHY_VENV],
        run=f"{_PYTEST} {shlex.join([*targets, *options])}",
        run_comments=_why_left_out(left_out, environment),
        env=bytecode_env(),
        results={"format": harness},
        allow_exit=[1],
        from_head=folders,
    )
    return _for_codspeed(draft, root_folder) if codspeed else _for_pytest_benchmark(draft)


def _for_pytest_benchmark(draft: SuiteDraft) -> SuiteDraft:
    # Batches of 0.1 ms keep the timer's own cost out of a short call.
    timing = "--benchmark-min-rounds=3 --benchmark-min-time=0.0001"
    run = f'{draft.run} --benchmark-only --benchmark-json="$BENCH_OUTPUT" {timing}'
    return replace(draft, run=run, time_option="--benchmark-max-time={seconds}")


def _for_codspeed(draft: SuiteDraft, root_folder: str) -> SuiteDraft:
    source = posixpath.normpath(f"{root_folder}/.codspeed/results_*.json")
    return replace(
        draft,
        time_option="--codspeed-warmup-time={seconds} --codspeed-max-time={seconds}",
        results={"format": "pytest-codspeed", "from": source},
    )


class _Collection:
    """The benchmarks that pytest collects from the files that seem to hold some."""

    def __init__(
        self, project: Project, listing: HarnessEnv, options: list[str], files: Sequence[str]
    ) -> None:
        self._project = project
        self._listing = listing
        self._command = f"{_PYTEST} --color=no {shlex.join([*files, *options])}"
        self._is_codspeed = "--codspeed" in options
        self._names: list[str] = []
        self.is_empty = False
        """The files load, and hold no benchmark after all."""
        self.lacking: dict[str, str] = {}
        """The benchmarks that import a module which is not installed, and that module."""

    def run(self) -> ToolOutput:
        """Collects and runs the benchmarks once. It is `ok` if at least one of them can run."""
        self._project.progress("Asking pytest for the benchmarks")
        listed = self._project.scratch / "pytest-list"
        listed.write_text("")
        env = {**self._listing.env, "BENCH_LIST": str(listed)}
        collected = self._project.run(self._listing.script(self._command), env)
        self._names, self.lacking = listed.read_text("utf-8").splitlines(), {}
        self.is_empty = collected.ok and not self._names
        if not (collected.ok and self._names):
            return collected
        # A comparison with another library often imports it only when it runs.
        ran = self._project.run(
            self._listing.script(f"{self._command} -rfE --tb=short {self._once}"),
            {"COLUMNS": "10000"},
        )
        lacking = {
            name: modules[0]
            for name, cause in re.findall(r"^(?:FAILED|ERROR) (.+?) - (.*)", ran.stdout, re.M)
            if (modules := missing_modules(cause))
        }
        if len(lacking) >= len(self._names) or re.search(r"fixture '\w+' not found", ran.stdout):
            return ran._replace(ok=False)
        lacking = self._as_node_ids(lacking)
        # pytest deselects by prefix, so leaving out test_a would also leave out test_ab.
        working = [name for name in self._names if name not in lacking]
        self.lacking = {
            name: module
            for name, module in lacking.items()
            if not any(each.startswith(name) for each in working)
        }
        return collected

    def files(self, root_folder: str) -> list[str]:
        """The files that hold a benchmark which can run."""
        paths = (name.partition("::")[0] for name in self._names if name not in self.lacking)
        # pytest's names start at the folder of its configuration; CodSpeed's at the repository's.
        folder = "." if self._is_codspeed else root_folder
        found = (posixpath.normpath(posixpath.join(folder, path)) for path in paths)
        return [path for path in dict.fromkeys(found) if path in self._project.paths]

    @property
    def _once(self) -> str:
        if self._is_codspeed:
            return "--codspeed-warmup-time=0 --codspeed-max-rounds=1"
        return "--benchmark-only --benchmark-max-time=0 --benchmark-min-rounds=1"

    def _as_node_ids(self, by_summary_name: dict[str, str]) -> dict[str, str]:
        """pytest's summary names a test from the working folder, not from its root folder."""
        return {
            name: module
            for shown, module in by_summary_name.items()
            for name in self._names
            if shown.endswith(name)
        }


def _likely_files(project: Project) -> list[str]:
    """The files with a test that has the marker, or takes the fixture or one built on it."""
    mentions = project.containing("*.py", f"{_FIXTURE}|{_MARKER}")
    wrapper = r"@.*fixture.*\n(?:async )?def (\w+)\([^)]*\b(?:codspeed_)?benchmark\b"
    wrappers = {name for path in mentions for name in re.findall(wrapper, project.text(path))}
    fixtures = "|".join(["(?:codspeed_)?benchmark", *sorted(wrappers)])
    renames_tests = any(project.containing(f"*{each}", "python_functions") for each in _CONFIGS)
    test = r"def \w*" if renames_tests else r"def test\w*"
    takes_one = rf"{test}\([^)]*\b({fixtures})\b|fixturevalue\(.benchmark|{_MARKER}"
    return [path for path in project.containing("*.py", takes_one) if "conftest" not in path]


def _needs_codspeed(
    project: Project, files: Sequence[str], environment: VirtualEnvironment
) -> bool:
    """pytest-benchmark is quicker, and runs CodSpeed's benchmarks unless they use its own API."""
    texts = [project.text(path) for path in files]
    declared = environment.provider_of("pytest-codspeed")
    marked_tests = (
        re.findall(rf"{_MARKER}[^\n]*\n(?:(?!def ).*\n)*?.*def \w+\(([^)]*)", text)
        for text in texts
    )
    only_marked = any("benchmark" not in each[-1] for tests in marked_tests for each in tests)
    own_api = any(re.search(r"codspeed_benchmark|^from pytest_codspeed", t, re.M) for t in texts)
    no_fixture = not any(re.search(_FIXTURE, text) for text in texts)
    return own_api or bool(declared and (only_marked or no_fixture))


def _configuration(project: Project, path: str) -> tuple[str, str]:
    """The `addopts` that pytest would use for this file, and the folder that it takes as root."""
    fallback = None
    while config := project.nearest(path, *_CONFIGS):
        folder = folder_of(config)
        for name in _CONFIGS:
            if (addopts := _addopts(project, posixpath.join(folder, name))) is not None:
                return addopts, folder
        fallback = fallback or folder
        if folder == ".":
            break
        path = folder
    return "", fallback or "."


def _addopts(project: Project, config: str) -> str | None:
    """The file's `addopts`, or None if it does not configure pytest."""
    section = None
    if config.endswith("pyproject.toml"):
        section = project.toml(config).get("tool", {}).get("pytest")
        section = section and section.get("ini_options", section)
    elif config.endswith(".toml"):
        section = project.toml(config).get("pytest")
    else:
        ini = read_ini(project.text(config))
        name = "tool:pytest" if config.endswith(".cfg") else "pytest"
        section = ini[name] if ini.has_section(name) else None
    if section is None:
        return None
    addopts = section.get("addopts", "")
    return " ".join(addopts.split() if isinstance(addopts, str) else addopts)


def _why_left_out(lacking: dict[str, str], environment: VirtualEnvironment) -> list[str]:
    if not lacking:
        return []
    modules = sorted(set(lacking.values()))
    providers = {each.name for each in map(environment.provider_of, modules) if each and each.name}
    named = " and ".join(f"`{name}`" for name in sorted(providers))
    remedy = f"; to measure them, install {named}" if providers else ""
    return [f"Benchmarks that import {', '.join(modules)} are left out{remedy}."]
