"""`benchctl deliveries` and `benchctl outbox`. They are also commands of `benchctl github`."""

from typing import Annotated

import typer

from benchctl.commands.options import Json, connect
from benchctl.output.terminal import print_json, print_table, say


def deliveries(
    ctx: typer.Context,
    limit: Annotated[
        int, typer.Option(min=1, max=1000, help="Show at most this many events.")
    ] = 20,
    as_json: Json = False,
) -> None:
    """List the events received from a forge, newest first.

    Each comes with what it started, or the reason why it started nothing.
    """
    from benchctl.output.report import age
    from benchfleet_shared.reports import run_json

    found = connect(ctx).deliveries(limit=limit)
    if as_json:
        print_json([run_json.delivery(each) for each in found])
    elif found:
        rows = (
            [e.id, age(e.received_at), e.repository, e.event, e.outcome or "waiting"] for e in found
        )
        print_table(["DELIVERY", "RECEIVED", "REPOSITORY", "EVENT", "OUTCOME"], rows)
    else:
        say(
            "No deliveries. Check the webhook's URL on the forge, or start the coordinator with "
            "--github-poll or --gitea-poll.",
            stderr=True,
        )


def outbox(ctx: typer.Context, as_json: Json = False) -> None:
    """List what the coordinator has not managed to send.

    Shows each comment, status, publication and notification that is waiting or was given up, with
    its last error.
    """
    from benchctl.output.report import age
    from benchfleet_shared.reports import run_json

    found = connect(ctx).outbox()
    if as_json:
        print_json([run_json.outbox_message(each) for each in found])
    elif found:
        rows = (
            [
                e.repository,
                e.post,
                e.subject,
                age(e.wanted_at),
                "given up" if e.given_up else "waiting",
                e.error,
            ]
            for e in found
        )
        print_table(["REPOSITORY", "KIND", "FOR", "QUEUED", "STATE", "ERROR"], rows)
    else:
        say("Everything has been delivered.", stderr=True)
