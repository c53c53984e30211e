"""`benchctl tokens`."""

from enum import StrEnum
from typing import Annotated

import typer

from benchctl.commands.options import Json, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.model.states import Role
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="tokens", help="Create and revoke tokens for the coordinator.", no_args_is_help=True
)


class NewRole(StrEnum):
    """A role that a new token can be given."""

    ADMIN = "admin"
    SUBMIT = "submit"
    READ = "read"
    JOIN = "join"


@app.command()
def create(
    ctx: typer.Context,
    role: Annotated[
        NewRole,
        typer.Option(
            help="What the token may do: read runs (read), also start them (submit), do everything "
            "(admin), or add agents to the fleet (join)."
        ),
    ],
    name: Annotated[str, typer.Option(help="A label that says who or what it is for.")] = "",
    repo: Annotated[
        list[str] | None,
        typer.Option(
            help="For a join token: its agents take only this repository's jobs. Repeatable."
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Create a token and print it. It cannot be shown again."""
    from benchfleet_shared.reports import run_json

    created = connect(ctx).create_token(Role(role), name=name, repositories=repo or ())
    if as_json:
        print_json(run_json.token(created.token) | {"token": created.secret})
    else:
        print(created.secret)


@app.command("list")
def list_tokens(ctx: typer.Context, as_json: Json = False) -> None:
    """List the tokens, without their secrets."""
    from benchctl.output.report import age
    from benchfleet_shared.reports import run_json
    from benchfleet_shared.rpc.convert import enum_word
    from benchfleet_shared.v1 import control_pb2 as pb

    tokens = connect(ctx).tokens()
    if as_json:
        print_json([run_json.token(each) for each in tokens])
        return
    rows = (
        [
            each.id,
            each.name,
            enum_word(each.role, pb.Role) or "",
            ", ".join(each.repositories) or "all",
            age(each.created_at),
            age(each.revoked_at) if each.HasField("revoked_at") else "",
        ]
        for each in tokens
    )
    print_table(["ID", "NAME", "ROLE", "REPOSITORIES", "CREATED", "REVOKED"], rows)


@app.command()
def revoke(
    ctx: typer.Context,
    token: Annotated[
        str, typer.Argument(metavar="TOKEN", help="The token's id, its name, or the token itself.")
    ],
) -> None:
    """Revoke a token.

    Commands that are waiting or following a log with it are ended. Agents that joined with it keep
    working.
    """

    revoked = connect(ctx).revoke_token(token)
    say(f"Revoked {revoked.id}.", stderr=True)
