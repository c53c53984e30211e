"""`benchctl action`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from benchfleet_shared.errors import InputError
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="action",
    help="The steps of the GitHub Action. They read the runner's variables.",
    no_args_is_help=True,
    hidden=True,
)
Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The folder of the report.")]


@app.command()
def measure(folder: Folder) -> None:
    """Measure the change that started the workflow, write the report, and set the outputs."""
    from benchctl.action import measuring
    from benchctl.action.inputs import ActionInputs
    from benchctl.action.runner import Runner, annotate

    inputs = ActionInputs(os.environ)
    try:
        inputs.check_before_measuring()
    except InputError as error:
        annotate("error", str(error))
        raise typer.Exit(error.exit_code) from error
    measuring.measure(Runner(os.environ), inputs, folder)


@app.command()
def report(folder: Folder) -> None:
    """Write the job's summary and the comment. The exit code gives the result."""
    from benchctl.action import reporting
    from benchctl.action.inputs import ActionInputs
    from benchctl.action.runner import Runner

    raise typer.Exit(reporting.report(Runner(os.environ), ActionInputs(os.environ), folder))
