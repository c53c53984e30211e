"""A stand-in for GitHub's runner, which takes the steps of action.yml.

Its `run` steps are run by bash. GitHub's own actions are replaced by copies between folders.
"""

import json
import os
import re
import secrets
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path

import yaml

from tests.support import waiting
from tests.support.repos import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


@dataclass
class JobResult:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)

    @property
    def annotations(self):
        """The level and message of each that the runner would obey."""
        obeyed = re.sub(r"::stop-commands::(\w+)\n.*?::\1::\n", "", self.log, flags=re.S)
        return re.findall(r"^\s*::(\w+)[^:]*::(.*)", obeyed, re.M)


class FakeRunner:
    """Each job gets a new machine. Only the cache and the artifacts outlast one."""

    def __init__(self, folder, github, remote, *, installs=False):
        """Without `installs`, the tests' own benchctl replaces the step that installs one."""
        self._folder, self._github, self._remote, self._installs = folder, github, remote, installs
        self._machine = folder / "machine"
        self.artifacts = folder / "artifacts"
        self._caches = {}

    def run(self, event, token, *, sha=None, env=None, owner=None, **inputs):
        """Runs actions/checkout for `sha`, with no credentials left in place, and then the action."""
        shutil.rmtree(self._machine, ignore_errors=True)
        workspace = self._machine / "workspace"
        for name in ("workspace", "temp", "home"):
            (self._machine / name).mkdir(parents=True)
        if sha:
            checkout = Repo(workspace)
            checkout.git("remote", "add", "origin", self._remote.clone_url.removesuffix(".git"))
            checkout.git("fetch", "--quiet", "--depth=1", f"file://{self._remote.git.path}", sha)
            checkout.git("checkout", "--quiet", "--detach", sha)
        if owner:
            subprocess.run(["chown", "-R", owner, workspace], check=True)
        (self._machine / "event.json").write_text(json.dumps(event.payload))
        context = {
            "github": {
                "event_name": event.name,
                "event": event.payload,
                "token": token,
                "sha": sha or "0" * 40,
                "job": "benchmarks",
            },
            "runner": {"arch": "X64"},
            "steps": {},
        }
        context["inputs"] = {
            name: _filled(inputs.pop(name.replace("-", "_"), each.get("default", "")), context)
            for name, each in ACTION["inputs"].items()
        }
        assert not inputs, f"action.yml has no such input: {inputs}"
        self._env = self._variables(context) | (env or {})
        result = JobResult()
        for step in ACTION["runs"]["steps"]:
            if not result.code and _value(step.get("if", "'true'"), context):
                take = self._use if "uses" in step else self._run_script
                context["steps"][step.get("id")] = {"outputs": take(step, context, result)}
        result.outputs = {k: _filled(v["value"], context) for k, v in ACTION["outputs"].items()}
        return result

    def _variables(self, context):
        github = {
            "ACTION_PATH": ROOT,
            "API_URL": self._github.api_url,
            "SERVER_URL": self._github.web_url,
            "REPOSITORY": self._remote.full_name,
            "EVENT_NAME": context["github"]["event_name"],
            "EVENT_PATH": self._machine / "event.json",
            "SHA": context["github"]["sha"],
            "RUN_ID": secrets.randbelow(10**9),
        }
        runner = {"RUNNER_OS": "Linux", "RUNNER_TEMP": str(self._machine / "temp")}
        cache = {"XDG_CACHE_HOME": str(self._machine / "home/.cache")}
        return os.environ | runner | cache | {f"GITHUB_{k}": str(v) for k, v in github.items()}

    def _run_script(self, step, context, result):
        if step["name"] == "Install benchfleet" and not self._installs:
            (self._machine / "temp/benchfleet").symlink_to(sys.prefix)
            return {}
        files = {k: self._machine / secrets.token_hex(4) for k in ("OUTPUT", "STEP_SUMMARY")}
        for path in files.values():
            path.touch()
        own = {name: _filled(value, context) for name, value in step.get("env", {}).items()}
        done = subprocess.run(
            ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
            cwd=self._machine / "workspace" / _filled(step.get("working-directory", "."), context),
            env=self._env | own | {f"GITHUB_{name}": str(path) for name, path in files.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=waiting.limit_seconds,
        )
        assert "Traceback" not in done.stdout.replace("| Traceback", ""), done.stdout
        result.code = done.returncode
        result.log += done.stdout
        result.summary += files["STEP_SUMMARY"].read_text()
        return dict(line.split("=", 1) for line in files["OUTPUT"].read_text().splitlines())

    def _use(self, step, context, _result):
        given = {name: _filled(value, context) for name, value in step["with"].items()}
        match step["uses"].partition("@")[0].removeprefix("actions/"):
            case "setup-python":
                return {"python-path": sys.executable}
            case "cache/restore":
                for key in reversed(self._caches):
                    if key.startswith(given["restore-keys"]):
                        _copy(self._caches[key], given["path"])
                        break
                hit = str(given["key"] in self._caches).lower()
                return {"cache-primary-key": given["key"], "cache-hit": hit}
            case "cache/save":
                self._caches[given["key"]] = self._folder / f"cache-{len(self._caches)}"
                _copy(given["path"], self._caches[given["key"]])
            case "upload-artifact":
                names = "".join(each.name for each in Path(given["path"]).rglob("*"))
                assert set(names).isdisjoint('"*:<>?|'), "GitHub refuses such a name"
                shutil.rmtree(self.artifacts / given["name"], ignore_errors=True)
                _copy(given["path"], self.artifacts / given["name"])
                return {"artifact-url": f"{self._github.web_url}/artifacts/1"}
            case "download-artifact":
                assert given["run-id"] and given["github-token"]  # noqa: PT018
                if (self.artifacts / given["name"]).exists() or not step["continue-on-error"]:
                    _copy(self.artifacts / given["name"], given["path"])
            case other:
                raise AssertionError(f"no stand-in for {other}")
        return {}


def _copy(source, target):
    shutil.copytree(source, target, symlinks=True, dirs_exist_ok=True)


def _filled(text, context):
    return re.sub(r"\$\{\{(.*?)}}", lambda match: str(_value(match[1], context)), str(text))


def _value(expression, context):
    """Evaluates the forms that action.yml uses: names, 'text', ==, !=, && and ||."""
    expression = expression.strip()
    for operator, combine in (
        ("||", lambda a, b: a or b),
        ("&&", lambda a, b: a and b),
        ("==", lambda a, b: a == b),
        ("!=", lambda a, b: a != b),
    ):
        if operator in expression:
            return reduce(combine, (_value(each, context) for each in expression.split(operator)))
    if expression.startswith("'"):
        return expression.strip("'")
    return reduce(lambda value, key: (value or {}).get(key, ""), expression.split("."), context)
