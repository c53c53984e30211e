"""Wraps `asv run`, so that it works in a bare checkout and runs only what is asked for."""

from __future__ import annotations

import itertools
import json
import os
import re
import shutil
from typing import Any

from asv.benchmarks import Benchmarks
from asv.commands.run import Run
from asv.machine import Machine, MachineCollection
from asv.results import Results
from asv.util import UserError

_OUTPUT = os.environ["BENCH_OUTPUT"]
_DAY = 24 * 3600
_run, _save = Run.run, Results.save


def run(conf: Any, **options: Any) -> Any:
    conf.branches = ["HEAD"]  # A side's checkout has no branches.
    # asv insists on one, even where it is told to use an existing environment.
    conf.environment_type = conf.environment_type or "virtualenv"
    options["_machine_file"] = _machine_file(options.get("machine"))
    if options.get("range_spec") is None and not options.get("set_commit_hash"):
        # Without a commit's name, asv saves no results of an existing environment.
        conf.repo, options["set_commit_hash"] = _checkout(), "HEAD"
    if os.environ["BENCH_ASV"] == "list":
        return _list(conf, options)
    if os.environ.get("BENCH_ASV_FILTER"):
        options["bench"] = [os.environ["BENCH_ASV_FILTER"]]
    return _run(conf=conf, **options)


def save(results: Any, folder: str) -> None:
    _save(results, folder)
    shutil.copyfile(os.path.join(folder, results._filename), _OUTPUT)


def _checkout() -> str:
    """The root of this checkout. The configured `repo` may be a URL, without local changes."""
    folder = os.getcwd()
    while not os.path.exists(os.path.join(folder, ".git")) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return folder


def _machine_file(name: str | None) -> str:
    """Writes the side's own machine file. Otherwise asv would prompt, and write to $HOME."""
    path = os.path.join(os.path.dirname(_OUTPUT), "asv-machine.json")
    if not os.path.exists(path):
        name = name or Machine.get_unique_machine_name()
        try:
            facts = MachineCollection.load(name)
        except UserError:
            facts = dict(Machine.get_defaults(), machine=name)
        MachineCollection.save(name, facts, _path=path)
    return path


def _list(conf: Any, options: dict[str, Any]) -> Any:
    own_filters = options.get("bench") or [""]
    code = _run(conf=conf, **dict(options, bench=["just-discover"]))
    with open(os.path.join(conf.results_dir, "benchmarks.json"), encoding="utf-8") as file:
        benchmarks = [each for each in json.load(file).values() if isinstance(each, dict)]
    names = [
        f"{each['name']}({', '.join(values)})" if values else each["name"]
        for each in benchmarks
        for values in itertools.product(*each["params"])
    ]
    with open(os.environ["BENCH_LIST"], "a", encoding="utf-8") as file:
        for name in names:
            if any(re.search(each, name) for each in own_filters):
                print(re.sub(r"[\t\r\n]+", " ", name), file=file)
    return code


def _discovered_before(conf: Any, *_: Any, regex: Any = None, **__: Any) -> Any:
    """The warm-up has saved the list of benchmarks, and finding them again starts a process."""
    benchmarks = Benchmarks.load(conf, regex=regex)
    for each in benchmarks.values():
        each["timeout"] = _DAY  # It would count the other side's slices. The agent has its own.
    return benchmarks


if os.environ.get("BENCH_LOCKSTEP"):
    Benchmarks.discover = staticmethod(_discovered_before)
Run.run = staticmethod(run)
Results.save = save
# asv merges new results into the old, but a round must hold only its own.
Results.load_data = lambda *_: None
