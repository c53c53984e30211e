"""`benchctl publish`."""

import time
from enum import StrEnum
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import BenchfleetError

_POLL_SECONDS = 0.2


class HubType(StrEnum):
    """The type of a repository on the Hugging Face Hub."""

    MODEL = "model"
    DATASET = "dataset"
    KERNEL = "kernel"


def publish(
    ctx: typer.Context,
    run_id: options.RunId,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Publish to this git branch.")
    ] = None,
    path: Annotated[
        str | None,
        typer.Option(metavar="FOLDER", help="The folder on that branch. [default: bench]"),
    ] = None,
    hub: Annotated[
        str | None,
        typer.Option(metavar="OWNER/NAME", help="Publish to this Hugging Face Hub repository."),
    ] = None,
    hub_type: Annotated[
        HubType | None,
        typer.Option("--type", help="The type of the Hub repository. [default: model]"),
    ] = None,
    wait: Annotated[
        bool, typer.Option(help="Wait until the results are published, or an attempt fails.")
    ] = True,
    as_json: options.Json = False,
) -> None:
    """Publish a run's results to a branch or the Hugging Face Hub.

    Without --branch or --hub, they go where the suite's `publish` key says. The run must be
    trusted, which means that its commits are on the repository's own branches.
    """
    from benchfleet_shared.reports import run_json
    from benchfleet_shared.v1 import control_pb2 as pb

    client = options.connect(ctx)
    run = client.publish(run_id, branch=branch, path=path, hub=hub, hub_type=hub_type)

    def is_pending(each: pb.Publication) -> bool:
        return each.state == pb.PUBLICATION_STATE_PENDING and not each.error

    requested = {each.target for each in run.publications if is_pending(each)}
    while wait and any(map(is_pending, run.publications)):
        time.sleep(_POLL_SECONDS)
        run = client.run(run.id)
    if as_json:
        print_json(run_json.run(run)["publications"])
    for each in run.publications:
        if each.target in requested and each.error:
            raise BenchfleetError(f"{each.error} (the coordinator keeps trying)")
        if each.target in requested:
            say(f"{'Published' if wait else 'Publishing'} to {each.target}.", stderr=True)
