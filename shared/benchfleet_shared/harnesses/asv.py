"""airspeed velocity."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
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
    lockstep_helper,
    prepend_path,
)
from benchfleet_shared.harnesses.draft import SuiteDraft
from benchfleet_shared.harnesses.project import Project, ToolOutput, folder_of
from benchfleet_shared.harnesses.python_environment import (
    VENV,
    WHY_VENV,
    PythonRequirements,
    VirtualEnvironment,
    bytecode_env,
)

_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
# benchfleet's rounds take the place of asv's own.
_TIMING = "--record-samples -a rounds=1 -a repeat=3 -a warmup_time=0 -a sample_time=0.005"


class Asv(Harness):
    """The adapter for asv. A hook in `hooks/python` wraps `asv run` when Python starts."""

    formats = ("asv",)
    command = re.compile(r"\basv\b.*\brun\b")
    needs_compiling = False
    takes_turns = True
    profiler = ProfilerKind.PY_SPY
    timing_loop = re.compile(r"/asv_runner/|/timeit\.py|<timeit-src>")

    def draft(self, project: Project) -> SuiteDraft | None:
        for path in project.named("*asv.conf.json", "*asv.conf.jsonc"):
            config, folder = _configuration(project.text(path)), folder_of(path)
            benchmarks = posixpath.normpath(f"{folder}/{config.get('benchmark_dir', 'benchmarks')}")
            if any(each.startswith(f"{benchmarks}/") for each in project.paths):
                return self._draft(project, path, config, benchmarks)
        return None

    def list_benchmarks(self, hooks: str, patterns: Sequence[str], run: ListingRunner) -> list[str]:
        listing = run(_hook(hooks, "list"))
        return listing.lines or listing.results

    def environment(self, request: HarnessRequest) -> HarnessEnv:
        # A parameter's repr may have several lines, which a name joins with spaces.
        names = (literal(each).replace(" ", r"(?: |[\t\r\n]+)") for each in request.wanted)
        expression = any_of(names)
        env = _hook(request.hooks, "run") | filter_env("BENCH_ASV_FILTER", expression, request)
        if request.lockstep:
            # In an environment that asv has made, ASV_PYTHONPATH takes the place of PYTHONPATH.
            start_up = prepend_path("ASV_PYTHONPATH", posixpath.join(request.hooks, "python"))
            env |= HarnessEnv(exports=[start_up])
            env |= lockstep_helper(request.hooks) | lockstep_helper(request.hooks, "ASV_PYTHONPATH")
        return env

    def _draft(
        self, project: Project, path: str, config: dict[str, Any], benchmarks: str
    ) -> SuiteDraft:
        subfolder = config.get("repo_subdir")
        environment = VirtualEnvironment.around(project, f"{subfolder}/." if subfolder else path)
        if matrix := _matrix_packages(config):
            declared = (PythonRequirements(path, matrix), *environment.declared)
            environment = replace(environment, declared=declared)
        environment = environment.for_harness("asv")
        which = "" if path == "asv.conf.json" else f" --config {shlex.quote(path)}"
        # Starting Python anew for each benchmark would take most of a round.
        launch = "" if config.get("launch_method") else " --launch-method=forkserver"
        run = f"{VENV}/bin/asv run{which} --python=same{launch} --show-stderr {_TIMING}"

        def discover() -> ToolOutput:
            project.progress("Asking asv for the benchmarks")
            listing = _hook(project.hooks, "list")
            files = {"BENCH_LIST": "asv-list", "BENCH_OUTPUT": "asv-output"}
            paths = {variable: str(project.scratch / name) for variable, name in files.items()}
            return project.run(listing.script(run), {**listing.env, **paths})

        if project.may_install:
            environment = environment.install_until_working(project, discover) or environment
        return SuiteDraft(
            name="asv",
            found="asv",
            build=environment.build,
            build_comments=[WHY_VENV],
            run=run,
            env=bytecode_env(),
            results={"format": "asv"},
            allow_exit=[2],
            from_head=[benchmarks],
        )


def _hook(hooks: str, task: str) -> HarnessEnv:
    folder = posixpath.join(hooks, "python")
    return HarnessEnv({"BENCH_ASV": task}, [prepend_path("PYTHONPATH", folder)])


def _configuration(text: str) -> dict[str, Any]:
    """Parses asv's JSON, which allows comments and trailing commas. YAML allows the commas."""
    import yaml  # Only `init` needs it, and the agent imports this module.

    try:
        config = yaml.safe_load(_COMMENT.sub(r"\1", text).expandtabs())
    except yaml.YAMLError:
        return {}
    return config if isinstance(config, dict) else {}


def _matrix_packages(config: dict[str, Any]) -> tuple[str, ...]:
    """What asv would install beside the project. A version of null means "without it"."""
    matrix = config.get("matrix") or {}
    packages = matrix.get("req", matrix) or {}
    return tuple(
        name.removeprefix("pip+")
        for name, versions in packages.items()
        if name not in ("env", "env_nobuild") and versions not in (None, [None])
    )
