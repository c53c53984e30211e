"""Installing benchfleet into a new environment, which needs a package index."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from benchfleet_shared import __version__
from tests.support.repos import Repo
from tests.support.waiting import run_command

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.index, pytest.mark.timeout(900), pytest.mark.wait_limit(600)]


class Environment:
    """A new, empty virtual environment. The tests' own pip installs into it."""

    def __init__(self, path):
        self.path = path
        self.bin = path / "bin"
        run_command(sys.executable, "-m", "venv", "--without-pip", path)

    def pip(self, *arguments):
        return run_command(sys.executable, "-m", "pip", f"--python={self.path}", *arguments)

    def bytes_on_disk(self):
        return int(run_command("du", "--summarize", "--block-size=1", self.path).split()[0])


@pytest.fixture
def environment(tmp_path):
    yield Environment(tmp_path / "venv")
    shutil.rmtree(tmp_path / "venv")


@pytest.fixture
def source(tmp_path):
    """A repository with the files that the distributions are built from."""
    source = Repo(tmp_path / "source")
    for name in ("shared", "coordinator", "agent", "benchctl", "benchfleet"):
        shutil.copytree(ROOT / name, source.path / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source.path)
    source.commit()
    return source.path


def test_a_wheel_and_a_git_url_both_install_benchctl_and_the_python_api(source, environment, repo):
    run_command(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=source)
    [wheel] = (source / "dist").iterdir()
    repo.with_change()

    for requirement in (wheel, f"git+file://{source}"):
        # Compiling every module of SciPy would take longer than all the rest.
        environment.pip(
            "install", "--no-compile", "-c", ROOT / "requirements/run.lock", requirement
        )
        script = "import benchfleet; print(benchfleet.compare().benchmarks[0].verdict)"
        assert run_command(environment.bin / "python", "-c", script, cwd=repo.path) == "regressed\n"
        assert __version__ in run_command(environment.bin / "benchctl", "--version")
        programs = {each.name for each in environment.bin.glob("bench*")}
        assert programs == {"benchctl", "benchfleet-agent", "benchfleet-coordinator"}
        environment.pip("uninstall", "--yes", "benchfleet")

    top_level = {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "-info" not in name
    }
    assert top_level == {
        "benchctl",
        "benchfleet",
        "benchfleet_agent",
        "benchfleet_coordinator",
        "benchfleet_shared",
    }


def test_the_agent_alone_takes_at_most_150_mb_and_runs_a_job(source, environment, new_fleet, repo):
    environment.pip("install", "-c", ROOT / "requirements/agent.lock", source / "agent")

    assert environment.bytes_on_disk() <= 150e6
    installed = json.loads(environment.pip("list", "--format=json"))
    versions = {each["name"].lower().replace("_", "-"): each["version"] for each in installed}
    assert versions["benchfleet-agent"] == __version__
    assert not versions.keys() & {"fastapi", "uvicorn", "vl-convert-python", "sqlalchemy", "scipy"}
    assert [each.name for each in environment.bin.glob("bench*")] == ["benchfleet-agent"]

    fleet = new_fleet()
    # The noise makes the agent apply its stopping rule to rounds that differ.
    noisy = 'echo "parse $(($(head -1 values | cut -d" " -f2) + BENCH_ROUND % 3))" > noisy'
    run_id = fleet.submit(repo.with_change(run=f"{noisy}; sed s/values/noisy/ harness.sh | bash"))
    options = [f"--data-dir={fleet.folder}/agent", "--executor=process", "--min-free-disk=16MiB"]
    env = os.environ | fleet.env | {"BENCHFLEET_JOIN_TOKEN": fleet.new_token("join")}
    run_command(environment.bin / "benchfleet-agent", "--once", *options, env=env)
    assert fleet.finished(run_id).verdicts == {"parse": "regressed"}
