"""`benchctl backup` and `benchctl audit`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from benchctl.commands.options import Json, connect
from benchctl.output.terminal import print_json, print_table, say
from benchfleet_shared.errors import BenchfleetError, InputError
from benchfleet_shared.text.quantities import format_value, plural


def backup(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The tar file to write.")],
) -> None:
    """Back up a running coordinator to a tar file.

    The file is a consistent copy of the database, logs and artifacts. `benchfleet-coordinator
    --restore FILE` restores it into SQLite or PostgreSQL.
    """
    import tempfile

    if file.is_dir() or not file.parent.is_dir():
        raise InputError(f"cannot write {file}; name a file in a folder that exists")
    client = connect(ctx)
    lost = []
    # Written under another name first, so that an interrupted backup never replaces a good one.
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as folder:
        draft = Path(folder, file.name)
        draft.touch(0o600)
        with draft.open("wb") as out:
            for part in client.backup():
                out.write(part.data)
                if part.lost_blob:
                    lost.append(part.lost_blob)
            out.flush()
            os.fsync(out.fileno())
        if lost:
            partial = draft.replace(file.with_name(f"{file.name}.partial"))
            raise BenchfleetError(
                f"the blob store lacks {plural(len(lost), 'part')} of logs or artifacts, such as "
                f"{lost[0]}; check the coordinator's --blob-url. Everything else is in {partial}"
            )
        draft.replace(file)
    say(f"Wrote {file} ({format_value(file.stat().st_size, 'bytes')}).", stderr=True)
    say(
        "To restore the stored secrets, you also need a copy of the coordinator's secrets.key.",
        stderr=True,
    )


def audit(
    ctx: typer.Context,
    limit: Annotated[int, typer.Option(min=1, help="Show at most this many entries.")] = 50,
    as_json: Json = False,
) -> None:
    """Show who approved runs or changed settings, newest first."""
    from benchfleet_shared.reports import run_json

    entries = connect(ctx).audit_log(limit=limit)
    if as_json:
        print_json([run_json.audit_entry(each) for each in entries])
    elif entries:
        rows = ([f"{e.at.ToJsonString()[:19]}Z", e.by, e.action, e.subject] for e in entries)
        print_table(["WHEN", "WHO", "ACTION", "SUBJECT"], rows)
    else:
        say("Nothing has been approved or changed yet.", stderr=True)
