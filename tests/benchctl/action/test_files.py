"""action.yml, the workflows in the manual, and the one that `init` writes."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from benchctl.scaffold.workflow import PLACEHOLDER, WORKFLOW_FILE, action_of_installation
from tests.support import waiting
from tests.support.actions import ACTION, ROOT
from tests.support.programs import BIN, benchctl
from tests.support.repos import Repo
from tests.support.waiting import run_command

MANUAL = (ROOT / "docs/action.md").read_text()
FIRST, SECOND, FLEET_STEP, GITLAB = re.findall(r"```yaml\n(.*?)```", MANUAL, re.S)
STEPS = ACTION["runs"]["steps"]


def test_no_script_holds_an_expression():
    assert [step["name"] for step in STEPS if "${{" in step.get("run", "")] == []


def test_each_input_is_used_and_the_manual_names_each_input_and_output():
    used = set(re.findall(r"\binputs\.([\w-]+)", json.dumps(STEPS)))
    assert used == ACTION["inputs"].keys()
    for heading, names in (("Inputs", ACTION["inputs"]), ("Outputs", ACTION["outputs"])):
        table = MANUAL.partition(f"## {heading}\n")[2].partition("\n## ")[0]
        first_cells = " ".join(re.findall(r"^\| (`.*?) \|", table, re.M))
        assert set(re.findall("`(.*?)`", first_cells)) == names.keys()


def test_actionlint_passes_the_action_its_steps_and_the_manuals_workflows(repo, needs):
    needs(shutil.which("actionlint") and shutil.which("shellcheck"), "actionlint and shellcheck")
    # actionlint reads an action's steps only when they are a workflow's.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    as_workflow = {
        "on": {"workflow_call": {"inputs": inputs}},
        "jobs": {"steps": {"runs-on": "ubuntu-latest", "steps": STEPS}},
    }
    workflows = [FIRST, SECOND, FIRST + FLEET_STEP, yaml.safe_dump(as_workflow)]
    repo.write({"action.yml": (ROOT / "action.yml").read_text()})
    for number, text in enumerate(workflows):
        repo.write({f".github/workflows/{number}.yml": text.replace(PLACEHOLDER, "./")})
    run_command("actionlint", "-pyflakes=", cwd=repo.path)

    repo.write({".github/workflows/0.yml": FIRST.replace(PLACEHOLDER, "./\n        with: {a: b}")})
    with pytest.raises(AssertionError, match='input "a" is not defined'):
        run_command("actionlint", "-pyflakes=", cwd=repo.path)


def test_init_offers_the_workflow_and_writes_it_without_touching_the_suite(repo):
    repo.commit({"bench.sh": "true"})
    assert "`benchctl init --workflow`" in benchctl("init", "--no-check", cwd=repo.path).stdout
    repo.write({".benchfleet.yml": "edited"})

    written = benchctl("init", "--workflow", "--json", cwd=repo.path)
    assert written.json["workflow"] == str(repo.path / WORKFLOW_FILE)
    *lines, last = (repo.path / WORKFLOW_FILE).read_text().splitlines()
    assert (lines, len(lines) < 10) == (FIRST.splitlines()[:-1], True)
    assert (PLACEHOLDER in last) == (f"replace {PLACEHOLDER}" in written.stderr)
    assert (repo.path / ".benchfleet.yml").read_text() == "edited"
    benchctl("init", "--workflow", cwd=repo.path).refused(2, "--force")


def test_the_workflow_names_the_repository_that_benchfleet_was_installed_from(repo):
    by_git = {"url": "https://github.com/acme/fleet.git", "vcs_info": {"commit_id": "abc"}}
    assert action_of_installation(by_git) == "acme/fleet@abc"
    assert action_of_installation(by_git | {"url": "https://git.example/acme/fleet"}) is None
    assert action_of_installation({}) is None

    pushed = repo.commit()
    repo.git("remote", "add", "origin", "git@github.com:acme/fleet.git")
    repo.git("update-ref", "refs/remotes/origin/HEAD", pushed)
    repo.commit()
    assert (
        action_of_installation({"url": repo.path.as_uri(), "dir_info": {}})
        == f"acme/fleet@{pushed}"
    )


def test_the_gitlab_job_fails_with_markdown_from_a_shallow_clone(repo, tmp_path):
    repo.with_change()
    repo.git("clone", "--quiet", "--depth=1", f"file://{repo.path}", str(tmp_path / "clone"))
    clone = Repo(tmp_path / "clone")
    job = yaml.safe_load(GITLAB)["benchmarks"]
    env = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.git("rev-parse", "main")}
    env["CI_COMMIT_SHA"] = repo.git("rev-parse", "change")
    env["PATH"] = f"{os.environ['PATH']}:{BIN}"
    done = subprocess.run(
        ["bash", "-ec", "\n".join(job["script"])],
        cwd=clone.path,
        env=os.environ | env,
        timeout=waiting.limit_seconds,
    )
    assert done.returncode == 1
    assert all((clone.path / each).exists() for each in job["artifacts"]["paths"])
    result = (clone.path / "result.md").read_text()
    assert result.startswith("### 1 regressed, 1 unchanged. The gate fails.\n")
    assert "benchctl" not in result
    benchctl("compare", "--markdown", "--json", cwd=clone.path).refused(2, "drop one")
