"""`benchctl init` and `benchctl validate`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import InputError
from benchfleet_shared.text.quantities import plural


def init(
    ctx: typer.Context,
    repo: options.RepoPath = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
    check: Annotated[
        bool,
        typer.Option("--check/--no-check", help="Test the suite by building and running it once."),
    ] = True,
    workflow: Annotated[
        bool,
        typer.Option(
            "--workflow",
            help="Write a GitHub workflow that checks each pull request. "
            "A suite file that exists is kept.",
        ),
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write a .benchfleet.yml for this repository, and test it.

    Looks for benchmarks written with a harness that benchfleet knows, such as pytest-benchmark. If
    you give COMMAND, the suite times that instead. The project's build tools are run, in a copy of
    the working tree.
    """
    from benchctl.local.repository import LocalRepository
    from benchctl.scaffold.initialise import initialise
    from benchctl.scaffold.workflow import write_workflow
    from benchfleet_shared.model.limits import SUITE_FILE

    repository = LocalRepository.containing(repo)
    if not repository.has_working_tree:
        raise InputError(f"{repository.root} has no working tree; run this in a clone of it")
    path = repository.root / SUITE_FILE
    command = options.trailing_command(ctx)
    keeps_suites = workflow and path.exists() and not command
    if path.exists() and not (force or keeps_suites):
        raise InputError(f"{path} exists; edit it, or pass --force to replace it")
    written = write_workflow(repository.root, force=force) if workflow else None
    if not keeps_suites:
        code = initialise(repository, path, command, check=check, as_json=as_json, workflow=written)
        raise typer.Exit(code)
    if as_json:
        print_json({"file": str(path), "suites": [], "workflow": str(written)})


def validate(
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE",
            help="The suite file. [default: .benchfleet.yml in this folder or one above it]",
        ),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a suite file for mistakes."""
    from benchfleet_shared.model.limits import SUITE_FILE
    from benchfleet_shared.suite.load import load_suite_file

    if file is None:
        above = (Path(*[".."] * depth, SUITE_FILE) for depth in range(len(Path.cwd().parts)))
        file = next((path for path in above if path.exists()), Path(SUITE_FILE))
    try:
        data = file.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read {file}: {error.strerror}; `benchctl init` writes one"
        ) from error
    names = list(load_suite_file(data, str(file)).suites)
    if as_json:
        print_json({"file": str(file), "suites": names})
    else:
        say(f"{file} is valid, with {plural(len(names), 'suite')}: {', '.join(names)}.")
