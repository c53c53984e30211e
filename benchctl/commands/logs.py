"""`benchctl logs`."""

import sys
from typing import Annotated

import typer

from benchctl.commands.options import Cell, RunId, connect, parse_pairs
from benchfleet_shared.errors import InputError, NotFoundError


def logs(
    ctx: typer.Context,
    run_id: RunId,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing until the run ends.")
    ] = False,
    cell: Cell = None,
) -> None:
    """Print a run's log, or the log of one cell of its matrix."""
    from benchctl.output.progress import write_log
    from benchfleet_shared.model.cells import cell_label
    from benchfleet_shared.reports.phrases import all_jobs

    client = connect(ctx)
    wanted = parse_pairs("--cell", cell)
    run = client.run(run_id)
    jobs = [job for job in run.jobs if wanted.items() <= dict(job.cell).items()]
    if wanted and len(jobs) != 1:
        cells = "; ".join(cell_label(job.cell) or "none" for job in (jobs or run.jobs)[:8])
        raise InputError(f"--cell matches {len(jobs)} of the run's cells; name one of: {cells}")
    read = jobs if wanted else all_jobs(run)
    if pruned := next((job.log_pruned for job in read if job.log_pruned), ""):
        raise NotFoundError(f"{pruned}; retry the run for a new one")
    chunks = client.log(run.id, follow=follow, job_id=jobs[0].id if wanted else None)
    write_log(chunks, sys.stdout.buffer, run)
