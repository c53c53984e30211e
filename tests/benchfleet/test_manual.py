"""The examples of docs/python.md and docs/api.md, run as they are written."""

import contextlib
import inspect
import io
import os
import re
import shutil
from pathlib import Path

import benchfleet
from tests.support.waiting import run_command

DOCS = Path(__file__).parents[2] / "docs"
MANUAL = (DOCS / "python.md").read_text()


def test_each_example_prints_what_the_manual_shows(new_fleet, repo, monkeypatch, needs):
    fleet = new_fleet("--http-listen=127.0.0.1:0")
    fleet.start_agent("box")
    fleet.client.add_repository("acme/parser", str(repo.with_change().path))
    monkeypatch.chdir(repo.path)
    monkeypatch.setenv("BENCHFLEET_TOKEN", fleet.new_token("submit"))
    names = {"url": f"http://{fleet.listeners['http']}"}

    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", MANUAL, re.S)
    assert len(examples) == MANUAL.count("```python")
    for code, shown in examples:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)
        assert printed.getvalue() == shown

    needs(shutil.which("curl") and shutil.which("jq"), "curl and jq")
    [script] = re.findall(r"```sh\n(.*?)```", (DOCS / "api.md").read_text(), re.S)
    env = os.environ | {"URL": names["url"]}
    assert run_command("bash", "-ec", script, env=env) == "succeeded\nfailed\n"


def test_the_manual_names_everything_that_is_public():
    methods = [name for name in vars(benchfleet.Client) if not name.startswith("_")]
    arguments = inspect.signature(benchfleet.compare).parameters
    names = {*benchfleet.__all__, *methods, *arguments} - {"__version__"}
    assert {name for name in names if not re.search(rf"[` .\n]{name}\b", MANUAL)} == set()
