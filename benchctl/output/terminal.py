"""Results go to stdout and everything else to stderr. Whatever is printed is plain text."""

from __future__ import annotations

import json
import sys
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from benchfleet_shared.text.sanitize import one_line

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Styled


@cache
def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    # A pipe has no width, and a script wants each row on one line.
    width = None if stream.isatty() else 100_000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def as_text(*cells: Cell) -> Text:
    from rich.text import Text

    styled = (cell if isinstance(cell, Styled) else Styled(cell, "") for cell in cells)
    return Text.assemble(*((one_line(text), style) for text, style in styled))


def say(*cells: Cell, stderr: bool = False) -> None:
    console(stderr=stderr).print(as_text(*cells), soft_wrap=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False, indent=2 if sys.stdout.isatty() else None))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Cell]], right: Collection[int] = ()
) -> None:
    """Aligned columns; `right` holds the indexes of those that are aligned right.

    No cell is cut or folded, so that ids and names can be copied. rich's Table does both, and takes
    seconds over a few thousand rows.
    """
    from rich.text import Text

    table = [[as_text(Styled(header, "bold")) for header in headers]]
    table += [[as_text(cell) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            pad = cell.pad_left if index in right else cell.pad_right
            pad(width - cell.cell_len)
        lines.append(Text("  ").join(row))
        lines[-1].rstrip()
    if console().is_terminal:
        for line in lines:
            console().print(line, soft_wrap=True)
    else:
        print("\n".join(line.plain for line in lines))


def say_outage() -> None:
    say("The coordinator has gone; waiting for it to come back.", stderr=True)
