"""`benchctl tokens`."""

from enum import StrEnum
from typing import Annotated

import typer

from benchctl.commands.options import Json, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.model.states import Role
from benchfleet_shared.runtime.cli import new_app

app = new_app(name="tokens", help="Create and revoke tokens.", no_args_is_help=True)


class NewRole(StrEnum):
    ADMIN = "admin"
    SUBMIT = "submit"
    READ = "read"
    JOIN = "join"


@app.command()
def create(
    ctx: typer.Context,
    role: Annotated[NewRole, typer.Option(help="What the token may do.")],
    name: Annotated[str, typer.Option(help="Who or what it is for.")] = "",
    repo: Annotated[
        list[str] | None,
        typer.Option(help="Limit a join token's agents to this repository. Repeatable."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a new token. It is shown this once."""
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
    token: Annotated[str, typer.Argument(metavar="TOKEN", help="Its id, its name or itself.")],
) -> None:
    """Revoke a token, and end its streams. Agents that joined with it stay."""

    revoked = connect(ctx).revoke_token(token)
    say(f"Revoked {revoked.id}.", stderr=True)
