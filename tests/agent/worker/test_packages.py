"""The two ways of listing packages agree."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchfleet_agent.worker.workspace.packages import SCRIPT, listing_on_host, parse_packages


def listed(checkout, search_path):
    env = {"PATH": search_path}
    command = ["/bin/bash", "-eo", "pipefail", "-c", SCRIPT]
    printed = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True).stdout
    packages = parse_packages(printed)
    assert parse_packages(listing_on_host(checkout, search_path)) == packages
    return packages.splitlines()


def test_a_checkouts_own_version_wins_over_that_of_the_python_on_the_path(tmp_path):
    (tmp_path / ".venv/lib/python3.12/site-packages/NumPy-0.1.dist-info").mkdir(parents=True)
    packages = listed(tmp_path, f"{Path(sys.executable).parent}:{os.defpath}")
    assert {"numpy 0.1", f"pytest {version('pytest')}"} <= set(packages)
    assert f"numpy {version('numpy')}" not in packages


def test_a_machine_without_python_still_lists_its_debian_packages(tmp_path):
    (tmp_path / "grep").symlink_to("/bin/grep")
    has_bash = any(each.startswith("bash (deb) ") for each in listed(tmp_path, str(tmp_path)))
    assert has_bash == Path("/var/lib/dpkg/status").exists()
