"""`benchfleet.compare`."""

import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchfleet._options import Patterns, as_tuple, submit_request
from benchfleet._outcome import checked
from benchfleet_shared.documents.runs import Run
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.text.sanitize import last_lines

StrPath = str | os.PathLike[str]


def compare(
    base: str | None = None,
    head: str | None = None,
    *,
    repo: StrPath = ".",
    command: str | Sequence[StrPath] | None = None,
    build: str | None = None,
    format: str | None = None,
    gpus: int = 0,
    suite: str | None = None,
    inputs: Mapping[str, object] | None = None,
    bench: Patterns = (),
    mode: str | None = None,
    budget: str | float | None = None,
    threshold: str | None = None,
    from_head: Patterns = (),
    explain: bool = False,
    fresh: bool = False,
    save: StrPath | None = None,
    report: StrPath | None = None,
    progress: bool = False,
    check: bool = True,
) -> Run:
    """Compare two commits on this machine, as `benchctl compare` does, and return the run.

    The arguments are that command's. `head` defaults to the working tree, and `base` to its merge
    base. `command` is a line for the shell, or a program and its arguments; without it, a suite of
    .benchfleet.yml runs. With `progress`, each step is shown on stderr.

    Raises InputError for a wrong argument or suite file. If the commits could not be measured, it
    raises RunFailedError, unless `check` is false.
    """
    if not (command is None or isinstance(command, str)):
        command = shlex.join(os.fspath(word) for word in command)
    if command is not None and not command.strip():
        raise InputError("`command` is empty; give one, or leave it out to use the suite file")
    asked = submit_request(
        repository="local",
        head=head or "HEAD",
        base=base,
        suite=suite,
        inputs=inputs,
        bench=bench,
        mode=mode,
        budget=budget,
        threshold=threshold,
        explain=explain,
    )
    request = {
        "repository": Path(repo),
        "base": base,
        "head": head,
        "command": command,
        "build": build,
        "format": format,
        "gpus": gpus,
        "suite": suite,
        "inputs": asked.inputs,
        "options": replace(asked.measure_options(), from_head=as_tuple(from_head)),
        "fresh": fresh,
    }
    folders = [None if each is None else Path(each) for each in (save, report)]
    for folder in filter(None, folders):
        folder.mkdir(parents=True, exist_ok=True)
    run = Run.model_validate(_call_in_new_process((request, *folders), progress))
    return checked(run) if check else run


def _call_in_new_process(arguments: tuple[Any, ...], progress: bool) -> object:
    """Run `_comparison_process`, which needs signal handlers that a library must not install."""
    command = [sys.executable, "-P", "-m", "benchfleet._comparison_process"]
    with (
        tempfile.TemporaryFile() as log,
        # In a session of its own, a Ctrl-C reaches it once: through us.
        subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if progress else log,
            start_new_session=True,
        ) as process,
    ):
        assert process.stdin
        assert process.stdout
        try:
            pickle.dump(arguments, process.stdin)
            process.stdin.flush()
            answer = process.stdout.read()
        finally:
            process.stdin.close()  # This stops it, if it has not finished.
            process.wait()
        if not answer:
            log.seek(0)
            raise BenchfleetError(f"the comparison ended unexpectedly:\n{last_lines(log.read())}")
    result = pickle.loads(answer)
    if isinstance(result, BenchfleetError):
        raise result
    return result
