"""`benchctl publish`."""

from enum import StrEnum
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.output.terminal import print_json, say
from benchfleet_shared.errors import BenchfleetError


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
    from benchctl.output.publications import describe_place, is_untried, wait_until_tried
    from benchfleet_shared.reports import run_json

    client = options.connect(ctx)
    run = client.publish(run_id, branch=branch, path=path, hub=hub, hub_type=hub_type)
    requested = {each.target for each in run.publications if is_untried(each)}
    if wait:
        run = wait_until_tried(client, run)
    if as_json:
        print_json(run_json.run(run)["publications"])
    for each in run.publications:
        if each.target in requested and each.error:
            raise BenchfleetError(f"{each.error} (the coordinator keeps trying)")
        if each.target in requested:
            say(f"{'Published' if wait else 'Publishing'} to {describe_place(each)}.", stderr=True)
