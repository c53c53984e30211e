"""`benchctl repos`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.options import Json, RepositoryName, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.runtime.cli import new_app

app = new_app(name="repos", help="Register the repositories to measure.", no_args_is_help=True)

Link = Annotated[
    str | None,
    typer.Option(
        metavar="FORGE:OWNER/NAME",
        help="The repository on github or gitea that the URL stands for, if the URL is a mirror "
        "or an SSH alias; or `none`.",
    ),
]


@app.command()
def add(
    ctx: typer.Context,
    name: Annotated[
        str, typer.Argument(metavar="NAME", help="What to call it: NAME or OWNER/NAME.")
    ],
    url: Annotated[str, typer.Argument(metavar="URL", help="Its git URL, or a local path.")],
    link: Link = None,
    as_json: Json = False,
) -> None:
    """Register a repository. The coordinator and the agents must be able to fetch it."""
    from benchfleet_shared.reports import run_json

    added = connect(ctx).add_repository(name, _absolute(url), link)
    _warn(added.warnings)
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
    for each in repositories:
        _warn(each.warnings)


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
    new_name: Annotated[
        str | None, typer.Option("--name", metavar="NEW", help="Rename it.")
    ] = None,
    url: Annotated[
        str | None,
        typer.Option(
            "--url", metavar="URL", help="Move it. Whoever can push there gets its secrets."
        ),
    ] = None,
    link: Link = None,
) -> None:
    """Rename or move a repository, or change who can read it.

    It keeps its history, schedules, secrets, queued jobs and agents.
    """

    changed = connect(ctx).update_repository(
        name, public=public, new_name=new_name, url=url and _absolute(url), link=link
    )
    if new_name or url or link:
        say(f"{name} is now {changed.name}, at {changed.url}.", stderr=True)
    if public is not None:
        readers = "Anybody who reaches the dashboard" if public else "Only those who sign in"
        say(
            f"{readers} can read the runs, logs, artifacts and trends of {changed.name}.",
            stderr=True,
        )
    _warn(changed.warnings)


@app.command()
def remove(ctx: typer.Context, name: RepositoryName) -> None:
    """Unregister a repository.

    Its results are kept, and its secrets are deleted.
    """

    connect(ctx).remove_repository(name)
    say(f"Removed {name}.", stderr=True)


def _absolute(url: str) -> str:
    return str(Path(url).resolve()) if url and ":" not in url and Path(url).exists() else url


def _warn(warnings: Iterable[str]) -> None:
    for each in warnings:
        say(f"warning: {each}", stderr=True)
