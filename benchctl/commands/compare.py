"""`benchctl compare`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import options
from benchctl.commands.local_options import FromHead, LocalOptions
from benchctl.commands.measure_options import Explain
from benchctl.commands.option_groups import with_option_groups


@with_option_groups
def compare(
    ctx: typer.Context,
    *,
    base: Annotated[
        str | None,
        typer.Argument(
            metavar="BASE",
            help="The commit before the change. [default: the merge base with the default branch]",
        ),
    ] = None,
    head: Annotated[
        str | None,
        typer.Argument(
            metavar="HEAD",
            help="The commit after the change. [default: the working tree, with your edits]",
        ),
    ] = None,
    local: LocalOptions,
    from_head: FromHead = None,
    explain: Explain = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Save the samples, log and artifacts in this folder."),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write an HTML report with charts to this folder."),
    ] = None,
    everything: options.All = False,
    as_markdown: options.Markdown = False,
    as_json: options.Json = False,
) -> None:
    """Compare two commits on this machine, with nothing set up.

    Times COMMAND on both commits. Without COMMAND, runs the suite in .benchfleet.yml. Each commit
    gets its own checkout, without the files that git ignores, so your working tree is not touched.
    Builds are kept for the next run.
    """
    from benchctl.local.comparison import compare_locally
    from benchctl.output import downloads
    from benchctl.output.report import exit_code, print_run

    options.require_one_format(as_json, as_markdown)
    request = local.request(
        ctx, base=base, head=head, from_head=tuple(from_head or ()), explain=explain
    )
    for folder in filter(None, (save, report)):
        folder.mkdir(parents=True, exist_ok=True)  # A bad folder fails before measuring starts.
    with compare_locally(request) as (client, run):
        print_run(
            run, as_json=as_json, as_markdown=as_markdown, everything=everything, is_local=True
        )
        if save:
            downloads.save_outputs(client, run, save)
        if report:
            downloads.save_report(client, run, report)
    raise typer.Exit(exit_code(run))
