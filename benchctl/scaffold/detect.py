"""Drafts a suite for each harness that a project uses, or else one that times a command."""

import ast
import re
import shlex

from benchfleet_shared.errors import NotFoundError
from benchfleet_shared.harnesses import HARNESSES
from benchfleet_shared.harnesses.draft import SuiteDraft, benchmark_folders
from benchfleet_shared.harnesses.project import Project
from benchfleet_shared.harnesses.python_environment import VENV, WHY_VENV, VirtualEnvironment

_SCRIPT = re.compile(r"([^/]+/)?(run_)?bench[^/]*\.(py|sh)|bench\w*/[^/_][^/]*\.(py|sh)")


def draft_suites(project: Project, command: str | None) -> list[SuiteDraft]:
    if command:
        return [_whole_command(project, command, "the command")]
    if drafts := [draft for harness in HARNESSES if (draft := harness.draft(project))]:
        return drafts
    if draft := _libtest(project) or _script(project):
        return [draft]
    raise NotFoundError(
        "found no benchmarks in this repository; name what to time, as in "
        "`benchctl init -- python bench.py`"
    )


def _whole_command(project: Project, command: str, found: str) -> SuiteDraft:
    words = re.findall(r"\w[\w./-]*", command)
    scripts = [word for word in words if word in project.paths and re.search("bench|perf", word)]
    from_head = benchmark_folders(scripts)
    environment = VirtualEnvironment.around(project, next(iter(scripts), "script"))
    if environment.package != ".":
        return SuiteDraft("bench", found, command, from_head=from_head)
    return SuiteDraft(
        name="bench",
        found=found,
        build=environment.for_harness(*(["pytest"] if "pytest" in words else [])).build,
        build_comments=[WHY_VENV],
        run=f"source {VENV}/bin/activate\n{command}",
        from_head=from_head,
    )


def _libtest(project: Project) -> SuiteDraft | None:
    if not ("Cargo.toml" in project.paths and project.containing("*.rs", r"#\[bench\]")):
        return None
    return SuiteDraft(
        name="cargo",
        found="cargo bench",
        build=["cargo bench --no-run"],
        run="cargo bench",
        results={"format": "cargo"},
        from_head=["benches"] if project.named("benches/*") else [],
    )


def _script(project: Project) -> SuiteDraft | None:
    """Drafts a suite that times a benchmark script or make target, or else the tests."""
    if target := re.search(r"^(bench|benchmarks?)\s*:", project.text("Makefile"), re.M):
        return _whole_command(project, f"make {target[1]}", f"`make {target[1]}`")
    for path in filter(_SCRIPT.fullmatch, project.paths):
        if path.endswith(".sh"):
            return _whole_command(project, shlex.join(["bash", path]), path)
        if _runs_code(project.text(path)):
            return _whole_command(project, shlex.join(["python3", path]), path)
    is_package = VirtualEnvironment.around(project, "tests").package == "."
    if is_package and project.containing("*test_*.py", r"def test"):
        return _whole_command(project, "python -m pytest -q", "the time that the tests take")
    return None


def _runs_code(source: str) -> bool:
    """Returns whether a Python module does more than define things, and so is worth timing."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError):
        return False
    return "__main__" in source or any(
        isinstance(each, ast.For | ast.While | ast.With)
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Call))
        for each in statements
    )
