"""`benchctl imports`."""

from typing import Annotated

import typer

from benchctl.commands.options import Json, RepositoryName, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.runtime.cli import new_app
from benchfleet_shared.text.quantities import plural

app = new_app(name="imports", help="List the imports, and undo one.", no_args_is_help=True)


@app.command("list")
def list_imports(ctx: typer.Context, repository: RepositoryName, as_json: Json = False) -> None:
    """List the imports into a repository's history, newest first."""
    from benchctl.output.report import age
    from benchfleet_shared.reports import history_json

    found = connect(ctx).imports(repository)
    if as_json:
        print_json([history_json.one_import(each) for each in found])
    elif found:
        rows = (
            [e.id, age(e.at), e.by, f"{e.points:,}", ", ".join(e.suites), e.source] for e in found
        )
        print_table(["IMPORT", "MADE", "BY", "POINTS", "SUITE", "SOURCE"], rows, right=[3])
    else:
        say("No imports.", stderr=True)


@app.command()
def undo(
    ctx: typer.Context,
    import_id: Annotated[str, typer.Argument(metavar="IMPORT", help="The import's id.")],
    as_json: Json = False,
) -> None:
    """Remove the points that an import has added. Measured points stay."""
    from benchfleet_shared.reports import history_json

    undone = connect(ctx).undo_import(import_id)
    if as_json:
        print_json(history_json.one_import(undone))
    else:
        say(f"Removed {plural(undone.points, 'point')} from {undone.repository}.")
