"""`benchctl secrets`."""

import sys
from typing import Annotated

import typer

from benchctl.commands.options import Json, RepositoryName, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.errors import InputError
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="secrets", help="Store secrets, which only trusted runs can read.", no_args_is_help=True
)
Name = Annotated[
    str, typer.Argument(metavar="NAME", help="The environment variable in which jobs get it.")
]


@app.command("set")
def set_secret(ctx: typer.Context, repository: RepositoryName, name: Name) -> None:
    """Store a secret.

    The value is read from stdin, so that it stays out of your shell's history.
    """
    from getpass import getpass

    from benchfleet_shared.model.limits import MAX_SECRET_BYTES

    try:
        if sys.stdin.isatty():
            value = getpass("Value: ")
        else:
            given = sys.stdin.buffer.read(MAX_SECRET_BYTES + 3).decode()
            value = given.removesuffix("\n").removesuffix("\r")
    except UnicodeDecodeError as error:
        raise InputError("a secret must be UTF-8 text; encode other data as base64") from error
    if not value:
        raise InputError("no value was given; type it, or pipe it to this command")
    connect(ctx).set_secret(repository, name, value)
    say(f"Stored {name}. A suite can name it in `secrets` or in `notify`.", stderr=True)


@app.command("list")
def list_secrets(ctx: typer.Context, repository: RepositoryName, as_json: Json = False) -> None:
    """List a repository's secrets. Their values cannot be read back."""
    from benchctl.output.report import age
    from benchfleet_shared.reports import run_json

    found = connect(ctx).secrets(repository)
    if as_json:
        print_json([run_json.secret(each) for each in found])
    elif found:
        rows = ([e.name, age(e.updated_at), "unreadable" if e.unreadable else "set"] for e in found)
        print_table(["NAME", "UPDATED", "STATE"], rows)
    else:
        say(f"No secrets. Add one with `benchctl secrets set {repository} NAME`.", stderr=True)
    if any(each.unreadable for each in found):
        say(
            "An unreadable secret was encrypted with another key than the coordinator has. Restart "
            "the coordinator with the old key as --secrets-key, or set the secret again.",
            stderr=True,
        )


@app.command()
def remove(ctx: typer.Context, repository: RepositoryName, name: Name) -> None:
    """Delete a secret."""

    connect(ctx).remove_secret(repository, name)
    say(f"Removed {name}.", stderr=True)
