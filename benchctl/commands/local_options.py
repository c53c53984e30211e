"""The options of the commands that measure on this machine."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchctl.commands.measure_options import SuiteOptions
from benchctl.commands.options import RepoPath, trailing_command

if TYPE_CHECKING:
    from benchctl.local.setup import LocalRunRequest

Build = Annotated[
    str | None,
    typer.Option(
        "--build", metavar="COMMAND", help="A command that builds each checkout before measuring."
    ),
]
Format = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="ID",
        help="Read the results that COMMAND prints in this format, instead of timing it.",
    ),
]
Gpus = Annotated[int, typer.Option("--gpus", min=0, help="Give COMMAND this many GPUs.")]
FromHead = Annotated[
    list[str] | None,
    typer.Option(
        "--from-head",
        metavar="PATH",
        help="Use head's version of this file or folder on both sides. Repeatable.",
    ),
]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="First delete the builds and caches kept from earlier runs.")
]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show the job's log as it runs.")]


@dataclass(frozen=True)
class LocalOptions(SuiteOptions):
    """The options that `compare`, `bisect` and `calibrate` share."""

    repo: RepoPath = Path()
    build: Build = None
    format_id: Format = None
    gpus: Gpus = 0
    fresh: Fresh = False
    verbose: Verbose = False

    def request(
        self,
        ctx: typer.Context,
        *,
        head: str | None,
        base: str | None = None,
        from_head: tuple[str, ...] = (),
        against_itself: bool = False,
        explain: bool = False,
    ) -> "LocalRunRequest":
        from benchctl.local.setup import LocalRunRequest

        return LocalRunRequest(
            repository=self.repo,
            base=base,
            head=head,
            command=trailing_command(ctx),
            build=self.build,
            format=self.format_id,
            gpus=self.gpus,
            suite=self.suite,
            inputs=self.input_values(),
            options=replace(
                self.measure_options(),
                from_head=from_head,
                against_itself=against_itself,
                explain=explain,
            ),
            verbose=self.verbose,
            fresh=self.fresh,
        )
