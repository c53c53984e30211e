"""`benchctl calibrate`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import measure_options, options


def calibrate(
    ctx: typer.Context,
    ref: Annotated[
        str | None, typer.Argument(metavar="REF", help="[default: the working tree, as it is now]")
    ] = None,
    repo: options.RepoPath = Path(),
    suite: options.SuiteName = None,
    inputs: options.Inputs = None,
    bench: measure_options.Bench = None,
    mode: measure_options.ModeOption = None,
    budget: measure_options.Budget = None,
    threshold: measure_options.Threshold = None,
    build: options.Build = None,
    format_id: options.Format = None,
    gpus: options.Gpus = 0,
    fresh: options.Fresh = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Learn how small a change this machine can show.

    Builds one commit twice and measures the builds against each other for the whole budget.
    """
    from benchctl.calibration.report import print_calibration
    from benchctl.local.comparison import Request, compare_locally
    from benchctl.output.report import exit_code, print_failures
    from benchfleet_shared.errors import BenchfleetError
    from benchfleet_shared.v1.control_pb2 import STATE_SUCCEEDED

    adjustments = measure_options.parse_adjustments(mode, budget, threshold, bench)
    request = Request(
        repository=repo,
        head=ref,
        command=options.trailing_command(ctx),
        build=build,
        format=format_id,
        gpus=gpus,
        suite=suite,
        inputs=options.parse_pairs("--input", inputs),
        adjustments=dataclasses.replace(adjustments, against_itself=True),
        verbose=verbose,
        fresh=fresh,
    )
    with compare_locally(request) as (client, run):
        if run.state != STATE_SUCCEEDED:
            print_failures(run)
            raise typer.Exit(exit_code(run))
        rounds = [e.round for e in client.rounds(run.id) if e.job_id == run.jobs[0].id]
    rounds = [each for each in rounds if not each.disturbances]
    if not rounds:
        raise BenchfleetError(" ".join(run.jobs[0].caveats))
    print_calibration(run.jobs[0], rounds, as_json=as_json)
