"""Printing. Results go to stdout and all else to stderr; no text is read as markup."""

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
    """A piece of text with a style of rich's, such as `bold red`."""

    text: str
    style: str


Span = str | Styled
_ALWAYS_ALIGNED = 40


@cache
def console(*, stderr: bool = False) -> Console:
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    # A pipe has no width, and a script wants each row on one line.
    width = None if stream.isatty() else 100_000
    return Console(stderr=stderr, width=width, markup=False, emoji=False, highlight=False)


def as_text(*spans: Span) -> Text:
    from rich.text import Text

    styled = (span if isinstance(span, Styled) else Styled(span, "") for span in spans)
    return Text.assemble(*((one_line(text), style) for text, style in styled))


def say(*spans: Span, stderr: bool = False) -> None:
    """Prints one line, with any control characters in it made harmless."""
    console(stderr=stderr).print(as_text(*spans), soft_wrap=True)


def say_lines(*lines: str) -> None:
    """Prints each line to stderr."""
    for line in lines:
        say(line, stderr=True)


def print_json(value: object) -> None:
    print(json.dumps(value, allow_nan=False, indent=2 if sys.stdout.isatty() else None))


def print_table(
    headers: Sequence[str], rows: Iterable[Sequence[Span]], right: Collection[int] = ()
) -> None:
    """Prints aligned columns. `right` holds the indexes of those that are aligned right.

    No cell is cut or folded, so that ids and names can be copied. rich's Table does both, and takes
    seconds over a few thousand rows.
    """
    from rich.text import Text

    table = [[as_text(Styled(header, "bold")) for header in headers]]
    table += [[as_text(cell) for cell in row] for row in rows]
    widths = [_width([cell.cell_len for cell in column]) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        for index, (cell, width) in enumerate(zip(row, widths, strict=True)):
            pad = cell.pad_left if index in right else cell.pad_right
            pad(max(width - cell.cell_len, 0))
        lines.append(Text("  ").join(row))
        lines[-1].rstrip()
    if console().is_terminal:
        for line in lines:
            console().print(line, soft_wrap=True)
    else:
        print("\n".join(line.plain for line in lines))


def _width(lengths: Sequence[int]) -> int:
    """A column's width. A cell far longer than most sticks out, so that it pads no other row."""
    header, *cells = lengths
    usual = sorted(cells)[(len(cells) - 1) * 3 // 4] if cells else 0
    return max([header, *(each for each in cells if each <= max(_ALWAYS_ALIGNED, usual * 1.5))])


def say_slow_call() -> None:
    say("Waiting for the coordinator, which fetches the repository first.", stderr=True)


def say_outage() -> None:
    say("Lost the connection to the coordinator; waiting for it to come back.", stderr=True)
