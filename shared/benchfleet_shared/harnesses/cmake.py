"""Finds a CMake configuration that builds some sources, and asks CMake where the programs go."""

import json
import posixpath
import re
import shlex
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from benchfleet_shared.harnesses.project import Project

_FOLDER = ".bench-build"
_MAX_CONFIGURATIONS = 40
_BENCHMARK_OPTION = re.compile(r"BENCH|(^|_)PERF", re.IGNORECASE)


class CMakeBuild(NamedTuple):
    """The commands that build a project's benchmarks with CMake, and the programs they make."""

    commands: list[str]
    comments: list[str]
    programs: list[str]
    """Paths relative to the project's root."""
    is_configured: bool = True
    """False if no configuration worked, and all the rest is a guess."""


@dataclass(frozen=True)
class _Configuration:
    source: str
    options: tuple[tuple[str, bool], ...] = ()
    """The options that differ from the project's defaults."""
    empty_files: tuple[str, ...] = ()
    """Placeholders for sources in missing submodules, which CMake needs for every target."""

    @property
    def commands(self) -> list[str]:
        defines = (f"-D{name}={'ON' if on else 'OFF'}" for name, on in self.options)
        cmake = ["cmake", "-S", self.source, "-B", _FOLDER, "-DCMAKE_BUILD_TYPE=Release", *defines]
        creating = [f"install -D /dev/null {shlex.quote(path)}" for path in self.empty_files]
        # -g1 gives profiles their files and lines, and changes no instruction.
        return [*creating, f'CXXFLAGS="${{CXXFLAGS-}} -g1" {shlex.join(cmake)}']

    def setting(self, name: str, on: bool) -> "_Configuration":
        return replace(self, options=(*self.options, (name, on)))


def plan_build(project: Project, sources: Collection[str]) -> CMakeBuild:
    """Finds how to build `sources`.

    If no configuration works, returns the default one, so that the user sees its error.
    """
    above = PurePosixPath(next(iter(sources))).parents
    tops = [str(each) for each in reversed(above) if str(each / "CMakeLists.txt") in project.paths]
    # Benchmarks are sometimes a project of their own, which the top one never includes.
    tops = [top for top in tops if _is_a_project(project, top)] or tops
    for top in tops:
        project.progress(f"Asking CMake for the targets of {PurePosixPath(top, 'CMakeLists.txt')}")
        found = _ConfigurationSearch(project, sources).run(_Configuration(top))
        shutil.rmtree(project.root / _FOLDER, ignore_errors=True)
        if found:
            return _build(*found)
    guess = _build(_Configuration(tops[0]), {"benchmarks": f"{_FOLDER}/benchmarks"})
    return guess._replace(is_configured=False)


def _is_a_project(project: Project, folder: str) -> bool:
    text = project.text(posixpath.join(folder, "CMakeLists.txt"))
    return bool(re.search(r"^\s*project\s*\(", text, re.MULTILINE | re.IGNORECASE))


def _build(configuration: _Configuration, programs: dict[str, str]) -> CMakeBuild:
    comments = []
    if not all(on for _, on in configuration.options):
        comments.append("The options that are OFF need something that this machine lacks.")
    if configuration.empty_files:
        comments.append("Empty files stand in for a submodule's, which only other targets use.")
    build = f'cmake --build {_FOLDER} --parallel "$(nproc)" --target {shlex.join(programs)}'
    return CMakeBuild([*configuration.commands, build], comments, list(programs.values()))


class _ConfigurationSearch:
    """A depth-first search for a configuration that builds the benchmarks.

    It changes one option at a time, and continues from each change that has a new outcome.
    """

    def __init__(self, project: Project, sources: Collection[str]) -> None:
        self._project = project
        self._sources = {project.root / each for each in sources}
        self._api = project.root / _FOLDER / ".cmake/api/v1"
        self._defaults: dict[str, bool] = {}
        self._outcomes: set[str] = set()
        self._tries = 0

    def run(self, configuration: _Configuration) -> tuple[_Configuration, dict[str, str]] | None:
        if self._tries == _MAX_CONFIGURATIONS:
            return None
        self._tries += 1
        error = self._configure(configuration)
        if not error and (programs := self._programs()):
            return configuration, programs
        if (outcome := error or repr(sorted(self._defaults))) in self._outcomes:
            return None
        self._outcomes.add(outcome)
        changes = (
            self._changes_for_error(configuration, error)
            if error
            else self._changes_to_enable_benchmarks(configuration)
        )
        return next(filter(None, map(self.run, changes)), None)

    def _configure(self, configuration: _Configuration) -> str:
        """Runs CMake and returns its errors. Reusing the folder saves the compiler checks."""
        (self._api / "query").mkdir(parents=True, exist_ok=True)
        (self._api / "query/codemodel-v2").touch()
        chosen = dict(configuration.options)
        every = replace(configuration, options=tuple((self._defaults | chosen).items()))
        result = self._project.run("\n".join(every.commands))
        for path in configuration.empty_files:
            (self._project.root / path).unlink(missing_ok=True)
        cache = self._project.text(f"{_FOLDER}/CMakeCache.txt")
        for name, value in re.findall(r"^(?!CMAKE_|CPACK_)(\w+):BOOL=(.*)", cache, re.MULTILINE):
            self._defaults.setdefault(name, value.upper() in ("ON", "TRUE", "YES", "1"))
        return "" if result.ok else result.stderr.partition("CMake Error")[2] or result.output

    def _changes_to_enable_benchmarks(
        self, configuration: _Configuration
    ) -> Iterator[_Configuration]:
        """For a configuration that builds no benchmark. They are often built only with tests."""
        off = [name for name in self._untouched(configuration) if not self._defaults[name]]
        for_benchmarks = list(filter(_BENCHMARK_OPTION.search, off))
        for_tests = [name for name in off if re.search("TEST|DEVELOPER", name.upper())]
        for name in sorted(for_benchmarks, key=len) + sorted(for_tests, key=len):
            yield configuration.setting(name, True)
        for name in for_benchmarks:
            for other in for_tests:
                yield configuration.setting(name, True).setting(other, True)

    def _changes_for_error(
        self, configuration: _Configuration, error: str
    ) -> Iterator[_Configuration]:
        on = [
            name
            for name in self._untouched(configuration)
            # The first word is often the project's name.
            if self._defaults[name] and not _BENCHMARK_OPTION.search(name.split("_", 1)[-1])
        ]
        words = set(re.findall(r"[A-Z]{3,}", error.replace(str(self._project.root), "").upper()))
        # An option is often named after the folder or the package that it brings in.
        named = [name for name in on if name.upper().rpartition("_")[2] in words]
        yield from (configuration.setting(name, False) for name in named)
        if missing := self._missing_sources(error):
            yield replace(configuration, empty_files=(*configuration.empty_files, *missing))
        yield from (configuration.setting(name, False) for name in on if name not in named)

    def _untouched(self, configuration: _Configuration) -> list[str]:
        return [name for name in self._defaults if name not in dict(configuration.options)]

    def _missing_sources(self, error: str) -> list[str]:
        paths = re.findall(r"Cannot find source file:\s+(.+)", error)
        relative = (posixpath.relpath(self._project.root / p, self._project.root) for p in paths)
        submodules = tuple(f"{each}/" for each in self._project.missing_submodules)
        return [path for path in relative if path.startswith(submodules)]

    def _programs(self) -> dict[str, str]:
        """The path of each executable target that compiles one of the sources."""

        def reply(name: str) -> Any:
            return json.loads((self._api / "reply" / name).read_text("utf-8"))

        indexes = sorted(self._api.glob("reply/index-*.json"))
        if not indexes:
            return {}
        model = reply(reply(indexes[-1].name)["reply"]["codemodel-v2"]["jsonFile"])
        top = self._project.root / model["paths"]["source"]
        targets = [reply(each["jsonFile"]) for each in model["configurations"][0]["targets"]]
        holding = {
            target["id"]
            for target in targets
            if any(top / each["path"] in self._sources for each in target.get("sources", ()))
        }
        return {
            target["name"]: posixpath.relpath(
                self._project.root / _FOLDER / target["artifacts"][0]["path"], self._project.root
            )
            for target in targets
            if target["type"] == "EXECUTABLE"
            and holding & {target["id"], *(each["id"] for each in target.get("dependencies", ()))}
        }
