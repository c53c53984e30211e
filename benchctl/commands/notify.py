"""`benchctl notify`."""

from typing import Annotated

import typer

from benchctl.commands.options import Json, RepositoryName, connect
from benchctl.output.terminal import Styled, print_json, say
from benchfleet_shared.errors import ExitCode
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="notify", help="Check the notifications to chat, mail and webhooks.", no_args_is_help=True
)


@app.command("test")
def send_test_message(
    ctx: typer.Context,
    repository: RepositoryName,
    secret: Annotated[
        str | None,
        typer.Argument(
            metavar="SECRET",
            help="The secret that holds the address. [default: each one under `notify`]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Have the coordinator send a test message, and say whether it was taken."""
    results = connect(ctx).send_test_message(repository, secret)
    if as_json:
        print_json(
            [
                {"secret": e.secret, "service": e.service or None, "error": e.error or None}
                for e in results
            ]
        )
    for each in results:
        if each.error:
            say(Styled("error: ", "bold red"), f"{each.secret}: {each.error}", stderr=True)
        elif not as_json:
            say(f"{each.secret}: sent, as {each.service}.")
    raise typer.Exit(ExitCode.COULD_NOT_MEASURE if any(e.error for e in results) else ExitCode.FINE)
