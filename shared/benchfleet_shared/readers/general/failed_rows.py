"""Finds the rows of a table that report a failure."""

import re
from collections.abc import Callable, Iterable

from benchfleet_shared.model.units import SECONDS
from benchfleet_shared.readers.general.columns import ResultColumns
from benchfleet_shared.readers.general.roles import AssignedColumns
from benchfleet_shared.readers.general.vocabulary import NO, Meaning
from benchfleet_shared.tables.numbers import MISSING, is_failure, split_quantity

_NO_ERROR = MISSING | NO | {"ok"}
_BAD_STATUS = re.compile(
    r"(?i)(?<!no )(?:error|fail)|exception|crash|\boom\b|time[d_ ]*out|kill|abort"
    r"|mismatch|incorrect|wrong|invalid|panic|^(?!0|2\d\d$)-?\d+$"
)


def failed_rows(columns: ResultColumns, roles: AssignedColumns) -> set[int]:
    """Returns the rows that a column such as `status`, `error` or `success` says have failed."""
    failed: set[int] = set()
    # A column such as `failed` may be a count, and so a result itself.
    judged = (e.column for e in roles.metrics if e.options.primary or e.options.exact)
    others = {*(part.column for part in roles.parts), *judged}
    for index, cells in enumerate(columns.table.columns):
        meaning = None if index in others else columns.meaning(index)
        is_bad = _is_bad_status if index == roles.status else _test_for(meaning, cells)
        if is_bad and (bad := set(filter(is_bad, set(cells)))):
            failed.update(row for row, cell in enumerate(cells) if cell in bad)
    main = roles.metrics[0]
    is_time = columns.unit(main.column, main.heading).name == SECONDS
    for row, value in enumerate(columns.numbers.read(main.column).values):
        # A harness may write FAILED in any one column of a row that has no result, or a time of -1.
        says_so = value is None and any(map(is_failure, columns.table.row(row)[1:]))
        if says_so or (is_time and value == -1):
            failed.add(row)
    return failed


def skipped_rows(columns: ResultColumns, roles: AssignedColumns) -> set[int]:
    cells = () if roles.status is None else columns.table.columns[roles.status]
    return {row for row, cell in enumerate(cells) if cell.lower().startswith("skip")}


def _is_bad_status(cell: str) -> bool:
    return is_failure(cell) or bool(_BAD_STATUS.search(cell))


def _test_for(meaning: Meaning | None, cells: Iterable[str]) -> Callable[[str], bool] | None:
    match meaning:
        case Meaning.ERROR if set(cells) <= {"0", "1", ""}:
            return lambda cell: cell == "1"
        case Meaning.ERROR:  # Numbers under that heading are a spread.
            return lambda cell: (
                cell.lower() not in _NO_ERROR and not split_quantity(cell.lstrip("± "))
            )
        case Meaning.SUCCESS:
            is_flag = set(cells) <= {"0", "1"}
            return lambda cell: cell.lower() in NO or is_failure(cell) or (is_flag and cell == "0")
        case Meaning.EXIT_CODE:
            return lambda cell: cell.lower() not in MISSING | {"0"}
        case Meaning.REMARK:
            return lambda cell: is_failure(cell) or cell.lower() == "mismatch"
    return None
