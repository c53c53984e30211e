"""Suites for Python projects."""

import re
import shlex
from collections.abc import Sequence

from benchctl.scaffold.drafts import Draft
from benchctl.scaffold.survey import Survey

_VENV = ".bench-venv"
WHY_VENV = "Each side gets an environment of its own, so that each imports its own code."
# A project's own pytest settings that would spoil timing, and the flag that undoes each.
_UNDO = {
    "--benchmark-disable": "--benchmark-enable",
    r"--cov\b": "--no-cov",
    r"--numprocesses|[\s\"']-n[\s\"',]*(auto|logical|\d)": "-n0",
}
_DEVELOPMENT = ("benchmark", "benchmarks", "bench", "test", "tests", "testing", "dev")


def is_package(survey: Survey) -> bool:
    pyproject = survey.toml("pyproject.toml")
    return "setup.py" in survey.paths or "project" in pyproject or "build-system" in pyproject


def environment(survey: Survey, also: Sequence[str] = ()) -> list[str]:
    """Commands that install the project, and what its benchmarks are likely to import."""
    pyproject, wanted = survey.toml("pyproject.toml"), []
    if is_package(survey):
        extras = pyproject.get("project", {}).get("optional-dependencies", {})
        wanted += ["-e", next((f".[{name}]" for name in _DEVELOPMENT if name in extras), ".")]
    groups = pyproject.get("dependency-groups", {})
    group: list[object] = next((groups[name] for name in _DEVELOPMENT if name in groups), [])
    wanted += [each for each in group if isinstance(each, str)]
    names = "|".join(_DEVELOPMENT)
    for path in survey.named("*requirements*.txt"):
        if re.fullmatch(rf"(({names})[/_-])?requirements([/_-]({names}))?\.txt", path):
            wanted += ["-r", path]
    wanted += [each for each in also if each not in wanted]
    install = [f"{_VENV}/bin/pip install --quiet {shlex.join(wanted)}"] if wanted else []
    return [f"python3 -m venv {_VENV}", *install]


def in_environment(command: str) -> str:
    return f"source {_VENV}/bin/activate\n{command}"


def pytest_benchmark(survey: Survey) -> Draft | None:
    files = survey.containing("*.py", r"^\s*(async )?def test\w*\([^)]*\bbenchmark\b")
    if not files:
        return None
    # Short slices: many short processes say more than a few long ones.
    options = '--benchmark-only --benchmark-max-time=0.1 --benchmark-json="$BENCH_OUTPUT"'
    settings = "".join(map(survey.text, ("pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini")))
    undone = [flag for setting, flag in _UNDO.items() if re.search(setting, settings)]
    options = " ".join([options, *undone])
    folders = benchmark_folders(files)
    # pytest finds only test_*.py in a folder, but takes any file that it is given.
    findable = all(re.search(r"(^|/)test_[^/]*$|_test\.py$", path) for path in files)
    targets = shlex.join(folders if findable else files)
    return Draft(
        name="pytest",
        found="pytest-benchmark",
        build=environment(survey, ["pytest", "pytest-benchmark"]),
        why_build=WHY_VENV,
        run=f"{_VENV}/bin/python -m pytest -q {targets} {options}",
        format="pytest-benchmark",
        allow_exit=[1],
        from_head=folders,
    )


def benchmark_folders(files: Sequence[str]) -> list[str]:
    """For each file, the folder that holds only benchmarks or tests; failing that, the file."""
    homes = (re.match(r"(.*?/)?(bench\w*|perf\w*|tests?)(?=/)|.*", path) for path in files)
    return list(dict.fromkeys(home[0] for home in homes if home))
