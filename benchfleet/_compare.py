"""`benchfleet.compare`."""

import contextlib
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

from pydantic import BaseModel, NonNegativeInt

from benchfleet._options import Budget, Patterns, as_tuple, submit_request, validated
from benchfleet._outcome import checked
from benchfleet_shared.documents.runs import Run
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.text.sanitize import last_lines

StrPath = str | os.PathLike[str]


class _LocalArguments(BaseModel):
    """The arguments that `compare` has and `Client.submit` lacks."""

    repo: Path
    command: str | Path | list[str | Path | int | float] | None
    build: str | None
    format: str | None
    gpus: NonNegativeInt
    from_head: tuple[str | Path, ...]
    save: Path | None
    report: Path | None

    def shell_line(self) -> str | None:
        words = [self.command] if isinstance(self.command, Path) else self.command
        return shlex.join(map(str, words)) if isinstance(words, list) else words


def compare(
    base: str | None = None,
    head: str | None = None,
    *,
    repo: StrPath = ".",
    command: StrPath | Sequence[StrPath] | None = None,
    build: str | None = None,
    format: str | None = None,
    gpus: int = 0,
    suite: str | None = None,
    inputs: Mapping[str, object] | None = None,
    bench: Patterns = (),
    mode: str | None = None,
    budget: Budget | None = None,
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
    own = validated(
        _LocalArguments,
        repo=repo,
        command=command,
        build=build,
        format=format,
        gpus=gpus,
        from_head=as_tuple(from_head),
        save=save,
        report=report,
    )
    command = own.shell_line()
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
        "repository": own.repo.expanduser(),
        "base": base,
        "head": head,
        "command": command,
        "build": build,
        "format": format,
        "gpus": own.gpus,
        "suite": suite,
        "inputs": asked.inputs,
        "options": replace(asked.measure_options(), from_head=tuple(map(str, own.from_head))),
        "fresh": fresh,
    }
    folders = [each and each.expanduser() for each in (own.save, own.report)]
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
            # This stops it. Closing would not, if a fork of the caller holds the pipe too.
            with contextlib.suppress(BrokenPipeError), process.stdin:
                process.stdin.write(b"\n")
            process.wait()
        if not answer:
            log.seek(0)
            raise BenchfleetError(f"the comparison ended unexpectedly:\n{last_lines(log.read())}")
    result = pickle.loads(answer)
    if isinstance(result, BenchfleetError):
        raise result
    return result
