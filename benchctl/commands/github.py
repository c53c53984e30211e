"""`benchctl github`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.options import Json, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.runtime.cli import new_app

app = new_app(name="github", help="Connect GitHub, and see what passes.", no_args_is_help=True)


@app.command()
def setup(
    public_url: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Where GitHub reaches the coordinator. [default: poll]"),
    ] = None,
    org: Annotated[str | None, typer.Option(help="Create it in this organisation.")] = None,
    name: Annotated[str | None, typer.Option(help="The App's name.")] = None,
    github_url: Annotated[
        str, typer.Option(metavar="URL", help="Your Enterprise Server's.")
    ] = "https://github.com",
    folder: Annotated[
        Path, typer.Option(help="Where to save the App's key and settings.", show_default=False)
    ] = Path(),
    port: Annotated[int, typer.Option(min=0, max=65535, help="For the page on this machine.")] = 0,
    code: Annotated[
        str | None, typer.Option(help="Finish a set-up that was begun in a browser elsewhere.")
    ] = None,
    publish: Annotated[
        bool, typer.Option("--publish", help="Let it push, to publish to a branch.")
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Create the GitHub App, and save what the coordinator needs."""
    from benchctl.github_setup.manifest_flow import set_up_app

    set_up_app(
        name=name,
        webhook_url=public_url and f"{public_url.rstrip('/')}/webhooks/github",
        organisation=org,
        github_url=github_url,
        folder=folder,
        port=port,
        code=code,
        open_browser=browser,
        may_push=publish,
    )


@app.command()
def deliveries(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option(min=1, max=1000, help="At most this many.")] = 20,
    as_json: Json = False,
) -> None:
    """Show what each event from GitHub caused, or why nothing; newest first."""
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
            "No deliveries. Check the hook's URL on GitHub, or start with --github-poll.",
            stderr=True,
        )


@app.command()
def outbox(ctx: typer.Context, as_json: Json = False) -> None:
    """Show the comments, checks and publications that have not got through, and why."""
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
        print_table(["REPOSITORY", "POST", "FOR", "WANTED", "STATE", "ERROR"], rows)
    else:
        say("Everything has been delivered.", stderr=True)
