"""`benchctl backfill`."""

from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.commands.submit import report_batch
from benchctl.output.terminal import say
from benchfleet_shared.model.limits import DEFAULT_BACKFILL_POINTS, MAX_BACKFILL_POINTS
from benchfleet_shared.text.quantities import plural


def backfill(
    ctx: typer.Context,
    repository: options.RepositoryName,
    commits: Annotated[
        str,
        typer.Argument(
            metavar="[RANGE]",
            help="OLD..NEW, or a branch for all of its history. [default: the default branch]",
            show_default=False,
        ),
    ] = "",
    points: Annotated[
        int, typer.Option(min=1, max=MAX_BACKFILL_POINTS, help="How many commits to choose.")
    ] = DEFAULT_BACKFILL_POINTS,
    suite: options.SuiteName = None,
    inputs: options.Inputs = None,
    wait: Annotated[bool, typer.Option("--wait", help="Show progress until it ends.")] = False,
    as_json: options.Json = False,
) -> None:
    """Give a repository a history, by measuring evenly spaced past commits on the fleet.

    Every commit is measured with today's suite, whenever no other job is waiting. Commits that have
    been measured are skipped.
    """
    values = options.parse_pairs("--input", inputs)
    client = options.connect(ctx)
    batch = client.backfill(repository, commits, points=points, suite=suite, inputs=values)
    if not wait:
        say(
            f"Queued {plural(len(batch.runs), 'commit')} of {batch.backfill.branch}, and skipped "
            f"{batch.backfill.already_measured:,} that had been measured. "
            f"`benchctl runs show {batch.id}` shows the progress.",
            stderr=True,
        )
    report_batch(client, batch, wait=wait, as_json=as_json)
