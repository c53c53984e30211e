"""`benchctl logs`."""

import sys
from typing import Annotated

import typer

from benchctl.options import RunId, connect


def logs(
    ctx: typer.Context,
    run_id: RunId,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Go on until the run ends.")
    ] = False,
) -> None:
    """Print a run's log."""
    from benchctl.progress import write_log

    write_log(connect(ctx).log(run_id, follow=follow), sys.stdout.buffer)
