"""`benchctl github`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.deliveries import deliveries, outbox
from benchfleet_shared.runtime.cli import new_app

app = new_app(
    name="github",
    help="Connect to GitHub, and inspect what is received and sent.",
    no_args_is_help=True,
)


@app.command()
def setup(
    public_url: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help="The coordinator's address, for GitHub to send webhooks to. Without it, webhooks "
            "are off and the saved settings turn polling on.",
        ),
    ] = None,
    org: Annotated[
        str | None, typer.Option(help="Create the App in this organisation, not in your account.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The App's name.")] = None,
    github_url: Annotated[
        str, typer.Option(metavar="URL", help="The address of your GitHub Enterprise Server.")
    ] = "https://github.com",
    folder: Annotated[
        Path, typer.Option(help="Where to save the App's key and settings.", show_default=False)
    ] = Path(),
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, help="The local port of the setup page; 0 picks a free one."
        ),
    ] = 0,
    code: Annotated[
        str | None,
        typer.Option(
            help="Finish a setup from a browser on another machine: give the address that GitHub "
            "redirected it to."
        ),
    ] = None,
    publish: Annotated[
        bool,
        typer.Option(
            "--publish",
            help="Give the App write access, to publish to a branch and comment on commits.",
        ),
    ] = False,
    browser: Annotated[bool, typer.Option(help="Open the setup page in a browser.")] = True,
) -> None:
    """Create the GitHub App, and save its key and settings."""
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


app.command()(deliveries)
app.command()(outbox)
