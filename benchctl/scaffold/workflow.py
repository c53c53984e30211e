"""Writes the GitHub workflow that runs the action on each pull request."""

import importlib.metadata
import json
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from benchctl.output.terminal import say
from benchfleet_shared.errors import InputError
from benchfleet_shared.git.command import Git

WORKFLOW_FILE = ".github/workflows/benchfleet.yml"
# No account on GitHub can have an underscore in its name, so nobody's code runs by mistake.
PLACEHOLDER = "YOUR_ORG/benchfleet@main"
_WORKFLOW = """\
name: Benchmarks
on: [pull_request, merge_group]
permissions: {{contents: read, pull-requests: write}}
jobs:
  benchfleet:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: {action}
"""


def write_workflow(root: Path, *, force: bool) -> Path:
    path = root / WORKFLOW_FILE
    if path.exists() and not force:
        raise InputError(f"{path} exists; edit it, or pass --force to replace it")
    origin = importlib.metadata.distribution("benchfleet").read_text("direct_url.json")
    action = action_of_installation(json.loads(origin or "{}"))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(_WORKFLOW.format(action=action or PLACEHOLDER), "utf-8")
    remedy = f" In it, replace {PLACEHOLDER} with a copy of benchfleet's repository on GitHub."
    say(f"Wrote {path}.{'' if action else remedy}", stderr=True)
    return path


def action_of_installation(direct_url: dict[str, Any]) -> str | None:
    """OWNER/NAME@COMMIT, if pip's record shows that benchfleet came from a repository on GitHub."""
    url, commit = direct_url.get("url", ""), direct_url.get("vcs_info", {}).get("commit_id")
    if "dir_info" in direct_url:
        clone = Git(Path(unquote(urlsplit(url).path)))
        url = clone.text_or_none("remote", "get-url", "origin") or ""
        # The newest commit that GitHub has too.
        commit = clone.text_or_none("merge-base", "HEAD", "refs/remotes/origin/HEAD")
    name = re.fullmatch(r"(?:\w+://)?(?:[^@/]+@)?github\.com[:/]([\w-]+/[\w.-]+?)(\.git)?/?", url)
    return f"{name[1]}@{commit}" if name and commit else None
