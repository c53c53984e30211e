"""`benchctl compare`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands import measure_options, options


def compare(
    ctx: typer.Context,
    base: Annotated[
        str | None, typer.Argument(metavar="BASE", help="[default: the merge base]")
    ] = None,
    head: Annotated[
        str | None,
        typer.Argument(metavar="HEAD", help="[default: the working tree, as it is now]"),
    ] = None,
    repo: options.RepoPath = Path(),
    suite: options.SuiteName = None,
    inputs: options.Inputs = None,
    bench: measure_options.Bench = None,
    mode: measure_options.ModeOption = None,
    budget: measure_options.Budget = None,
    threshold: measure_options.Threshold = None,
    build: options.Build = None,
    format_id: options.Format = None,
    gpus: options.Gpus = 0,
    from_head: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="Give base head's copy of this path. Repeatable."),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the samples, log and artifacts.")
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write charts, and a page that shows them."),
    ] = None,
    fresh: options.Fresh = False,
    verbose: options.Verbose = False,
    everything: options.All = False,
    as_json: options.Json = False,
) -> None:
    """Compare two commits on this machine, with nothing set up.

    Times COMMAND, or else runs the suite in .benchfleet.yml. Each side gets a checkout of its
    own, without ignored files; your working tree is left alone. Builds are kept for the next run.
    """
    from benchctl.local.comparison import Request, compare_locally
    from benchctl.output import downloads
    from benchctl.output.progress import write_log
    from benchctl.output.report import exit_code, print_run

    request = Request(
        repository=repo,
        base=base,
        head=head,
        command=options.trailing_command(ctx),
        build=build,
        format=format_id,
        gpus=gpus,
        suite=suite,
        inputs=options.parse_pairs("--input", inputs),
        adjustments=measure_options.parse_adjustments(mode, budget, threshold, bench, from_head),
        verbose=verbose,
        fresh=fresh,
    )
    for folder in filter(None, (save, report)):
        folder.mkdir(parents=True, exist_ok=True)  # Now, so that a bad folder costs no measuring.
    with compare_locally(request) as (client, run):
        print_run(run, as_json=as_json, everything=everything, titled=False)
        if save:
            (save / "samples.csv").write_text(downloads.samples_csv(client, run.id), "utf-8")
            with (save / "log.txt").open("wb") as file:
                write_log(client.log(run.id, follow=False), file, run)
            downloads.save_artifacts(client, client.artifacts(run.id), save)
        if report:
            downloads.save_report(client, run, report)
    raise typer.Exit(exit_code(run))
