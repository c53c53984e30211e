"""`benchctl calibrate`."""

from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.commands.local_options import LocalOptions
from benchctl.commands.option_groups import with_option_groups


@with_option_groups
def calibrate(
    ctx: typer.Context,
    *,
    ref: Annotated[
        str | None,
        typer.Argument(
            metavar="REF",
            help="The commit to measure. [default: the working tree, with your edits]",
        ),
    ] = None,
    local: LocalOptions,
    as_json: options.Json = False,
) -> None:
    """Find the smallest change that this machine can detect.

    Builds one commit twice, and compares the two builds until the time budget is spent. The code is
    the same, so the differences show the noise.
    """
    from benchctl.calibration.report import print_calibration
    from benchctl.local.comparison import compare_locally
    from benchctl.output.report import exit_code, print_failures
    from benchfleet_shared.errors import BenchfleetError
    from benchfleet_shared.v1.control_pb2 import STATE_SUCCEEDED

    with compare_locally(local.request(ctx, head=ref, against_itself=True)) as (client, run):
        if run.state != STATE_SUCCEEDED:
            print_failures(run)
            raise typer.Exit(exit_code(run))
        rounds = [e.round for e in client.rounds(run.id) if e.job_id == run.jobs[0].id]
    rounds = [each for each in rounds if not each.disturbances]
    if not rounds:
        raise BenchfleetError(" ".join(run.jobs[0].caveats))
    print_calibration(run.jobs[0], rounds, as_json=as_json)
