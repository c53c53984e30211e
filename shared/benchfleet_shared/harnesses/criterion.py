"""Criterion.rs, under `cargo bench`."""

import json
import platform
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from benchfleet_shared.harnesses.contract import (
    CompiledHarness,
    HarnessEnv,
    HarnessRequest,
    ListingRunner,
    ProfilerKind,
    SingleRun,
    any_of,
    filter_env,
    hooks_on_path,
    literal,
)
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.harnesses.project import Project

# benchfleet uses only the estimate, so Criterion's own analysis is cut to its least.
_OPTIONS = "--noplot --sample-size 10 --nresamples 1001"
_FIRST_WITH_FRACTIONS = (0, 4)
"""Older versions take only whole seconds."""
_SECONDS_ASKED = 4
"""The measuring time of a single run, before `hooks/criterion/cpu_clock.c` shortens it."""


class _Target(NamedTuple):
    """A bench target that has Criterion's `main`."""

    package: str
    name: str
    features: Sequence[str]
    criterion_version: tuple[int, ...]


class Criterion(CompiledHarness):
    """The adapter for Criterion. Cargo starts each program through `benchfleet-criterion`."""

    formats = ("criterion",)
    command = re.compile(r"\bcargo\b.*\bbench\b")
    rates_use_wall_time = True
    profiler = ProfilerKind.PERF
    timing_loop = re.compile(r"\bcriterion::|/criterion-[^/]*/src/")

    def draft(self, project: Project) -> SuiteDraft | None:
        manifests = project.named("Cargo.toml", "*/Cargo.toml")
        if not any("criterion" in project.text(path) for path in manifests):
            return None
        project.progress("Asking Cargo for its bench targets")
        for manifest in manifests:
            if targets := list(_targets(project, manifest)):
                return _draft(_selection_options(targets), manifest, targets[0].criterion_version)
        # Cargo is missing or cannot read the project. The check will say which.
        return _draft([], manifests[0], (0,))

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        listing = run(_runner(hooks) | HarnessEnv({"BENCH_CRITERION_LIST": "1"}))
        return listing.lines or listing.results

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        expression = any_of(map(literal, request.wanted))
        filtered = filter_env("BENCH_CRITERION_FILTER", expression, request)
        return _runner(request.hooks) | filtered if filtered.env else filtered

    def preparation(self, hooks: str) -> HarnessEnv:
        """Notes which program has which benchmarks, and builds the clock that gives CPU time."""
        return _runner(hooks) | HarnessEnv({"BENCH_CRITERION_SAVE": "1"})

    def single_run(self, request: SingleRun) -> HarnessEnv:
        env = {"BENCH_CRITERION_SPEED": str(round(_SECONDS_ASKED / request.seconds))}
        if request.is_watched:
            env["BENCH_CRITERION_TRIAL"] = "1"
        names = shlex.quote("\n".join(request.names))
        times = f"--warm-up-time 1 --measurement-time {_SECONDS_ASKED}"
        only = shlex.quote(any_of(map(literal, request.names)))
        return HarnessEnv(
            env,
            command=f'found=$(grep -lxFe {names} "${{BENCH_OUTPUT%/*}}"/criterion/*/names); '
            f'. "${{found%names}}start.bash"; exec "$program" --bench {_OPTIONS} {times} {only}',
        )


def _runner(hooks: str) -> HarnessEnv:
    """Sets Cargo's runner. Cargo splits the value at spaces, so the hook is found through PATH."""
    variables = (
        f"CARGO_TARGET_{platform.machine().upper()}_UNKNOWN_LINUX_{libc}_RUNNER"
        for libc in ("GNU", "MUSL")
    )
    return HarnessEnv(
        exports=[
            hooks_on_path(hooks),
            *(f"{name}=${{{name}:-benchfleet-criterion}}" for name in variables),
        ]
    )


def _draft(selection: list[str], manifest: str, version: tuple[int, ...]) -> SuiteDraft:
    where = [] if manifest == "Cargo.toml" else ["--manifest-path", manifest]
    bench = shlex.join(["cargo", "bench", *where, *selection])
    seconds = "{seconds}" if version >= _FIRST_WITH_FRACTIONS else "1"
    return SuiteDraft(
        name="cargo",
        found="Criterion",
        build=[f"{bench} --no-run"],
        run=f"{bench} -- {_OPTIONS}",
        time_option=f"--warm-up-time {seconds} --measurement-time {seconds}",
        env={"CARGO_PROFILE_BENCH_DEBUG": "1"},  # For files and lines in profiles.
        results={"format": "criterion"},
    )


def _selection_options(targets: Sequence[_Target]) -> list[str]:
    """Names each target, since the other targets use a harness that refuses our options."""
    words = [word for name in {e.package: 0 for e in targets} for word in ("--package", name)]
    words += [word for name in {e.name: 0 for e in targets} for word in ("--bench", name)]
    features = {f if "/" in f else f"{e.package}/{f}" for e in targets for f in e.features}
    return [*words, "--features", ",".join(sorted(features))] if features else words


def _targets(project: Project, manifest: str) -> Iterator[_Target]:
    options = ["--no-deps", "--format-version=1", f"--manifest-path={manifest}"]
    result = project.run(shlex.join(["cargo", "metadata", *options]))
    for package in json.loads(result.stdout)["packages"] if result.ok else ():
        if (version := _criterion_version(package)) is None:
            continue
        # `cargo metadata` does not say which targets bring their own `main`.
        declared = project.toml(package["manifest_path"]).get("bench", [])
        own_main = {each.get("name") for each in declared if each.get("harness") is False}
        for target in package["targets"]:
            is_bench = "bench" in target["kind"] and target["name"] in own_main
            if is_bench and "criterion" in project.text(target["src_path"]).lower():
                features = target.get("required-features", [])
                yield _Target(package["name"], target["name"], features, version)


def _criterion_version(package: dict[str, Any]) -> tuple[int, ...] | None:
    for dependency in package["dependencies"]:
        if dependency["name"] in ("criterion", "codspeed-criterion-compat"):
            return tuple(map(int, re.findall(r"\d+", dependency["req"])[:2]))
    return None
