"""Installing benchfleet, which needs a package index."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.repos import Repo

ROOT = Path(__file__).parents[2]
pytestmark = [pytest.mark.index, pytest.mark.timeout(900), pytest.mark.wait_limit(600)]


def check(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_wheel_and_a_git_url_both_install_a_working_benchctl(repo, tmp_path):
    source = Repo(tmp_path / "source")
    for name in ("shared", "coordinator", "agent", "benchctl"):
        shutil.copytree(ROOT / name, source.path / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source.path)
    source.commit()
    check(sys.executable, "-m", "hatchling", "build", "--target=wheel", cwd=source.path)
    [wheel] = (source.path / "dist").iterdir()
    check(sys.executable, "-m", "venv", tmp_path / "venv")
    programs = tmp_path / "venv/bin"
    repo.with_change()

    for requirement in (wheel, f"git+file://{source.path}"):
        check(programs / "pip", "install", "-c", ROOT / "requirements/run.lock", requirement)
        done = subprocess.run(
            [programs / "benchctl", "compare", "--json"], cwd=repo.path, capture_output=True
        )
        assert json.loads(done.stdout)["jobs"][0]["benchmarks"][0]["verdict"] == "regressed"
        check(programs / "pip", "uninstall", "--yes", "benchfleet")

    top_level = {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "-info" not in name
    }
    assert top_level == {
        "benchctl",
        "benchfleet_agent",
        "benchfleet_coordinator",
        "benchfleet_shared",
    }
