"""The `regex` format: each match of a pattern is a row, and each named group a column."""

from time import monotonic

from benchfleet_shared.model.reader_options import ReaderOptions
from benchfleet_shared.readers.document import Document
from benchfleet_shared.readers.general.expressions import compile_pattern
from benchfleet_shared.readers.general.read_table import read_table
from benchfleet_shared.readers.limits import MAX_EXPRESSION_SECONDS, MAX_MEASUREMENTS
from benchfleet_shared.readers.reader import Reader, ReaderOutput
from benchfleet_shared.tables.table import Table
from benchfleet_shared.text.read_errors import ReadError


def _read(document: Document, options: ReaderOptions) -> ReaderOutput:
    pattern = compile_pattern(options.pattern or "")
    groups = sorted(pattern.groupindex, key=pattern.groupindex.__getitem__)
    rows: list[list[str]] = []
    starts: list[int] = []

    def line_at(offset: int) -> str:
        return "line " + str(document.text.count("\n", 0, offset) + 1)

    deadline = monotonic() + MAX_EXPRESSION_SECONDS
    try:
        for match in pattern.finditer(document.text, timeout=MAX_EXPRESSION_SECONDS):
            if monotonic() > deadline or len(rows) > MAX_MEASUREMENTS:
                raise TimeoutError
            if any(row := [(match[group] or "").strip() for group in groups]):
                rows.append(row)
                starts.append(match.start())
    except (TimeoutError, MemoryError) as error:
        raise ReadError(
            f"from {line_at(starts[-1] if starts else 0)}",
            f"expected the pattern to finish within {MAX_EXPRESSION_SECONDS} s",
            "begin it with ^ or fixed text, and avoid a repeat inside a repeat such as (a+)+",
        ) from error
    table = Table.from_rows(groups, rows, lambda row: line_at(starts[row]))
    return read_table(table, options, document.source)


READERS = (Reader("text that matches the pattern", lambda _: True, _read),)
