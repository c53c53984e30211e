"""`benchctl repos`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.options import Json, RepositoryName, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.runtime.cli import new_app

app = new_app(name="repos", help="Register the repositories to measure.", no_args_is_help=True)


@app.command()
def add(
    ctx: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="What to call it: NAME or OWNER/NAME.")
    ],
    url: Annotated[str, typer.Argument(metavar="URL", help="Its git URL, or a local path.")],
    as_json: Json = False,
) -> None:
    """Register a repository. The coordinator and the agents must be able to fetch it."""
    from benchfleet_shared.reports import run_json

    if ":" not in url and Path(url).exists():
        url = str(Path(url).resolve())
    added = connect(ctx).add_repository(name, url)
    if as_json:
        print_json(run_json.repository(added))
    else:
        say(
            f"Added {added.name}. Next: benchctl submit {added.name} --head REF --wait", stderr=True
        )


@app.command("list")
def list_repositories(ctx: typer.Context, as_json: Json = False) -> None:
    """List the repositories."""
    from benchfleet_shared.reports import run_json

    repositories = connect(ctx).repositories()
    if as_json:
        print_json([run_json.repository(each) for each in repositories])
    elif repositories:
        print_table(
            ["NAME", "URL", "DASHBOARD"],
            ([e.name, e.url, "public" if e.public else "private"] for e in repositories),
        )
    else:
        say("No repositories. Register one with `benchctl repos add NAME URL`.", stderr=True)


@app.command("set")
def set_repository(
    ctx: typer.Context,
    name: RepositoryName,
    public: Annotated[
        bool | None,
        typer.Option(
            "--public/--private", help="Whether its dashboard pages can be read without signing in."
        ),
    ] = None,
) -> None:
    """Change a repository's settings."""

    connect(ctx).update_repository(name, public=public)
    readers = "Anybody who reaches the dashboard" if public else "Only those who sign in"
    say(f"{readers} can read the runs, logs, artifacts and trends of {name}.", stderr=True)


@app.command()
def remove(ctx: typer.Context, name: RepositoryName) -> None:
    """Unregister a repository.

    Its results are kept, and its secrets are deleted.
    """

    connect(ctx).remove_repository(name)
    say(f"Removed {name}.", stderr=True)
