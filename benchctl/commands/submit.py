"""`benchctl submit`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer

from benchctl.commands import options
from benchctl.commands.measure_options import Explain, SuiteOptions
from benchctl.commands.option_groups import with_option_groups
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import InputError

if TYPE_CHECKING:
    from benchctl.client.client import Client
    from benchfleet_shared.v1.control_pb2 import Batch, Run

Wait = Annotated[
    bool,
    typer.Option(
        "--wait",
        help="Wait for the run to end, and print its report. The exit code gives the result.",
    ),
]


@with_option_groups
def submit(
    ctx: typer.Context,
    *,
    repository: options.RepositoryName,
    head: Annotated[
        str, typer.Option(metavar="REF", help="The branch, tag or commit with the change.")
    ],
    base: Annotated[
        str | None,
        typer.Option(
            metavar="REF",
            help="What to compare it with. [default: the merge base with the default branch]",
        ),
    ] = None,
    chosen: SuiteOptions,
    explain: Explain = False,
    idempotency_key: Annotated[
        str | None,
        typer.Option(
            metavar="KEY",
            help="Any text, such as a CI job's id. The same command with the same key gives the "
            "same run, and queues no other.",
        ),
    ] = None,
    wait: Wait = False,
    as_json: options.Json = False,
) -> None:
    """Queue a comparison on the fleet, and print its run's id."""

    inputs = chosen.input_values()
    measure = replace(chosen.measure_options(), explain=explain)
    client = options.connect(ctx)
    run = client.submit(
        repository,
        head,
        base=base,
        suite=chosen.suite,
        inputs=inputs,
        options=measure,
        idempotency_key=idempotency_key,
    )
    if chosen.bench and not run.jobs[0].selection:
        client.cancel(run.id)
        raise InputError("the coordinator is too old for --bench; upgrade it, or drop the option")
    report_queued(client, run, wait, as_json)


def report_queued(client: Client, run: Run, wait: bool, as_json: bool) -> None:
    """Prints the id of a run that has just been queued, or with `wait`, its final report."""
    from benchfleet_shared.reports import run_json

    if wait:
        say(f"Waiting for run {run.id}. Ctrl-C leaves it running.", stderr=True)
        report_when_finished(client, run.id, as_json=as_json)
    if as_json:
        print_json(run_json.run(run))
    else:
        print(run.id)
    for reason in dict.fromkeys(job.waiting.reason for job in run.jobs if job.waiting.unmet):
        what = "a cell" if len(run.jobs) > 1 else "it"
        say(f"No agent can take {what} yet: {reason}.", stderr=True)


def report_when_finished(
    client: Client,
    run_id: str,
    *,
    as_json: bool,
    as_markdown: bool = False,
    everything: bool = False,
) -> NoReturn:
    """Waits for the run and its publications, prints its report, and exits with its code."""
    from benchctl.output.progress import wait_for
    from benchctl.output.publications import wait_until_tried
    from benchctl.output.report import exit_code, print_run

    run = wait_until_tried(client, wait_for(client, run_id), seconds=30)
    print_run(run, as_json=as_json, as_markdown=as_markdown, everything=everything)
    raise typer.Exit(exit_code(run))


def report_batch(client: Client, batch: Batch, *, wait: bool, as_json: bool) -> None:
    """Prints the id of a batch that has just been started, or with `wait`, its final report."""
    from benchctl.output.batches import exit_code, print_batch, wait_for_batch

    if not wait and as_json:
        print_batch(batch, as_json=True)
    elif not wait:
        print(batch.id)
    else:
        say(
            f"Waiting for {batch.WhichOneof('kind')} {batch.id}. Ctrl-C leaves it running; "
            f"`benchctl runs cancel {batch.id}` stops it.",
            stderr=True,
        )
        batch = wait_for_batch(client, batch.id)
        print_batch(batch, as_json=as_json)
        raise typer.Exit(exit_code(batch))
