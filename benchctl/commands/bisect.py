"""`benchctl bisect`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.commands.local_options import FromHead, LocalOptions
from benchctl.commands.measure_options import Explain
from benchctl.commands.option_groups import with_option_groups
from benchctl.commands.submit import report_batch
from benchfleet_shared.errors import InputError


@with_option_groups
def bisect(
    ctx: typer.Context,
    *,
    good: Annotated[str, typer.Argument(metavar="GOOD", help="A commit before the change.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="A commit after the change.")],
    on: Annotated[
        str | None,
        typer.Option(metavar="REPO", help="Search this repository on the fleet, instead of here."),
    ] = None,
    wait: Annotated[
        bool, typer.Option(help="With --on: wait for the answer, or only print the search's id.")
    ] = True,
    local: LocalOptions,
    cell: options.Cell = None,
    from_head: FromHead = None,
    explain: Explain = False,
    as_json: options.Json = False,
) -> None:
    """Find the commit that made the benchmarks slower, or faster.

    Compares GOOD with BAD, searches between them for each benchmark that changed, and confirms the
    culprit against its parent. --budget is for each step. The exit code is 0 if there is an answer,
    even "no change", and 3 if there is none.
    """
    request = local.request(
        ctx, base=good, head=bad, from_head=tuple(from_head or ()), explain=explain
    )
    values = options.parse_pairs("--cell", cell)
    if on is None:
        from benchctl.local.bisection import bisect_locally
        from benchctl.output.batches import exit_code, print_batch

        if not wait:
            raise InputError("--no-wait needs a fleet; add --on REPO, or drop it")
        batch = bisect_locally(request, values)
        print_batch(batch, as_json=as_json)
        raise typer.Exit(exit_code(batch))
    only_local = (
        request.command,
        local.build,
        local.format_id,
        local.gpus,
        local.fresh,
        local.verbose,
    )
    if any(only_local) or local.repo != Path():
        raise InputError(
            "--on runs the repository's own suite; drop the command after --, and --repo, --build, "
            "--format, --gpus, --fresh and --verbose"
        )
    client = options.connect(ctx)
    batch = client.bisect(
        on,
        good,
        bad,
        suite=local.suite,
        inputs=request.inputs,
        cell=values,
        options=request.options,
    )
    report_batch(client, batch, wait=wait, as_json=as_json)
