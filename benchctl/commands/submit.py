"""`benchctl submit`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from benchctl.commands import measure_options, options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import InputError

if TYPE_CHECKING:
    from benchctl.client.client import Client
    from benchfleet_shared.v1.control_pb2 import Run

Wait = Annotated[bool, typer.Option("--wait", help="Wait for the verdict, and exit by it.")]


def submit(
    ctx: typer.Context,
    repository: options.RepositoryName,
    head: Annotated[str, typer.Option(metavar="REF", help="The branch, tag or commit to judge.")],
    base: Annotated[
        str | None,
        typer.Option(metavar="REF", help="[default: the merge base with the default branch]"),
    ] = None,
    suite: options.SuiteName = None,
    inputs: options.Inputs = None,
    bench: measure_options.Bench = None,
    mode: measure_options.ModeOption = None,
    budget: measure_options.Budget = None,
    threshold: measure_options.Threshold = None,
    wait: Wait = False,
    as_json: options.Json = False,
) -> None:
    """Queue a comparison on the fleet, and print its run's id."""

    input_values = options.parse_pairs("--input", inputs)
    measure = measure_options.parse_adjustments(mode, budget, threshold, bench)
    client = options.connect(ctx)
    run = client.submit(
        repository, head, base=base, suite=suite, inputs=input_values, options=measure
    )
    if bench and not run.jobs[0].selection:
        client.cancel(run.id)
        raise InputError("the coordinator is too old for --bench; upgrade it, or drop the option")
    announce(client, run, wait, as_json)


def announce(client: Client, run: Run, wait: bool, as_json: bool) -> None:
    """Tell of a run that has just been queued."""
    from benchfleet_shared.reports import run_json

    if wait:
        say(f"Waiting for run {run.id}. Ctrl-C leaves it running.", stderr=True)
        report_when_finished(client, run.id, as_json=as_json)
    if as_json:
        print_json(run_json.run(run))
    else:
        print(run.id)
    for reason in dict.fromkeys(job.waiting.reason for job in run.jobs if job.waiting.unmet):
        what = "a cell" if run.jobs[1:] else "it"
        say(f"No agent can take {what} yet: {reason}.", stderr=True)


def report_when_finished(client: Client, run_id: str, **manner: bool) -> NoReturn:
    from benchctl.output.progress import wait_for
    from benchctl.output.report import exit_code, print_run

    run = wait_for(client, run_id)
    print_run(run, **manner)
    raise typer.Exit(exit_code(run))
