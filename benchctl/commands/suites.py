"""`benchctl init` and `benchctl validate`."""

from pathlib import Path
from typing import Annotated

import typer

from benchctl import options
from benchctl.terminal import print_json, say
from benchfleet_shared.errors import InputError
from benchfleet_shared.quantities import plural


def init(
    ctx: typer.Context,
    repo: options.RepoPath = Path(),
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a .benchfleet.yml for this repository's benchmarks.

    It looks for a harness that it knows, or else times COMMAND.
    """
    from benchctl.local.repository import Repository
    from benchctl.scaffold.drafts import render
    from benchctl.scaffold.recipes import draft_suites
    from benchctl.scaffold.survey import Survey
    from benchfleet_shared.suite.model import SUITE_FILE

    repository = Repository.around(repo)
    path = repository.root / SUITE_FILE
    if path.exists() and not force:
        raise InputError(f"{path} exists; edit it, or pass --force to replace it")
    drafts = draft_suites(Survey.of(repository), options.trailing_command(ctx))
    path.write_text(render(drafts), "utf-8")
    say(f"Wrote {path} for {' and '.join(draft.found for draft in drafts)}.")
    which = f" --suite {drafts[0].name}" if drafts[1:] else ""
    say(f"Next: change something and run `benchctl compare{which}`, or name two commits.")


def validate(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="[default: the nearest .benchfleet.yml]")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check a suite file."""
    from benchfleet_shared.suite.load import load_suite_file
    from benchfleet_shared.suite.model import SUITE_FILE

    if file is None:
        above = (Path(*[".."] * depth, SUITE_FILE) for depth in range(len(Path.cwd().parts)))
        file = next((path for path in above if path.exists()), Path(SUITE_FILE))
    try:
        data = file.read_bytes()
    except OSError as error:
        raise InputError(
            f"cannot read {file}: {error.strerror}; `benchctl init` writes one"
        ) from error
    names = list(load_suite_file(data, str(file)).suites)
    if as_json:
        print_json({"file": str(file), "suites": names})
    else:
        say(f"{file} is valid, with {plural(len(names), 'suite')}: {', '.join(names)}.")
