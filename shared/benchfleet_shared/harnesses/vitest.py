"""Vitest's `bench`."""

import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from typing import Any

from benchfleet_shared.harnesses.contract import (
    Harness,
    HarnessEnv,
    HarnessRequest,
    ListingRunner,
    ProfilerKind,
    any_of,
    filter_env,
    literal,
)
from benchfleet_shared.harnesses.draft import SuiteDraft, benchmark_folders
from benchfleet_shared.harnesses.node_packages import PackageManager, package_manager
from benchfleet_shared.harnesses.project import Project, cd_prefix, folder_of

_FILE = re.compile(r"\.bench(mark)?\.[cm]?[jt]sx?$")
_SEPARATOR = " > "
_WITH_OUTPUT_JSON = ((1, 6), (5,))
"""The range of versions that have `--outputJson`. The others have a JSON reporter instead."""


class Vitest(Harness):
    """The adapter for Vitest. Node loads `hooks/vitest.cjs` before anything else."""

    formats = ("vitest",)
    command = re.compile(r"\bvitest\b.*\bbench\b|\b(npm|pnpm|yarn)\b.*\bbench")
    needs_compiling = False
    takes_turns = True
    profiler = ProfilerKind.NODE
    timing_loop = re.compile(r"/node_modules/(tinybench|vitest|@vitest)/")

    def draft(self, project: Project) -> SuiteDraft | None:
        files = [path for path in project.named("*.bench*") if _FILE.search(path)]
        files = [path for path in files if re.search(r"\bbench\b", project.text(path))]
        manifest = _manifest_with_vitest(project, files[0]) if files else None
        if not manifest:
            return None
        folder, package = folder_of(manifest), _json(project, manifest)
        manager = package_manager(project, manifest)
        enter = cd_prefix(folder)
        build = [manager.install]
        if "build" in package.get("scripts", {}):
            build.append(f"{enter}{manager.command} run build")
        if project.may_install:
            build = _working_steps(project, build)
        vitest = _program(project, manifest, manager)
        low, high = _WITH_OUTPUT_JSON
        has_output_json = low <= _version(project, manifest) < high
        output = "--outputJson" if has_output_json else "--reporter=json --outputFile"
        return SuiteDraft(
            name="vitest",
            found="Vitest's benchmarks",
            build=build,
            run=f'{enter}{vitest} bench {_own_options(package)}--run {output}="$BENCH_OUTPUT"',
            results={"format": "vitest"},
            allow_exit=[1],
            from_head=benchmark_folders(files),
        )

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        """The hook has each benchmark time an empty function."""
        return run(_hook(hooks) | HarnessEnv({"BENCH_VITEST_LIST": "1"})).results

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        expression = any_of(map(_as_test_name, request.wanted))
        return _hook(request.hooks) | filter_env("BENCH_VITEST_FILTER", expression, request)


def _hook(hooks: str) -> HarnessEnv:
    option = f"--require {json.dumps(posixpath.join(hooks, 'vitest.cjs'), ensure_ascii=False)}"
    return HarnessEnv(exports=[f'NODE_OPTIONS={shlex.quote(option)}" ${{NODE_OPTIONS-}}"'])


def _as_test_name(name: str) -> str:
    """`-t` sees no file. From version 5 it sees a benchmark's test, and not the benchmark."""
    parts = name.split(_SEPARATOR)
    first, *others = map(literal, parts[1:] if re.search(r"\.[cm]?[jt]sx?$", parts[0]) else parts)
    joined = [f"( |{_SEPARATOR}){part}" for part in others]
    return first + "".join(joined[:-1]) + (f"({joined[-1]})?" if joined else "")


def _json(project: Project, path: str) -> dict[str, Any]:
    try:
        return dict(json.loads(project.text(path)))
    except (ValueError, TypeError):
        return {}


def _declared_version(package: dict[str, Any]) -> str | None:
    dependencies = {**package.get("dependencies", {}), **package.get("devDependencies", {})}
    return dependencies.get("vitest")


def _manifest_with_vitest(project: Project, path: str) -> str | None:
    """In a workspace, the package of the benchmarks may leave Vitest to the root's."""
    while manifest := project.nearest(path, "package.json"):
        if _declared_version(_json(project, manifest)):
            return manifest
        if (path := folder_of(manifest)) == ".":
            break
    return None


def _working_steps(project: Project, steps: list[str]) -> list[str]:
    """Drops a `build` script that fails here. The trial run then shows whether it was needed."""
    install, *others = steps
    project.progress(f"Installing: {install}")
    if not project.run(install).ok:
        return steps
    if others:
        project.progress("Trying the `build` script")
    return [install, *(step for step in others if project.run(step).ok)]


def _program(project: Project, manifest: str, manager: PackageManager) -> str:
    """The command for Vitest: its path if possible, since a package manager starts slowly."""
    if found := project.nearest(manifest, "node_modules/.bin/vitest"):
        return shlex.quote(posixpath.relpath(found, folder_of(manifest)))
    return f"{manager.runner} vitest"


def _version(project: Project, manifest: str) -> tuple[int, ...]:
    """The installed version of Vitest, or else the lowest that the manifest allows."""
    installed = project.nearest(manifest, "node_modules/vitest/package.json")
    version = _json(project, installed).get("version") if installed else None
    numbers = re.findall(r"\d+", version or _declared_version(_json(project, manifest)) or "")
    return tuple(map(int, numbers[:2])) or _WITH_OUTPUT_JSON[0]


def _own_options(package: dict[str, Any]) -> str:
    """The options of the project's own script that select its benchmarks."""
    scripts = [each for each in package.get("scripts", {}).values() if "vitest bench" in each]
    chosen = re.findall(
        r"(?:--config|-c|--dir|--root|--project)[ =][\w./@-]+", "".join(scripts[:1])
    )
    return "".join(f"{option} " for option in chosen)
