"""`benchctl publish`."""

import time
from enum import StrEnum
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import BenchfleetError

_LOOK_SECONDS = 0.2


class HubType(StrEnum):
    MODEL = "model"
    DATASET = "dataset"
    KERNEL = "kernel"


def publish(
    ctx: typer.Context,
    run_id: options.RunId,
    branch: Annotated[str | None, typer.Option(metavar="NAME", help="To this branch.")] = None,
    path: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="On the branch. [default: bench]")
    ] = None,
    hub: Annotated[
        str | None, typer.Option(metavar="OWNER/NAME", help="To this repository of the Hub.")
    ] = None,
    hub_type: Annotated[HubType | None, typer.Option("--type", help="[default: model]")] = None,
    wait: Annotated[bool, typer.Option(help="Until it is there, or a try has failed.")] = True,
    as_json: options.Json = False,
) -> None:
    """Publish a trusted run: where its suite says, or at the place that you name."""
    from benchfleet_shared.reports import run_json
    from benchfleet_shared.v1 import control_pb2 as pb

    client = options.connect(ctx)
    run = client.publish(run_id, branch=branch, path=path, hub=hub, hub_type=hub_type)

    def under_way(each: pb.Publication) -> bool:
        return each.state == pb.PUBLICATION_STATE_PENDING and not each.error

    asked = {each.target for each in run.publications if under_way(each)}
    while wait and any(map(under_way, run.publications)):
        time.sleep(_LOOK_SECONDS)
        run = client.run(run.id)
    if as_json:
        print_json(run_json.run(run)["publications"])
    for each in run.publications:
        if each.target in asked and each.error:
            raise BenchfleetError(f"{each.error} (the coordinator keeps trying)")
        if each.target in asked:
            say(f"{'Published' if wait else 'On its way'} to {each.target}.", stderr=True)
