"""`benchctl runs`."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchctl.commands.options import All, Json, Markdown, RunId, connect
from benchctl.commands.submit import Wait, report_batch, report_queued, report_when_finished
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.errors import BenchfleetError, InputError, NotFoundError
from benchfleet_shared.model.run_verdicts import RunVerdict
from benchfleet_shared.model.states import State
from benchfleet_shared.runtime.cli import new_app
from benchfleet_shared.text.quantities import format_value, plural

if TYPE_CHECKING:
    from benchctl.client.client import Client
    from benchfleet_shared.v1.control_pb2 import Batch, Run

app = new_app(name="runs", help="List, inspect and manage runs.", no_args_is_help=True)


@app.command("list")
def list_runs(
    ctx: typer.Context,
    repo: Annotated[str | None, typer.Option(help="Only the runs of this repository.")] = None,
    state: Annotated[State | None, typer.Option(help="Only the runs in this state.")] = None,
    verdict: Annotated[
        RunVerdict | None,
        typer.Option(help="Only the runs with such a row; for `unchanged`, with no other."),
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="Show at most this many runs.")] = 20,
    as_json: Json = False,
) -> None:
    """List runs, newest first."""
    from benchctl.output.listings import print_runs
    from benchfleet_shared.reports import run_json

    runs = connect(ctx).runs(repository=repo, state=state, verdict=verdict, limit=limit)
    if as_json:
        print_json([run_json.run(each) for each in runs])
    elif runs:
        print_runs(runs)
    elif state or verdict:
        say("No run matches. Leave out --state or --verdict to see more.", stderr=True)
    else:
        say("No runs. Start one with `benchctl submit REPO --head REF`.", stderr=True)


@app.command()
def show(
    ctx: typer.Context,
    run_id: RunId,
    wait: Wait = False,
    everything: All = False,
    as_markdown: Markdown = False,
    as_json: Json = False,
) -> None:
    """Show the results or the progress of a run, a bisection or a backfill."""
    from benchctl.output.batches import print_batch
    from benchctl.output.report import print_run

    client = connect(ctx)
    if batch := _batch_with_id(client, run_id):
        if as_markdown:
            raise InputError("--markdown is for a single run; name one of this batch's, or drop it")
        if wait:
            report_batch(client, batch, wait=True, as_json=as_json)
        print_batch(batch, as_json=as_json, with_runs=True)
        return
    if wait:
        report_when_finished(
            client, run_id, as_json=as_json, as_markdown=as_markdown, everything=everything
        )
    run = client.run(run_id)
    print_run(run, as_json=as_json, as_markdown=as_markdown, everything=everything)
    if not (as_json or as_markdown):
        _print_relations(run)


def _print_relations(run: Run) -> None:
    if run.cancelled_by:
        say(f"Cancelled by {run.cancelled_by}.")
    if run.retry_of:
        say(f"A retry of run {run.retry_of}.")
    if run.retries:
        say(f"Retried as run {', '.join(run.retries)}.")


def _batch_with_id(client: Client, id_or_prefix: str) -> Batch | None:
    """Returns the bisection or backfill that has this id, or None if a run has it."""
    try:
        client.run(id_or_prefix)
    except NotFoundError:
        with contextlib.suppress(BenchfleetError):
            return client.batch(id_or_prefix)
        raise
    return None


@app.command()
def cancel(ctx: typer.Context, run_id: RunId, as_json: Json = False) -> None:
    """Cancel a run, a bisection or a backfill, and wait until it has stopped."""
    from benchctl.output.batches import print_batch
    from benchctl.output.report import state_name
    from benchfleet_shared.reports import run_json

    client = connect(ctx)
    if batch := _batch_with_id(client, run_id):
        client.cancel_batch(batch.id)
        *_, batch = client.watch_batch(batch.id)
        print_batch(batch, as_json=as_json)
        return
    client.cancel(run_id)
    *_, run = client.watch(run_id)
    if as_json:
        print_json(run_json.run(run))
    else:
        say(f"Run {run.id}: {state_name(run)}.", stderr=True)


@app.command()
def approve(ctx: typer.Context, run_id: RunId, wait: Wait = False, as_json: Json = False) -> None:
    """Allow a run that awaits approval to start.

    The approval covers this commit only. A later commit needs a new one.
    """

    client = connect(ctx)
    report_queued(client, client.approve(run_id), wait, as_json)


@app.command()
def accept(
    ctx: typer.Context,
    run_id: RunId,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why the regressions are meant.")],
    bench: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Accept only the benchmarks that match. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Accept a run's regressions as meant, so that they no longer fail its gate.

    This also covers later pushes to its pull request, and its merge, while they are no larger.
    """
    from benchctl.output.report import print_run

    print_run(connect(ctx).accept(run_id, reason, bench or ()), as_json=as_json)


@app.command()
def retry(ctx: typer.Context, run_id: RunId, wait: Wait = False, as_json: Json = False) -> None:
    """Measure the same commits again, as a new run."""

    client = connect(ctx)
    report_queued(client, client.retry(run_id), wait, as_json)


@app.command()
def samples(ctx: typer.Context, run_id: RunId, as_json: Json = False) -> None:
    """Print a run's raw measurements as CSV.

    With --json, each round also has the state of the machine while it ran.
    """
    from benchctl.output import downloads
    from benchfleet_shared.reports import run_json

    client = connect(ctx)
    if as_json:
        print_json([run_json.job_round(each) for each in client.rounds(run_id)])
    else:
        sys.stdout.write(downloads.samples_csv(client, run_id))


@app.command()
def artifacts(
    ctx: typer.Context,
    run_id: RunId,
    download: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Download them all to this folder.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List or download a run's artifacts."""
    from benchctl.output import downloads
    from benchfleet_shared.reports import phrases, run_json

    client = connect(ctx)
    found = client.artifacts(run_id)
    jobs = phrases.all_jobs(client.run(run_id))
    if pruned := next((job.artifacts_pruned for job in jobs if job.artifacts_pruned), ""):
        raise NotFoundError(f"{pruned}; retry the run for new ones")
    if download:
        downloads.save_artifacts(client, found, download)
        say(f"Saved {plural(len(found), 'file')} in {download}.", stderr=True)
    if as_json:
        print_json([run_json.artifact(each) for each in found])
    elif found:
        rows = (
            [str(Path(each.folder, each.path)), format_value(each.size_bytes, "bytes")]
            for each in found
        )
        print_table(["PATH", "SIZE"], rows, right=[1])
    else:
        say("No artifacts. A suite names them under `artifacts`.", stderr=True)
